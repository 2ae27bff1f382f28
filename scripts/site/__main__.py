"""Build the manual's site and the course's notebooks. A broken link or anchor fails the build."""

import argparse
import sys
import tempfile
from pathlib import Path

from sphinx.cmd.build import build_main

from .notebooks import write_notebooks
from .pages import stage

HERE = Path(__file__).resolve().parent


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/docs", description=__doc__)
    parser.add_argument("--root", type=Path, default=HERE.parents[1], help="the checkout")
    parser.add_argument("--out", type=Path, help="default: build/site in the checkout")
    args = parser.parse_args()
    out = args.out or args.root / "build" / "site"
    with tempfile.TemporaryDirectory() as scratch:
        pages, cache = Path(scratch, "pages"), Path(scratch, "cache")
        stage(args.root.resolve(), pages)
        options = ["--quiet", "--fail-on-warning", f"--conf-dir={HERE}", f"--doctree-dir={cache}"]
        status = build_main([*options, str(pages), str(out)])
        if status != 0:
            return status
        write_notebooks(pages, out / "notebooks")
    print(f"The site starts at {out / 'index.html'}, and the notebooks are in {out / 'notebooks'}.")
    return 0


if __name__ == "__main__":
    sys.exit(main())

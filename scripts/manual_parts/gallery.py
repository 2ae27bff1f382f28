"""docs/gallery.md: each script of docs/examples, with its picture or else what it prints."""

import ast
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

from ._blocks import replace_block


def generate(docs: Path) -> None:
    (docs / "figures" / "gallery").mkdir(exist_ok=True)
    scripts = sorted((docs / "examples").glob("*.py"), key=lambda s: (s.stem != "from_scratch", s))
    replace_block(docs / "gallery.md", "gallery", "\n\n".join(entry(s, docs) for s in scripts))


def entry(script: Path, docs: Path) -> str:
    docstring = ast.get_docstring(ast.parse(script.read_text(encoding="utf-8")))
    title, summary = docstring.split("\n\n")[:2]
    with tempfile.TemporaryDirectory() as folder:
        printed = subprocess.check_output([sys.executable, script], cwd=folder, encoding="utf-8")
        picture = Path(folder, f"{script.stem}.png")
        if picture.exists():
            kept = f"figures/gallery/{picture.name}"
            Image.open(picture).convert("RGB").quantize(128).save(docs / kept, optimize=True)
            result = f"![{title}]({kept})"
        else:
            result = f"```text\n{printed}```"
    return f"## {title}\n\n[`{script.name}`](examples/{script.name}): {summary}\n\n{result}"

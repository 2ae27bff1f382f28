"""Regenerate the manual's figures and generated tables: all of them, or the topics named."""

import argparse
import importlib
import pkgutil
from pathlib import Path

HERE = Path(__file__).resolve().parent


def main():
    topics = [m.name for m in pkgutil.iter_modules([str(HERE)]) if not m.name.startswith("_")]
    parser = argparse.ArgumentParser(prog="scripts/manual", description=__doc__)
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help=", ".join(topics))
    chosen = parser.parse_args().topics or topics
    if unknown := set(chosen) - set(topics):
        parser.error(f"unknown topic {unknown.pop()!r}; choose from {', '.join(topics)}")
    docs = HERE.parents[1] / "docs"
    (docs / "figures").mkdir(exist_ok=True)
    for topic in chosen:
        print(f"generating {topic}", flush=True)
        importlib.import_module(f"{__package__}.{topic}").generate(docs)


if __name__ == "__main__":
    main()

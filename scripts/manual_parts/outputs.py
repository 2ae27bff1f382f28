"""What the course's Python blocks print, in the `text` block that follows each of them."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

BLOCK = re.compile(r"^```python\n(.*?)^```\n(?:\n```text\n.*?^```\n)?", re.MULTILINE | re.DOTALL)
SEPARATOR = "end of the block"


def generate(docs: Path) -> None:
    for page in sorted(docs.glob("*.md")):
        if "\n## Exercises\n" in page.read_text(encoding="utf-8"):
            refresh(page)


def refresh(page: Path) -> None:
    text = page.read_text(encoding="utf-8")
    program = f"print({SEPARATOR!r})\n".join(BLOCK.findall(text))
    with tempfile.TemporaryDirectory() as folder:
        printed = subprocess.check_output(
            [sys.executable, "-Xutf8", "-c", program],
            cwd=folder,
            env=os.environ | {"MPLBACKEND": "agg", "PYTHONPATH": str(page.resolve().parents[1])},
            encoding="utf-8",
        )
    outputs = iter(printed.split(f"{SEPARATOR}\n"))

    def with_output(block: re.Match) -> str:
        code, output = f"```python\n{block[1]}```\n", next(outputs)
        return f"{code}\n```text\n{output}```\n" if output else code

    page.write_text(BLOCK.sub(with_output, text), encoding="utf-8")

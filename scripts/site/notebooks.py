"""Each chapter as a Jupyter notebook, which Jupytext makes from the chapter's Markdown."""

import base64
import mimetypes
import posixpath
import re
from pathlib import Path

import jupytext

KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
FORMULA = re.compile(r"^```math\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FENCED = r"\n.*?^```$"
SOLUTION_OR_FENCE = re.compile(
    r"^<details>.*?^</details>$"
    rf"|^(?P<code>```python{FENCED})(?:\n\n```text{FENCED})?"
    rf"|^```\w*{FENCED}",
    re.MULTILINE | re.DOTALL,
)
COMMENT = re.compile(r"^<!--.*-->\n", re.MULTILINE)
PICTURE = re.compile(r"!\[(.*?)\]\(([^)\s]+)\)")
LINK_TO_PAGE = re.compile(r"(?<=\]\()([\w./-]+)\.md(#[^)]*)?(?=\))")


def is_chapter(text: str) -> bool:
    return "\n## Exercises\n" in text


def write_notebooks(pages: Path, folder: Path) -> None:
    """Write a notebook into `folder`, which is in the site, for each chapter among the `pages`."""
    texts = {page.stem: page.read_text(encoding="utf-8") for page in pages.glob("*.md")}
    chapters = {name: text for name, text in texts.items() if is_chapter(text)}

    def address(link: re.Match) -> str:
        name, anchor = link.groups("")
        return f"{name}.ipynb" if name in chapters and not anchor else f"../{name}.html{anchor}"

    folder.mkdir(parents=True, exist_ok=True)
    for name, text in chapters.items():
        notebook = as_notebook(LINK_TO_PAGE.sub(address, text), pages)
        jupytext.write(notebook, folder / f"{name}.ipynb")


def as_notebook(text: str, pages: Path):
    """A code cell for each Python block outside a solution. The pictures go inside the file."""
    text = FORMULA.sub(r"$$\n\1$$", COMMENT.sub("", text))
    text = SOLUTION_OR_FENCE.sub(_text_unless_python, text)
    notebook = jupytext.reads(text, fmt={"extension": ".md", "split_at_heading": True})
    notebook.metadata = {"kernelspec": KERNEL}
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            _attach_pictures(cell, pages)
    return notebook


def _text_unless_python(block: re.Match) -> str:
    """Jupytext keeps a region as one text cell, so a solution stays folded and is not run."""
    if block["code"]:
        return block["code"]  # without the output that the page shows, which the cell will print
    return f"<!-- #region -->\n{block[0]}\n<!-- #endregion -->"


def _attach_pictures(cell, pages: Path) -> None:
    for _, path in PICTURE.findall(cell.source):
        name, data = posixpath.basename(path), base64.b64encode((pages / path).read_bytes())
        cell.setdefault("attachments", {})[name] = {mimetypes.guess_type(name)[0]: data.decode()}
        cell.source = cell.source.replace(f"]({path})", f"](attachment:{name})")

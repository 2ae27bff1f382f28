"""A copy of docs/ for Sphinx, with what a page in the repository cannot hold.

That is the navigation, autodoc's directives, each command's help, the sliders, and a page for each
source file or function that the manual links to.
"""

import ast
import re
import shutil
from contextlib import redirect_stdout, suppress
from io import StringIO
from pathlib import Path
from textwrap import dedent

from refnet.cli import COMMANDS, main

from .notebooks import is_chapter
from .slider import html
from .sliders import SLIDERS

STILL = re.compile(r"^!\[(.*)\]\(figures/sliders/([\w-]+)\.png\)$", re.MULTILINE)
LINK_TO_FILE = re.compile(r"\[([^][]*)\]\(((?:\.\./|examples/)[^)#\s]+)\)")
UNLISTED = "---\norphan: true\nnosearch: true\n---\n\n"


def stage(root: Path, pages: Path) -> None:
    docs = root / "docs"
    shutil.copytree(docs, pages, ignore=shutil.ignore_patterns("examples"))
    additions = {"index.md": navigation, "api.md": reference, "commands.md": flags}
    for page in docs.glob("*.md"):
        text = page.read_text(encoding="utf-8")
        text = LINK_TO_FILE.sub(lambda link: to_source(link[1], link[2], root, pages), text)
        if page.name in additions:
            text = additions[page.name](text, root, pages)
        write(pages / page.name, text)


def make_interactive(app, name: str, source: list[str]) -> None:
    """As Sphinx reads a page, swap each still for its slider, and link a chapter's notebook."""
    text = STILL.sub(slider, source[0])
    if is_chapter(text):
        title, _, rest = text.partition("\n")
        link = f'<a href="notebooks/{name}.ipynb" download>Download this chapter as a notebook</a>'
        text = f'{title}\n<p class="notebook">{link}</p>\n\n{rest}'
    source[0] = text


def slider(still: re.Match) -> str:
    description, name = still.groups()
    if name not in SLIDERS:
        return still[0]  # Sphinx reports the missing picture, with its page and line
    return fenced("{raw} html", html(SLIDERS[name], description))


def setup(app) -> None:
    app.connect("source-read", make_interactive)


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def fenced(kind: str, *lines: str) -> str:
    return "\n".join(["", f"````{kind}", *lines, "````", ""])


def to_source(label: str, link: str, root: Path, pages: Path) -> str:
    """A link to the functions and classes that its label names, or else to the whole file."""
    path, whole = root / "docs" / link, listing(link, root, pages)
    source = path.read_text("utf-8") if path.suffix == ".py" and path.exists() else ""
    defined = dict(definitions(ast.parse(source)))
    names = [name for name in re.findall(r"`([\w.]+)`", label) if name in defined]
    if not names:
        return f"[{label}]({whole})"
    text = f"{UNLISTED}# {', '.join(f'`{name}`' for name in names)}\n\n"
    text += f"These lines are from [`{link.removeprefix('../')}`](/{whole}).\n"
    for name in names:
        node = defined[name]
        first = min(part.lineno for part in (node, *node.decorator_list))
        text += fenced("python", dedent("\n".join(source.split("\n")[first - 1 : node.end_lineno])))
    page = f"{whole.removesuffix('.md')}-{'-'.join(names)}.md"
    write(pages / page, text)
    return f"[{label}]({page})"


def definitions(scope, prefix: str = ""):
    """Each function, class and method of a module, as its dotted name and its syntax tree."""
    for node in scope.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield prefix + node.name, node
        if isinstance(node, ast.ClassDef):
            yield from definitions(node, f"{prefix}{node.name}.")


def listing(link: str, root: Path, pages: Path) -> str:
    """Make a page that shows the linked file, or the files of a folder, and return its link."""
    path = (root / "docs" / link).resolve()
    if not path.exists():
        return link  # Sphinx reports it, with its page and line
    name = path.relative_to(root).as_posix()
    text = f"{UNLISTED}# `{path.name}`\n\n`{name}`\n"
    if path.is_dir():
        for file in sorted(path.rglob("*.py")):
            shown = listing(f"../{file.relative_to(root).as_posix()}", root, pages)
            text += f"\n- [`{file.relative_to(path).as_posix()}`](/{shown})"
    else:
        text += fenced("python" if path.suffix == ".py" else "text", path.read_text("utf-8"))
    write(pages / "source" / f"{name}.md", text)
    return f"source/{name}.md"


def navigation(text: str, root: Path, pages: Path) -> str:
    """The README's table of pages, with a section of the sidebar for each of its rows."""
    contents = (root / "README.md").read_text(encoding="utf-8").partition("## The manual")[2]
    for caption, row in re.findall(r"^\| (.+?) \| (.+) \|$", contents, re.MULTILINE):
        links = re.findall(r"\[([^]]+)\]\(docs/([\w-]+)\.md\)", row)
        entries = [f"{title} <{name}>" for title, name in links if name != "index"]
        if entries:
            text += fenced("{toctree}", ":hidden:", f":caption: {caption}", "", *entries)
    return text


def reference(text: str, root: Path, pages: Path) -> str:
    """A page of docstrings for each row of the table of names, which then links to them."""
    rows = re.findall(r"^\| \[(.+?)\]\((.+?)\) \| (`.+`) \|$", text, re.MULTILINE)
    entries = []
    for topic, guide, cell in rows:
        names = re.findall(r"`([\w.]+)`", cell)
        page = f"# {topic}\n\nSee also [the guide](../{guide}).\n"
        for name in names:
            kind = "class" if name.rpartition(".")[2][0].isupper() else "function"
            page += fenced("{eval-rst}", f".. auto{kind}:: refnet.{name}")
        entries.append(f"reference/{topic.lower().replace(' ', '-')}")
        write(pages / f"{entries[-1]}.md", page)
        text = text.replace(cell, ", ".join(f"{{any}}`{name} <refnet.{name}>`" for name in names))
    return text + fenced("{toctree}", ":hidden:", "", *entries)


def flags(text: str, root: Path, pages: Path) -> str:
    """A page with each command's `--help`."""
    page = "# Every flag\n"
    for name in COMMANDS:
        with redirect_stdout(StringIO()) as shown, suppress(SystemExit):
            main([name, "--help"])
        page += f"\n## refnet {name}\n{fenced('text', shown.getvalue())}"
    write(pages / "reference" / "flags.md", page)
    return text + fenced("{toctree}", "reference/flags")

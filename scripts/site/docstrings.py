"""A Sphinx extension that has autodoc read docstrings as Markdown, like the pages."""

import re
import textwrap

from myst_parser.parsers.sphinx_ import MystParser
from sphinx.util.docutils import SphinxDirective, new_document

SECTION = re.compile(r"^(Args|Attributes|Returns|Raises):\n((?:    .*\n)+)", re.MULTILINE)
EXAMPLE = re.compile(r"^>>> .*\n(?:.+\n)*", re.MULTILINE)
INDENTED = re.compile(r"(?<=\n\n)(?:    .*\n)+")


def as_markdown(docstring: str) -> str:
    """Turn `Args:` into a list, and examples and indented formulas into fenced blocks."""
    text = INDENTED.sub(lambda block: f"```text\n{textwrap.dedent(block[0])}```\n", docstring)
    return SECTION.sub(as_list, EXAMPLE.sub(r"```pycon\n\g<0>```\n", text))


def as_list(section: re.Match) -> str:
    entries = re.sub(r"(?m)^([\w*, ]+):", r"- `\1`:", textwrap.dedent(section[2]))
    return f"**{section[1].replace('Args', 'Arguments')}**\n\n{entries}"


class Markdown(SphinxDirective):
    has_content = True

    def run(self):
        document = new_document(self.get_location(), self.state.document.settings)
        MystParser().parse(as_markdown("\n".join(self.content) + "\n"), document)
        return document.children


def wrap(app, what, name, thing, options, lines):
    if lines:
        lines[:] = [".. markdown::", "", *(f"   {line}" for line in lines), ""]


def setup(app):
    app.add_directive("markdown", Markdown)
    app.connect("autodoc-process-docstring", wrap)

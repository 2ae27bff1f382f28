"""Sections as one HTML page that needs no other file, no script and no network."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from importlib import resources

from refnet._support.version import __version__
from refnet.reporting.blocks import Block, Card, Cards, Claim, Figure, Heading, Section, Table, Text

SIGNATURE = "<footer>Made by refnet"


@dataclass(frozen=True)
class RenderedSection:
    """A section as HTML, which a later run can put in its page as it is."""

    name: str
    title: str
    html: str


def page_html(
    title: str,
    sections: Sequence[Section | RenderedSection],
    introduction: str = "",
    summary: Sequence[Block] = (),
) -> str:
    """The whole page."""
    body = "\n".join((rendered(s) if isinstance(s, Section) else s).html for s in sections)
    links = [f'<a href="#{escape(s.name)}">{escape(s.title)}</a>' for s in sections]
    opening = "\n".join(['<div id="summary">', *map(_block_html, summary), "</div>"])
    style = resources.files("refnet.reporting").joinpath("page.css").read_text(encoding="utf-8")
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(title)}</title>
<style>
{style}</style>
</head>
<body>
<header>
<h1>{escape(title)}</h1>
{opening if summary else ""}
<p>{escape(introduction)}</p>
<nav>{" ".join(links) if len(links) > 1 and not summary else ""}</nav>
</header>
<main>
{body}
</main>
{SIGNATURE} {__version__}</footer>
</body>
</html>
"""


def rendered(section: Section) -> RenderedSection:
    """One section of a page."""
    opening = f'<section id="{escape(section.name)}">\n<h2>{escape(section.title)}</h2>'
    html = "\n".join([opening, *map(_block_html, section.blocks), "</section>"])
    return RenderedSection(section.name, section.title, html)


def _block_html(block: Block) -> str:
    match block:
        case Heading(text):
            return f"<h3>{escape(text)}</h3>"
        case Text(text, main):
            return f'<p class="main">{escape(text)}</p>' if main else f"<p>{escape(text)}</p>"
        case Claim(statement, verdict, evidence):
            return (
                f'<div class="claim {verdict.replace(" ", "-")}"><span>{verdict}</span>'
                f"<p><b>{escape(statement)}</b> {escape(evidence)}</p></div>"
            )
        case Figure(_, caption, image, file_format):
            source = f"data:image/{file_format};base64,{base64.b64encode(image).decode()}"
            return (
                f'<figure><img alt="{escape(caption)}" src="{source}">'
                f"<figcaption>{escape(caption)}</figcaption></figure>"
            )
        case Table():
            return _table_html(block)
        case Cards(cards):
            return "\n".join(['<div class="cards">', *map(_card_html, cards), "</div>"])


def _card_html(card: Card) -> str:
    def linked(text: str) -> str:
        return f'<a href="#{escape(card.name)}">{escape(text)}</a>'

    lines = [f'<div class="card"><h4>{linked(card.title)}</h4>']
    if card.figures:
        lines.append("<table><tr><th></th><th>paper</th><th>ours</th></tr>")
        lines += [
            f'<tr><td>{linked(what)}</td><td class="muted">{escape(theirs)}</td>'
            f"<td>{escape(ours)}</td></tr>"
            for what, theirs, ours in card.figures
        ]
        lines.append("</table>")
    lines += [
        f'<div class="claim {claim.verdict.replace(" ", "-")}"><span>{escape(claim.verdict)}</span>'
        f"<p>{linked(claim.statement)} <small>{escape(claim.evidence)}</small></p></div>"
        for claim in card.claims
    ]
    return "\n".join([*lines, "</div>"])


def _table_html(table: Table) -> str:
    kinds = ["label" if i < table.labels else "number" for i in range(len(table.header))]
    header = "".join(
        f'<th class="{kind}">{escape(text)}</th>'
        for kind, text in zip(kinds, table.header, strict=True)
    )
    lines = [
        f'<div class="table"><table><caption>{escape(table.caption)}</caption>',
        f"<thead><tr>{header}</tr></thead><tbody>",
    ]
    for row in table.cells():
        cells = "".join(
            f'<td class="{kind} {cell.style}">{escape(cell.text)}</td>'
            for kind, cell in zip(kinds, row, strict=True)
        )
        lines.append(f"<tr>{cells}</tr>" if row[0].text else f'<tr class="continued">{cells}</tr>')
    lines.append("</tbody></table></div>")
    if table.note:
        lines.append(f'<p class="note">{escape(table.note)}</p>')
    return "\n".join(lines)

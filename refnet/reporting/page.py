"""Sections as one HTML page that needs no other file, no script and no network."""

import base64
import re
from collections.abc import Iterable, Sequence
from html import escape, unescape
from importlib import resources
from pathlib import Path

from refnet._support.files import write_atomically
from refnet._support.version import __version__
from refnet.reporting.blocks import Block, Card, Cards, Claim, Figure, Heading, Section, Table, Text

# All text is escaped, so these tags occur only where section_html put them.
_SECTION = re.compile(r'<section id="([^"]*)">\n<h2>(.*?)</h2>.*?</section>', re.DOTALL)


def write_page(
    path: str | Path,
    title: str,
    sections: Sequence[Section | str],
    introduction: str = "",
    summary: Sequence[Block] = (),
) -> None:
    """Write the page atomically. A section may be HTML that `read_sections` returned."""
    body = "\n".join(s if isinstance(s, str) else section_html(s) for s in sections)
    links = [f'<a href="#{match[1]}">{match[2]}</a>' for match in _SECTION.finditer(body)]
    opening = "\n".join(['<div id="summary">', *map(_block_html, summary), "</div>"])
    style = resources.files("refnet.reporting").joinpath("page.css").read_text(encoding="utf-8")
    page = f"""<!DOCTYPE html>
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
<footer>Made by refnet {__version__}</footer>
</body>
</html>
"""
    with write_atomically(path) as file:
        file.write(page.encode())


def read_sections(path: str | Path) -> dict[str, str]:
    """The HTML of each section of a page written earlier, by name."""
    page = Path(path).read_text(encoding="utf-8")
    return {match[1]: match[0] for match in _SECTION.finditer(page)}


def section_title(section: Section | str) -> str:
    """The title of a section, or of the HTML that `read_sections` returned."""
    return unescape(_SECTION.findall(section)[0][1]) if isinstance(section, str) else section.title


def write_figures(folder: str | Path, sections: Iterable[Section]) -> None:
    """Save each figure of the sections as a file in `folder`."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    for section in sections:
        for block in section.blocks:
            if isinstance(block, Figure):
                with write_atomically(Path(folder, f"{block.name}.{block.file_format}")) as file:
                    file.write(block.image)


def section_html(section: Section) -> str:
    """One section of a page."""
    opening = f'<section id="{escape(section.name)}">\n<h2>{escape(section.title)}</h2>'
    return "\n".join([opening, *map(_block_html, section.blocks), "</section>"])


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

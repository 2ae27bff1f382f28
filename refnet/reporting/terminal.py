"""The main blocks of a report as text for a terminal."""

import codecs
import io
import textwrap
import unicodedata
from typing import Any

from refnet.reporting.blocks import Claim, Section, Table, Text

WIDTH = 100

_SYMBOLS = {
    "−": "-", "–": "-", "—": "-", "±": "+/-", "×": "x", "·": "*", "≈": "~", "≤": "<=", "≥": ">=",
    "≠": "!=", "→": "->", "∞": "inf", "√": "sqrt", "∂": "d", "′": "'", "″": "''", "⁻": "^-",
    "θ": "theta", "σ": "sigma", "ε": "eps", "π": "pi", "β": "beta", "δ": "delta", "Σ": "sum",
}  # fmt: skip


def spell_out_symbols(*streams: Any) -> None:
    """Where a stream's encoding lacks θ, as cp1252 does, have it write theta and not fail."""
    codecs.register_error("refnet", _spelled)
    for stream in streams:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="refnet")


def _spelled(error: Any) -> tuple[str, int]:
    character = error.object[error.start]
    plain = _SYMBOLS.get(character) or unicodedata.normalize("NFKC", character)
    return plain.encode("ascii", "backslashreplace").decode(), error.start + 1


def section_text(section: Section) -> str:
    """A section's title, its claims, and the tables and paragraphs that are marked as main."""
    title = _printable(section.title)
    pieces = [f"{title}\n{'=' * len(title)}"]
    for block in section.blocks:
        if isinstance(block, Table) and block.main:
            pieces.append(table_text(block))
        elif isinstance(block, Text) and block.main:
            pieces.append(_wrap(block.text))
        elif isinstance(block, Claim):
            pieces.append(_wrap(f"[{block.verdict}] {block.statement} {block.evidence}", "    "))
    return "\n\n".join(pieces)


def table_text(table: Table) -> str:
    """A table in aligned columns, with a star before each winner."""
    rows = [[_printable(text) for text in table.header]]
    for row in table.cells():
        rows.append([("*" if c.style == "winner" else "") + _printable(c.text) for c in row])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    lines = [
        "  ".join(
            text.ljust(widths[i]) if i < table.labels else text.rjust(widths[i])
            for i, text in enumerate(row)
        ).rstrip()
        for row in rows
    ]
    return "\n".join(filter(None, [_wrap(table.caption), *lines, _wrap(table.note)]))


def _wrap(text: str, indent: str = "") -> str:
    return textwrap.fill(_printable(text), WIDTH, subsequent_indent=indent, break_on_hyphens=False)


def _printable(text: str) -> str:
    """A line break or control character in a user's label would garble the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)

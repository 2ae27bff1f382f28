"""Filling the generated blocks of a Markdown page."""

from pathlib import Path


def replace_block(page: Path, name: str, markdown: str) -> None:
    """Put `markdown` between `<!-- generated: NAME -->` and `<!-- end: NAME -->`."""
    opening, closing = f"<!-- generated: {name} -->", f"<!-- end: {name} -->"
    before, _, rest = page.read_text(encoding="utf-8").partition(opening)
    _, found, after = rest.partition(closing)
    if not found:
        raise ValueError(f"{page} has no generated block named {name}")
    page.write_text(
        f"{before}{opening}\n\n{markdown.strip()}\n\n{closing}{after}", encoding="utf-8"
    )


def table(header, rows) -> str:
    """A Markdown table."""
    lines = (header, ["---"] * len(header), *rows)
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)

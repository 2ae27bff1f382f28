"""Reports: sections of blocks, shown as an HTML page or in a terminal, and results.json."""

from refnet.reporting.blocks import (
    Block,
    Card,
    Cards,
    Cell,
    Claim,
    Figure,
    Heading,
    Section,
    Table,
    Text,
    Verdict,
)
from refnet.reporting.page import read_sections, section_title, write_figures, write_page
from refnet.reporting.results import as_json, package_versions, read_results, write_results
from refnet.reporting.terminal import section_text, table_text

__all__ = [
    "Block",
    "Card",
    "Cards",
    "Cell",
    "Claim",
    "Figure",
    "Heading",
    "Section",
    "Table",
    "Text",
    "Verdict",
    "as_json",
    "package_versions",
    "read_results",
    "read_sections",
    "section_text",
    "section_title",
    "table_text",
    "write_figures",
    "write_page",
    "write_results",
]

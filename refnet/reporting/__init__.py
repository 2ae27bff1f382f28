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
from refnet.reporting.folder import PAGE, RESULTS, check_report_folder, write_report
from refnet.reporting.page import RenderedSection, page_html, rendered
from refnet.reporting.results import as_json, package_versions, read_results, results_json
from refnet.reporting.terminal import section_text, table_text

__all__ = [
    "PAGE",
    "RESULTS",
    "Block",
    "Card",
    "Cards",
    "Cell",
    "Claim",
    "Figure",
    "Heading",
    "RenderedSection",
    "Section",
    "Table",
    "Text",
    "Verdict",
    "as_json",
    "check_report_folder",
    "package_versions",
    "page_html",
    "read_results",
    "rendered",
    "results_json",
    "section_text",
    "table_text",
    "write_report",
]

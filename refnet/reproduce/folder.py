"""The output folder, which gains a part at a time and keeps the parts of earlier runs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from refnet._support.files import check_can_create
from refnet.reporting import (
    Section,
    as_json,
    read_results,
    read_sections,
    section_title,
    write_figures,
    write_page,
    write_results,
)
from refnet.reproduce.part import PARTS
from refnet.reproduce.summary import summary

TITLE = "Two papers on activation functions, reproduced"
INTRODUCTION = (
    "The nAI paper is J. C. Breedis, “Evaluating Activation Functions with nAI and Quadrature "
    "Based Neural Networks”. The part on transfer functions follows F. Piękniewski and L. Rybicki, "
    "“Visual comparison of performance for different activation functions in MLP networks”. "
    "Published values are in grey italics. Every other result, and the verdict on each claim, "
    "comes from the run; “not shown” means that the run could not tell. The nAI paper "
    "is read in two ways: as its text has it (stated), and as its tables suggest (inferred)."
)


class ReportFolder:
    """index.html, results.json and figures/. Opening it proves that it can be written."""

    def __init__(self, path: Path) -> None:
        self.page = path / "index.html"
        self.results = path / "results.json"
        self.figures = path / "figures"
        try:
            self._read()
        except ValueError as error:
            raise ValueError(f"{error}; choose another folder with --out") from None
        for folder in (path, self.figures):
            check_can_create(folder)
            folder.mkdir(parents=True, exist_ok=True)

    def add(self, section: Section, record: Mapping[str, Any]) -> None:
        """Put a finished part in its place, over an earlier run of the same part."""
        records, sections = self._read()
        records[section.name] = as_json(record)
        page: dict[str, Section | str] = {**sections, section.name: section}
        write_results(self.results, "reproduce", {"parts": records})
        write_figures(self.figures, [section])
        page = {name: page[name] for name in PARTS if name in page}
        titles = {name: section_title(part) for name, part in page.items()}
        write_page(self.page, TITLE, [*page.values()], INTRODUCTION, summary(records, titles))

    def _read(self) -> tuple[dict[str, Any], dict[str, str]]:
        """What earlier runs left. Files that something else wrote are refused, not replaced."""
        records: Any = {}
        sections = {}
        if self.results.exists():
            records = read_results(self.results, "reproduce").get("parts")
            if not isinstance(records, dict):
                raise ValueError(f"{self.results} is damaged: it lists no parts")
        if self.page.exists():
            if f"<title>{TITLE}</title>".encode() not in self.page.read_bytes():
                raise ValueError(f"{self.page} was not written by refnet reproduce")
            sections = read_sections(self.page)
        return records, sections

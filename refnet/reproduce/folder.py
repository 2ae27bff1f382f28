"""The output folder, which gains a part at a time and keeps the parts of earlier runs."""

import hashlib
from collections.abc import Collection, Mapping
from itertools import chain, count
from pathlib import Path
from typing import Any

from refnet._support.files import check_can_create
from refnet.reporting import (
    PAGE,
    RESULTS,
    Claim,
    Figure,
    RenderedSection,
    Section,
    Text,
    as_json,
    check_report_folder,
    page_html,
    read_results,
    rendered,
    results_json,
    write_report,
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
    """index.html, results.json and figures/. Opening it proves that it can be written.

    sections.json holds each part's HTML for the next run's page, and the checksums of its
    figures, by which they are told from files that the user has put there or edited.
    """

    def __init__(self, path: Path, force: bool = False) -> None:
        self.path, self.force = path, force
        self.page, self.figures = path / PAGE, path / "figures"
        self.sections = path / "sections.json"
        check_report_folder(path, "reproduce", force)
        check_can_create(self.figures)
        self._earlier_runs()
        self.figures.mkdir(parents=True, exist_ok=True)

    def add(self, section: Section, record: Mapping[str, Any]) -> None:
        """Put a finished part in its place, over an earlier run of the same part."""
        records, stored = self._earlier_runs()
        files: dict[Path, bytes] = {}
        if records.keys() - stored.keys() - {section.name} and self.page.exists():
            # Nothing else holds the tables of those parts.
            files[_unused(self.path / "earlier.html")] = self.page.read_bytes()
        own = stored.get(section.name, {}).get("figures", [])
        figures = [block for block in section.blocks if isinstance(block, Figure)]
        for figure in figures:
            path = self.figures / f"{figure.name}.{figure.file_format}"
            if not self.force:
                path = _unused(path, [*own, _checksum(figure.image)])
            files[path] = figure.image

        records[section.name] = as_json(record)
        stored[section.name] = {
            "section": as_json(rendered(section)),
            "figures": [_checksum(figure.image) for figure in figures],
        }
        for name in records.keys() - stored.keys():
            stored[name] = {"section": as_json(rendered(_claims_alone(name, records[name])))}
        files[self.sections] = results_json("reproduce sections", {"parts": stored}).encode()
        sections = [RenderedSection(**stored[name]["section"]) for name in PARTS if name in records]
        titles = {part.name: part.title for part in sections}
        page = page_html(TITLE, sections, INTRODUCTION, summary(records, titles))
        write_report(self.path, "reproduce", {"parts": records}, page, self.force, files)

    def _earlier_runs(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The parts in results.json, and those in sections.json."""
        return (
            self._parts(self.path / RESULTS, "reproduce"),
            self._parts(self.sections, "reproduce sections"),
        )

    def _parts(self, path: Path, kind: str) -> dict[str, Any]:
        if not path.exists():
            return {}
        try:
            if not isinstance(parts := read_results(path, kind).get("parts"), dict):
                raise ValueError(f"{path} is damaged: it lists no parts")
        except ValueError as error:
            if self.force:
                return {}
            raise ValueError(f"{error}; choose another folder, or pass --force") from None
        return parts


def _claims_alone(name: str, record: Mapping[str, Any]) -> Section:
    """The section of a part that results.json has, and sections.json has not."""
    note = Text(f"The tables and figures are in earlier.html, or run: refnet reproduce {name}")
    return Section(name, name, [*(Claim(**claim) for claim in record.get("claims", ())), note])


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _unused(path: Path, own: Collection[str] = ()) -> Path:
    """`path`, or else NAME-2, NAME-3, …: the first that is free or has an `own` checksum."""
    names = chain([path], (path.with_stem(f"{path.stem}-{n}") for n in count(2)))
    return next(p for p in names if not p.exists() or _checksum(p.read_bytes()) in own)

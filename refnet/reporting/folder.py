"""A report's folder: index.html and results.json, which are replaced together or not at all."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from refnet._support.files import check_can_create, write_together
from refnet.reporting.page import SIGNATURE
from refnet.reporting.results import read_results, results_json

PAGE, RESULTS = "index.html", "results.json"


def check_report_folder(folder: str | os.PathLike[str], command: str, force: bool = False) -> None:
    """Raise unless `write_report` can work, and would replace only what `command` wrote."""
    page, results = Path(folder, PAGE), Path(folder, RESULTS)
    check_can_create(Path(folder))
    if force:
        return
    try:
        if results.exists():
            read_results(results, command)
        if page.exists() and not (results.exists() and SIGNATURE.encode() in page.read_bytes()):
            raise ValueError(f"{page} was not written by refnet {command}")
    except ValueError as error:
        raise ValueError(f"{error}; choose another folder, or pass --force") from None


def write_report(
    folder: str | os.PathLike[str],
    command: str,
    results: Mapping[str, Any],
    page: str,
    force: bool = False,
    others: Mapping[Path, bytes] | None = None,
) -> None:
    """Write the results and the page of `command`, and any `others` that belong with them."""
    check_report_folder(folder, command, force)
    Path(folder).mkdir(parents=True, exist_ok=True)
    files = {
        Path(folder, RESULTS): results_json(command, results).encode(),
        Path(folder, PAGE): page.encode(),
    }
    write_together({**files, **(others or {})})

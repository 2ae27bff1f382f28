"""Test vectors, for implementations in other languages: probes out, results in."""

import os
import re
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import Activation
from refnet.data.table.grid import Grid, naming_the_file
from refnet.data.table.options import Options
from refnet.oracle.elementwise.grading import Grader
from refnet.oracle.elementwise.probes import Domain, probes
from refnet.oracle.elementwise.quantities import quantities_of, reference
from refnet.oracle.elementwise.report import CheckReport
from refnet.oracle.formats import Format


def make_vectors(f: Activation, form: Format, domain: Domain) -> dict[str, Array]:
    """The probes as "x", and the float64 reference for each quantity."""
    x = probes(f, form, domain)
    expected = {quantity: reference(f, quantity, x) for quantity in quantities_of(f)}
    return {"x": x.astype(form.storage), **expected}


def write_csv(file: BinaryIO, columns: dict[str, Array]) -> None:
    """Each number as the shortest text that gives it back exactly, in float64 or its own type."""
    rows = np.column_stack(list(columns.values())).astype(float).tolist()
    lines = [",".join(columns), *(",".join(map(repr, row)) for row in rows)]
    file.write("\n".join([*lines, ""]).encode())


def check_results(grader: Grader, path: str | os.PathLike[str], options: Options) -> CheckReport:
    """Judge a file with the column "x" and any of the quantities, as CSV or .npz."""
    f, form, domain = grader.f, grader.form, grader.domain
    known = ["x", *quantities_of(f)]
    with naming_the_file(path):
        if Path(path).suffix.lower() == ".npz":
            columns, ignored = _read_npz(path, known)
        else:
            columns, ignored = _read_csv(Grid(path, options, ["x"]), known)
        x = form.round(columns.pop("x"))
        _require_every_probe(f, form, domain, x)
    order, findings = np.argsort(x), {}
    for quantity, column in columns.items():
        # Rounding restores what a program printed with just enough digits.
        finding = grader.grade(quantity, x[order], form.round(column[order]))
        notes = [f"columns that were not checked: {', '.join(ignored)}"] if ignored else []
        findings[quantity], ignored = replace(finding, notes=(*finding.notes, *notes)), []
    return grader.report(findings)


def _require_every_probe(f: Activation, form: Format, domain: Domain, x: Array) -> None:
    """A program that stopped early or dropped rows must not pass on what is left."""
    # The last bits of a root or a logarithm may differ between the two machines.
    needed = probes(f, form, domain, zeros=False)
    needed = needed[domain.covers(needed)]
    slack = 1e-14 * np.abs(needed) if form.name == "float64" else 0.0
    given = np.sort(x)
    with np.errstate(over="ignore"):
        absent = np.searchsorted(given, needed - slack) == np.searchsorted(
            given, needed + slack, "right"
        )
    if absent.any():
        digits = {53: 17, 24: 9}.get(form.digits, 5)
        raise ValueError(
            f"it lacks {absent.sum():,} of the {len(needed):,} probes, such as x ="
            f" {form.show(needed[absent][0])}; keep every row, print at least {digits} digits, and"
            " use the same activation, --dtype and --domain as for refnet vectors"
        )


def _read_npz(path: str | os.PathLike[str], known: list[str]) -> tuple[dict[str, Array], list[str]]:
    try:
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file) as archive:
            columns = {name: np.asarray(archive[name]) for name in known if name in archive}
            names = list(archive)
    except (zipfile.BadZipFile, EOFError) as error:
        raise ValueError(f"it is not a .npz archive ({error})") from None
    _require_columns(list(columns), names, known)
    for name, column in columns.items():
        if column.dtype.kind not in "biuf" or column.shape != (columns["x"].size,):
            raise ValueError(
                f"{name} must hold a real number for each x in one dimension,"
                f" but is {column.dtype} of shape {column.shape}"
            )
    ignored = [name for name in names if name not in columns]
    return {name: column.astype(float) for name, column in columns.items()}, ignored


def _read_csv(grid: Grid, known: list[str]) -> tuple[dict[str, Array], list[str]]:
    places = {name: column for name in known if (column := grid.named(name)) is not None}
    _require_columns(list(places), [name for name in grid.given_names if name], known)
    columns = {name: _numbers(grid, column) for name, column in places.items()}
    return columns, [name for j, name in enumerate(grid.names) if j not in places.values()]


def _require_columns(found: list[str], names: list[str], known: list[str]) -> None:
    if "x" not in found or len(found) < 2:
        has = f"it has {', '.join(names)}" if names else "it has no header"
        raise ValueError(f"it needs the columns x and one or more of {', '.join(known[1:])}; {has}")


def _numbers(grid: Grid, column: int) -> Array:
    """Unlike in a table of data, NaN and infinity are results here, and a gap is an error."""
    numbers = np.empty(len(grid.lines))
    for row, cell in enumerate(grid.cells(column)):
        text = cell.lower().replace(",", ".").replace("−", "-")
        try:
            if "0x" in text:  # C's %a
                numbers[row] = float.fromhex(text)
            else:  # C may write a NaN as -nan(ind), and Fortran an exponent as D+03 or -107
                text = re.sub(r"(?<=[\d.])(d|(?=[-+]))", "e", text)
                numbers[row] = float(text.partition("(")[0] if "nan(" in text else text)
        except (ValueError, OverflowError):
            raise ValueError(f"{grid.place(row, column)}: {cell!r} is not a number") from None
    return numbers

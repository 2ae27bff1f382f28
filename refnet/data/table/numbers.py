"""A column as numbers, whichever marks it uses for decimals and thousands."""

import re

import numpy as np

from refnet._support.arrays import Array
from refnet._support.wording import quoted
from refnet.data.table.cells import GROUP_SEPARATORS, OTHER_MARK, is_number, is_word, number_pattern
from refnet.data.table.grid import Grid


def _cell(pattern: str) -> re.Pattern[str]:
    """A pattern that finds whole cells in a column's text."""
    return re.compile(f"^(?:{pattern})$", re.MULTILINE)


# Each of these is a dict by the mark, "." or ",".
_READABLE = {mark: _cell(number_pattern(mark)) for mark in ".,"}
_PROVES_DECIMAL = {  # 0.5 and 1,234,567 prove that the decimal mark is a point
    mark: _cell(f"(?!(?:{number_pattern(other)})$){number_pattern(mark)}")
    for mark, other in OTHER_MARK.items()
}
_PROVES_GROUPING = {mark: re.compile(rf"[{mark}]\d{{3}}[.,]\d") for mark in ".,"}  # 1,234.5
_DOUBTFUL = {mark: _cell(rf"[-+−]?[1-9]\d{{0,2}}[{mark}]\d{{3}}") for mark in ".,"}  # 1,234
_TO_PYTHON = {
    mark: str.maketrans(f"{mark}−dDqQ", ".-eeee", other + GROUP_SEPARATORS)
    for mark, other in OTHER_MARK.items()
}


def read_numbers(grid: Grid, columns: list[int]) -> Array:
    """The columns as a (rows, columns) array, with NaN where a value is missing."""
    values = np.empty((len(grid.lines), len(columns)))
    proven = {j: _proven_mark(grid, j) for j in columns if not grid.options.decimal}
    # The file's mark. Semicolons are what spreadsheets use where it is a comma.
    marks = set(filter(None, proven.values())) or set("" if grid.delimiter == ";" else ".")
    usual = marks.pop() if len(marks) == 1 else None
    for place, j in enumerate(columns):
        mark = grid.options.decimal or _decimal_mark(grid, j, proven[j], usual)
        values[:, place] = _read_column(grid, j, mark)
    return values


def _proven_mark(grid: Grid, column: int) -> str | None:
    """The decimal mark without which some cell of the column would be no number."""
    text = grid.text(column)
    # A search that fails is slow, and only a mark or its use for thousands can prove it.
    marks = [m for m in ".," if m in text or _PROVES_GROUPING[OTHER_MARK[m]].search(text)]
    proofs = {mark: proof for mark in marks if (proof := _PROVES_DECIMAL[mark].search(text))}
    if len(proofs) == 2:
        earlier, later = sorted(proofs.values(), key=lambda match: match.start())
        raise ValueError(
            f"{grid.place(_row(later), column)}: {quoted(later[0])} has another decimal mark than "
            f"{quoted(earlier[0])} on line {grid.lines[_row(earlier)]}; correct one of them, "
            "or leave the column out with --inputs"
        )
    return next(iter(proofs), None)


def _decimal_mark(grid: Grid, column: int, proven: str | None, usual: str | None) -> str:
    """The column's decimal mark, unless that leaves a cell such as 1,234 or 1.234 in doubt."""
    text, decimal = grid.text(column), proven or usual
    for mark in ".,":
        if mark not in text or mark == proven or not (doubtful := _DOUBTFUL[mark].search(text)):
            continue
        if mark == decimal:
            # No program writes both 950 and 1.200 with a decimal point.
            is_settled = not (_cell(r"\d+").search(text) and _cell(r".*[.,]\d\d0").search(text))
        else:
            is_settled = bool(_PROVES_GROUPING[mark].search(text))
        if not is_settled:
            fraction, whole = doubtful[0].replace(",", "."), doubtful[0].replace(mark, "")
            flags = ("point", "comma") if mark == "." else ("comma", "point")
            raise ValueError(
                f"{grid.place(_row(doubtful), column)}: {quoted(doubtful[0])} could be {fraction} "
                f"(--decimal {flags[0]}) or {whole} (--decimal {flags[1]})"
            )
    return decimal or "."


def _read_column(grid: Grid, column: int, mark: str) -> Array:
    missing, text = grid.options.gaps, grid.text(column)
    cells = ["nan" if cell in missing else cell for cell in text.split("\n")]
    try:
        if "_" in text or OTHER_MARK[mark] in text:  # float() would take 1_000, and any point
            raise ValueError
        plain = cells if mark == "." else [cell.replace(",", ".") for cell in cells]
        values = np.array(plain, dtype=float)
    except ValueError:
        values = np.array([_read_cell(grid, i, column, cell, mark) for i, cell in enumerate(cells)])

    codes = filter(_READABLE[mark].fullmatch, grid.options.missing_words)  # -999 is also -999.0
    values[np.isin(values, [_to_float(code, mark) for code in codes])] = np.nan
    for row in np.flatnonzero(np.isinf(values))[:1]:
        raise ValueError(
            f"{grid.place(row, column)}: {quoted(cells[row])} is not finite; "
            f"to treat it as missing, pass --missing={quoted(cells[row])}"
        )
    return values


def _to_float(cell: str, mark: str) -> float:
    return float(re.sub(r"(?<=\d)(?=[-+])", "e", cell.translate(_TO_PYTHON[mark])))


def _read_cell(grid: Grid, row: int, column: int, cell: str, mark: str) -> float:
    if _READABLE[mark].fullmatch(cell):
        return _to_float(cell, mark)
    if cell == "nan" or (is_number(cell) and cell[-1].isalpha()):  # inf, refused with the rest
        return float(cell)
    problem = f"{grid.place(row, column)}: {quoted(cell)} is not a number"
    if not is_word(cell):
        raise ValueError(f"{problem} with the decimal mark {mark!r}; check --decimal")
    others = "see --categories and --inputs" if grid.options.mixed else "leave it out of --inputs"
    raise ValueError(f"{problem}; {ways_out(grid, row, cell)}, or {others}")


def ways_out(grid: Grid, row: int, word: str) -> str:
    """What a user can do about a word among numbers."""
    advice = f"correct it, treat it as missing with --missing={quoted(word)}"
    if len(grid.lines) - row <= min(row, 3):
        return f"{advice}, end the table above it with --skip-footer"
    return advice + ", start the table lower with --skip-rows" * (row < 10)


def _row(match: re.Match[str]) -> int:
    return match.string.count("\n", 0, match.start())

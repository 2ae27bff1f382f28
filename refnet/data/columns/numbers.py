"""A column as numbers, whichever marks it uses for decimals and thousands, and whichever unit."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from itertools import filterfalse, repeat

import numpy as np

from refnet._support.arrays import Array
from refnet._support.wording import quoted
from refnet.data.columns.cells import Cells, Conventions, Notation, counted_cells
from refnet.data.columns.words import (
    CURRENCY,
    GROUP_SEPARATORS,
    NUMBER,
    OTHER_MARK,
    UNIT,
    number_pattern,
)

FEW = 12  # so many different values could all be levels


def _cell(pattern: str) -> re.Pattern[str]:
    """A pattern that finds whole cells in a column's text."""
    return re.compile(f"^(?:{pattern})$", re.MULTILINE)


_POINT, _COMMA = number_pattern("."), number_pattern(",")
# 0.5 and 1,234,567 prove that the decimal mark is a point.
_PROOF = _cell(f"(?P<point>(?!(?:{_COMMA})$){_POINT})|(?!(?:{_POINT})$){_COMMA}")
# Each of these is a dict by the mark, "." or ",".
_READABLE = {".": _cell(f"{_POINT}|[-+]?(?i:inf.*)"), ",": _cell(f"{_COMMA}|[-+]?(?i:inf.*)")}
_PROVES_GROUPING = {mark: re.compile(rf"[{mark}]\d{{3}}[.,]\d") for mark in ".,"}  # 1,234.5
_DOUBTFUL = {mark: _cell(rf"[-+−]?[1-9]\d{{0,2}}[{mark}]\d{{3}}") for mark in ".,"}  # 1,234
_TO_PYTHON = {
    mark: str.maketrans(f"{mark}−dDqQ", ".-eeee", other + GROUP_SEPARATORS)
    for mark, other in OTHER_MARK.items()
}
_AMOUNT = re.compile(
    rf"""(?P<open>\()?                                  # (3.5) is negative to an accountant
    (?:(?P<sign>[-+−]?)[ ]?(?P<before>{CURRENCY})[ ]?(?P<inner>\()?)?
    (?P<number>{NUMBER})(?P<minus>-)?                   # and so is 3.5-
    (?(before)(?P<scale>[kKMB])?)                       # $950K
    (?P<after>[ ]?(?:{UNIT})                            # 12%
      | [ ](?:sq\.?[ ])?[^\W\d][^ ()]*                  # 3 rooms
      | (?!st|nd|rd|th)[a-z/]{{2,}}                     # 90hp, while 12a, 2nd and 4WD are names
      | (?:(?<=[.,]\d)|(?<=[.,]\d\d))[^\W\d]+           # 1.6L
    )?(?P<close>\))?""",
    re.VERBOSE,
)
_EXPONENTS = {"": "", "k": "e3", "K": "e3", "M": "e6", "B": "e9"}
_NO_MONEY = re.compile(f"({CURRENCY}) ?-")  # as a spreadsheet's accounting format writes 0


@dataclass
class Numerals:
    """A column's numbers as they are written, before the decimal mark is settled.

    Attributes:
        text: a number on each line, without its unit; empty for a gap or a word.
        plain: their values, if no number has more than one mark and that is the decimal mark.
        words: the cells that are neither a gap nor a number in the column's `unit`, counted.
        units: how many cells have each unit.
    """

    text: str
    plain: Array | None = None
    unit: str = ""
    words: Counter[str] = field(default_factory=Counter)
    units: Counter[str] = field(default_factory=Counter)


def find_numerals(text: str, conventions: Conventions) -> Numerals:
    """Most columns are converted whole. In the others each different cell is looked at once."""
    if conventions.missing is None and (plain := _plain(text)) is not None:
        return Numerals(text, plain)
    texts, gaps = text.split("\n"), dict.fromkeys(conventions.number_gaps, "nan")
    text = "\n".join(map(gaps.get, texts, texts))
    if (plain := _plain(text)) is not None:
        return Numerals(text.replace("nan", ""), plain)

    counts = counted_cells(texts, gaps)
    amounts = {cell: found for cell in counts if (found := _amount(cell, len(counts) > FEW))}
    units = Counter[str]()
    for cell, (_, unit) in amounts.items():
        units[unit] += counts[cell]
    unit = max(units, key=lambda u: (is_currency(u), units[u]), default="")
    # Among percentages a bare 0.5 could be half a percent or a half. 0 is 0 in any unit.
    takes_bare = is_currency(unit)
    numbers = {
        cell: number
        for cell, (number, own) in amounts.items()
        if own == unit or (not own and (takes_bare or not number.strip("0.,")))
    }
    words = Counter({cell: count for cell, count in counts.items() if cell not in numbers})
    return Numerals("\n".join(map(numbers.get, texts, repeat(""))), None, unit, words, units)


def _plain(text: str) -> Array | None:
    """The column's numbers, read as one row so that no cell becomes a string of its own."""
    if ";" in text or not text.isascii():
        return None
    row = text.replace("\n", ";").replace(",", ".")
    try:
        return np.loadtxt([row or "nan"], delimiter=";", comments=None, ndmin=1)
    except ValueError:
        return None


def _amount(cell: str, among_many: bool) -> tuple[str, str] | None:
    """The cell's number and its unit, if it is an amount."""
    if not (found := _AMOUNT.fullmatch(unicodedata.normalize("NFKC", cell))):
        return ("0", zero[1]) if (zero := _NO_MONEY.fullmatch(cell)) else None
    opened, sign, before, inner, number, minus, scale, after, closed = found.groups("")
    number, after = number + _EXPONENTS[scale], after.strip()
    unit = before + (after.removesuffix("s") if len(after) > 2 else after)  # 1 day, 2 days
    if len(opened + inner) != len(closed):
        return None
    if closed or minus:
        if number.isdecimal() and not unit and not among_many:  # (1) and 2- may be grades
            return None
        sign = "-"
    return None if sign and number[0] in "-+−" else (sign + number, unit)


def is_currency(unit: str) -> bool:
    return re.fullmatch(CURRENCY, unit) is not None


def proven_mark(text: str) -> str:
    """The decimal mark without which some cell would be no number, or ""."""
    proof = _PROOF.search(text) if "." in text or "," in text else None
    return "" if proof is None else "." if proof["point"] else ","


def read_numbers(
    cells: Cells, numerals: Numerals, conventions: Conventions
) -> tuple[Array, Notation]:
    """The values, with NaN for a gap, and how they were written."""
    text = numerals.text
    mark = conventions.decimal or _decimal_mark(cells, numerals, conventions.usual_decimal)
    is_grouped = OTHER_MARK[mark] in text
    if numerals.plain is not None and not is_grouped:
        values = numerals.plain
    else:
        texts = text.split("\n")
        distinct = list(counted_cells(texts, [""]))
        for stray in filterfalse(_READABLE[mark].fullmatch, distinct):
            raise _other_mark(cells, texts.index(stray), numerals, conventions)
        by_text = dict(zip(distinct, _floats(distinct, mark), strict=True))
        values = np.fromiter(map(by_text.get, texts, repeat(np.nan)), float, len(texts))

    codes = list(filter(_READABLE[mark].fullmatch, conventions.missing or ()))
    if codes:  # -999 is also -999.0
        values[np.isin(values, _floats(codes, mark))] = np.nan
    for row in np.flatnonzero(np.isinf(values))[:1]:
        cell = cells.texts()[row]
        raise cells.fault(cell, "is not finite", f"to make it a gap, pass --missing={quoted(cell)}")
    is_plain = not is_grouped and "," not in text
    return values, Notation(numerals.unit, "" if is_plain else mark, is_grouped)


def _floats(numbers: list[str], mark: str) -> list[float]:
    text = re.sub(r"(?<=\d)(?=[-+])", "e", "\n".join(numbers).translate(_TO_PYTHON[mark]))
    return list(map(float, text.split()))


def _decimal_mark(cells: Cells, numerals: Numerals, usual: str) -> str:
    """The column's decimal mark, unless that leaves a cell such as 1,234 or 1.234 in doubt."""
    text, proven = numerals.text, proven_mark(numerals.text)
    known = cells.declared if isinstance(cells.declared, Notation) else Notation()
    decimal = proven or usual or known.decimal
    is_money = is_currency(numerals.unit)
    for mark in ".,":
        if mark not in text or mark == proven or not (doubtful := _DOUBTFUL[mark].search(text)):
            continue
        if not proven and known.decimal == mark:
            return mark
        if not proven and known.decimal and known.thousands:
            return known.decimal
        if is_money and mark == ",":  # money has two decimals at most, but for $3.499 at a pump
            is_settled, decimal = proven != ",", "."
        elif is_money and "$" not in numerals.unit:
            is_settled = decimal == ","
        elif mark == decimal:
            # No program writes both 950 and 1.200 with a decimal point.
            is_settled = not (_cell(r"\d+").search(text) and _cell(r".*[.,]\d\d0").search(text))
        else:
            is_settled = bool(_PROVES_GROUPING[mark].search(text))
        if not is_settled:
            fraction, whole = doubtful[0].replace(",", "."), doubtful[0].replace(mark, "")
            flags = ("point", "comma") if mark == "." else ("comma", "point")
            raise cells.fault(
                cells.texts()[_row(doubtful)],
                f"could be {fraction} (--decimal {flags[0]}) or {whole} (--decimal {flags[1]})",
            )
    return decimal or "."


def _other_mark(cells: Cells, row: int, numerals: Numerals, conventions: Conventions) -> ValueError:
    texts = cells.texts()
    if conventions.decimal or not (proof := _PROOF.search(numerals.text)):
        return cells.fault(texts[row], "is no number with this decimal mark", "check --decimal")
    return cells.fault(
        texts[row],
        f"has another decimal mark than {quoted(texts[_row(proof)])} at {cells.place(_row(proof))}",
        "correct one of them, or leave the column out with --inputs",
    )


def _row(match: re.Match[str]) -> int:
    return match.string.count("\n", 0, match.start())

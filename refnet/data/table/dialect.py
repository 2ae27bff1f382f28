"""Which characters separate and quote the cells: those that cut the rows into equally many.

`csv.Sniffer` cannot serve: it takes a title for a row, and a decimal comma for a delimiter.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from refnet.data.columns.words import is_number, is_word, tidied
from refnet.data.table.lines import Line
from refnet.data.table.options import DELIMITERS, Options
from refnet.data.table.records import Dialect, Record, UnclosedQuote, parse, read_records

_ANY_DELIMITER = re.compile(r"[,;| ]+")


class Fit(NamedTuple):
    """How well a dialect cuts the lines into rows of `width` cells."""

    points: int
    dialect: Dialect
    width: int
    by_numbers: bool  # whether rows are known by their numbers, as in any table that has some


def find_dialect(lines: list[Line], options: Options) -> Fit:
    """The best fit for the first lines of a file."""
    fit = _find_delimiter(lines, options, '"' if options.quote is None else options.quote)
    if options.quote is None and any("'" in line for _, line in lines):
        other = _find_delimiter(lines, options, "'")
        before, after = ((f.by_numbers and f.points > 0, f.points) for f in (fit, other))
        if after >= before and _is_single_quoted(lines, other, after > before):
            fit = other
    if fit.by_numbers and not fit.points:
        advice = "; check --delimiter" if options.delimiter else ""
        raise ValueError(f"it has no rows of numbers{advice}")
    return fit


def _is_single_quoted(lines: list[Line], fit: Fit, fits_better: bool) -> bool:
    """Apostrophes are text, unless each that starts a cell is closed at the end of one."""
    texts = [line for _, line in lines]
    cells = [cell.strip() for line in texts for cell in line.split(fit.dialect.delimiter)]
    if any(cell.startswith('"') for cell in cells):
        return False
    try:
        for line in texts:
            parse([line], fit.dialect, strict=True)
    except csv.Error:
        return False
    return fits_better or any(re.fullmatch("'.*'", cell) for cell in cells)


def _find_delimiter(lines: list[Line], options: Options, quote: str) -> Fit:
    fit = _best_fit(lines, options, quote, by_numbers=True)
    if options.mixed and fit.points < len(lines):
        as_text = _best_fit(lines, options, quote, by_numbers=False)
        is_table = as_text.dialect.delimiter != " " and as_text.width > 1
        if not fit.points or (as_text.points > 2 * fit.points and is_table):
            return as_text
    return fit


def _best_fit(lines: list[Line], options: Options, quote: str, by_numbers: bool) -> Fit:
    """Several can fit: "1,5;2,5" has three cells between commas, and a tab is also white space.

    So take the first in DELIMITERS that earns nearly as many points as the best one does: for
    each line of one width two, or one if some numbers are still stuck together.
    """
    fits, text = [], "".join(line for _, line in lines)
    # The tab stands for all that are absent, and leave each line one cell.
    present = [mark for mark in DELIMITERS.values() if mark == "\t" or mark in text]
    if " " not in present and "\t" in text:
        present.append(" ")
    for delimiter in [options.delimiter] if options.delimiter else present:
        dialect, points = Dialect(delimiter, quote, options.comment_mark), Counter({0: 0})
        for row in _rows(lines, dialect):
            cells = list(map(tidied, row.cells))
            if any(map(is_number, cells)) if by_numbers else len(cells) > 1:
                each = 1 if any(map(_is_several_numbers, cells)) else 2
                points[len(cells)] += each * max(len(row.spanned), 1)
        width = max(points, key=lambda n: (points[n], n))
        fits.append(Fit(points[width], dialect, width, by_numbers))
    best = max(fit.points for fit in fits)
    good = [fit._replace(points=best) for fit in fits if fit.points >= 0.9 * best]
    # "1,5" is two cells rather than one, unless the comma is known to be a decimal mark.
    found = next((fit for fit in good if fit.width > 1 and options.decimal != ","), good[0])
    if by_numbers or best > len(lines):
        return found
    return Fit(0, fits[0].dialect, 1, by_numbers)


def _rows(lines: list[Line], dialect: Dialect) -> Iterator[Record]:
    """The records, passing over a line whose quote does not end."""
    while lines:
        try:
            yield from read_records(iter(lines), dialect)
            return
        except UnclosedQuote as error:
            lines = [line for line in lines if line[0] > error.line]


def _is_several_numbers(cell: str) -> bool:
    parts = _ANY_DELIMITER.split(cell)
    return len(parts) > 1 and is_word(cell) and not any(map(is_word, parts))

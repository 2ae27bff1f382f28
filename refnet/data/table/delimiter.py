"""Which character separates the cells: the one that cuts the lines into equally many numbers."""

import csv
import re
from collections import Counter

from refnet.data.table.cells import is_number, is_word
from refnet.data.table.options import DELIMITERS, Options
from refnet.data.table.records import split_line

_ANY_DELIMITER = re.compile(r"[,;| ]+")


def find_delimiter(lines: list[str], options: Options) -> tuple[str, int]:
    """The delimiter, and the number of cells in a row, from the first lines of a file.

    Several can fit: "1,5;2,5" has three cells between commas, and a tab is also white space.
    So take the first in DELIMITERS that fits nearly as many lines as the best one does.
    """
    candidates = [options.delimiter] if options.delimiter else list(DELIMITERS.values())
    fits = {delimiter: _lines_by_width(lines, delimiter) for delimiter in candidates}
    best = max(max(fit.values(), default=0) for fit in fits.values())
    if best == 0:
        hint = "; check --delimiter" if options.delimiter else ""
        raise ValueError(f"it has no rows of numbers{hint}")

    layouts = [
        (delimiter, width)
        for delimiter, fit in fits.items()
        for width, count in sorted(fit.items(), key=lambda item: item[::-1], reverse=True)[:1]
        if count >= 0.9 * best
    ]
    # "1,5" is two cells rather than one, unless the comma is known to be a decimal mark.
    wide = [layout for layout in layouts if layout[1] > 1]
    return layouts[0] if options.decimal == "," or not wide else wide[0]


def _lines_by_width(lines: list[str], delimiter: str) -> Counter[int]:
    """Points for each width: two for a line with numbers, one if some are still stuck together."""
    points: Counter[int] = Counter()
    for line in lines:
        try:
            cells = split_line(line, delimiter)
        except csv.Error:  # an enormous cell, so not this delimiter
            continue
        if any(map(is_number, cells)):
            points[len(cells)] += 1 if any(map(_is_several_numbers, cells)) else 2
    return points


def _is_several_numbers(cell: str) -> bool:
    return is_word(cell) and not any(map(is_word, _ANY_DELIMITER.split(cell)))

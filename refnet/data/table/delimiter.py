"""Which character separates the cells: the one that cuts the lines into equally many."""

import csv
import re
from collections import Counter
from contextlib import suppress

from refnet.data.table.cells import is_number, is_word
from refnet.data.table.options import DELIMITERS, Options
from refnet.data.table.records import split_line

_ANY_DELIMITER = re.compile(r"[,;| ]+")


def find_delimiter(lines: list[str], options: Options) -> tuple[str, int, bool]:
    """The delimiter, the number of cells in a row, and whether rows are known by their numbers."""
    points, delimiter, width = _best_fit(lines, options, by_numbers=True)
    if options.mixed and points < len(lines):
        as_text = _best_fit(lines, options, by_numbers=False)
        if not points or (as_text[0] > 2 * points and as_text[1] != " " and as_text[2] > 1):
            return *as_text[1:], False
    if not points:
        raise ValueError(
            "it has no rows of numbers" + "; check --delimiter" * bool(options.delimiter)
        )
    return delimiter, width, True


def _best_fit(lines: list[str], options: Options, by_numbers: bool) -> tuple[int, str, int]:
    """Several can fit: "1,5;2,5" has three cells between commas, and a tab is also white space.

    So take the first in DELIMITERS that earns nearly as many points as the best one does: for
    each line of one width two, or one if some numbers are still stuck together.
    """
    fits = []
    for delimiter in [options.delimiter] if options.delimiter else DELIMITERS.values():
        points = Counter({0: 0})
        for line in lines:
            with suppress(csv.Error):  # an enormous cell, so not this delimiter
                cells = split_line(line, delimiter)
                if any(map(is_number, cells)) if by_numbers else len(cells) > 1:
                    points[len(cells)] += 1 if any(map(_is_several_numbers, cells)) else 2
        fits.append((max(points.values()), delimiter, max(points, key=lambda n: (points[n], n))))
    best = max(fits)[0]
    good = [(best, *fit[1:]) for fit in fits if fit[0] >= 0.9 * best]
    # "1,5" is two cells rather than one, unless the comma is known to be a decimal mark.
    found = next((fit for fit in good if fit[2] > 1 and options.decimal != ","), good[0])
    return found if by_numbers or best > len(lines) else (0, "\t", 1)


def _is_several_numbers(cell: str) -> bool:
    return is_word(cell) and not any(map(is_word, _ANY_DELIMITER.split(cell)))

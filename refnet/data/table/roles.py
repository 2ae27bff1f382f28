"""Whether a column holds numbers, categories or class labels, and reading the last two."""

import re
from collections.abc import Collection, Iterator
from itertools import filterfalse

import numpy as np

from refnet._support.arrays import Array
from refnet._support.wording import quoted
from refnet.data.table.cells import GAP_OR_WORD, is_number
from refnet.data.table.grid import Grid
from refnet.data.table.numbers import ways_out

_ZERO_PADDED = re.compile(r"^0\d+$", re.MULTILINE)
# Labels that would not come back from a number as they went in: 2.10, 1E5, or 16 digits.
_CODE = re.compile(r"^-?(\d*[.,]\d*[1-9]0+|\d+[eEdD]\d+|\d{16,})$", re.MULTILINE)
# $5, 12 %, 1.5 kg, and negative numbers as accountants write them: (3.5) and 3.5-
_DRESSED_NUMBER = re.compile(
    r"-?[$€£¥] ?[-\d.,]+|[-\d.,]+ ?[%$€£¥]|-?\d+([.,]\d+ ?| )[^\W\d]+|\([\d.,]+\)|[\d.,]+-"
)
CELLS_TO_JUDGE = 2000  # spread over the whole column, so many tell numbers from text
FEW, LONGEST_LEVEL = 10, 200


def why_not_numbers(grid: Grid, column: int) -> str | None:
    """Why a column is not one of numbers. A few words among numbers are mistakes, not text."""
    cells, words = _judged(grid, column)
    if 2 * len(words) <= len(cells):
        return None if cells else "no values"
    if grid.options.mixed:
        return f"numbers mixed with text such as {quoted(words[0])} (see --missing, --categories)"
    return f"text, such as {quoted(words[0])}"


def holds_categories(grid: Grid, column: int) -> bool:
    """True for words, and levels such as 1, 2 and "more"; not for $5, or slips among numbers."""
    cells, words = _judged(grid, column)
    kinds, numbers = set(words), set(cells) - set(words)
    if len(kinds) > FEW:
        return FEW * len(words) > len(cells) and not all(map(_DRESSED_NUMBER.fullmatch, kinds))
    if len(numbers) <= FEW and all(map(str.isdecimal, numbers)) and len(words) > 2 * len(kinds):
        return True
    return 2 * len(words) > len(cells) and len(kinds) >= len(numbers)


def holds_labels(grid: Grid, column: int, task: str | None) -> bool:
    """Whether the target is to be kept as text."""
    if task == "regression":
        return False
    text, cells = grid.text(column), grid.cells(column)
    if _ZERO_PADDED.search(text) and all(c.isdecimal() or c in grid.options.gaps for c in cells):
        return True
    missing = grid.options.label_gaps if task else grid.options.gaps
    word = next((cell for cell in cells if cell not in missing and not is_number(cell)), None)
    if task == "classification":
        # 0.25 and 0.50 are numbers printed to one length, and no two of them can merge.
        numbers = (re.fullmatch(r"-?\d{1,6}[.,](\d{1,9})", c) for c in set(cells) - missing)
        places = {len(number[1]) if number else 0 for number in numbers}
        is_printed = len(places) == 1 and 0 not in places and not grid.options.mixed
        return bool(word or (_CODE.search(text) and not is_printed) or _ZERO_PADDED.search(text))
    if word is None:
        return False

    row = cells.index(word)
    problem = f"{grid.place(row, column)}: {quoted(word)} is not a number"
    if not why_not_numbers(grid, column):
        problem += f", though most of the target is; {ways_out(grid, row, word)}"
    elif all(map(_DRESSED_NUMBER.fullmatch, _judged(grid, column)[1])):
        problem += "; save the target as plain numbers"
    elif len(cells) >= 10 and len(set(cells)) > 0.9 * len(cells):
        problem += ", and hardly any value of the target occurs twice; choose another --target"
    else:
        return True
    raise ValueError(f"{problem}, or read all as labels with --task classification")


def read_labels(grid: Grid, column: int) -> Array:
    """The target as strings, with "" where it is missing."""
    cells, missing = grid.cells(column), grid.options.label_gaps
    others, is_code = set(cells) - missing, re.compile("[A-Z]{2,4}").fullmatch
    if "NA" in cells and grid.options.missing is None and others and all(map(is_code, others)):
        raise ValueError(
            f"{grid.place(cells.index('NA'), column)}: 'NA' could be a missing value "
            f"(--missing NA) or a label like {quoted(min(others))} (--missing '')"
        )
    return np.array(["" if cell in missing else cell for cell in cells])


def read_categories(grid: Grid, column: int, levels: Collection[str] | None = None) -> Array:
    """A column as strings, with "" for a gap.

    "None" or "-" is a gap if the file has it among numbers too, or a model's `levels` lack it.
    """
    options = grid.options
    doubtful = grid.gaps_among_numbers() if levels is None else options.gaps
    missing = options.label_gaps | (doubtful if options.missing is None else set())
    known = {level.casefold() for level in levels or ()}
    missing = frozenset(word for word in missing if word.casefold() not in known)
    # Only free text is longer, and one long remark would set the width of every entry.
    return np.array(["" if c in missing else c[:LONGEST_LEVEL] for c in grid.cells(column)])


def doubts(grid: Grid, column: int, values: Array) -> Iterator[str]:
    """What was decided about a column of text that its owner might have meant otherwise."""
    name, written, kept = grid.names[column], set(grid.cells(column)), set(values.tolist()) - {""}
    for word in sorted(written & GAP_OR_WORD - grid.options.missing_words):
        if word in kept:
            yield f"In {name}, {word!r} is a value; if it marks a gap, pass --missing={word!r}"
        else:
            yield f"In {name}, {word!r} is a gap; if it is a value, pass --missing ''"
    words = sorted(filterfalse(is_number, kept))
    if 0 < len(words) < min(len(kept), FEW):
        yield f"{name} is text, as it has {quoted(words[0])} among numbers (see --missing)"


def _judged(grid: Grid, column: int) -> tuple[list[str], list[str]]:
    """A sample of the cells that are no gaps, and the words among them."""
    cells = list(filterfalse(grid.options.gaps.__contains__, grid.cells(column)))
    cells = cells[:: len(cells) // CELLS_TO_JUDGE + 1]
    return cells, list(filterfalse(is_number, cells))

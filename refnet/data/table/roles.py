"""Which columns are inputs, and whether the target holds numbers or labels."""

import re
from itertools import filterfalse, islice

import numpy as np

from refnet._support.arrays import Array
from refnet.data.table.cells import (
    MISSING_LABELS,
    MISSING_NUMBERS,
    is_number,
    quoted,
)
from refnet.data.table.grid import Grid
from refnet.data.table.numbers import ways_out

_ID_NAME = re.compile(r"(?i:(.*[\W_])?id|id[\W_].*)|.*[a-z]I[dD]")
_ROW_NUMBER_NAME = re.compile(
    r"#|unnamed: 0|index|idx|rownames|obs|(row|no|nr)\.?|.*(row|serial|code).?(no\.?|number)",
    re.IGNORECASE,
)
_ZERO_PADDED = re.compile(r"^0\d+$", re.MULTILINE)
# $5, 12 %, 1.5 kg, and negative numbers as accountants write them: (3.5) and 3.5-
_DRESSED_NUMBER = re.compile(
    r"-?[$€£¥] ?[-\d.,]+|[-\d.,]+ ?[%$€£¥]|-?\d+([.,]\d+ ?| )[^\W\d]+|\([\d.,]+\)|[\d.,]+-"
)
# Spread over the whole column, this many cells tell numbers from text.
CELLS_TO_JUDGE = 2000


def why_not_numbers(grid: Grid, column: int) -> str | None:
    """Why a column is not one of numbers. A few words among numbers are mistakes, not text."""
    cells = _present(grid, column)
    if not cells:
        return "no values"
    cells = cells[:: len(cells) // CELLS_TO_JUDGE + 1]
    words = list(filterfalse(is_number, cells))
    return f"text, such as {quoted(words[0])}" if 2 * len(words) > len(cells) else None


def identifiers(grid: Grid, columns: list[int], values: Array) -> dict[int, str]:
    """Those of the columns that only say which row it is, each with the reason.

    A network would learn from them the order of the file, which is often that of the classes.
    """
    by_name, by_values = {}, {}
    for column, numbers in zip(columns, values.T, strict=True):
        numbers = numbers[~np.isnan(numbers)]
        if numbers.size == 0 or np.any(numbers != np.round(numbers)):
            continue
        name, distinct = grid.given_names[column], len(np.unique(numbers))
        is_key = distinct >= 0.9 * len(numbers)
        is_unnamed_first = column == 0 and not name
        counts = distinct == len(numbers) == numbers.max() - numbers.min() + 1 and distinct >= 5

        if _ID_NAME.fullmatch(name):
            by_name[column] = "ids, by its name"
        elif is_key and (_ROW_NUMBER_NAME.fullmatch(name) or (is_unnamed_first and grid.header)):
            by_name[column] = "row numbers"
        elif counts and (numbers.min() in (0, 1) or is_unnamed_first):
            by_values[column] = "looks like row numbers"
        elif is_key and is_unnamed_first and distinct >= 5 and np.median(numbers) >= 10_000:
            by_values[column] = "looks like ids"

    if by_values and len(by_name) + len(by_values) == len(columns):
        by_values.popitem()  # x = 1, 2, 3, … is a true input if there is no other
    return by_name | by_values


def holds_labels(grid: Grid, column: int, task: str | None) -> bool:
    """Whether the target is to be kept as text."""
    if task == "regression":
        return False
    if _ZERO_PADDED.search(grid.text(column)) and all(map(str.isdecimal, _present(grid, column))):
        return True  # codes such as 01, which would not come back from a number as they went in

    cells = grid.cells(column)
    missing = _missing_labels(grid) if task else MISSING_NUMBERS | grid.options.missing_words
    words = (cell for cell in cells if cell not in missing and not is_number(cell))
    word = next(words, None)
    if word is None or task == "classification":
        return word is not None

    row = cells.index(word)
    problem = f"{grid.place(row, column)}: {quoted(word)} is not a number"
    as_labels = "read all as labels with --task classification"
    if not why_not_numbers(grid, column):
        raise ValueError(
            f"{problem}, though most of the target is; {ways_out(grid, row, word)}, or {as_labels}"
        )
    if all(map(_DRESSED_NUMBER.fullmatch, [word, *islice(words, CELLS_TO_JUDGE)])):
        raise ValueError(f"{problem}; save the target as plain numbers, or {as_labels}")
    if len(cells) >= 10 and len(set(cells)) > 0.9 * len(cells):
        raise ValueError(
            f"{problem}, and hardly any value of the target occurs twice; "
            f"choose another --target, or {as_labels}"
        )
    return True


def read_labels(grid: Grid, column: int) -> Array:
    """The target as strings, with "" where it is missing."""
    cells, missing = grid.cells(column), _missing_labels(grid)
    labels = set(cells)
    others = labels - missing
    is_code = re.compile("[A-Z]{2,4}").fullmatch
    if "NA" in labels and grid.options.missing is None and others and all(map(is_code, others)):
        raise ValueError(
            f"{grid.place(cells.index('NA'), column)}: 'NA' could be a missing value "
            f"(--missing NA) or a label like {quoted(min(others))} (--missing '')"
        )
    return np.array(["" if cell in missing else cell for cell in cells])


def _missing_labels(grid: Grid) -> frozenset[str]:
    if grid.options.missing is None:
        return MISSING_LABELS
    return grid.options.missing_words | {"", "?"}


def _present(grid: Grid, column: int) -> list[str]:
    missing = MISSING_NUMBERS | grid.options.missing_words
    return list(filterfalse(missing.__contains__, grid.cells(column)))

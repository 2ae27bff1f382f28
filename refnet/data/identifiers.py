"""Columns of numbers that only say which row it is, in a file or in a data frame."""

import re
from collections.abc import Mapping

import numpy as np

from refnet._support.arrays import Array

ID_NAME = re.compile(r"(?i:(.*[\W_])?id|id[\W_].*)|.*[a-z]I[dD]")
_ROW_NUMBER_NAME = re.compile(
    r"#|unnamed: 0|index|idx|rownames|obs|(row|no|nr)\.?|.*(row|serial|code).?(no\.?|number)",
    re.IGNORECASE,
)


def identifiers(
    columns: Mapping[str, Array], written: Mapping[str, str] | None = None, nameless: str = ""
) -> dict[str, str]:
    """Those of the columns that are ids or row numbers, each with the reason.

    A network would learn from them the order of the file, which is often that of the classes.
    `written` holds the names as a file's header has them, and `nameless` is the file's first
    column if it has none.
    """
    by_name, by_values = {}, {}
    for key, numbers in columns.items():
        numbers = numbers[~np.isnan(numbers)] if numbers.dtype.kind == "f" else np.empty(0)
        if numbers.size == 0 or np.any(numbers != np.round(numbers)):
            continue
        name, distinct = (written or {}).get(key, key), len(np.unique(numbers))
        is_key, is_nameless = distinct >= 0.9 * len(numbers), key == nameless
        counts = distinct == len(numbers) == numbers.max() - numbers.min() + 1 and distinct >= 5

        if ID_NAME.fullmatch(name):
            by_name[key] = "ids, by its name"
        elif is_key and (_ROW_NUMBER_NAME.fullmatch(name) or (is_nameless and written)):
            by_name[key] = "row numbers"
        elif counts and (numbers.min() in (0, 1) or is_nameless):
            by_values[key] = "looks like row numbers"
        elif is_key and is_nameless and distinct >= 5 and np.median(numbers) >= 10_000:
            by_values[key] = "looks like ids"

    if by_values and all(
        v.dtype.kind != "f" or k in by_name | by_values for k, v in columns.items()
    ):
        by_values.popitem()  # x = 1, 2, 3, … is a true input if there is no other number
    return by_name | by_values

"""A caller's column, of any type, as the cells that a file would give."""

from datetime import date, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from refnet._support.arrays import Array
from refnet.data.columns.cells import (
    CATEGORY,
    DATE,
    DAY,
    Cells,
    Notation,
    declaration_of,
    number_text,
)
from refnet.data.columns.words import column_text


def is_gap(cell: Any) -> bool:
    """Whether a cell is None, or unequal to itself as NaN and pandas' NA and NaT are."""
    return cell is None or not isinstance(same := cell == cell, bool | np.bool_) or not same


def cells_of(name: str, column: Any, array: Array, as_levels: bool = False) -> Cells:
    """The cells of a `column` whose entries are `array`. With `as_levels` times are mere text."""

    def place(row: int) -> str:
        return f"row {row} of {name!r}"

    declared, kind = declaration_of(column), array.dtype.kind
    as_levels = as_levels or declared == CATEGORY
    if kind in "biuf":
        return Cells(name, array, place, declared)
    if kind == "M" and not as_levels:
        days = (array.astype("M8[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "D")
        return Cells(name, days, place, Notation(DATE))
    if kind == "m" and not as_levels:
        return Cells(name, array / np.timedelta64(1, "D"), place, Notation(DAY))
    if kind not in "OSUTmM":
        raise ValueError(f"{name!r} must hold real numbers or text, but its type is {array.dtype}")

    entries = array.tolist()
    if set(map(type, entries)) != {str}:
        entries = [cell if isinstance(cell, str) or not is_gap(cell) else None for cell in entries]
        types = set(map(type, entries)) - {type(None)}
        if not as_levels and all(issubclass(t, Real | Decimal | np.bool_) for t in types):
            return Cells(name, np.array(entries, float), place)
        for time, unit in ((date | np.datetime64, DATE), (timedelta, DAY)):
            if not as_levels and all(issubclass(t, time) for t in types):
                declared = Notation(unit)
        entries = [_text(cell, as_levels) for cell in entries]
    return Cells(name, column_text(entries), place, declared)


def _text(cell: Any, as_level: bool) -> str:
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    return "" if cell is None else number_text(cell) if as_level else str(cell)

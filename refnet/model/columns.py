"""One column as numbers with NaN for a gap, or as a category with the level "" for a gap."""

import math
import unicodedata
from collections.abc import Collection, Sequence
from datetime import date, timedelta
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from refnet._support.arrays import Array
from refnet._support.wording import quoted
from refnet.data.table.cells import GAP_OR_WORD, GAPS

Levels: TypeAlias = tuple[str, ...]

_TRUTH = {"false": 0.0, "true": 1.0, "": math.nan}


def is_gap(cell: Any) -> bool:
    """Whether a cell is None, or unequal to itself as NaN and pandas' NA and NaT are."""
    return cell is None or not isinstance(same := cell == cell, bool | np.bool_) or not same


def level_of(cell: Any, gaps: Collection[str] = GAPS) -> str:
    """A cell without the differences that saving brings: letter case, padding, quotes, 1.0 for 1.

    >>> [level_of(cell) for cell in ("  North ", "'north'", 1.0, 1, None, "n/a")]
    ['north', 'north', '1', '1', '', '']
    """
    if is_gap(cell):
        return ""
    if isinstance(cell, float):
        return f"{cell + 0.0:.15g}" if cell % 1 else str(int(cell))
    text = cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)
    text = unicodedata.normalize("NFKC", text).casefold().strip()
    if len(text) > 1 and text[0] == text[-1] in "'\"":
        text = text[1:-1]
    text = " ".join(text.split())
    return "" if text in gaps else text.rstrip(".") or text


def as_levels(cells: Array) -> tuple[Array, Levels]:
    """Each cell's index into the column's levels, and those levels in sorted order."""
    is_narrow = cells.dtype.kind == "f" and cells.itemsize < 8  # float32's 0.1 is the level 0.1
    values = (cells.astype(str).astype(float) if is_narrow else cells).tolist()
    seen: dict[Any, int] = {}
    codes = [seen.setdefault(v if isinstance(v, str) else level_of(v), len(seen)) for v in values]
    gaps = () if cells.dtype.kind == "U" else GAPS  # as from `read_table`, which has settled them
    spellings = [level_of(value, gaps) for value in seen]
    index = {level: i for i, level in enumerate(sorted(set(spellings)))}
    return np.array([index[level] for level in spellings])[codes], tuple(index)


def number_of(cell: Any) -> float | None:
    """The number that a cell holds or spells, NaN for a gap, and None for anything else."""
    if isinstance(cell, Real | np.bool_):
        return float(cell)
    if isinstance(cell, date | timedelta) and not is_gap(cell):
        return _days(cell)
    text = level_of(cell)
    if not text or text in GAP_OR_WORD:
        return math.nan
    try:
        return None if "_" in text else float(text)
    except ValueError:
        return None


def as_numbers(cells: Array, name: str, advice: str = "") -> Array:
    """The column in float64. Times count in days, from 1970 if they are dates."""
    if cells.dtype.kind in "mM":
        origin = np.datetime64(0, "s") if cells.dtype.kind == "M" else np.timedelta64(0, "s")
        numbers: Array = (cells - origin) / np.timedelta64(1, "D")
    elif cells.dtype.kind in "biuf":
        numbers = cells.astype(np.float64)
    elif all(level_of(cell) in _TRUTH for cell in cells):  # a frame's truth values, from a file
        numbers = np.array([_TRUTH[level_of(cell)] for cell in cells])
    else:
        found = [number_of(cell) for cell in cells.tolist()]
        if None in found:
            row = found.index(None)
            raise ValueError(
                f"{name} must hold real numbers, but has {quoted(str(cells[row]))} at row {row}"
                + advice
            )
        numbers = np.array(found, dtype=np.float64)
    if np.isinf(numbers).any():
        raise ValueError(
            f"{name} is infinite at row {np.isinf(numbers).argmax()}; it must be finite, or a gap"
        )
    return numbers


def holds_text(cells: Array, name: str) -> bool:
    """Whether a column is one of text. A few words among many numbers are mistakes."""
    if cells.dtype.kind not in "OSUT":
        return False
    values = cells.tolist()
    others = [cell for cell in values if not isinstance(cell, str)]
    distinct = {cell for cell in values if isinstance(cell, str)}
    found = [(cell, number_of(cell)) for cell in (*distinct, *others)]
    words = sorted({str(cell) for cell, number in found if number is None})
    numbers = {number for _, number in found if number is not None and not math.isnan(number)}
    if words and len(numbers) >= 20 * len(words):
        raise ValueError(
            f"{name!r} holds numbers, and also {quoted(words[0])}; make that a number or a gap, "
            "or name the column among the categories"
        )
    return bool(words)


def coded(
    columns: Sequence[Array], names: Sequence[str], categories: Collection[int]
) -> tuple[Array, dict[int, Levels]]:
    """(rows, columns) of numbers or of indices into levels, and the levels of the `categories`."""
    x, levels = np.empty((len(columns[0]), len(columns))), {}
    for j, (cells, name) in enumerate(zip(columns, names, strict=True)):
        if j in categories:
            x[:, j], levels[j] = as_levels(cells)
        else:
            advice = "; make that a number or a gap, or fit with the column among the categories"
            x[:, j] = as_numbers(cells, f"the input {name!r}", advice)
    return x, levels


def _days(time: date | timedelta) -> float:
    if isinstance(time, timedelta):
        return time / timedelta(days=1)
    if getattr(time, "tzinfo", None):
        return float(time.timestamp()) / 86400  # type: ignore[attr-defined]
    return float((np.datetime64(time, "us") - np.datetime64(0, "s")) / np.timedelta64(1, "D"))

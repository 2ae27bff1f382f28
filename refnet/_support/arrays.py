"""Checks that turn a caller's arguments into what the mathematics can rely on."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
Seed: TypeAlias = int | np.random.Generator | np.random.SeedSequence | None


def choice(value: str, options: Collection[str], what: str) -> str:
    """Return `value` if it is one of `options`."""
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"unknown {what} {value!r}; choose from {', '.join(options)}")
    return value


def whole_number(value: Any, name: str, minimum: int = 1) -> int:
    """Return `value` as an int of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be a whole number of at least {minimum}, not {value!r}")
    return int(value)


def positive_number(value: Any, name: str) -> float:
    """Return `value` as a finite float above zero."""
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be a positive, finite number, not {value!r}")
    return float(value)


def float_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    """Return float32 or float64, the two types that networks are computed in."""
    try:
        if np.dtype(dtype) in (np.float32, np.float64):
            return np.dtype(dtype)
    except TypeError:
        pass
    raise ValueError(f"dtype must be float32 or float64, not {dtype!r}")


def unmasked(values: Any) -> Array:
    """`np.asarray(values)`, but NaN (None among text) for each entry that a mask hides."""
    if isinstance(values, list | tuple) and any(map(np.ma.isMaskedArray, values)):
        values = np.ma.stack(values)
    if not np.ma.isMaskedArray(values) or values.dtype.names or not np.ma.is_masked(values):
        return np.asarray(values)
    if values.dtype.kind in "biufc":
        return np.where(values.mask, np.nan, values.data)
    return np.where(values.mask, np.array(None), values.data.astype(object))


def as_columns(values: ArrayLike, name: str, dtype: DTypeLike = np.float64) -> Array:
    """Return `values` as a finite (samples, columns) array. A 1-D array is one column."""
    try:
        given = unmasked(values)
        if given.dtype.kind in "cmM":
            raise TypeError(f"its type is {given.dtype}")
        with np.errstate(over="ignore"):
            array = np.asarray(given, dtype=dtype, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of real numbers: {error}") from None
    if array.ndim == 1:
        array = array[:, None]
    if array.ndim != 2 or array.size == 0:
        raise ValueError(
            f"{name} must be a non-empty (samples, columns) array, but has shape {given.shape}"
        )
    if not np.isfinite(array).all():
        row, column = np.argwhere(~np.isfinite(array))[0]
        gap = "a masked value or NaN" if np.ma.isMaskedArray(values) else "NaN"
        huge = f"infinity or a value too large for {array.dtype}"
        found = gap if np.isnan(array[row, column]) else huge
        raise ValueError(f"{name} holds {found} at row {row}, column {column}; it must be finite")
    return array

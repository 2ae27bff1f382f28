"""Holding a program to the NumPy function that it was recorded from.

A function can tell a stand-in from an array, with `isinstance` say, and then do something else.
So nothing relies on a program before it has been run beside that function.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from refnet._support.arrays import Array
from refnet.tracing.operations import in_numpy
from refnet.tracing.tracer import Program, Untraceable

_FARTHEST = 8.0  # probes are sinh t up to this t: to ±1,500
_MIDDLE = 3.0


def probes(rows: int, columns: int = 1) -> Array:
    """Points from −1,500 to 1,500 down each column: closest near 0, and in no two columns alike.

    They are clear of the round numbers where kinks lie, and float32 holds them exactly.
    """
    t = np.linspace(-_FARTHEST, _FARTHEST, rows * columns) + 0.001 * np.pi
    return np.sinh(t).astype(np.float32).astype(np.float64).reshape(rows, columns)


def evaluate(program: Program, inputs: Mapping[str, Any], dtype: Any = np.float64) -> list[Array]:
    """The program's results by NumPy, with its constants in `dtype`."""
    with np.errstate(all="ignore"):
        return program.follow(in_numpy, np.dtype(dtype).type, inputs)


def tolerance_of(program: Program, dtype: Any) -> float:
    """How far rounding alone may move a program's results, as a share of their size."""
    return 1e-5 if dtype == np.float32 or "to_float32" in program.operations else 1e-9


def allowance(own: Array, points: Array, tolerance: float) -> Array:
    """That share of each result at `probes`, or of its column's peak in the middle if more."""
    size = np.where(np.isfinite(own), np.abs(own), 0)
    peak = np.where(np.abs(points) < _MIDDLE, size, 0).max(axis=0)
    return tolerance * (np.maximum(size, peak) + 1e-4)


def check_trace(
    quantity: str, recorded: Array, own: Array, allowed: Any, inputs: Mapping[str, Any]
) -> None:
    """Raise `Untraceable` unless a program's result is its function's, wherever that is finite.

    Args:
        quantity: what the result is called.
        recorded, own: the program's result and the function's.
        allowed: how far they may be apart.
        inputs: what both were given, by name.
    """
    with np.errstate(all="ignore"):
        is_finite = np.isfinite(own.astype(np.result_type(recorded, np.float32)))
        is_off = is_finite & ~(np.abs(recorded - own) <= allowed)
    if is_off.any():
        *arrays, is_off = np.broadcast_arrays(recorded, own, *inputs.values(), is_off)
        got, wanted, *given = (float(array[is_off][0]) for array in arrays)
        place = ", ".join(f"{name} = {v:.3g}" for name, v in zip(inputs, given, strict=True))
        raise Untraceable(
            f"something that tracing misses: at {place} its {quantity} is {wanted:.10g}, but the "
            f"recorded formula gives {got:.10g}"
        )

"""Derivatives by extrapolated central differences, each with an estimate of its error.

Let ψ(t) be the change in a function after a move of length t. For a step h,

    odd(h)  = (ψ(h) − ψ(−h)) / 2h = ψ′(0) + c₂h² + c₄h⁴ + …
    even(h) = (ψ(h) + ψ(−h)) / 2h = gap   + c₁h  + c₃h³ + …

where `gap` is half the difference of the one-sided slopes: 0 unless there is a kink. A few steps
determine the leading coefficients, which is Richardson's extrapolation to h = 0.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from refnet._support.arrays import Array

RATIO = 3.1  # between steps; no round number, so that a periodic function cannot look smooth at all
EVEN_POWERS, GAP_POWERS = (0, 2, 4, 6), (0, 1, 3, 5)


def derivative(function: Callable[[float], Array], step: float) -> tuple[Array, Array]:
    """The slope of `function` at 0 and its error, from `step` and two shorter ones.

    >>> slope, error = derivative(lambda t: np.array([np.exp(t), abs(t)]), 1e-3)
    >>> slope.round(9), error.round(9)
    (array([1., 0.]), array([0., 1.]))
    """
    steps, middle = [step, step / RATIO, step / RATIO**2], function(0.0)
    ahead = np.array([(function(h) - middle) / h for h in steps])
    behind = np.array([(function(-h) - middle) / h for h in steps])
    return richardson(steps, (ahead - behind) / 2, (ahead + behind) / 2)


def richardson(steps: Sequence[float], odd: ArrayLike, even: ArrayLike) -> tuple[Array, Array]:
    """ψ′(0) from all steps but the longest, and an error: the gap, and what that step changes."""
    odd = np.asarray(odd)
    fine, coarse = extrapolate(steps[1:], odd[1:]), extrapolate(steps[:-1], odd[:-1])
    return fine, np.abs(fine - coarse) + np.abs(extrapolate(steps, even, GAP_POWERS))


def extrapolate(
    steps: Sequence[float], values: ArrayLike, powers: tuple[int, ...] = EVEN_POWERS
) -> Array:
    """The constant term of the polynomial in the step, with these powers, through `values`."""
    terms = (np.array(steps) / steps[-1])[:, None] ** powers[: len(steps)]
    return np.tensordot(np.linalg.inv(terms)[0], np.asarray(values), 1)


def locate_error(error: Callable[[slice], float], size: int, total: float) -> int:
    """An entry with much of a gradient's `total` error along a direction, found by halving.

    `error(part)` is the error when only that part of the `size` entries moves. Errors add up, so
    one difference tells which half has more.

    >>> errors = np.array([0.0, 0.1, 0.0, 5.0, 0.2])
    >>> locate_error(lambda part: errors[part].sum(), 5, errors.sum())
    3
    """
    low, high = 0, size
    while high - low > 1:
        middle = (low + high) // 2
        first = error(slice(low, middle))
        if abs(first) >= abs(total - first):
            high, total = middle, first
        else:
            low, total = middle, total - first
    return low

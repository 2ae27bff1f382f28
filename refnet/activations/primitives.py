"""Small functions that keep every digit, from which the activations are written.

A *primitive* is an ordinary function of arrays, and its body is what runs. Like `np.exp`, it also
lets another kind of array answer the call in its own way, through NumPy's `__array_function__`.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np

from refnet._support.arrays import Array
from refnet.activations.parameter import Floats, Number

Function = TypeVar("Function", bound=Callable[..., Any])

# A stand-in for infinity: far enough for any limit, near enough that its cube is finite.
FAR = 2.0**300
_SMALLEST = float(np.finfo(np.float64).smallest_subnormal)

PRIMITIVES: dict[str, Callable[..., Any]] = {}  # each one's body, by its name


def primitive(body: Function) -> Function:
    """Declare a function that treats each entry of its arguments on its own."""

    @wraps(body)
    def function(*arguments: Any) -> Any:
        for argument in arguments:
            if not isinstance(argument, np.ndarray) and hasattr(argument, "__array_function__"):
                return argument.__array_function__(function, (), arguments, {})
        return body(*arguments)

    PRIMITIVES[body.__name__] = body
    return cast(Function, function)


def finite(x: Floats) -> Floats:
    """x, stopped at ±FAR. Any limit is reached by then, and ∞ − ∞ and ∞ · 0 are kept away."""
    return np.clip(x, -FAR, FAR)


@primitive
def times_exp(factor: Number, x: Floats) -> Floats:
    """factor · eˣ for x ≤ 0.

    Below x = −708, or −87 in float32, eˣ is subnormal and short of digits, although the product
    may not be. There the exponential is multiplied in as two parts, each of them normal.
    """
    if not anywhere(x < -80):
        return factor * np.exp(x)
    first = np.maximum(x, -80.0)
    return factor * np.exp(first) * np.exp(x - first)


@primitive
def quotient(x: Floats, divisor: Number) -> Floats:
    """x / divisor, for a positive divisor. If that underflows, it stays on its own side of 0."""
    result = x / divisor
    return np.where(result == 0, np.sign(x) * _SMALLEST, result)


@primitive
def anywhere(condition: Any) -> bool:
    """Whether a condition holds somewhere, so that work for an empty region may be skipped."""
    return bool(np.any(condition))


@primitive
def entry(table: Array, place: Floats) -> Floats:
    """table[place], for places that are whole numbers held as floats."""
    return table.take(np.asarray(place).astype(np.intp))

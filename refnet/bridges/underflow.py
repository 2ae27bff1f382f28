"""The last stretch of a tail, for a framework that flushes subnormal numbers to 0.

There 4eˣ is 0 as soon as eˣ is subnormal, although the product is not. So each exponential gets a
twin that is e³² times larger, the twins follow the sums and products, and a tiny result is read
from its twin.
"""

import math
import sys
from typing import Any, NamedTuple

import numpy as np

from refnet.tracing.tracer import Program, apply, constant, record, symbol

_SHIFT = 32.0
_LIFT = math.exp(_SHIFT)


class _Pair(NamedTuple):
    value: Any
    twin: Any = None  # None where no exponential has had a part

    def lifted(self) -> Any:
        return self.value * _LIFT if self.twin is None else self.twin


def without_underflow(program: Program) -> Program:
    """The same function, with no subnormal number on the way to a normal result."""
    symbols = {name: _Pair(symbol(name)) for name in program.symbols}
    return record(map(_read, program.follow(_step, lambda c: _Pair(constant(c)), symbols)))


def _step(operation: str, *pairs: _Pair) -> _Pair:
    y, a, b = apply(operation, *(pair.value for pair in pairs)), pairs[0], pairs[-1]
    if operation in ("exp", "expit"):
        return _Pair(y, np.where(a.value < -2 * _SHIFT, np.exp(a.value + _SHIFT), y * _LIFT))
    if all(pair.twin is None for pair in pairs):
        return _Pair(y)
    match operation:
        case "add" | "subtract" | "negative":
            return _Pair(y, apply(operation, *(pair.lifted() for pair in pairs)))
        case "multiply":
            first_is_smaller = abs(a.value) < abs(b.value)
            return _Pair(y, np.where(first_is_smaller, a.lifted() * b.value, a.value * b.lifted()))
        case "divide":
            return _Pair(y, a.lifted() / b.value)
        case "where":
            return _Pair(y, np.where(a.value, pairs[1].lifted(), b.lifted()))
        case "log1p":
            return _Pair(y, np.where(abs(a.value) < _LIFT**-2, a.twin, y * _LIFT))
    return _Pair(y)


def _read(pair: _Pair) -> Any:
    if pair.twin is None:
        return pair.value
    is_tiny = abs(pair.twin) / _LIFT / _LIFT < sys.float_info.min
    return np.where(is_tiny, pair.twin / _LIFT, pair.value)

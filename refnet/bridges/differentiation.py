"""The derivative of a traced program, for those that nobody wrote by hand, such as ∂σ′/∂θ.

A framework's own backward pass multiplies the branch that `where` discards by 0, which gives NaN
if that branch overflowed. Going forward, `where` simply picks one of two derivatives.

Formulas hold corners such as |x| even where the function is smooth. So that they all take the same
side, a comparison of equal numbers is decided as it would be a little to the left.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from refnet.activations.special import expit
from refnet.bridges.rewriting import fixed, follow
from refnet.tracing.tracer import COMPARISONS, Program, apply, record, symbol

_TWO_OVER_ROOT_PI = 2 / math.sqrt(math.pi)

# For y = operation(x, …), the derivative of y in each argument. The rest are constant in pieces.
_RULES: dict[str, Callable[..., list[Any]]] = {
    "add": lambda y, a, b: [1, 1],
    "subtract": lambda y, a, b: [1, -1],
    "multiply": lambda y, a, b: [b, a],
    "divide": lambda y, a, b: [1 / b, -y / b],
    "power": lambda y, a, b: [_times(b, a ** (b - 1)), _times(y, np.log(a))],
    "hypot": lambda y, a, b: [a / y, b / y],
    "logaddexp": lambda y, a, b: [expit(a - b), expit(b - a)],
    "arctan2": lambda y, a, b: [b / (a * a + b * b), -a / (a * a + b * b)],
    "copysign": lambda y, a, b: [np.sign(a) * np.sign(y), 0],
    "nextafter": lambda y, a, b: [1, 0],
    "to_float32": lambda y, x: [1],
    "negative": lambda y, x: [-1],
    "sqrt": lambda y, x: [0.5 / y],
    "cbrt": lambda y, x: [1 / (3 * y * y)],
    "exp": lambda y, x: [y],
    "expm1": lambda y, x: [np.exp(x)],
    "log": lambda y, x: [1 / x],
    "log1p": lambda y, x: [1 / (1 + x)],
    "sin": lambda y, x: [np.cos(x)],
    "cos": lambda y, x: [-np.sin(x)],
    "tan": lambda y, x: [1 + y * y],
    "arcsin": lambda y, x: [1 / np.sqrt((1 - x) * (1 + x))],
    "arccos": lambda y, x: [-1 / np.sqrt((1 - x) * (1 + x))],
    "arctan": lambda y, x: [1 / (1 + x * x)],
    "sinh": lambda y, x: [np.cosh(x)],
    "cosh": lambda y, x: [np.sinh(x)],
    "tanh": lambda y, x: [4 * expit(2 * x) * expit(-2 * x)],
    "arcsinh": lambda y, x: [1 / np.hypot(x, 1)],
    "arccosh": lambda y, x: [1 / np.sqrt(x - 1) / np.sqrt(x + 1)],
    "arctanh": lambda y, x: [1 / ((1 - x) * (1 + x))],
    "expit": lambda y, x: [y * expit(-x)],
    "log_expit": lambda y, x: [expit(-x)],
    "erf": lambda y, x: [_TWO_OVER_ROOT_PI * np.exp(-x * x)],
    "erfc": lambda y, x: [-_TWO_OVER_ROOT_PI * np.exp(-x * x)],
    "erfcx": lambda y, x: [2 * x * y - _TWO_OVER_ROOT_PI],
    "ndtr": lambda y, x: [np.exp(-x * x / 2) / math.sqrt(2 * math.pi)],
}


class _Dual(NamedTuple):
    value: Any
    change: Any = None  # its derivative, or None if it does not depend on the variable


def differentiate(program: Program, variable: str) -> Program:
    """The derivative of a program's one result in the symbol `variable`."""
    symbols = {name: _Dual(symbol(name)) for name in program.symbols}
    symbols[variable] = _Dual(symbol(variable), fixed(1))
    return record([_change(follow(program, _step, _Dual, symbols))])


def _step(operation: str, *duals: _Dual) -> _Dual:
    values = [dual.value for dual in duals]
    y = apply(operation, *values)
    if all(dual.change is None for dual in duals):
        return _Dual(y)
    if operation in _RULES:
        pairs = zip(duals, _RULES[operation](y, *values), strict=True)
        first, *others = (_times(d.change, rate) for d, rate in pairs if d.change is not None)
        return _Dual(y, sum(others, start=first))
    if operation == "where":
        return _Dual(y, np.where(values[0], _change(duals[1]), _change(duals[2])))
    if operation in COMPARISONS:
        just_left = apply(operation, *(-_change(dual) for dual in duals))
        return _Dual(np.where(values[0] == values[1], just_left, y))
    if operation in ("minimum", "maximum"):
        first_wins = _step("less" if operation == "minimum" else "greater", *duals)
        return _step("where", first_wins, *duals)
    if operation == "absolute":
        return _step("multiply", _step("sign", *duals), *duals)
    if operation == "sign":
        return _Dual(np.where(values[0] == 0, -np.sign(duals[0].change), y))
    return _Dual(y)


def _change(dual: _Dual) -> Any:
    return fixed(0) if dual.change is None else dual.change


def _times(factor: Any, rate: Any) -> Any:
    """A product that is 0 where either is, even if the other has overflowed."""
    if isinstance(rate, int):
        return factor * rate
    return np.where((factor == 0) | (rate == 0), 0, factor * rate)

"""Two uses of each operation's partial derivatives: the chain rule, and a bound on rounding."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from refnet._support.arrays import Array
from refnet.tracing.tracer import (
    COMPARISONS,
    LOGIC,
    OPERATIONS,
    Program,
    apply,
    record,
    symbol,
)

STEPS = {"sign", "floor", "ceil", "rint", "trunc"}
CHOICES = {"where", "maximum", "minimum", "absolute", "copysign"}
TINY, EPS = np.finfo(float).tiny, np.finfo(float).eps

# The derivatives of y = operation(a, b) in a and in b. They take arrays, or a tracer's symbols.
PARTIALS: dict[str, Callable[..., tuple[Any, ...]]] = {
    "add": lambda y, a, b: (1, 1),
    "subtract": lambda y, a, b: (1, -1),
    "multiply": lambda y, a, b: (b, a),
    "divide": lambda y, a, b: (1 / b, -y / b),
    "negative": lambda y, a: (-1,),
    "power": lambda y, a, b: (b * a ** (b - 1), y * np.log(a)),
    "sqrt": lambda y, a: (0.5 / y,),
    "cbrt": lambda y, a: (1 / (3 * y * y),),
    "hypot": lambda y, a, b: (a / y, b / y),
    "nextafter": lambda y, a, b: (1, 0),
    "to_float32": lambda y, a: (1,),
    "exp": lambda y, a: (y,),
    "expm1": lambda y, a: (np.exp(a),),
    "log": lambda y, a: (1 / a,),
    "log1p": lambda y, a: (1 / (1 + a),),
    "logaddexp": lambda y, a, b: (special.expit(a - b), special.expit(b - a)),
    "sin": lambda y, a: (np.cos(a),),
    "cos": lambda y, a: (-np.sin(a),),
    "tan": lambda y, a: (1 + y * y,),
    "arcsin": lambda y, a: (1 / np.sqrt(1 - a * a),),
    "arccos": lambda y, a: (-1 / np.sqrt(1 - a * a),),
    "arctan": lambda y, a: (1 / (1 + a * a),),
    "arctan2": lambda y, a, b: (b / (a * a + b * b), -a / (a * a + b * b)),
    "sinh": lambda y, a: (np.cosh(a),),
    "cosh": lambda y, a: (np.sinh(a),),
    "tanh": lambda y, a: (1 - y * y,),
    "arcsinh": lambda y, a: (1 / np.sqrt(a * a + 1),),
    "arccosh": lambda y, a: (1 / np.sqrt(a * a - 1),),
    "arctanh": lambda y, a: (1 / (1 - a * a),),
    "expit": lambda y, a: (y * (1 - y),),
    "log_expit": lambda y, a: (special.expit(-a),),
    "erf": lambda y, a: (np.exp(-a * a) * _two_over_root_pi(a),),
    "erfc": lambda y, a: (-np.exp(-a * a) * _two_over_root_pi(a),),
    "erfcx": lambda y, a: (2 * a * y - _two_over_root_pi(a),),
    "ndtr": lambda y, a: (np.exp(-a * a / 2) * _two_over_root_pi(a) / np.sqrt(np.full_like(a, 8)),),
}


def _two_over_root_pi(like: Any) -> Any:
    return 1 / np.sqrt(np.arctan(np.ones_like(like)))  # a float would hold only 16 of its digits


class _Dual(NamedTuple):
    value: Any
    slope: Any = None  # None where it is 0 for every x

    @property
    def d(self) -> Any:
        return 0 if self.slope is None else self.slope


def derivative(program: Program) -> Program:
    """The program of the slope in x. A tie in max, min or abs goes the way it does to the left."""
    rules = {name: partial(_chain, name) for name in OPERATIONS}
    constant = {"constant": lambda number: _Dual(np.full_like(symbol("x"), number))}
    (y,) = program.evaluate(rules | constant, {"x": _Dual(symbol("x"), 1)})
    return record([y.d])


def _chain(name: str, *inputs: _Dual) -> _Dual:
    values = [one.value for one in inputs]
    y = apply(name, *values)
    if name in COMPARISONS | LOGIC | STEPS or all(one.slope is None for one in inputs):
        return _Dual(y)
    if name in PARTIALS:
        pairs = zip(PARTIALS[name](y, *values), inputs, strict=True)
        return _Dual(
            y, reduce(np.add, (_times(p, one.slope) for p, one in pairs if one.slope is not None))
        )
    if name == "where":
        return _Dual(y, apply("where", values[0], inputs[1].d, inputs[2].d))
    a, b = inputs[0], inputs[-1]
    if name in ("maximum", "minimum"):
        is_a = _exceeds(a, b) if name == "maximum" else _exceeds(b, a)
        return _Dual(y, apply("where", is_a, a.d, b.d))
    zero = _Dual(0)
    keeps_sign = _exceeds(a, zero) if name == "absolute" else _exceeds(a, zero) ^ ~_exceeds(b, zero)
    return _Dual(y, apply("where", keeps_sign, a.d, -a.d))


def _times(a: Any, b: Any) -> Any:
    is_one = [isinstance(factor, int) and factor == 1 for factor in (a, b)]
    return b if is_one[0] else a if is_one[1] else a * b


def _exceeds(a: _Dual, b: _Dual) -> Any:
    """Whether a > b just to the left of x."""
    return (a.value > b.value) | (apply("equal", a.value, b.value) & apply("less", a.d, b.d))


def switches(program: Program) -> Program:
    """A program with a result that changes sign wherever `program` takes another branch."""
    found = []

    def step(name: str, *values: Any) -> Any:
        if name in COMPARISONS | {"maximum", "minimum"}:
            found.append(apply("subtract", *values))
        elif name in ("absolute", "sign", "copysign"):
            found.extend(values)
        return apply(name, *values)

    rules = {name: partial(step, name) for name in OPERATIONS}
    program.evaluate({**rules, "constant": float}, {"x": symbol("x")})
    return record(found)


class Rounded(NamedTuple):
    """A result in float64, off by about eps · `terms` unless a step `lost` all its digits."""

    value: Any
    terms: Any = 0.0
    lost: Any = False


def in_float64(program: Program, x: Array) -> list[Rounded]:
    """Evaluate with a running error bound: each step rounds, and passes on its inputs' errors."""
    rules = {name: partial(_round, name) for name in OPERATIONS}
    constant = {"constant": lambda number: Rounded(np.full(x.shape, number))}
    with np.errstate(all="ignore"):
        return program.evaluate(rules | constant, {"x": Rounded(x)})


def _round(name: str, *inputs: Rounded) -> Rounded:
    values = [one.value for one in inputs]
    if name == "where":
        value, terms, lost = (np.where(values[0], *pair) for pair in zip(*inputs[1:], strict=True))
        return Rounded(value, terms, lost | inputs[0].lost)
    y = (
        values[0]
        if name == "to_float32"
        else (getattr(np, name, None) or getattr(special, name))(*values)
    )
    lost = reduce(np.logical_or, (one.lost for one in inputs))
    if name in COMPARISONS | LOGIC | STEPS:
        return Rounded(y, 0.0, lost)
    if name in CHOICES:
        return Rounded(
            y, np.where(abs(y) == abs(values[0]), inputs[0].terms, inputs[-1].terms), lost
        )
    terms = np.abs(y) + TINY
    for slope, one in zip(PARTIALS[name](y, *values), inputs, strict=True):
        terms = terms + np.where(one.terms == 0, 0, np.abs(slope) * one.terms)
    return Rounded(y, terms, lost | ~(1e3 * EPS * terms < np.abs(y)))

"""The derivative of a program, for those that nobody wrote by hand, such as ∂σ′/∂θ.

It is forward mode: each value is carried with its derivative. A backward pass would multiply the
branch that `where` discards by 0, which gives NaN if that branch overflowed. Going forward, `where`
simply picks one of two derivatives.

Formulas hold corners such as |x| even where the function is smooth. So that they all take the same
side, a comparison of equal numbers is decided as it would be a little to the left.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from refnet.tracing.operations import COMPARISONS, DERIVATIVES, times
from refnet.tracing.rewriting import spelt_out
from refnet.tracing.tracer import Program, Traced, apply, constant, record, symbol


class _Dual(NamedTuple):
    value: Traced
    change: Traced | None = None  # its derivative, or None if it does not depend on the variable

    @property
    def slope(self) -> Any:
        return constant(0) if self.change is None else self.change


@lru_cache(maxsize=256)
def differentiate(program: Program, variable: str) -> Program:
    """The derivative of each of a program's results in the symbol `variable`."""
    program = spelt_out(program, kept=DERIVATIVES)
    symbols = {name: _Dual(symbol(name)) for name in program.symbols}
    symbols[variable] = _Dual(symbol(variable), constant(1))
    results = program.follow(_chain_rule, lambda number: _Dual(constant(number)), symbols)
    return record(result.slope for result in results)


def _chain_rule(operation: str, *duals: _Dual) -> _Dual:
    values: list[Any] = [dual.value for dual in duals]
    y: Any = apply(operation, *values)
    if all(dual.change is None for dual in duals):
        return _Dual(y)
    if operation in DERIVATIVES:
        rates = zip(duals, DERIVATIVES[operation](y, *values), strict=True)
        first, *others = (_product(d.change, rate) for d, rate in rates if d.change is not None)
        return _Dual(y, sum(others, start=first))
    match operation:
        case "where":
            return _Dual(y, apply("where", values[0], duals[1].slope, duals[2].slope))
        case "minimum" | "maximum":
            first_wins = _chain_rule("less" if operation == "minimum" else "greater", *duals)
            return _Dual(y, apply("where", first_wins.value, duals[0].slope, duals[1].slope))
        case "absolute":
            return _Dual(y, _product(duals[0].slope, _sign_on_the_left(duals[0])))
        case "copysign":
            sign = _sign_on_the_left(duals[0]) * np.copysign(1, _sign_on_the_left(duals[1]))
            return _Dual(y, _product(duals[0].slope, sign))
        case "sign":
            return _Dual(_sign_on_the_left(duals[0]))
    if operation in COMPARISONS:
        just_left = apply(operation, -duals[0].slope, -duals[1].slope)
        return _Dual(apply("where", values[0] == values[1], just_left, y))
    return _Dual(y)


def _sign_on_the_left(dual: _Dual) -> Any:
    value: Any = dual.value
    if dual.change is None:
        return np.sign(value)
    return np.where(value == 0, -np.sign(dual.slope), np.sign(value))


def _product(a: Any, b: Any) -> Any:
    """a · b. A constant factor needs no guard against 0 · ∞, and 1 is no factor at all."""
    for factor, other in (a, b), (b, a):
        number = factor.as_number() if isinstance(factor, Traced) else factor
        if not isinstance(number, Traced):
            other = other if isinstance(other, Traced) else constant(other)
            return constant(0) if number == 0 else other if number == 1 else other * number
    return times(a, b)

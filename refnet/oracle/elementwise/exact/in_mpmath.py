"""Evaluating a program in mpmath, with as many bits as its cancellations use up."""

import operator
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from refnet._support.arrays import Array
from refnet.oracle.frameworks import require
from refnet.tracing.operations import DERIVATIVES
from refnet.tracing.tracer import Program

BITS = (128, 320, 1280, 3400)  # the last is enough for (x − sin x)/x³ at the smallest float64
GUARD = 8  # the bits by which the second run is disturbed
FAR, FAR_BITS = 1e6, 512  # with over 600 bits, mpmath takes seconds for the exp of a vast number


def mpmath() -> Any:
    return require("mpmath", "pip install 'refnet[exact]', the extra that brings it")


def in_mpmath(program: Program, x: Array) -> Array:
    """The result at each x, rounded once to float64. It is NaN where the formula has no value.

    Each run is repeated with the last bits of every step disturbed. Where the two differ, rounding
    still shows, and more bits are taken. Two plain runs could agree on 1 − tanh² x = 0.
    """
    results, pending = np.empty(x.shape), np.arange(len(x))
    for bits in BITS:
        mp, plain, disturbed = _arithmetic(bits)
        inputs = {"x": np.array([mp.mpf(one) for one in x[pending].tolist()], dtype=object)}
        first, second = (
            np.broadcast_to(program.follow(step, mp.mpf, inputs)[0], pending.shape).astype(float)
            for step in (plain, disturbed)
        )
        results[pending] = first
        pending = pending[first != second]
    return results


@cache
def _arithmetic(bits: int) -> tuple[Any, Callable[..., Any], Callable[..., Any]]:
    mp = mpmath().mp.clone()  # the user's own precision stays as it is
    mp.prec = bits
    factors = [1 + mp.ldexp(mp.mpf(n) / 97, GUARD - bits) for n in range(-96, 97, 5)]
    plain, disturbed = {}, {}
    for i, (name, (count, operation)) in enumerate(_operations(mp).items()):
        plain[name] = disturbed[name] = np.frompyfunc(_real(mp, operation), count, 1)
        if name in DERIVATIVES:
            disturbed[name] = _disturbed(plain[name], factors[i * 7 % len(factors)])
    return mp, lambda name, *a: plain[name](*a), lambda name, *a: disturbed[name](*a)


def _disturbed(operation: Callable[..., Any], factor: Any) -> Callable[..., Any]:
    def disturbed(*inputs: Any) -> Any:
        result = operation(*inputs)
        # Constants stay, or the 2 − 1 in the slope of a² would be no power of a negative number.
        return result * np.array(factor, dtype=object) if np.ndim(result) else result

    return disturbed


def _real(mp: Any, operation: Callable[..., Any]) -> Callable[..., Any]:
    """With NaN in place of an exception or a complex number, as in NumPy."""

    def real(*inputs: Any) -> Any:
        try:
            result = operation(*inputs)
        except (ArithmeticError, ValueError):
            return mp.nan
        return mp.nan if type(result) is mp.mpc else result

    return real


def _operations(mp: Any) -> dict[str, tuple[int, Callable[..., Any]]]:
    """Each of the tracer's operations, with the number of its inputs."""
    vast = mp.ldexp(1, 1100)

    def bounded(function: Callable[..., Any]) -> Callable[[Any], Any]:
        def operation(a: Any) -> Any:
            if abs(a) < FAR:
                return function(a)
            # The exponent of exp(exp(x)) would not fit in memory.
            return function(a * mp.inf if abs(a) > vast else a, prec=min(mp.prec, FAR_BITS))

        return operation

    def erfc(a: Any) -> Any:
        # A tail is slow to sum, and needs no more bits however many its distance from 1 takes.
        if not abs(a) > 3:
            return mp.erfc(a)
        size = abs(a)
        tail = short_erfc(size) if size < FAR**2 else exp(-a * a) / size / mp.sqrt(mp.pi)
        return tail if a > 0 else 2 - tail

    exp, short_erfc = bounded(mp.exp), mp.workprec(100)(mp.erfc)
    circular = ("sin", "cos", "tan", "sinh", "cosh", "tanh")
    one = {name: getattr(mp, name) for name in ("sqrt", "sign", "floor", "ceil", "log", "log1p")}
    one |= {name: bounded(getattr(mp, name)) for name in circular}
    one |= {f"arc{name}": getattr(mp, f"a{name}") for name in circular}
    one |= {
        "exp": exp,
        "expm1": lambda a: mp.expm1(a) if abs(a) < 1 else exp(a) - 1,
        "erf": lambda a: mp.sign(a) * (1 - erfc(abs(a))) if abs(a) > 3 else mp.erf(a),
        "erfc": erfc,
        "negative": operator.neg,
        "absolute": abs,
        "logical_not": operator.not_,
        "to_float32": operator.pos,
        "cbrt": lambda a: mp.sign(a) * mp.cbrt(abs(a)),
        "rint": mp.nint,
        "trunc": lambda a: mp.sign(a) * mp.floor(abs(a)),
        "expit": lambda a: 1 / (1 + exp(-a)),
        "log_expit": lambda a: min(a, 0) - mp.log1p(exp(-abs(a))),
        "erfcx": lambda a: exp(a * a) * erfc(a),
        "ndtr": lambda a: erfc(-a / mp.sqrt(2)) / 2,
    }
    two = {
        "add": operator.add,
        "subtract": operator.sub,
        "multiply": operator.mul,
        "divide": operator.truediv,
        "power": lambda a, b: a**b if abs(b) < vast else exp(b * mp.log(a)),
        "hypot": mp.hypot,
        "arctan2": mp.atan2,
        "copysign": lambda a, b: -abs(a) if b < 0 else abs(a),
        "minimum": lambda a, b: b if b < a or mp.isnan(b) else a,
        "maximum": lambda a, b: b if b > a or mp.isnan(b) else a,
        "nextafter": lambda a, b: mp.mpf(np.nextafter(float(a), float(b))),
        "logaddexp": lambda a, b: max(a, b) + mp.log1p(exp(-abs(a - b))),
        "less": operator.lt,
        "less_equal": operator.le,
        "greater": operator.gt,
        "greater_equal": operator.ge,
        "equal": operator.eq,
        "not_equal": operator.ne,
        "logical_and": operator.and_,
        "logical_or": operator.or_,
        "logical_xor": operator.xor,
    }
    three = {"where": lambda test, yes, no: yes if test else no}
    return {
        name: (count, f)
        for count, some in enumerate((one, two, three), 1)
        for name, f in some.items()
    }

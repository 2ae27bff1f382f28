"""What float64 makes of a program: where it changes branch, and a bound on its rounding."""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from refnet._support.arrays import Array
from refnet.tracing.operations import CHOICES, COMPARISONS, DERIVATIVES, LOGIC, STEPS, in_numpy
from refnet.tracing.rewriting import replayed
from refnet.tracing.tracer import Program, apply, record

TINY, EPS = np.finfo(float).tiny, np.finfo(float).eps


def switches(program: Program) -> Program:
    """A program with a result that changes sign wherever `program` takes another branch."""
    found = []

    def step(name: str, *values: Any) -> Any:
        if name in COMPARISONS | {"maximum", "minimum"}:
            found.append(apply("subtract", *values))
        elif name in ("absolute", "sign", "copysign"):
            found.extend(values)
        return apply(name, *values)

    replayed(program, step=step)
    return record(found)


class Rounded(NamedTuple):
    """A result in float64, off by about eps · `terms` unless a step `lost` all its digits."""

    value: Any
    terms: Any = 0.0
    lost: Any = False


def in_float64(program: Program, x: Array) -> list[Rounded]:
    """Evaluate with a running error bound: each step rounds, and passes on its inputs' errors."""
    with np.errstate(all="ignore"):
        return program.follow(_round, lambda c: Rounded(np.full(x.shape, c)), {"x": Rounded(x)})


def _round(name: str, *inputs: Rounded) -> Rounded:
    values = [one.value for one in inputs]
    if name == "where":
        value, terms, lost = (np.where(values[0], *pair) for pair in zip(*inputs[1:], strict=True))
        return Rounded(value, terms, lost | inputs[0].lost)
    y = values[0] if name == "to_float32" else in_numpy(name, *values)
    lost = reduce(np.logical_or, (one.lost for one in inputs))
    if name in COMPARISONS | LOGIC | STEPS:
        return Rounded(y, 0.0, lost)
    if name in CHOICES:
        return Rounded(
            y, np.where(abs(y) == abs(values[0]), inputs[0].terms, inputs[-1].terms), lost
        )
    terms = np.abs(y) + TINY
    for slope, one in zip(DERIVATIVES[name](y, *values), inputs, strict=True):
        terms = terms + np.where(one.terms == 0, 0, np.abs(slope) * one.terms)
    return Rounded(y, terms, lost | ~(1e3 * EPS * terms < np.abs(y)))

"""The bells of softsign and squareplus, whose tails fall only like a power of u.

Neighbouring gaps then agree in most of their digits, so the difference is taken on paper.
Both bells are even, so u ≤ 0 here.
"""

from typing import Any, NamedTuple

import numpy as np

from refnet.activations.parameter import Floats, Number
from refnet.activations.primitives import FAR


def softsign_tail(u: Floats, order: int) -> Floats:
    """Left of −1 it is p − m = 2pm, with p = −1/u and m = 1/(2 − u). Also p′ = p² and m′ = m²."""
    p, m = -1 / u, 1 / (2 - u)
    factor = (1.0, p + m, 2 * (p * p + p * m + m * m))[order]
    return _fading(u, 2 * p * m * factor)


class _Factors(NamedTuple):
    """With r₊, r₀ and r₋ the roots at u + 1, u and u − 1, clearing square roots twice gives

    D = (r₊ − 2r₀ + r₋)/2 = 4b / AB,    A = r₊ + 2r₀ + r₋,    B = P + c,

    where P = r₊r₋ and c = u² + b − 1. Nothing in that cancels as long as c ≥ 0.
    """

    terms: list[tuple[float, Floats, Floats]]  # of A: weight, x and r
    A: Floats
    B: Floats
    P: Floats
    c: Floats
    D: Floats


def _factors(u: Floats, b: Number) -> _Factors:
    terms = [(w, x, np.sqrt(x * x + b)) for w, x in ((1.0, u + 1), (2.0, u), (1.0, u - 1))]
    (_, _, above), (_, _, middle), (_, _, below) = terms
    a, p, c = above + 2 * middle + below, above * below, u * u + (b - 1)
    return _Factors(terms, a, p + c, p, c, 4 * b / a / (p + c))


def squareplus_tail(u: Floats, b: Number, order: int) -> Floats:
    """D and its derivatives, by way of those of ln D = ln 4b − ln A − ln B."""
    k = _factors(u, b)
    p_slope = 2 * u * (k.c / k.P)
    from_a, from_b = sum(w * x / r for w, x, r in k.terms) / k.A, (p_slope + 2 * u) / k.B
    factor: Any = 1.0 if order == 0 else -(from_a + from_b)
    if order == 2:
        a_curvature = sum(w * b / r / r / r for w, _, r in k.terms)
        b_curvature = (4 * u * u + 2 * k.c - p_slope * p_slope) / k.P + 2
        squares = factor * factor + from_a * from_a + from_b * from_b
        factor = squares - a_curvature / k.A - b_curvature / k.B
    return _fading(u, k.D * factor)


def squareplus_tail_in_b(u: Floats, b: Number) -> Floats:
    """∂D/∂b, in the same way."""
    k = _factors(u, b)
    a_change, b_change = sum(w / 2 / r for w, _, r in k.terms), (k.c + 2) / k.P + 1
    change = k.D * (1 / b - a_change / k.A - b_change / k.B)
    return _fading(u, change)


def _fading(u: Floats, tail: Floats) -> Floats:
    """The tail, but its limit 0 where u was stopped at FAR or its square overflowed."""
    return np.where((np.abs(u) < FAR) & np.isfinite(tail), tail, 0.0)

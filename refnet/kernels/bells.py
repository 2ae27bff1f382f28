"""Unit bells g(u) on vectors, each with its slope, rearranged for the fewest operations.

A bell is a difference of σ at u + 1, u and u − 1. Since e^(u±1) = eᵘ·e^(±1) the three terms share
one exponential, and since 1/a = bc/abc they share one division.
"""

import math

import numpy as np

from refnet.kernels import plain
from refnet.kernels.compiler import inline
from refnet.kernels.elementary import NORMAL_PEAK, decay, exp_in_range, fit, normal_tail, sign
from refnet.kernels.plain import Derivatives, Shape
from refnet.kernels.simd import Vector, at_least, at_most, by_precision, polynomial, where

E, SINH2, COSH2 = math.e, math.sinh(2), math.cosh(2)


@inline
def relu(u: Vector, shape: Shape) -> Derivatives:
    """The triangle."""
    return at_least(1 - abs(u), 0), where(abs(u) < 1, -sign(u), 0), 0


@inline
def quadratic_spline(u: Vector, shape: Shape) -> Derivatives:
    """`b-repu` at q = 2: [(3/2 − |u|)₊² − 3(1/2 − |u|)₊²]/2."""
    outer, inner = at_least(1.5 - abs(u), 0), at_least(0.5 - abs(u), 0)
    descent = outer - 3 * inner
    return 0.5 * outer * outer - 1.5 * inner * inner, where(u > 0, -descent, descent), 0


@inline
def tanh(u: Vector, shape: Shape) -> Derivatives:
    """g = e·sinh 2/(1 + 2e·cosh 2 + e²) with e = exp(−2|u|)."""
    e = decay(2 * abs(u))
    inverse = 1 / (1 + e * (2 * COSH2 + e))
    g = SINH2 * e * inverse
    descent = g * inverse * (2 - 2 * e * e)
    return g, where(u > 0, -descent, descent), 0


@inline
def elu(u: Vector, shape: Shape) -> Derivatives:
    """ELU(x) = ReLU(x) + ELU′(x) − 1 and ELU′ = min(eˣ, 1), so g is the triangle plus g′."""
    e = decay(-at_most(u, 2))
    slope = at_most(e * E, 1) + at_most(e * (1 / E), 1) - 2 * at_most(e, 1)
    return at_least(1 - abs(u), 0) + slope, slope, 0


@inline
def _inverses(a: Vector, b: Vector, c: Vector) -> tuple[Vector, Vector, Vector]:
    ab = a * b
    inverse = 1 / (ab * c)
    inverse_ab = inverse * c
    return inverse_ab * b, inverse_ab * a, inverse * ab


@inline
def silu(u: Vector, shape: Shape) -> Derivatives:
    """The bell is even, so take x = −|u|, where the gate s = eˣ/(1 + eˣ) is small.

    SiLU = x·s and SiLU′ = s + x·s·(1 − s).
    """
    x = -abs(u)
    e = decay(abs(u))
    e_above, e_below = e * E, e * (1 / E)
    rest_above, rest, rest_below = _inverses(1 + e_above, 1 + e, 1 + e_below)
    s_above, s, s_below = e_above * rest_above, e * rest, e_below * rest_below
    above, middle, below = (x + 1) * s_above, x * s, (x - 1) * s_below
    slope_above, slope_below = s_above + above * rest_above, s_below + below * rest_below
    ascent = slope_above + slope_below - 2 * (s + middle * rest)
    return above + below - 2 * middle, where(u > 0, -ascent, ascent), 0


@inline
def _mish_term(x: Vector, e: Vector, inverse: Vector, on_right: Vector) -> tuple[Vector, Vector]:
    """Mish and its slope, less x and 1 on the right: a straight line has no second difference."""
    gate = where(on_right, -2, e * (e + 2)) * inverse
    return x * gate, gate + x * (4 * e + 4) * (e * inverse) * inverse


@inline
def mish(u: Vector, shape: Shape) -> Derivatives:
    """Mish = x·n/(n + 2) with n = e(e + 2) and e = eˣ. Past `reach`, g is below rounding."""
    reach = by_precision(u, 12.0, 25.0)
    e = where(u > reach, 0, decay(-u))
    e_above, e_below = e * E, e * (1 / E)
    inverses = _inverses(e_above * (e_above + 2) + 2, e * (e + 2) + 2, e_below * (e_below + 2) + 2)
    on_right = e > 1
    above, slope_above = _mish_term(u + 1, e_above, inverses[0], on_right)
    middle, slope = _mish_term(u, e, inverses[1], on_right)
    below, slope_below = _mish_term(u - 1, e_below, inverses[2], on_right)
    return above + below - 2 * middle, slope_above + slope_below - 2 * slope, 0


def _gelu_factor(square: float) -> float:
    """g(u)·exp(u²/2) at u = √square."""
    u = math.sqrt(square)
    g = sum(-weight * x * normal_tail(x) for weight, x in ((1, u + 1), (-2, u), (1, u - 1)))
    return g * math.exp(square / 2)


def _gelu_slope_factor(square: float) -> float:
    """g′(u)·exp(u²/2)/u at u = √square."""
    u = math.sqrt(square)
    slope = sum(
        weight * (x * NORMAL_PEAK * math.exp(-x * x / 2) - normal_tail(x))
        for weight, x in ((1, u + 1), (-2, u), (1, u - 1))
    )
    return slope * math.exp(square / 2) / u


_GELU_SINGLE, _GELU_DOUBLE = (
    (
        fit(_gelu_factor, (0, 100), degree, lambda s: np.exp(-s / 2)),
        fit(_gelu_slope_factor, (0, 100), degree, lambda s: np.exp(-s / 2) * np.sqrt(s)),
    )
    for degree in (6, 11)
)


@inline
def gelu(u: Vector, shape: Shape) -> Derivatives:
    """g is a Gaussian times a power series in u² that converges as fast as cosh u does.

    A short polynomial therefore stands in for all three error functions.
    """
    reach = by_precision(u, 50.0, 100.0)
    square = at_most(u * u, reach)
    gaussian = where(square >= reach, 0, exp_in_range(-0.5 * square))
    factor, slope_factor = by_precision(u, _GELU_SINGLE, _GELU_DOUBLE)
    return gaussian * polynomial(square, factor), gaussian * u * polynomial(square, slope_factor), 0


@inline
def softplus(u: Vector, shape: Shape) -> Derivatives:
    x = -abs(u)
    above, slope_above, _ = plain.softplus(x + 1, shape)
    middle, slope, _ = plain.softplus(x, shape)
    below, slope_below, _ = plain.softplus(x - 1, shape)
    return above + below - 2 * middle, -sign(u) * (slope_above + slope_below - 2 * slope), 0


@inline
def _half_difference(above: Derivatives, below: Derivatives) -> Derivatives:
    return 0.5 * (above[0] - below[0]), 0.5 * (above[1] - below[1]), 0


@inline
def sigmoid(u: Vector, shape: Shape) -> Derivatives:
    return _half_difference(plain.sigmoid(u + 1, shape), plain.sigmoid(u - 1, shape))


@inline
def semiquadratic(u: Vector, shape: Shape) -> Derivatives:
    return _half_difference(plain.semiquadratic(u + 1, shape), plain.semiquadratic(u - 1, shape))


@inline
def logexp(u: Vector, shape: Shape) -> Derivatives:
    return _half_difference(plain.logexp(u + 1, shape), plain.logexp(u - 1, shape))


@inline
def semilinear(u: Vector, shape: Shape) -> Derivatives:
    """Taken left of the centre a, where a kink's slope from the left is the one away from it."""
    a = shape[0]
    x = a - abs(u - a)
    g, ascent, _ = _half_difference(plain.semilinear(x + 1, shape), plain.semilinear(x - 1, shape))
    return g, -sign(u - a) * ascent, 0

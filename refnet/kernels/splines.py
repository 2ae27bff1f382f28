"""The bells with an exponent q = shape[0], on vectors: `b-spline` and `b-repu`."""

import math
from fractions import Fraction

import numpy as np

from refnet.kernels.compiler import inline
from refnet.kernels.elementary import exp_in_range, log, sign
from refnet.kernels.plain import Derivatives, Shape
from refnet.kernels.simd import (
    Vector,
    any_lane,
    at_least,
    at_most,
    by_precision,
    full,
    rounded_like,
    to_double,
    where,
)

_DEGREES = range(9)
# _WEIGHTS[m, i] = (−1)ⁱ C(m + 1, i)/m!, the weight of the i-th shifted power.
_WEIGHTS = np.array(
    [[(-1) ** i * math.comb(m + 1, i) / math.factorial(m) for i in range(10)] for m in _DEGREES]
)


def _moment(m: int, n: int) -> float:
    """∫ Sₘ(t)·tⁿ dt/n!, which is the (m + 1)-th central difference of t^(n+m+1)/(n + m + 1)!."""
    order = m + 1
    difference = sum(
        (-1) ** i * math.comb(order, i) * (order - 2 * i) ** (n + order) for i in range(order + 1)
    )
    return float(Fraction(difference, 2 ** (n + order) * math.factorial(n + order)))


_MOMENTS = np.array([[_moment(m, 2 * k) for k in range(24)] for m in _DEGREES])


@inline
def _spline(u: Vector, k: int) -> tuple[Vector, Vector]:
    """The centred B-spline Sₖ and its slope. At −|u| at most half of its powers are non-zero."""
    value, ascent = full(u, 0), full(u, 0)
    for i in range(k // 2 + 1):
        x = at_least(((k + 1) / 2 - i) - abs(u), 0)
        lower_power = where(x > 0, _WEIGHTS[k, i], 0)
        for _ in range(k - 1):
            lower_power *= x
        value += lower_power * x
        ascent += lower_power
    return value, -k * sign(u) * ascent


@inline
def spline(u: Vector, shape: Shape) -> Derivatives:
    """(1 − t)·Sₖ + t·Sₖ₊₁ with k + t = q. In float64, as ∂/∂q is their small difference."""
    k = min(int(shape[0]), 7)
    t, x = shape[0] - k, to_double(u)
    lower, lower_slope = _spline(x, k)
    upper, upper_slope = _spline(x, k + 1)
    value, slope = (1 - t) * lower + t * upper, (1 - t) * lower_slope + t * upper_slope
    return rounded_like(value, u), rounded_like(slope, u), rounded_like(upper - lower, u)


@inline
def _shifted_powers(u: Vector, q: float, m: int) -> Derivatives:
    """The defining sum of weighted (u + (m + 1)/2 − i)₊^q."""
    value, slope, q_slope = full(u, 0), full(u, 0), full(u, 0)
    for i in range(m + 2):
        shifted = u + ((m + 1) / 2 - i)
        if not any_lane(shifted > 0):
            break
        x = at_least(shifted, 1e-30)
        log_x = log(x)
        # Only the fraction of the exponent goes through exp, which magnifies log's rounding.
        lower_power = where(shifted > 0, _WEIGHTS[m, i], 0) * exp_in_range((q - m) * log_x)
        for _ in range(m - 1):
            lower_power *= x
        value += lower_power * x
        slope += lower_power
        q_slope += lower_power * x * log_x
    return value, q * slope, q_slope


@inline
def _far_tail(u: Vector, q: float, m: int, tolerance: float) -> Derivatives:
    """Past the knots the powers cancel, and the sum is an integral, here expanded in 1/u²:

        q(q − 1)…(q − m)/m! · ∫ Sₘ(t)(u − t)^(q−m−1) dt = Σₖ cₖ·u^(q−m−1−2k),

    where cₖ is Sₘ's 2k-th moment times the falling product q(q − 1)…(q − m − 2k)/m!.
    """
    falling, falling_slope = _WEIGHTS[m, 0], 0.0  # the product, and its derivative in q
    for i in range(m + 1):
        falling, falling_slope = falling * (q - i), falling_slope * (q - i) + falling
    exponent, log_u, inverse = q - m - 1, log(u), 1 / u
    power = exp_in_range(exponent * log_u)
    value, slope, q_slope = full(u, 0), full(u, 0), full(u, 0)
    for moment in _MOMENTS[m]:
        value += (moment * falling) * power
        slope += (moment * falling * exponent) * power
        q_slope += (moment * falling_slope) * power
        if not any_lane(moment * (abs(falling) + abs(falling_slope)) * power > tolerance):
            break
        pair = exponent * (exponent - 1)
        falling, falling_slope = falling * pair, falling_slope * pair + falling * (2 * exponent - 1)
        exponent -= 2
        power *= inverse * inverse
    return value, slope * inverse, q_slope + value * log_u


@inline
def repu(u: Vector, shape: Shape) -> Derivatives:
    """`b-repu` at any q. Its powers cancel too much for float32, so it works in float64."""
    q, x = shape[0], to_double(u)
    m = math.ceil(q)
    border = (m + 1) / 2 + 1.5
    value = slope = q_slope = 0 * x  # NaN stays NaN
    if any_lane(x <= border):
        value, slope, q_slope = _shifted_powers(at_most(x, border), q, m)
    if any_lane(x > border):
        tail = _far_tail(at_least(x, border), q, m, by_precision(u, 1e-8, 1e-15))
        value = where(x > border, tail[0], value)
        slope = where(x > border, tail[1], slope)
        q_slope = where(x > border, tail[2], q_slope)
    if q == m:  # an even bell, with exact zeros outside and its own rule at the kinks
        value, slope = _spline(x, m)
    return rounded_like(value, u), rounded_like(slope, u), rounded_like(q_slope, u)

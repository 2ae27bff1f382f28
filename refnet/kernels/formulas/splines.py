"""The splines and the bell of a power for vectors, in each of whose lanes q may be another.

All that depends on q alone is computed once a step, not once a sample, and a term that is 0 in
every lane is skipped.
"""

import math
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np

from refnet.kernels.formulas.simplifying import only_if
from refnet.tracing.tracer import Traced

_DEGREES = range(1, 9)


def _by_degree(m: Any, values: list[float]) -> Any:
    return np.select([m == degree for degree in _DEGREES], values)


def _weight(m: Any, i: int) -> Any:
    """(−1)ⁱ C(m + 1, i)/m!, the weight of the i-th shifted power."""
    return _by_degree(m, [(-1) ** i * math.comb(k + 1, i) / math.factorial(k) for k in _DEGREES])


def _whole_power(x: Any, n: Any) -> Any:
    """xⁿ for a whole n below 8, by its binary digits."""
    power: Any = 1.0
    for digit in 1, 2, 4:
        power, x = power * np.where(np.floor(n / digit) % 2 == 1, x, 1), x * x
    return power


def spline(k: Any, u: Any) -> tuple[Any, Any]:
    """The centred B-spline Sₖ and its slope. At −|u| at most half of its powers are non-zero."""
    value = ascent = 0.0
    inside = (k + 1) / 2 - abs(u)  # rounded once, as the powers would magnify separate roundings
    # From the last term to the first, each inside the one before: once one is 0, the rest are.
    for i in reversed(range(5 if isinstance(k, Traced) else int(k) // 2 + 1)):
        x = np.maximum(inside - i, 0)
        power = _whole_power(x, k - 1)
        if isinstance(k, Traced) or k == 1:  # x⁰ is 1 even where the term is off
            power = np.where(x > 0, power, 0)
        lower = _weight(k, i) * power
        value, ascent = lower * x + value, lower + ascent
        if i > 1:
            value, ascent = only_if(inside > i, value, ascent)
    if not isinstance(k, Traced) and k > 1:  # it is smooth, so at u = 0 the ascent is 0 itself
        return value, -k * np.copysign(ascent, u)
    return value, -k * np.sign(u) * ascent


def power_bell(q: Any, u: Any, is_single: bool) -> tuple[Any, ...]:
    """g, g′ and ∂g/∂q: the defining sum among the knots, and its expansion past them."""
    m = np.ceil(q)
    if not isinstance(q, Traced) and q == m:  # q is not trained, so nothing asks for ∂g/∂q
        return spline(m, u)
    border = (m + 1) / 2 + 1.5
    near = only_if(
        (u > -(m + 1) / 2) & (u <= border), *_shifted_powers(q, m, np.minimum(u, border), is_single)
    )
    far = only_if(u > border, *_far_tail(q, m, np.maximum(u, border), is_single))
    value, slope, q_slope = (np.where(u > border, b, a) for a, b in zip(near, far, strict=True))
    if isinstance(q, Traced):  # at whole q it is even, with its own rule at the kinks
        whole = only_if(q == m, *spline(m, u))
        value, slope = np.where(q == m, whole[0], value), np.where(q == m, whole[1], slope)
    return np.where(np.isnan(u), u, value), slope, q_slope


def _shifted_powers(q: Any, m: Any, u: Any, is_single: bool) -> list[Any]:
    """The sum of weighted (u + (m + 1)/2 − i)₊^q, and its derivatives in u and in q."""
    sums = [0.0] * 3
    # From the last term to the first, each inside the one before: once one is 0, the rest are.
    for i in reversed(range(10 if isinstance(m, Traced) else int(m) + 2)):
        shifted, weight = u + ((m + 1) / 2 - i), _weight(m, i)
        x, is_on = np.maximum(shifted, 1e-30), (shifted > 0) & (weight != 0)
        if is_single:  # the sum is taken in float64, which leaves digits to spare
            power = np.exp((q - 1) * np.log(x))
        else:  # only the fraction of the exponent goes through exp, which magnifies log's rounding
            power = _whole_power(x, m - 1) * np.exp((q - m) * np.log(x))
        lower = np.where(is_on, weight, 0) * power
        terms = lower * x, lower, lower * x * np.log(x)
        sums = [term + later for term, later in zip(terms, sums, strict=True)]
        if i > 0:
            sums = only_if(is_on, *sums)
    return [sums[0], q * sums[1], sums[2]]


@cache
def _moment(m: int, n: int) -> float:
    """∫ Sₘ(t)·tⁿ dt/n!, which is the (m + 1)-th central difference of t^(n+m+1)/(n + m + 1)!."""
    order = m + 1
    difference = sum(
        (-1) ** i * math.comb(order, i) * (order - 2 * i) ** (n + order) for i in range(order + 1)
    )
    return float(Fraction(difference, 2 ** (n + order) * math.factorial(n + order)))


def _far_tail(q: Any, m: Any, u: Any, is_single: bool) -> list[Any]:
    """Past the knots the powers cancel, and the sum is an integral, here expanded in 1/u²:

        q(q − 1)…(q − m)/m! · ∫ Sₘ(t)(u − t)^(q−m−1) dt = Σₖ cₖ·u^(q−m−1−2k),

    where cₖ is Sₘ's 2k-th moment times the falling product q(q − 1)…(q − m − 2k)/m!.
    """
    falling = _weight(m, 0)
    falling_slope: Any = 0.0  # its derivative in q
    for i in range(9):
        falling_slope = np.where(i <= m, falling_slope * (q - i) + falling, falling_slope)
        falling = np.where(i <= m, falling * (q - i), falling)
    exponent, series = q - m - 1, []
    for k in range(12 if is_single else 24):
        moment = _by_degree(m, [_moment(degree, 2 * k) for degree in _DEGREES])
        series.append((moment * falling, moment * falling * exponent, moment * falling_slope))
        pair = exponent * (exponent - 1)
        falling, falling_slope = falling * pair, falling_slope * pair + falling * (2 * exponent - 1)
        exponent = exponent - 2
    inverse, tolerance = 1 / u, 1e-8 if is_single else 1e-15
    sums, square = [0.0] * 3, inverse * inverse
    for k in reversed(range(0, len(series), 4)):  # Horner's rule, four terms at a time
        for terms in reversed(series[k : k + 4]):
            sums = [total * square + term for total, term in zip(sums, terms, strict=True)]
        if k:  # from some u on, these terms and all later ones are too small to be seen
            size = abs(series[k][0]) + abs(series[k][2])
            sums = only_if(u < (size / tolerance) ** (1 / (2 * k + m + 1 - q)), *sums)
    value, slope, q_slope = sums
    power = np.exp((q - m - 1) * np.log(u))
    return [power * value, power * (slope * inverse), power * (q_slope + value * np.log(u))]

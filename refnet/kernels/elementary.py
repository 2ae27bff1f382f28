"""exp, log and the normal distribution on vectors, as plain arithmetic.

Each is a polynomial after a change of variable. The coefficients are fitted here, on import.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev
from numpy.polynomial.polynomial import polyfit

from refnet._support.arrays import Array
from refnet.kernels.compiler import inline
from refnet.kernels.simd import (
    Vector,
    at_least,
    at_most,
    bits_left,
    bits_or,
    bits_right,
    by_precision,
    polynomial,
    where,
)

LN2 = math.log(2)
SQRT2 = math.sqrt(2)
NORMAL_PEAK = 1 / math.sqrt(2 * math.pi)


def fit(
    function: Callable[[float], float],
    interval: tuple[float, float],
    degree: int,
    weight: Callable[[Array], Array] = np.ones_like,
) -> tuple[float, ...]:
    """The polynomial p that makes weight·(p − function) least, lowest power first.

    Least squares at Chebyshev points comes close to the smallest possible worst error.
    """
    x = np.interp(chebyshev.chebpts1(200), (-1, 1), interval)
    y, w = np.array([function(point) for point in x]), weight(x)
    first = polyfit(x, y, degree, w=w, rcond=0)
    # A second fit, to what the first left over, removes the solver's own rounding.
    second = polyfit(x, y - np.polyval(first[::-1], x), degree, w=w, rcond=0)
    return tuple((first + second).tolist())


_EXP_SINGLE, _EXP_DOUBLE = (fit(math.exp, (-LN2 / 2, LN2 / 2), degree) for degree in (5, 10))


@inline
def exp_in_range(x: Vector) -> Vector:
    """eˣ = 2ⁿ·eʳ with n the integer nearest x/ln 2, for x that neither over- nor underflows.

    Adding 2^(fraction bits) rounds x/ln 2 to n and leaves n in the last bits of the float.
    Shifted up into the exponent field, with its bias, they spell 2ⁿ.
    """
    rounder = by_precision(x, 2.0**23 + 127, 2.0**52 + 1023)
    rounded = x * (1 / LN2) + rounder
    r = x - (rounded - rounder) * LN2
    power_of_two = bits_left(rounded, by_precision(x, 23, 52))
    return power_of_two * polynomial(r, by_precision(x, _EXP_SINGLE, _EXP_DOUBLE))


@inline
def exp(x: Vector) -> Vector:
    """eˣ for any x."""
    limit = by_precision(x, 87.0, 708.0)
    return where(x < -limit, 0, where(x > limit, math.inf, exp_in_range(x)))


@inline
def decay(x: Vector) -> Vector:
    """e⁻ˣ for x ≥ 0, and exactly 0 once it is far below the rounding of 1.

    Products of still smaller numbers would be subnormal, which many processors handle slowly.
    """
    limit = by_precision(x, 25.0, 50.0)
    return where(x > limit, 0, exp_in_range(-x))


_ATANH_SINGLE, _ATANH_DOUBLE = (tuple(2 / (2 * k + 1) for k in range(n)) for n in (5, 10))


@inline
def log(x: Vector) -> Vector:
    """ln x for a positive normal x = 2ⁿ·m, with m within a factor of √2 of 1.

    ln m = 2 atanh s = 2(s + s³/3 + s⁵/5 + ...) with s = (m − 1)/(m + 1).
    """
    fraction_bits, bias = by_precision(x, (23, 127), (52, 1023))
    # The reverse of the trick in `exp_in_range`: the exponent field becomes the last bits.
    exponent_field = bits_right(x * SQRT2, fraction_bits)
    rounded = bits_or(exponent_field, (bias + fraction_bits) << fraction_bits)
    n = rounded - (2.0**fraction_bits + bias)
    power_of_two = bits_left(exponent_field, fraction_bits)
    s = (x - power_of_two) / (x + power_of_two)
    return n * LN2 + s * polynomial(s * s, by_precision(x, _ATANH_SINGLE, _ATANH_DOUBLE))


@inline
def sign(x: Vector) -> Vector:
    return where(x > 0, 1, where(x < 0, -1, x))


@inline
def clip(x: Vector, low: float, high: float) -> Vector:
    return at_most(at_least(x, low), high)


def normal_tail(x: float) -> float:
    """Φ(−x)."""
    return math.erfc(x / SQRT2) / 2


def _distance(t: Array) -> Array:
    """The x at which t = (x − 4)/(x + 4)."""
    x: Array = 4 * (1 + t) / (1 - t)
    return x


def _scaled_tail(t: float) -> float:
    x = float(_distance(np.array(t)))
    return normal_tail(x) * math.exp(x * x / 2)


_TAIL_SINGLE, _TAIL_DOUBLE = (
    fit(_scaled_tail, (-1, 0.43), degree, lambda t: np.exp(-(_distance(t) ** 2) / 2))
    for degree in (7, 14)
)


@inline
def normal_tail_and_density(x: Vector) -> tuple[Vector, Vector]:
    """Φ(−x) and φ(x) for x ≥ 0. Their ratio changes slowly, and is fitted in (x − 4)/(x + 4)."""
    bell = decay(0.5 * x * x)
    t = (x - 4) / (x + 4)
    return bell * polynomial(t, by_precision(x, _TAIL_SINGLE, _TAIL_DOUBLE)), bell * NORMAL_PEAK

"""The gated hinges x G(x), with G, 1 − G and G′ each free of subtraction."""

import math
from typing import Any

import numpy as np

from refnet._support.arrays import Array
from refnet.activations.kinds import Hinge
from refnet.activations.parameter import Floats, Number
from refnet.activations.special import erfcx, ndtr
from refnet.activations.tails.logistic import logistic, times_exp
from refnet.activations.tails.trough import gate_series, mend_trough

# Beyond this every gate is exactly 0 or 1. Stopping x there keeps ∞ · 0 out of the products.
_FLAT = 800.0


def gelu(f: Any, x: Floats) -> Floats:
    return np.maximum(x, -_FLAT) * _normal_cdf(x)


def gelu_slope(f: Any, x: Floats) -> Floats:
    x = np.clip(x, -_FLAT, _FLAT)
    return _normal_cdf(x) + x * _normal_density(x)


def gelu_curvature(f: Any, x: Floats) -> Floats:
    x = np.clip(x, -_FLAT, _FLAT)
    return (2 - x * x) * _normal_density(x)


def _normal_density(x: Floats) -> Floats:
    """φ(x). The exponential would magnify the rounding of x² by x²/2, so x is split in two.

    The head has few enough bits for its square to be exact, and x² − head² is small.
    """
    head = x.astype(np.float32).astype(np.float64)
    gaussian: Floats = np.exp(-head * head / 2) * np.exp((head - x) * (head + x) / 2)
    return gaussian / math.sqrt(2 * math.pi)


def _normal_cdf(x: Floats) -> Floats:
    """Φ(x). The usual (1 + erf(x/√2))/2 is 0 from x = −8.4 on.

    In the left tail Φ is φ times a slowly changing ratio, which `erfcx` supplies.
    """
    tail = x < -3
    cdf = ndtr(np.maximum(x, -3.0))
    left = np.maximum(x[tail], -_FLAT)
    cdf[tail] = math.sqrt(math.pi / 2) * erfcx(-left / math.sqrt(2)) * _normal_density(left)
    return cdf


_SILU_SERIES = gate_series(numerator=(0, 1), denominator=(1, 1))  # s = eˣ / (1 + eˣ)


def silu(f: Any, x: Floats) -> Floats:
    return _times_logistic(np.maximum(x, -_FLAT), x)


def silu_slope(f: Any, x: Floats) -> Floats:
    """s(x) [1 + x s(−x)], since 1 − s(x) = s(−x)."""
    x = np.clip(x, -_FLAT, _FLAT)
    return _times_logistic(1 + x * logistic(-x), x)


def silu_curvature(f: Any, x: Floats) -> Floats:
    """s′(x) [2 − x tanh(x/2)], which is even."""
    x = -np.minimum(np.abs(x), _FLAT)
    return _times_logistic((2 - x * np.tanh(x / 2)) * logistic(-x), x)


def silu_difference(f: Hinge, u: Floats, order: int) -> Floats:
    return mend_trough(Hinge.difference(f, u, order), u, order, _SILU_SERIES)


def quick_gelu(f: Any, x: Floats) -> Floats:
    return _times_logistic(np.maximum(x, -_FLAT / f.beta), f.beta * x)


def quick_gelu_in_beta(f: Any, x: Floats) -> Floats:
    x = np.minimum(np.abs(x), _FLAT / f.beta)
    return _times_logistic(x * x * logistic(f.beta * x), -f.beta * x)


def gelu_tanh(f: Any, x: Floats) -> Floats:
    return _times_logistic(np.maximum(x, -_FLAT), f.logit(x)[0])


def gelu_tanh_slope(f: Any, x: Floats) -> Floats:
    x = np.clip(x, -_FLAT, _FLAT)
    z, rate, _ = f.logit(x)
    return _times_logistic(1 + x * rate * logistic(-z), z)


def gelu_tanh_curvature(f: Any, x: Floats) -> Floats:
    x = -np.minimum(np.abs(x), _FLAT)  # σ″ is even
    z, rate, bend = f.logit(x)
    return _times_logistic((2 * rate + x * (bend - rate * rate * np.tanh(z / 2))) * logistic(-z), z)


def _times_logistic(factor: Floats, x: Floats) -> Floats:
    return times_exp(factor / (1 + np.exp(-np.abs(x))), np.minimum(x, 0.0))


# Mish's gate is a rational function of eˣ. To keep that from overflowing write eˣ = p/r, with
# p = e^min(x, 0) and r = e^−max(x, 0), both at most 1. With D = p² + 2pr + 2r²:
#
#     G  = p (p + 2r) / D           1 − G = 2r² / D
#     G′ = 4pr² (p + r) / D²        G″ = G′ [r − 2pG] / (p + r)

_MISH_SERIES = gate_series(numerator=(0, 2, 1), denominator=(2, 2, 1))


def mish(f: Any, x: Floats) -> Floats:
    return _mish_value(np.maximum(x, -_FLAT), *_mish_parts(x))


def mish_slope(f: Any, x: Floats) -> Floats:
    return _mish_slope(np.clip(x, -_FLAT, _FLAT), *_mish_parts(x))


def mish_curvature(f: Any, x: Floats) -> Floats:
    """2G′ + x G″ over the denominator D³, multiplied out: cubing D would triple its error."""
    x = np.clip(x, -_FLAT, _FLAT)
    p, r, _ = _mish_parts(x)
    numerator = _homogeneous((2 * (2 + x), 2 * (4 + x), 3 * (2 - x), 2 * (1 - x)), p, r)
    d_cubed = _homogeneous((8, 24, 36, 32, 18, 6, 1), p, r)
    return times_exp(4 * numerator / d_cubed * r * r, np.minimum(x, 0.0))


def mish_gap(f: Any, x: Floats, right: Array) -> Floats:
    x = np.clip(x, -_FLAT, _FLAT)
    p, r, d = _mish_parts(x)
    return np.where(right, -2 * x / d * r * r, _mish_value(x, p, r, d))


def mish_gap_slope(f: Any, x: Floats, right: Array) -> Floats:
    """(G − 1) + x G′ on the right and G + x G′ on the left."""
    x = np.clip(x, -_FLAT, _FLAT)
    p, r, d = _mish_parts(x)
    less_one = (4 * x * p * (p + r) / d - 2) / d * r * r
    return np.where(right, less_one, _mish_slope(x, p, r, d))


def mish_difference(f: Hinge, u: Floats, order: int) -> Floats:
    return mend_trough(Hinge.difference(f, u, order), u, order, _MISH_SERIES)


def _mish_parts(x: Floats) -> tuple[Floats, Floats, Floats]:
    p, r = np.exp(np.minimum(x, 0.0)), np.exp(-np.maximum(x, 0.0))
    return p, r, 2 * r * r + p * (2 * r + p)


def _homogeneous(coefficients: tuple[Number, ...], p: Floats, r: Floats) -> Floats:
    """Σ cₖ pᵏ rⁿ⁻ᵏ: a polynomial of degree n in eˣ = p/r, times rⁿ."""
    total, power = np.zeros_like(p), np.ones_like(p)
    for coefficient in coefficients:
        total, power = total * r + coefficient * power, power * p
    return total


def _mish_value(x: Floats, p: Floats, r: Floats, d: Floats) -> Floats:
    return times_exp(x * ((p + 2 * r) / d), np.minimum(x, 0.0))


def _mish_slope(x: Floats, p: Floats, r: Floats, d: Floats) -> Floats:
    """G + x G′ over the denominator D², by powers of p: most of the cancellation is in 1 + x."""
    numerator = 4 * (1 + x) * r * r * r + p * ((6 + 4 * x) * r * r + p * (4 * r + p))
    return times_exp(numerator / (d * d), np.minimum(x, 0.0))

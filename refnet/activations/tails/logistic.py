"""The logistic function s(z) = 1 / (1 + e⁻ᶻ) and its relatives, exact in both tails.

One rule keeps these accurate: exponentiate only numbers that are not positive, and subtract
nothing from 1. Where a formula wants 1 − s(z), it takes s(−z).
"""

from typing import Any

import numpy as np

from refnet.activations.parameter import Floats, Number
from refnet.activations.tails import anywhere


def logistic(z: Floats) -> Floats:
    """s(z), which is 1 / (1 + e⁻ᶻ) on the right and eᶻ / (eᶻ + 1) on the left."""
    e: Floats = np.exp(-np.abs(z))
    return np.exp(np.minimum(z, 0.0)) / (1 + e)


def logistic_slope(z: Floats) -> Floats:
    """s′(z) = s(z)(1 − s(z)), which is 0 once s rounds to 1, at z = 37. It equals E / (1 + E)²."""
    e: Floats = np.exp(-np.abs(z))
    return e / (1 + e * (2 + e))


def logistic_curvature(z: Floats) -> Floats:
    """s″(z) = s′(z)(1 − 2s(z)). The bracket cancels near 0, and equals −tanh(z/2)."""
    return -logistic_slope(z) * np.tanh(z / 2)


def softplus(z: Floats) -> Floats:
    """eᶻ overflows on the right, and 1 + eᶻ rounds to 1 on the left.

    Taking the larger of 1 and eᶻ out of the logarithm leaves a form that does neither.
    """
    return np.maximum(z, 0.0) + np.log1p(np.exp(-np.abs(z)))


def window(z: Any, h: Number) -> Floats:
    """w(z) = s(z + h) − s(z − h) for h ≥ 0: a smooth window of half-width h.

    The difference cancels for large z or small h. Over a common denominator it is a product,
    s(h + z) s(h − z) (1 − e^(−2h)), which is also sinh h / (cosh h + cosh z).
    """
    return logistic(h + z) * logistic(h - z) * -np.expm1(-2 * h)


def window_slope(z: Floats, h: Number) -> Floats:
    """w′ = w · (ln w)′, since the logarithm turns the product into a sum."""
    return window(z, h) * _log_window_slope(z, h)


def window_curvature(z: Floats, h: Number) -> Floats:
    """w″ = w · [((ln w)′)² + (ln w)″]."""
    log_curvature = -logistic_slope(h + z) - logistic_slope(h - z)
    return window(z, h) * (_log_window_slope(z, h) ** 2 + log_curvature)


def _log_window_slope(z: Floats, h: Number) -> Floats:
    """(ln w)′ = s(−h − z) − s(−h + z), itself a window: of half-width |z|, read at h."""
    return -np.sign(z) * window(h, np.abs(z))


def times_exp(factor: Floats, x: Floats) -> Floats:
    """factor · eˣ for x ≤ 0.

    Below x = −708, or −87 in float32, eˣ is subnormal and short of digits, although the product
    may not be. There the exponential is multiplied in as two parts, each of them normal.
    """
    if not anywhere(x < -80):
        return factor * np.exp(x)
    first = np.maximum(x, -80.0)
    return factor * np.exp(first) * np.exp(x - first)

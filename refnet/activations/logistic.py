"""The logistic function s(z) = 1 / (1 + e⁻ᶻ), from which most smooth activations are made.

One rule keeps these accurate in both tails: exponentiate only numbers that are not positive, and
subtract nothing from 1. Where a formula wants 1 − s(z), it takes s(−z).
"""

from typing import Any

import numpy as np

from refnet.activations.parameter import Floats, Number
from refnet.activations.primitives import primitive, times_exp


@primitive
def logistic(z: Floats) -> Floats:
    """s(z), which is 1 / (1 + e⁻ᶻ) on the right and eᶻ / (eᶻ + 1) on the left."""
    e: Floats = np.exp(-np.abs(z))
    return np.exp(np.minimum(z, 0.0)) / (1 + e)


@primitive
def logistic_slope(z: Floats) -> Floats:
    """s′ = s (1 − s). That form is 0 once s rounds to 1, at z = 37. It equals E / (1 + E)²."""
    e: Floats = np.exp(-np.abs(z))
    return e / (1 + e * (2 + e))


def logistic_curvature(z: Floats) -> Floats:
    """s″ = s′ (1 − 2s). The bracket cancels near 0, and equals −tanh(z/2)."""
    return -logistic_slope(z) * np.tanh(z / 2)


@primitive
def sech_squared(x: Floats) -> Floats:
    """1 − tanh² x. That form is 0 from |x| ≈ 19 on, where the true value is 1e-16 and falling.

    But tanh x = 2s(2x) − 1, so its slope is 4s′(2x), which keeps every digit.
    """
    return 4 * logistic_slope(2 * x)


@primitive
def softplus(z: Floats) -> Floats:
    """ln(1 + eᶻ), the integral of s. eᶻ overflows on the right, and 1 + eᶻ rounds to 1 on the left.

    Taking the larger of 1 and eᶻ out of the logarithm leaves a form that does neither.
    """
    return np.maximum(z, 0.0) + np.log1p(np.exp(-np.abs(z)))


@primitive
def window(z: Any, h: Number) -> Floats:
    """w(z) = s(z + h) − s(z − h) for h ≥ 0: a smooth window of half-width h.

    The difference cancels for large z or small h. Over a common denominator it is a product,
    s(h + z) s(h − z) (1 − e^(−2h)), which is also sinh h / (cosh h + cosh z).
    """
    return logistic(h + z) * logistic(h - z) * -np.expm1(-2 * h)


@primitive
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


# Products that are still normal numbers where s or s′ alone has underflowed.


@primitive
def times_logistic(factor: Floats, z: Floats) -> Floats:
    """factor · s(z)."""
    return times_exp(factor / (1 + np.exp(-np.abs(z))), np.minimum(z, 0.0))


@primitive
def times_logistic_slope(factor: Floats, z: Floats) -> Floats:
    """factor · s′(z)."""
    e: Floats = np.exp(-np.abs(z))
    return times_exp(factor / (1 + e * (2 + e)), -np.abs(z))

"""The smooth sigmoidals, each rewritten in the logistic function s, whose tails are exact."""

from typing import Any

import numpy as np
from numpy.polynomial.legendre import leggauss

from refnet.activations.parameter import Floats, Number
from refnet.activations.tails.logistic import (
    logistic,
    logistic_curvature,
    logistic_slope,
    window,
    window_curvature,
    window_slope,
)

_GAUSS_RULE = leggauss(16)


def tanh_slope(f: Any, x: Floats) -> Floats:
    """1 − tanh² x is 0 from |x| ≈ 19 on, where the true slope is 1e-16 and falling.

    But tanh x = 2s(2x) − 1, so the slope is 4s′(2x), which keeps every digit.
    """
    return 4 * logistic_slope(2 * x)


def tanh_curvature(f: Any, x: Floats) -> Floats:
    return 8 * logistic_curvature(2 * x)


def tanh_difference(f: Any, u: Floats, order: int) -> Floats:
    return 2 * _logistic_difference(u, 2.0, order)


def sigmoid_difference(f: Any, u: Floats, order: int) -> Floats:
    return _logistic_difference(u, f.beta, order)


def _logistic_difference(u: Floats, beta: Number, order: int) -> Floats:
    """s(β(u+1)) − s(β(u−1)) is a window at βu, and each derivative brings a factor β."""
    if order == 0:
        return window(beta * u, beta)
    if order == 1:
        return beta * window_slope(beta * u, beta)
    return beta * (beta * window_curvature(beta * u, beta))


def mean_logistic(z: Floats, b: Number) -> Floats:
    """For z ≤ 0 the two logarithms join into one that does not cancel."""
    excess = np.exp(z + b) * -np.expm1(-2 * b) * logistic(b - z)
    return np.where(excess < np.inf, np.log1p(excess), z + b) / (2 * b)


def mean_logistic_in_b(z: Floats, b: Number) -> Floats:
    """The bracket is the trapezoid rule's error for the mean of s, so it cancels unless b is large.

    Integrating by parts twice turns it into (b/4) ∫₋₁¹ (1 − t²) s″(z + bt) dt, which does not,
    and 16 Gauss points give that integral to rounding for b ≤ 2.
    """
    wide = ((logistic(z + b) + logistic(z - b)) / 2 - mean_logistic(z, b)) / b
    rule = zip(*_GAUSS_RULE, strict=True)
    narrow = b / 4 * sum(w * (1 - t * t) * logistic_curvature(z + b * t) for t, w in rule)
    return np.where(b <= 2, narrow, wide)


def tanhshrink(f: Any, x: Floats) -> Floats:
    """x − tanh x cancels near 0, where it is x³/3.

    Lambert's continued fraction is tanh x = x/(1 + t), with t = x²/(3 + x²/(5 + …)).
    So the difference is x t/(1 + t), and twelve levels give t to rounding for |x| < 2.
    """
    t = np.zeros_like(x)
    for odd in range(25, 1, -2):
        t = x * x / (odd + t)
    return np.where(np.abs(x) < 2, x * (t / (1 + t)), x - np.tanh(x))


def tanhshrink_slope(f: Any, x: Floats) -> Floats:
    """Squaring doubles the error of a library's tanh, which is largest near ±1."""
    return np.where(np.abs(x) < 1, np.tanh(x) * np.tanh(x), 1 - tanh_slope(f, x))

"""The bells of the hinges, where taking an asymptote off σ would itself cancel."""

import math
from typing import Any

import numpy as np

from refnet._support.arrays import Array
from refnet.activations.kinds import Hinge, finite
from refnet.activations.parameter import Floats
from refnet.activations.tails.logistic import logistic_curvature, logistic_slope, times_exp

_KAPPA = 4 * math.sinh(0.5) ** 2


def elu_gap(f: Any, x: Floats, right: Array) -> Floats:
    """σ(x) − x on the right and σ(x) + 1 on the left."""
    below, above = np.minimum(x, 0.0), np.maximum(x, 0.0)
    return np.where(right, np.expm1(below) - below, np.exp(below) + above)


def elu_gap_slope(f: Any, x: Floats, right: Array) -> Floats:
    below = np.minimum(x, 0.0)
    return np.where(right, np.expm1(below), np.exp(below))


def selu_gap(f: Any, x: Floats, right: Array) -> Floats:
    left = f.DEPTH * np.exp(np.minimum(x, 0.0)) + f.SCALE * np.maximum(x, 0.0)
    return np.where(right, f.value(np.minimum(x, 0.0)) - f.SCALE * np.minimum(x, 0.0), left)


def celu_gap(f: Any, x: Floats, right: Array) -> Floats:
    gap: Floats = f.alpha * elu_gap(f, x / f.alpha, right)
    return gap


def celu_gap_in_alpha(f: Any, name: str, x: Floats, right: Array) -> Floats:
    """∂σ/∂α on the right, and ∂σ/∂α + 1 = (1 − z) eᶻ on the left."""
    z = finite(np.minimum(x, 0.0) / f.alpha)
    return np.where(right, f.d_alpha(x), times_exp(1 - z, z))


def softplus_difference(f: Hinge, u: Floats, order: int) -> Floats:
    """The three logarithms of the bell join into one:

    ln[(1 + e^(u+1))(1 + e^(u−1)) / (1 + eᵘ)²] = ln(1 + κ s′(u)), with κ = e − 2 + 1/e.
    """
    if order == 0:
        return np.log1p(_KAPPA * logistic_slope(u))
    if order == 1:
        return _KAPPA * logistic_curvature(u) / (1 + _KAPPA * logistic_slope(u))
    return Hinge.difference(f, u, order)


def hardswish_difference(f: Hinge, u: Floats, order: int) -> Floats:
    """Where all three terms lie on the parabola, the bell is level at ⅓."""
    return np.where(u > -2, 0.0 if order else 1 / 3, Hinge.difference(f, u, order))

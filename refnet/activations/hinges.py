"""ReLU, and the two hinges that round off its corner: ELU and softplus."""

import math

import numpy as np

from refnet._support.arrays import Array
from refnet.activations.kinds import Hinge
from refnet.activations.logistic import logistic, logistic_curvature, logistic_slope
from refnet.activations.parameter import Floats


class ReLU(Hinge):
    """σ(x) = max(x, 0). Its slope at 0 is the one from the left, 0. Its bell is a tent.

    Any hinge with σ(x) − σ(−x) = x has an even bell, since the stencil removes the x.
    """

    end_slopes = (0.0, 1.0)
    centre = 0.0

    def value(self, x: Floats) -> Floats:
        return np.maximum(x, 0.0)

    def slope(self, x: Floats) -> Floats:
        return (x > 0).astype(np.float64)

    def curvature(self, x: Floats) -> Floats:
        return np.zeros_like(x)

    def kinks(self) -> tuple[float, ...]:
        return (0.0,)


class ELU(Hinge):
    """σ(x) = x for x > 0, else eˣ − 1 (Clevert, Unterthiner and Hochreiter, 2015).

    eˣ − 1 cancels near 0, so it is `expm1`. The slope on the left is eˣ. Rebuilt from the
    output as σ(x) + 1 it would be 0 from x = −38 on.
    """

    end_slopes = (0.0, 1.0)

    def value(self, x: Floats) -> Floats:
        return np.where(x > 0, x, np.expm1(x))

    def slope(self, x: Floats) -> Floats:
        return np.exp(np.minimum(x, 0.0))

    def curvature(self, x: Floats) -> Floats:
        return np.where(x > 0, 0.0, np.exp(x))

    def kinks(self) -> tuple[float, ...]:
        return (0.0,)

    def gap(self, x: Floats, right: Array) -> Floats:
        """σ(x) − x on the right and σ(x) + 1 on the left."""
        below, above = np.minimum(x, 0.0), np.maximum(x, 0.0)
        return np.where(right, np.expm1(below) - below, np.exp(below) + above)

    def gap_slope(self, x: Floats, right: Array) -> Floats:
        below = np.minimum(x, 0.0)
        return np.where(right, np.expm1(below), np.exp(below))


class Softplus(Hinge):
    """σ(x) = ln(1 + eˣ), whose slope is the logistic function s(x).

    eˣ overflows on the right, and 1 + eˣ rounds to 1 on the left. Taking the larger of 1 and eˣ
    out of the logarithm gives max(x, 0) + log1p(e^(−|x|)), which does neither.

    The three logarithms of the bell join into one:
    ln[(1 + e^(u+1))(1 + e^(u−1)) / (1 + eᵘ)²] = ln(1 + κ s′(u)), with κ = e − 2 + 1/e.
    """

    end_slopes = (0.0, 1.0)
    centre = 0.0
    _KAPPA = 4 * math.sinh(0.5) ** 2

    def value(self, x: Floats) -> Floats:
        return np.maximum(x, 0.0) + np.log1p(np.exp(-np.abs(x)))

    def slope(self, x: Floats) -> Floats:
        return logistic(x)

    def curvature(self, x: Floats) -> Floats:
        return logistic_slope(x)

    def difference(self, u: Floats, order: int) -> Floats:
        if order == 0:
            return np.log1p(self._KAPPA * logistic_slope(u))
        if order == 1:
            return self._KAPPA * logistic_curvature(u) / (1 + self._KAPPA * logistic_slope(u))
        return super().difference(u, order)

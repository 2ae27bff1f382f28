"""GELU, SiLU and their kin: hinges of the form σ(x) = x G(x), where the gate G rises from 0 to 1.

The product rule gives σ′ = G + x G′ and σ″ = 2G′ + x G″ for all of them. Each dips below zero
left of the origin, so none is monotonic, and their bells go negative.
"""

import math
from typing import ClassVar

import numpy as np

from refnet._support.arrays import Array
from refnet.activations.kinds import Hinge
from refnet.activations.logistic import (
    logistic,
    logistic_slope,
    times_logistic,
    times_logistic_slope,
)
from refnet.activations.normal import normal_cdf, normal_density
from refnet.activations.parameter import Floats, Number, Parameter
from refnet.activations.primitives import times_exp
from refnet.activations.term_sizes import TermSizes, gate_reach
from refnet.activations.trough import with_left_tail_by_series

# Beyond this every gate is exactly 0 or 1. Stopping x there keeps ∞ · 0 out of the products.
_FLAT = 800.0


class GELU(Hinge):
    """σ(x) = x Φ(x), with Φ the normal distribution function (Hendrycks and Gimpel, 2016).

    Φ′ is the density φ, and φ′ = −xφ, so σ′ = Φ + xφ and σ″ = (2 − x²)φ.
    """

    end_slopes = (0.0, 1.0)
    centre = 0.0

    def value(self, x: Floats) -> Floats:
        return x * normal_cdf(x)

    def slope(self, x: Floats) -> Floats:
        return normal_cdf(x) + x * normal_density(x)

    def curvature(self, x: Floats) -> Floats:
        density = normal_density(x)
        return 2 * density - x * (x * density)

    approximated_by: ClassVar = {
        "gelu-tanh": "the tanh approximation of GELU",
        "quick-gelu": "the sigmoid approximation of GELU, x·σ(1.702x)",
    }

    needs_float64 = False


class SiLU(Hinge):
    """σ(x) = x s(x), with s the logistic function (Elfwing, Uchibe and Doya, 2017)."""

    end_slopes = (0.0, 1.0)
    centre = 0.0

    def value(self, x: Floats) -> Floats:
        return x * logistic(x)

    def slope(self, x: Floats) -> Floats:
        return logistic(x) + x * logistic_slope(x)

    def curvature(self, x: Floats) -> Floats:
        # s″ = −s′ tanh(x/2)
        return logistic_slope(x) * (2 - x * np.tanh(x / 2))

    def difference(self, u: Floats, order: int) -> Floats:
        gate = (0, 1), (1, 1)  # s = eˣ / (1 + eˣ)
        return with_left_tail_by_series(super().difference(u, order), u, order, gate)

    needs_float64 = False


class QuickGELU(Hinge):
    """σ(x) = x s(βx) = SiLU(βx)/β. At β = 1.702 it is near GELU (Hendrycks and Gimpel, 2016).

    With β trained it is Swish (Ramachandran, Zoph and Le, 2017).
    """

    name = "quick-gelu"
    beta = Parameter(1.702, positive=True)
    end_slopes = (0.0, 1.0)
    centre = 0.0

    def value(self, x: Floats) -> Floats:
        return times_logistic(x, self.beta * x)

    def slope(self, x: Floats) -> Floats:
        z = self.beta * x
        return logistic(z) + times_logistic_slope(np.clip(z, -_FLAT, _FLAT), z)

    def curvature(self, x: Floats) -> Floats:
        z = np.clip(self.beta * x, -_FLAT, _FLAT)
        return self.beta * times_logistic_slope(2 - z * np.tanh(z / 2), z)

    def d_beta(self, x: Floats) -> Floats:
        size = np.minimum(np.abs(x), _FLAT / self.beta)
        return times_logistic_slope(size * size, -self.beta * size)  # s′ is even

    needs_float64 = False


class GELUTanh(Hinge):
    """σ(x) = x [1 + tanh(√(2/π) (x + 0.044715 x³))]/2 (Hendrycks and Gimpel, 2016).

    Since (1 + tanh y)/2 = s(2y), the gate is the logistic function of a cubic z(x).
    So G′ = s′ z′ and G″ = s″ z′² + s′ z″.
    """

    name = "gelu-tanh"
    end_slopes = (0.0, 1.0)
    centre = 0.0

    def value(self, x: Floats) -> Floats:
        return times_logistic(x, self.logit(x)[0])

    def slope(self, x: Floats) -> Floats:
        z, rate, _ = self.logit(x)
        return logistic(z) + times_logistic_slope(np.clip(x, -_FLAT, _FLAT) * rate, z)

    def curvature(self, x: Floats) -> Floats:
        x = np.clip(x, -_FLAT, _FLAT)
        z, rate, bend = self.logit(x)
        return times_logistic_slope(2 * rate + x * (bend - rate * rate * np.tanh(z / 2)), z)

    def logit(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        """z, z′ and z″. The gate is flat long before 100, and x³ must not overflow."""
        x, linear = np.clip(x, -100.0, 100.0), 2 * math.sqrt(2 / math.pi)
        cubic, square = 0.044715 * linear, x * x
        return x * (linear + cubic * square), linear + 3 * cubic * square, 6 * cubic * x

    def term_sizes(self, x: Floats, eps: float) -> TermSizes:
        """The cubic's slope multiplies 1 − tanh², until that is exactly 0."""
        size = gate_reach(x, eps)
        z, rate, _ = self.logit(size)
        return TermSizes(1 + size, np.where(z < 4 - np.log(eps), np.maximum(rate / 2, 1), 1))

    needs_float64 = False


class Mish(Hinge):
    """σ(x) = x G(x) with G = tanh(ln(1 + eˣ)) (Misra, 2019).

    tanh(ln y) = (y² − 1)/(y² + 1), so the gate is a ratio of polynomials in eˣ. To keep those
    from overflowing write eˣ = p/r, with p and r both at most 1. With D = p² + 2pr + 2r²,

        G = p (p + 2r) / D,    1 − G = 2r² / D,    G′ = 4pr² (p + r) / D².

    Each formula has the factor p = e^min(x, 0), which `times_exp` puts in last.
    """

    end_slopes = (0.0, 1.0)

    def value(self, x: Floats) -> Floats:
        p, r, d = _mish_parts(x)
        return times_exp(x * ((p + 2 * r) / d), np.minimum(x, 0.0))

    def slope(self, x: Floats) -> Floats:
        """G + x G′ over the denominator D², by powers of p: most cancellation is in 1 + x."""
        p, r, d = _mish_parts(x)
        t = np.clip(x, -_FLAT, _FLAT)
        numerator = 4 * (1 + t) * r * r * r + p * ((6 + 4 * t) * r * r + p * (4 * r + p))
        return times_exp(numerator / (d * d), np.minimum(x, 0.0))

    def curvature(self, x: Floats) -> Floats:
        """2G′ + x G″ over the denominator D³, multiplied out: cubing D would triple its error."""
        p, r, _ = _mish_parts(x)
        t = np.clip(x, -_FLAT, _FLAT)
        numerator = _homogeneous((2 * (2 + t), 2 * (4 + t), 3 * (2 - t), 2 * (1 - t)), p, r)
        d_cubed = _homogeneous((8, 24, 36, 32, 18, 6, 1), p, r)
        return times_exp(4 * numerator / d_cubed * r * r, np.minimum(x, 0.0))

    # Its bell is not even, so the right tail needs σ − x = x (G − 1) without the subtraction.

    def gap(self, x: Floats, right: Array) -> Floats:
        _, r, d = _mish_parts(x)
        return np.where(right, -2 * np.clip(x, -_FLAT, _FLAT) / d * r * r, self.value(x))

    def gap_slope(self, x: Floats, right: Array) -> Floats:
        p, r, d = _mish_parts(x)
        less_one = (4 * np.clip(x, -_FLAT, _FLAT) * p * (p + r) / d - 2) / d * r * r
        return np.where(right, less_one, self.slope(x))

    def difference(self, u: Floats, order: int) -> Floats:
        gate = (0, 2, 1), (2, 2, 1)  # G = (2eˣ + e²ˣ) / (2 + 2eˣ + e²ˣ)
        return with_left_tail_by_series(super().difference(u, order), u, order, gate)

    needs_float64 = False


def _mish_parts(x: Floats) -> tuple[Floats, Floats, Floats]:
    """p, r and D."""
    p, r = np.exp(np.minimum(x, 0.0)), np.exp(-np.maximum(x, 0.0))
    return p, r, 2 * r * r + p * (2 * r + p)


def _homogeneous(coefficients: tuple[Number, ...], p: Floats, r: Floats) -> Floats:
    """Σ cₖ pᵏ rⁿ⁻ᵏ: a polynomial of degree n in eˣ = p/r, times rⁿ."""
    total, power = np.zeros_like(p), np.ones_like(p)
    for coefficient in coefficients:
        total, power = total * r + coefficient * power, power * p
    return total

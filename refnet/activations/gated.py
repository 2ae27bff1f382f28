"""GELU, SiLU and their kin: hinges of the form σ(x) = x G(x), where the gate G rises from 0 to 1.

The product rule gives σ′ = G + x G′ and σ″ = 2G′ + x G″ for all of them. Each dips below zero
left of the origin, so none is monotonic, and their bells go negative.
"""

import math

import numpy as np

from refnet._support.arrays import Array
from refnet.activations.kinds import Hinge
from refnet.activations.logistic import logistic, logistic_curvature, logistic_slope
from refnet.activations.parameter import Floats, Parameter
from refnet.activations.special import ndtr
from refnet.activations.tails import computed_as
from refnet.activations.tails import gated as tails


class GELU(Hinge):
    """σ(x) = x Φ(x), with Φ the normal distribution function (Hendrycks and Gimpel, 2016).

    Φ′ is the density φ, and φ′ = −xφ, so σ′ = Φ + xφ and σ″ = (2 − x²)φ.
    """

    end_slopes = (0.0, 1.0)
    centre = 0.0

    @computed_as(tails.gelu)
    def value(self, x: Floats) -> Floats:
        return x * ndtr(x)

    @computed_as(tails.gelu_slope)
    def slope(self, x: Floats) -> Floats:
        return ndtr(x) + x * _normal_density(x)

    @computed_as(tails.gelu_curvature)
    def curvature(self, x: Floats) -> Floats:
        density = _normal_density(x)
        return 2 * density - x * (x * density)


def _normal_density(x: Floats) -> Floats:
    return (1 / math.sqrt(2 * math.pi)) * np.exp(-0.5 * x * x)


class SiLU(Hinge):
    """σ(x) = x s(x), with s the logistic function (Elfwing, Uchibe and Doya, 2017)."""

    end_slopes = (0.0, 1.0)
    centre = 0.0

    @computed_as(tails.silu)
    def value(self, x: Floats) -> Floats:
        return x * logistic(x)

    @computed_as(tails.silu_slope)
    def slope(self, x: Floats) -> Floats:
        return logistic(x) + x * logistic_slope(x)

    @computed_as(tails.silu_curvature)
    def curvature(self, x: Floats) -> Floats:
        return 2 * logistic_slope(x) + x * logistic_curvature(x)

    difference = computed_as(tails.silu_difference)(Hinge.difference)


class QuickGELU(Hinge):
    """σ(x) = x s(βx) = SiLU(βx)/β. At β = 1.702 it is near GELU (Hendrycks and Gimpel, 2016).

    With β trained it is Swish (Ramachandran, Zoph and Le, 2017).
    """

    name = "quick-gelu"
    beta = Parameter(1.702, positive=True)
    end_slopes = (0.0, 1.0)
    centre = 0.0

    @computed_as(tails.quick_gelu)
    def value(self, x: Floats) -> Floats:
        return x * logistic(self.beta * x)

    def slope(self, x: Floats) -> Floats:
        return SiLU().slope(self.beta * x)

    def curvature(self, x: Floats) -> Floats:
        return self.beta * SiLU().curvature(self.beta * x)

    @computed_as(tails.quick_gelu_in_beta)
    def d_beta(self, x: Floats) -> Floats:
        return x * (x * logistic_slope(-self.beta * np.abs(x)))


class GELUTanh(Hinge):
    """σ(x) = x [1 + tanh(√(2/π) (x + 0.044715 x³))]/2 (Hendrycks and Gimpel, 2016).

    Since (1 + tanh y)/2 = s(2y), the gate is the logistic function of a cubic z(x).
    So G′ = s′ z′ and G″ = s″ z′² + s′ z″.
    """

    name = "gelu-tanh"
    end_slopes = (0.0, 1.0)
    centre = 0.0

    @computed_as(tails.gelu_tanh)
    def value(self, x: Floats) -> Floats:
        return x * logistic(self.logit(x)[0])

    @computed_as(tails.gelu_tanh_slope)
    def slope(self, x: Floats) -> Floats:
        z, rate, _ = self.logit(x)
        return logistic(z) + x * (logistic_slope(z) * rate)

    @computed_as(tails.gelu_tanh_curvature)
    def curvature(self, x: Floats) -> Floats:
        x = -np.abs(x)  # σ″ is even
        z, rate, bend = self.logit(x)
        gate_curvature = logistic_curvature(z) * rate * rate + logistic_slope(z) * bend
        return 2 * logistic_slope(z) * rate + x * gate_curvature

    def logit(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        """z, z′ and z″. The gate is flat long before 100, and x³ must not overflow."""
        x, linear = np.clip(x, -100.0, 100.0), 2 * math.sqrt(2 / math.pi)
        cubic, square = 0.044715 * linear, x * x
        return x * (linear + cubic * square), linear + 3 * cubic * square, 6 * cubic * x


class Mish(Hinge):
    """σ(x) = x G(x) with G = tanh(ln(1 + eˣ)) (Misra, 2019).

    tanh(ln y) = (y² − 1)/(y² + 1), so with s = 1/(1 + eˣ) the gate is G = (1 − s²)/(1 + s²).
    The slope of ln(1 + eˣ) is 1 − s, so G′ = (1 − G²)(1 − s) and G″ = G′ [s − 2G (1 − s)].
    """

    end_slopes = (0.0, 1.0)

    @computed_as(tails.mish)
    def value(self, x: Floats) -> Floats:
        return x * self._gate(x)

    @computed_as(tails.mish_slope)
    def slope(self, x: Floats) -> Floats:
        return self._gate(x) + x * self._gate_slope(x)

    @computed_as(tails.mish_curvature)
    def curvature(self, x: Floats) -> Floats:
        s = logistic(-x)
        return self._gate_slope(x) * (2 + x * (s - 2 * self._gate(x) * (1 - s)))

    def _gate(self, x: Floats) -> Floats:
        s = logistic(-x)
        return logistic(x) * (1 + s) / (1 + s * s)  # logistic(x) is 1 − s

    def _gate_slope(self, x: Floats) -> Floats:
        s = logistic(-x)
        return 4 * s * s * logistic(x) / ((1 + s * s) * (1 + s * s))

    def _gate_gap(self, x: Floats, right: Array) -> Floats:
        """G − 1 on the right and G on the left."""
        s = logistic(-x)
        return np.where(right, -2 * s * s / (1 + s * s), self._gate(x))

    @computed_as(tails.mish_gap)
    def gap(self, x: Floats, right: Array) -> Floats:
        return x * self._gate_gap(x, right)

    @computed_as(tails.mish_gap_slope)
    def gap_slope(self, x: Floats, right: Array) -> Floats:
        return self._gate_gap(x, right) + x * self._gate_slope(x)

    difference = computed_as(tails.mish_difference)(Hinge.difference)

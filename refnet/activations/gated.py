"""GELU, SiLU and Mish: hinges of the form σ(x) = x G(x), where the gate G rises from 0 to 1.

The product rule gives σ′ = G + x G′ and σ″ = 2G′ + x G″ for all of them. Each dips below zero
left of the origin, so none is monotonic, and their bells go negative.
"""

import math

import numpy as np

from refnet.activations.kinds import Hinge
from refnet.activations.logistic import logistic, logistic_curvature, logistic_slope
from refnet.activations.parameter import Floats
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

    gap = computed_as(tails.mish_gap)(Hinge.gap)
    gap_slope = computed_as(tails.mish_gap_slope)(Hinge.gap_slope)
    difference = computed_as(tails.mish_difference)(Hinge.difference)

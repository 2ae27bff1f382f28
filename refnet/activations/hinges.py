"""ReLU, and the two hinges that round off its corner: ELU and softplus."""

import numpy as np

from refnet.activations.kinds import Hinge
from refnet.activations.logistic import logistic, logistic_slope, softplus
from refnet.activations.parameter import Floats
from refnet.activations.tails import computed_as
from refnet.activations.tails import hinges as tails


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
        return np.where(x > 0, x, np.expm1(np.minimum(x, 0.0)))

    def slope(self, x: Floats) -> Floats:
        return np.exp(np.minimum(x, 0.0))

    def curvature(self, x: Floats) -> Floats:
        return np.where(x > 0, 0.0, np.exp(np.minimum(x, 0.0)))

    def kinks(self) -> tuple[float, ...]:
        return (0.0,)

    gap = computed_as(tails.elu_gap)(Hinge.gap)
    gap_slope = computed_as(tails.elu_gap_slope)(Hinge.gap_slope)


class Softplus(Hinge):
    """σ(x) = ln(1 + eˣ), whose slope is the logistic function (Dugas and others, 2001)."""

    end_slopes = (0.0, 1.0)
    centre = 0.0

    def value(self, x: Floats) -> Floats:
        return softplus(x)

    def slope(self, x: Floats) -> Floats:
        return logistic(x)

    def curvature(self, x: Floats) -> Floats:
        return logistic_slope(x)

    difference = computed_as(tails.softplus_difference)(Hinge.difference)

"""Hinges made of polynomial pieces, other than ReLU itself."""

import numpy as np

from refnet._support.arrays import Array
from refnet.activations.kinds import Hinge
from refnet.activations.parameter import Floats, Number, Parameter


class LeakyReLU(Hinge):
    """σ(x) = x for x > 0, else αx, with α the `negative_slope` (Maas, Hannun and Ng, 2013).

    That is αx + (1 − α) max(x, 0), so its bell is ReLU's, whatever α is.
    """

    name = "leaky-relu"
    negative_slope = Parameter(0.01)
    only_scale = ("negative_slope",)
    centre = 0.0

    @property
    def end_slopes(self) -> tuple[Number, Number]:
        return self.negative_slope, 1.0

    def value(self, x: Floats) -> Floats:
        return np.where(x > 0, x, self.negative_slope * x)

    def slope(self, x: Floats) -> Floats:
        return np.where(x > 0, 1.0, self.negative_slope)

    def curvature(self, x: Floats) -> Floats:
        return np.zeros_like(x)

    def d_negative_slope(self, x: Floats) -> Floats:
        return np.minimum(x, 0.0)

    def kinks(self) -> tuple[float, ...]:
        return (0.0,)

    def gap(self, x: Floats, right: Array) -> Floats:
        return (1 - self.negative_slope) * np.maximum(np.where(right, -x, x), 0.0)

    needs_float64 = False


class PReLU(LeakyReLU):
    """The leaky ReLU whose units each learn their own α (He, Zhang, Ren and Sun, 2015)."""

    negative_slope = Parameter(0.25, trained=True)


class Hardswish(Hinge):
    """σ(x) = x (x + 3)/6 on [−3, 3], with 0 before and x after (Howard and others, 2019)."""

    end_slopes = (0.0, 1.0)
    centre = 0.0

    def value(self, x: Floats) -> Floats:
        return np.where(x > 3, x, np.maximum(x, -3.0) * np.maximum(x + 3, 0.0) / 6)

    def slope(self, x: Floats) -> Floats:
        return np.where(x > 3, 1.0, np.where(x > -3, (x + 1.5) / 3, 0.0))

    def curvature(self, x: Floats) -> Floats:
        return np.where((x > -3) & (x <= 3), 1 / 3, 0.0)

    def kinks(self) -> tuple[float, ...]:
        return (-3.0, 3.0)

    def difference(self, u: Floats, order: int) -> Floats:
        """Where all three terms lie on the parabola, the bell is level at ⅓."""
        return np.where(u > -2, 0.0 if order else 1 / 3, super().difference(u, order))

    needs_float64 = False


class SparsePlus(Hinge):
    """σ(x) = (x + 1)²/4 on [−1, 1], with 0 before and x after (Blondel, Martins, Niculae, 2020)."""

    name = "sparse-plus"
    end_slopes = (0.0, 1.0)
    centre = 0.0

    def value(self, x: Floats) -> Floats:
        climb = np.clip(x + 1, 0.0, 2.0)
        return np.where(x > 1, x, climb * climb / 4)

    def slope(self, x: Floats) -> Floats:
        return np.clip(x + 1, 0.0, 2.0) / 2

    def curvature(self, x: Floats) -> Floats:
        return np.where((x > -1) & (x <= 1), 0.5, 0.0)

    def kinks(self) -> tuple[float, ...]:
        return (-1.0, 1.0)

    needs_float64 = False

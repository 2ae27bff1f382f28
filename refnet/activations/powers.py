"""The identity, the rectified power, and the finite difference that makes a bell of a power."""

from fractions import Fraction
from math import comb, factorial

import numpy as np

from refnet.activations.base import Activation
from refnet.activations.parameter import Floats, Parameter
from refnet.activations.term_sizes import TermSizes

TOP_DEGREE = 8  # of a bell


class Linear(Activation):
    """σ(x) = x, for an output layer. It has no bell: every difference of it is constant."""

    def value(self, x: Floats) -> Floats:
        return x

    def slope(self, x: Floats) -> Floats:
        return np.ones_like(x)

    def curvature(self, x: Floats) -> Floats:
        return np.zeros_like(x)

    def term_sizes(self, x: Floats, eps: float) -> TermSizes:
        return TermSizes(0.0)

    needs_float64 = False


class RePU(Activation):
    """σ(x) = x^q for x > 0, else 0: the rectified power unit (Li, Tang and Yu, 2020).

    At q = 1 it is ReLU. Since x^q = e^(q ln x), its derivative in q is x^q ln x, which tends to
    0 with x.
    """

    q = Parameter(2.0, minimum=1.0)

    def value(self, x: Floats) -> Floats:
        return np.maximum(x, 0.0) ** self.q

    def slope(self, x: Floats) -> Floats:
        return np.where(x > 0, self.q * np.abs(x) ** (self.q - 1), 0.0)

    def curvature(self, x: Floats) -> Floats:
        # Taken whole, x^(q−2) overflows at tiny x, and at q = 1 that would give 0 · ∞.
        root = np.abs(x) ** (self.q / 2 - 1)
        return np.where(x > 0, self.q * (self.q - 1) * root * root, 0.0)

    def d_q(self, x: Floats) -> Floats:
        return np.where(x > 0, self.value(x) * np.log(np.abs(x)), 0.0)

    def kinks(self) -> tuple[float, ...]:
        return (0.0,)

    def term_sizes(self, x: Floats, eps: float) -> TermSizes:
        """x^q = exp(q ln x) magnifies the rounding of q and of the logarithm."""
        magnification = 1 + self.q * np.abs(np.log(np.where(x > 0, x, 1))) / 4
        return TermSizes(0.0, 1.0, 0.0, {"q": self(x) * magnification}, magnification)

    needs_float64 = False


def stencil(degree: int) -> list[tuple[Fraction, Fraction]]:
    """The weight and the shift of each term of the nAI paper's equation (3.2)."""
    return [
        (Fraction((-1) ** i * comb(degree + 1, i), factorial(degree)), Fraction(degree + 1, 2) - i)
        for i in range(degree + 2)
    ]


def knots(degree: int) -> list[float]:
    return [float(-shift) for _, shift in stencil(degree)]

"""Shrinkage: the identity with what is near 0 taken away.

Both ends have slope 1, so a second difference has area 0, and there is no bell.
"""

import numpy as np

from refnet.activations.base import Activation, ascending
from refnet.activations.logistic import sech_squared
from refnet.activations.parameter import Floats, Parameter
from refnet.activations.primitives import primitive


class Softshrink(Activation):
    """σ(x) = x moved towards 0 by λ, and 0 on [−λ, λ] (Donoho and Johnstone, 1994)."""

    lambd = Parameter(0.5, minimum=0.0)

    def value(self, x: Floats) -> Floats:
        return x - np.clip(x, -self.lambd, self.lambd)

    def slope(self, x: Floats) -> Floats:
        return np.where((x > -self.lambd) & (x <= self.lambd), 0.0, 1.0)

    def curvature(self, x: Floats) -> Floats:
        return np.zeros_like(x)

    def d_lambd(self, x: Floats) -> Floats:
        return -np.sign(x) * self.slope(x)

    def kinks(self) -> tuple[float, ...]:
        return ascending(-self.lambd, self.lambd)

    needs_float64 = False


class Hardshrink(Activation):
    """σ(x) = 0 on [−λ, λ], else x (Donoho and Johnstone, 1994).

    λ moves only the two jumps, so the derivative in it is 0, and training leaves it alone.
    """

    lambd = Parameter(0.5, minimum=0.0)

    def value(self, x: Floats) -> Floats:
        return np.where(np.abs(x) > self.lambd, x, 0.0)

    def slope(self, x: Floats) -> Floats:
        return np.where(np.abs(x) > self.lambd, 1.0, 0.0)

    def curvature(self, x: Floats) -> Floats:
        return np.zeros_like(x)

    def d_lambd(self, x: Floats) -> Floats:
        return np.zeros_like(x)

    def kinks(self) -> tuple[float, ...]:
        return ascending(-self.lambd, self.lambd)

    needs_float64 = False


class Tanhshrink(Activation):
    """σ(x) = x − tanh x, with σ′ = tanh² x (Collobert, Kavukcuoglu and Farabet's Torch7, 2011)."""

    def value(self, x: Floats) -> Floats:
        return x_minus_tanh(x)

    def slope(self, x: Floats) -> Floats:
        # Squaring doubles the error of a library's tanh, which is largest near ±1.
        return np.where(np.abs(x) < 1, np.tanh(x) * np.tanh(x), 1 - sech_squared(x))

    def curvature(self, x: Floats) -> Floats:
        return 2 * np.tanh(x) * sech_squared(x)

    needs_float64 = False


@primitive
def x_minus_tanh(x: Floats) -> Floats:
    """x − tanh x. That form cancels near 0, where the result is x³/3.

    Lambert's continued fraction is tanh x = x/(1 + t), with t = x²/(3 + x²/(5 + …)).
    So the difference is x t/(1 + t), and twelve levels give t to rounding for |x| < 2.
    """
    t = np.zeros_like(x)
    for odd in range(25, 1, -2):
        t = x * x / (odd + t)
    return np.where(np.abs(x) < 2, x * (t / (1 + t)), x - np.tanh(x))

"""Shrinkage: the identity with what is near 0 taken away.

Both ends have slope 1, so a second difference has area 0, and there is no bell.
"""

import numpy as np

from refnet.activations.base import Activation, ascending
from refnet.activations.parameter import Floats, Parameter
from refnet.activations.sigmoidals import Tanh
from refnet.activations.tails import computed_as
from refnet.activations.tails import sigmoidals as tails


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


class Tanhshrink(Activation):
    """σ(x) = x − tanh x, with σ′ = tanh² x (Collobert, Kavukcuoglu and Farabet's Torch7, 2011)."""

    @computed_as(tails.tanhshrink)
    def value(self, x: Floats) -> Floats:
        return x - np.tanh(x)

    @computed_as(tails.tanhshrink_slope)
    def slope(self, x: Floats) -> Floats:
        return np.tanh(x) * np.tanh(x)

    def curvature(self, x: Floats) -> Floats:
        return -Tanh().curvature(x)

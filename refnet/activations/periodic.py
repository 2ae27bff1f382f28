"""Activations that repeat. Neither has a bell, since neither has an asymptote."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from refnet._support.arrays import Array
from refnet.activations.base import Activation
from refnet.activations.parameter import Floats, Number, Parameter
from refnet.activations.primitives import primitive

FIRST_FREQUENCY = 30  # ω₀ of Sitzmann et al.
DEEPEST_SIREN = 6  # hidden layers; each multiplies a squared gradient by about 1.2


class Sine(Activation):
    """σ(x) = sin ωx, for signals with fine detail (Sitzmann et al., 2020)."""

    omega = Parameter(1.0, positive=True)

    def value(self, x: Floats) -> Floats:
        return np.sin(angle(self.omega, x))

    def slope(self, x: Floats) -> Floats:
        return self.omega * np.cos(angle(self.omega, x))

    def curvature(self, x: Floats) -> Floats:
        return -self.omega * self.omega * np.sin(angle(self.omega, x))

    def d_omega(self, x: Floats) -> Floats:
        return x * np.cos(angle(self.omega, x))

    def initial_layers(
        self, sizes: Sequence[int], rng: np.random.Generator
    ) -> list[tuple[Array, Array]] | None:
        """The start of the paper's SIREN, for inputs within about ±1.

        The first layer makes waves of many frequencies and phases. Their mean square is ½, so
        later weights have variance 2/inputs, which keeps ωx about standard normal. The outputs
        start small. That is slightly chaotic, so a deep network is left to `mlp`.
        """
        if len(sizes) - 2 > DEEPEST_SIREN:
            return None
        layers = []
        for i, (inputs, units) in enumerate(pairwise(sizes[:-1])):
            bound = FIRST_FREQUENCY / inputs if i == 0 else np.sqrt(6 / inputs)
            weights = rng.uniform(-bound, bound, (inputs, units))
            phases = rng.uniform(-np.pi, np.pi, units) if i == 0 else np.zeros(units)
            layers.append((weights / self.omega, phases / self.omega))
        bound = np.sqrt(6 / sizes[-2]) / FIRST_FREQUENCY
        return [*layers, (rng.uniform(-bound, bound, tuple(sizes[-2:])), np.zeros(sizes[-1]))]


class Snake(Activation):
    """σ(x) = x + sin²(αx)/α, a rising line with a ripple (Ziyin, Hartwig and Ueda, 2020)."""

    alpha = Parameter(1.0, positive=True)

    def value(self, x: Floats) -> Floats:
        sine = np.sin(angle(self.alpha, x))
        return x + sine * (sine / self.alpha)

    def slope(self, x: Floats) -> Floats:
        # This is 1 + sin 2αx, which would lose its digits where it touches 0.
        return (np.sin(angle(self.alpha, x)) + np.cos(angle(self.alpha, x))) ** 2

    def curvature(self, x: Floats) -> Floats:
        return 2 * self.alpha * np.cos(angle(2 * self.alpha, x))

    def d_alpha(self, x: Floats) -> Floats:
        ripple = np.sin(angle(self.alpha, x)) / self.alpha
        return 2 * ripple * (x * np.cos(angle(self.alpha, x)) - ripple / 2)


@primitive
def angle(frequency: Number, x: Floats) -> Floats:
    """frequency · x. If that overflows, one rounding of x is many turns, so any angle is right."""
    product = frequency * x
    return np.where(np.isinf(product) & np.isfinite(x), 0.0, product)

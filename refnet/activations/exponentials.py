"""The exponential and the Gaussian. Neither has a bell: one has no asymptote, one no climb."""

import numpy as np

from refnet.activations.base import Activation
from refnet.activations.parameter import Floats
from refnet.activations.primitives import times_exp


class Exponential(Activation):
    """σ(x) = eˣ, for an output that must be positive (Nelder and Wedderburn, 1972)."""

    def value(self, x: Floats) -> Floats:
        return np.exp(x)

    slope = curvature = value

    needs_float64 = False


class Gaussian(Activation):
    """σ(x) = e^(−x²), the radial basis function (Broomhead and Lowe, 1988)."""

    def value(self, x: Floats) -> Floats:
        return np.exp(-x * x)

    def slope(self, x: Floats) -> Floats:
        return -2 * times_exp(x, -x * x)

    def curvature(self, x: Floats) -> Floats:
        x = np.clip(x, -30.0, 30.0)  # it is 0 by then, and x² must not overflow
        return times_exp(4 * x * x - 2, -x * x)

    needs_float64 = False

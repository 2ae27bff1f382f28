"""The exponential and the Gaussian. Neither has a bell: one has no asymptote, one no climb."""

import numpy as np

from refnet.activations.base import Activation
from refnet.activations.parameter import Floats
from refnet.activations.tails import computed_as
from refnet.activations.tails import exponentials as tails


class Exponential(Activation):
    """σ(x) = eˣ, for an output that must be positive (Nelder and Wedderburn, 1972)."""

    def value(self, x: Floats) -> Floats:
        return np.exp(x)

    slope = curvature = value


class Gaussian(Activation):
    """σ(x) = e^(−x²), the radial basis function (Broomhead and Lowe, 1988)."""

    def value(self, x: Floats) -> Floats:
        return np.exp(-x * x)

    @computed_as(tails.gaussian_slope)
    def slope(self, x: Floats) -> Floats:
        return -2 * (x * np.exp(-x * x))

    @computed_as(tails.gaussian_curvature)
    def curvature(self, x: Floats) -> Floats:
        gaussian = np.exp(-x * x)
        return 4 * (x * (x * gaussian)) - 2 * gaussian

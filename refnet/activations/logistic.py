"""The logistic function s(z) = 1 / (1 + e⁻ᶻ), from which most smooth activations are made."""

import numpy as np

from refnet.activations.parameter import Floats, Number
from refnet.activations.special import expit
from refnet.activations.tails import computed_as
from refnet.activations.tails import logistic as tails


@computed_as(tails.logistic)
def logistic(z: Floats) -> Floats:
    """s(z), which SciPy calls `expit`."""
    return expit(z)


@computed_as(tails.logistic_slope)
def logistic_slope(z: Floats) -> Floats:
    """s′ = s (1 − s)."""
    s = logistic(z)
    return s * (1 - s)


@computed_as(tails.logistic_curvature)
def logistic_curvature(z: Floats) -> Floats:
    """s″ = s′ (1 − 2s)."""
    return logistic_slope(z) * (1 - 2 * logistic(z))


@computed_as(tails.softplus)
def softplus(z: Floats) -> Floats:
    """ln(1 + eᶻ), the integral of s."""
    return np.logaddexp(0.0, z)


@computed_as(tails.window)
def window(z: Floats, h: Number) -> Floats:
    """w(z) = s(z + h) − s(z − h) for h ≥ 0: a smooth window of half-width h."""
    return logistic(z + h) - logistic(z - h)


@computed_as(tails.window_slope)
def window_slope(z: Floats, h: Number) -> Floats:
    """w′(z)."""
    return logistic_slope(z + h) - logistic_slope(z - h)

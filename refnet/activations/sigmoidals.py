"""The smooth sigmoidals: tanh, the logistic sigmoid, softsign and log-exp."""

import numpy as np

from refnet.activations.kinds import Sigmoidal
from refnet.activations.logistic import (
    logistic,
    logistic_curvature,
    logistic_slope,
    softplus,
    window,
    window_slope,
)
from refnet.activations.parameter import Floats, Number, Parameter
from refnet.activations.tails import algebraic, computed_as
from refnet.activations.tails import sigmoidals as tails


class Tanh(Sigmoidal):
    """σ(x) = tanh x, with σ′(x) = 1 − tanh² x."""

    limits = (-1.0, 1.0)
    centre = 0.0

    def value(self, x: Floats) -> Floats:
        return np.tanh(x)

    @computed_as(tails.tanh_slope)
    def slope(self, x: Floats) -> Floats:
        return 1 - np.tanh(x) * np.tanh(x)

    @computed_as(tails.tanh_curvature)
    def curvature(self, x: Floats) -> Floats:
        return -2 * np.tanh(x) * (1 - np.tanh(x) * np.tanh(x))

    difference = computed_as(tails.tanh_difference)(Sigmoidal.difference)


class Sigmoid(Sigmoidal):
    """σ(x) = s(βx) = 1 / (1 + e^(−βx)).

    By the chain rule σ′ = β s′(βx) = β σ (1 − σ). The barycentric paper leaves out that β.
    """

    beta = Parameter(1.0, positive=True)
    limits = (0.0, 1.0)
    centre = 0.0

    def value(self, x: Floats) -> Floats:
        return logistic(self.beta * x)

    def slope(self, x: Floats) -> Floats:
        return self.beta * logistic_slope(self.beta * x)

    def curvature(self, x: Floats) -> Floats:
        return self.beta * (self.beta * logistic_curvature(self.beta * x))

    def d_beta(self, x: Floats) -> Floats:
        return x * logistic_slope(self.beta * x)

    difference = computed_as(tails.sigmoid_difference)(Sigmoidal.difference)


class Softsign(Sigmoidal):
    """σ(x) = x / (1 + |x|), with σ′ = 1 / (1 + |x|)² (Elliott, 1993)."""

    limits = (-1.0, 1.0)
    centre = 0.0

    def value(self, x: Floats) -> Floats:
        return x / (1 + np.abs(x))

    def slope(self, x: Floats) -> Floats:
        inverse: Floats = 1 / (1 + np.abs(x))
        return inverse * inverse

    def curvature(self, x: Floats) -> Floats:
        return np.where(x > 0, -2.0, 2.0) * self.slope(x) / (1 + np.abs(x))

    def kinks(self) -> tuple[float, ...]:
        return (0.0,)

    difference = computed_as(algebraic.softsign_difference)(Sigmoidal.difference)


class LogExp(Sigmoidal):
    """σ(x) = 1 − ln[(1 + e^(a−cx+b)) / (1 + e^(a−cx−b))] / 2b (Piękniewski and Rybicki).

    With z = cx − a this is F(z) = [softplus(z + b) − softplus(z − b)] / 2b: the mean of the
    logistic function s over [z − b, z + b]. So it is centred at x = a/c, F(−z) = 1 − F(z), and
    F′(z) is the logistic window of half-width b, over 2b.
    """

    a = Parameter(0.0)
    b = Parameter(1.0, positive=True)
    c = Parameter(1.0, positive=True)
    limits = (0.0, 1.0)

    @property
    def centre(self) -> Number | None:
        return self.a / self.c

    def value(self, x: Floats) -> Floats:
        z = self._z(x)
        left_half = _mean_logistic(-np.abs(z), self.b)
        return np.where(z > 0, 1 - left_half, left_half)

    def slope(self, x: Floats) -> Floats:
        return self.c * self._density(x)

    def curvature(self, x: Floats) -> Floats:
        return self.c * (self.c * window_slope(self._z(x), self.b) / (2 * self.b))

    def d_a(self, x: Floats) -> Floats:
        return -self._density(x)

    def d_c(self, x: Floats) -> Floats:
        return x * self._density(x)

    def d_b(self, x: Floats) -> Floats:
        z = self._z(x)
        return -np.sign(z) * _mean_logistic_in_b(-np.abs(z), self.b)

    def _z(self, x: Floats) -> Floats:
        return self.c * x - self.a

    def _density(self, x: Floats) -> Floats:
        return window(-np.abs(self._z(x)), self.b) / (2 * self.b)


@computed_as(tails.mean_logistic)
def _mean_logistic(z: Floats, b: Number) -> Floats:
    """F(z) for z ≤ 0."""
    return (softplus(z + b) - softplus(z - b)) / (2 * b)


@computed_as(tails.mean_logistic_in_b)
def _mean_logistic_in_b(z: Floats, b: Number) -> Floats:
    """∂F/∂b = [(s(z + b) + s(z − b))/2 − F(z)] / b for z ≤ 0. It is odd in z."""
    return ((logistic(z + b) + logistic(z - b)) / 2 - _mean_logistic(z, b)) / b

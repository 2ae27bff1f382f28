"""The smooth sigmoidals: tanh, the logistic sigmoid and log-exp."""

from typing import Any

import numpy as np
from scipy.special import roots_legendre

from refnet.activations.kinds import Sigmoidal
from refnet.activations.logistic import (
    logistic,
    logistic_curvature,
    logistic_slope,
    window,
    window_curvature,
    window_slope,
)
from refnet.activations.parameter import Parameter
from refnet.arrays import Array


class Tanh(Sigmoidal):
    """σ(x) = tanh x, with σ′(x) = 1 − tanh² x.

    That form is 0 from |x| ≈ 19 on, where the true slope is 1e-16 and falling.
    But tanh x = 2s(2x) − 1 for the logistic function s, so the slope is 4s′(2x), which keeps every
    digit, and tanh(u+1) − tanh(u−1) is twice the logistic window of half-width 2, read at 2u.
    """

    limits = (-1.0, 1.0)
    centre = 0.0

    def value(self, x: Array) -> Array:
        return np.tanh(x)

    def slope(self, x: Array) -> Array:
        return 4 * logistic_slope(2 * x)

    def curvature(self, x: Array) -> Array:
        return 8 * logistic_curvature(2 * x)

    def difference(self, u: Array) -> Array:
        return 2 * window(2 * u, 2.0)

    def difference_slope(self, u: Array) -> Array:
        return 4 * window_slope(2 * u, 2.0)

    def difference_curvature(self, u: Array) -> Array:
        return 8 * window_curvature(2 * u, 2.0)


class Sigmoid(Sigmoidal):
    """σ(x) = s(βx) = 1 / (1 + e^(−βx)).

    By the chain rule σ′ = β s′(βx) = β σ (1 − σ). The barycentric paper leaves out that β.
    """

    beta = Parameter(1.0, positive=True)
    limits = (0.0, 1.0)
    centre = 0.0

    def value(self, x: Array) -> Array:
        return logistic(self.beta * x)

    def slope(self, x: Array) -> Array:
        return self.beta * logistic_slope(self.beta * x)

    def curvature(self, x: Array) -> Array:
        return self.beta * (self.beta * logistic_curvature(self.beta * x))

    def d_beta(self, x: Array) -> Array:
        return x * logistic_slope(self.beta * x)

    def difference(self, u: Array) -> Array:
        return window(self.beta * u, self.beta)

    def difference_slope(self, u: Array) -> Array:
        return self.beta * window_slope(self.beta * u, self.beta)

    def difference_curvature(self, u: Array) -> Array:
        return self.beta * (self.beta * window_curvature(self.beta * u, self.beta))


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
    def centre(self) -> Any:
        return self.a / self.c

    def value(self, x: Array) -> Array:
        z = self._z(x)
        left_half = self._left_half(-np.abs(z))
        return np.where(z > 0, 1 - left_half, left_half)

    def slope(self, x: Array) -> Array:
        return self.c * self._density(x)

    def curvature(self, x: Array) -> Array:
        return self.c * (self.c * window_slope(self._z(x), self.b) / (2 * self.b))

    def d_a(self, x: Array) -> Array:
        return -self._density(x)

    def d_c(self, x: Array) -> Array:
        return x * self._density(x)

    def d_b(self, x: Array) -> Array:
        """∂F/∂b = [(s(z + b) + s(z − b))/2 − F(z)] / b, which is odd in z.

        The bracket is the error of the trapezoid rule for the mean of s, so it cancels unless b
        is large. Integrating by parts twice turns it into (b/4) ∫₋₁¹ (1 − t²) s″(z + bt) dt, which
        does not, and 16 Gauss points give that integral to rounding for b ≤ 2.
        """
        z, b = -np.abs(self._z(x)), self.b
        wide = ((logistic(z + b) + logistic(z - b)) / 2 - self._left_half(z)) / b
        rule = zip(*roots_legendre(16), strict=True)
        narrow = b / 4 * sum(w * (1 - t * t) * logistic_curvature(z + b * t) for t, w in rule)
        return -np.sign(self._z(x)) * np.where(b <= 2, narrow, wide)

    def _z(self, x: Array) -> Array:
        return self.c * x - self.a

    def _density(self, x: Array) -> Array:
        return window(self._z(x), self.b) / (2 * self.b)

    def _left_half(self, z: Array) -> Array:
        """F(z) for z ≤ 0, where the two logarithms join into one that does not cancel."""
        b = self.b
        excess = np.exp(z + b) * -np.expm1(-2 * b) * logistic(b - z)
        return np.where(z + b < 700, np.log1p(excess), z + b) / (2 * b)

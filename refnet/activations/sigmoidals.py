"""The smooth sigmoidals: tanh, the logistic sigmoid and log-exp."""

import numpy as np
from numpy.polynomial.legendre import leggauss

from refnet.activations.kinds import Sigmoidal
from refnet.activations.logistic import (
    logistic,
    logistic_curvature,
    logistic_slope,
    window,
    window_curvature,
    window_slope,
)
from refnet.activations.parameter import Floats, Number, Parameter

_GAUSS_RULE = leggauss(16)


class Tanh(Sigmoidal):
    """σ(x) = tanh x, with σ′(x) = 1 − tanh² x.

    That form is 0 from |x| ≈ 19 on, where the true slope is 1e-16 and falling.
    But tanh x = 2s(2x) − 1 for the logistic function s, so the slope is 4s′(2x), which keeps every
    digit, and tanh(u+1) − tanh(u−1) is twice the logistic window of half-width 2, read at 2u.
    """

    limits = (-1.0, 1.0)
    centre = 0.0

    def value(self, x: Floats) -> Floats:
        return np.tanh(x)

    def slope(self, x: Floats) -> Floats:
        return 4 * logistic_slope(2 * x)

    def curvature(self, x: Floats) -> Floats:
        return 8 * logistic_curvature(2 * x)

    def difference(self, u: Floats, order: int) -> Floats:
        return 2 * _logistic_difference(u, 2.0, order)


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

    def difference(self, u: Floats, order: int) -> Floats:
        return _logistic_difference(u, self.beta, order)


def _logistic_difference(u: Floats, beta: Number, order: int) -> Floats:
    """s(β(u+1)) − s(β(u−1)) is a window at βu, and each derivative brings a factor β."""
    if order == 0:
        return window(beta * u, beta)
    if order == 1:
        return beta * window_slope(beta * u, beta)
    return beta * (beta * window_curvature(beta * u, beta))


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
        left_half = self._left_half(-np.abs(z))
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
        """∂F/∂b = [(s(z + b) + s(z − b))/2 − F(z)] / b, which is odd in z.

        The bracket is the error of the trapezoid rule for the mean of s, so it cancels unless b
        is large. Integrating by parts twice turns it into (b/4) ∫₋₁¹ (1 − t²) s″(z + bt) dt, which
        does not, and 16 Gauss points give that integral to rounding for b ≤ 2.
        """
        z, b = -np.abs(self._z(x)), self.b
        wide = ((logistic(z + b) + logistic(z - b)) / 2 - self._left_half(z)) / b
        rule = zip(*_GAUSS_RULE, strict=True)
        narrow = b / 4 * sum(w * (1 - t * t) * logistic_curvature(z + b * t) for t, w in rule)
        return -np.sign(self._z(x)) * np.where(b <= 2, narrow, wide)

    def _z(self, x: Floats) -> Floats:
        return self.c * x - self.a

    def _density(self, x: Floats) -> Floats:
        return window(self._z(x), self.b) / (2 * self.b)

    def _left_half(self, z: Floats) -> Floats:
        """F(z) for z ≤ 0, where the two logarithms join into one that does not cancel."""
        b = self.b
        excess = np.exp(z + b) * -np.expm1(-2 * b) * logistic(b - z)
        return np.where(z + b < 700, np.log1p(excess), z + b) / (2 * b)

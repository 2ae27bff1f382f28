"""The smooth sigmoidals: tanh, the logistic sigmoid, softsign and log-exp."""

from functools import cache

import numpy as np

from refnet.activations.algebraic import softsign_tail
from refnet.activations.kinds import Sigmoidal
from refnet.activations.logistic import (
    logistic,
    logistic_curvature,
    logistic_slope,
    sech_squared,
    window,
    window_curvature,
    window_slope,
)
from refnet.activations.parameter import Floats, Number, Parameter
from refnet.activations.primitives import primitive
from refnet.activations.term_sizes import TermSizes, gate_reach


class Tanh(Sigmoidal):
    """σ(x) = tanh x, with σ′ = 1 − tanh² x = sech² x (LeCun, Bottou, Orr and Müller, 1998)."""

    limits = (-1.0, 1.0)
    centre = 0.0

    def value(self, x: Floats) -> Floats:
        return np.tanh(x)

    def slope(self, x: Floats) -> Floats:
        return sech_squared(x)

    def curvature(self, x: Floats) -> Floats:
        return -2 * np.tanh(x) * sech_squared(x)

    def difference(self, u: Floats, order: int) -> Floats:
        return 2 * _logistic_difference(u, 2.0, order)  # tanh x = 2s(2x) − 1

    needs_float64 = False


class Sigmoid(Sigmoidal):
    """σ(x) = s(βx) = 1 / (1 + e^(−βx)) (Rumelhart, Hinton and Williams, 1986).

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

    needs_float64 = False


def _logistic_difference(u: Floats, beta: Number, order: int) -> Floats:
    """s(β(u+1)) − s(β(u−1)) is a window at βu, and each derivative brings a factor β."""
    if order == 0:
        return window(beta * u, beta)
    if order == 1:
        return beta * window_slope(beta * u, beta)
    return beta * (beta * window_curvature(beta * u, beta))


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

    def difference(self, u: Floats, order: int) -> Floats:
        return np.where(u < -1, softsign_tail(u, order), super().difference(u, order))

    needs_float64 = False


class LogExp(Sigmoidal):
    """σ(x) = 1 − ln[(1 + e^(a−cx+b)) / (1 + e^(a−cx−b))] / 2b.

    It is due to Piękniewski and Rybicki (2004). With z = cx − a it is
    F(z) = [softplus(z + b) − softplus(z − b)] / 2b: the mean of the logistic function s over
    [z − b, z + b]. So it is centred at x = a/c, F(−z) = 1 − F(z), and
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
        left_half = mean_logistic(-np.abs(z), self.b)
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
        return -np.sign(z) * mean_logistic_in_b(-np.abs(z), self.b)

    def _z(self, x: Floats) -> Floats:
        return self.c * x - self.a

    def _density(self, x: Floats) -> Floats:
        return window(-np.abs(self._z(x)), self.b) / (2 * self.b)

    def term_sizes(self, x: Floats, eps: float) -> TermSizes:
        """A difference of two softplus values, over 2b."""
        value, slope = (
            1 + (1 + np.abs(self.a) + self.c * size) / self.b
            for size in (np.abs(x), gate_reach(x, eps))
        )
        return TermSizes(value, self.c, slope, {"a": value, "b": value * (1 + 1 / self.b)})

    needs_float64 = False


@primitive
def mean_logistic(z: Floats, b: Number) -> Floats:
    """F(z) = [softplus(z + b) − softplus(z − b)] / 2b, for z ≤ 0.

    The two logarithms join into one that does not cancel.
    """
    excess = np.exp(z + b) * -np.expm1(-2 * b) * logistic(b - z)
    return np.where(excess < np.inf, np.log1p(excess), z + b) / (2 * b)


@primitive
def mean_logistic_in_b(z: Floats, b: Number) -> Floats:
    """∂F/∂b = [(s(z + b) + s(z − b))/2 − F(z)] / b, for z ≤ 0. It is odd in z.

    The bracket is the trapezoid rule's error for the mean of s, so it cancels unless b is large.
    Integrating by parts twice turns it into (b/4) ∫₋₁¹ (1 − t²) s″(z + bt) dt, which does not,
    and 16 Gauss points give that integral to rounding for b ≤ 2.
    """
    wide = ((logistic(z + b) + logistic(z - b)) / 2 - mean_logistic(z, b)) / b
    narrow = b / 4 * sum(w * (1 - t * t) * logistic_curvature(z + b * t) for t, w in _gauss_rule())
    return np.where(b <= 2, narrow, wide)


@cache
def _gauss_rule() -> list[tuple[float, float]]:
    return list(zip(*np.polynomial.legendre.leggauss(16), strict=True))

"""ReLU, and the hinges that round off its corner: the families of ELU and of softplus."""

import math

import numpy as np

from refnet._support.arrays import Array
from refnet.activations.algebraic import squareplus_tail, squareplus_tail_in_b
from refnet.activations.kinds import Hinge
from refnet.activations.logistic import logistic, logistic_curvature, logistic_slope, softplus
from refnet.activations.parameter import Floats, Parameter
from refnet.activations.primitives import finite, times_exp
from refnet.activations.term_sizes import TermSizes, gate_reach


class ReLU(Hinge):
    """σ(x) = max(x, 0) (Nair and Hinton, 2010). Its slope at 0 is the one from the left, 0.

    Its bell is a tent. Any hinge with σ(x) − σ(−x) = x has an even bell, since the stencil
    removes the x.
    """

    end_slopes = (0.0, 1.0)
    centre = 0.0

    def value(self, x: Floats) -> Floats:
        return np.maximum(x, 0.0)

    def slope(self, x: Floats) -> Floats:
        return (x > 0).astype(np.float64)

    def curvature(self, x: Floats) -> Floats:
        return np.zeros_like(x)

    def kinks(self) -> tuple[float, ...]:
        return (0.0,)

    def term_sizes(self, x: Floats, eps: float) -> TermSizes:
        return TermSizes(0.0)

    needs_float64 = False


class ELU(Hinge):
    """σ(x) = x for x > 0, else eˣ − 1 (Clevert, Unterthiner and Hochreiter, 2015).

    eˣ − 1 cancels near 0, so it is `expm1`. The slope on the left is eˣ. Rebuilt from the
    output as σ(x) + 1 it would be 0 from x = −38 on.
    """

    end_slopes = (0.0, 1.0)

    def value(self, x: Floats) -> Floats:
        return np.where(x > 0, x, np.expm1(np.minimum(x, 0.0)))

    def slope(self, x: Floats) -> Floats:
        return np.exp(np.minimum(x, 0.0))

    def curvature(self, x: Floats) -> Floats:
        return np.where(x > 0, 0.0, np.exp(np.minimum(x, 0.0)))

    def kinks(self) -> tuple[float, ...]:
        return (0.0,)

    def gap(self, x: Floats, right: Array) -> Floats:
        """σ(x) − x on the right and σ(x) + 1 on the left."""
        below, above = np.minimum(x, 0.0), np.maximum(x, 0.0)
        return np.where(right, self.value(below) - below, self.slope(below) + above)

    def gap_slope(self, x: Floats, right: Array) -> Floats:
        """On the right σ′ − 1, which is σ itself left of 0."""
        return np.where(right, self.value(np.minimum(x, 0.0)), self.slope(x))

    needs_float64 = False


class SELU(Hinge):
    """σ(x) = λx for x > 0, else λα (eˣ − 1) (Klambauer, Unterthiner, Mayr and Hochreiter, 2017).

    λ and α are the pair for which a standard normal input gives mean 0 and variance 1.
    """

    SCALE = 1.0507009873554805  # λ
    DEPTH = 1.7580993408473768  # λα
    end_slopes = (0.0, SCALE)

    def value(self, x: Floats) -> Floats:
        return np.where(x > 0, self.SCALE * x, self.DEPTH * np.expm1(np.minimum(x, 0.0)))

    def slope(self, x: Floats) -> Floats:
        return np.where(x > 0, self.SCALE, self.curvature(x))

    def curvature(self, x: Floats) -> Floats:
        return self.DEPTH * ELU().curvature(x)

    def kinks(self) -> tuple[float, ...]:
        return (0.0,)

    def gap(self, x: Floats, right: Array) -> Floats:
        """σ(x) − λx on the right and σ(x) + λα on the left."""
        below, above = np.minimum(x, 0.0), np.maximum(x, 0.0)
        left = self.DEPTH * np.exp(below) + self.SCALE * above
        return np.where(right, self.value(below) - self.SCALE * below, left)

    needs_float64 = False


class CELU(Hinge):
    """σ(x) = x for x > 0, else α (eᶻ − 1) at z = x/α (Barron, 2017).

    It is ELU with both axes stretched by α, so its slope is continuous at any α.
    """

    alpha = Parameter(1.0, positive=True)
    end_slopes = (0.0, 1.0)

    def value(self, x: Floats) -> Floats:
        return np.where(x > 0, x, self.alpha * np.expm1(self._z(x)))

    def slope(self, x: Floats) -> Floats:
        return np.exp(self._z(x))

    def curvature(self, x: Floats) -> Floats:
        return np.where(x > 0, 0.0, self.slope(x) / self.alpha)

    def d_alpha(self, x: Floats) -> Floats:
        z = self._z(x)
        return np.expm1(z) - z * np.exp(z)

    def kinks(self) -> tuple[float, ...]:
        return (0.0,)

    def _z(self, x: Floats) -> Floats:
        return finite(np.minimum(x, 0.0) / self.alpha)

    def gap(self, x: Floats, right: Array) -> Floats:
        return self.alpha * ELU().gap(x / self.alpha, right)

    def parameter_gap(self, name: str, x: Floats, right: Array) -> Floats:
        """∂σ/∂α on the right, and ∂σ/∂α + 1 = (1 − z) eᶻ on the left."""
        z = self._z(x)
        return np.where(right, self.d_alpha(x), times_exp(1 - z, z))

    needs_float64 = False


class Softplus(Hinge):
    """σ(x) = ln(1 + eˣ), whose slope is the logistic function (Dugas and others, 2001)."""

    end_slopes = (0.0, 1.0)
    centre = 0.0

    def value(self, x: Floats) -> Floats:
        return softplus(x)

    def slope(self, x: Floats) -> Floats:
        return logistic(x)

    def curvature(self, x: Floats) -> Floats:
        return logistic_slope(x)

    def difference(self, u: Floats, order: int) -> Floats:
        """The three logarithms of the bell join into one:

        ln[(1 + e^(u+1))(1 + e^(u−1)) / (1 + eᵘ)²] = ln(1 + κ s′(u)), with κ = e − 2 + 1/e.
        """
        kappa = 4 * math.sinh(0.5) ** 2
        if order == 0:
            return np.log1p(kappa * logistic_slope(u))
        if order == 1:
            return kappa * logistic_curvature(u) / (1 + kappa * logistic_slope(u))
        return super().difference(u, order)

    needs_float64 = False


class LogSigmoid(Hinge):
    """σ(x) = ln s(x) = −softplus(−x), the log-likelihood of logistic regression (Cox, 1958).

    It is also x − softplus(x), and a second difference removes the x.
    """

    end_slopes = (1.0, 0.0)
    centre = 0.0

    def value(self, x: Floats) -> Floats:
        return -softplus(-x)

    def slope(self, x: Floats) -> Floats:
        return logistic(-x)

    def curvature(self, x: Floats) -> Floats:
        return -logistic_slope(x)

    def difference(self, u: Floats, order: int) -> Floats:
        return -Softplus().difference(u, order)

    needs_float64 = False


class Squareplus(Hinge):
    """σ(x) = (x + r)/2 with r = √(x² + b): a softplus that needs no exponential (Barron, 2021).

    On the left x + r cancels, by enough to matter in training. Since (r − |x|)(r + |x|) = b,
    σ is also max(x, 0) + b / 2(r + |x|). Then σ′ = σ/r, σ″ = b/2r³ and ∂σ/∂b = 1/4r.
    """

    b = Parameter(4.0, positive=True)
    end_slopes = (0.0, 1.0)
    centre = 0.0

    def value(self, x: Floats) -> Floats:
        return np.maximum(x, 0.0) + self.b / 2 / (self._root(x) + np.abs(x))

    def slope(self, x: Floats) -> Floats:
        return self.value(x) / self._root(x)

    def curvature(self, x: Floats) -> Floats:
        r = self._root(x)
        return self.b / 2 / r / r / r

    def d_b(self, x: Floats) -> Floats:
        return 0.25 / self._root(x)

    def _root(self, x: Floats) -> Floats:
        return np.hypot(x, np.sqrt(self.b))

    def difference(self, u: Floats, order: int) -> Floats:
        is_tail = u * u + (self.b - 1) >= 0
        return np.where(is_tail, squareplus_tail(u, self.b, order), super().difference(u, order))

    def parameter_difference(self, name: str, u: Floats) -> Floats:
        is_tail = u * u + (self.b - 1) >= 0
        near = super().parameter_difference(name, u)
        return np.where(is_tail, squareplus_tail_in_b(u, self.b), near)

    def term_sizes(self, x: Floats, eps: float) -> TermSizes:
        return TermSizes(1 + np.abs(x), slope_height=1 + gate_reach(x, eps))

    needs_float64 = False

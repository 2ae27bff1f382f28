"""Sigmoidals made of polynomial pieces.

The threshold, the semilinear and the semiquadratic are the distribution functions of a point, a
uniform density and a triangular density. The others are the semilinear, moved and stretched.
"""

import numpy as np

from refnet._support.arrays import Array
from refnet.activations.base import ascending
from refnet.activations.kinds import Sigmoidal
from refnet.activations.parameter import Floats, Number, Parameter
from refnet.activations.term_sizes import TermSizes, gate_reach


class Threshold(Sigmoidal):
    """σ(x) = 1 for x > 0, else 0 (McCulloch and Pitts, 1943). No gradient passes through it."""

    limits = (0.0, 1.0)
    trainable = False

    def value(self, x: Floats) -> Floats:
        return (x > 0).astype(np.float64)

    def slope(self, x: Floats) -> Floats:
        return np.zeros_like(x)

    def curvature(self, x: Floats) -> Floats:
        return np.zeros_like(x)

    def kinks(self) -> tuple[float, ...]:
        return (0.0,)

    def term_sizes(self, x: Floats, eps: float) -> TermSizes:
        return TermSizes(0.0)

    needs_float64 = False


class Ramp(Sigmoidal):
    """A climb from 0 to 1 over [a − Δ, a + Δ], of the form σ(x) = F((x − a)/Δ).

    Whatever F is, the chain rule gives ∂σ/∂a = −σ′ and ∂σ/∂Δ = −σ′ · (x − a)/Δ.
    """

    a = Parameter(0.0)
    delta = Parameter(1.0, positive=True)
    limits = (0.0, 1.0)

    @property
    def centre(self) -> Number | None:
        return self.a

    def d_a(self, x: Floats) -> Floats:
        return -self.slope(x)

    def d_delta(self, x: Floats) -> Floats:
        return -self.slope(x) * (self._offset(x) / self.delta)

    def _offset(self, x: Floats) -> Floats:
        """x − a, held to [−Δ, Δ]."""
        return np.clip(x - self.a, -self.delta, self.delta)

    def _climbing(self, x: Floats) -> Array:
        """True on (a − Δ, a + Δ]: each end belongs to the piece on its left."""
        return (x > self.a - self.delta) & (x <= self.a + self.delta)


class Semilinear(Ramp):
    """σ(x) = (x − a + Δ) / 2Δ on [a − Δ, a + Δ], with 0 before and 1 after.

    It is one of the transfer functions of Piękniewski and Rybicki (2004).
    """

    delta = Parameter(2.0, positive=True)

    def value(self, x: Floats) -> Floats:
        return (self._offset(x) + self.delta) / (2 * self.delta)

    def slope(self, x: Floats) -> Floats:
        return np.where(self._climbing(x), 0.5 / self.delta, 0.0)

    def curvature(self, x: Floats) -> Floats:
        return np.zeros_like(x)

    def kinks(self) -> tuple[float, ...]:
        return ascending(self.a - self.delta, self.a + self.delta)

    def term_sizes(self, x: Floats, eps: float) -> TermSizes:
        value, slope = (
            1 + (np.abs(self.a) + size) / self.delta for size in (np.abs(x), gate_reach(x, eps))
        )
        in_parameter = dict.fromkeys(self.params, value / self.delta)
        return TermSizes(value, 1 / self.delta, slope, in_parameter)

    needs_float64 = False


class Semiquadratic(Ramp):
    """Two parabolas that meet at x = a, from 0 to 1 (Piękniewski and Rybicki, 2004).

    With h = 1 − |x − a|/Δ, the height of the triangle relative to its peak, σ is h²/2 left of a
    and 1 − h²/2 right of it. So σ′ = h/Δ and σ″ = ±1/Δ².
    """

    delta = Parameter(4.0, positive=True)

    def value(self, x: Floats) -> Floats:
        corner = self._height(x) ** 2 / 2
        return np.where(x > self.a, 1 - corner, corner)

    def slope(self, x: Floats) -> Floats:
        return self._height(x) / self.delta

    def curvature(self, x: Floats) -> Floats:
        bend = np.where(x > self.a, -1.0, 1.0) / self.delta / self.delta
        return np.where(self._climbing(x), bend, 0.0)

    def kinks(self) -> tuple[float, ...]:
        return ascending(self.a - self.delta, self.a, self.a + self.delta)

    def _height(self, x: Floats) -> Floats:
        return (self.delta - np.abs(self._offset(x))) / self.delta

    def term_sizes(self, x: Floats, eps: float) -> TermSizes:
        height, rate = (1 + np.abs(self.a) / self.delta) ** 2, 1 / self.delta
        return TermSizes(height, rate, in_parameter=dict.fromkeys(self.params, height * rate))

    needs_float64 = False


class ReLU6(Sigmoidal):
    """σ(x) = x held to [0, 6] (Krizhevsky, 2010)."""

    limits = (0.0, 6.0)
    centre = 3.0

    def value(self, x: Floats) -> Floats:
        return np.clip(x, 0.0, 6.0)

    def slope(self, x: Floats) -> Floats:
        return np.where((x > 0) & (x <= 6), 1.0, 0.0)

    def curvature(self, x: Floats) -> Floats:
        return np.zeros_like(x)

    def kinks(self) -> tuple[float, ...]:
        return (0.0, 6.0)

    needs_float64 = False


class Hardtanh(Sigmoidal):
    """σ(x) = x held to [−1, 1] (Collobert, 2004)."""

    limits = (-1.0, 1.0)
    centre = 0.0

    def value(self, x: Floats) -> Floats:
        return np.clip(x, -1.0, 1.0)

    def slope(self, x: Floats) -> Floats:
        return np.where((x > -1) & (x <= 1), 1.0, 0.0)

    def curvature(self, x: Floats) -> Floats:
        return np.zeros_like(x)

    def kinks(self) -> tuple[float, ...]:
        return (-1.0, 1.0)

    needs_float64 = False


class Hardsigmoid(Sigmoidal):
    """σ(x) = (x + 3)/6 held to [0, 1] (Howard and others, 2019)."""

    limits = (0.0, 1.0)
    centre = 0.0

    def value(self, x: Floats) -> Floats:
        return np.clip(x + 3, 0.0, 6.0) / 6

    def slope(self, x: Floats) -> Floats:
        return np.where((x > -3) & (x <= 3), 1 / 6, 0.0)

    def curvature(self, x: Floats) -> Floats:
        return np.zeros_like(x)

    def kinks(self) -> tuple[float, ...]:
        return (-3.0, 3.0)

    needs_float64 = False

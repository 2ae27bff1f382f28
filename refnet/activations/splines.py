"""Centred B-splines, and the bell that blends two of them.

The B-spline of degree k is the bell of the rectified power x₊ᵏ, the paper's equation (3.2):

    Sₖ(u) = (1/k!) Σᵢ (−1)ⁱ C(k+1, i) (u + (k+1)/2 − i)₊ᵏ,    i = 0 … k+1.

It is even, has mass 1, and is 0 for |u| ≥ (k+1)/2.
"""

import numpy as np

from refnet.activations.base import ascending
from refnet.activations.bells import Bell, Term
from refnet.activations.parameter import Floats, Number, Parameter
from refnet.activations.powers import TOP_DEGREE, RePU, knots, stencil
from refnet.activations.tails import computed_as
from refnet.activations.tails import splines as tails

Q_RANGE = (1.0, float(TOP_DEGREE))
QUANTITIES = ("value", "slope", "curvature")  # by the order of the derivative


def power_terms(degree: Number, q: Number, scale: Number = 1.0) -> list[Term]:
    """Equation (3.2) with power q. Where `degree` is an array, surplus terms have weight 0."""
    degrees = np.asarray(degree, dtype=np.intp)
    table = np.zeros((TOP_DEGREE + 1, TOP_DEGREE + 2, 2))
    for k in np.unique(degrees).tolist():
        table[k, : k + 2] = stencil(k)
    return [
        Term(scale * table[degrees, i, 0], table[degrees, i, 1], RePU(q=q))
        for i in range(degrees.max() + 2)
    ]


def power_difference(quantity: str, degree: Number, q: Number, u: Floats) -> Floats:
    """The sum of those terms, with `RePU`'s value, slope, curvature or d_q in each."""
    terms = (w * getattr(f, quantity)(u + shift) for w, shift, f in power_terms(degree, q))
    return sum(terms, start=np.zeros(()))


@computed_as(tails.spline)
def spline(degree: Number, u: Floats, order: int = 0) -> Floats:
    """Sₖ(u) or its derivative of that order, for a degree k or an array of degrees."""
    return power_difference(QUANTITIES[order], degree, degree, u)


@computed_as(tails.spline_step)
def _spline_step(degree: Number, u: Floats) -> Floats:
    return spline(degree + 1, u) - spline(degree, u)


class SplineBell(Bell):
    """g = (1 − t) Sₖ + t Sₖ₊₁, with k = ⌊q⌋ and t = q − k.

    It equals `b-repu` at whole q. In between it still has mass 1, is never negative and moves
    continuously with q, none of which holds for `b-repu`; so this is the bell to train q on.
    ∂g/∂q = Sₖ₊₁ − Sₖ, taken from the right at whole q, and from the left at q = 8.
    """

    name = "b-spline"
    q = Parameter(2.0, minimum=Q_RANGE[0], maximum=Q_RANGE[1], per_unit=True)

    def unit_value(self, u: Floats) -> Floats:
        return self._blend(u, order=0)

    def unit_slope(self, u: Floats) -> Floats:
        return self._blend(u, order=1)

    def unit_curvature(self, u: Floats) -> Floats:
        return self._blend(u, order=2)

    def unit_parameter_slope(self, name: str, u: Floats) -> Floats:
        return _spline_step(self._split()[0], u)

    def unit_kinks(self) -> tuple[float, ...]:
        k, _ = self._split()
        # Both sets, even at whole q: ∂g/∂q always holds both splines.
        return ascending(knots(int(k)), knots(int(k) + 1))

    def shifted_terms(self) -> list[Term]:
        k, t = self._split()
        return power_terms(k, k, 1 - t) + power_terms(k + 1, k + 1, t)

    def _split(self) -> tuple[Number, Number]:
        k = np.minimum(np.floor(self.q), TOP_DEGREE - 1)
        return k, self.q - k

    def _blend(self, u: Floats, order: int) -> Floats:
        k, t = self._split()
        return (1 - t) * spline(k, u, order) + t * spline(k + 1, u, order)

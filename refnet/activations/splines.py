"""Centred B-splines, and the bell that blends two of them.

The B-spline of degree k is the bell of the rectified power x₊ᵏ, the paper's equation (3.2):

    Sₖ(u) = (1/k!) Σᵢ (−1)ⁱ C(k+1, i) (u + (k+1)/2 − i)₊ᵏ,    i = 0 … k+1.

It is even, has mass 1, and is 0 for |u| ≥ (k+1)/2. In floating point that sum cancels. But between
knots it is just a polynomial, so we add it up once in exact fractions, and evaluate the result.
"""

from collections.abc import Collection
from fractions import Fraction
from functools import cache
from math import comb

import numpy as np

from refnet._support.arrays import Array
from refnet.activations.base import ascending
from refnet.activations.bells import Bell, Term
from refnet.activations.parameter import Floats, Number, Parameter
from refnet.activations.powers import TOP_DEGREE, RePU, knots, stencil
from refnet.activations.primitives import anywhere, entry, primitive

Q_RANGE = (1.0, float(TOP_DEGREE))

# Knots are multiples of ½. Piece j of the left half is (−(j+1)/2, −j/2], and the last one lies
# outside every spline.
_PIECES = TOP_DEGREE + 2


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
        return spline_step(self._split()[0], u)

    def unit_kinks(self) -> tuple[float, ...]:
        k, _ = self._split()
        # Both sets, even at whole q: ∂g/∂q always holds both splines.
        return ascending(knots(int(k)), knots(int(k) + 1))

    def shifted_terms(self) -> list[Term]:
        k, t = self._split()
        return power_terms(k, k, 1 - t) + power_terms(k + 1, k + 1, t)

    def parameter_terms(self, name: str) -> list[Term] | None:
        k, _ = self._split()
        return power_terms(k, k, -1) + power_terms(k + 1, k + 1) if name == "q" else None

    def unit_support(self, varying: Collection[str]) -> Number | None:
        return self._split()[0] / 2 + 1

    def _split(self) -> tuple[Number, Number]:
        k = np.minimum(np.floor(self.q), TOP_DEGREE - 1)
        return k, self.q - k

    def _blend(self, u: Floats, order: int) -> Floats:
        k, t = self._split()
        return (1 - t) * spline(k, u, order) + t * spline(k + 1, u, order)

    needs_float64 = False


@primitive
def spline(degree: Number, u: Floats, order: int) -> Floats:
    """Sₖ(u) or its derivative of that order, for a degree k or an array of degrees."""
    left_half = _evaluate_pieces(_spline_table(int(order)), degree, u)
    return -np.sign(u) * left_half if order % 2 else left_half


@primitive
def spline_step(degree: Number, u: Floats) -> Floats:
    """Sₖ₊₁(u) − Sₖ(u). Neighbouring splines are close, so they too are subtracted exactly."""
    return _evaluate_pieces(_step_table(), degree, u)


def _evaluate_pieces(table: Floats, degree: Number, u: Floats) -> Floats:
    """The piecewise polynomial table[:, degree] at −|u|, by Horner's rule."""
    distance = np.fmin(np.abs(u), (_PIECES - 1) / 2)
    piece = np.floor(2 * distance)
    t = (piece + 1) / 2 - distance
    result = np.zeros_like(t)
    for k in range(1, table.shape[1]):
        if anywhere(degree == k):
            total = np.zeros_like(t)
            for coefficients in table[k + 1 :: -1, k]:
                total = total * t + entry(coefficients, piece)
            result = np.where(degree == k, total, result)
    return result


@cache
def _exact_coefficients() -> Array:
    """Entry [p, k, j] is the coefficient of tᵖ in Sₖ on piece j, with t measured from its start."""
    table = np.zeros((TOP_DEGREE + 1, TOP_DEGREE + 1, _PIECES), dtype=object)
    for k in range(1, TOP_DEGREE + 1):
        for weight, shift in stencil(k):
            for j in range(int(2 * shift)):  # the pieces on which this term is switched on
                start = shift - Fraction(j + 1, 2)
                for p in range(k + 1):  # the binomial theorem, for (start + t)ᵏ
                    table[p, k, j] += weight * comb(k, p) * start ** (k - p)
    return table


@cache
def _spline_table(order: int) -> Floats:
    table = _exact_coefficients()
    for _ in range(order):
        table = np.array([p * table[p] for p in range(1, len(table))])
    return table.astype(np.float64)


@cache
def _step_table() -> Floats:
    return np.diff(_exact_coefficients(), axis=1).astype(np.float64)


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

"""B-splines without the cancellation of equation (3.2).

Between knots the sum is just a polynomial, so we add it up once in exact fractions, and evaluate
the polynomial that results.
"""

from fractions import Fraction
from functools import cache
from math import comb

import numpy as np

from refnet._support.arrays import Array
from refnet.activations.parameter import Floats, Number
from refnet.activations.powers import TOP_DEGREE, stencil
from refnet.activations.tails import is_traced

# Knots are multiples of ½. Piece j of the left half is (−(j+1)/2, −j/2], and the last one lies
# outside every spline.
_PIECES = TOP_DEGREE + 2


def spline(degree: Number, u: Floats, order: int = 0) -> Floats:
    values = _evaluate_pieces(_spline_table(order), degree, u)
    return -np.sign(u) * values if order % 2 else values


def spline_step(degree: Number, u: Floats) -> Floats:
    return _evaluate_pieces(_step_table(), degree, u)


def possible(degree: Number) -> list[int]:
    """The values that a degree, or an array of them, holds. A symbol may hold any."""
    return [*range(1, TOP_DEGREE + 1)] if is_traced(degree) else [*map(int, np.unique(degree))]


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
    """Sₖ₊₁ − Sₖ. Neighbouring splines are close, so they too are subtracted exactly."""
    return np.diff(_exact_coefficients(), axis=1).astype(np.float64)


def _evaluate_pieces(table: Floats, degree: Number, u: Floats) -> Floats:
    """The piecewise polynomial table[:, degree] at −|u|, by Horner's rule."""
    distance = np.fmin(np.abs(u), (_PIECES - 1) / 2)
    piece = np.floor(2 * distance)
    t = (piece + 1) / 2 - distance
    if is_traced(u):  # a traced formula cannot index a table, so it compares with each place
        degrees = [k for k in possible(degree) if k < table.shape[1]]
        by_degree = [
            np.polyval([_choose(row, piece) for row in table[k + 1 :: -1, k]], t) for k in degrees
        ]
        return np.select([degree == k for k in degrees], by_degree)
    entry = (degree * _PIECES + piece).astype(np.intp)
    total = np.zeros_like(t)
    for coefficients in table[int(np.max(degree)) + 1 :: -1]:
        total = total * t + coefficients.take(entry)
    return total


def _choose(row: Floats, place: Floats) -> Number:
    used = np.flatnonzero(row)
    return np.select([place == j for j in used], list(row[used])) if len(used) else 0.0

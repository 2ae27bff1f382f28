"""The bell of x₊^q past its last knot, where equation (3.2) is a tiny remainder of huge terms.

A difference of order m+1 is a mean of the derivative of that order, weighted by Sₘ, so out there

    g(u) = P(q) ∫ Sₘ(t) (u − t)^(q−m−1) dt,    P(q) = q(q−1)…(q−m) / m!,

where nothing cancels. P(q) is negative for m − 1 < q < m: the bell has a negative tail.
"""

from functools import cache
from math import factorial
from typing import Any

import numpy as np
from numpy.polynomial.legendre import leggauss

from refnet.activations.parameter import Floats
from refnet.activations.powers import RePU, knots, stencil
from refnet.activations.tails import anywhere
from refnet.activations.tails.splines import possible, spline

# The integral takes over this far past the last knot, clear of its singularity at t = u.
_TAIL_MARGIN = 1.0
_GAUSS_POINTS = 10
_ORDERS = {"value": 0, "slope": 1, "curvature": 2}


def by_region(bell: Any, quantity: str, u: Floats) -> Floats:
    """Send each point to the form that is accurate there: the spline, the sum or the tail."""
    degree = np.ceil(bell.q)
    # At whole q the tail is 0, but it starts to grow as soon as q moves.
    whole = (degree == bell.q) & (quantity != "d_q")
    result = np.zeros_like(u)
    if quantity != "d_q" and anywhere(whole):
        result = np.where(whole, _as_spline(quantity, degree, u), result)
    if not anywhere(~whole):
        return result
    q = bell.q + np.zeros_like(u)
    for m in possible(degree):
        chosen = (degree == m) & ~whole
        reach = (m + 1) / 2
        near = chosen & (u > -reach) & (u <= reach + _TAIL_MARGIN)
        far = chosen & (u > reach + _TAIL_MARGIN) & (u < np.inf)
        for region, form in ((near, _as_sum), (far, _as_tail)):
            if anywhere(region):
                result[region] = form(quantity, m, q[region], u[region])
    return result


def stretch(bell: Any, u: Floats) -> Floats:
    return by_region(bell, "stretch", u)


def _as_spline(quantity: str, degree: Floats, u: Floats) -> Floats:
    if quantity == "stretch":
        return spline(degree, u) + np.where(np.isinf(u), 0.0, u) * spline(degree, u, order=1)
    return spline(degree, u, _ORDERS[quantity])


def _as_sum(quantity: str, m: int, q: Floats, u: Floats) -> Floats:
    """Equation (3.2) as written. Among the knots its terms are of modest size."""
    if quantity == "stretch":
        return _as_sum("value", m, q, u) + u * _as_sum("slope", m, q, u)
    term = getattr(RePU().with_unchecked(q=q), quantity)
    return sum(
        (float(weight) * term(u + float(shift)) for weight, shift in stencil(m)), start=np.zeros(())
    )


def _as_tail(quantity: str, m: int, q: Floats, u: Floats) -> Floats:
    """The integral form, differentiated under the integral sign."""
    p = q - m - 1
    # P(q) and, by the product rule, P′(q).
    factor, factor_slope = np.full_like(q, 1 / factorial(m)), np.zeros_like(q)
    for j in range(m + 1):
        factor, factor_slope = factor * (q - j), factor_slope * (q - j) + factor

    total = np.zeros_like(u)
    for t, weight in zip(*_spline_rule(m), strict=True):
        reach = u - t
        match quantity:
            case "value":
                multiplier = factor
            case "slope":
                multiplier = factor * p / reach
            case "curvature":
                multiplier = factor * p * (p - 1) / reach / reach
            case "stretch":  # 1 + pu/(u − t), without its cancellation when p is near −1
                multiplier = factor * (q - m + p * t / reach)
            case _:
                multiplier = factor_slope + factor * np.log(reach)
        total += weight * multiplier * reach**p
    return total


@cache
def _spline_rule(m: int) -> tuple[Floats, Floats]:
    """Nodes and weights for ∫ Sₘ(t) f(t) dt: a Gauss rule between each pair of knots."""
    nodes, weights = leggauss(_GAUSS_POINTS)
    t = np.concatenate([knot + (nodes + 1) / 2 for knot in knots(m)[:-1]])
    return t, np.tile(weights / 2, m + 1) * spline(m, t)

"""The bell of the rectified power at any real q: the paper's equation (3.2), with m = ⌈q⌉.

    g(u) = (1/m!) Σᵢ (−1)ⁱ C(m+1, i) (u + (m+1)/2 − i)₊^q,    i = 0 … m+1.

This is the (m+1)-th difference of x₊^q. At whole q it is the B-spline Sₘ. At other q it does not
end at its last knot, but goes on in a negative tail.

Out there the sum is a tiny remainder of huge terms. But a difference of order m+1 is a mean of
the derivative of that order, weighted by Sₘ, so

    g(u) = P(q) ∫ Sₘ(t) (u − t)^(q−m−1) dt,    P(q) = q(q−1)…(q−m) / m!,

where nothing cancels. P(q) is negative for m − 1 < q < m, which is why the tail is.
"""

from collections.abc import Collection
from functools import cache
from math import factorial

import numpy as np

from refnet.activations.base import ascending
from refnet.activations.bells import Bell, Term
from refnet.activations.parameter import Floats, Number, Parameter
from refnet.activations.powers import TOP_DEGREE, RePU, knots, stencil
from refnet.activations.primitives import anywhere, primitive
from refnet.activations.splines import Q_RANGE, power_terms, spline

# The integral takes over this far past the last knot, clear of its singularity at t = u.
_TAIL_MARGIN = 1.0
_GAUSS_POINTS = 10
_QUANTITIES = ("value", "slope", "curvature")  # by the order of the derivative


class RePUBell(Bell):
    """The bell of x₊^q, as the paper defines it. Its derivative in q holds m = ⌈q⌉ fixed.

    Only at whole q is it a true bell. In between its mass is 0, and it jumps as q passes an
    integer. To train q, use `b-spline`.
    """

    name = "b-repu"
    q = Parameter(2.0, minimum=Q_RANGE[0], maximum=Q_RANGE[1], per_unit=True)

    def unit_value(self, u: Floats) -> Floats:
        return power_bell(self.q, u, 0)

    def unit_slope(self, u: Floats) -> Floats:
        return power_bell(self.q, u, 1)

    def unit_curvature(self, u: Floats) -> Floats:
        return power_bell(self.q, u, 2)

    def unit_parameter_slope(self, name: str, u: Floats) -> Floats:
        return power_bell_in_q(self.q, u)

    def unit_stretch(self, u: Floats) -> Floats:
        return power_bell_stretch(self.q, u)

    def unit_kinks(self) -> tuple[float, ...]:
        return ascending(knots(int(np.ceil(self.q))))

    def shifted_terms(self) -> list[Term]:
        return power_terms(np.ceil(self.q), self.q)

    def unit_support(self, varying: Collection[str]) -> Number | None:
        return None if "q" in varying or np.any(self.q % 1) else (self.q + 1) / 2

    def own_error(self, variable: str) -> tuple[float, float]:
        return (1e-9, 1e-10) if variable == "q" or self.q % 1 else (0.0, 0.0)

    needs_float64 = True  # among the knots the sum loses up to six digits, unless q is whole


@primitive
def power_bell(q: Number, u: Floats, order: int) -> Floats:
    """g(u), or its derivative of that order."""
    return _by_region(_QUANTITIES[int(order)], q, u)


@primitive
def power_bell_in_q(q: Number, u: Floats) -> Floats:
    """∂g/∂q, with m held fixed."""
    return _by_region("d_q", q, u)


@primitive
def power_bell_stretch(q: Number, u: Floats) -> Floats:
    """g + u g′, whose two terms cancel in the tail."""
    return _by_region("stretch", q, u)


def _by_region(quantity: str, q: Number, u: Floats) -> Floats:
    """Send each point to the form that is accurate there: the spline, the sum or the tail."""
    degree = np.ceil(q)
    # At whole q the tail is 0, but it starts to grow as soon as q moves.
    whole = (degree == q) & (quantity != "d_q")
    result = np.zeros_like(u)
    if quantity != "d_q" and anywhere(whole):
        result = np.where(whole, _as_spline(quantity, degree, u), result)
    if not anywhere(~whole):
        return result
    powers = q + np.zeros_like(u)
    for m in range(1, TOP_DEGREE + 1):
        if not anywhere(degree == m):
            continue
        chosen = (degree == m) & ~whole
        reach = (m + 1) / 2
        near = chosen & (u > -reach) & (u <= reach + _TAIL_MARGIN)
        far = chosen & (u > reach + _TAIL_MARGIN) & (u < np.inf)
        for region, form in ((near, _as_sum), (far, _as_tail)):
            if anywhere(region):
                result[region] = form(quantity, m, powers[region], u[region])
    return result


def _as_spline(quantity: str, degree: Number, u: Floats) -> Floats:
    if quantity == "stretch":
        return spline(degree, u, 0) + np.where(np.isinf(u), 0.0, u) * spline(degree, u, 1)
    return spline(degree, u, _QUANTITIES.index(quantity))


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
    nodes, weights = np.polynomial.legendre.leggauss(_GAUSS_POINTS)
    t = np.concatenate([knot + (nodes + 1) / 2 for knot in knots(m)[:-1]])
    return t, np.tile(weights / 2, m + 1) * spline(m, t, 0)

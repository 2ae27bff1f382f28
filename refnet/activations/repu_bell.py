"""The bell of the rectified power at any real q: the paper's equation (3.2), with m = ⌈q⌉.

    g(u) = (1/m!) Σᵢ (−1)ⁱ C(m+1, i) (u + (m+1)/2 − i)₊^q,    i = 0 … m+1.

This is the (m+1)-th difference of x₊^q. At whole q it is the B-spline Sₘ. At other q it does not
end at its last knot, but goes on in a negative tail.
"""

import numpy as np

from refnet.activations.base import ascending
from refnet.activations.bells import Bell, Term
from refnet.activations.parameter import Floats, Parameter
from refnet.activations.powers import knots
from refnet.activations.splines import Q_RANGE, power_difference, power_terms
from refnet.activations.tails import computed_as
from refnet.activations.tails import repu_bell as tails


class RePUBell(Bell):
    """The bell of x₊^q, as the paper defines it. Its derivative in q holds m = ⌈q⌉ fixed.

    Only at whole q is it a true bell. In between its mass is 0, and it jumps as q passes an
    integer. To train q, use `b-spline`.
    """

    name = "b-repu"
    q = Parameter(2.0, minimum=Q_RANGE[0], maximum=Q_RANGE[1], per_unit=True)
    needs_float64 = True  # among the knots the sum loses up to six digits, unless q is whole

    def unit_value(self, u: Floats) -> Floats:
        return self._evaluate_unit("value", u)

    def unit_slope(self, u: Floats) -> Floats:
        return self._evaluate_unit("slope", u)

    def unit_curvature(self, u: Floats) -> Floats:
        return self._evaluate_unit("curvature", u)

    def unit_parameter_slope(self, name: str, u: Floats) -> Floats:
        return self._evaluate_unit("d_q", u)

    def unit_kinks(self) -> tuple[float, ...]:
        return ascending(knots(int(np.ceil(self.q))))

    def shifted_terms(self) -> list[Term]:
        return power_terms(np.ceil(self.q), self.q)

    @computed_as(tails.by_region)
    def _evaluate_unit(self, quantity: str, u: Floats) -> Floats:
        return power_difference(quantity, np.ceil(self.q), self.q, u)

    unit_stretch = computed_as(tails.stretch)(Bell.unit_stretch)

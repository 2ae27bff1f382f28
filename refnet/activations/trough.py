"""The last few bits of the SiLU and Mish bells, from the shallow trough left of the peak on.

In the trough the three terms of σ(u+1) − 2σ(u) + σ(u−1) are 20 times their sum. On a flank that
would be no worse than the rounding of u, but at the bottom of a trough that rounding does nothing.

Left of 0 the gate is a power series in eˣ, so σ(x) = Σ cₖ x e^(kx), and each term of that has a
second difference in closed form:

    e^(ku) (κ u + λ),    with κ = 2 cosh k − 2 and λ = 2 sinh k.

Its derivative of order n is kⁿ e^(ku) (κ (u + n/k) + λ).
"""

from functools import cache

import numpy as np

from refnet.activations.parameter import Floats
from refnet.activations.primitives import anywhere, times_exp

Gate = tuple[tuple[int, ...], tuple[int, ...]]  # a ratio of polynomials in eˣ, lowest power first

_START = -2.75
_TERMS = 26  # they shrink like e^(k(u+1)), which is below rounding by then


def with_left_tail_by_series(difference: Floats, u: Floats, order: int, gate: Gate) -> Floats:
    """`difference`, with its entries from the trough leftwards recomputed from the series."""
    left = u < _START
    if anywhere(left):
        u, k, c = np.maximum(u[left], -800.0), np.arange(1.0, _TERMS), _series(gate)[1:]
        kappa, lam = 4 * np.sinh(k / 2) ** 2, 2 * np.sinh(k)
        linear = c * k**order * kappa
        constant = c * k**order * (kappa * order / k + lam)
        e = np.exp(u)
        factor = u * np.polyval(linear[::-1], e) + np.polyval(constant[::-1], e)
        difference[left] = times_exp(factor, u)
    return difference


@cache
def _series(gate: Gate) -> Floats:
    """c₀, c₁, … by long division."""
    numerator, denominator = gate
    remainder = np.zeros(_TERMS + len(denominator))
    remainder[: len(numerator)] = numerator
    series = np.zeros(_TERMS)
    for k in range(_TERMS):
        series[k] = remainder[k] / denominator[0]
        remainder[k : k + len(denominator)] -= series[k] * np.array(denominator)
    return series

"""The last few bits of the SiLU and Mish bells, in the shallow trough left of the peak.

There the three terms of σ(u+1) − 2σ(u) + σ(u−1) are 20 times their sum. On a flank that would be
no worse than the rounding of u, but at the bottom of a trough the rounding of u does nothing.

Left of 0 the gate is a power series in eˣ, so σ(x) = Σ cₖ x e^(kx), and each term of that has a
second difference in closed form:

    e^(ku) (κ u + λ),    with κ = 2 cosh k − 2 and λ = 2 sinh k.

Its derivative of order n is kⁿ e^(ku) (κ (u + n/k) + λ).
"""

import numpy as np

from refnet.activations.parameter import Floats
from refnet.activations.tails import anywhere

_TROUGH = (-8.0, -2.75)
_TERMS = 26  # they shrink like e^(k(u+1)), which is below rounding by then


def gate_series(numerator: tuple[int, ...], denominator: tuple[int, ...]) -> Floats:
    """c₀, c₁, … for a gate that is a ratio of polynomials in eˣ, by long division."""
    remainder = np.zeros(_TERMS + len(denominator))
    remainder[: len(numerator)] = numerator
    series = np.zeros(_TERMS)
    for k in range(_TERMS):
        series[k] = remainder[k] / denominator[0]
        remainder[k : k + len(denominator)] -= series[k] * np.array(denominator)
    return series


def mend_trough(difference: Floats, u: Floats, order: int, series: Floats) -> Floats:
    """`difference`, with its entries in the trough recomputed from the series."""
    inside = (u > _TROUGH[0]) & (u < _TROUGH[1])
    if anywhere(inside):
        u, k, c = u[inside], np.arange(1.0, _TERMS), series[1:]
        kappa, lam = 4 * np.sinh(k / 2) ** 2, 2 * np.sinh(k)
        linear = c * k**order * kappa
        constant = c * k**order * (kappa * order / k + lam)
        e = np.exp(u)
        difference[inside] = e * (u * np.polyval(linear[::-1], e) + np.polyval(constant[::-1], e))
    return difference

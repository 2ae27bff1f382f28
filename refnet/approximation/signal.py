"""How a signal passes through a wide network with random weights: the mean-field theory.

Let a layer's weights have variance κ/inputs, and its biases variance ν. A unit's sum adds up many
independent terms, so it is normal with mean 0. One number then describes what a layer makes of
an input, the variance τ of its sums, and one more what it makes of two, their correlation ρ.
Each layer's τ and ρ follow from the last layer's by an average over a normal distribution
(Poole et al., 2016; Schoenholz et al., 2017). Below, ξ is standard normal.
"""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from refnet._support.arrays import Array, positive_number
from refnet.activations import Activation, activation
from refnet.approximation.hermite import cuts_for, normal_rule, rule_for

SMALLEST, LARGEST = 2.0**-60, 2.0**60  # variances that stand in for 0 and ∞
ROUNDING = 1e-9  # a slope this close to 1 is taken for 1


class MeanField:
    """An infinitely wide network whose layers all have the same activation and random start.

    Args:
        f: the activation σ, or its name.
        weight_variance: κ. It is 1 for `init="lecun"`, and 2 for `init="he"`.
        bias_variance: ν.

    >>> round(MeanField("relu", weight_variance=2).chi(), 12)
    1.0
    >>> round(MeanField("sigmoid").chi(), 3), round(MeanField("sigmoid").depth_scale(), 2)
    (0.056, 0.35)
    """

    def __init__(
        self, f: str | Activation, weight_variance: float = 1.0, bias_variance: float = 0.0
    ) -> None:
        self.f = activation(f)
        self.weight_variance = positive_number(weight_variance, "weight_variance")
        self.bias_variance = bias_variance
        if not 0 <= bias_variance < math.inf:
            raise ValueError(f"bias_variance must be finite and at least 0, not {bias_variance!r}")
        if np.size(self.f(0.0)) > 1:
            raise ValueError(f"the theory takes one {self.f.name} for all units, not one for each")

    def variance_map(self, tau: float) -> float:
        """The variance of the next layer's sums: V(τ) = κ E σ(√τ ξ)² + ν."""
        return self.weight_variance * self._mean_square(self.f, tau) + self.bias_variance

    def chi(self, tau: float | None = None) -> float:
        """χ = κ E σ′(√τ ξ)², by default at the variance that deep layers settle on.

        A layer multiplies the squared length of a gradient by χ, and the squared distance between
        two nearby inputs too. So χ < 1 is called order, and χ > 1 chaos.
        """
        return self.weight_variance * self._mean_square(self.f.grad, self._or_settled(tau))

    def correlation_map(self, rho: float, tau: float | None = None) -> float:
        """The next layer's correlation: C(ρ) = (κ E σ(u) σ(v) + ν) / V(τ).

        Here u and v are normal, with variance τ and correlation ρ.
        """
        tau = self._or_settled(tau)
        product = self._mean_product(self.f, rho, tau)
        return (self.weight_variance * product + self.bias_variance) / self.variance_map(tau)

    def correlation_slope(self, rho: float, tau: float | None = None) -> float:
        """C′(ρ) = κ τ E σ′(u) σ′(v) / V(τ). Where V(τ) = τ, C′(1) is χ."""
        tau = self._or_settled(tau)
        product = self._mean_product(self.f.grad, rho, tau)
        return self.weight_variance * tau * product / self.variance_map(tau)

    @cached_property
    def fixed_variance(self) -> float:
        """The τ* = V(τ*) that layer after layer leads to from τ = 1. It may be 0 or ∞."""
        from scipy.optimize import brentq

        def growth(tau: float) -> float:
            return self.variance_map(tau) / tau - 1

        if abs(growth(1.0)) < ROUNDING:
            return 1.0
        tau, direction = 1.0, math.copysign(1, growth(1.0))
        while SMALLEST < tau < LARGEST:
            tau, before = tau * 2**direction, tau
            if direction * growth(tau) < -ROUNDING:
                return float(brentq(growth, 1.0, tau, xtol=1e-14 * before))
        return math.inf if direction > 0 else 0.0

    @cached_property
    def fixed_correlation(self) -> float:
        """The ρ* = C(ρ*) that every pair of inputs tends to: 1 in order, and less in chaos."""
        from scipy.optimize import brentq

        def rise(rho: float) -> float:
            return self.correlation_map(rho) - rho

        # C is convex on [0, 1] and C(1) = 1, so it has another fixed point just if C′(1) > 1.
        if self.correlation_slope(1.0) > 1 + ROUNDING:
            if rise(0.0) < ROUNDING:
                return 0.0
            for rho in 1 - 0.25 ** np.arange(1, 12):
                if rise(rho) < 0:
                    return float(brentq(rise, 0, rho, xtol=1e-12))
        return 1.0

    def depth_scale(self) -> float:
        """ℓ = −1 / ln C′(ρ*): in ℓ layers, what is left of the inputs' correlation falls by e.

        Signal is lost, and training fails, at a depth of about 6ℓ (Schoenholz et al., 2017).
        ℓ is ∞ on the edge between order and chaos, where the loss is slower than exponential.
        """
        if not 0 < self.variance_map(self._or_settled(None)) < math.inf:
            return 0.0  # every sum ends as 0, or overflows
        slope = self.correlation_slope(self.fixed_correlation)
        if slope > 1 - ROUNDING:
            return math.inf
        return -1 / math.log(slope) if slope > 0 else 0.0

    def _or_settled(self, tau: float | None) -> float:
        return min(max(self.fixed_variance, SMALLEST), LARGEST) if tau is None else tau

    def _mean_square(self, g: Callable[[Array], Array], tau: float) -> float:
        x, w = rule_for(self.f, 0, math.sqrt(positive_number(tau, "tau")))
        with np.errstate(over="ignore"):
            return float(w[w > 0] @ g(x[w > 0]) ** 2)

    def _mean_product(self, g: Callable[[Array], Array], rho: float, tau: float) -> float:
        """E g(u) g(v), as two averages: given u, v is N(ρu, τ(1 − ρ²))."""
        if not -1 <= rho <= 1:
            raise ValueError(f"a correlation must be between -1 and 1, not {rho!r}")
        deviation = math.sqrt(positive_number(tau, "tau"))
        left_over = deviation * math.sqrt((1 - rho) * (1 + rho))
        cuts = outer_cuts = cuts_for(self.f, 0, deviation)
        if rho:  # the inner average blurs each kink, and bends where ρu is near one
            near_kinks = np.add.outer(self.f.kinks(), left_over * np.array([-8, -3, 0, 3, 8]))
            outer_cuts = np.append(cuts, near_kinks / rho)
        u, outer = normal_rule(0, deviation, outer_cuts)
        u, outer = u[outer > 0], outer[outer > 0]
        v, inner = normal_rule(rho * u, left_over, cuts)
        return float(outer @ (g(u) * np.sum(inner * g(v), axis=0)))


def gradient_growth(f: Activation, depth: int, weights: Array, biases: Array) -> Array:
    """log₁₀ of the factor on a gradient's length across `depth` layers, for many starts at once.

    It is half the sum of log₁₀ χ along the variance map, for inputs with mean square 1. `weights`
    and `biases` are arrays of κ and ν. The two averages are tabulated and interpolated.
    """
    unit, grid = MeanField(f), np.arange(-8, 8.1, 0.2)
    averages = [(unit.variance_map(tau), unit.chi(tau)) for tau in 10**grid]
    table = np.log10(np.clip(averages, 1e-300, 1e300))
    tau, total = weights + biases, np.zeros(np.broadcast(weights, biases).shape)
    for _ in range(depth):
        squares, slopes = (np.interp(np.log10(tau), grid, column) for column in table.T)
        total += (np.log10(weights) + slopes) / 2
        tau = weights * 10**squares + biases
    return total

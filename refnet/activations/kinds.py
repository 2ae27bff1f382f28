"""Hinges and sigmoidals: the two kinds of activation whose finite difference is a bell.

Far from the origin a hinge follows two straight lines and a sigmoidal two constants. A second
difference removes any line and a first difference any constant, which leaves a bump in the middle.

In floating point the removal is what goes wrong: out in a tail the terms are large and their sum
is tiny. So we take the asymptote off each term first. That changes nothing on paper, and the
*gap* that remains is as small as the answer.
"""

from __future__ import annotations

from abc import abstractmethod
from functools import partial
from typing import ClassVar

import numpy as np

from refnet._support.arrays import Array
from refnet.activations.base import Activation, Formula
from refnet.activations.parameter import Floats, Number
from refnet.activations.primitives import FAR
from refnet.activations.term_sizes import TermSizes

# What a class may derive by hand from its `value` and `slope`, to be faster or more accurate.
_FINDINGS = (
    *Activation._findings,
    *("centre", "limits", "end_slopes", "gap", "gap_slope", "parameter_gap"),
    *("difference", "parameter_difference", "only_scale"),
)


class Asymptotic(Activation):
    """An activation with an asymptote at each end, and the difference that removes both."""

    stencil: ClassVar[tuple[tuple[float, float], ...]]  # (weight, shift) of each term
    only_scale: tuple[str, ...] = ()  # parameters that scale the difference, and keep its shape

    def difference(self, u: Floats, order: int) -> Floats:
        """The stencil applied to σ, σ′ or σ″ (order 0, 1 or 2): the bell, before scaling.

        A subclass that knows a closed form overrides this.
        """
        # An even bell is only ever evaluated on its left half.
        right = u > 0 if self.centre is None else np.array(False)
        gap = (self.gap, self.gap_slope, self.gap_curvature)[order]
        total = np.zeros(())
        for weight, shift in self.stencil:
            total = total + weight * gap(u + shift, right)
        return total

    def parameter_difference(self, name: str, u: Floats) -> Floats:
        """The stencil applied to ∂σ/∂p. Mirroring is no help, as the centre may move with p."""
        total = np.zeros(())
        for weight, shift in self.stencil:
            x = u + shift
            if self.centre is not None and type(self).kinks is not Activation.kinks:
                # An even bell takes a kink from its outer side, so on the right step just past x.
                x = np.where(u > self.centre, np.nextafter(x, np.inf), x)
            total = total + weight * self.parameter_gap(name, x, u > 0)
        return total

    @property
    def centre(self) -> Number | None:
        """The point about which the bell is even, or None if it is not known to be."""
        return None

    @property
    @abstractmethod
    def area(self) -> Number:
        """The integral of `difference` over the whole line."""

    @abstractmethod
    def area_slope(self, name: str) -> Number:
        """The derivative of `area` in a parameter."""

    @abstractmethod
    def gap(self, x: Floats, right: Array) -> Floats:
        """σ(x) less its right asymptote where `right` is true, and less its left one elsewhere."""

    @abstractmethod
    def gap_slope(self, x: Floats, right: Array) -> Floats:
        """The derivative of `gap` in x."""

    @abstractmethod
    def parameter_gap(self, name: str, x: Floats, right: Array) -> Floats:
        """The derivative of `gap` in a parameter."""

    def gap_curvature(self, x: Floats, right: Array) -> Floats:
        """The second derivative of `gap`. The asymptotes have no curvature to take off."""
        return self.curvature(x)

    def _at_both_ends(self, formula: Formula) -> tuple[Number, Number]:
        """The formula far out on the left and on the right, for each value of the parameters."""
        origin = sum(map(np.zeros_like, self.scalar_params.values()), start=np.zeros(1))
        with np.errstate(all="ignore"):
            found = [formula(origin + end) for end in (-FAR, FAR)]
        low, high = (float(end.item()) if _is_single(end) else end for end in found)
        return low, high


def _is_single(result: object) -> bool:
    return isinstance(result, np.ndarray | np.generic) and result.size == 1


class Hinge(Asymptotic):
    """An activation that bends from one straight line to another, as ReLU does.

    Its bell is σ(u+1) − 2σ(u) + σ(u−1), whose integral is the change of slope from end to end.
    Subclass it and write `value` and `slope`.

    Args:
        params: as for `Activation`.

    >>> from refnet import bell
    >>> class Bend(Hinge):
    ...     def value(self, x):
    ...         return np.hypot(x, 1)
    ...
    ...     def slope(self, x):
    ...         return x / np.hypot(x, 1)
    >>> Bend().end_slopes, bell(Bend())([0, 1]).round(3)
    ((-1.0, 1.0), array([0.414, 0.204]))
    """

    stencil = ((1.0, 1.0), (-2.0, 0.0), (1.0, -1.0))
    _findings = _FINDINGS

    @property
    def end_slopes(self) -> tuple[Number, Number]:
        """σ′(−∞) and σ′(∞): 0 and 1 for the usual hinges."""
        return self._at_both_ends(self.slope)

    @property
    def area(self) -> Number:
        low, high = self.end_slopes
        return high - low

    def area_slope(self, name: str) -> Number:
        low, high = self._end_slopes_in(name)
        return high - low

    def gap(self, x: Floats, right: Array) -> Floats:
        low, high = self.end_slopes
        return self.value(x) - np.where(right, high, low) * x

    def gap_slope(self, x: Floats, right: Array) -> Floats:
        low, high = self.end_slopes
        return self.slope(x) - np.where(right, high, low)

    def parameter_gap(self, name: str, x: Floats, right: Array) -> Floats:
        low, high = self._end_slopes_in(name)
        return self.parameter_slope(name, x) - np.where(right, high, low) * x

    def _end_slopes_in(self, name: str) -> tuple[Number, Number]:
        """The derivatives of `end_slopes` in a parameter p: the slopes of ∂σ/∂p, far out."""
        change = partial(self.parameter_slope, name)
        return self._at_both_ends(lambda x: (change(2 * x) - change(x)) / x)


class Sigmoidal(Asymptotic):
    """An activation that climbs from one constant to another, as tanh does.

    Its bell is σ(u+1) − σ(u−1), whose integral is twice the climb.
    Subclass it and write `value` and `slope`.

    Args:
        params: as for `Activation`.

    >>> from refnet import bell
    >>> class Arctan(Sigmoidal):
    ...     def value(self, x):
    ...         return np.arctan(x) / np.pi
    ...
    ...     def slope(self, x):
    ...         return 1 / (1 + x**2) / np.pi
    >>> Arctan().limits, bell(Arctan())([0, 1]).round(3)
    ((-0.5, 0.5), array([0.25 , 0.176]))
    """

    stencil = ((1.0, 1.0), (-1.0, -1.0))
    _findings = _FINDINGS

    @property
    def limits(self) -> tuple[Number, Number]:
        """σ(−∞) and σ(∞)."""
        return self._at_both_ends(self.value)

    @property
    def area(self) -> Number:
        low, high = self.limits
        return 2 * (high - low)

    def area_slope(self, name: str) -> Number:
        low, high = self._at_both_ends(partial(self.parameter_slope, name))
        return 2 * (high - low)

    def gap(self, x: Floats, right: Array) -> Floats:
        low, high = self.limits
        return self.value(x) - np.where(right, high, low)

    def gap_slope(self, x: Floats, right: Array) -> Floats:
        return self.slope(x)

    def parameter_gap(self, name: str, x: Floats, right: Array) -> Floats:
        low, high = self._at_both_ends(partial(self.parameter_slope, name))
        return self.parameter_slope(name, x) - np.where(right, high, low)

    @property
    def climb_width(self) -> float:
        """Roughly the distance over which it climbs, as a power of two: 1 for the sigmoid."""
        offsets = 2.0 ** np.arange(-30, 14, 0.25)
        steepest = np.abs(self.grad((self.centre or 0.0) + np.r_[-offsets, offsets])).max()
        if not steepest > 0:
            return 1.0
        return float(2.0 ** round(np.log2(abs(self.limits[1] - self.limits[0]) / (4 * steepest))))

    def term_sizes(self, x: Floats, eps: float) -> TermSizes:
        return TermSizes(float(np.abs(np.array(self.limits)).max()), 1 / self.climb_width)

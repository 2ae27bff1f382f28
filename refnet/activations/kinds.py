"""Hinges and sigmoidals: the two kinds of activation whose finite difference is a bell.

Far from the origin a hinge follows two straight lines and a sigmoidal two constants. A second
difference removes any line and a first difference any constant, which leaves a bump in the middle.

In floating point the removal is what goes wrong: out in a tail the terms are large and their sum
is tiny. So we take the asymptote off each term first. That changes nothing on paper, and the
*gap* that remains is as small as the answer.
"""

from __future__ import annotations

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np

from refnet.activations.base import FAR, Activation, Formula
from refnet.arrays import Array


class Asymptotic(Activation):
    """An activation with an asymptote at each end, and the difference that removes both."""

    stencil: ClassVar[tuple[tuple[float, float], ...]]  # (weight, shift) of each term

    def __init_subclass__(cls) -> None:
        """A new `value` or `slope` voids the shortcuts that were derived from the parent's."""
        super().__init_subclass__()
        kind = next(c for c in cls.__mro__ if Asymptotic in c.__bases__)
        if cls is not kind and {"value", "slope"} & vars(cls).keys():
            for shortcut in _SHORTCUTS:
                if shortcut not in vars(cls) and hasattr(kind, shortcut):
                    setattr(cls, shortcut, getattr(kind, shortcut))

    @property
    def centre(self) -> Any:
        """The point about which the bell is even, or None if it is not known to be."""
        return None

    @property
    @abstractmethod
    def area(self) -> Any:
        """The integral of `difference` over the whole line."""

    @abstractmethod
    def area_slope(self, name: str) -> Any:
        """The derivative of `area` in a parameter."""

    @abstractmethod
    def gap(self, x: Array, right: Array) -> Array:
        """σ(x) less its right asymptote where `right` is true, and less its left one elsewhere."""

    @abstractmethod
    def gap_slope(self, x: Array, right: Array) -> Array:
        """The derivative of `gap` in x."""

    def apply_stencil(self, term: Formula, u: Array) -> Array:
        """Σ weight · term(u + shift)."""
        total: Array = sum(weight * term(u + shift) for weight, shift in self.stencil)
        return total

    def difference(self, u: Array) -> Array:
        """The stencil applied to σ: the bell, before it is scaled to mass 1."""
        right = self._on_the_right(u)
        return self.apply_stencil(lambda x: self.gap(x, right), u)

    def difference_slope(self, u: Array) -> Array:
        right = self._on_the_right(u)
        return self.apply_stencil(lambda x: self.gap_slope(x, right), u)

    def difference_curvature(self, u: Array) -> Array:
        return self.apply_stencil(self.curvature, u)

    def _on_the_right(self, u: Array) -> Array:
        # An even bell is only ever evaluated on its left half.
        return u > 0 if self.centre is None else np.array(False)

    def _at_both_ends(self, formula: Formula) -> tuple[Any, Any]:
        with np.errstate(all="ignore"):
            low, high = (np.asarray(formula(np.full(1, end)), float) for end in (-FAR, FAR))
        return (low.item(), high.item()) if low.size == 1 else (low, high)


_SHORTCUTS = (
    *("centre", "limits", "end_slopes", "gap", "gap_slope"),
    *("difference", "difference_slope", "difference_curvature"),
)


class Hinge(Asymptotic):
    """An activation that bends from one straight line to another, as ReLU does.

    Its bell is σ(u+1) − 2σ(u) + σ(u−1), whose integral is the change of slope from end to end.
    Subclass it and write `value` and `slope`.
    """

    stencil = ((1.0, 1.0), (-2.0, 0.0), (1.0, -1.0))

    @property
    def end_slopes(self) -> tuple[Any, Any]:
        """σ′(−∞) and σ′(∞): 0 and 1 for the usual hinges."""
        return self._at_both_ends(self.slope)

    @property
    def area(self) -> Any:
        low, high = self.end_slopes
        return high - low

    def area_slope(self, name: str) -> Any:
        # Far out σ(x)/x is the slope, so its derivative in the parameter is the slope's.
        low, high = self._at_both_ends(lambda x: self.parameter_slope(name, x) / x)
        return high - low

    def gap(self, x: Array, right: Array) -> Array:
        low, high = self.end_slopes
        return self.value(x) - np.where(right, high, low) * x

    def gap_slope(self, x: Array, right: Array) -> Array:
        low, high = self.end_slopes
        return self.slope(x) - np.where(right, high, low)


class Sigmoidal(Asymptotic):
    """An activation that climbs from one constant to another, as tanh does.

    Its bell is σ(u+1) − σ(u−1), whose integral is twice the climb.
    Subclass it and write `value` and `slope`.
    """

    stencil = ((1.0, 1.0), (-1.0, -1.0))

    @property
    def limits(self) -> tuple[Any, Any]:
        """σ(−∞) and σ(∞)."""
        return self._at_both_ends(self.value)

    @property
    def area(self) -> Any:
        low, high = self.limits
        return 2 * (high - low)

    def area_slope(self, name: str) -> Any:
        low, high = self._at_both_ends(lambda x: self.parameter_slope(name, x))
        return 2 * (high - low)

    def gap(self, x: Array, right: Array) -> Array:
        low, high = self.limits
        return self.value(x) - np.where(right, high, low)

    def gap_slope(self, x: Array, right: Array) -> Array:
        return self.slope(x)

"""Hinges and sigmoidals: the two kinds of activation whose finite difference is a bell.

Far from the origin a hinge follows two straight lines and a sigmoidal two constants. A second
difference removes any line and a first difference any constant, which leaves a bump in the middle.

In floating point the removal is what goes wrong: out in a tail the terms are large and their sum
is tiny. So we take the asymptote off each term first. That changes nothing on paper, and the
*gap* that remains is as small as the answer.
"""

from __future__ import annotations

import inspect
from abc import abstractmethod
from functools import partial
from typing import ClassVar

import numpy as np

from refnet._support.arrays import Array
from refnet.activations.base import FAR, Activation, Formula
from refnet.activations.parameter import Floats, Number
from refnet.activations.tails import computed_as, ends, is_traced

# What a class may derive by hand from its `value` and `slope`, to be faster or more accurate.
_SHORTCUTS = (
    *("centre", "limits", "end_slopes", "gap", "gap_slope", "parameter_gap"),
    *("difference", "parameter_difference", "only_scale"),
)

# A traced formula may run in float32, where the square of this is still finite.
FAR_IN_FLOAT32 = 2.0**60


@computed_as(ends.finite)
def finite(x: Floats) -> Floats:
    """x, in a formula that has a limit at each end."""
    return x


class Asymptotic(Activation):
    """An activation with an asymptote at each end, and the difference that removes both."""

    stencil: ClassVar[tuple[tuple[float, float], ...]]  # (weight, shift) of each term
    only_scale: tuple[str, ...] = ()  # parameters that scale the difference, and keep its shape

    def __init_subclass__(cls) -> None:
        """A new `value` or `slope` voids the shortcuts that were derived from the parent's."""
        super().__init_subclass__()
        kind = next(c for c in cls.__mro__ if Asymptotic in c.__bases__)
        replaces = {"value", "slope"} & vars(cls).keys()
        if replaces and not all(inspect.isabstract(parent) for parent in cls.__bases__):
            for shortcut in _SHORTCUTS:
                if shortcut not in vars(cls) and hasattr(kind, shortcut):
                    setattr(cls, shortcut, getattr(kind, shortcut))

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

    def apply_stencil(self, term: Formula, u: Floats) -> Floats:
        """Σ weight · term(u + shift)."""
        first, *others = (weight * term(u + shift) for weight, shift in self.stencil)
        return sum(others, start=first)

    def difference(self, u: Floats, order: int) -> Floats:
        """The stencil applied to σ, σ′ or σ″ (order 0, 1 or 2): the bell, before scaling.

        A subclass that knows a closed form overrides this.
        """
        # An even bell is only ever evaluated on its left half.
        right = u > 0 if self.centre is None else np.array(False)
        if order == 2:  # the asymptotes have no curvature to take off
            return self.apply_stencil(self.curvature, u)
        gap = self.gap_slope if order == 1 else self.gap
        return self.apply_stencil(lambda x: gap(x, right), u)

    def parameter_difference(self, name: str, u: Floats) -> Floats:
        """The stencil applied to ∂σ/∂p. Mirroring is no help, as the centre may move with p."""
        return self.apply_stencil(lambda x: self.parameter_gap(name, self._beside(x, u), u > 0), u)

    @computed_as(ends.outside_kinks)
    def _beside(self, x: Floats, u: Floats) -> Floats:
        return x

    def _at_both_ends(self, formula: Formula) -> tuple[Number, Number]:
        symbols = [value for value in self.params.values() if is_traced(value)]
        like, far = (symbols[0], FAR_IN_FLOAT32) if symbols else (np.empty(1), FAR)
        with np.errstate(all="ignore"):
            found = [formula(np.full_like(like, end)) for end in (-far, far)]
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

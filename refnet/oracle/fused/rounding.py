"""What honest rounding costs at each entry of a result: one *unit*.

Let u be the relative size of a rounding in the type under test, and v that in its accumulator,
which is float32 for the 16-bit types. A unit is the sum of:

    u · size        the result's own rounding. The size is that of the entry and of the whole tensor
                    together, as a small entry is often what is left of larger terms;
    u · terms       for a gradient, that of terms which cancel where tanh or softmax saturates;
    v · reach       what long sums and large exponents add;
    sensitivity     how far the reference moves when every input is off by about u.
"""

import math
from collections.abc import Callable
from functools import cache, cached_property

import numpy as np

from refnet._support.arrays import Array
from refnet.oracle.calling import Misbehaviour
from refnet.oracle.formats import FORMATS, Format
from refnet.oracle.frameworks import Call
from refnet.oracle.fused.arguments import is_mask
from refnet.oracle.fused.cases import Case, nudged, scale_of, size_of
from refnet.oracle.fused.reference import Truth
from refnet.oracle.fused.subject import Numbers

DRAWS = 4


class Rounding:
    """The units for one case. `usual` is the size that each result has in the ordinary case."""

    def __init__(
        self, case: Case, form: Format, truth: Callable[[Call], Truth], usual: dict[str, float]
    ) -> None:
        self.case, self.form, self.truth, self._usual = case, form, truth, usual
        self.expected, self._doubt = truth(case.call)
        # The units that count as accurate. The wide types have digits to spare for exp and erf.
        self.bound = 6.0 if form.is_short else 16.0
        if case.is_extreme:  # a unit is less sure there, and the faults to be found are gross
            self.bound *= 2 if form.is_short else 4
        self._u, self._v = form.eps / 2, min(form.eps, FORMATS["float32"].eps) / 2
        # A product of two inputs may end up in an exponent, where an error becomes a factor.
        scales = sorted(scale_of(case.call.tensors[name].values) for name in case.growth)
        self._exponent = math.prod(max(scale, 1) for scale in scales[-2:])
        self.size, self._terms = cache(self._size), cache(self._term_size)

    def error(self, name: str, got: Array) -> Array:
        """The distance from the reference, 0 where that is unknown.

        Overflow counts as the largest number.
        """
        expected, most = self.expected[name], self.form.max
        distance = np.abs(np.clip(got, -most, most) - np.clip(expected, -most, most))
        return np.where(np.isnan(expected), 0.0, np.where(np.isnan(got), np.inf, distance))

    def units(self, name: str, got: Array) -> Array:
        """The error in units. The costly sensitivity is left out if it passes without."""
        units: Array = self.error(name, got) / self.least_unit(name)
        return units if units.max() <= self.bound else self.error(name, got) / self.unit(name)

    def unit(self, name: str) -> Array:
        return self.least_unit(name) + self._sensitivity[name]

    def least_unit(self, name: str) -> Array:
        terms = self._terms(name) if name.startswith("grad_") else 0.0
        underflow = self.form.tiny / self.bound
        return self._u * (self.size(name) + terms) + self.inner_unit(name) + underflow

    def inner_unit(self, name: str) -> Array:
        """The part of a unit that is left if only the result is rounded to the type under test."""
        reach = (math.sqrt(self._longest_sum(name)) / 4 + self._exponent) * self.size(name)
        inner = self._v * (reach + self._terms(name))
        return inner + self.doubt(name) / self.bound

    def doubt(self, name: str) -> Array:
        """How far off the reference itself may be, if it comes from differences."""
        return np.nan_to_num(self._doubt.get(name, np.zeros(())), nan=np.inf)

    def cancellation(self, name: str) -> float:
        """The error of a formula like eˣ − 1, whose terms stay large as its result grows small."""
        growth = math.prod(max(factor, 1) for factor in self.case.growth.values())
        typical = self.bound * self._u * self._usual[name] * growth
        # The largest terms are several times the typical ones, but must not excuse a large entry.
        return float(np.clip(self.size(name).max() / 4, typical, 4 * typical))

    def outer_limit(self, name: str) -> Array:
        """No order of operations in this type should be off by more."""
        return 4 * self.bound * (self.unit(name) + self._u * self._exponent * self.size(name))

    def _size(self, name: str) -> Array:
        expected = self.expected[name]
        return np.hypot(np.nan_to_num(expected, posinf=0.0, neginf=0.0), size_of(expected))

    def _term_size(self, name: str) -> float:
        """The size that the result would have if it grew in step with each argument but its own."""
        growth = self.case.growth
        terms = self._usual[name] * math.prod(growth[k] for k in growth if name != f"grad_{k}")
        if max(growth.values(), default=1) <= 2 or not name.startswith("grad_"):
            return terms
        # When softmax saturates, what was spread over a row gathers in one entry.
        is_saturated = self._mostly(name, np.abs(self.expected[name])) < terms / 100
        return terms * (self._longest_sum(name) if is_saturated else 2)

    def _longest_sum(self, name: str) -> float:
        shapes = [tensor.values.shape for tensor in self.case.call.tensors.values()]
        return max(max(*shape, math.prod(shape) / self.expected[name].size, 1) for shape in shapes)

    @cached_property
    def _sensitivity(self) -> Numbers:
        call = self.case.call.widened()
        names = [k for k, one in call.tensors.items() if one.is_float and not is_mask(call, k)]
        moves = {name: np.zeros(values.shape) for name, values in self.expected.items()}
        # Each draw goes both ways, so that an entry on a kink or a tie is sure to cross it.
        for draw in range(2 * DRAWS):
            try:
                moved, _ = self.truth(nudged(call, names, (-1) ** draw * self.form.eps, draw // 2))
            except Misbehaviour:  # a probability has passed 1, say
                continue
            for name, move in moves.items():
                moves[name] = np.fmax(move, np.abs(moved[name] - self.expected[name]))
        # The largest of the moves is about three roundings' worth, but may be small by chance.
        return {name: (move + self._mostly(name, move)) / 3 for name, move in moves.items()}

    def _mostly(self, name: str, sizes: Array) -> float:
        """What three quarters of `sizes` stay below, where the reference is known."""
        known = sizes[np.isfinite(self.expected[name]) & np.isfinite(sizes)]
        return float(np.quantile(known, 0.75)) if known.size else 0.0

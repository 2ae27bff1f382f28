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
from refnet.oracle.fused.cases import Case, nudged, size_of
from refnet.oracle.fused.reference import Truth
from refnet.oracle.fused.subject import Numbers, is_derivative

DRAWS = 4
AT_ZERO = 2.0**-40  # how far a 0 is moved: float64 still shows that beside a bias


class Rounding:
    """The units for one case. `usual` is the size that each result has in the ordinary case."""

    def __init__(
        self,
        case: Case,
        form: Format,
        truth: Callable[[Call], Truth],
        here: Truth,
        usual: dict[str, float],
    ) -> None:
        self.case, self.form, self.truth, self.here, self._usual = case, form, truth, here, usual
        self.expected = here.expected
        # The units that count as accurate. The wide types have digits to spare for exp and erf.
        self.bound = 6.0 if form.is_short else 16.0
        if case.is_extreme:  # a unit is less sure there, and the faults to be found are gross
            self.bound *= 2 if form.is_short else 4
        self._u, self._v = form.eps / 2, min(form.eps, FORMATS["float32"].eps) / 2
        # A product of two inputs may end up in an exponent, where an error becomes a factor.
        self._exponent = math.prod(max(scale, 1) for scale in sorted(case.scales)[-2:])
        self.size, self._terms = cache(self._size), cache(self._term_size)
        self.least_unit, self.largest = cache(self._least_unit), cache(self._largest)

    def error(self, name: str, got: Array) -> Array:
        """The distance from the reference, 0 where that is unknown.

        Overflow counts as the largest number.
        """
        expected, most = self.expected[name], self.form.max
        distance = np.asarray(np.abs(got - expected))
        if distance.max() < np.inf and self.largest(name) < most:
            return distance
        distance = np.abs(np.clip(got, -most, most) - np.clip(expected, -most, most))
        # NaN is what becomes of a true result that the type cannot hold.
        if_nan = 0.0 if self.case.is_extreme and self._is_out_of_range else np.inf
        return np.where(np.isnan(expected), 0.0, np.where(np.isnan(got), if_nan, distance))

    def allowed(self, name: str, error: Array) -> Array:
        """The error that is accurate. The costly sensitivity is left out if it passes without."""
        least = self.bound * self.least_unit(name)
        return self.bound * self.unit(name) if np.any(error > least) else least

    def unit(self, name: str) -> Array:
        return self.least_unit(name) + self._sensitivity[name]

    def _least_unit(self, name: str) -> Array:
        # The loss of a confident prediction is a small difference of large logits.
        has_terms = is_derivative(name) or self.case.kind == "confident"
        terms = self._terms(name) if has_terms else 0.0
        return self.inner_unit(name, self._u, self._u * terms + self.form.tiny / self.bound)

    def inner_unit(self, name: str, relative: float = 0.0, absolute: float = 0.0) -> Array:
        """The part of a unit that is left if only the result is rounded, and these others."""
        reach = math.sqrt(self._longest_sum(name)) / 4 + self._exponent
        rest = absolute + self._v * self._terms(name) + self.doubt(name) / self.bound
        return (relative + self._v * reach) * self.size(name) + rest

    def doubt(self, name: str) -> Array:
        """How far off the reference itself may be, if it comes from differences."""
        return np.nan_to_num(self.here.doubt.get(name, np.zeros(())), nan=np.inf)

    def cancellation(self, name: str) -> float:
        """The error of a formula like eˣ − 1, whose terms stay large as its result grows small."""
        growth = math.prod(max(factor, 1) for factor in self.case.growth.values())
        typical = self.bound * self._u * self._usual.get(name, 0.0) * growth
        # The largest terms are several times the typical ones, but must not excuse a large entry.
        return float(np.clip(self.size(name).max() / 4, typical, 4 * typical))

    def outer_limit(self, name: str) -> Array:
        """No order of operations in this type should be off by more."""
        return 4 * self.bound * (self.unit(name) + self._u * self._exponent * self.size(name))

    def _largest(self, name: str) -> float:
        return float(np.maximum(self.expected[name].max(), -self.expected[name].min()))

    def _size(self, name: str) -> Array:
        expected = self.expected[name]
        if not self.largest(name) < np.inf:
            expected = np.nan_to_num(expected, posinf=0.0, neginf=0.0)
        typical = size_of(self.expected[name])
        if 1e-50 < typical < 1e50 and self.largest(name) < 1e100:  # hypot is slow
            return np.sqrt(expected * expected + typical**2)
        return np.hypot(expected, typical)

    def _term_size(self, name: str) -> float:
        """The size that the result would have if it grew in step with each argument but its own."""
        growth = self.case.growth
        terms = self._usual.get(name, 0.0) * math.prod(
            growth[k] for k in growth if name != f"grad_{k}"
        )
        if self.case.kind == "confident":
            return terms * (math.sqrt(self._longest_sum(name)) if is_derivative(name) else 1)
        if max(growth.values(), default=1) <= 2 or not is_derivative(name):
            return terms
        # When softmax saturates, what was spread over a row gathers in one entry.
        is_saturated = self._mostly(name, np.abs(self.expected[name])) < terms / 100
        return terms * (self._longest_sum(name) if is_saturated else 2)

    def _longest_sum(self, name: str) -> float:
        shapes = [tensor.values.shape for tensor in self.case.call.tensors.values()]
        return max(max(*shape, math.prod(shape) / self.expected[name].size, 1) for shape in shapes)

    @cached_property
    def _is_out_of_range(self) -> bool:
        sizes = (np.abs(values) for values in self.expected.values())
        return any(np.any((one > self.form.max) & (one < np.inf)) for one in sizes)

    @cached_property
    def _sensitivity(self) -> Numbers:
        call = self.case.call.widened()
        names = call.floats("input", "table", "parameter", "buffer")
        moves = {name: np.zeros(values.shape) for name, values in self.expected.items()}
        # Each draw goes both ways, so that an entry on a kink or a tie is sure to cross it.
        for draw in range(2 * DRAWS):
            try:
                moved, _ = self.truth(
                    nudged(call, names, (-1) ** draw * self.form.eps, draw // 2, AT_ZERO)
                )
            except Misbehaviour:  # a probability has passed 1, say
                continue
            for name in moves.keys() & moved.keys():
                if moved[name].shape == moves[name].shape:
                    moves[name] = np.fmax(moves[name], np.abs(moved[name] - self.expected[name]))
        # The largest of the moves is about three roundings' worth, but may be small by chance.
        return {name: (move + self._mostly(name, move)) / 3 for name, move in moves.items()}

    def _mostly(self, name: str, sizes: Array) -> float:
        """What three quarters of `sizes` stay below, where the reference is known."""
        known = sizes[np.isfinite(self.expected[name]) & np.isfinite(sizes)]
        return float(np.quantile(known, 0.75)) if known.size else 0.0

"""Ties, as in a maximum, and kinks, as in ReLU. There a result jumps, and either side is right.

Rounding may put a sound function on another side than the reference. So the reference is run on
inputs that are a few roundings away, to see which other results it can give.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from refnet._support.arrays import Array
from refnet.oracle.calling import Misbehaviour
from refnet.oracle.frameworks import Call
from refnet.oracle.fused.cases import Case, Cases, nudged, scale_of
from refnet.oracle.fused.reference import Reference
from refnet.oracle.fused.rounding import AT_ZERO, Rounding
from refnet.oracle.fused.subject import Numbers

DRAWS = 12


def tie_cases(cases: Cases, reference: Reference) -> Iterator[Case]:
    """Neighbours in the first input tied in pairs, if that makes a gradient or an index jump."""
    if not cases.varied:
        return
    name = cases.varied[0]
    values = cases.plain.tensors[name].values
    # An axis of two is left alone, or a whole batch would be one sample.
    evens = np.ix_(*(np.arange(n) // 2 * 2 if n > 2 else np.arange(n) for n in values.shape))
    groups = np.arange(values.size).reshape(values.shape)[evens]
    tied = replace(
        cases.changed(f"ties in {name}", "ties", {name: values[evens]}), ties={name: groups}
    )
    with suppress(Misbehaviour):
        call = tied.call.forward_only() if reference.is_differenced else tied.call
        sides = [
            nudged(call.widened(), [name], sign * 8 * reference.form.eps, 0) for sign in (1, -1)
        ]
        ahead, behind = map(reference.run, sides)
        floats = {label: ahead[label] for label, y in reference.outputs.items() if y.is_float}
        # Outputs jump too where a matrix has become singular, and that is no tie.
        if reference.agree(floats, behind) and not reference.agree(ahead, behind):
            yield tied
            apart = values[evens] * (1 + cases.form.eps * cases.rng.integers(2, size=values.shape))
            yield replace(
                cases.changed(f"near ties in {name}", "ties", {name: apart}), ties=tied.ties
            )


class Neighbourhood:
    """What the reference gives a few roundings away from one case."""

    def __init__(self, rounding: Rounding) -> None:
        self.rounding, self.call = rounding, rounding.case.call.widened()
        self.reach = max(4 * rounding.form.eps, AT_ZERO)

    def jump(self, name: str, error: Array) -> Array:
        """The most that each entry jumps. What is smooth cancels between opposite moves."""
        pairs = self._pairs
        if name.startswith("grad_") and (tensor := self.call.tensors[name.removeprefix("grad_")]):
            # Of many tied entries, this raises those that the function chose.
            sizes = np.abs(tensor.values) + AT_ZERO * scale_of(tensor.values) / self.reach
            move = self.reach * np.nan_to_num(
                sizes * error / np.abs(error).max(), posinf=0, neginf=0
            )
            moved = (replace(tensor, values=tensor.values + sign * move) for sign in (1, -1))
            pairs = pairs + self._both(
                [self.call.with_tensors({name.removeprefix("grad_"): t}) for t in moved]
            )
        expected = self.rounding.expected[name]
        jump = np.zeros(expected.shape)
        for ahead, behind in pairs:
            jump = np.fmax(jump, np.abs(ahead[name] + behind[name] - 2 * expected))
        return jump

    def choices(self, name: str, got: Array) -> tuple[Array, Array]:
        """Where a result of integers is one that the reference can give, and where it is tied."""
        seen = np.array([self.rounding.expected[name], *(one[name] for one in self._runs)])
        low, high = seen.min(0), seen.max(0)
        # Of more than two choices, some may not have come up.
        has_many = ((seen != low) & (seen != high)).any(0)
        is_near = (2 * low - high <= got) & (got <= 2 * high - low)
        return (seen == got).any(0) | (has_many & is_near), low < high

    def miscounted(self, name: str, got: Array) -> Array:
        """Tied entries may share out their gradient in any way. These do not have the right sum."""
        groups, expected = (
            self.rounding.case.ties[name.removeprefix("grad_")],
            self.rounding.expected[name],
        )

        def total(values: Array) -> Array:
            return np.abs(np.bincount(groups.ravel(), np.ravel(values)))[groups]

        error, allowed = (
            total(got - expected),
            total(self.rounding.bound * self.rounding.least_unit(name)),
        )
        if np.any(error > allowed) and self._runs:
            allowed += 2 * np.max([total(one[name] - expected) for one in self._runs], 0)
        return error > allowed

    @property
    def _runs(self) -> list[Numbers]:
        return [run for pair in self._pairs for run in pair]

    @cached_property
    def _pairs(self) -> list[list[Numbers]]:
        names, pairs = self.call.floats("input", "table", "parameter", "buffer"), []
        for seed in range(DRAWS):
            sides = [
                nudged(self.call, names, sign * self.reach, 100 + seed, AT_ZERO) for sign in (1, -1)
            ]
            pairs += self._both(sides)
        return pairs

    def _both(self, sides: list[Call]) -> list[list[Numbers]]:
        try:
            return [[self.rounding.truth(side).expected for side in sides]]
        except Misbehaviour:  # a probability has passed 1, say
            return []

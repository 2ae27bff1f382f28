"""Checked rows of a table, and fair ways to divide them."""

import heapq
import math
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeAlias

import numpy as np

from refnet._support.arrays import Array
from refnet.data.columns.cells import Notation
from refnet.model.grouping import copies_of, same_rows

Levels: TypeAlias = tuple[str, ...]

MOST_MERGED = 5  # merging more copies of a row would leave an epoch too few steps


@dataclass(frozen=True)
class Dataset:
    """Inputs and a target.

    Attributes:
        x: (rows, inputs): a number, NaN for a gap, or the index of a category's level.
        y: a number for each row, or its index into `classes`; (rows, targets) if there are several.
        target, targets: what is predicted, as one text and as a name for each column of `y`.
        levels: the levels of each input that is a category, by its place in `inputs`.
        weights: each row's positive weight, that of its class included; None if all are equal.
        groups: a number for each row; rows with the same are never divided.
        columns: the names that the caller's columns had, left out or not; empty if they had none.
        notices: what was left out, and what looks wrong.
        notations: how each input is written that is no plain number, by its place.
    """

    x: Array
    y: Array
    inputs: tuple[str, ...]
    target: str
    classes: tuple[Any, ...] | None
    levels: dict[int, Levels] = field(default_factory=dict)
    weights: Array | None = None
    groups: Array | None = None
    columns: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    notations: dict[int, Notation] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.y.ndim == 1:
            object.__setattr__(self, "targets", (self.target,))

    def __len__(self) -> int:
        return len(self.y)

    @property
    def task(self) -> str:
        return "regression" if self.classes is None else "classification"

    @property
    def loss(self) -> str:
        return "mse" if self.classes is None else "cross-entropy"

    @property
    def outputs(self) -> int:
        return math.prod(self.y.shape[1:]) if self.classes is None else len(self.classes)

    @property
    def group_count(self) -> int:
        """Without `groups`, each row is a group of its own."""
        return len(self) if self.groups is None else len(np.unique(self.groups))

    @property
    def shares(self) -> Array:
        """Each row's weight over the mean weight."""
        return np.ones(len(self)) if self.weights is None else self.weights / self.weights.mean()

    def constant_outputs(self) -> Array:
        """The outputs of a model that ignores the inputs: the mean, or the classes' logits.

        Half a row is added to each class, so that one missing from these rows is not impossible.
        """
        if self.classes is None:
            return np.atleast_1d(np.average(self.y, axis=0, weights=self.weights))
        logits: Array = np.log(np.bincount(self.y, self.shares, self.outputs) + 0.5)
        return logits

    def take(self, rows: Array) -> Self:
        """Some of the rows. Every class keeps its index, even if none of its rows is among them."""
        weights, groups = (None if a is None else a[rows] for a in (self.weights, self.groups))
        return replace(self, x=self.x[rows], y=self.y[rows], weights=weights, groups=groups)

    def without(self, rows: Array) -> tuple[Self, Self]:
        """The other rows, and these rows."""
        return self.take(np.delete(np.arange(len(self)), rows)), self.take(rows)

    def merged(self) -> Self:
        """Copies of a row as one row with their total weight, and the rows in a fixed order.

        Then a weight of 2 is the same as a second copy.
        """
        columns = [*self.x.T, *self.y.reshape(len(self), -1).T]
        same = same_rows(columns if self.groups is None else [*columns, self.groups])
        _, first, copies = np.unique(same, return_index=True, return_counts=True)
        if copies.max() > MOST_MERGED or (
            copies.max() > 1 and copies_of(self.x, self.y, self.levels) is None
        ):
            return self
        keys = sorted(columns[:50], key=lambda column: -len(np.unique(column)))[:5]
        order = np.lexsort([key[first] for key in reversed(keys)])
        weights, merged = np.bincount(same, self.weights)[order], self.take(first[order])
        is_grouped = merged.group_count < len(merged)
        return replace(
            merged,
            weights=weights / weights.max() if np.ptp(weights) else None,
            groups=merged.groups if is_grouped else None,
        )

    def shuffled_rows(self, rng: np.random.Generator) -> Array:
        """The row indices in random order, class by class if there are classes.

        Dealing these out like cards gives each hand its fair share of every class.
        """
        order = rng.permutation(len(self))
        return order if self.classes is None else order[np.argsort(self.y[order], kind="stable")]

    def deal(self, parts: int, rng: np.random.Generator) -> list[Array]:
        """The rows in so many random parts, each with its share of every class.

        Groups stay whole: each goes to the part that has the fewest rows of its commonest class.
        With fewer groups or rows than parts, some parts are empty.
        """
        if self.groups is None:
            order = self.shuffled_rows(rng)
            return [np.sort(order[i::parts]) for i in range(parts)]
        group, sizes, kinds = self._about_groups(self.groups)
        order = rng.permutation(len(sizes))
        # The large groups go first, so that the small ones can even things out.
        order = order[np.argsort(-np.log2(sizes[order]).astype(int), kind="stable")]
        part_of, totals = np.empty(len(sizes), int), [0] * parts
        for kind in np.unique(kinds):
            heap = sorted((0, total, part) for part, total in enumerate(totals))
            own = order[kinds[order] == kind]
            for g, size in zip(own.tolist(), sizes[own].tolist(), strict=True):
                held, _, part = heap[0]
                part_of[g], totals[part] = part, totals[part] + size
                heapq.heapreplace(heap, (held + size, totals[part], part))
        return [np.flatnonzero(part_of[group] == i) for i in range(parts)]

    def split(self, count: int, rng: np.random.Generator) -> tuple[Self, Self]:
        """All but `count` random rows, and those rows, with each class in proportion.

        Groups stay whole, so with groups the count is only as near as they allow.
        """
        if self.groups is None:
            evenly_spaced = (2 * np.arange(count) + 1) * len(self) // (2 * count)
            return self.without(self.shuffled_rows(rng)[evenly_spaced])
        group, sizes, kinds = self._about_groups(self.groups)
        order, depth = rng.permutation(len(sizes)), np.empty(len(sizes))
        for kind in np.unique(kinds):  # how far into its class's rows the middle of a group lies
            own = order[kinds[order] == kind]
            depth[own] = (np.cumsum(sizes[own]) - sizes[own] / 2) / sizes[own].sum()
        order = order[np.argsort(depth[order], kind="stable")]
        taken = np.abs(np.cumsum(sizes[order])[: max(len(sizes) - 1, 1)] - count).argmin() + 1
        return self.without(np.flatnonzero(np.isin(group, order[:taken])))

    def _about_groups(self, groups: Array) -> tuple[Array, Array, Array]:
        """Each row's group, counted from 0; and each group's size and commonest class."""
        _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        if self.classes is None:
            return group, sizes, np.zeros(len(sizes), int)
        pairs, counts = np.unique(group * self.outputs + self.y, return_counts=True)
        pairs = pairs[np.lexsort((-counts, pairs // self.outputs))]
        _, first = np.unique(pairs // self.outputs, return_index=True)
        return group, sizes, pairs[first] % self.outputs

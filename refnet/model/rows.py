"""Checked rows of a table, and fair ways to divide them."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from refnet._support.arrays import Array
from refnet.model.columns import Levels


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

        Then no row is judged by its own copy, and a weight of 2 is the same as a second copy.
        Equal rows are copies only if they are few, and some input tells all the others apart. In a
        table of categories they are equal by chance, and each is evidence of its own.
        """
        key = self.x[:, np.argmax([len(np.unique(column)) for column in self.x[:, :50].T])]
        _, first, copy_of = np.unique(key, return_index=True, return_inverse=True)
        if self.groups is not None or np.bincount(copy_of).max() > 5:
            return self
        if not all(np.array_equal(a, a[first[copy_of]], equal_nan=True) for a in (self.y, self.x)):
            return self
        weights = np.bincount(copy_of, self.weights)
        return replace(
            self.take(first), weights=weights / weights.max() if np.ptp(weights) else None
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
        _, group, sizes = np.unique(self.groups, return_inverse=True, return_counts=True)
        kind = np.zeros(len(self), int) if self.classes is None else self.y
        rows = np.split(np.argsort(group, kind="stable"), np.cumsum(sizes)[:-1])
        held, part_of = np.zeros((self.outputs, parts)), np.empty(len(sizes), int)
        order = rng.permutation(len(sizes))
        # The large groups go first, so that the small ones can even things out.
        for i, g in enumerate(order[np.argsort(-np.log2(sizes[order]).astype(int), kind="stable")]):
            counts = np.bincount(kind[rows[g]], minlength=self.outputs)
            part_of[g] = i if i < parts else np.lexsort((held.sum(0), held[counts.argmax()]))[0]
            held[:, part_of[g]] += counts
        return [np.flatnonzero(part_of[group] == i) for i in range(parts)]

    def split(self, count: int, rng: np.random.Generator) -> tuple[Self, Self]:
        """All but `count` random rows, and those rows, with each class in proportion.

        Groups stay whole, so with groups the count is only as near as they allow.
        """
        if self.groups is None:
            evenly_spaced = (2 * np.arange(count) + 1) * len(self) // (2 * count)
            return self.without(self.shuffled_rows(rng)[evenly_spaced])
        names, sizes = np.unique(self.groups, return_counts=True)
        order = rng.permutation(len(names))
        taken = np.abs(np.cumsum(sizes[order])[: max(len(names) - 1, 1)] - count).argmin() + 1
        return self.without(np.flatnonzero(np.isin(self.groups, names[order[:taken]])))

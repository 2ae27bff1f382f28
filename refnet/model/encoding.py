"""Turning categories and gaps into the numbers, called features, that a network takes."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from refnet._support.arrays import Array
from refnet._support.limits import within_limit
from refnet.data.columns.cells import Notation
from refnet.data.columns.levels import folded, plain
from refnet.data.columns.words import GAP_OR_WORD, GAPS
from refnet.model.rows import Dataset, Levels

FEWEST_ROWS = 2  # a level with fewer counts as one that was never seen
MOST_INDICATORS = 48  # of one category
MOST_MEANS = 8  # of one category: one for each of the commonest classes
LONGEST_IN_FORMAT_2 = 200  # such a model has only the start of a longer level
PRIOR_ROWS = 5  # rows at the overall mean that are added to each level's mean


@dataclass(frozen=True, eq=False)
class Category:
    """`table` has a row of features for each of `levels`, and a last for any other level.

    The commonest levels each get an indicator, and the rest share one. A category with more
    levels than indicators also gets each level's mean target, shrunk towards the overall mean.
    """

    levels: Levels
    table: Array

    def rows(self, levels: Levels) -> Array:
        """The row of `table` for each of these levels, however they are spelt."""
        known = self._rows
        return np.array([known[v] if v in known else self._row_by_meaning(v) for v in levels])

    def _row_by_meaning(self, text: str) -> int:
        """In another letter case, or as a gap, or by its value: failing "2.0", it takes "2"."""
        known, other, bare = self._rows, len(self.levels), plain(text)
        if bare in known:
            return known[bare]
        for spelling in (text.casefold(), bare.casefold(), folded(text[:LONGEST_IN_FORMAT_2])):
            if spelling in self._told_apart_by_case:
                return other
            if spelling in known:
                return known[spelling]
        if bare.casefold() in GAPS | GAP_OR_WORD:
            return known.get("", other)
        return self._rows_by_value.get(_value(bare), other)

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {level: row for row, level in enumerate(self.levels)}

    @cached_property
    def _told_apart_by_case(self) -> set[str]:
        return {folded(level) for level in self.levels if level != level.casefold()}

    @cached_property
    def _rows_by_value(self) -> dict[float | None, int]:
        """0007 is 7, unless 07 is a level too."""
        rows: dict[float | None, int] = {None: len(self.levels)}
        for level, row in self._rows.items():
            value = _value(level)
            rows[value] = len(self.levels) if value in rows else row
        return rows


def _value(level: str) -> float | None:
    with suppress(ValueError):
        return None if "_" in level else float(level)
    return None


@dataclass(frozen=True, eq=False)
class Encoding:
    """The features: each input's number or its level's row, and then a flag for each of `flagged`.

    A gap among numbers stays NaN here, and is 0, the mean, once the features are standardised.
    `notations` says how the inputs are written that are no plain numbers, such as dates.
    """

    categories: Mapping[int, Category]
    flagged: tuple[int, ...]
    notations: Mapping[int, Notation] = field(default_factory=dict)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"notations": {}} | state)  # released pickles have none

    def starts(self, inputs: int) -> Array:
        """Where each input's features start, and last where the flags do."""
        widths = np.ones(inputs, int)
        for j, category in self.categories.items():
            widths[j] = category.table.shape[1]
        return np.append(0, np.cumsum(widths))

    def apply(self, x: Array, levels: Mapping[int, Levels]) -> Array:
        """The features of rows that are coded as a `Dataset`'s are."""
        starts = self.starts(x.shape[1])
        features = np.empty((len(x), starts[-1] + len(self.flagged)))
        features[:, starts[:-1]] = x
        for j, category in self.categories.items():
            rows = category.rows(levels[j])[x[:, j].astype(int)]
            features[:, starts[j] : starts[j + 1]] = category.table[rows]
        features[:, starts[-1] :] = np.isnan(x[:, list(self.flagged)])
        return features


def encode(data: Dataset) -> tuple[Encoding | None, Array, Array]:
    """The encoding that `data` calls for, its rows' features, and which of these are indicators."""
    flagged = tuple(np.flatnonzero(np.isnan(data.x).any(axis=0)).tolist())
    if not (data.levels or flagged or data.notations):
        _check_size(len(data), len(data.inputs))
        return None, data.x, np.zeros(len(data.inputs), bool)
    learnt = {j: _learn(data, j) for j in data.levels}
    categories = {j: category for j, (category, _) in learnt.items()}
    encoding = Encoding(categories, flagged, data.notations)
    starts = encoding.starts(len(data.inputs))
    _check_size(len(data), int(starts[-1]) + len(flagged))
    features = encoding.apply(data.x, data.levels)
    is_indicator = np.arange(features.shape[1]) >= starts[-1]
    for j, (_, unseen_means) in learnt.items():
        means_start = starts[j + 1] - unseen_means.shape[1]
        is_indicator[starts[j] : means_start] = True
        features[:, means_start : starts[j + 1]] = unseen_means
    return encoding, features, is_indicator


def _learn(data: Dataset, j: int) -> tuple[Category, Array]:
    """The category, and the mean targets to train on, each from rows other than its own.

    A mean that held a row's own target would look far more telling than it is for new rows.
    """
    codes, levels = data.x[:, j].astype(int), data.levels[j]
    counts = np.bincount(codes, minlength=len(levels))
    known = np.flatnonzero(counts >= FEWEST_ROWS)
    common = np.sort(known[np.argsort(-counts[known], kind="stable")[:MOST_INDICATORS]])
    table = (np.append(known, -1)[:, None] == common).astype(float)
    rest = len(data) - counts[common].sum()
    if rest >= FEWEST_ROWS or not len(common):
        table = np.column_stack([table, 1 - table.sum(axis=1)])
    else:  # no row shows what another level means, so it stands for the average
        table[-1] = counts[common] / counts[common].sum()
    if table.shape[1] == 2:
        table = table[:, 1:]  # the first indicator says nothing that the second does not
    unseen_means = np.empty((len(data), 0))
    if len(known) > len(common):
        means = _level_means(data, codes, len(levels))
        table = np.column_stack([table, means[np.append(known, -1)]])
        unseen_means = np.empty((len(data), means.shape[1]))
        for rows in data.deal(10, np.random.default_rng(0)):
            unseen_means[rows] = _level_means(data, codes, len(levels), rows)[codes[rows]]
    return Category(tuple(levels[k] for k in known), table), unseen_means


def _level_means(data: Dataset, codes: Array, levels: int, without: Array | None = None) -> Array:
    """Σ wᵢ(yᵢ − ȳ) / (Σ wᵢ + PRIOR_ROWS) over each level's rows, and a last row of 0."""
    if data.classes is None:
        columns = data.y.reshape(len(data), -1).T[:MOST_MEANS]
        targets = [y / (np.abs(y).max() or 1) for y in columns]
    else:
        commonest = np.argsort(-np.bincount(data.y, minlength=data.outputs), kind="stable")
        targets = [data.y == k for k in commonest[: min(MOST_MEANS, data.outputs - 1)]]
    weights = data.shares
    overall = [np.average(y, weights=weights) for y in targets]
    if without is not None:
        weights[without] = 0
    sums = [
        np.bincount(codes, weights * (y - mean), levels + 1)
        for y, mean in zip(targets, overall, strict=True)
    ]
    means: Array = np.transpose(sums / (np.bincount(codes, weights, levels + 1) + PRIOR_ROWS))
    return means


def _check_size(rows: int, features: int) -> None:
    within_limit(features, "features", "the inputs make", "use fewer inputs")
    where = f"{rows:,} rows of {features:,} features make"
    within_limit(rows * features, "cells", where, "use fewer rows or inputs")

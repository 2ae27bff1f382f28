"""Turning categories and gaps into the numbers, called features, that a network takes."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from refnet._support.arrays import Array
from refnet._support.limits import within_limit
from refnet.model.columns import Levels, level_of, number_of
from refnet.model.rows import Dataset

FEWEST_ROWS = 2  # a level with fewer counts as one that was never seen
MOST_INDICATORS = 48  # of one category
MOST_MEANS = 8  # of one category: one for each of the commonest classes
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
        """The row of `table` for each of these levels. Failing "2.0", it takes "2"."""
        known = {level: row for row, level in enumerate(self.levels)}
        if all(level in known for level in levels):
            return np.array([known[level] for level in levels])
        by_value = {number_of(level): row for level, row in known.items()}
        by_value.pop(None, None)
        rows = [known.get(v, known.get(level_of(v), by_value.get(number_of(v)))) for v in levels]
        return np.array([len(known) if row is None else row for row in rows])


@dataclass(frozen=True, eq=False)
class Encoding:
    """The features: each input's number or its level's row, and then a flag for each of `flagged`.

    A gap among numbers stays NaN here, and is 0, the mean, once the features are standardised.
    """

    categories: Mapping[int, Category]
    flagged: tuple[int, ...]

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
    if not data.levels and not flagged:
        _check_size(len(data), len(data.inputs))
        return None, data.x, np.zeros(len(data.inputs), bool)
    learnt = {j: _learn(data, j) for j in data.levels}
    encoding = Encoding({j: category for j, (category, _) in learnt.items()}, flagged)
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

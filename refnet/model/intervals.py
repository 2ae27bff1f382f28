"""Conformal prediction intervals (Lei et al., 2018), from the residuals of held-out rows.

Each residual r is divided by σ(x), its expected size, to give a score |r|/σ. A new row's score is
as likely to take any rank among n such scores as any other. So with q the score of rank
level · (n + 1), the interval F(x) ± q σ(x) holds a new target with the probability `level`.
That is so whatever σ is; a good σ only puts the width where it is needed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from refnet._support.arrays import Array

MOST_SCORES = 400  # that are kept, as quantiles
MOST_TERMS, MOST_CANDIDATES = 4, 6
KNOTS = (2, 4, 8)
FEWEST_ROWS = 10  # for each knot


@dataclass(frozen=True, eq=False)
class Noise:
    """ln σ is a sum of terms. Each is (column, knots, values), and is linear between its knots."""

    terms: Sequence[tuple[int, Array, Array]]

    def __call__(self, table: Array) -> Array:
        logs = np.zeros(len(table))
        for j, knots, values in self.terms:
            logs += np.interp(table[:, j], knots, values)
        return np.exp(logs)

    @classmethod
    def of(cls, table: Array, sizes: Array) -> tuple[Self, Array]:
        """The σ that follows these sizes, and for each row the σ that the other rows give it."""
        logs = np.log(sizes + 0.1 * np.median(sizes) + 1e-3 * sizes.mean() + 1e-300)
        logs -= logs.mean()
        terms = _telling_terms(table, logs)
        if not terms:
            return cls([]), np.ones(len(sizes))
        design = np.hstack([_hats(table[:, j], knots) for j, knots in terms])
        # The ridge stands for a row at each knot with the usual size.
        solver = np.linalg.solve(design.T @ design + np.eye(design.shape[1]), design.T)
        values, leverage = solver @ logs, np.sum(design * solver.T, axis=1)
        left_out = (design @ values - leverage * logs) / (1 - leverage)
        split = np.split(values, np.cumsum([len(knots) for _, knots in terms])[:-1])
        return cls([(*term, own) for term, own in zip(terms, split, strict=True)]), np.exp(left_out)


@dataclass(frozen=True, eq=False)
class Intervals:
    """For one target: its `noise`, and the score within which each of `levels` of the rows lay."""

    noise: Noise
    levels: Array
    scores: Array

    @classmethod
    def of(cls, table: Array, distance: Array, residuals: Array, shares: Array) -> Self:
        """From held-out rows. `table` has whatever the size of their residuals may depend on."""
        sizes = np.abs(residuals) / _sparseness(distance)
        noise, expected = Noise.of(table, sizes)
        order = np.argsort(sizes / expected)
        scores, levels = (sizes / expected)[order], np.cumsum(shares[order])
        levels /= levels[-1] + shares @ shares / shares.sum()  # the new row's share
        kept = np.unique(np.linspace(0, len(scores) - 1, MOST_SCORES).round().astype(int))
        return cls(noise, np.append(0, levels[kept]), np.append(0, scores[kept]))

    def half_width(self, table: Array, distance: Array, level: float) -> Array:
        """q σ(x). It is infinite if too few rows were held out to support this level."""
        score = np.interp(level - 1e-12, self.levels, self.scores, right=np.inf)
        widths: Array = score * self.noise(table) * _sparseness(distance)
        return widths


def _sparseness(distance: Array) -> Array:
    """The factor on σ where rows are scarce, since there too few were held out to show it."""
    factor: Array = np.maximum(distance, 1) ** 0.3
    return factor


def _telling_terms(table: Array, logs: Array) -> list[tuple[int, Array]]:
    """Columns and knots, one at a time, for as long as each explains more than chance would."""
    if not logs.any():
        return []
    candidates = []
    for j in _promising(table, logs):
        for count in KNOTS:
            knots = np.unique(np.quantile(table[:, j], np.linspace(0.02, 0.98, count)))
            if 2 <= len(knots) <= len(logs) / FEWEST_ROWS:
                hats = _hats(table[:, j], knots)
                gram = hats.T @ hats + np.eye(len(knots))
                candidates.append((int(j), knots, hats, np.linalg.solve(gram, hats.T)))
    terms: list[tuple[int, Array]] = []
    while candidates and len(terms) < MOST_TERMS:
        rests = [logs - hats @ (solver @ logs) for _, _, hats, solver in candidates]
        gains = [len(logs) * np.log(logs @ logs / (rest @ rest)) for rest in rests]
        prices = [2.5 * len(knots) + 2 * np.log(table.shape[1]) for _, knots, _, _ in candidates]
        best = int(np.argmax(np.subtract(gains, prices)))
        if gains[best] <= prices[best]:
            break
        terms.append(candidates[best][:2])
        logs, candidates = rests[best], [c for c in candidates if c[0] != terms[-1][0]]
    return terms


def _promising(table: Array, logs: Array) -> Array:
    """The columns that, or whose squares, are most correlated with `logs`."""
    centred, strength = table - table.mean(axis=0), np.zeros(table.shape[1])
    for powers in (centred, centred**2):
        strength += (logs @ powers) ** 2 / (powers.var(axis=0) + 1e-12)
    return np.argsort(-strength)[:MOST_CANDIDATES]


def _hats(column: Array, knots: Array) -> Array:
    """(rows, knots): the share of each knot's value in each row's."""
    return np.column_stack([np.interp(column, knots, unit) for unit in np.eye(len(knots))])

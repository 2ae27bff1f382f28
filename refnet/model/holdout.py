"""Rows that are held out of training in turn, and the loss on them."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from refnet._support.arrays import Array
from refnet.model.fitted import outputs_of
from refnet.model.rows import Dataset
from refnet.nn.losses import Loss, as_loss
from refnet.nn.network import Network

HOLDOUT = 0.2
MOST_PARTS = 5  # that are held out in turn


class HeldOut(NamedTuple):
    """The outputs for each row of a table, from networks that were not fitted to that row.

    They are NaN for a row in none of the `parts`. With no parts no row was held out, and the
    outputs only serve to rank fits.
    """

    parts: Sequence[Array]
    outputs: Array

    @classmethod
    def of(cls, data: Dataset, parts: Sequence[Array], outputs: Sequence[Array]) -> Self:
        """From the outputs for each of the parts."""
        filled = np.full((len(data), data.outputs), np.nan)
        filled[np.concatenate(parts)] = np.vstack(outputs)
        return cls(parts, filled)

    @property
    def rows(self) -> Array:
        return np.sort(np.concatenate(self.parts)) if self.parts else np.arange(len(self.outputs))


def parts_of(data: Dataset, share: float, seed: int) -> list[Array]:
    """The rows in parts of at most that share; none if no row can be spared."""
    if share * len(data) < 1:
        return []
    parts = data.deal(math.ceil(1 / share - 1e-9), np.random.default_rng(seed))
    return [part for part in parts if 0 < len(part) < len(data)]


def first_parts(parts: Sequence[Array], rows: int) -> list[Array]:
    """As many of the parts as it takes to have so many rows, or `MOST_PARTS`."""
    enough = np.searchsorted(np.cumsum([len(part) for part in parts]), rows) + 1
    return list(parts[: min(int(enough), MOST_PARTS)])


def is_ordinary(data: Dataset) -> Array:
    """False for a few standardised rows that lie far from all the others.

    They have no say in the choice of a setting, since the error on one would decide it.
    """
    is_far = np.abs(data.x).max(axis=1) > 5
    return ~is_far if is_far.mean() < 0.03 else np.ones(len(data), bool)


def row_losses(outputs: Array, data: Dataset, loss: Loss | None = None) -> Array:
    """Each row's loss, weighted so that their mean is the table's. By default it is its task's."""
    targets = data.y if data.classes else data.y.reshape(len(data), -1)
    with np.errstate(all="ignore"):
        losses: Array = np.mean((loss or as_loss(data.loss)).value(outputs, targets), axis=1)
        return np.where(data.shares > 0, losses * data.shares, 0)


def mean_loss(outputs: Array, data: Dataset, loss: Loss | None = None) -> float:
    """Infinite rather than NaN, so that it can be ranked."""
    with np.errstate(all="ignore"):
        value = float(row_losses(outputs, data, loss).mean())
    return value if math.isfinite(value) else math.inf


def loss_on(net: Network, data: Dataset, backend: str, loss: Loss | None = None) -> float:
    """The loss of a network on standardised data."""
    with np.errstate(all="ignore"):
        return mean_loss(outputs_of(net, data.x, backend), data, loss)


def is_clear_gain(gains: Array, standard_errors: float) -> bool:
    """Whether the mean of these gains, one for each row, is over so many of its standard errors."""
    with np.errstate(all="ignore"):
        gains = gains / np.abs(gains).max()
        return bool(gains.mean() > standard_errors * gains.std() / np.sqrt(len(gains)))

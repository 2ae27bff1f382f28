"""Where the training rows lay, in a summary that holds none of them."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from refnet._support.arrays import Array
from refnet._support.wording import counted

MOST_CENTRES, ROWS_PER_CENTRE, FEWEST_ROWS = 32, 8, 4
MOST_COLUMNS, MOST_ROWS = 40, 2000  # from which the centres are found
MOST_SHOWN = 15
FEWEST_VALUES = 10  # a feature with no more has wide spaces between them by design


@dataclass(frozen=True, eq=False)
class Region:
    """A range for each feature, and the centres of clusters of rows.

    The ranges show a row that is beyond the data in one input. The distance to the nearest centre
    shows one in a hole, or off the line along which correlated inputs lie.

    Attributes:
        low, high: of each feature in its own units, with a margin.
        is_flag: whether it was always 0 or 1. A level that training never met is neither.
        has_gaps: whether any training row lacked it.
        columns, whitening: which standardised features span the space of the `centres`, and the
            matrix that removes their correlations.
        distances: the distance within which nine rows in ten lay, and one that none reached.
    """

    low: Array
    high: Array
    is_flag: Array
    has_gaps: Array
    columns: Array
    whitening: Array
    centres: Array
    distances: Array

    @classmethod
    def of(cls, features: Array, standardised: Array) -> Self:
        ordered = np.sort(features, axis=0)  # gaps come last
        counts = np.sum(~np.isnan(ordered), axis=0)
        low, high = np.transpose([_range(c[:n]) for c, n in zip(ordered.T, counts, strict=True)])
        is_flag = ((features == 0) | (features == 1)).all(axis=0)
        ranges = (low, high, is_flag, counts < len(features))
        varied = np.flatnonzero(np.sum(ordered[1:] > ordered[:-1], axis=0) >= FEWEST_VALUES)
        columns = varied[:: len(varied) // MOST_COLUMNS + 1]
        if not len(columns):
            return cls(*ranges, columns, np.zeros((0, 0)), np.zeros((1, 0)), np.ones(2))
        points = standardised[:, columns]
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(points.T)))
        whitening = axes / np.sqrt(variances + 0.01)
        points = points @ whitening
        centres, sizes = _clusters(points)
        nearest, distances = _nearest(points, centres)
        distances *= sizes[nearest] / (sizes[nearest] - 1)  # as if the row had not drawn it near
        unit = np.sqrt(len(columns))
        usual, most = np.quantile(distances, 0.9), 1.3 * distances.max()
        limits = np.array([max(usual, 0.1 * unit), max(most, 0.35 * unit)])
        return cls(*ranges, columns, whitening, centres, limits)

    def distance(self, standardised: Array) -> Array:
        """Each row's distance from the nearest centre, as a multiple of the usual one."""
        points = np.clip(standardised[:, self.columns], -1e100, 1e100) @ self.whitening
        distances: Array = _nearest(points, self.centres)[1] / self.distances[0]
        return distances

    @np.errstate(all="ignore")
    def excess(self, features: Array, distance: Array) -> Array:
        """How far each row is beyond the region, as a share of its size; 0 for a row within it."""
        beyond = np.maximum(self.low - features, features - self.high)
        beyond /= np.where(self.high > self.low, self.high - self.low, np.inf)
        # Nothing is known of a new level, a new kind of gap, or a change in what was constant.
        is_new = (features != self.low) & (self.low == self.high)
        is_new |= self.is_flag & (features != 0) & (features != 1)
        is_new = np.where(np.isnan(features), ~self.has_gaps, is_new)
        beyond = np.where(is_new, np.fmax(beyond, 1), beyond)
        in_a_hole = distance * self.distances[0] / self.distances[1] - 1
        excess: Array = np.maximum(np.fmax.reduce(beyond, axis=1, initial=0), in_a_hole)
        return excess


def outside_notice(first: Sequence[int], count: int, total: int) -> str:
    """What to say when `count` of so many rows are outside the region, starting with `first`."""
    shown = ", ".join(map(str, first[:MOST_SHOWN]))
    if count > len(first[:MOST_SHOWN]):
        shown += f" and {count - len(first[:MOST_SHOWN]):,} more"
    lie, rows = ("lies", "row") if count == 1 else ("lie", "rows")
    return (
        f"{count:,} of {counted(total, 'row')} {lie} beyond the training data, where a prediction "
        f"means little: {rows} {shown}"
    )


@np.errstate(over="ignore")
def _range(ordered: Array) -> tuple[float, float]:
    """The ends, each with a margin as wide as the next rows of such a column might overshoot.

    That is about as far as the last few values lie beyond the one before them.
    """
    if not len(ordered):
        return 0.0, 0.0
    few = min(5, len(ordered) - 1)
    least = 0.02 * ordered[-1] - 0.02 * ordered[0]
    below = max(2 * np.median(ordered[few] - ordered[: few or 1]), least)
    above = max(2 * np.median(ordered[-(few or 1) :] - ordered[-few - 1]), least)
    low, high = np.nan_to_num([ordered[0] - below, ordered[-1] + above])
    return low, high


def _clusters(points: Array) -> tuple[Array, Array]:
    """The centres and sizes from k-means, but for clusters so small that they would show a row."""
    from scipy.cluster.vq import kmeans2

    rng = np.random.default_rng(0)
    # Copies count as one, since the centre of a cluster of them would be that very row.
    distinct = np.sort(np.unique(points.sum(axis=1), return_index=True)[1])
    sample = points[rng.permutation(distinct)[:MOST_ROWS]]
    count = int(np.clip(len(sample) // ROWS_PER_CENTRE, 1, MOST_CENTRES))
    with warnings.catch_warnings(action="ignore"):  # of an empty cluster, which is dropped
        centres, labels = kmeans2(sample, sample[:count], minit="matrix")
    sizes = np.bincount(labels, minlength=count)
    return centres[sizes >= FEWEST_ROWS], sizes[sizes >= FEWEST_ROWS]


def _nearest(points: Array, centres: Array) -> tuple[Array, Array]:
    """Each point's nearest centre, and its distance."""
    nearest = np.argmin(np.sum(centres**2, axis=1) - 2 * points @ centres.T, axis=1)
    return nearest, np.linalg.norm(points - centres[nearest], axis=1)

"""Inputs that give the target away."""

from collections.abc import Iterator

import numpy as np

from refnet.model.rows import Dataset

FEWEST_ROWS = 20  # in fewer, a perfect match may be chance
# What a leak leaves unexplained at most: a share of the mistakes, or of the target's spread.
MOST_MISTAKES, MOST_SCATTER = 0.01, 0.03


def leaks(data: Dataset) -> Iterator[str]:
    """A warning for each input that by itself all but settles the target.

    The rows are sorted by the input, and each row's target is guessed to be its neighbour's.
    """
    order = np.random.default_rng(0).permutation(len(data))[:5000]  # ties must fall at random
    x, y = data.x[order], data.y[order]
    if len(y) < FEWEST_ROWS or len(data.inputs) < 2 or y.ndim > 1 or not np.ptp(y):
        return
    if data.classes is None:
        y = np.searchsorted(np.sort(y), y)  # ranks, which see through a logarithm
        by_chance, unavoidable = 2 * y.var(), 0
    else:
        shares = np.unique(y, return_counts=True)[1] / len(y)
        by_chance, unavoidable = 1 - shares @ shares, len(shares) - 1
    if by_chance * len(y) < FEWEST_ROWS / 2:
        return
    for j, name in enumerate(data.inputs):
        rows = np.argsort(x[:, j], kind="stable")
        if data.classes is None:  # a gap may settle a class, but hardly a number
            rows = rows[~np.isnan(x[rows, j])]
        steps = np.diff(y[rows])
        if j in data.levels:  # levels have no order, so only rows of one level are neighbours
            steps = steps[np.diff(x[rows, j]) == 0]
        if len(steps) < max(len(y) / (2 if j in data.levels else 4), FEWEST_ROWS / 2):
            continue
        if data.classes is None:
            missed = np.sqrt(np.mean(steps**2.0) / by_chance) - 2.5 / len(rows)
        else:
            missed = (
                (np.count_nonzero(steps) - unavoidable * (j not in data.levels))
                / len(steps)
                / by_chance
            )
        if missed <= (MOST_MISTAKES if data.classes else MOST_SCATTER):
            yield (
                f"Warning: {name} alone gives {data.target} away. If it will not be known for "
                "new rows, leave it out of the inputs"
            )

"""Where a function changes sign."""

from collections.abc import Callable

import numpy as np

from refnet._support.arrays import Array

MOST = 32


def sign_changes(function: Callable[[Array], Array], grid: Array) -> Array:
    """The first few such places between the points of an ascending grid, and its lone zeros."""
    sign = np.sign(function(grid))
    lone = (sign[1:-1] == 0) & (sign[:-2] != 0) & (sign[2:] != 0)
    changes = np.flatnonzero(sign[:-1] * sign[1:] < 0)[:MOST]
    low, high = grid[changes], grid[changes + 1]
    for _ in range(9 if len(changes) else 0):  # each round is worth six bisections
        cuts = np.linspace(low, high, 65, axis=1)
        crossed = np.sign(function(cuts)) != sign[changes, None]
        first = np.maximum(crossed.argmax(axis=1), 1)
        low, high = (cuts[np.arange(len(cuts)), first - back] for back in (1, 0))
    return np.r_[high, grid[1:-1][lone][:MOST]]

"""Standardising columns, so that one learning rate and one initialisation suit any units."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from refnet._support.arrays import Array
from refnet.model.dataset import Dataset


@dataclass(frozen=True)
class Scaling:
    """z = (value − mean)/spread for each column.

    A column that was constant has a spread of 0 and always gives z = 0. Training says nothing
    about its effect, so other values in new rows must not reach its untrained weights.
    """

    mean: Array
    spread: Array

    @classmethod
    def of(cls, columns: Array) -> Self:
        """The means and standard deviations of (rows, columns)."""
        unit = np.maximum(np.abs(columns).max(axis=0), np.finfo(np.float64).tiny)
        bounded = columns / unit  # its squares neither overflow nor underflow
        # Differences in the last bit or two, as between 0.3 and 0.1 + 0.2, are no signal.
        varies = np.ptp(bounded, axis=0) > 4 * np.finfo(np.float64).eps
        return cls(bounded.mean(axis=0) * unit, np.where(varies, bounded.std(axis=0) * unit, 0.0))

    def apply(self, columns: Array) -> Array:
        with np.errstate(over="ignore"):  # whoever takes the result refuses an infinity
            scaled: Array = (columns - self.mean) / np.where(self.spread > 0, self.spread, np.inf)
        return scaled

    def undo(self, scaled: Array) -> Array:
        columns: Array = scaled * self.spread + self.mean
        return columns


def standardized(data: Dataset) -> tuple[Dataset, Scaling, Scaling | None]:
    """`data` scaled, the scaling of its inputs, and that of its target unless it has classes."""
    x_scaling = Scaling.of(data.x)
    scaled = replace(data, x=x_scaling.apply(data.x))
    if data.classes is not None:
        return scaled, x_scaling, None
    y_scaling = Scaling.of(data.y[:, None])
    return replace(scaled, y=y_scaling.apply(data.y)), x_scaling, y_scaling

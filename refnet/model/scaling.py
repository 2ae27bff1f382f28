"""Bringing columns to one scale, so that one learning rate and one start suit any units."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import Activation, Parameter
from refnet.activations.parameter import Floats

KNEE = 3.0  # a squashed column is nearly linear within this many robust spreads of its median


@dataclass(frozen=True)
class Scaling:
    """z = (value − mean)/spread for each column, and 0 for a gap.

    A column that was constant has a spread of 0 and always gives z = 0. Training says nothing
    about its effect, so other values in new rows must not reach its untrained weights.

    >>> Scaling.of(np.array([[1.0, 5], [3, 5]])).apply(np.array([[4, 9], [np.nan, 5]]))
    array([[2., 0.],
           [0., 0.]])
    """

    mean: Array
    spread: Array

    @classmethod
    def of(cls, columns: Array) -> Self:
        """The means and standard deviations of (rows, columns), passing over gaps."""
        gaps = np.isnan(columns)
        counted = ~gaps | gaps.all(axis=0) if gaps.any() else True
        columns = np.where(gaps, 0, columns) if gaps.any() else columns
        unit = np.maximum(np.abs(columns).max(axis=0), np.finfo(np.float64).tiny)
        bounded = columns / unit  # its squares neither overflow nor underflow
        mean, spread = bounded.mean(axis=0, where=counted), bounded.std(axis=0, where=counted)
        extent = bounded.max(axis=0, where=counted, initial=-1)
        extent -= bounded.min(axis=0, where=counted, initial=1)
        # Differences in the last bit or two, as between 0.3 and 0.1 + 0.2, are no signal.
        return cls(mean * unit, np.where(extent > 4 * np.finfo(np.float64).eps, spread * unit, 0.0))

    def apply(self, columns: Array) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):  # the taker refuses an infinity
            scaled: Array = (columns - self.mean) / np.where(self.spread > 0, self.spread, np.inf)
        scaled[np.isnan(scaled)] = 0
        return scaled

    def undo(self, scaled: Array) -> Array:
        columns: Array = scaled * self.spread + self.mean
        return columns


class Squash(Activation):
    """u = 4 tanh(asinh((x − centre)/width)/4) in each column with a width, and u = x in the rest.

    It is linear near the centre, logarithmic further out, and never beyond ±4. So a few wild
    values or a long tail keep their order, but no longer press all the others into one point.

    >>> Squash(width=[0, 1, 1, 1])([1000, 0.1, 1000, 1e9]).round(1).tolist()
    [1000.0, 0.1, 3.8, 4.0]
    """

    centre = Parameter(0.0)
    width = Parameter(0.0, minimum=0.0)

    def value(self, x: Floats) -> Floats:
        return np.where(self.width > 0, 4 * np.tanh(self._logarithmic(x) / 4), x)

    def slope(self, x: Floats) -> Floats:
        inner_slope = 1 / np.hypot(x - self.centre, self.width)
        return np.where(self.width > 0, inner_slope / np.cosh(self._logarithmic(x) / 4) ** 2, 1.0)

    def _logarithmic(self, x: Floats) -> Floats:
        return np.arcsinh((x - self.centre) / self.width)

    @classmethod
    def of(cls, columns: Array, candidates: Array, reach: float) -> Self | None:
        """For those `candidates` that have a value over `reach` robust spreads from their median.

        The robust spread is 1.48 times the median distance from the median, as a normal
        column's standard deviation is. Values at the median do not count, or a column of mostly
        zeros would have none.
        """
        centre, width = np.zeros((2, columns.shape[1]))
        for j in np.flatnonzero(candidates):
            values = columns[~np.isnan(columns[:, j]), j]
            if len(values) < 10:
                continue
            median = np.median(values)
            distances = np.abs(values - median)
            distances = distances[distances > 1e-14 * abs(median)]
            if len(distances):
                spread = 1.48 * np.quantile(distances, 0.5, method="lower")
                if distances.max() / reach > spread:
                    centre[j], width[j] = median, KNEE * spread
        return cls(centre=centre, width=width) if width.any() else None


class Link(Activation):
    """From the scale z on which each target was fitted to its own: y = sign · max(u, floor).

    Here u = eᶻ for a target that was fitted as a logarithm, and otherwise u = z. From z = `top`
    on, eᶻ goes on as a straight line, so that a row far from the data cannot make it explode.
    A target with a sign of 0 is left as it is.

    >>> link = Link(sign=[0, 1, 1], floor=0.1, logarithmic=[0, 0, 1], top=10)
    >>> link([[-2.0, -2, 2]]).round(2)
    array([[-2.  ,  0.1 ,  7.39]])
    """

    sign = Parameter(0.0)
    floor = Parameter(0.0)
    logarithmic = Parameter(0.0)
    top = Parameter(0.0)

    def value(self, x: Floats) -> Floats:
        return np.where(self.sign == 0, x, self.sign * np.maximum(self._size(x), self.floor))

    def slope(self, x: Floats) -> Floats:
        slope = np.where(self.logarithmic > 0, np.exp(np.minimum(x, self.top)), 1.0)
        return np.where(
            self.sign == 0, 1.0, np.where(self._size(x) > self.floor, self.sign * slope, 0.0)
        )

    def _size(self, x: Floats) -> Floats:
        grown = np.exp(np.minimum(x, self.top)) * (1 + np.maximum(x - self.top, 0.0))
        return np.where(self.logarithmic > 0, grown, x)

    def with_sign(self, y: Array) -> Array:
        """y, or 0 where it has the wrong sign."""
        return np.where(self.sign * np.sign(y) < 0, 0.0, y)

    def inverse(self, y: Array) -> Array:
        """The z of targets that were fitted."""
        size = np.where(self.sign == 0, y, self.sign * y)
        return np.where(self.logarithmic > 0, np.log(np.where(size > 0, size, 1)), size)

    @classmethod
    def of(cls, targets: Array, is_skewed: Array) -> Self | None:
        """Without logarithms, for those of the skewed targets that have one sign."""
        sign = 1.0 * (targets >= 0).all(axis=0) - (targets <= 0).all(axis=0)
        sign, sizes = np.where(is_skewed, sign, 0), np.abs(targets)
        if not sign.any():
            return None
        top = np.log(np.where(sign == 0, 1, sizes.max(axis=0))) + 1
        return cls(sign=sign, floor=sizes.min(axis=0) / 100, logarithmic=0 * sign, top=top)

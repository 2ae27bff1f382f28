"""Lookup tables: a bounded activation read from an array that was filled in advance."""

from functools import cached_property

import numpy as np

from refnet._support.arrays import Array, choice, whole_number
from refnet.activations.base import Activation
from refnet.activations.registry import activation

INTERPOLATIONS = ("linear", "nearest")
MAX_SIZE = 2**24  # past this a linear table gains nothing in float64


def tabulate(
    f: str | Activation,
    size: int = 1024,
    *,
    interval: tuple[float, float] | None = None,
    interpolation: str = "linear",
) -> Activation:
    """A bounded activation as a table of `size` equally spaced entries, constant beyond its ends.

    With spacing h, "nearest" is off by at most h/2 · max|f′| and "linear" by h²/8 · max|f″|.
    A wider interval cuts off less of the tails but has a larger h; the default balances the two.
    The slope has a table of its own, so it is near f′ rather than the slope of the broken line.

    Args:
        f: an activation with a finite limit at each end, or its name.
        size: the number of entries.
        interval: (low, high), the x of the first entry and of the last.
        interpolation: "linear" or "nearest".

    >>> tabulate("sigmoid", 3, interval=(-10, 10))([0, 5, 50]).round(2)
    array([0.5 , 0.75, 1.  ])
    """
    f = activation(f)
    size = whole_number(size, "size", minimum=2)
    if size > MAX_SIZE:
        raise ValueError(f"size must be at most {MAX_SIZE:,}, not {size:,}")
    choice(interpolation, INTERPOLATIONS, "interpolation")
    if any(np.ndim(value) for value in f.scalar_params.values()):
        raise ValueError(f"a table holds one curve, but a parameter of {f.name} is an array")
    if not is_bounded(f):
        raise ValueError(f"{f.name} is unbounded, so no table can hold it")
    if interval is None:
        return _best_table(f, size, interpolation)
    if np.shape(interval) != (2,) or not 0 < interval[1] - interval[0] < np.inf:
        raise ValueError(f"interval must be two finite numbers (low, high), not {interval!r}")
    return Tabulated(f, np.linspace(*interval, size), interpolation)


class Tabulated(Activation):
    """An activation that reads another's values off a grid. `tabulate` makes one."""

    surrogate = True  # the slope is the source's, not that of the broken line

    def __init__(self, source: Activation, grid: Array, interpolation: str) -> None:
        self.name, self.trainable = f"tabulated {source.name}", source.trainable
        self.source, self.grid, self.interpolation = source, grid, interpolation
        self._values, self._slopes = source(grid), source.grad(grid)

    def value(self, x: Array) -> Array:
        return self._read(self._values, x)

    def slope(self, x: Array) -> Array:
        return np.where(self._covers(x), self._read(self._slopes, x), 0)

    def curvature(self, x: Array) -> Array:
        return np.where(self._covers(x), self._read(self._curvatures, x), 0)

    def _read(self, table: Array, x: Array) -> Array:
        """On an even grid the place of x is a subtraction and a product away: no search."""
        low, high, last = self.grid[0], self.grid[-1], len(table) - 1
        place = x - low
        place *= last / (high - low)  # in place, since a new array costs as much as the arithmetic
        np.clip(place, 0, last, out=place)
        if self.interpolation == "nearest":
            return np.asarray(table.take(np.rint(place, out=place).astype(np.intp), mode="clip"))
        index = place.astype(np.intp)
        before, after = table.take(index, mode="clip"), table.take(index + 1, mode="clip")
        between: Array = before + (place - index) * (after - before)
        return between

    def _covers(self, x: Array) -> Array:
        inside: Array = (x > self.grid[0]) & (x <= self.grid[-1])
        return inside

    @cached_property
    def _curvatures(self) -> Array:
        return self.source.grad2(self.grid)  # on demand, as a user's activation may have none

    def __repr__(self) -> str:
        interval = (float(self.grid[0]), float(self.grid[-1]))
        settings = f"interval={interval}, interpolation={self.interpolation!r}"
        return f"tabulate({self.source!r}, {len(self.grid)}, {settings})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tabulated) and repr(self) == repr(other)

    __hash__ = Activation.__hash__


def _best_table(f: Activation, size: int, interpolation: str) -> Tabulated:
    """Widen the interval for as long as that lowers the largest error."""
    least_error = np.inf
    # Tails that fall slowly make the interval so wide that even probes would miss the middle.
    middle = np.linspace(*active_interval(f, 0.1), 1009)
    for tolerance in np.geomspace(0.1, 1e-15, 29):
        low, high = active_interval(f, tolerance)
        table = Tabulated(f, np.linspace(low, high, size), interpolation)
        probes = np.append(np.linspace(2 * low - high, 2 * high - low, 10_007), middle)
        error = np.abs(table(probes) - f(probes)).max()
        if error >= least_error:
            break
        best, least_error = table, error
    return best


def is_bounded(f: Activation) -> bool:
    """Whether f has a finite limit at each end."""
    return bool(np.isfinite(f([-np.inf, np.inf])).all())


def active_interval(f: Activation, tolerance: float) -> tuple[float, float]:
    """The interval outside which a bounded f is within `tolerance` × its range of its limits."""
    left_limit, right_limit = f([-np.inf, np.inf])
    magnitudes = np.geomspace(1e-30, 1e30, 2001)
    x = np.unique([*-magnitudes, 0, *magnitudes, *f.kinks()])
    allowed = tolerance * np.ptp(f(x))
    for _ in range(3):  # find the scale, then close in on the two ends
        y = f(x)
        off_left = np.flatnonzero(np.abs(y - left_limit) > allowed)
        off_right = np.flatnonzero(np.abs(y - right_limit) > allowed)
        if not (off_left.size and off_right.size and off_left[0] and off_right[-1] < len(x) - 1):
            raise ValueError(f"cannot find where {f.name} levels off; give the interval yourself")
        low, high = x[off_left[0] - 1], x[off_right[-1] + 1]
        x = np.union1d(np.linspace(low, high, 2001), x[(x >= low) & (x <= high)])
    return float(low), float(high)

"""The user's residual functions, and their slopes.

A residual is any NumPy function, so it is only ever called. Its slope in each thing that it reads,
such as u or u.d("x", "x"), is a central difference: exact for the linear and quadratic terms that
most equations are made of, and good to ten digits otherwise. An error in a slope can only slow the
search, since each step is accepted on the residual itself.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from refnet._support.arrays import Array, unmasked
from refnet.equations.arguments import ByName, Unknown, derivative_index
from refnet.nn.input_derivatives import Index

STEP = 1e-5  # of a difference, relative to the size of what is moved

Entry: TypeAlias = tuple[int, Index]  # an unknown's number, and one of its derivatives
Values: TypeAlias = Mapping[Entry, Array]  # each of them at every point


class Names(NamedTuple):
    unknowns: tuple[str, ...]
    variables: tuple[str, ...]
    constants: tuple[str, ...]


@dataclass(frozen=True)
class Slopes:
    """Each ∂r/∂entry as (components, points), and ∂r/∂constant as (constants, *r.shape)."""

    entries: dict[Entry, Array]
    constants: Array


class Residual:
    """An equation or a condition. Its value is (components, points).

    Args:
        points: some points at which to find out what it reads.
        group: the number of given points, which reach it whole; None if they are sampled.

    Attributes:
        reads: the entries that it uses.
        linear: whether each part that it returns looks linear. Only the search asks.
        is_local: whether its value at a point depends on that point alone. One such as u[0] − u[1]
            or u.mean() does not, and then it has one column, with a component for each number.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        name: str,
        names: Names,
        points: Array,
        constants: Array,
        group: int | None,
    ) -> None:
        self.function = ByName(
            function, name, [*names.unknowns, *names.variables, *names.constants]
        )
        self.name, self.names, self.group = name, names, group
        rng, trial = np.random.default_rng(0), dict[Entry, Array]()

        def recorded(entry: Entry) -> Array:
            return trial.setdefault(entry, rng.uniform(0.3, 0.7, len(points)))

        parts = self._call(points, recorded, constants)
        self.reads = sorted(trial)
        if not self.reads and not set(self.function.takes) & set(names.constants):
            raise ValueError(f"{name} takes none of the unknowns, {', '.join(names.unknowns)}")
        self.is_local = all(part.shape == (len(points),) for part in parts) and all(
            self._ignores_others(points, trial, constants, moved) for moved in _halves(len(points))
        )
        self.linear = self._have_no_bend(points, trial, constants)
        if not self.is_local and (group is None or any(part.ndim > 1 for part in parts)):
            raise ValueError(
                f"{name} must return one residual for each point, from that point's values alone, "
                f"and a tuple of such arrays for a system. On {len(points)} points it returned "
                f"{', '.join(f'shape {part.shape}' for part in parts)}. Only at given points may "
                "it mix them, as u.mean() and u[0] do"
            )

    def __call__(self, points: Array, values: Values, constants: Array) -> Array:
        size, columns = self.group or len(points), []
        for start in range(0, len(points), size):
            rows = slice(start, start + size)
            parts = self._call(points[rows], partial(self._read, values, rows), constants)
            columns.append(np.stack(parts) if self.is_local else np.concatenate(parts)[:, None])
        return np.hstack(columns)

    def slopes(
        self,
        points: Array,
        values: Values,
        constants: Array,
        sizes: Mapping[Entry, float],
        units: Array,
    ) -> Slopes:
        """`sizes` and `units` say how large each entry and each constant is."""
        r = self(points, values, constants)

        def in_entry(entry: Entry, moved: Array | float) -> Array:
            h = STEP * np.maximum(np.abs(values[entry]), sizes[entry]) * moved
            ends = [{**values, entry: values[entry] + step} for step in (h, -h)]
            above, below = (self(points, end, constants) for end in ends)
            return _difference(above, r, below) / (h if self.is_local else h.sum())

        def in_constant(k: int) -> Array:
            h = STEP * units[k] * np.eye(len(units))[k]
            above, below = (self(points, values, constants + step) for step in (h, -h))
            return _difference(above, r, below) / h[k]

        if self.is_local:  # so all the points can be moved at once
            entries = {entry: in_entry(entry, 1.0) for entry in self.reads}
        else:
            each = np.eye(len(points))
            entries = {e: np.hstack([in_entry(e, one) for one in each]) for e in self.reads}
        by_constant = [in_constant(k) for k in range(len(constants))]
        return Slopes(entries, np.reshape(by_constant, (len(constants), *r.shape)))

    def _read(self, values: Values, rows: slice, entry: Entry) -> Array:
        if entry not in self.reads:
            raise ValueError(f"{self.name} must ask for the same derivatives on every call")
        return values[entry][rows]

    def _call(self, points: Array, read: Callable[[Entry], Array], constants: Array) -> list[Array]:
        """The arrays that the function returns."""
        names = self.names

        def lookup(unknown: int, wrt: tuple[str, ...]) -> Array:
            return read((unknown, derivative_index(names.variables, wrt)))

        arguments: dict[str, Any] = dict(zip(names.variables, points.T.copy(), strict=True))
        arguments |= dict(zip(names.constants, constants, strict=True))
        for k, name in enumerate(names.unknowns):
            if name in self.function.takes:
                arguments[name] = Unknown.of(partial(lookup, k))
        returned = self.function(arguments)
        parts = returned if isinstance(returned, tuple | list) and returned else [returned]
        return [self._as_floats(part) for part in parts]

    def _as_floats(self, part: Any) -> Array:
        array = np.atleast_1d(unmasked(part))
        if array.dtype.kind == "c":
            raise ValueError(
                f"{self.name} returned complex numbers. Make the real and imaginary parts two "
                "unknowns, and return a residual for each"
            )
        if array.dtype.kind != "f":
            found = "None" if part is None else f"an array of {array.dtype}"
            raise ValueError(f"{self.name} must return a residual, such as u - 1, not {found}")
        return array.astype(float, copy=False)

    @np.errstate(all="ignore")
    def _have_no_bend(self, points: Array, values: Values, constants: Array) -> Array:
        def at(factor: float) -> list[Array]:
            return self._call(points, lambda entry: factor * values[entry], factor * constants)

        parts = [np.array(r) for r in zip(at(-1), at(1), at(3), strict=True)]
        return np.array(
            [np.all(abs(r[0] - 2 * r[1] + r[2]) <= 1e-12 * abs(r).max(0)) for r in parts]
        )

    def _ignores_others(
        self, points: Array, values: Values, constants: Array, moved: Array
    ) -> bool:
        other = {entry: value + 0.25 * moved for entry, value in values.items()}
        before, after = (self._call(points, v.__getitem__, constants) for v in (values, other))
        return np.array_equal(
            np.array(before)[:, ~moved], np.array(after)[:, ~moved], equal_nan=True
        )


def _halves(count: int) -> Sequence[Array]:
    """Masks such that, of any two points, some mask holds the first and not the second."""
    masks = [(np.arange(count) >> bit) % 2 == 1 for bit in range((count - 1).bit_length())]
    return [*masks, *(~mask for mask in masks)]


def _difference(above: Array, middle: Array, below: Array) -> Array:
    """The change over one step: one-sided where the function, like √u, ends on the other side."""
    change = (above - below) / 2
    if not np.isfinite(change).all():
        for other in (above - middle, middle - below, 0.0):
            change = np.where(np.isfinite(change), change, other)
    return change

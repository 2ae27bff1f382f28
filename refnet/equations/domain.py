"""Where an equation holds: a box, perhaps cut down to a shape, and how to draw points from it."""

import copy
import math
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, Self

import numpy as np

from refnet._support.arrays import Array, choice
from refnet.equations.arguments import ByName, as_names

MOST_VARIABLES = 4
MOST_DRAWS = 2**21  # a shape that so many points of the box hardly ever hit is refused
NEAR_FACES = 0.3  # the share of an interval's points that crowd towards its ends
# For d variables, the root of gᵈ⁺¹ = g + 1.
GOLDEN_RATIOS = (1.618033988749895, 1.324717957244746, 1.2207440846057596, 1.1673039782614187)
SEGMENT = 0.05  # the length, as a share of the box, of the segments that search for a boundary


class Domain:
    """Points are arrays of (points, variables), in the user's units.

    Attributes:
        names, low, high: each variable and its interval.
        periodic: a boolean for each variable.
        inside: the user's function, or None for the whole box.
    """

    def __init__(self, box: Mapping[str, Any], inside: Any, periodic: Iterable[str]) -> None:
        if not isinstance(box, Mapping) or not 1 <= len(box) <= MOST_VARIABLES:
            raise ValueError(
                f"domain must give the intervals of 1 to {MOST_VARIABLES} variables, such as "
                f"{{'x': (0, 1)}}, not {box!r}"
            )
        self.names = as_names(box, "variable")
        self.low, self.high = np.transpose([_interval(name, box[name]) for name in self.names])
        repeating = [
            choice(name, self.names, "variable") for name in as_names(periodic, "variable")
        ]
        self.periodic = np.array([name in repeating for name in self.names])
        self.inside = None if inside is None else ByName(inside, "inside", self.names)

    @property
    def middle(self) -> Array:
        return (self.low + self.high) / 2

    @property
    def half_width(self) -> Array:
        return (self.high - self.low) / 2

    @property
    def bounded(self) -> Array:
        """The variables that "boundary" is about: those that `inside` takes, or else all."""
        return np.isin(self.names, self.names if self.inside is None else self.inside.takes)

    def shrunk(self, share: float, towards: float) -> Self:
        """The part of an interval that reaches this share of the way from a point to each end."""
        part = copy.copy(self)
        part.low, part.high = (towards + share * (end - towards) for end in (self.low, self.high))
        return part

    def contains(self, points: Array) -> Array:
        """Whether each point is in the box and the shape. A periodic variable has no ends."""
        wrapped = self.low + (points - self.low) % (self.high - self.low)
        points = np.where(self.periodic, wrapped, points)
        is_in = np.all((self.low <= points) & (points <= self.high), axis=1)
        if self.inside is not None and is_in.any():
            answer = np.asarray(self.inside(dict(zip(self.names, points[is_in].T, strict=True))))
            if answer.dtype != bool or answer.shape != (is_in.sum(),):
                raise ValueError(
                    "inside must return a boolean for each point, such as x**2 + y**2 < 1, not "
                    f"{answer.dtype} of shape {answer.shape}"
                )
            is_in[is_in.copy()] = answer
        return is_in

    def in_box(self, count: int, rng: np.random.Generator) -> Array:
        """Points spread more evenly than random ones, and some very near the faces.

        Those catch thin boundary layers, and what a fit does beyond its last point.
        """
        # Multiples of an irrational step, modulo 1, never repeat or bunch (a Kronecker sequence).
        variables = len(self.names)
        step = GOLDEN_RATIOS[variables - 1] ** -np.arange(1.0, variables + 1)
        shares = (rng.random(variables) + np.arange(count)[:, None] * step) % 1
        quantiles = _quantiles(NEAR_FACES if variables == 1 else NEAR_FACES / 3)
        crowded = np.interp(shares, np.linspace(0, 1, len(quantiles)), quantiles)
        shares = np.where(self.periodic, shares, crowded)
        return self.low + (self.high - self.low) * shares

    def sample(self, count: int, rng: np.random.Generator, face: Mapping[int, float]) -> Array:
        """Points of the domain at which the variables numbered in `face` have those values."""
        found, drawn = np.empty((0, len(self.names))), 0
        while len(found) < count and drawn < MOST_DRAWS:
            points = self.in_box(max(count, drawn), rng)
            points[:, list(face)] = list(face.values())
            found = np.vstack([found, points[self.touches(points)]])
            drawn += len(points)
        if len(found) < min(count, 100):
            at = "".join(f" at {self.names[j]} = {value:g}" for j, value in face.items())
            raise ValueError(f"inside is true for {len(found)} of {drawn:,} points of the box{at}")
        return found[:count]

    def touches(self, points: Array) -> Array:
        """As `contains`, but a face of the box counts even where `inside` says x > 0."""
        margin = 1e-9 * self.half_width
        return self.contains(np.clip(points, self.low + margin, self.high - margin))

    def surrounds(self, points: Array) -> Array:
        """Whether each point is inside, and clear of the boundary."""
        steps = np.diag(1e-3 * self.half_width)
        return np.all([self.contains(points + step) for step in (*steps, *-steps)], axis=0)

    def sample_boundary(self, count: int, rng: np.random.Generator, across: Array) -> Array:
        """Points on the boundary in the variables for which `across` is true. There may be none.

        Short random segments cross a boundary equally often all along it. Bisection finds where.
        """
        starts = self.sample(16 * count, rng, {})
        steps = SEGMENT * (self.high - self.low) * across * rng.normal(size=starts.shape)
        crosses = ~self.contains(starts + steps)
        inner, outer = starts[crosses][:count], (starts + steps)[crosses][:count]
        for _ in range(52):
            middle = (inner + outer) / 2
            is_in = self.contains(middle)[:, None]
            inner, outer = np.where(is_in, middle, inner), np.where(is_in, outer, middle)
        return inner


@cache
def _quantiles(share: float) -> Array:
    """Those of a mixture on (0, 1): uniform, and Chebyshev's crowding applied twice."""
    x = np.linspace(0, 1, 4001)
    for _ in range(2):
        x = (1 - np.cos(np.pi * x)) / 2
    x = 1e-8 + (1 - 2e-8) * x  # never on a face, where an equation may divide by 0
    return np.interp(
        np.linspace(0, 1, len(x)), (1 - share) * x + share * np.linspace(0, 1, len(x)), x
    )


def _interval(name: str, given: Any) -> tuple[float, float]:
    try:
        low, high = (float(end) for end in given)
    except (TypeError, ValueError):
        raise ValueError(f"{name} needs an interval (low, high), not {given!r}") from None
    if not 0 < high - low < math.inf:
        raise ValueError(f"the interval of {name} must be finite, with low < high, not {given!r}")
    return low, high

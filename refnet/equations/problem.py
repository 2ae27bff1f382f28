"""The arguments of `solve`, checked: each residual, with the place where it must vanish."""

import copy
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Self

import numpy as np

from refnet._support.arrays import Array, as_columns, choice
from refnet.equations.arguments import as_names
from refnet.equations.domain import Domain
from refnet.equations.residuals import Names, Residual

MOST_GIVEN_POINTS = 20_000
MOST_MIXED_POINTS = 2_000  # for a condition that mixes its points, each of which is moved in turn
TRIAL_POINTS = 64
PAIR = "a pair (where, residual), such as ({'x': 0}, lambda u: u - 1)"


@dataclass(frozen=True)
class Place:
    """Where a residual must vanish.

    Attributes:
        fixed: by a variable's number, its value or its array of values. The others are sampled.
        group: the number of given points, or None if there are none.
        is_boundary: whether it is the boundary of the domain instead.
    """

    domain: Domain
    fixed: Mapping[int, Any] = field(default_factory=dict)
    group: int | None = None
    is_boundary: bool = False

    @property
    def is_sampled(self) -> bool:
        return len(self.fixed) < len(self.domain.names)

    @property
    def dimensions(self) -> int:
        """In how many directions it is sampled."""
        return len(self.domain.names) - len(self.fixed) - self.is_boundary

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """About `count` points. Given points come whole and in order, once or several times."""
        if self.is_boundary:
            points = self.domain.sample_boundary(count, rng, self.domain.bounded)
            if not len(points):
                raise ValueError("the domain has no boundary, as its variables are periodic")
            return points
        if self.group is None:
            return self.domain.sample(count, rng, self.fixed)
        repeats = -(-count // self.group) if self.is_sampled else 1
        points = self._completed(repeats, rng)
        inside, names = self.domain.inside, self.domain.names
        if inside is not None and any(names.index(name) not in self.fixed for name in inside.takes):
            for _ in range(100):  # the shape limits a sampled variable, so draw again where it must
                is_out = ~self.domain.touches(points)
                if is_out.any():
                    points[is_out] = self._completed(repeats, rng)[is_out]
        return points

    def _completed(self, repeats: int, rng: np.random.Generator) -> Array:
        points = rng.permutation(self.domain.in_box(repeats * (self.group or 1), rng))
        for j, values in self.fixed.items():
            points[:, j] = np.resize(values, len(points))
        return points


@dataclass(frozen=True)
class Term:
    """The equation or a condition: one term of the sum of squares."""

    residual: Residual
    place: Place


class Problem:
    """`terms[0]` is the equation, and the others are the conditions."""

    def __init__(
        self,
        equation: Callable[..., Any],
        domain: Domain,
        conditions: Iterable[Any],
        unknowns: Iterable[str],
        constants: Mapping[str, float],
    ) -> None:
        self.domain, self.guesses = domain, _guesses(constants)
        self.names = Names(
            as_names(unknowns, "unknown"), domain.names, as_names(constants, "constant")
        )
        if not self.names.unknowns:
            raise ValueError("unknowns must name at least one function to solve for")
        name, count = Counter(name for group in self.names for name in group).most_common(1)[0]
        if count > 1:
            raise ValueError(f"{name} names more than one of the unknowns, variables and constants")
        if isinstance(conditions, Mapping) or not isinstance(conditions, Iterable):
            raise ValueError(f"conditions must be a list, each entry of which is {PAIR}")

        self.terms = [self._term(equation, "the equation", Place(domain))]
        for number, condition in enumerate(conditions, start=1):
            name = f"condition {number}"
            if not isinstance(condition, tuple | list) or len(condition) != 2:
                raise ValueError(f"conditions is a list, and {name} in it must be {PAIR}")
            self.terms.append(self._term(condition[1], name, _place(domain, condition[0], name)))
        used = {name for term in self.terms for name in term.residual.function.takes}
        for name in (*self.names.unknowns, *self.names.constants):
            if name not in used:
                raise ValueError(f"neither the equation nor any condition takes {name}")

    @property
    def order(self) -> int:
        """That of the highest derivative."""
        return max(len(index) for term in self.terms for _, index in term.residual.reads)

    @property
    def is_linear(self) -> bool:
        return all(term.residual.linear.all() for term in self.terms)

    @property
    def initial_point(self) -> float | None:
        """If there is one variable, and all the conditions are at one value of it, that value."""
        domain = self.domain
        if len(domain.names) > 1 or domain.periodic[0] or domain.inside:
            return None
        ends = [domain.low, domain.high]
        values = {x for term in self.terms[1:] for x in np.ravel(term.place.fixed.get(0, ends))}
        return float(values.pop()) if len(values) == 1 else None

    def on(self, domain: Domain) -> Self:
        """The same problem on a part of its domain that holds all the conditions."""
        part = copy.copy(self)
        part.domain = domain
        part.terms = [Term(self.terms[0].residual, Place(part.domain)), *self.terms[1:]]
        return part

    def _term(self, function: Callable[..., Any], name: str, place: Place) -> Term:
        points = place.draw(place.group or TRIAL_POINTS, np.random.default_rng(0))
        residual = Residual(function, name, self.names, points, self.guesses, place.group)
        if not residual.is_local and (place.is_sampled or len(points) > MOST_MIXED_POINTS):
            raise ValueError(
                f"{name} mixes the values at different points, so its where must give every "
                f"variable, at no more than {MOST_MIXED_POINTS:,} points"
            )
        return Term(residual, place)


def _guesses(constants: Mapping[str, float]) -> Array:
    if not isinstance(constants, Mapping) or not all(
        isinstance(guess, Real) and np.isfinite(guess) for guess in constants.values()
    ):
        raise ValueError(
            f"constants must give each a finite starting guess, as {{'k': 1.0}}, not {constants!r}"
        )
    return np.array(list(constants.values()), float)


def _place(domain: Domain, where: Any, name: str) -> Place:
    if isinstance(where, str) and where == "boundary":
        return Place(domain, is_boundary=True)
    if not isinstance(where, Mapping):
        raise ValueError(f'the where of {name} must be a dict or "boundary", not {where!r}')
    fixed: dict[int, Any] = {}
    for variable, given in where.items():
        j = domain.names.index(choice(variable, domain.names, f"variable in {name}:"))
        if np.ndim(given) > 1:
            raise ValueError(f"{variable} in {name} must be a number or a 1-D array; use .ravel()")
        values = as_columns(np.atleast_1d(given), f"{variable} in {name}")[:, 0].copy()
        excess = np.abs(values - domain.middle[j]) / domain.half_width[j] - 1
        if excess.max() > 1e-6 and not domain.periodic[j]:
            raise ValueError(
                f"{name} is at {variable} = {values[excess.argmax()]:g}, outside the domain's "
                f"interval ({domain.low[j]:g}, {domain.high[j]:g})"
            )
        fixed[j] = values if np.ndim(given) else values.item()
    lengths = {len(values) for values in fixed.values() if np.ndim(values)}
    if len(lengths) > 1:
        raise ValueError(f"the arrays of {name} must be equally long, not {sorted(lengths)}")
    if not lengths:
        return Place(domain, fixed, group=1 if len(fixed) == len(domain.names) else None)
    if (count := lengths.pop()) > MOST_GIVEN_POINTS:
        raise ValueError(f"{name} has {count:,} points, and the limit is {MOST_GIVEN_POINTS:,}")
    return Place(domain, fixed, group=count)

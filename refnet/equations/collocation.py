"""An equation and its conditions, at chosen points, as a sum of squares.

A residual r depends on the parameters p only through the jet of the unknowns at its point, so

    ∂r/∂p = Σ ∂r/∂entry · ∂entry/∂p.

The first factor is the residual's slope. One backward pass, started from the slopes, does the rest.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Self

import numpy as np

from refnet._support.arrays import Array
from refnet.approximation.coordinates import Coordinates
from refnet.approximation.levenberg_marquardt import Jacobian
from refnet.equations.residuals import Entry, Residual, Slopes
from refnet.nn.input_derivatives import (
    Jet,
    Layer,
    Tape,
    backward,
    first_layer_with,
    forward,
    resume,
)
from refnet.nn.network import Network


@dataclass(frozen=True)
class Scaling:
    """A quantity in the user's units is centre + spread · (a number of order 1)."""

    centre: Array
    spread: Array


@dataclass(frozen=True)
class Estimate:
    """The present answer: a network between scaled variables and scaled unknowns, and constants.

    Attributes:
        units: the size of each constant, in which it takes its steps.
    """

    net: Network
    variables: Scaling
    unknowns: Scaling
    constants: Array
    units: Array

    @property
    def is_wide(self) -> bool:
        """Whether only the output layer trains."""
        return first_layer_with(self.net, self.net.trained) == len(self.net.activations) - 1

    def tape(self, points: Array, entries: Iterable[Entry]) -> Tape:
        x = (points - self.variables.centre) / self.variables.spread
        return forward(self.net, x, sorted({index for _, index in entries}))

    def values(self, jet: Jet, entries: Iterable[Entry]) -> dict[Entry, Array]:
        """Entries of the network's output jet, in the user's units."""
        values = {(k, index): self.factor((k, index)) * jet[index][:, k] for k, index in entries}
        for k, index in values:
            if not index:
                values[k, index] += self.unknowns.centre[k]
        return values

    def factor(self, entry: Entry) -> float:
        """The user's units over the network's: spread(u) / spread(x) for ∂u/∂x."""
        unknown, index = entry
        return self.unknowns.spread[unknown] / math.prod(self.variables.spread[j] for j in index)


@dataclass(frozen=True)
class Evaluation:
    """One residual at some points, for one estimate."""

    estimate: Estimate
    residual: Residual
    points: Array
    jet: Jet  # the network's output at the points

    @cached_property
    def values(self) -> dict[Entry, Array]:
        return self.estimate.values(self.jet, self.residual.reads)

    @cached_property
    def r(self) -> Array:
        return self.residual(self.points, self.values, self.estimate.constants)

    @cached_property
    def slopes(self) -> Slopes:
        estimate = self.estimate
        sizes = {entry: estimate.factor(entry) for entry in self.residual.reads}
        return self.residual.slopes(
            self.points, self.values, estimate.constants, sizes, estimate.units
        )

    def seeds(self, component: int, weights: Array) -> Jet:
        """∂(weights · r)/∂jet, for one component of r. The backward pass starts from them."""
        dh = {index: np.zeros_like(h) for index, h in self.jet.items()}
        for (k, index), slope in self.slopes.entries.items():
            dh[index][:, k] = weights * slope[component] * self.estimate.factor((k, index))
        return dh


@dataclass(frozen=True)
class Batch:
    """The points at which a residual is to be made small, and a factor on each of its values."""

    residual: Residual
    points: Array
    weights: Array


@dataclass(frozen=True)
class Collocation:
    """What Levenberg-Marquardt minimises: Σ (weight · r)² over the batches.

    Attributes:
        earlier: a tape of the same points, whose frozen first layers need not run again.
    """

    estimate: Estimate
    batches: Sequence[Batch]
    coordinates: Coordinates
    earlier: Tape | None = None

    @cached_property
    def tape(self) -> Tape:
        """One pass serves all the batches."""
        net = self.estimate.net
        if self.earlier is not None:
            first, layers = first_layer_with(net, net.trained), self.earlier.layers
            return resume(net, layers[:first], layers[first].h)
        entries = [entry for batch in self.batches for entry in batch.residual.reads]
        return self.estimate.tape(np.vstack([batch.points for batch in self.batches]), entries)

    @cached_property
    def rows(self) -> list[slice]:
        """Where each batch's points are on the tape."""
        ends = accumulate((len(batch.points) for batch in self.batches), initial=0)
        return [slice(start, end) for start, end in pairwise(ends)]

    @cached_property
    def evaluations(self) -> list[Evaluation]:
        return [
            Evaluation(self.estimate, batch.residual, batch.points, _part(self.tape.output, rows))
            for batch, rows in zip(self.batches, self.rows, strict=True)
        ]

    @cached_property
    def residuals(self) -> Array:
        if not self.coordinates.is_valid(self.estimate.net, self.estimate.net.dtype):
            return np.full(sum(batch.weights.size for batch in self.batches), np.nan)
        pairs = zip(self.batches, self.evaluations, strict=True)
        return np.concatenate([batch.weights * at.r for batch, at in pairs], axis=None)

    def jacobian(self) -> Jacobian:
        """The columns belong to the network's parameters, then to the constants."""
        estimate, size = self.estimate, self.coordinates.size
        rows = np.empty((len(self.residuals), size + len(estimate.constants)))
        row = 0
        for batch, at, own in zip(self.batches, self.evaluations, self.rows, strict=True):
            layers = [
                Layer(f, _part(h, own), _part(z, own), [slope[own] for slope in slopes])
                for f, h, z, slopes in self.tape.layers
            ]
            tape = Tape(layers, at.jet)
            for c, weights in enumerate(batch.weights):
                block, row = rows[row : row + len(weights)], row + len(weights)
                by_point = block if at.residual.is_local else np.empty((len(at.points), size))
                backward(estimate.net, tape, at.seeds(c, weights), self.coordinates.split(by_point))
                if not at.residual.is_local:  # each point has a share in the one row
                    block[0, :size] = by_point.sum(axis=0)
                block[:, size:] = (weights * at.slopes.constants[:, c]).T * estimate.units
        self.coordinates.convert(estimate.net, rows, self.residuals)
        return Jacobian(rows)

    def moved(self, step: Array) -> Self:
        estimate, size = self.estimate, self.coordinates.size
        net = self.coordinates.moved(estimate.net, step[:size])
        constants = estimate.constants + estimate.units * step[size:]
        moved = replace(estimate, net=net, constants=constants)
        return replace(self, estimate=moved, earlier=self.tape)


def _part(jet: Jet, rows: slice) -> Jet:
    """An entry of one row is the same for all the points."""
    return {index: h if len(h) == 1 else h[rows] for index, h in jet.items()}

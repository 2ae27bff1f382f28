"""How well an estimate meets the equation and the conditions, on points that it was not fitted to.

A residual has units, and may be multiplied by any number. So it is divided by its *scale*: how much
it changes when each entry that it reads changes by that entry's size, √Σ (slope · size)². The size
of an unknown is its standard deviation over the domain. That of a derivative is its root mean
square, and at least what it would be if the unknown changed by its size over half the domain.
"""

from dataclasses import dataclass, replace

import numpy as np

from refnet._support.arrays import Array
from refnet.equations.collocation import Batch, Estimate, Evaluation, Scaling
from refnet.equations.problem import Problem, Term
from refnet.equations.residuals import Entry

BLOCK = 2**16  # points × units at a time
LEAST_SPREAD = 1e-5  # of an unknown, relative to its mean: a constant has no spread of its own
NEGLIGIBLE = 1e-3  # the least size of an unknown, relative to that at which it affects another
SINGULAR = 30  # where a coefficient is so many times its median, the scale starts to follow it
FEWEST_MEASUREMENTS = 12
MOST_NOISE = 0.5  # relative to the unknown's standard deviation


def rms(values: Array) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


@dataclass(frozen=True)
class Sample:
    """One term at fresh points. `r` and `scales` are (components, points)."""

    term: Term
    at: Evaluation
    scales: Array

    @property
    def relative(self) -> Array:
        return self.at.r / self.scales

    @property
    def size(self) -> float:
        """The root mean square over the points of the relative residual's length."""
        size = rms(self.relative) * np.sqrt(len(self.scales))
        return size if np.isfinite(size) else np.inf

    def first(self, count: int) -> "Sample":
        """At the first `count` points, or as many more as keeps given points whole."""
        group, at = self.term.place.group or 1, self.at
        rows = slice(-(-count // group) * group)
        jet = {index: h[rows] for index, h in at.jet.items()}
        return Sample(self.term, replace(at, points=at.points[rows], jet=jet), self.scales[:, rows])

    def batch(self, factor: float = 1) -> Batch:
        """With weights that make its sum of squares that of `factor` · `size`."""
        points, weights = self.at.points, factor / (self.scales * np.sqrt(self.scales.shape[1]))
        if self.term.place.group is None:  # a point at which it is NaN would block every step
            is_defined = np.isfinite(self.at.r).all(axis=0)
            if is_defined.any():
                points, weights = points[is_defined], weights[:, is_defined]
        return Batch(self.term.residual, points, weights)

    @property
    def is_flat(self) -> bool:
        """Whether some component is unmet, and has no slope that would say how to meet it."""
        slopes = [*self.at.slopes.entries.values(), *self.at.slopes.constants]
        has_slope = np.any([slope.any(axis=1) for slope in slopes], axis=0)
        return bool(np.any(self.at.r.any(axis=1) & ~has_slope))

    def looks_like_noise(self) -> bool:
        """Whether it is measured data that the estimate passes through, up to their scatter.

        Noise is spread over the points, and unrelated between neighbours. The misfit of a wrong
        model is smooth. Points on the boundary state a condition, and are never taken for data.
        """
        from scipy.spatial import KDTree

        place, r, points = self.term.place, self.relative, self.at.points
        if place.is_sampled or r.shape[1] < FEWEST_MEASUREMENTS or not 0 < self.size < MOST_NOISE:
            return False
        if np.mean(place.domain.surrounds(points)) < 0.5:
            return False
        scaled = points / place.domain.half_width
        pair = KDTree(scaled).query(scaled, 2)[1]
        neighbour = np.where(pair[:, 0] == np.arange(len(points)), pair[:, 1], pair[:, 0])
        correlation = np.mean(r * r[:, neighbour]) / np.mean(r * r)
        if not abs(correlation) < min(0.6, 4 / np.sqrt(r.size)):
            return False
        # Noise may also be in proportion to what is measured.
        entries = self.at.slopes.entries.items()
        level = sum((np.abs(slope * self.at.values[e]) for e, slope in entries), np.zeros_like(r))
        shares = self.at.r / (level + 1e-3 * level.max(axis=1, keepdims=True))
        return any(np.median(np.abs(v).max(axis=0)) > 0.2 * rms(v) for v in (r, shares))


@dataclass(frozen=True)
class Assessment:
    """An estimate, measured.

    Attributes:
        samples: one for each term of the problem.
        unknowns: their means and sizes over the domain.
        sizes: the size of each entry.
        noisy: the numbers of the terms that are measured data.
    """

    estimate: Estimate
    samples: list[Sample]
    unknowns: Scaling
    sizes: dict[Entry, float]
    noisy: frozenset[int] = frozenset()

    @property
    def residual(self) -> float:
        """That of all the terms together, except for measured data."""
        sizes = [sample.size for i, sample in enumerate(self.samples) if i not in self.noisy]
        return float(np.hypot.reduce(sizes))

    def moved(self, sample: Sample, points: Array) -> Sample:
        """The same term at other points."""
        at = _evaluation(self.estimate, sample.term, points)
        return Sample(sample.term, at, _scales(at, self.sizes))


def points_for(term: Term, count: int, problem: Problem) -> int:
    """A face gets fewer points than the `count` of the interior, and the boundary is many faces."""
    if term.place.dimensions == len(problem.names.variables):
        return count
    share = {0: 1 / 100, 1: 1 / 12, 2: 1 / 6, 3: 1 / 5}[term.place.dimensions]
    return max(int(count * share * (4 if term.place.is_boundary else 1)), 16)


@np.errstate(all="ignore")
def assess(
    problem: Problem, estimate: Estimate, count: int, rng: np.random.Generator
) -> Assessment:
    """Measure every term, with `count` fresh points in the interior."""
    evaluations = []
    for term in problem.terms:
        points = term.place.draw(points_for(term, count, problem), rng)
        evaluations.append(_evaluation(estimate, term, points))
    interior = evaluations[0]

    def measured(unknowns: Scaling) -> Assessment:
        sizes = _sizes(problem, interior, unknowns.spread)
        pairs = zip(problem.terms, evaluations, strict=True)
        samples = [Sample(term, at, _scales(at, sizes)) for term, at in pairs]
        return Assessment(estimate, samples, unknowns, sizes)

    found = measured(_unknowns(problem, interior, NEGLIGIBLE))
    # While a system is far from met, an unknown that is still small may have to grow to meet it.
    if len(problem.names.unknowns) > 1 and NEGLIGIBLE < found.samples[0].size < np.inf:
        found = measured(_unknowns(problem, interior, min(found.samples[0].size, 1)))
    # Unknowns that are still 0 have no size. They get the one that the residuals call for.
    is_zero = not (estimate.unknowns.centre.any() or interior.jet[()].any())
    if is_zero and 0 < found.residual < np.inf:
        found = measured(replace(found.unknowns, spread=found.residual * found.unknowns.spread))
    suspects = frozenset(i for i, sample in enumerate(found.samples) if sample.looks_like_noise())
    # Exact data are missed by about as much as everything else is.
    rest = replace(found, noisy=suspects).residual
    return replace(found, noisy=frozenset(i for i in suspects if found.samples[i].size > 2 * rest))


def _evaluation(estimate: Estimate, term: Term, points: Array) -> Evaluation:
    """A block at a time, as a whole tape of so many points would not stay in the cache."""
    blocks = np.array_split(
        points, min(1 + len(points) * max(estimate.net.sizes) // BLOCK, len(points))
    )
    jets = [estimate.tape(block, term.residual.reads).output for block in blocks]
    jet = {index: np.vstack([jet[index] for jet in jets]) for index in jets[0]}
    return Evaluation(estimate, term.residual, points, jet)


def _unknowns(problem: Problem, interior: Evaluation, least: float) -> Scaling:
    """Their means and sizes. A size is at least `least` times that which would affect another."""
    before, outputs = interior.estimate.unknowns, interior.jet[()]
    mean = before.centre + before.spread * outputs.mean(axis=0)
    spread = np.maximum(before.spread * outputs.std(axis=0), LEAST_SPREAD * np.abs(mean))
    spread = np.where(np.isfinite(spread), spread, 0)
    # In a system one unknown may be 0 throughout, and then has no size of its own.
    effects = np.zeros((len(spread), len(interior.r)))  # of a unit change in each, on each equation
    for (k, index), slope in interior.slopes.entries.items():
        effects[k] += (
            np.median(np.abs(slope), axis=1) / problem.domain.half_width[list(index)].prod()
        )
    terms = effects * spread[:, None]
    for k, effect in enumerate(effects):
        others = np.delete(terms, k, axis=0).sum(axis=0)
        if (is_shared := (effect > 0) & (others > 0)).any():
            spread[k] = max(spread[k], least * np.min(others[is_shared] / effect[is_shared]))
    return Scaling(mean, np.where(spread > 0, spread, before.spread))


def _sizes(problem: Problem, interior: Evaluation, spread: Array) -> dict[Entry, float]:
    sizes = {}
    for k, index in {entry for term in problem.terms for entry in term.residual.reads}:
        sizes[k, index] = spread[k] / problem.domain.half_width[list(index)].prod()
        if index and (k, index) in interior.values:
            sizes[k, index] = max(sizes[k, index], rms(interior.values[k, index]))
    return sizes


def _scales(at: Evaluation, sizes: dict[Entry, float]) -> Array:
    """Nearly the same at every point, except where a coefficient such as 1/x is huge."""
    changes = [np.abs(slope) * sizes[entry] for entry, slope in at.slopes.entries.items()]
    if not at.residual.is_local:
        changes = [change.sum(axis=1, keepdims=True) for change in changes]
    local = np.hypot.reduce([np.zeros_like(at.r), *changes])
    for slope, unit in zip(at.slopes.constants, at.estimate.units, strict=True):
        local = np.where(local.any(axis=1, keepdims=True), local, np.abs(slope) * unit)
    # Where nothing has a slope, as for u² − 1 at u = 0, the residual is its own scale.
    typical = [
        np.median(row[row > 0]) if row.any() else rms(r) or 1.0
        for row, r in zip(local, at.r, strict=True)
    ]
    return np.hypot(np.array(typical)[:, None], local / SINGULAR)

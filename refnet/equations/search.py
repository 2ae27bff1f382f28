"""The search for a solution: a wide frozen layer first, and a deep network if that is not enough.

Both go in *rounds*. A round measures the estimate on fresh points, scales the unknowns and the
residuals by what it finds, picks collocation points, and takes damped steps on them.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from refnet._support.arrays import Array
from refnet.approximation.coordinates import Coordinates
from refnet.approximation.levenberg_marquardt import (
    FIRST_DAMPING,
    LEAST_DAMPING,
    damped_step,
    linear_step,
    objective,
)
from refnet.equations.assessment import Assessment, Sample, assess, points_for
from refnet.equations.collocation import Batch, Collocation, Estimate
from refnet.equations.networks import Builder, rescaled
from refnet.equations.problem import Problem
from refnet.equations.progress import Progress, Stop
from refnet.equations.starts import imitation

POINTS_PER_PARAMETER, FEWEST_POINTS = 3, 200
MOST_PARAMETERS = 2500
ROUGH = 1e-2  # an estimate with a residual below this is worth going on from

# By the number of variables: the wide layer's first width; the width to which it doubles unless
# the problem is solved, and beyond which each doubling must gain a digit; and the share of the
# budget after which it is not widened.
WIDTHS = {1: (64, 512, 0.6), 2: (200, 800, 0.25), 3: (400, 800, 0.15), 4: (400, 800, 0.15)}
MARCH_SHARE = 0.6
WIDE_ROUNDS, WIDE_STEPS = 8, 15

DEEP_STEPS = 20  # in a round
PATIENCE, LEAST_GAIN = 5, 1.5  # the network grows when so many rounds gain less than this factor
GROWTH = 1.35
EVEN, RENEWED = 0.4, 0.2  # the shares of the points that are spread evenly, and drawn by residual


class Search:
    """Improves an estimate until `progress` raises `Stop`, or there is nothing more to gain."""

    def __init__(self, problem: Problem, builder: Builder, progress: Progress) -> None:
        self.problem, self.builder, self.progress = problem, builder, progress
        self.rng = builder.rng
        self.factors = np.ones(len(problem.terms))  # on each term's weights

    def run(self, first: Assessment, hidden: Sequence[int], may_choose: bool, enough: float) -> str:
        """Search, and say why it stopped. A residual of `enough` needs no deep network."""
        try:
            self.progress.record(first)
            if may_choose:
                self.widen(first.estimate)
            best = self.progress.best or first
            if best.residual > enough:
                self.deepen((best if best.residual < 0.1 else first).estimate, hidden, may_choose)
        except Stop as reason:
            return str(reason)
        return "it made no more progress"

    def widen(self, start: Estimate) -> None:
        """Fit only the output layer, in which the unknowns are linear, and double the units."""
        problem, progress = self.problem, self.progress
        units, usual, share = WIDTHS[len(problem.names.variables)]
        units, damping, before = min(units, self._most_units), FIRST_DAMPING, math.inf
        if problem.initial_point is not None and not problem.is_linear:
            start, units = self._march(start, units, problem.initial_point)
            damping = 1e-8
        while True:
            if progress.best is not None and progress.best.residual < ROUGH:
                start, damping = progress.best.estimate, 1e-8
            found = self._settle(imitation(start, self.builder.wide(units), self.builder), damping)
            # A front in several variables is far cheaper for a deep network.
            is_front = len(problem.names.variables) > 1 and not problem.is_linear
            is_slow = not found.residual < before / 10
            if is_slow and (units >= usual or (is_front and found.residual > 10 * ROUGH)):
                return
            if progress.used > share or 2 * units > self._most_units:
                return
            units, before = 2 * units, found.residual

    def deepen(self, start: Estimate, hidden: Sequence[int], may_grow: bool) -> None:
        """Train every layer, and add units when progress slows."""
        estimate, batches = imitation(start, self.builder.deep(hidden), self.builder), None
        damping, history, at_growths = FIRST_DAMPING, list[float](), list[float]()
        while True:
            found = self._assess(estimate)
            history.append(min([found.residual, *history[-1:]]))
            estimate = self._rescaled(found)
            if _has_stalled(history, 4 * PATIENCE, 1.05):
                return
            if may_grow and _has_stalled(history, PATIENCE, LEAST_GAIN):
                at_growths.append(history[-1])
                if _has_stalled(at_growths, 2, LEAST_GAIN):
                    return
                hidden = [math.ceil(GROWTH * units) for units in hidden]
                centres = self._by_residual(found.samples[0], max(hidden))
                net = self.builder.grown(estimate.net, hidden, centres)
                may_grow = Coordinates(net).size <= MOST_PARAMETERS
                if may_grow:
                    estimate, history = replace(estimate, net=net), history[-1:]
            batches = self._adapted_batches(found, self._count(estimate), batches)
            fit = Collocation(estimate, batches, Coordinates(estimate.net))
            for _ in range(DEEP_STEPS):
                before, (fit, damping) = fit, damped_step(fit, damping)
                if not self.progress.step() or fit is before:
                    break
            estimate = fit.estimate

    # Rounds on the wide layer.

    def _settle(self, estimate: Estimate, damping: float) -> Assessment:
        """Rounds of linear steps, for as long as each is much better than the last."""
        found = self._assess(estimate)
        for number in range(WIDE_ROUNDS):
            fit = self._even_collocation(self.problem, found)
            fit, damping = self._linear_steps(fit, damping, self.progress.goal / 30, LEAST_DAMPING)
            before, found = found, self._assess(fit.estimate)
            if number and not found.residual < before.residual / 2 and found.noisy == before.noisy:
                break
        return found

    def _march(self, estimate: Estimate, units: int, origin: float) -> tuple[Estimate, int]:
        """Solve an initial-value problem roughly on ever longer intervals, widening as needed.

        On the whole interval at once, the steps settle on a solution with another start.
        """
        domain, builder = self.problem.domain, self.builder
        net, reached, stride = builder.wide(units), 0.0, 1 / 16
        while True:
            start = imitation(estimate, net, builder, domain.shrunk(reached or 1, origin))
            if reached == 1 or self.progress.used > MARCH_SHARE:
                return start, units
            end = min(reached + stride, 1)
            part, damping = self.problem.on(domain.shrunk(end, origin)), 1e-7
            count = max(int(end * self._count(start)), FEWEST_POINTS)
            found = assess(part, start, count, self.rng)
            for _ in range(2):
                fit = self._even_collocation(part, found)
                fit, damping = self._linear_steps(fit, damping, ROUGH / 30, 1e-15)
                found = assess(part, fit.estimate, count, self.rng)
                if not ROUGH / 3 < found.residual < 10 * ROUGH and reached:
                    break
            if found.residual < ROUGH / 3:
                estimate, reached, stride = found.estimate, end, 1.3 * stride
            elif stride * units > 6:  # so many units lie in the stride
                stride /= 3
            elif 2 * units <= self._most_units:
                units *= 2
                net = builder.wide(units)
            else:
                return start, units

    def _linear_steps(
        self, fit: Collocation, damping: float, enough: float, least_damping: float
    ) -> tuple[Collocation, float]:
        for _ in range(WIDE_STEPS):
            is_undamped = damping <= least_damping
            before, (fit, damping) = fit, linear_step(fit, max(damping, least_damping))
            is_slow = fit is before or (is_undamped and objective(fit) > 0.8 * objective(before))
            if not self.progress.step() or is_slow or objective(fit) < enough**2:
                break
        return fit, min(damping, FIRST_DAMPING)

    def _even_collocation(self, problem: Problem, found: Assessment) -> Collocation:
        """The first of the fresh points are as evenly spread as all of them."""
        estimate = self._rescaled(found)
        batches = [
            sample.first(points_for(sample.term, self._count(estimate), problem)).batch(factor)
            for sample, factor in zip(found.samples, self.factors, strict=True)
        ]
        return Collocation(estimate, batches, Coordinates(estimate.net))

    # Points for the deep network.

    def _adapted_batches(
        self, found: Assessment, count: int, earlier: Sequence[Batch] | None
    ) -> list[Batch]:
        """Even points, new points where the residual is large, and some that were so before.

        Without the last kind, what one round has mended would come apart in the next.
        """
        batches = []
        for i, sample in enumerate(found.samples):
            wanted = points_for(sample.term, count, self.problem)
            if sample.term.place.group is None:
                even, kept = int(EVEN * wanted), sample.at.points[:0]
                if earlier is not None:
                    uneven = earlier[i].points[int(EVEN * len(earlier[i].points)) :]
                    kept = self.rng.permutation(uneven)[: wanted - even - int(RENEWED * wanted)]
                new = self._by_residual(sample, wanted - even - len(kept))
                sample = found.moved(sample, np.vstack([sample.at.points[:even], kept, new]))
            batches.append(sample.first(wanted).batch(self.factors[i]))
        return batches

    def _by_residual(self, sample: Sample, count: int) -> Array:
        """Distinct points of the sample, each with a chance in proportion to its residual."""
        sizes = np.nan_to_num(np.abs(sample.relative).max(axis=0), posinf=0)
        chances = sizes + 1e-6 * (sizes.mean() or 1)
        count = min(count, len(chances))
        return self.rng.choice(sample.at.points, count, replace=False, p=chances / chances.sum())

    # What all rounds share.

    @property
    def _most_units(self) -> int:
        return MOST_PARAMETERS // len(self.problem.names.unknowns)

    def _count(self, estimate: Estimate) -> int:
        """The number of collocation points in the interior."""
        rows = POINTS_PER_PARAMETER * Coordinates(estimate.net).size
        return max(rows // len(self.problem.names.unknowns), FEWEST_POINTS)

    def _assess(self, estimate: Estimate) -> Assessment:
        """Measure it on more points than it is fitted to."""
        count = (2 if estimate.is_wide else 8) * self._count(estimate)
        found = assess(self.problem, estimate, count, self.rng)
        self.progress.record(found)
        return found

    def _rescaled(self, found: Assessment) -> Estimate:
        """Also make measured data give way to the equation, which their noise would bend."""
        for i, sample in enumerate(found.samples):
            if i in found.noisy:
                least = math.sqrt(self.progress.goal / sample.size) / 10
                # They must still outweigh what the network misses of the equation, or the search
                # would drift to whichever solution is the easiest to represent.
                balance = min(3 * found.residual / sample.size, 1e-3)
                self.factors[i] = max(self.factors[i] / 30, least, balance)
            else:
                self.factors[i] = min(30 * self.factors[i], 1)
        estimate = rescaled(found.estimate, found.unknowns)
        return replace(estimate, units=np.maximum(np.abs(estimate.constants), estimate.units / 2))


def _has_stalled(history: Sequence[float], rounds: int, gain: float) -> bool:
    return len(history) > rounds and not history[-1] < history[-1 - rounds] / gain

"""The error of a claimed slope along one line, by extrapolated central differences.

Along a direction d, let ψ(t) = f(x + t d) − f(x) − t g·d, where g is the claimed gradient.
Then ψ′(0) is the mismatch between the true slope and the claimed one. Long steps suffer from the
terms that extrapolation leaves out and short ones from rounding. So we take ever shorter steps, and
believe the four neighbouring ones whose error bound is least.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from refnet._support.arrays import Array
from refnet._support.differences import RATIO, extrapolate, richardson
from refnet.oracle.calling import Misbehaviour
from refnet.oracle.scalar.objective import Objective

WINDOW = 4  # steps in one extrapolation
MAX_STEPS = 32
SAFETY = 8  # an error bound is this many times the error seen
MARGIN = 3  # a mismatch counts once it is this many times its bound


class Difference(NamedTuple):
    step: float
    odd: float
    even: float
    rounding: float  # of the two values of f


@dataclass(frozen=True)
class Estimate:
    """The true slope minus the claimed one is `mismatch` ± `error`."""

    mismatch: float
    error: float
    noise_error: float = 0.0  # the part of `error` that only a longer step can reduce
    differences: tuple[Difference, ...] = ()


UNKNOWN = Estimate(0.0, np.inf)


@dataclass(frozen=True)
class Setting:
    """What all the lines through x share."""

    objective: Objective
    value: float
    claimed: Array
    noise: float
    precision: float  # the relative error that rounding inside the user's gradient may explain


class Line:
    """The line through x on which the entries at `indices` move by `direction` per unit of t."""

    def __init__(self, setting: Setting, indices: Array, direction: Array, floor: float) -> None:
        self.setting, self.indices, self.direction = setting, indices, direction
        self.start, self.claimed = setting.objective.x[indices], setting.claimed[indices]
        terms = self.claimed * direction
        largest = float(np.abs(terms).max())
        length = largest * float(np.linalg.norm(terms / largest)) if largest else 0.0
        self.size = max(abs(float(terms.sum())), length, floor)  # what rounding is relative to
        self.failure = ""  # what f last did in place of returning a number
        self.noise_limit = np.inf  # the least error that noise alone would have left
        self._slopes: dict[float, float] = {}

    def nearby_slope(self, estimate: Estimate) -> float:
        """How far one entry's slope strays within the window: a scale even where the slope is 0."""
        strays = [abs(r.even) + abs(r.odd - estimate.mismatch) for r in estimate.differences[:1]]
        return sum(strays) / len(self.indices)

    def tolerance(self, estimate: Estimate) -> float:
        """The largest mismatch that a right gradient could show."""
        return estimate.error + self.setting.precision * max(self.size, self.nearby_slope(estimate))

    def refutes(self, estimate: Estimate) -> bool:
        if abs(estimate.mismatch) <= MARGIN * self.tolerance(estimate):
            return False
        # If f only scatters, and by far more than rounding, the steps may have jumped whole
        # periods of it, as of x mod 1.
        slope, finest = self.claimed @ self.direction, estimate.differences[-1]
        change = max(r.step * (abs(slope + r.odd) + abs(r.even)) for r in estimate.differences)
        return not 1e4 * finest.rounding < change < 3 * estimate.error * finest.step

    def measure(self, first_step: float, wide_step: float, enough: float) -> Estimate:
        """Descend from `first_step`; then from `wide_step`, unless the error is `enough`."""
        # Any closer, and x + step could not be told from x.
        eps = float(self.setting.objective.x_eps[self.indices].max())
        self._last_step = 4 * eps * max(float(np.abs(self.start).max()), first_step)
        estimates = self._descend(first_step)
        best = self._choose(estimates)
        self.noise_limit = min((estimate.noise_error for estimate in estimates), default=np.inf)
        drowned = best.error > enough and best.error < 30 * best.noise_error
        if (drowned or self.refutes(best) or not estimates) and wide_step > RATIO * first_step:
            best = self._choose(estimates + self._descend(wide_step))
        return best

    def mismatch_at(self, steps: list[float]) -> float:
        """The mismatch from given steps alone."""
        differences = [difference for step in steps if (difference := self._difference(step))]
        if not differences:
            return 0.0
        taken, odd, _, _ = zip(*differences, strict=True)
        return float(extrapolate(taken, odd))

    def _descend(self, step: float) -> list[Estimate]:
        differences: list[Difference] = []
        estimates: list[Estimate] = []
        for _ in range(MAX_STEPS):
            if step < self._last_step:
                break
            difference = self._difference(step)
            step /= RATIO
            # Beyond a place where f is undefined, it may be another function altogether.
            differences = [*differences, difference] if difference else []
            estimates = _estimates(differences, self.setting.noise)
            if estimates and self._is_settled(estimates):
                break
        return estimates

    def _is_settled(self, estimates: list[Estimate]) -> bool:
        best, finest = self._choose(estimates), estimates[-1]
        if abs(best.mismatch) > self.tolerance(best):
            # Before accusing, go well into the noise, so that the bound has seen all of it.
            return finest.noise_error > RATIO**3 * best.error and len(estimates) > 3
        return best.error <= self.setting.precision * self.size or finest.noise_error >= best.error

    def _choose(self, estimates: list[Estimate]) -> Estimate:
        """The estimate with the least error, giving the claimed slope the benefit of any doubt."""
        best = UNKNOWN
        for estimate in sorted(estimates, key=lambda estimate: estimate.error):
            if estimate.error >= best.error:
                break
            if self.refutes(estimate):
                estimate = replace(estimate, error=estimate.error + self._unseen(estimate))
            best = min(best, estimate, key=lambda estimate: estimate.error)
        if self.refutes(best):
            # Steps of another length that clearly side with the claim: f differs between scales.
            allies = [e for e in estimates if abs(e.mismatch) <= e.error < abs(best.mismatch) / 2]
            return min(allies, key=lambda estimate: estimate.error, default=best)
        return best

    def _unseen(self, estimate: Estimate) -> float:
        """How far the claimed slope next to x is from what it extrapolates to over the window.

        That is large if grad knows of a kink or a ripple too small to show in the values of f.
        """
        window = [one.step for one in estimate.differences]
        means = [(self._slope(step) + self._slope(-step)) / 2 for step in window]
        smooth = [float(extrapolate(window[i : i + 3], means[i : i + 3])) for i in (0, 1)]
        close = [self._slope(-self._last_step), self._slope(self._last_step)]
        # A smooth slope also varies less over shorter steps; a ripple varies just as much.
        steps = window[-1] / RATIO ** np.arange(4)
        spreads = [np.ptp([*close, self._slope(-step), self._slope(step)]) for step in steps]
        unseen = np.ptp([*smooth, *close]) + np.max(spreads) - spreads[0]
        return SAFETY * float(unseen) if np.isfinite(unseen) else 0.0

    def _slope(self, step: float) -> float:
        step = float(np.copysign(max(abs(step), self._last_step), step))
        if step not in self._slopes:
            try:
                gradient = self.setting.objective.gradient(self._point(self._move(step)))
                self._slopes[step] = float(gradient[self.indices] @ self.direction)
            except Misbehaviour:
                self._slopes[step] = np.nan
        return self._slopes[step]

    def _difference(self, step: float) -> Difference | None:
        setting, move = self.setting, self._move(step)
        psi, largest = [], 0.0
        for point in (self._point(move), self._point(-move)):
            try:
                value = setting.objective.value(point)
            except Misbehaviour as fault:
                self.failure = str(fault)
                return None
            psi.append(value - setting.value - self.claimed @ (point[self.indices] - self.start))
            largest = max(largest, abs(value))
        step = float(move @ self.direction / (self.direction @ self.direction))
        if not (np.isfinite(psi).all() and step > 0):
            self.failure = "f is not finite"
            return None
        odd, even = (psi[0] - psi[1]) / (2 * step), (psi[0] + psi[1]) / (2 * step)
        return Difference(step, float(odd), float(even), setting.objective.value_eps * largest)

    def _move(self, step: float) -> Array:
        """`step` times the direction, rounded so that it can be added to x and taken from it."""
        size, wanted = np.abs(self.start), step * self.direction
        rounded = self.setting.objective.rounded(size + np.abs(wanted), self.indices)
        move: Array = np.copysign(rounded - size, wanted)
        return move

    def _point(self, move: Array) -> Array:
        point = self.setting.objective.x.copy()
        point[self.indices] = self.setting.objective.rounded(self.start + move, self.indices)
        return point


def _estimates(differences: list[Difference], noise: float) -> list[Estimate]:
    """One estimate for each window of neighbouring differences, from coarse to fine."""
    estimates = []
    scatter = 0.0  # the most that finer windows saw f stray from a smooth curve
    for first in reversed(range(len(differences) - WINDOW + 1)):
        window = differences[first : first + WINDOW]
        steps, odd, even, _ = zip(*window, strict=True)
        mismatch, change = map(float, richardson(steps, odd, even))
        step = steps[-1]
        scatter = max(scatter, change * step)
        noise_error = SAFETY * max(noise, window[-1].rounding) / step
        error = SAFETY * scatter / step + noise_error
        if np.isfinite(error):
            estimates.append(Estimate(mismatch, error, noise_error, tuple(window)))
    return estimates[::-1]

"""The error of a claimed slope along one line, by extrapolated central differences.

Along a direction d, let ψ(t) = f(x + t d) − f(x) − t g·d, where g is the claimed gradient.
Then ψ′(0) is the mismatch between the true slope and the claimed one. For a step h,

    odd(h)  = (ψ(h) − ψ(−h)) / 2h = ψ′(0) + c₂h² + c₄h⁴ + …
    even(h) = (ψ(h) + ψ(−h)) / 2h = gap   + c₁h  + c₃h³ + …

where `gap` is half the difference of the one-sided slopes: 0 unless there is a kink. A few steps
determine the leading coefficients, which is Richardson's extrapolation to h = 0. Large steps
suffer from the terms left out and small ones from rounding, so we go down a ladder of steps and
believe the four neighbouring rungs whose error bound is least.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from refnet._support.arrays import Array
from refnet.oracle.calling import Misbehaviour
from refnet.oracle.scalar.objective import Objective

RATIO = 3.1  # between rungs; no round number, so that a periodic f cannot look smooth on all
WINDOW = 4  # rungs in one extrapolation
MAX_RUNGS = 32
SAFETY = 8  # an error bound is this many times the error seen
MARGIN = 3  # a mismatch counts once it is this many times its bound


class Rung(NamedTuple):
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
    rungs: tuple[Rung, ...] = ()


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
        strays = [abs(r.even) + abs(r.odd - estimate.mismatch) for r in estimate.rungs[:1]]
        return sum(strays) / len(self.indices)

    def tolerance(self, estimate: Estimate) -> float:
        """The largest mismatch that a right gradient could show."""
        return estimate.error + self.setting.precision * max(self.size, self.nearby_slope(estimate))

    def refutes(self, estimate: Estimate) -> bool:
        if abs(estimate.mismatch) <= MARGIN * self.tolerance(estimate):
            return False
        # If f only scatters, and by far more than rounding, the steps may have jumped whole
        # periods of it, as of x mod 1.
        slope, finest = self.claimed @ self.direction, estimate.rungs[-1]
        change = max(r.step * (abs(slope + r.odd) + abs(r.even)) for r in estimate.rungs)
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
        rungs = [rung for step in steps if (rung := self._rung(step))]
        return _extrapolate(rungs, [rung.odd for rung in rungs], (0, 2, 4, 6)) if rungs else 0.0

    def _descend(self, step: float) -> list[Estimate]:
        rungs: list[Rung] = []
        estimates: list[Estimate] = []
        for _ in range(MAX_RUNGS):
            if step < self._last_step:
                break
            rung = self._rung(step)
            step /= RATIO
            # Beyond a place where f is undefined, it may be another function altogether.
            rungs = [*rungs, rung] if rung else []
            estimates = _estimates(rungs, self.setting.noise)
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
        rungs = list(estimate.rungs)
        means = [(self._slope(rung.step) + self._slope(-rung.step)) / 2 for rung in rungs]
        smooth = [_extrapolate(rungs[i : i + 3], means[i : i + 3], (0, 2, 4)) for i in (0, 1)]
        close = [self._slope(-self._last_step), self._slope(self._last_step)]
        # A smooth slope also varies less over shorter steps; a ripple varies just as much.
        steps = rungs[-1].step / RATIO ** np.arange(4)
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

    def _rung(self, step: float) -> Rung | None:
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
        return Rung(step, float(odd), float(even), setting.objective.value_eps * largest)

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


def _estimates(rungs: list[Rung], noise: float) -> list[Estimate]:
    """One estimate for each window of neighbouring rungs, from coarse to fine."""
    estimates = []
    scatter = 0.0  # the most that finer windows saw f stray from a smooth curve
    for first in reversed(range(len(rungs) - WINDOW + 1)):
        window = rungs[first : first + WINDOW]
        odd, step = [rung.odd for rung in window], window[-1].step
        fine = _extrapolate(window[1:], odd[1:], (0, 2, 4))
        coarse = _extrapolate(window[:-1], odd[:-1], (0, 2, 4))
        gap = _extrapolate(window, [rung.even for rung in window], (0, 1, 3, 5))
        scatter = max(scatter, (abs(fine - coarse) + abs(gap)) * step)
        noise_error = SAFETY * max(noise, window[-1].rounding) / step
        error = SAFETY * scatter / step + noise_error
        if np.isfinite(error):
            estimates.append(Estimate(fine, error, noise_error, tuple(window)))
    return estimates[::-1]


def _extrapolate(rungs: list[Rung], values: list[float], powers: tuple[int, ...]) -> float:
    """The constant term of the polynomial in the step, with these powers, through `values`."""
    steps = np.array([rung.step / rungs[-1].step for rung in rungs])
    return float(np.linalg.solve(steps[:, None] ** powers[: len(steps)], values)[0])

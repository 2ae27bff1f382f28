"""`gradcheck`: judging the gradient of any scalar function by differences."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from refnet._support.arrays import Array, Seed, positive_number, whole_number
from refnet._support.differences import locate_error
from refnet.oracle.calling import Misbehaviour, Refusal, require_callable
from refnet.oracle.formats import FORMATS
from refnet.oracle.scalar.gradient_report import Entry, GradcheckReport
from refnet.oracle.scalar.lines import MARGIN, Estimate, Line, Setting
from refnet.oracle.scalar.noise import measure_noise
from refnet.oracle.scalar.objective import Objective
from refnet.oracle.scalar.staircase import Stairs, find_stairs

FIRST_STEP = 0.25  # of an entry's size, so that the entry keeps its sign
OWN_SCALE = 1e3  # times the resolution: how well each array must agree, for its own largest slope
FLOAT32_EPS = float(np.finfo(np.float32).eps)
SMALL_GROUP = 4  # so few entries are quicker one by one than along three directions


def gradcheck(
    f: Callable[[Any], Any],
    grad: Callable[[Any], Any],
    x: Any,
    *,
    resolution: float = 1e-6,
    max_entries: int = 256,
    seed: Seed = 0,
) -> GradcheckReport:
    """Judge `grad(x)` as the gradient of the scalar function `f` at `x`.

    `x` is an array or a dict of arrays, and `grad` returns the same; keys that it leaves out are
    not checked. The verdict is "wrong" if differences of `f` contradict an entry, "accurate" if
    they confirm every entry to `resolution` times the largest slope, else "inconclusive".
    An array too small beside the others to be resolved is not confirmed.

    Args:
        f: from `x` to a number.
        grad: its gradient.
        x: the point.
        resolution: how closely every entry must agree, relative to the largest slope.
        max_entries: with more entries than this, many move at once along random directions.
        seed: for those directions.

    >>> gradcheck(lambda x: np.sin(x).sum(), np.cos, [0.5, 2.0]).verdict
    'accurate'
    >>> gradcheck(lambda x: np.sin(x).sum(), lambda x: abs(np.cos(x)), [0.5, 2.0]).worst.name
    'x[1]'
    """
    require_callable(f, "f")
    require_callable(grad, "grad")
    resolution = positive_number(resolution, "resolution")
    max_entries = whole_number(max_entries, "max_entries", minimum=0)
    objective = Objective(f, grad, x)
    try:
        with np.errstate(all="ignore"):
            search = _Search(objective, resolution, np.random.default_rng(seed))
            report = search.run(max_entries)
            if report.verdict == "wrong" and search.allow_for_mixed_types(report.worst):
                report = search.run(max_entries)
            # An f that writes its argument into a model leaves that model as it was at x.
            objective.value(objective.x)
    except Refusal as fault:
        return GradcheckReport(
            "inconclusive", f"{fault}; check it at a point and in a type that it takes"
        )
    except Misbehaviour as fault:
        return GradcheckReport("wrong", str(fault))
    return report


@dataclass(frozen=True)
class _Trial:
    line: Line
    estimate: Estimate

    @property
    def is_wrong(self) -> bool:
        return self.line.refutes(self.estimate)

    @property
    def doubt(self) -> float:
        """The most that the claimed slope can be off by."""
        return abs(self.estimate.mismatch) + self.estimate.error


class _Search:
    """Looks for a line through x on which the claimed slope is wrong."""

    def __init__(self, objective: Objective, resolution: float, rng: np.random.Generator) -> None:
        self.objective, self.resolution, self.rng = objective, resolution, rng
        self.value, self.claimed = objective.value(objective.x), objective.gradient(objective.x)
        self.notes = []
        if omitted := ", ".join(map(str, objective.omitted)):
            self.notes.append(f"not checked, as grad leaves them out: {omitted}")
        self.arrays = [
            np.arange(span.start, span.stop)
            for key, span in objective.spans.items()
            if key not in objective.omitted and span.stop > span.start
        ]
        self.largest = float(np.abs(self.claimed).max())
        self.largest_change = float(np.abs(self.claimed * objective.x).max())
        self.stair_height = 0.0  # noise that does not show at x
        self.typical = np.ones_like(objective.x)  # the size to assume for an entry that is 0
        self.own_largest = np.zeros_like(objective.x)  # the largest slope in each entry's array
        for indices in self.arrays:
            self.own_largest[indices] = np.abs(self.claimed[indices]).max()
            if (sizes := np.abs(objective.x[indices])).any():
                self.typical[indices] = np.median(sizes[sizes > 0])

    def run(self, max_entries: int) -> GradcheckReport:
        objective = self.objective
        if not np.isfinite(self.value):
            return self._report("inconclusive", f"f(x) is {self.value}, so it has no differences")
        if not np.isfinite(self.claimed).all():
            index = int(np.argmax(2 * np.isnan(self.claimed) + np.isinf(self.claimed)))
            entry = Entry(*objective.locate(index), float(self.claimed[index]), np.nan, np.inf)
            verdict = "wrong" if np.isnan(entry.got) else "inconclusive"  # √x at 0 is infinite
            return self._report(verdict, f"grad is {entry.got} for {entry.name}", entry)
        checked = np.concatenate(self.arrays)
        noise, varies = measure_noise(objective, self.value, self.claimed, checked, self.rng)
        eps = max(objective.value_eps, objective.grad_eps, objective.x_eps[checked].max())
        precision = max(1e-10, 32 * float(eps))
        self.setting = Setting(
            objective, self.value, self.claimed, max(noise, self.stair_height), precision
        )
        if not varies:
            self.notes.append("f does not change near x; check that it uses its argument")
        by_entry = len(checked) <= max_entries
        groups = checked[:, None] if by_entry else self._groups()
        trials = [self._try_group(group) for group in groups]
        # A group allows for the rounding of all its entries, so a suspect gets a closer look.
        suspects = [t for t in trials if abs(t.estimate.mismatch) > t.estimate.error]
        if suspects and not any(trial.is_wrong for trial in trials):
            closer = self._narrow(max(suspects, key=lambda trial: trial.doubt))
            if closer.is_wrong:
                trials.append(closer)
        if not by_entry:
            self.notes.append(f"{len(checked)} entries, moved in groups along random directions")
        return self._conclude(trials, varies)

    def allow_for_mixed_types(self, entry: Entry | None) -> bool:
        """Whether f or grad is a staircase in the accused entry. If so, expect that of them all."""
        objective = self.objective
        if entry is None or not np.isfinite(entry.got):
            return False
        index, mismatch = objective.place_of(entry.key, entry.index), entry.got - entry.expected
        if (x_eps := objective.type_eps[index]) > FLOAT32_EPS:  # no type is much narrower
            return False

        def moved(value: float) -> Array:
            point = objective.x.copy()
            point[index] = value
            return point

        def height(value: float) -> float:
            return objective.value(moved(value))

        def slope(value: float) -> float:
            return float(objective.gradient(moved(value))[index])

        x, name = objective.x[index], "grad"
        narrower = [one for one in FORMATS.values() if one.eps > x_eps and entry.got != 0]
        if stairs := find_stairs(height, x, x_eps, objective.value_eps):
            name, self.stair_height = "f", 3 * stairs.height
        elif forms := [one for one in narrower if entry.got == one.round(entry.expected)]:
            stairs = Stairs(abs(mismatch), forms[0].eps)  # a constant has only one stair
        elif abs(mismatch) < self.largest / 4:  # no rounding of the gradient is coarser
            stairs = find_stairs(slope, x, x_eps, objective.grad_eps, abs(mismatch) / 100)
        if not stairs:
            return False
        objective.x_eps = np.maximum(objective.x_eps, stairs.eps)
        self.notes.append(f"{name} moves in small jumps, as if it used a narrower type inside")
        return True

    def _groups(self) -> Iterator[Array]:
        """Entries of one array and of like size, for which one step length will do."""
        for indices in self.arrays:
            octave = np.floor(np.log2(np.abs(self.objective.x[indices])) / 3)
            for level in np.unique(octave):
                group = indices[octave == level]
                yield from group[:, None] if len(group) <= SMALL_GROUP else [group]

    def _try_group(self, indices: Array) -> _Trial:
        if len(indices) == 1:
            return self._try(indices, np.ones(1))
        # Random signs show an error in a few entries, the gradient's signs one shared by all.
        signs = [
            *self.rng.choice([-1, 1], (2, len(indices))),
            np.copysign(1, self.claimed[indices]),
        ]
        trials = []
        for sign in signs:
            trials.append(self._try(indices, sign * self.rng.uniform(1, 1.5, len(indices))))
            if trials[-1].is_wrong:
                return trials[-1]
        return min(trials[:2], key=lambda trial: trial.doubt)

    def _try(self, indices: Array, direction: Array) -> _Trial:
        typical = float(self.typical[indices[0]])
        size = float(np.abs(self.objective.x[indices]).min()) or typical
        # A small entry of a gradient is often what is left of terms as large as the others.
        floor = min(self.largest, self.largest_change / size)
        own = float(self.own_largest[indices[0]]) or self.largest
        if self.setting.precision < FLOAT32_EPS:  # which has three digits to spare for this
            floor = min(floor, max(OWN_SCALE * own, floor / 1e3))
        line = Line(self.setting, indices, direction, floor)
        steps = FIRST_STEP * size, FIRST_STEP * max(typical, 1.0)
        if self.stair_height:  # stairs would hide that long steps jump whole periods of f
            steps = min(steps[0], FIRST_STEP), FIRST_STEP
        return _Trial(line, line.measure(*steps, enough=1e-3 * self.resolution * own))

    def _conclude(self, trials: list[_Trial], varies: bool) -> GradcheckReport:
        if wrong := [trial for trial in trials if trial.is_wrong]:
            wrong.sort(key=lambda trial: abs(trial.estimate.mismatch), reverse=True)
            narrowed = [self._narrow(trial) for trial in wrong[:8]]
            if confirmed := [trial for trial in narrowed if trial.is_wrong]:
                worst = max(confirmed, key=lambda trial: abs(trial.estimate.mismatch))
                entry = self._entry(worst)
                others = f"; {len(wrong) - 1} more failed" if len(wrong) > 1 else ""
                off = f"{entry.name} is off by {entry.got - entry.expected:.3g}"
                return self._report("wrong", off + others, entry)
            entry = self._entry(narrowed[0])
            reason = f"{entry.key} is off along a direction, though no one entry shows it"
            return self._report("wrong", reason, entry)

        worst = max(trials, key=lambda trial: trial.doubt)
        entry = self._entry(self._narrow(worst))
        scale = max(self.largest, *(trial.line.nearby_slope(trial.estimate) for trial in trials))
        if scale == 0 and not varies and np.isfinite(worst.doubt):
            return self._report("accurate", "f is constant and grad is 0", entry)
        bound = (worst.doubt / scale if scale else np.inf) + self.setting.precision
        agreement = f"every entry agrees to {bound * scale:.1g}, with slopes up to {scale:.3g}"
        if bound <= self.resolution:
            # At a minimum there are no slopes to speak of, in small arrays or in large ones.
            is_sloped = self.largest > scale * self.resolution
            if is_sloped and (unresolved := next(filter(self._is_unresolved, trials), None)):
                entry = self._entry(self._narrow(unresolved))
                own = self.own_largest[unresolved.line.indices[0]]
                reason = (
                    f"{entry.key} is too small beside the rest to be confirmed: its slopes are"
                    f" up to {own:.3g}, and agree only to {unresolved.doubt:.1g}"
                )
                return self._report("inconclusive", reason, entry)
            return self._report("accurate", agreement, entry)
        if not worst.estimate.differences:
            obstacle = f"{worst.line.failure or 'no step is small enough'} next to {entry.name}"
        elif worst.doubt > 300 * worst.line.noise_limit + self.setting.precision * scale:
            obstacle = f"f has a kink, a jump or a sharp bend at or near {entry.name}"
            if len(worst.line.indices) > 1:
                obstacle = f"f has a kink, a jump or a sharp bend as {entry.key} moves"
        else:
            obstacle = f"rounding noise of {self.setting.noise:.1g} in f hides anything finer"
        reason = f"{agreement}; {obstacle}" if bound < 1 else obstacle
        return self._report("inconclusive", reason, entry)

    def _is_unresolved(self, trial: _Trial) -> bool:
        """Whether the trial leaves its array in doubt, measured by that array's own slopes."""
        own, estimate = self.own_largest[trial.line.indices[0]], trial.estimate
        if own == self.largest or own == estimate.mismatch == 0:  # f ignores it, as grad says
            return False
        own = own or trial.line.nearby_slope(estimate)
        is_off = abs(estimate.mismatch) > MARGIN * estimate.error + self.resolution * own
        return bool(is_off or own * min(OWN_SCALE * self.resolution, 0.3) < trial.doubt)

    def _narrow(self, trial: _Trial) -> _Trial:
        """Halve a group down to one entry, keeping the half with more of the mismatch."""
        indices, direction = trial.line.indices, trial.line.direction
        if len(indices) == 1:
            return trial
        steps = [difference.step for difference in trial.estimate.differences[1:]]

        def mismatch(part: slice) -> float:
            return Line(self.setting, indices[part], direction[part], 0.0).mismatch_at(steps)

        place = locate_error(mismatch, len(indices), trial.estimate.mismatch)
        return self._try(indices[[place]], np.ones(1))

    def _entry(self, trial: _Trial) -> Entry:
        index, estimate = int(trial.line.indices[0]), trial.estimate
        got = float(self.claimed[index])
        expected = got + estimate.mismatch if estimate.differences else np.nan
        return Entry(*self.objective.locate(index), got, expected, estimate.error)

    def _report(self, verdict: str, reason: str, worst: Entry | None = None) -> GradcheckReport:
        return GradcheckReport(verdict, reason, worst, tuple(dict.fromkeys(self.notes)))

"""From the results at the probes to a finding: the verdict, where it fails, and notes."""

from dataclasses import dataclass

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import Activation
from refnet.oracle.elementwise.causes import likely_cause, other_function
from refnet.oracle.elementwise.exact.formula import ExactFormula
from refnet.oracle.elementwise.probes import Domain
from refnet.oracle.elementwise.quantities import centre_and_width, label, reference
from refnet.oracle.elementwise.report import CheckReport, Finding, Probe
from refnet.oracle.elementwise.tolerance import Tolerance, tolerance
from refnet.oracle.formats import Format
from refnet.oracle.verdicts import ACCURATE, IMPRECISE, VERDICTS, WRONG, Budget

MAX_INTERVALS = 4
CONVENTIONS = {0.0: "the left side", 0.5: "the mean of both sides", 1.0: "the right side"}


@dataclass(frozen=True)
class Grader:
    """The reference, and the terms on which results are held to it."""

    f: Activation
    form: Format
    domain: Domain
    budget: Budget | None = None

    def report(self, findings: dict[str, Finding]) -> CheckReport:
        return CheckReport(label(self.f), self.form.name, self.domain, findings, self.budget)

    def grade(self, quantity: str, x: Array, got: Array) -> Finding:
        """Judge the results `got` at the ascending inputs `x`."""
        f, form = self.f, self.form
        x, got, gaps = self._where_defined(quantity, x, got)
        inside = self.domain.covers(x)
        beyond, special = np.isfinite(x) & ~inside, ~np.isfinite(x)
        with np.errstate(all="ignore"):
            limits, results = tolerance(f, quantity, form, x[inside]), got[inside]
            grades, cause = self._grades_and_cause(quantity, limits, results)
            grade = int(grades.max())
            failing = (grades == grade) & (grade > ACCURATE)
            verdict = VERDICTS[grade]
            if grade < WRONG and self._passes_zeros(quantity, limits, grade):
                remedy = "a tighter budget" if self.budget else "a wider domain or type"
                verdict, cause = "inconclusive", f"zeros would have passed too; use {remedy}"
            return Finding(
                verdict=verdict,
                bound=limits.bound,
                probes=len(results),
                failures=int(failing.sum()),
                intervals=_intervals(limits.x, failing),
                worst=self._worst(limits, results, grades),
                cause=cause,
                notes=(
                    *gaps,
                    *_kink_notes(f, quantity, limits, results, grades),
                    *self._beyond_notes(quantity, x[beyond], got[beyond], grade),
                    *_special_notes(f, quantity, form, x[special], got[special]),
                ),
                x=limits.x,
                got=results,
                units=limits.units(results),
                grades=grades,
                form=form,
            )

    def _passes_zeros(self, quantity: str, limits: Tolerance, grade: int) -> bool:
        """Whether zeros earn this grade too, without being right for every x, as for ReLU″."""
        if limits.grades(np.zeros_like(limits.x), self.budget).max() > grade:
            return False
        centre, width = centre_and_width(self.f)
        near = reference(self.f, quantity, centre + width * np.linspace(-8.05, 8, 99))
        return bool(np.nan_to_num(near).any() or limits.expected.any())

    def _where_defined(self, quantity: str, x: Array, got: Array) -> tuple[Array, Array, list[str]]:
        """Leave out the probes at which a formula such as sin(x)/x has no value, with a note."""
        if not isinstance(self.f, ExactFormula):
            return x, got, []
        # Vast numbers are slow in mpmath, and outside the domain they serve only for a note.
        kept = self.domain.covers(x) | ~np.isfinite(x) | (abs(x) < 1e6)
        kept[:: len(x) // 400 + 1] = True
        x, got = x[kept], got[kept]
        undefined = np.isnan(reference(self.f, "value", x))
        undefined |= np.isnan(reference(self.f, quantity, x))
        inside = self.domain.covers(x)
        if undefined[inside].all():
            raise ValueError(f"{self.f.name} has no real {quantity} for {self.domain}")
        gaps = x[inside & undefined]
        where = f"from {gaps[0] + 0.0:g} to {gaps[-1] + 0.0:g}" if len(gaps) else ""
        notes = [f"not judged at {len(gaps):,} probes {where}, where the formula is undefined"]
        return x[~undefined], got[~undefined], notes if len(gaps) else []

    def _grades_and_cause(
        self, quantity: str, limits: Tolerance, got: Array
    ) -> tuple[Array, str | None]:
        if self.budget and (grades := limits.grades(got, self.budget)).max() == ACCURATE:
            return grades, None
        grades, cause = limits.grades(got), None
        # In 16 bits another function can be as near as rounding. An exact match gives it away.
        if grades.max() == IMPRECISE and (
            cause := other_function(self.f, quantity, limits, got, ACCURATE)
        ):
            grades = np.where(grades == IMPRECISE, WRONG, grades)
        elif grades.max() > ACCURATE:
            cause = likely_cause(self.f, quantity, limits, got, grades)
        elif self.budget:
            cause = "the budget is tighter than rounding"
        return limits.grades(got, self.budget) if self.budget else grades, cause

    def _worst(self, limits: Tolerance, got: Array, grades: Array) -> Probe:
        badness = units = limits.units(got)
        if grades.max() == WRONG:
            allowed = self.budget.allowed(limits.expected) if self.budget else limits.rounding
            badness = np.where(np.isfinite(got), limits.error(got) / allowed, np.inf)
        # Of equally bad probes, the one nearest to 1 in size is the easiest to try by hand.
        oddness = np.abs(np.log(np.abs(limits.x) + (limits.x == 0)))
        i = np.lexsort((-oddness, np.nan_to_num(badness, posinf=np.inf), grades))[-1]
        return Probe(float(limits.x[i]), float(got[i]), float(limits.expected[i]), float(units[i]))

    def _beyond_notes(self, quantity: str, x: Array, got: Array, grade_inside: int) -> list[str]:
        if not len(x) or grade_inside == WRONG:
            return []
        try:
            limits = tolerance(self.f, quantity, self.form, x)
        except ValueError as error:  # a user's reference may itself fail this far out
            return [f"not compared beyond the domain: {error}"]
        grades, show = limits.grades(got, self.budget), self.form.show
        if grades.max() <= grade_inside:
            return []
        i = np.lexsort((-np.abs(x), grades))[-1]
        return [
            f"beyond the domain it is {VERDICTS[grades[i]]}, first at x = {show(x[i])}:"
            f" got {show(got[i])}, expected {limits.expected[i]:.9g}"
        ]


def _intervals(x: Array, failing: Array) -> tuple[tuple[float, float], ...]:
    """The stretches that fail. Only the widest runs of passing probes split them."""
    places = np.flatnonzero(failing)
    if not len(places):
        return ()
    gaps = np.diff(places)
    widest = gaps.max(initial=0)
    cuts = sorted(i for i in np.argsort(-gaps)[: MAX_INTERVALS - 1] if gaps[i] > widest / 8 + 50)
    runs = np.split(places, np.array(cuts, dtype=int) + 1)
    return tuple((float(x[run[0]]) + 0.0, float(x[run[-1]]) + 0.0) for run in runs)


def _kink_notes(
    f: Activation, quantity: str, limits: Tolerance, got: Array, grades: Array
) -> list[str]:
    """Which of the right answers the implementation gives at each jump."""
    conventions: dict[str, list[str]] = {}
    near = 1e-9 * (np.abs(f.kinks()).max(initial=0.0) or 1.0)
    for kink in f.kinks():
        sides = reference(f, quantity, kink + near * np.array([-100, -1, 1, 100]))
        jump, wider = sides[2] - sides[1], sides[3] - sides[0]
        if not abs(wider - jump) < abs(jump) / 100 or abs(jump) < 1e-6 * np.abs(sides).max():
            continue  # only a true jump stays the same size as we close in on it
        for i in np.flatnonzero((limits.x == limits.form.round(kink)) & (grades < WRONG))[-1:]:
            share = np.round(20 * (got[i] - sides[1]) / jump) / 20
            name = CONVENTIONS.get(share, f"{got[i]:.4g}, between the two sides")
            conventions.setdefault(name, []).append(f"{kink:.6g}")
    return [f"at the kink x = {', '.join(at)} it takes {name}" for name, at in conventions.items()]


def _special_notes(f: Activation, quantity: str, form: Format, x: Array, got: Array) -> list[str]:
    expected = reference(f, quantity, x)
    agrees = np.isclose(got, expected, rtol=4 * form.eps, atol=4 * form.eps, equal_nan=True)
    misses = [
        f"at x = {x[i]:g} it gives {got[i]:.6g}, not {expected[i] + 0.0:.6g}"
        for i in np.flatnonzero(~agrees)
    ]
    return ["; ".join(dict.fromkeys(misses))] if misses else []

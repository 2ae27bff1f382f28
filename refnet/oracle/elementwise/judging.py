"""From the results at the probes to a finding: the verdict, where it fails, and notes."""

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import Activation
from refnet.oracle.elementwise.causes import likely_cause, other_function
from refnet.oracle.elementwise.probes import Domain
from refnet.oracle.elementwise.quantities import reference
from refnet.oracle.elementwise.report import Finding, Probe
from refnet.oracle.elementwise.tolerance import (
    ACCURATE,
    IMPRECISE,
    VERDICTS,
    WRONG,
    Tolerance,
    tolerance,
)
from refnet.oracle.formats import Format

MAX_INTERVALS = 4
CONVENTIONS = {0.0: "the left side", 0.5: "the mean of both sides", 1.0: "the right side"}


def judge(
    f: Activation, quantity: str, form: Format, domain: Domain, x: Array, got: Array
) -> Finding:
    """Judge the results `got` at the ascending inputs `x`."""
    inside = domain.covers(x)
    beyond = np.isfinite(x) & ~inside
    with np.errstate(all="ignore"):
        limits, results = tolerance(f, quantity, form, x[inside]), got[inside]
        grades, cause = limits.grades(results), None
        # In 16 bits another function can be as near as rounding. An exact match gives it away.
        if grades.max() == IMPRECISE and (
            cause := other_function(f, quantity, limits, results, ACCURATE)
        ):
            grades = np.where(grades == IMPRECISE, WRONG, grades)
        elif grades.max() > ACCURATE:
            cause = likely_cause(f, quantity, limits, results, grades)
        grade = int(grades.max())
        failing = (grades == grade) & (grade > ACCURATE)
        return Finding(
            verdict=VERDICTS[grade],
            bound=limits.bound,
            probes=len(results),
            failures=int(failing.sum()),
            intervals=_intervals(limits.x, failing),
            worst=_worst(limits, results, grades),
            cause=cause,
            notes=(
                *_kink_notes(f, quantity, limits, results, grades),
                *_beyond_notes(f, quantity, form, x[beyond], got[beyond], grade),
                *_special_notes(f, quantity, form, x[~np.isfinite(x)], got[~np.isfinite(x)]),
            ),
            x=limits.x,
            got=results,
            units=limits.units(results),
            grades=grades,
        )


def _worst(limits: Tolerance, got: Array, grades: Array) -> Probe:
    units = limits.units(got)
    badness = limits.error(got) / limits.rounding if grades.max() == WRONG else units
    badness = np.where(np.isfinite(got) | (grades < WRONG), badness, np.inf)
    # Of equally bad probes, the one nearest to 1 in size is the easiest to try by hand.
    oddness = np.abs(np.log(np.abs(limits.x) + (limits.x == 0)))
    i = np.lexsort((-oddness, np.nan_to_num(badness, posinf=np.inf), grades))[-1]
    return Probe(float(limits.x[i]), float(got[i]), float(limits.expected[i]), float(units[i]))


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


def _beyond_notes(
    f: Activation, quantity: str, form: Format, x: Array, got: Array, grade_inside: int
) -> list[str]:
    if not len(x) or grade_inside == WRONG:
        return []
    try:
        limits = tolerance(f, quantity, form, x)
    except ValueError as error:  # a user's reference may itself fail this far out
        return [f"not compared beyond the domain: {error}"]
    grades = limits.grades(got)
    if grades.max() <= grade_inside:
        return []
    i = np.lexsort((-np.abs(x), grades))[-1]
    return [
        f"beyond the domain it is {VERDICTS[grades[i]]}, first at x = {form.show(x[i])}:"
        f" got {form.show(got[i])}, expected {limits.expected[i]:.9g}"
    ]


def _special_notes(f: Activation, quantity: str, form: Format, x: Array, got: Array) -> list[str]:
    expected = reference(f, quantity, x)
    agrees = np.isclose(got, expected, rtol=4 * form.eps, atol=4 * form.eps, equal_nan=True)
    misses = [
        f"at x = {x[i]:g} it gives {got[i]:.6g}, not {expected[i] + 0.0:.6g}"
        for i in np.flatnonzero(~agrees)
    ]
    return ["; ".join(dict.fromkeys(misses))] if misses else []

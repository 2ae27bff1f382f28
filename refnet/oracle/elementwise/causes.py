"""Naming the likely cause of a failure, where its pattern is plain."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import BUILT_IN_NAMES, Activation, Bell, bell, built_in
from refnet.oracle.elementwise.quantities import quantities_of, rough
from refnet.oracle.elementwise.tolerance import Tolerance, tolerance
from refnet.oracle.formats import FORMATS
from refnet.oracle.verdicts import ACCURATE, CANCELLATION, IMPRECISE, WRONG, factor_text


def other_function(
    f: Activation, quantity: str, limits: Tolerance, got: Array, grade: int
) -> str | None:
    """Name a function that `got` matches at every probe, to `grade` or better."""
    factor = _typical(got / limits.expected, _digits(limits))
    # A factor counts only if it is well beyond what rounding can do to the best probes.
    is_factor = factor and abs(factor - 1) * _digits(limits).max() > 4 * limits.bound
    if is_factor and limits.grades(got / factor).max() <= grade:
        return factor_text(factor)
    sample = slice(None, None, max(len(got) // 100, 1))
    for text, other, other_quantity in _lookalikes(f, quantity, thorough=grade > ACCURATE):
        for part in (sample, slice(None)):  # most candidates fall at the first few probes
            fit = tolerance(other, other_quantity, limits.form, limits.x[part])
            if fit.grades(got[part]).max() > grade:
                break
        else:
            return text
    return None


def likely_cause(
    f: Activation, quantity: str, limits: Tolerance, got: Array, grades: Array
) -> str | None:
    """Why the probes with the worst of `grades` fail, if that can be told."""
    failing = grades == grades.max()
    if grades.max() == IMPRECISE:
        return _lost_digits(limits, got, failing)
    return (
        _not_finite(limits, got, failing)
        or _one_point(limits, failing)
        or other_function(f, quantity, limits, got, IMPRECISE)
        or _slope_at_output(f, quantity, limits, got)
        or _flushed_tail(limits, got, failing)
        or _coarser_type(limits, got, failing)
        or _factor_or_offset(limits, got, failing)
    )


def _lost_digits(limits: Tolerance, got: Array, failing: Array) -> str | None:
    if not limits.form.is_short and np.abs(limits.expected[failing]).max() < limits.form.tiny**0.9:
        return "underflow on the way to a result that is barely normal"
    if (got[failing] == 0).mean() > 0.2:
        return "a flushed tail: rounding leaves 0 where the true result is small"
    if limits.units(got).max() > 10 * limits.bound:
        return CANCELLATION
    return None


def _not_finite(limits: Tolerance, got: Array, failing: Array) -> str | None:
    broken = np.abs(limits.x[failing & ~np.isfinite(got)])
    if not len(broken):
        return None
    if len(broken) > 0.9 * len(got):
        return "hardly any result is finite"
    if broken.min() >= 0.1 and np.ptp(broken) > broken.min() / 100:
        return f"overflow on the way, from |x| = {broken.min():.4g}"
    return "an undefined step such as 0/0, 0·∞ or the logarithm of a negative number"


def _one_point(limits: Tolerance, failing: Array) -> str | None:
    x = limits.x[failing]
    if np.ptp(x) > 2 * limits.form.tiny + limits.form.eps * np.abs(x).max():
        return None
    return f"a special case at x = {x[np.abs(x).argmin()] + 0.0:.6g}, such as a tie in max or abs"


def _slope_at_output(f: Activation, quantity: str, limits: Tolerance, got: Array) -> str | None:
    if quantity != "grad":
        return None
    slope = rough(f).grad(f(limits.x))
    matches = replace(limits, low=slope, high=slope).grades(got).max() < WRONG
    return "the slope is taken at the output, not at the input" if matches else None


def _flushed_tail(limits: Tolerance, got: Array, failing: Array) -> str | None:
    """From the first failure outward, every result is 0, ±1 or x itself."""
    x, start = limits.x, np.abs(limits.x[failing]).min()
    outward = (np.abs(x) >= start) & np.isin(np.sign(x), np.sign(x[failing]))
    if start < 0.1 or not (np.isin(got, [-1, 0, 1]) | (got == x))[outward].all():
        return None
    return f"a flushed tail: the asymptote stands in for the function from |x| = {start:.4g}"


def _coarser_type(limits: Tolerance, got: Array, failing: Array) -> str | None:
    """The errors change sign at random, and are as large as a shorter type's rounding."""
    signs = np.sign(got - limits.expected)[failing]
    if np.count_nonzero(np.diff(signs)) < max(len(signs) / 10, 20):
        return None
    for coarser in (FORMATS["float32"], FORMATS["float16"]):
        allowed = limits.rounding * (coarser.eps / limits.form.eps) + coarser.tiny
        if coarser.eps > limits.form.eps and (limits.error(got) <= allowed).all():
            return f"a step is computed in {coarser.name}"
    return None


def _factor_or_offset(limits: Tolerance, got: Array, failing: Array) -> str | None:
    expected, bad = limits.expected[failing], got[failing]
    if (bad == 0).all():
        return f"the result is 0 where the true one is up to {np.abs(expected).max():.2g}"
    where = "" if failing.mean() > 0.7 else " where it fails"
    factor = _typical(bad / expected, _digits(limits)[failing])
    offset = float(np.median(bad - expected))
    for text, mended in (
        (factor_text(factor), got / factor),
        (f"a constant offset of {offset:.3g}", got - offset),
    ):
        # Errors that were barely wrong would be mended by almost any small change.
        is_plain = limits.error(mended)[failing].max() < limits.error(got)[failing].max() / 20
        if len(bad) > 8 and is_plain and limits.grades(mended)[failing].max() < WRONG:
            return text + where
    return None


def _lookalikes(
    f: Activation, quantity: str, thorough: bool
) -> Iterator[tuple[str, Activation, str]]:
    for name, description in f.underlying.approximated_by.items():
        other = built_in(name)
        other = bell(other, f.theta, f.normalization) if isinstance(f, Bell) else other
        if quantity in quantities_of(other):
            yield description, other, quantity
    if not thorough:
        return
    for other_quantity in quantities_of(f):
        if other_quantity != quantity:
            yield f"this is {other_quantity}, not {quantity}", f, other_quantity
    if f != (default := f.with_params(**{name: p.default for name, p in f.declared.items()})):
        yield "the default parameters are used, not those given", default, quantity
    for other in map(built_in, BUILT_IN_NAMES):
        if other.name != f.name and isinstance(other, Bell) == isinstance(f, Bell):
            other = other.with_params(theta=f.theta) if isinstance(f, Bell) else other
            if quantity in quantities_of(other):
                yield f"this is {other.name}, not {f.name}", other, quantity


def _digits(limits: Tolerance) -> Array:
    """The size of each expected result in units: large where it has many good digits."""
    digits: Array = np.nan_to_num(np.abs(limits.expected) / limits.unit, posinf=0.0)
    return np.where(limits.low == limits.high, digits, 0.0)


def _typical(ratios: Array, digits: Array) -> float:
    """The median of `ratios` over the probes whose expected result has the most good digits."""
    digits = np.where(np.isfinite(ratios), digits, 0.0)
    good = (digits > 0) & (digits >= digits.max() / 8)
    return float(np.median(ratios[good])) if good.any() else 0.0

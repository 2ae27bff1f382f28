"""Naming the likely cause of a failure, where its pattern is plain."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from refnet.activations import Activation, Bell, activation, activation_names, bell, is_builtin
from refnet.arrays import Array
from refnet.oracle.approximations import APPROXIMATIONS
from refnet.oracle.formats import FORMATS
from refnet.oracle.quantities import quantities_of
from refnet.oracle.tolerance import ACCURATE, IMPRECISE, WRONG, Tolerance, tolerance


def other_function(
    f: Activation, quantity: str, limits: Tolerance, got: Array, grade: int
) -> str | None:
    """Name a function that `got` matches at every probe, to `grade` or better."""
    factor = _typical(got / limits.expected, limits.expected, limits.unit)
    is_factor = factor != 0 and abs(factor - 1) > 2 * limits.bound * limits.form.eps
    if is_factor and limits.grades(got / factor).max() <= grade:
        return _factor_text(factor)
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
    form, failing = limits.form, grades == grades.max()
    x, expected, bad = limits.x[failing], limits.expected[failing], got[failing]
    if grades.max() == IMPRECISE:
        if (bad == 0).mean() > 0.2:
            return "a flushed tail: the result is 0 where the true one is small"
        return "cancellation: a small result is taken as the difference of larger terms"

    if not np.isfinite(bad).all():
        broken = x[~np.isfinite(bad)]
        if np.isinf(got).all() or np.isnan(got).mean() > 0.9:
            return "hardly any result is finite"
        if (
            len(np.unique(broken)) > 4
            and np.abs(broken).min() > form.eps
            and _in_tails(limits.x, broken)
        ):
            return f"overflow on the way, from |x| = {np.abs(broken).min():.4g}"
        return "an undefined step such as 0/0, 0·∞ or the logarithm of a negative number"
    if np.ptp(x) <= 2 * form.tiny + 8 * form.eps * np.abs(x).max():
        return (
            f"a special case at x = {x[np.abs(x).argmin()] + 0.0:.6g}, such as a tie in max or abs"
        )
    if text := other_function(f, quantity, limits, got, IMPRECISE):
        return text
    if quantity == "grad" and _matches(f.grad(f(limits.x)), limits, got):
        return "the slope is taken at the output, not at the input"
    for coarser in (FORMATS["float32"], FORMATS["float16"]):
        blurred = limits.rounding * (coarser.eps / form.eps) + coarser.tiny
        scattered = np.mean(np.diff(np.sign(bad - expected)) != 0) > 0.1
        if coarser.eps > form.eps and scattered and (limits.error(got) <= blurred).all():
            return f"a step is computed in {coarser.name}"

    if (bad == 0).all():
        where = "a flushed tail: " if _in_tails(limits.x, x) else ""
        return f"{where}the result is 0 where the true one is up to {np.abs(expected).max():.2g}"
    if _in_tails(limits.x, x) and (np.isin(bad, [-1, 0, 1]) | (bad == x)).all():
        return f"a flushed tail: the asymptote is used too early, from |x| = {np.abs(x).min():.4g}"
    where = "" if failing.mean() > 0.7 else " where it fails"
    factor = _typical(bad / expected, expected, limits.unit[failing])
    if len(x) > 8 and factor and (limits.grades(got / factor)[failing] < WRONG).all():
        return _factor_text(factor) + where
    offset = float(np.median(bad - expected))
    if len(x) > 8 and (limits.grades(got - offset)[failing] < WRONG).all():
        return f"a constant offset of {offset:.3g}{where}"
    return None


def _lookalikes(
    f: Activation, quantity: str, thorough: bool
) -> Iterator[tuple[str, Activation, str]]:
    if not is_builtin(f):
        return
    for approximation in APPROXIMATIONS.get(f.name.removeprefix("b-"), ()):
        other = (
            bell(approximation, f.theta, f.normalization) if isinstance(f, Bell) else approximation
        )
        if quantity in quantities_of(other):
            yield approximation.description, other, quantity
    if not thorough:
        return
    for other_quantity in quantities_of(f):
        if other_quantity != quantity:
            yield f"this is {other_quantity}, not {quantity}", f, other_quantity
    if f != (default := activation(f.name)):
        yield "the default parameters are used, not those given", default, quantity
    for other in map(activation, activation_names()):
        if other.name != f.name and isinstance(other, Bell) == isinstance(f, Bell):
            other = other.with_params(theta=f.theta) if isinstance(f, Bell) else other
            if is_builtin(other) and quantity in quantities_of(other):
                yield f"this is {other.name}, not {f.name}", other, quantity


def _typical(ratios: Array, expected: Array, unit: Array) -> float:
    """The median of `ratios` over the probes whose expected result has the most good digits."""
    digits = np.where(np.isfinite(ratios), np.abs(expected) / unit, 0.0)
    good = (digits > 0) & (digits >= digits.max() / 8)
    return float(np.median(ratios[good])) if good.any() else 0.0


def _factor_text(factor: float) -> str:
    if abs(factor + 1) < 1e-3:
        return "a flipped sign"
    if abs(factor - 1) < 1e-3:
        return f"a constant factor of 1 {'+' if factor > 1 else '−'} {abs(factor - 1):.2g}"
    return f"a constant factor of {factor:.5g}"


def _matches(candidate: Array, limits: Tolerance, got: Array) -> bool:
    return bool(replace(limits, low=candidate, high=candidate).grades(got).max() < WRONG)


def _in_tails(x: Array, failing: Array) -> bool:
    """Whether the failures keep away from the origin, and far out on one side or both."""
    return bool(np.abs(failing).min() >= 0.25 and np.abs(failing).max() >= min(np.abs(x).max(), 12))

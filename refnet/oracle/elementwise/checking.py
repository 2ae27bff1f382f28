"""`check`: judging an implementation of an activation, or of any formula in x."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from refnet._support.arrays import Array
from refnet.oracle.calling import Misbehaviour, Refusal, call, real_array, require_callable
from refnet.oracle.elementwise.grading import Grader
from refnet.oracle.elementwise.probes import DEFAULT_DOMAIN, as_domain, probes
from refnet.oracle.elementwise.quantities import (
    Reference,
    centre_and_width,
    entries_of,
    single_activation,
)
from refnet.oracle.elementwise.report import CheckReport, Finding
from refnet.oracle.formats import find_format
from refnet.oracle.verdicts import WRONG, as_budget

Function: TypeAlias = Callable[[Array], Any]
DomainLike: TypeAlias = float | tuple[float, float]

ERRATIC = "the result depends on more than x: on its place in the array, or an upstream gradient"
SAMPLE = 1500  # probes for each further way of calling a function that has passed at all of them


def check(
    activation: Reference,
    *,
    value: Function | None = None,
    grad: Function | None = None,
    grad2: Function | None = None,
    param_grads: Mapping[str, Function] | None = None,
    dtype: Any = "float64",
    domain: DomainLike = DEFAULT_DOMAIN,
    rtol: float | None = None,
    atol: float | None = None,
) -> CheckReport:
    """Judge implementations of an activation's value and derivatives.

    Args:
        activation: the reference: an activation, its name, or a plain NumPy formula in x, which is
            then differentiated and evaluated exactly.
        value: σ(x), as a function from a 1-D array to one of the same shape.
        grad: σ′(x), likewise.
        grad2: σ″(x).
        param_grads: the derivative in each parameter, by its name. For a vector it returns a list.
        dtype: that of the inputs: "float64", "float32" or "float16".
        domain: what the verdict covers, a bound on |x| or (low, high). The rest gets notes.
        rtol: with `atol`, a budget. An error up to atol + rtol · |expected| is then "accurate",
            and any other is "wrong".
        atol: see `rtol`.

    >>> check("tanh", grad=lambda x: 1 - np.tanh(x) ** 2).verdict
    'imprecise'
    >>> check("tanh", grad=lambda x: 1 - np.tanh(x) ** 2, atol=1e-15).verdict
    'accurate'
    """
    exam = examination(activation, dtype, domain, rtol, atol)
    if exam.form.name == "bfloat16":
        raise ValueError("NumPy has no bfloat16; use check_torch, check_jax or refnet vectors")
    if not isinstance(param_grads, Mapping | None):
        raise ValueError("param_grads must be a dict such as {'theta': function}")
    given = {"value": value, "grad": grad, "grad2": grad2}
    functions = {name: function for name, function in given.items() if function is not None}
    for parameter, function in (param_grads or {}).items():
        require_callable(function, f"grad_{parameter}")
        for i, entry in enumerate(entries_of(exam.f, parameter)):
            functions[f"grad_{entry}"] = function if entry == parameter else _entry(function, i)
    if not functions:
        raise ValueError("nothing to check: pass value, grad, grad2 or param_grads")
    for quantity, function in functions.items():
        require_callable(function, quantity)
    return exam.report({name: exam.finding(name, one) for name, one in functions.items()})


def _entry(function: Function, index: int) -> Function:
    return lambda x: function(x)[index]


def examination(
    activation: Reference, dtype: Any, domain: DomainLike, rtol: float | None, atol: float | None
) -> "Examination":
    """Read the arguments that `check`, `check_torch` and `check_jax` share."""
    form = find_format(dtype)
    f = single_activation(activation, form)
    return Examination(f, form, as_domain(domain), as_budget(rtol, atol))


@dataclass(frozen=True)
class Examination(Grader):
    """A grader that gets the results itself, from functions that take arrays of `form.storage`."""

    @cached_property
    def x(self) -> Array:
        return probes(self.f, self.form, self.domain)

    def finding(self, quantity: str, function: Function) -> Finding:
        x, notes = self.x, []
        got, inside = np.empty_like(x), self.domain.covers(x)
        try:
            got[inside], dtype = self._evaluate(function, x[inside])
        except Refusal as fault:
            remedy = "check it in a type and on a domain that it takes"
            return Finding("inconclusive", cause=f"it {fault}; {remedy}")
        except Misbehaviour as fault:
            return Finding("wrong", cause=f"it {fault}")
        if dtype.kind == "f" and dtype != self.form.storage:
            notes.append(f"it returns {dtype} for {self.form.name} input")
        # The rest gets its own call, so that a NaN or an exception there cannot spoil the verdict.
        try:
            got[~inside], _ = self._evaluate(function, x[~inside])
        except Misbehaviour as fault:
            notes.append(f"beyond the domain, at ±inf or at NaN it {fault}")
            x, got = x[inside], got[inside]
        finding = self.grade(quantity, x, got)
        if finding.verdict == "wrong" and self._is_erratic(function, finding):
            finding = replace(finding, cause=ERRATIC)
        return replace(finding, notes=(*notes, *finding.notes))

    def retried(self, before: Finding, quantity: str, functions: Mapping[str, Function]) -> Finding:
        """`before`, unless one of `functions` is wrong. Each is named by the condition it tries."""
        x = self.x[self.domain.covers(self.x)]
        x = x[:: max(len(x) // SAMPLE, 1)]
        passed, refused = None, dict[str, list[str]]()
        for condition, function in functions.items():
            try:
                got, _ = self._evaluate(function, x)
            except Refusal as fault:
                refused.setdefault(str(fault), []).append(condition)
                continue
            except Misbehaviour as fault:
                return Finding("wrong", cause=f"it {fault} when {condition}")
            if passed is None or not np.array_equal(got, passed):
                if (finding := self.grade(quantity, x, got)).verdict == "wrong":
                    return replace(finding, cause=f"it fails when {condition}")
                passed = got
        notes = [f"not tried, as it {why}: {'; '.join(some)}" for why, some in refused.items()]
        return replace(before, notes=(*before.notes, *notes)) if notes else before

    def _is_erratic(self, function: Function, finding: Finding) -> bool:
        """Whether the wrong results change when the inputs come in another order."""
        wrong, slack = finding.grades == WRONG, 8 * self.form.eps
        try:
            again, _ = self._evaluate(function, finding.x, seed=1)
        except Misbehaviour:
            return False
        with np.errstate(all="ignore"):
            same = np.isclose(again, finding.got, rtol=slack, atol=slack, equal_nan=True)
        return bool(same[wrong].mean() < 0.7)

    def _evaluate(self, function: Function, x: Array, seed: int = 0) -> tuple[Array, np.dtype[Any]]:
        """Call `function` in a way that exposes a kernel which mishandles positions.

        The inputs are shuffled and odd in number, and the last is one where nothing is 0 or 1.
        """
        order = np.random.default_rng(seed).permutation(len(x))
        centre, width = centre_and_width(self.f)
        telling = np.argsort(np.abs(x / 2 - (centre + (0.7 + seed / 8) * width) / 2))[0]
        order = np.r_[order[order != telling], [telling] * (2 - len(x) % 2)]
        result = real_array(call(function, x[order].astype(self.form.storage)), order.shape)
        got = np.empty_like(x)
        with np.errstate(all="ignore"):
            got[order] = result
        return got, result.dtype

"""`check`: judging an implementation of an activation against refnet's own."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import Activation
from refnet.oracle.calling import Misbehaviour, call, real_array, require_callable
from refnet.oracle.elementwise.judging import judge
from refnet.oracle.elementwise.probes import DEFAULT_DOMAIN, Domain, as_domain, probes
from refnet.oracle.elementwise.quantities import (
    centre_and_width,
    label,
    parameter_quantity,
    single_activation,
)
from refnet.oracle.elementwise.report import CheckReport, Finding
from refnet.oracle.elementwise.tolerance import WRONG
from refnet.oracle.formats import Format, find_format

Function: TypeAlias = Callable[[Array], Any]
DomainLike: TypeAlias = float | tuple[float, float]

ERRATIC = "the result depends on more than x: on its place in the array, or an upstream gradient"


def check(
    activation: str | Activation,
    *,
    value: Function | None = None,
    grad: Function | None = None,
    grad2: Function | None = None,
    param_grads: Mapping[str, Function] | None = None,
    dtype: Any = "float64",
    domain: DomainLike = DEFAULT_DOMAIN,
) -> CheckReport:
    """Judge implementations of an activation's value and derivatives.

    Each is a function from a 1-D array of `dtype` to an array of the same shape. `param_grads`
    maps a parameter's name to the derivative in it. The verdict covers `domain`, a bound on |x| or
    a pair (low, high); what happens elsewhere is noted.
    """
    f, form = single_activation(activation), find_format(dtype)
    if form.name == "bfloat16":
        raise ValueError("NumPy has no bfloat16; use check_torch, check_jax or refnet vectors")
    if not isinstance(param_grads, Mapping | None):
        raise ValueError("param_grads must be a dict such as {'theta': function}")
    given = {"value": value, "grad": grad, "grad2": grad2}
    functions = {name: function for name, function in given.items() if function is not None}
    for parameter, function in (param_grads or {}).items():
        functions[parameter_quantity(f, parameter)] = function
    return check_functions(f, functions, form, as_domain(domain))


def check_functions(
    f: Activation, functions: Mapping[str, Function], form: Format, domain: Domain
) -> CheckReport:
    """Judge a function for each named quantity. They are given arrays of `form.storage`."""
    if not functions:
        raise ValueError("nothing to check: pass value, grad, grad2 or param_grads")
    for quantity, function in functions.items():
        require_callable(function, quantity)
    x = probes(f, form, domain)
    findings = {name: _try(f, name, one, form, domain, x) for name, one in functions.items()}
    return CheckReport(label(f), form.name, domain, findings)


def _try(
    f: Activation, quantity: str, function: Function, form: Format, domain: Domain, x: Array
) -> Finding:
    got, inside, notes = np.empty_like(x), domain.covers(x), []
    try:
        got[inside], dtype = _evaluate(f, function, form, x[inside])
    except Misbehaviour as fault:
        return Finding("wrong", cause=f"it {fault}")
    if dtype.kind == "f" and dtype != form.storage:
        notes.append(f"it returns {dtype} for {form.name} input")
    # The rest gets its own call, so that a NaN or an exception there cannot spoil the verdict.
    try:
        got[~inside], _ = _evaluate(f, function, form, x[~inside])
    except Misbehaviour as fault:
        notes.append(f"beyond the domain, at ±inf or at NaN it {fault}")
        x, got = x[inside], got[inside]
    finding = judge(f, quantity, form, domain, x, got)
    if finding.verdict == "wrong" and _is_erratic(f, function, form, finding):
        finding = replace(finding, cause=ERRATIC)
    return replace(finding, notes=(*notes, *finding.notes))


def _is_erratic(f: Activation, function: Function, form: Format, finding: Finding) -> bool:
    """Whether the wrong results change when the inputs come in another order."""
    wrong = finding.grades == WRONG
    try:
        again, _ = _evaluate(f, function, form, finding.x, seed=1)
    except Misbehaviour:
        return False
    with np.errstate(all="ignore"):
        same = np.isclose(again, finding.got, rtol=8 * form.eps, atol=8 * form.eps, equal_nan=True)
    return bool(same[wrong].mean() < 0.7)


def _evaluate(
    f: Activation, function: Function, form: Format, x: Array, seed: int = 0
) -> tuple[Array, np.dtype[Any]]:
    """Call `function` in a way that exposes a kernel which mishandles positions.

    The inputs are shuffled and odd in number, and the last is one where nothing is 0 or 1.
    """
    order = np.random.default_rng(seed).permutation(len(x))
    centre, width = centre_and_width(f)
    telling = np.argsort(np.abs(x / 2 - (centre + (0.7 + seed / 8) * width) / 2))[0]
    order = np.r_[order[order != telling], [telling] * (2 - len(x) % 2)]
    result = real_array(call(function, x[order].astype(form.storage)), order.shape)
    got = np.empty_like(x)
    with np.errstate(all="ignore"):
        got[order] = result
    return got, result.dtype

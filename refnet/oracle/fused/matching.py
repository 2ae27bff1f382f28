"""Fitting the reference to the function: its meaning, its state, and their common gradients."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from refnet.oracle.calling import Misbehaviour
from refnet.oracle.frameworks import NO_GRADIENT, Call, NumPy, Tensor
from refnet.oracle.frameworks.modules import module_of
from refnet.oracle.fused.arguments import own_name
from refnet.oracle.fused.cases import TOGETHER, Cases, size_of, upstream_for
from refnet.oracle.fused.named import Named, readings
from refnet.oracle.fused.pairing import changing_buffers, paired_formula, paired_module
from refnet.oracle.fused.reference import Reference, find_reference
from refnet.oracle.fused.subject import Runner, Subject


def matched_reference(subject: Subject, function: Any, given: Any) -> Reference:
    """What the user gave as the reference, ready to be called as `function` is."""
    state = subject.call.state
    buffers = [name for name in state if state[name].role == "buffer"]
    if module_of(given) is not None:
        paired = paired_module(given, subject.call, function)
        _without(subject, function, [name for name in buffers if name not in paired.names])
        reference = find_reference(paired, subject)
        with suppress(Misbehaviour):
            for name in changing_buffers(given, subject.call) if state else ():
                if name not in paired.names.values():
                    subject.doubts[f"buffer_{name}"] = (
                        "only the reference has this buffer, which it changes; give the module one"
                    )
        return reference
    _without(subject, function, buffers)
    meanings: list[Any] = []
    if isinstance(given, str):
        with suppress(ValueError):  # if that is not about the parameters, it comes again below
            meanings = readings(given, function, subject.call)
    elif formula := paired_formula(given, subject.call):
        meanings = [formula]
    if not meanings:
        _without(subject, function, [name for name in state if name not in buffers])
        meanings = readings(given, function, subject.call) if isinstance(given, str) else [given]
    return _best_fit(subject, meanings)


def share_out(subject: Subject, reference: Reference) -> dict[str, Tensor]:
    """Settle which gradients can be compared. Returns the outputs, marked if they take one."""
    ours, theirs = subject.first.outputs, reference.outputs
    if reference.without_gradient:
        with suppress(Misbehaviour):
            upstream = upstream_for(ours, np.random.default_rng(0))
            offered = subject.runner.results(replace(subject.call, upstream=upstream)).derivatives
            for name in reference.without_gradient:
                if np.any(offered.get(f"grad_{name}")):
                    subject.doubts[f"grad_{name}"] = (
                        "the reference has none; use one that has, or name the others in wrt"
                    )
        subject.leave_out(reference.without_gradient)
        subject.notes.append(
            f"the reference has no gradient for {', '.join(reference.without_gradient)}"
        )
    # What both sides update, such as the running mean of `batch_norm`, is a result.
    written = {*subject.first.declared, *subject.first.overwritten}
    updated = [
        k for k in reference.updated if k in written and k not in subject.call.differentiated
    ]
    subject.call = subject.call.with_role(updated, "buffer")

    floats = [label for label, y in ours.items() if y.is_float]
    is_manual = isinstance(subject.runner.framework, NumPy)
    needed = [
        k
        for k in floats
        if theirs[k].has_gradient or (reference.is_differenced and not reference.is_at_home)
    ]
    moving = [label for label in floats if ours[label].has_gradient]
    if not (subject.call.differentiated and floats):
        moving = []
    elif not moving and is_manual:
        subject.notes.append("no gradient is judged: return (outputs, backward), or pass backward=")
    elif not moving and needed:
        subject.lacks_gradient = f"{NO_GRADIENT}; to judge its outputs alone, pass wrt=()"
    elif not moving:
        subject.doubts["gradients"] = (
            "neither side has any; to judge the outputs alone, pass wrt=()"
        )
    else:
        for label in (
            label for label in needed if label not in moving and not reference.is_differenced
        ):
            subject.doubts[label] = (
                "a gradient flows back from it in the reference, but not in the function;"
                " if that is meant, detach it in the reference too"
            )
    if moving and reference.is_differenced:
        subject.notes.append(
            "the reference's gradients come from differences, at the most suspect entries"
        )
    if fixed := [
        k for k in subject.call.floats("table", "mask") if subject.call.tensors[k].values.size > 1
    ]:
        subject.notes.append(
            f"not scaled, being a mask, probabilities or a table: {', '.join(fixed)}"
        )
    return {label: replace(y, has_gradient=label in moving) for label, y in ours.items()}


def _without(subject: Subject, function: Any, names: list[str]) -> None:
    """Leave out these parameters or buffers, which the reference is not given."""
    if not names:
        return
    changing = []
    with suppress(Misbehaviour):
        changing = changing_buffers(function, subject.call)
    for name in names:
        if name in subject.call.differentiated:
            subject.doubts[f"grad_{name}"] = (
                "the reference does not take this parameter; use a module or a formula that does,"
                " or name the other gradients in wrt"
            )
        elif own_name(name) in changing:
            subject.doubts[f"buffer_{name}"] = (
                "the reference has no such buffer; use a module that has"
            )
    subject.leave_out(names)
    subject.call = subject.call.with_role(names, "constant")
    subject.notes.append(f"the reference is not given {', '.join(names)}")


def _best_fit(subject: Subject, meanings: list[Any]) -> Reference:
    """Of the things that a name can mean, the one whose outputs are nearest to the function's."""
    usable, errors = [], []
    for meaning in meanings:
        try:
            usable.append(find_reference(meaning, subject))
        except ValueError as error:
            errors.append(error)
    if not usable:
        raise errors[0]
    best = usable[0]
    if len(usable) > 1:
        cases = Cases(subject.call, {}, subject.form, np.random.default_rng(0))
        tiny = [cases.scaled(cases.varied, power) for power in (-20, *TOGETHER[:2]) if cases.varied]
        misfits = [_misfits(subject.runner, usable, case.call) for case in (cases.ordinary, *tiny)]
        best = usable[int(np.argmin(np.sum(misfits, axis=0)))]
    if isinstance(named := best.function, Named) and named is not meanings[0]:
        chosen = ",".join(f"{key}={named.options[key]}" for key in named.assumed)
        subject.notes.append(
            f"{chosen} was not given, and fits best; to insist, write it as {named.name}:{chosen}"
        )
    return best


def _misfits(function: Runner, references: list[Reference], call: Call) -> list[float]:
    try:
        got = function(call)["output"]
        expected = [reference.outputs_at(call)["output"] for reference in references]
    except Misbehaviour:
        return [0.0] * len(references)
    return [size_of(got - one) / ((size_of(got) + size_of(one)) or 1) for one in expected]

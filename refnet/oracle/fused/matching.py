"""Fitting the reference to the function: its meaning, its state, and their common gradients."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from refnet._support.arrays import Array
from refnet.oracle.calling import Misbehaviour
from refnet.oracle.frameworks import NO_GRADIENT, Call, NumPy, Tensor
from refnet.oracle.frameworks.modules import module_of, parameters_of
from refnet.oracle.fused.arguments import own_name
from refnet.oracle.fused.cases import TOGETHER, Cases, size_of, upstream_for
from refnet.oracle.fused.named import Named, readings
from refnet.oracle.fused.pairing import (
    changing_buffers,
    paired_formula,
    paired_module,
    parameters_as_keywords,
)
from refnet.oracle.fused.reference import Reference, find_reference
from refnet.oracle.fused.subject import Runner, Subject


def matched_reference(subject: Subject, function: Any, given: Any) -> Reference:
    """What the user gave as the reference, ready to be called as `function` is."""
    state = subject.call.state
    buffers = [name for name in state if state[name].role == "buffer"]
    if module_of(given) is not None:
        paired = paired_module(given, subject.call, function)
        _without(subject, function, [name for name in buffers if name not in paired.names])
        reference, theirs = find_reference(paired, subject), parameters_of(paired.module)
        for name, own in () if subject.has_wrt else paired.names.items():
            if own in theirs and theirs[own].requires_grad and not state[name].has_gradient:
                subject.doubts[f"grad_{name}"] = (
                    "the reference trains this parameter, but the module has it frozen; if that is"
                    " meant, freeze it in the reference too"
                )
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
    return find_reference(_best_fit(subject, meanings), subject)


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
    is_plain_formula = reference.is_differenced and not reference.is_at_home
    needed = [label for label in floats if is_plain_formula or theirs[label].has_gradient]
    moving = [label for label in floats if ours[label].has_gradient]
    if not (subject.call.differentiated and floats):
        moving = []
    elif not moving and is_manual:
        advice = "no gradient is judged: return (outputs, backward), or pass backward="
        if subject.has_wrt:
            subject.doubts["gradients"] = advice
        else:
            subject.notes.append(advice)
    elif not moving and needed:
        subject.lacks_gradient = f"{NO_GRADIENT}; to judge its outputs alone, pass wrt=()"
    elif not moving:
        subject.doubts["gradients"] = (
            "neither side has any; to judge the outputs alone, pass wrt=()"
        )
    elif not reference.is_differenced:
        for label in (label for label in needed if label not in moving):
            subject.doubts[label] = (
                "a gradient flows back from it in the reference, but not in the function;"
                " if that is meant, detach it in the reference too"
            )
    if moving and reference.is_differenced:
        subject.notes.append(
            "the reference's gradients come from differences, at the most suspect entries"
        )
    call = subject.call
    if fixed := [k for k in call.floats("table", "mask") if call.tensors[k].values.size > 1]:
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


def _best_fit(subject: Subject, meanings: list[Named]) -> Named:
    """Of the things that a name can mean, the one whose outputs are nearest to the function's."""
    if len(meanings) == 1:
        return meanings[0]
    cases = Cases(subject.call, {}, subject.form, np.random.default_rng(0))
    tiny = [cases.scaled(cases.varied, power) for power in (-20, *TOGETHER[:2]) if cases.varied]
    misfits = [_misfits(subject.runner, meanings, case.call) for case in (cases.ordinary, *tiny)]
    best = meanings[int(np.argmin(np.sum(misfits, axis=0)))]
    if best is not meanings[0]:
        chosen = ",".join(f"{key}={best.options[key]}" for key in best.assumed)
        subject.notes.append(
            f"{chosen} was not given, and fits best; to insist, write it as {best.name}:{chosen}"
        )
    return best


def _misfits(function: Runner, meanings: list[Named], call: Call) -> Array:
    """The relative distance of each meaning's output. It is infinite if the shapes do not fit."""
    try:
        got = function(call)["output"]
    except (Misbehaviour, KeyError):
        return np.zeros(len(meanings))
    misfits = np.full(len(meanings), np.inf)
    plain = parameters_as_keywords(call.widened().differentiating(()))
    for i, meaning in enumerate(meanings):
        with suppress(Misbehaviour):
            expected = NumPy().evaluate(meaning, plain, {})["output"]
            if expected.shape == got.shape:
                misfits[i] = size_of(got - expected) / (size_of(got) + size_of(expected) or 1)
    return misfits

"""Cases for a tensor of logits: masked with −∞, and as confident as those of a trained model.

Nothing says which tensor holds logits, so the reference is asked. Adding 1 to all of them changes
its outputs by 0, as for softmax, or by 1, as for a maximum. And it can take a mask.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from refnet._support.arrays import Array
from refnet.oracle.calling import Misbehaviour
from refnet.oracle.fused.cases import Case, Cases, size_of
from refnet.oracle.fused.reference import Reference
from refnet.oracle.fused.subject import Numbers

MARGINS = (7, 18)  # by which the right logit is raised


def logit_cases(cases: Cases, reference: Reference, ordinary: Numbers) -> Iterator[Case]:
    """`ordinary` is what the function gave in the ordinary case."""
    call = cases.ordinary.call
    has_labels = any(one.dtype.startswith(("int", "uint")) for one in call.inputs.values())
    for name in cases.varied:
        values = call.tensors[name].values
        # A loss is steepest in the logit of the right class.
        gradient = np.nan_to_num(ordinary.get(f"grad_{name}", -np.exp(values)), posinf=0, neginf=0)
        masked, axis = _masked(cases, reference, name, np.abs(gradient))
        if masked:
            yield masked
        if masked or (has_labels and name == cases.varied[0]):
            signs = [
                np.sign(dy.values.item()) for dy in call.upstream.values() if dy.values.size == 1
            ]
            steepest = np.abs(gradient).max(axis, keepdims=True)
            downhill = -np.prod(signs) * gradient / np.where(steepest > 0, steepest, 1)
            for margin in MARGINS:
                title = f"{name} confident, with a margin of {margin}"
                yield cases.changed(title, "confident", {name: values + margin * downhill})


def _masked(
    cases: Cases, reference: Reference, name: str, importance: Array
) -> tuple[Case | None, int]:
    """The case with −∞ in this tensor and the axis of its rows, if it holds logits."""
    values = cases.plain.tensors[name].values
    with suppress(Misbehaviour):
        shift = _shift(cases, reference, name)
        for axis in reversed(range(values.ndim)) if shift is not None else ():
            # A row is masked from some place on, as in causal attention, or up to it, as padding.
            place: np.ndarray = np.indices(values.shape, sparse=True)[axis]
            rows = importance.max(axis, keepdims=True).shape
            cut, is_padding = (
                cases.rng.integers(values.shape[axis], size=rows),
                cases.rng.random(rows) < 0.5,
            )
            hidden = np.where(is_padding, place < cut, place > cut)
            importance = np.where(np.isfinite(values), importance, -1)
            hidden &= place != importance.argmax(axis, keepdims=True)
            case = cases.changed(
                f"{name} masked with −∞", "masks", {name: np.where(hidden, -np.inf, values)}
            )
            outputs = reference.outputs_at(case.call).values()
            # Log-probabilities are −∞ where they are masked.
            if hidden.any() and all(
                np.all(y < np.inf if shift == 0 else np.isfinite(y)) for y in outputs
            ):
                return case, axis
    return None, -1


def _shift(cases: Cases, reference: Reference, name: str) -> int | None:
    """0 or 1, if adding 1 to this tensor adds that to every output of floats."""
    tensor = cases.plain.tensors[name]
    shifted = cases.plain.with_tensors({name: replace(tensor, values=tensor.values + 1)})
    before, after = reference.outputs_at(cases.plain), reference.outputs_at(shifted)
    floats = [label for label, output in reference.outputs.items() if output.is_float]
    slack = min(1000 * reference.form.eps, 0.02)
    for shift in (0, 1):
        errors = (
            size_of(after[k] - before[k] - shift) / (size_of(before[k]) + shift or 1)
            for k in floats
        )
        if all(error < slack for error in errors):
            return shift
    return None

"""The function under test: its framework, its outputs, and the gradients that it offers."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from refnet._support.arrays import Array
from refnet.oracle.calling import Misbehaviour
from refnet.oracle.formats import FORMATS
from refnet.oracle.frameworks import (
    NO_GRADIENT,
    Call,
    Framework,
    Function,
    NumPy,
    Results,
    Tensor,
    frameworks_in_use,
)
from refnet.oracle.fused.arguments import is_mask, is_table

Numbers: TypeAlias = dict[str, Array]  # by "output", "output[1]", "grad_x", ...


@dataclass(frozen=True)
class Runner:
    """A function and the framework that it runs in. `labels` gives its outputs other names."""

    function: Function
    framework: Framework
    labels: Mapping[str, str] | None = None
    may_overwrite: bool = False

    def __call__(self, call: Call) -> Numbers:
        outputs, gradients = self.results(call)
        numbers = {label: y.values.astype(float) for label, y in outputs.items()}
        for name in call.differentiated if call.upstream else ():
            numbers[f"grad_{name}"] = gradients.get(name, np.zeros(call.tensors[name].values.shape))
        return numbers

    def results(self, call: Call) -> Results:
        labels = self.labels or {}
        own = {label: original for original, label in labels.items()}
        call = replace(call, upstream={own.get(k, k): t for k, t in call.upstream.items()})
        outputs, gradients = self.framework.run(self.function, call, self.may_overwrite)
        return Results({labels.get(k, k): y for k, y in outputs.items()}, gradients)

    def in_its_framework(self, call: Call) -> "Runner":
        """In this framework if the forward pass runs there, else in the first where it does."""
        faults = []
        others = [one for one in frameworks_in_use() if one.name != self.framework.name]
        for framework in (self.framework, *others):
            try:  # with one gradient, as a NumPy formula can get by on tensors that need none
                framework.run(self.function, call.differentiating(call.differentiated[:1]), True)
            except Misbehaviour as fault:
                faults.append(f"given arrays of {framework.name} it {fault}")
            else:
                return replace(self, framework=framework)
        raise Misbehaviour("; ".join(faults))

    def refused(self, call: Call) -> list[str]:
        """The arguments that may not ask for a gradient, like PyTorch's class weights."""

        def runs(names: list[str]) -> bool:
            with suppress(Misbehaviour):
                return bool(self.framework.run(self.function, call.differentiating(names), True))
            return False

        names = call.differentiated
        if runs(names) or not runs(names[:1]):
            return []
        return [name for name in names[1:] if not runs([name])]

    def offered(self, call: Call, outputs: Mapping[str, Tensor]) -> dict[str, Array] | None:
        """The gradients that a backward pass returns, or None if it fails."""
        rng = np.random.default_rng(0)
        upstream = {
            k: y.holding(rng.normal(size=y.values.shape))
            for k, y in outputs.items()
            if y.has_gradient
        }
        with suppress(Misbehaviour):
            return self.results(replace(call, upstream=upstream)).gradients
        return None


class Subject:
    """The function with the user's call. `notes` gathers what the report must say of them."""

    def __init__(self, runner: Runner, call: Call, wrt: Collection[str | int] | None) -> None:
        self.runner, self.notes = runner, list[str]()
        self.outputs: dict[str, Tensor] = {}
        floats = [name for name, tensor in call.tensors.items() if tensor.is_float]
        unmasked = [name for name in floats if not is_mask(call, name)]
        self._is_told = wrt is not None or bool(call.differentiated)
        wanted = call.differentiated or unmasked if wrt is None else _named(wrt, call, floats)
        self.call = call.differentiating(wanted)
        forms = [FORMATS[call.tensors[name].dtype] for name in unmasked]
        self.form = max(forms, key=lambda form: form.eps)
        if left_out := [name for name in unmasked if name not in wanted and wrt is None]:
            self.notes.append(f"not differentiated, without requires_grad: {', '.join(left_out)}")

    def try_out(self) -> None:
        """Make the user's own call, to see what comes of it."""
        if isinstance(self.runner.framework, NumPy):
            with suppress(Misbehaviour):  # the call below reports it
                self.runner = self.runner.in_its_framework(self.call)
        if not self._is_told:
            self.drop(self.runner.refused(self.call), "the function")
        self.outputs = replace(self.runner, may_overwrite=True).results(self.call).outputs
        still = [label for label, y in self.outputs.items() if y.is_float and not y.has_gradient]
        if not self.call.differentiated:
            return
        if not any(y.has_gradient for y in self.outputs.values()):
            if not isinstance(self.runner.framework, NumPy):
                raise Misbehaviour(NO_GRADIENT)
            self.notes.append(
                "no gradient is judged: return (outputs, backward), or pass backward="
            )
        elif still:
            self.notes.append(f"no gradient flows back from {', '.join(still)}")
        tables = [name for name in self.call.differentiated[1:] if is_table(self.call, name)]
        if tables and not self._is_told and (given := self.runner.offered(self.call, self.outputs)):
            self.drop([name for name in tables if not np.any(given.get(name))], "the function")

    def drop(self, names: list[str], whose: str) -> None:
        if names:
            self.call = self.call.differentiating(set(self.call.differentiated) - set(names))
            self.notes.append(f"not judged, as {whose} has no gradient for it: {', '.join(names)}")


def _named(wrt: Collection[str | int], call: Call, floats: list[str]) -> list[str]:
    places: dict[str | int, str] = dict(enumerate(call.arguments))
    names = [places.get(one, str(one)) for one in ([wrt] if isinstance(wrt, str | int) else wrt)]
    if unknown := [name for name in names if name not in floats]:
        raise ValueError(f"wrt: {unknown[0]} is no tensor of floats; there are {', '.join(floats)}")
    return names

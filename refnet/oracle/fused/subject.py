"""The function under test: its framework, its outputs, and the gradients that it offers."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from refnet._support.arrays import Array
from refnet.oracle.calling import Misbehaviour
from refnet.oracle.formats import FORMATS, coarsest
from refnet.oracle.frameworks import (
    Call,
    Framework,
    Function,
    NumPy,
    Results,
    Tensor,
    frameworks_in_use,
)
from refnet.oracle.frameworks.base import renamed
from refnet.oracle.fused.cases import GIVEN, Case
from refnet.oracle.fused.report import CaseResult

Numbers: TypeAlias = dict[str, Array]  # by "output", "output[1]", "buffer_mean", "grad_x", ...
Names: TypeAlias = Collection[str | int]  # of arguments, or their places


@dataclass(frozen=True)
class Runner:
    """A function and the framework that it runs in. `labels` gives its outputs other names."""

    function: Function
    framework: Framework
    labels: Mapping[str, str] | None = None

    def __call__(self, call: Call) -> Numbers:
        return as_numbers(self.results(call), call)

    def results(self, call: Call) -> Results:
        labels = self.labels or {}
        own = {label: original for original, label in labels.items()}
        call = replace(call, upstream={own.get(k, k): t for k, t in call.upstream.items()})
        results = self.framework.run(self.function, call)
        return replace(results, outputs={labels.get(k, k): y for k, y in results.outputs.items()})

    def in_its_framework(self, call: Call) -> "Runner":
        """In this framework if the forward pass runs there, else in the first where it does."""
        faults = []
        others = [one for one in frameworks_in_use() if one.name != self.framework.name]
        for framework in (self.framework, *(() if call.state else others)):
            try:  # with one gradient, as a NumPy formula can get by on tensors that need none
                framework.run(self.function, call.differentiating(call.differentiated[:1]))
            except Misbehaviour as fault:
                faults.append(f"given arrays of {framework.name} it {fault}")
            else:
                return replace(self, framework=framework)
        raise Misbehaviour("; ".join(faults))

    def refused(self, call: Call) -> list[str]:
        """The arguments that may not ask for a gradient, like PyTorch's class weights."""

        def runs(names: list[str]) -> bool:
            with suppress(Misbehaviour):
                return bool(self.framework.run(self.function, call.differentiating(names)))
            return False

        names = call.differentiated
        if len(names) < 2 or runs(names) or not runs(names[:1]):
            return []
        return [name for name in names[1:] if not runs([name])]


def as_numbers(results: Results, call: Call) -> Numbers:
    """All that the call asks for. A derivative that the function lacks counts as 0."""
    tensors = results.outputs | {f"buffer_{name}": one for name, one in results.buffers.items()}
    numbers = {name: np.asarray(one.values, float) for name, one in tensors.items()}
    asked: dict[str, Tensor] = {}
    if call.upstream and call.mode != "forward":
        prefix = "grad2" if call.mode == "double backward" else "grad"
        asked |= {f"{prefix}_{name}": call.tensors[name] for name in call.differentiated}
    if prefix := {"forward": "jvp", "double backward": "grad2_upstream"}.get(call.mode, ""):
        asked |= {renamed(label, prefix): dy for label, dy in call.upstream.items()}
    for name, like in asked.items():
        found = results.derivatives.get(name)
        numbers[name] = np.zeros(like.values.shape) if found is None else found
    return numbers


def is_derivative(name: str) -> bool:
    return name.startswith(("grad", "jvp"))


class Subject:
    """The function with the user's call, and what the report must say of them."""

    def __init__(self, runner: Runner, call: Call, wrt: Names | None, inplace: Names) -> None:
        self.runner, self.first = runner, Results()
        self.notes: list[str] = []
        self.doubts: dict[str, str] = {}  # why a result cannot be called accurate, by its name
        self.lacks_gradient = ""  # or else what to say of a function that should have one
        self.may_overwrite = _named("inplace", inplace, call)
        inputs = [k for k in call.floats("input", "table", "parameter") if k in call.inputs]
        asking = [name for name in call.differentiated if name in call.inputs]
        trainable = [name for name in call.differentiated if name in call.state]
        self.has_wrt = wrt is not None
        self._is_told = self.has_wrt or bool(asking)
        wanted = [*(asking or inputs), *trainable] if wrt is None else _named("wrt", wrt, call)
        self.call = call.differentiating(wanted)
        floats = call.floats("input", "table", "parameter")
        self.form = coarsest(
            FORMATS[call.tensors[k].dtype] for k in floats or call.floats("buffer")
        )
        left_out = [name for name in [*floats, *call.floats("mask")] if name not in wanted]
        if left_out and wrt is None:
            self.notes.append(
                f"not differentiated, as a mask or without requires_grad: {', '.join(left_out)}"
            )

    def find_framework(self) -> None:
        """NumPy's arrays may be meant for a function in another framework."""
        if isinstance(self.runner.framework, NumPy):
            with suppress(Misbehaviour):  # `try_out` reports it
                self.runner = self.runner.in_its_framework(self.call)

    def try_out(self) -> None:
        """Make the user's own call, to see what comes of it."""
        if not self._is_told and (refused := self.runner.refused(self.call)):
            self.leave_out(refused)
            self.notes.append(f"the function refuses to give a gradient for {', '.join(refused)}")
        self.first = self.runner.results(self.call)
        if written := [name for name in self.first.declared if name in self.call.inputs]:
            self.notes.append(f"it works in place on {', '.join(written)}")

    def failure(self, case: Case | None, text: str) -> CaseResult:
        """A call that went wrong as a whole. Without a case it is the user's own."""
        name, kind, call = (
            (case.name, case.kind, case.call) if case else (GIVEN, "given", self.call)
        )
        return CaseResult(
            case=name,
            kind=kind,
            verdict="wrong",
            cause=text,
            call=call,
            framework=self.runner.framework,
        )

    def leave_out(self, names: Collection[str]) -> None:
        """Ask for no gradient in these tensors."""
        self.call = self.call.differentiating(set(self.call.differentiated) - set(names))


def _named(option: str, given: Names, call: Call) -> list[str]:
    """The tensors that an option names. A tree or a submodule stands for all that it holds."""
    floats = call.floats("input", "table", "mask", "parameter")
    places: dict[str | int, str] = dict(enumerate(call.arguments))
    found = []
    for one in [given] if isinstance(given, str | int) else given:
        name = places.get(one, str(one))
        inside = [k for k in floats if k == name or k.startswith((f"{name}[", f"{name}."))]
        if not inside:
            raise ValueError(
                f"{option}: {name} is no tensor of floats; there are {', '.join(floats)}"
            )
        found += inside
    return found

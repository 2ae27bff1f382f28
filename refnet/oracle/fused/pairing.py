"""Which of the reference's parameters and buffers goes with which of the module's."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from refnet.oracle.frameworks import Call, Function, Stateful, Torch
from refnet.oracle.frameworks.modules import buffers_of, module_of, parameters_of
from refnet.oracle.fused.arguments import own_name, parameters, read_state

Shapes = Mapping[str, tuple[int, ...]]


def lending(function: Function, call: Call) -> Function:
    """`function`, or if it is a module, one that takes its state from the call."""
    if module_of(function) is None:
        return function
    return Stateful(function, {name: own_name(name) for name in call.state})


def paired_module(reference: Function, call: Call, function: Function) -> Stateful:
    """A reference module that takes the values of the call's parameters and buffers."""
    if module_of(function) is None:
        return Stateful(reference, {})
    module = module_of(reference)
    ours, theirs = _shapes(call, "parameter"), _sizes(parameters_of(module))
    if (names := _by_name(ours, theirs) or _by_order(ours, theirs)) is None:
        raise ValueError(
            f"the parameters cannot be paired by name, or by order and shape: the module has"
            f" {_listed(ours)}, but the reference has {_listed(theirs)}"
        )
    ours, theirs = _shapes(call, "buffer"), _sizes(buffers_of(module))
    alike = {name: own_name(name) for name in ours if theirs.get(own_name(name)) == ours[name]}
    # A counter of batches is often left out.
    rest = [{k: shape for k, shape in one.items() if shape} for one in (ours, theirs)]
    buffers = (
        _by_name(ours, theirs) or _by_order(ours, theirs) or _by_name(*rest) or _by_order(*rest)
    )
    return Stateful(reference, names | (buffers or alike))


def changing_buffers(function: Function, call: Call) -> list[str]:
    """The buffers of floats that a call of a module changes."""
    if module_of(function) is None:
        return []
    own = replace(call, state=read_state(module_of(function), call)).differentiating(())
    after = Torch().run(lending(function, own), own.widened()).buffers
    return [
        own_name(name)
        for name in own.floats("buffer")
        if name in own.state
        and not np.array_equal(after[name].values, own.state[name].values, equal_nan=True)
    ]


@dataclass(frozen=True)
class TakingParameters:
    """A formula that takes a module's parameters after the arguments. `names` are its own."""

    formula: Function
    names: Mapping[str, str]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.formula(*args, **{self.names.get(k, k): one for k, one in kwargs.items()})


def paired_formula(formula: Function, call: Call) -> TakingParameters | None:
    """None unless the formula has an argument left for each parameter, by name or else in order."""
    ours = list(_shapes(call, "parameter"))
    spare = [
        one for one in parameters(formula)[call.positional :] if one.name not in call.arguments
    ]
    if {own_name(name) for name in ours} <= {one.name for one in spare}:
        return TakingParameters(formula, {name: own_name(name) for name in ours})
    needed = [p.name for p in spare if p.default is p.empty and p.kind == p.POSITIONAL_OR_KEYWORD]
    if len(needed) == len(ours):
        return TakingParameters(formula, dict(zip(ours, needed, strict=True)))
    return None


def parameters_as_keywords(call: Call) -> Call:
    given = {name: one for name, one in call.state.items() if one.role == "parameter"}
    return replace(call, arguments=call.arguments | given, state={})


def _by_name(ours: Shapes, theirs: Shapes) -> dict[str, str] | None:
    if {own_name(name): shape for name, shape in ours.items()} != theirs:
        return None
    return {name: own_name(name) for name in ours}


def _by_order(ours: Shapes, theirs: Shapes) -> dict[str, str] | None:
    """The first of each shape with the first of that shape, and so on."""
    if sorted(ours.values()) != sorted(theirs.values()):
        return None
    ordered = [sorted(shapes, key=shapes.__getitem__) for shapes in (ours, theirs)]
    return dict(zip(*ordered, strict=True))


def _shapes(call: Call, role: str) -> Shapes:
    return {name: one.values.shape for name, one in call.state.items() if one.role == role}


def _sizes(arrays: Mapping[str, Any]) -> Shapes:
    return {name: tuple(array.shape) for name, array in arrays.items() if array.numel()}


def _listed(shapes: Shapes) -> str:
    return ", ".join(f"{name} {list(shape)}" for name, shape in shapes.items()) or "none"

"""Reading the user's arguments into a `Call`, and telling what kind of thing each tensor is."""

import copy
import inspect
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from refnet._support.arrays import Array
from refnet.oracle.calling import Misbehaviour, guarded
from refnet.oracle.formats import Format
from refnet.oracle.frameworks import (
    ByHand,
    Call,
    Framework,
    Function,
    Tensor,
    Torch,
    frameworks_in_use,
)
from refnet.oracle.frameworks.calls import Role
from refnet.oracle.frameworks.modules import buffers_of, module_of, parameters_of
from refnet.oracle.frameworks.randomness import is_key, renewed, seeded
from refnet.oracle.frameworks.trees import leaves, map_leaves

MOST_INPUTS = 6  # more, as in a tree of weights, are taken for parameters


class Arguments(NamedTuple):
    """Both kinds at once, as `args` may also be."""

    args: tuple[Any, ...]
    kwargs: Mapping[str, Any]


def read_call(
    functions: list[Any], args: Any, kwargs: Mapping[str, Any], form: Format | None
) -> Call:
    """Copy the arguments, named as by the first of `functions` that has names for them.

    If the very first is a module, its parameters and buffers are copied too.
    """
    args, kwargs = _unpacked(args, kwargs)
    names = next(filter(None, (parameter_names(one, len(args)) for one in functions)), None)
    names = names or [f"arg{i}" for i in range(len(args))]
    if twice := kwargs.keys() & set(names):
        raise ValueError(f"{twice.pop()} is given both in args and in kwargs")
    given = {**dict(zip(names, args, strict=True)), **kwargs}
    call = Call({name: map_leaves(_read, tree, name) for name, tree in given.items()}, len(args))
    call = _with_roles(call)
    if (module := module_of(functions[0])) is not None:
        call = replace(call, state=read_state(module, call))
    if not any(tensor.is_float for tensor in call.tensors.values()):
        raise ValueError("args must hold at least one array of floats")
    return call.with_each(lambda t: replace(t, dtype=form.name).holding(t.values)) if form else call


def framework_of(function: Any, args: Any, kwargs: Mapping[str, Any]) -> Framework:
    arrays = [one for one in leaves([args, kwargs], "").values() if hasattr(one, "shape")]
    if module_of(function) is not None:
        return Torch()
    return next(one for one in frameworks_in_use() if any(map(one.owns, arrays)))


def initialised(function: Any, args: Any, kwargs: Mapping[str, Any], seed: int) -> Any:
    """`function`, or for a lazy module a copy that has been called, and so has its parameters."""
    if (module := module_of(function)) is None:
        return function
    is_lazy = Torch().torch.nn.parameter.is_lazy
    if not any(map(is_lazy, [*module.parameters(), *module.buffers()])):
        return function
    function, (args, kwargs) = copy.deepcopy(function), _unpacked(args, kwargs)
    try:
        with seeded(seed), guarded():
            function(*args, **kwargs)
    except Misbehaviour as fault:
        raise ValueError(f"{name_of(function)} is not initialised, and {fault}") from None
    return function


def own_name(name: str) -> str:
    """A module's own name for a tensor of `Call.state`."""
    return name.removeprefix("self.")


def parameter_names(function: Any, count: int) -> list[str] | None:
    """What `function` calls its first `count` arguments, if it says."""
    names = [p.name for p in parameters(function) if p.kind <= p.POSITIONAL_OR_KEYWORD]
    return names[:count] if len(names) >= count else None


def parameters(function: Any) -> list[inspect.Parameter]:
    """Those of a function, or of the `forward` of a module or of a custom autograd function."""
    owner = getattr(function, "__self__", None)
    forward = getattr(owner if inspect.isclass(owner) else function, "forward", function)
    try:
        found = list(inspect.signature(forward).parameters.values())
    except (TypeError, ValueError):
        return []
    return [parameter for parameter in found if parameter.name != "ctx"]


def name_of(function: Function) -> str:
    function = function.forward if isinstance(function, ByHand) else function
    owner = getattr(function, "__self__", None)
    named = owner if inspect.isclass(owner) else getattr(function, "func", function)
    named = getattr(named, "_orig_mod", named)
    return str(getattr(named, "__name__", type(named).__name__)).replace("<lambda>", "a function")


def _unpacked(args: Any, kwargs: Mapping[str, Any]) -> tuple[Any, Mapping[str, Any]]:
    if isinstance(args, Arguments):
        return args.args, {**args.kwargs, **kwargs}
    if isinstance(args, Mapping):
        return (), {**args, **kwargs}
    return args if isinstance(args, tuple | list) else (args,), kwargs


def _with_roles(call: Call) -> Call:
    # Weights come in trees, and the data beside them.
    floats = sorted(call.floats("input"), key=lambda name: name not in call.arguments)
    for name in floats:
        call = call.with_role([name], _role(call.tensors[name].values, name == floats[0]))
    inputs = [name for name in floats if call.tensors[name].role == "input"]
    return call.with_role(inputs[MOST_INPUTS:], "parameter")


def _role(values: Array, is_first: bool) -> Role:
    """A mask holds two values, one of them 0. A table looks like probabilities or cosines."""
    low, high = values.min(), values.max()
    if values.size < 2:
        return "table"
    if is_first:
        return "table" if low >= 0 and np.allclose(values.sum(-1), 1, rtol=0.02) else "input"
    if low < high and 0 in (low, high) and np.all((values == low) | (values == high)):
        return "mask"
    is_table = low < high <= 1 and (low >= 0 or (low >= -1 and max(high, -low) > 0.99))
    return "table" if is_table else "input"


def read_state(module: Any, call: Call) -> dict[str, Tensor]:
    state = {}
    groups: dict[Role, Any] = {"parameter": parameters_of(module), "buffer": buffers_of(module)}
    for role, arrays in groups.items():
        for name, array in arrays.items():
            if array.numel():
                key = f"self.{name}" if name in call.arguments else name
                state[key] = replace(_read(name, array), role=role)
    return state


def _read(name: str, thing: Any) -> Any:
    if isinstance(thing, np.generic | float | int) or is_key(thing):
        return thing
    for framework in (one for one in frameworks_in_use() if one.owns(thing)):
        try:
            tensor = framework.read(thing)
        except Misbehaviour:
            tensor = None
        if tensor is None or (tensor.values.dtype.kind == "f" and not tensor.is_float):
            raise ValueError(f"{name} holds {thing.dtype}, which is not a type that can be checked")
        if not tensor.values.size:
            raise ValueError(f"{name} is empty")
        return tensor
    return renewed(thing, 0)  # the caller may go on to use a generator

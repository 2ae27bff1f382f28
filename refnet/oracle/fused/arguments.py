"""Reading the user's arguments into a `Call`, and telling what kind of thing each tensor is."""

import inspect
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from refnet.oracle.calling import Misbehaviour
from refnet.oracle.formats import Format
from refnet.oracle.frameworks import ByHand, Call, Function, Tensor, frameworks_in_use


def read_call(
    functions: list[Any], args: Any, kwargs: Mapping[str, Any], form: Format | None
) -> Call:
    """Copy the arguments, named as by the first of `functions` that has names for them."""
    names = next(filter(None, (parameter_names(one, len(args)) for one in functions)), None)
    names = names or [f"arg{i}" for i in range(len(args))]
    if twice := kwargs.keys() & set(names):
        raise ValueError(f"{twice.pop()} is given both in args and in kwargs")
    given = {**dict(zip(names, args, strict=True)), **kwargs}
    call = Call({name: _read(name, thing) for name, thing in given.items()}, len(args))
    if not any(tensor.is_float for tensor in call.tensors.values()):
        raise ValueError("args must hold at least one array of floats")
    return call.with_each(lambda t: replace(t, dtype=form.name).holding(t.values)) if form else call


def parameter_names(function: Any, count: int) -> list[str] | None:
    """What `function` calls its first `count` arguments, if it says."""
    names = [p.name for p in parameters(function) if p.kind <= p.POSITIONAL_OR_KEYWORD]
    return names[:count] if len(names) >= count else None


def parameters(function: Any) -> list[inspect.Parameter]:
    """Those of a function, or of the `forward` of a module or of a custom autograd function."""
    owner = getattr(function, "__self__", function)
    try:
        found = list(inspect.signature(getattr(owner, "forward", function)).parameters.values())
    except (TypeError, ValueError):
        return []
    return [parameter for parameter in found if parameter.name != "ctx"]


def name_of(function: Function) -> str:
    function = function.forward if isinstance(function, ByHand) else function
    owner = getattr(function, "__self__", None)
    named = owner if inspect.isclass(owner) else getattr(function, "func", function)
    return str(getattr(named, "__name__", type(named).__name__)).replace("<lambda>", "a function")


def is_mask(call: Call, name: str) -> bool:
    """Whether it holds just two values, one of them 0, as in 0 and 1 or 0 and −∞."""
    levels = np.unique(call.tensors[name].values)
    return name != _first(call) and len(levels) == 2 and 0 in levels


def is_table(call: Call, name: str) -> bool:
    """Whether it looks like a mask, probabilities or cosines, which have but one scale."""
    values = call.tensors[name].values
    if values.size < 2 or is_mask(call, name):
        return True
    low, high = values.min(), values.max()
    if name == _first(call):
        return bool(low >= 0 and np.allclose(values.sum(-1), 1, rtol=0.02))
    return bool(low < high <= 1 and (low >= 0 or (low >= -1 and max(high, -low) > 0.99)))


def _first(call: Call) -> str:
    return next(name for name, tensor in call.tensors.items() if tensor.is_float)


def _read(name: str, thing: Any) -> Any:
    if isinstance(thing, np.generic | float | int):
        return thing
    parts = [*thing.values()] if isinstance(thing, Mapping) else thing
    if isinstance(parts, list | tuple) and any(isinstance(_read(name, p), Tensor) for p in parts):
        raise ValueError(
            f"{name} is a {type(thing).__name__} of tensors; pass each as an argument of its own"
        )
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
    return thing

"""Tracing through `np.asarray(x)` and `np.zeros(x.shape)`, which NumPy hands to no stand-in.

So a user's functions are traced as copies, whose `np` is a NumPy that knows one when it sees it.
Nothing is patched: the user's own functions, and other threads, are left alone.
"""

import inspect
from abc import ABC
from collections.abc import Callable, Iterable
from functools import partial
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from refnet.activations import Activation
from refnet.activations.lenient import lenient


class ShapeOf:
    """A stand-in's shape. It is good only for making another array like it."""

    def __init__(self, array: Any) -> None:
        self.array = array


def vector(entries: Iterable[Any]) -> Any:
    """Stand-ins side by side, as the entries of a vector parameter are."""
    listed = list(entries)
    array = np.empty(len(listed), object)
    for i, entry in enumerate(listed):
        array[i] = entry
    return array


def _is_traced(x: Any) -> bool:
    return not isinstance(x, np.ndarray) and hasattr(x, "__array_ufunc__")


def _converted(name: str, x: Any, dtype: Any = None, **options: Any) -> Any:
    is_listed = isinstance(x, list | tuple) or (isinstance(x, np.ndarray) and x.ndim == 1)
    if is_listed and any(map(_is_traced, x)):
        return vector(x)
    if not _is_traced(x):
        return getattr(np, name)(x, dtype, **options)
    if dtype is not None and np.dtype(dtype) != x.dtype:
        return x.astype(dtype)
    return x.copy() if options.get("copy", name == "array") else x


def _made(name: str, shape: Any, *arguments: Any, **options: Any) -> Any:
    if isinstance(shape, ShapeOf):
        name, shape = f"{name}_like", shape.array
    return getattr(np, name)(shape, *arguments, **options)


_REPLACED: dict[str, Callable[..., Any]] = {
    **{name: partial(_converted, name) for name in ("array", "asarray", "asanyarray")},
    **{name: partial(_made, name) for name in ("zeros", "ones", "empty", "full")},
}


class _NumPy:
    def __getattr__(self, name: str) -> Any:
        return _REPLACED.get(name) or getattr(np, name)


def see_through_conversions(f: Activation) -> None:
    """Give `f`, which must be a copy, copies of the methods that its user wrote."""
    spaces: dict[int, dict[str, Any]] = {}

    def copied(function: FunctionType) -> FunctionType:
        source = function.__globals__
        if id(source) not in spaces:
            space = spaces[id(source)] = dict(source)
            space |= {name: replaced(value, source) for name, value in space.items()}
        parts = function.__name__, function.__defaults__, function.__closure__
        twin = FunctionType(function.__code__, spaces[id(source)], *parts)
        twin.__kwdefaults__ = function.__kwdefaults__
        return twin

    def replaced(value: Any, source: dict[str, Any]) -> Any:
        if isinstance(value, FunctionType) and value.__globals__ is source:
            return copied(value)
        direct = (new for name, new in _REPLACED.items() if value is getattr(np, name))
        return _NumPy() if value is np else next(direct, value)

    written = [cls for cls in type(f).__mro__[:-1] if not _is_ours(cls.__module__)]
    for name in {name for cls in written if cls is not ABC for name in vars(cls)}:
        member = inspect.getattr_static(f, name)
        is_static = isinstance(member, staticmethod)
        is_formula = getattr(member, "__code__", None) is _LENIENT
        function = member.__wrapped__ if is_static or is_formula else member
        if name in vars(f) or not isinstance(function, FunctionType):
            continue
        if not _is_ours(function.__globals__.get("__name__", "")):
            twin = lenient(copied(function)) if is_formula else copied(function)
            vars(f)[name] = twin if is_static else MethodType(twin, f)


def _is_ours(module: str) -> bool:
    return module.partition(".")[0] == "refnet"


_LENIENT = lenient(lambda f, x: x).__code__

"""Remembering a checked trace. Tracing and checking take longer than a small run of training.

A user's formula may read anything, such as a global that changes between two calls, so it is
traced every time. The package's own read only their settings and the code beside them. Their
trace holds until one of those changes, as when a reader patches `GELU.slope` to see what happens.
"""

import sys
from collections.abc import Callable, Hashable, Iterator
from functools import cache
from typing import Any, TypeVar

import numpy as np

Result = TypeVar("Result")

_MOST = 256
_memo: dict[Hashable, tuple[list[Any], Any]] = {}


def remembered(thing: object, key: Hashable, make: Callable[[], Result]) -> Result:
    """`make()`, which may depend only on the formulas of `thing` and on `key`."""
    kinds = tuple(_kinds(thing))
    if not all(kind.__module__.startswith("refnet.") for kind in kinds):
        return make()
    code = [list(namespace.values()) for namespace in _namespaces(kinds)]
    code_then, result = _memo.pop(key, ([], None))
    if not _is_same(code, code_then):
        result = make()
    _memo[key] = code, result
    if len(_memo) > _MOST:
        del _memo[next(iter(_memo))]
    return result


def _is_same(code: list[Any], other: list[Any]) -> bool:
    try:
        return code == other  # which is quick, as it looks no further into one and the same object
    except ValueError:  # an array has been replaced
        return False


def _kinds(thing: object) -> Iterator[type]:
    """The type of a thing, and of all that it holds besides plain values."""
    if not isinstance(thing, str | float | int | np.ndarray | None):
        yield type(thing)
        if type(thing).__module__.startswith("refnet."):
            for held in vars(thing).values():
                yield from _kinds(held)


@cache
def _namespaces(kinds: tuple[type, ...]) -> list[Any]:
    """Live views of what these classes define, and the modules in their folders."""
    folders = {kind.__module__.rpartition(".")[0] for kind in kinds}
    modules = [m for name, m in sys.modules.copy().items() if name.rpartition(".")[0] in folders]
    classes = dict.fromkeys(parent for kind in kinds for parent in kind.__mro__[:-1])
    return [vars(holder) for holder in (*modules, *classes)]

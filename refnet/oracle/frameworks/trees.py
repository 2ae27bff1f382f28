"""Arguments and results that are nested: in lists, tuples, dicts, dataclasses or JAX's pytrees."""

import copy
import operator
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any, TypeAlias

Rebuild: TypeAlias = Callable[[list[Any]], Any]


class Leaf:
    """A dataclass that is not to be taken apart."""


def leaves(tree: Any, label: str) -> dict[str, Any]:
    """Each leaf, under a label such as "params[dense][bias]".

    >>> leaves({"a": [1, 2], "b": 3}, "x")
    {'x[a][0]': 1, 'x[a][1]': 2, 'x[b]': 3}
    """
    found: dict[str, Any] = {}
    map_leaves(found.setdefault, tree, label)
    return found


def map_leaves(change: Callable[[str, Any], Any], tree: Any, label: str) -> Any:
    """`tree` with `change(label, leaf)` for each leaf. Only branches that change are copied."""
    if (node := _node(tree)) is None:
        return change(label, tree)
    children, rebuild = node
    new = [map_leaves(change, child, f"{label}[{key}]") for key, child in children.items()]
    is_same = all(one is old for one, old in zip(new, children.values(), strict=True))
    return tree if is_same else rebuild(new)


def _node(tree: Any) -> tuple[Mapping[Any, Any], Rebuild] | None:
    """The children of a branch by their keys, and how to make its like from others."""
    if tree is None or isinstance(tree, Leaf | type):
        return None
    if isinstance(tree, list | tuple):
        return dict(enumerate(tree)), getattr(tree, "_make", type(tree))
    if isinstance(tree, dict):
        return tree, lambda new: _copy_with(tree, tree, new, operator.setitem)
    if (jax := sys.modules.get("jax")) and not jax.tree_util.all_leaves([tree]):
        pairs, shape = jax.tree_util.tree_flatten_with_path(tree, lambda part: part is not tree)
        named = {jax.tree_util.keystr(path, simple=True): child for path, child in pairs}
        return named, shape.unflatten
    if isinstance(tree, Mapping):
        return tree, lambda new: dict(zip(tree, new, strict=True))
    if is_dataclass(tree):
        parts = {one.name: getattr(tree, one.name) for one in fields(tree)}
        # A frozen dataclass has no setattr of its own.
        return parts, lambda new: _copy_with(tree, parts, new, object.__setattr__)
    return None


def _copy_with(tree: Any, keys: Iterable[Any], new: list[Any], put: Callable[..., None]) -> Any:
    result = copy.copy(tree)
    for key, child in zip(keys, new, strict=True):
        put(result, key, child)
    return result

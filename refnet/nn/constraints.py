"""What a network's arrays must satisfy: to be a network at all, and to be trained in place."""

from __future__ import annotations

from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from refnet._support.arrays import Array, choice, float_dtype
from refnet.activations.consistency import check_once

if TYPE_CHECKING:
    from refnet.nn.network import Network


def check_arrays(net: Network) -> None:
    """Raise a ValueError unless the arrays fit together, and each is within its range."""
    shapes = _expected_shapes(net)
    for key in net.frozen:
        choice(key, net.params, "parameter to freeze")
    dtype, rules = float_dtype(net.dtype), net.rules()
    for key, value in net.params.items():
        shape = shapes[choice(key, shapes, "parameter")]
        if not isinstance(value, np.ndarray) or value.shape != shape or value.dtype != dtype:
            raise ValueError(
                f"{key} must be a {dtype} array of shape {shape}, not "
                f"{np.asarray(value).dtype} of shape {np.shape(value)}"
            )
        if problem := rules[key].problem(value):
            is_finite = np.isfinite(value).all()
            raise ValueError(f"{key} {problem if is_finite else 'holds NaN or infinity'}")


def _expected_shapes(net: Network) -> dict[str, tuple[int, ...]]:
    if not net.activations:
        raise ValueError("a network needs at least one layer")
    shapes: dict[str, tuple[int, ...]] = {}
    for i, f in enumerate(net.activations):
        weights = net.params.get(f"W{i}")
        if not isinstance(weights, np.ndarray) or weights.ndim != 2 or weights.size == 0:
            raise ValueError(f"W{i} must be an array of shape (inputs, units)")
        inputs = shapes[f"W{i - 1}"][1] if i else len(weights)
        shapes[f"W{i}"] = (inputs, weights.shape[1])
        held = net.unit_keys(i)
        shapes |= dict.fromkeys([f"b{i}", *held.values()], weights.shape[1:])
        for name, rule in f.declared.items():
            if rule.per_unit and name not in held:
                raise ValueError(f"layer {i} is {f.name}, which needs the parameter {name}{i}")
    return shapes


def check_trainable(net: Network, **data: Array | None) -> None:
    """Raise a ValueError unless a gradient reaches each trained array, and can move it alone."""
    trained = net.trained
    if not trained:
        raise ValueError("every parameter is frozen, so there is nothing to train")
    upstream: list[str] = []
    for i, f in enumerate(net.activations):
        upstream += [key for key in net.layer_keys(i) if key in trained]
        if upstream and not f.trainable:
            raise ValueError(
                f"cannot train {', '.join(upstream)} through {f.name}: its slope is 0, "
                "so no gradient passes it"
            )
        for name, key in net.unit_keys(i).items():
            if key in trained:
                f.require_derivative(name)
        check_once(f)
    check_own_memory(net, **data)


def check_own_memory(net: Network, **data: Array | None) -> None:
    """Raise a ValueError if writing to a trained array would fail, or change any other number."""
    arrays = net.params | {name: array for name, array in data.items() if array is not None}
    trained = net.trained
    for key in trained:
        if not arrays[key].flags.writeable or _overlaps_itself(arrays[key]):
            raise ValueError(
                f"{key} is read-only or shares memory among its own entries, so it cannot be "
                "trained; replace it by its .copy()"
            )
    for a, b in combinations(arrays, 2):
        if (a in trained or b in trained) and np.shares_memory(arrays[a], arrays[b]):
            raise ValueError(
                f"{a} and {b} share memory, so a step on one would change the other. Tied weights "
                "are not supported; replace one by its .copy()"
            )


def _overlaps_itself(array: Array) -> bool:
    if array.flags.forc:
        return False
    offsets = np.tensordot(array.strides, np.indices(array.shape), 1)
    return len(np.unique(offsets)) < array.size

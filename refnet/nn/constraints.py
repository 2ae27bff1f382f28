"""What a network must satisfy to be trained in place."""

from collections.abc import Iterator

import numpy as np

from refnet._support.arrays import Array
from refnet.activations.consistency import check_once
from refnet.nn.network import Network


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
    for a, b in _suspect_pairs(arrays):
        if (a in trained or b in trained) and np.shares_memory(arrays[a], arrays[b]):
            raise ValueError(
                f"{a} and {b} share memory, so a step on one would change the other. Tied weights "
                "are not supported; replace one by its .copy()"
            )


def _suspect_pairs(arrays: dict[str, Array]) -> Iterator[tuple[str, str]]:
    """Two arrays that each own their memory share none. A deep network has too many to try all."""
    owners: dict[int, str] = {}
    views: list[str] = []
    for key, array in arrays.items():
        is_owner = np.asarray(array).flags.owndata and id(array) not in owners
        yield from ((other, key) for other in (views if is_owner else [*owners.values(), *views]))
        if is_owner:
            owners[id(array)] = key
        else:
            views.append(key)


def _overlaps_itself(array: Array) -> bool:
    if array.flags.forc:
        return False
    offsets = np.tensordot(array.strides, np.indices(array.shape), 1)
    return len(np.unique(offsets)) < array.size

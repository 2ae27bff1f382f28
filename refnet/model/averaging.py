"""An average of MLPs is an MLP: their hidden units stand side by side."""

from collections.abc import Sequence

import numpy as np

from refnet._support.arrays import Array
from refnet.nn.network import Network
from refnet.nn.optimizers import is_weight_matrix


def average(members: Sequence[Network]) -> Network:
    """One network whose outputs are the mean of those of some with the same layers.

    All members read the inputs and add to the outputs. In between, a unit hears only those of its
    own member, so the weights there are block-diagonal. The last layer must be linear. A member
    with fewer inputs than another reads the first of them.

    >>> import refnet
    >>> a, b = (refnet.mlp([2, 3, 3, 1], "b-tanh", seed=seed) for seed in (0, 1))
    >>> both, x = average([a, b]), [[0.5, -1]]
    >>> both.sizes, np.allclose(both(x), (a(x) + b(x)) / 2)
    ((2, 6, 6, 1), True)
    """
    from scipy.linalg import block_diag

    first, last = members[0], len(members[0].activations) - 1
    params, layer_of = {}, {key: i for i in range(last + 1) for key in first.layer_keys(i)}
    for key in first.params:
        arrays = [member.params[key] for member in members]
        if key == f"b{last}":
            params[key] = np.mean(arrays, axis=0)
        elif key == f"W{last}":
            params[key] = np.vstack(arrays) / len(members)
        elif key == "W0":
            inputs = max(map(len, arrays))
            params[key] = np.hstack([np.pad(w, ((0, inputs - len(w)), (0, 0))) for w in arrays])
        elif is_weight_matrix(key):
            params[key] = block_diag(*arrays)
        else:  # what a member's units shared, each now holds for itself
            shape = (*arrays[0].shape[:-1], first.sizes[layer_of[key] + 1])
            params[key] = np.concatenate([np.broadcast_to(a, shape) for a in arrays], axis=-1)
    return Network(params, first.activations, first.frozen)


def stretched(net: Network, factor: float, centre: Array, dtype: str) -> Network:
    """A network in `dtype` whose outputs are centre + factor · (those of `net` − centre)."""
    params, last = (
        {key: value.astype(dtype) for key, value in net.params.items()},
        len(net.sizes) - 2,
    )
    params[f"W{last}"] *= factor
    params[f"b{last}"][:] = centre + factor * (params[f"b{last}"] - centre)
    return Network(params, net.activations, net.frozen)

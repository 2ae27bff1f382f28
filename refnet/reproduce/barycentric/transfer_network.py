"""The barycentric paper's network and its training.

The paper gives the architecture, the targets and the method. It gives none of the numbers below;
they are ones that work.
"""

from collections.abc import Sequence
from string import digits
from typing import Any

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import Activation
from refnet.building import mlp
from refnet.nn.network import Network
from refnet.nn.optimizers import Momentum
from refnet.training import History, train

HIDDEN = 10
EPOCHS = 1000
RATE = 0.1
MOMENTUM = 0.9
INITIAL_RANGE = 0.5


def paper_network(
    sizes: Sequence[int],
    hidden: Activation,
    output: Activation,
    rng: np.random.Generator,
    dtype: str = "float64",
) -> Network:
    """An MLP whose weights and biases are uniform in ±0.5."""
    net = mlp(sizes, hidden, output=output, init="lecun", seed=0, dtype=dtype)
    for name, values in net.params.items():
        if name.rstrip(digits) in ("W", "b"):  # but not an activation's `beta0`
            values[...] = rng.uniform(-INITIAL_RANGE, INITIAL_RANGE, values.shape)
    return net


def train_online(
    net: Network, x: Array, y: Array, rate: float, momentum: float = MOMENTUM, **options: Any
) -> History:
    """One step per sample on ½‖output − target‖². `options` go to `train`.

    The MSE of k outputs is 2/k times that loss, so the same step takes k/2 times the rate.
    """
    optimizer = Momentum(rate * y.shape[1] / 2, momentum)
    return train(net, x, y, loss="mse", optimizer=optimizer, batch_size=1, **options)

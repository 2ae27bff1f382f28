"""`mlp`: a multilayer perceptron with its starting weights."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import DTypeLike

from refnet import activations as registry
from refnet._support.arrays import Seed, whole_number
from refnet.activations import Activation
from refnet.nn.network import Network, assemble, names_to_train


def mlp(
    sizes: Sequence[int],
    activation: str | Activation,
    *,
    output: str | Activation = "linear",
    train: Iterable[str] = (),
    frozen: Iterable[str] = (),
    train_q: bool = False,
    seed: Seed = None,
    dtype: DTypeLike = "float64",
) -> Network:
    """A network with `sizes` = (inputs, hidden units ..., outputs).

    Weights are drawn with variance 1/inputs, which keeps each layer's sums of order 1, and
    biases are 0.

    Args:
        sizes: the number of inputs, then of each layer's units.
        activation, output: the activation of the hidden layers, and of the last.
        train: parameters of the activations to train, one for each unit. Some, such as a bell's
            θ, are trained anyway.
        frozen: the keys of arrays not to train, such as "theta0".
        train_q: short for `train=["q"]`.
        seed: for the weights.
        dtype: float32 or float64.

    >>> mlp([2, 8, 1], "sigmoid", train=["beta"], seed=0).trained
    ('W0', 'b0', 'beta0', 'W1', 'b1')
    """
    if np.ndim(sizes) != 1 or len(sizes) < 2:
        raise ValueError(f"sizes must list the inputs, any hidden layers and the outputs: {sizes}")
    counts = [whole_number(size, "each of sizes") for size in sizes]
    rng = np.random.default_rng(seed)
    weights = [rng.normal(0, inputs**-0.5, (inputs, units)) for inputs, units in pairwise(counts)]
    layers = [registry.activation(activation)] * (len(counts) - 2) + [registry.activation(output)]
    biases = [np.zeros(units) for units in counts[1:]]
    return assemble(weights, biases, layers, names_to_train(train, train_q), frozen, dtype)

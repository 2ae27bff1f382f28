"""`mlp`: a multilayer perceptron with its starting weights."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from refnet import activations as registry
from refnet._support.arrays import Array, Seed, choice, whole_number
from refnet._support.limits import within_limit
from refnet.activations import Activation
from refnet.approximation.shaping import shaped_layers, shaping
from refnet.nn.initializers import glorot, he, lecun
from refnet.nn.network import Network, assemble, names_to_train

Initializer: TypeAlias = Callable[[int, int, np.random.Generator], ArrayLike]
Init: TypeAlias = str | Initializer | None

_CLASSICAL: dict[str, Initializer] = {"lecun": lecun, "he": he, "glorot": glorot}
INITS = (*_CLASSICAL, "shaped")
MOST_UNSHAPED = 2  # hidden layers


def mlp(
    sizes: Sequence[int],
    activation: str | Activation,
    *,
    output: str | Activation = "linear",
    init: Init = None,
    bias_range: float = 0.0,
    train: Iterable[str] = (),
    frozen: Iterable[str] = (),
    train_q: bool = False,
    seed: Seed = None,
    dtype: DTypeLike = "float64",
) -> Network:
    """A network with `sizes` = (inputs, hidden units ..., outputs).

    Args:
        sizes: the number of inputs, then of each layer's units.
        activation, output: the activation of the hidden layers, and of the last.
        init: the starting weights. "lecun" draws them with variance 1/inputs, "he" with 2/inputs
            and "glorot" with 2/(inputs + units). "shaped" fits weights and biases to the
            activation and the depth, for inputs with a mean square of about 1. A function
            `init(inputs, units, rng)` returns a layer's weights. The default is the activation's
            own start if it has one, else "lecun" up to two hidden layers and "shaped" beyond,
            if the activation can be shaped.
        bias_range: a start that sets only weights gets hidden biases uniform within ± this.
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
    within_limit(len(counts) - 1, "layers", "sizes asks for", "use fewer")
    within_limit(sum(counts[1:]), "units", "sizes asks for", "use fewer")
    within_limit(sum(a * b for a, b in pairwise(counts)), "weights", "sizes asks for", "use fewer")
    if not 0 <= bias_range < np.inf:
        raise ValueError(f"bias_range must be finite and at least 0, not {bias_range!r}")
    f, rng = registry.activation(activation), np.random.default_rng(seed)
    weights, biases = zip(*_start(counts, f, init, bias_range, rng), strict=True)
    layers = [f] * (len(counts) - 2) + [registry.activation(output)]
    return assemble(weights, biases, layers, names_to_train(train, train_q), frozen, dtype)


def _start(
    sizes: list[int], f: Activation, init: Init, bias_range: float, rng: np.random.Generator
) -> list[tuple[Array, Array]]:
    """Each layer's weights and biases."""
    depth = len(sizes) - 2
    if init is None:
        if depth and (own := f.initial_layers(sizes, rng)):
            return own
        init = "shaped" if depth > MOST_UNSHAPED and _can_be_shaped(f, depth) else "lecun"
    if not callable(init):
        if choice(init, INITS, "init") == "shaped":
            return shaped_layers(sizes, [shaping(f, depth)] * depth if depth else [], rng)
        init = _CLASSICAL[init]
    weights = [_checked(init(*shape, rng), shape) for shape in pairwise(sizes)]
    biases = [np.zeros(units) for units in sizes[1:]]
    if bias_range:
        biases[:-1] = [rng.uniform(-bias_range, bias_range, units) for units in sizes[1:-1]]
    return list(zip(weights, biases, strict=True))


def _can_be_shaped(f: Activation, depth: int) -> bool:
    try:
        shaping(f, depth)
    except ValueError:  # a step, say, whose slope is 0 or only a surrogate
        return False
    return True


def _checked(weights: ArrayLike, shape: tuple[int, int]) -> Array:
    if np.shape(weights) != shape:
        raise ValueError(
            f"init(inputs, units, rng) must return weights of shape (inputs, units) = {shape}, "
            f"not {np.shape(weights)}"
        )
    return np.array(weights, dtype=float, order="C")

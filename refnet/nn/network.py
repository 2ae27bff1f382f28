"""Multilayer perceptrons and their backpropagation. A QBNN is one with a frozen first layer."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from refnet import activations as registry
from refnet._support.arrays import Array, Seed, as_columns, choice, float_dtype, whole_number
from refnet.activations import Q_RANGE, Activation, Bell
from refnet.nn.losses import LOSSES, Loss, checked_targets


def unit_parameters(f: Activation) -> tuple[str, ...]:
    """The parameters of `f` that a layer holds once per unit: a bell's θ, and its q if any."""
    if not isinstance(f, Bell):
        return ()
    return ("theta", "q") if "q" in f.params else ("theta",)


class Network:
    """Layer i maps its inputs h to σᵢ(h @ Wᵢ + bᵢ).

    `params` holds the arrays, which may be edited in place: `W0` (inputs, units) and `b0`
    (units), for a bell also `theta0` and perhaps `q0` (units), then `W1`, `b1` and so on.
    A layer without a `b` has no bias. Training leaves the names in `frozen` alone.
    """

    def __init__(
        self,
        params: Mapping[str, Array],
        activations: Sequence[Activation],
        frozen: Iterable[str] = (),
    ) -> None:
        self.params = dict(params)
        self.activations = tuple(activations)
        self.frozen = frozenset([frozen] if isinstance(frozen, str) else frozen)
        self.validate()

    def __call__(self, x: ArrayLike) -> Array:
        """Map (samples, inputs) to (samples, outputs)."""
        return self.layer_outputs(x)[-1]

    def layer_outputs(self, x: ArrayLike) -> list[Array]:
        """What each layer puts out, as (samples, units)."""
        self.validate()
        return self._forward(self.checked_inputs(x))[1][1:]

    def loss_and_grads(
        self, x: ArrayLike, y: ArrayLike, loss: str = "mse"
    ) -> tuple[float, dict[str, Array]]:
        """The loss on (x, y), and its gradient with respect to each trained parameter."""
        self.validate()
        inputs, targets = self.checked_data(x, y, loss)
        return self.backpropagate(inputs, targets, LOSSES[loss])

    def _forward(self, x: Array) -> tuple[list[Array], list[Array]]:
        """Return z and h, where layer i turns h[i] into z[i] = h[i] @ W + b and h[i + 1]."""
        z, h = [], [x]
        for i in range(len(self.activations)):
            z.append(h[i] @ self.params[f"W{i}"] + self.params.get(f"b{i}", 0))
            h.append(self.layer_activation(i)(z[i]))
        return z, h

    def backpropagate(self, x: Array, y: Array, loss: Loss) -> tuple[float, dict[str, Array]]:
        """The chain rule, from the last layer to the first. `dv` stands for ∂loss/∂v."""
        z, h = self._forward(x)
        value, dh = loss(h[-1], y)
        grads = {}
        for i in reversed(range(len(self.activations))):
            f = self.layer_activation(i)
            # A unit's θ, q and b act on every sample, so their gradients sum over the samples.
            for name in unit_parameters(f):
                if f"{name}{i}" not in self.frozen:
                    grads[f"{name}{i}"] = np.sum(dh * f.grad(z[i], wrt=name), axis=0)
            dz = dh * f.grad(z[i])  # (samples, units)
            grads[f"b{i}"] = dz.sum(axis=0)  # (units,)
            grads[f"W{i}"] = h[i].T @ dz  # (inputs, units)
            if i > 0:
                dh = dz @ self.params[f"W{i}"].T  # (samples, inputs)
        return value, {name: grads[name] for name in self.trained}

    def layer_activation(self, i: int) -> Activation:
        """Layer i's activation, with the θ and q of each of its units."""
        f = self.activations[i]
        per_unit = {name: self.params[f"{name}{i}"] for name in unit_parameters(f)}
        return f.with_params(**per_unit) if per_unit else f

    @property
    def trained(self) -> tuple[str, ...]:
        """The names of the parameters that are not frozen."""
        return tuple(name for name in self.params if name not in self.frozen)

    @property
    def sizes(self) -> tuple[int, ...]:
        """The number of inputs, then of each layer's units."""
        units = [self.params[f"W{i}"].shape[1] for i in range(len(self.activations))]
        return (len(self.params["W0"]), *units)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.params["W0"].dtype

    def copy(self) -> "Network":
        """A network with the same values in arrays of its own."""
        twin = copy.copy(self)
        twin.params = {name: value.copy() for name, value in self.params.items()}
        return twin

    def __repr__(self) -> str:
        layers = ", ".join(f.name for f in self.activations)
        frozen = f", frozen: {' '.join(sorted(self.frozen))}" if self.frozen else ""
        return f"<Network {'-'.join(map(str, self.sizes))} ({layers}), {self.dtype}{frozen}>"

    def checked_inputs(self, x: ArrayLike) -> Array:
        """Return `x` as a finite (samples, inputs) array of the network's dtype."""
        inputs, expected = as_columns(x, "x", self.dtype), len(self.params["W0"])
        if inputs.shape[1] != expected:
            raise ValueError(f"x has {inputs.shape[1]} columns but the network takes {expected}")
        return inputs

    def checked_data(self, x: ArrayLike, y: ArrayLike, loss: str) -> tuple[Array, Array]:
        """Return `x` and `y` as `backpropagate` takes them."""
        inputs = self.checked_inputs(x)
        return inputs, checked_targets(y, loss, len(inputs), self.sizes[-1], self.dtype)

    def validate(self) -> None:
        """Raise a ValueError unless `params`, which anyone may edit, still make a network."""
        shapes = _expected_shapes(self.params, self.activations)
        for name in self.frozen:
            choice(name, self.params, "parameter to freeze")
        dtype = float_dtype(self.dtype)
        for name, value in self.params.items():
            shape = shapes[choice(name, shapes, "parameter")]
            if not isinstance(value, np.ndarray) or value.shape != shape or value.dtype != dtype:
                raise ValueError(
                    f"{name} must be a {dtype} array of shape {shape}, not "
                    f"{np.asarray(value).dtype} of shape {np.shape(value)}"
                )
            if problem := parameter_problem(name, value):
                raise ValueError(problem)


def parameter_problem(name: str, value: Array) -> str | None:
    """Why `value` cannot be the parameter `name`, if it cannot."""
    if not np.isfinite(value).all():
        return f"{name} holds NaN or infinity"
    if name.startswith("theta") and value.min() <= 0:
        return f"{name} must be positive, but holds {value.min():g}"
    if name.startswith("q") and not Q_RANGE[0] <= value.min() <= value.max() <= Q_RANGE[1]:
        return f"{name} must lie between {Q_RANGE[0]:g} and {Q_RANGE[1]:g}"
    return None


def _expected_shapes(
    params: Mapping[str, Array], activations: Sequence[Activation]
) -> dict[str, tuple[int, ...]]:
    if not activations:
        raise ValueError("a network needs at least one layer")
    shapes: dict[str, tuple[int, ...]] = {}
    for i, f in enumerate(activations):
        weights = params.get(f"W{i}")
        if not isinstance(weights, np.ndarray) or weights.ndim != 2 or weights.size == 0:
            raise ValueError(f"W{i} must be an array of shape (inputs, units)")
        inputs = shapes[f"W{i - 1}"][1] if i else len(weights)
        shapes[f"W{i}"] = (inputs, weights.shape[1])
        shapes[f"b{i}"] = weights.shape[1:]
        for name in unit_parameters(f):
            if f"{name}{i}" not in params:
                raise ValueError(f"layer {i} is {f.name}, which needs the parameter {name}{i}")
            shapes[f"{name}{i}"] = weights.shape[1:]
    return shapes


def mlp(
    sizes: Sequence[int],
    activation: str | Activation,
    *,
    output: str | Activation = "linear",
    frozen: Iterable[str] = (),
    train_q: bool = False,
    seed: Seed = None,
    dtype: DTypeLike = "float64",
) -> Network:
    """A network with `sizes` = (inputs, hidden units ..., outputs).

    Weights are drawn with variance 1/inputs, which keeps each layer's sums of order 1, and
    biases are 0. A bell's θ trains unless it is named in `frozen`, its q only with `train_q`.
    """
    if np.ndim(sizes) != 1 or len(sizes) < 2:
        raise ValueError(f"sizes must list the inputs, any hidden layers and the outputs: {sizes}")
    counts = [whole_number(size, "each of sizes") for size in sizes]
    rng = np.random.default_rng(seed)
    weights = [rng.normal(0, inputs**-0.5, (inputs, units)) for inputs, units in pairwise(counts)]
    layers = [registry.activation(activation)] * (len(counts) - 2) + [registry.activation(output)]
    biases = [np.zeros(units) for units in counts[1:]]
    return _assemble(weights, biases, layers, frozen, train_q, dtype)


def qbnn(
    nodes: ArrayLike,
    activation: str | Activation,
    *,
    bias: bool = True,
    frozen: Iterable[str] = (),
    train_q: bool = False,
    dtype: DTypeLike = "float64",
) -> Network:
    """The quadrature based network F(x) = Σ wᵢ B(x − nodeᵢ) + b, nAI paper (4.3).

    It is an MLP with W0 = 1 and b0 = −nodes, both frozen. The weights w start at 0.
    """
    centres = as_columns(nodes, "nodes")
    if centres.shape[1] != 1:
        raise ValueError(f"nodes must be a 1-D array, but have shape {centres.shape}")
    weights = [np.ones_like(centres.T), np.zeros_like(centres)]
    biases = [-centres[:, 0], np.zeros(1) if bias else None]
    layers = [registry.activation(activation), registry.activation("linear")]
    net = _assemble(weights, biases, layers, frozen, train_q, dtype)
    net.frozen |= {"W0", "b0"}
    return net


def _assemble(
    weights: Sequence[Array],
    biases: Sequence[Array | None],
    layers: Sequence[Activation],
    frozen: Iterable[str],
    train_q: bool,
    dtype: DTypeLike,
) -> Network:
    params: dict[str, Array] = {}
    for i, (weight, bias, f) in enumerate(zip(weights, biases, layers, strict=True)):
        units = weight.shape[1]
        params[f"W{i}"] = weight
        if bias is not None:
            params[f"b{i}"] = bias
        for name in unit_parameters(f):
            if np.shape(f.params[name]) not in ((), (1,), (units,)):
                raise ValueError(
                    f"{name} has shape {np.shape(f.params[name])} but layer {i} has {units} units"
                )
            params[f"{name}{i}"] = np.full(units, f.params[name])
    exponents = {name for name in params if name.startswith("q")}
    if train_q and not exponents:
        raise ValueError("train_q needs a bell that has a q: b-repu or b-spline")
    dtype = float_dtype(dtype)
    net = Network({name: value.astype(dtype) for name, value in params.items()}, layers, frozen)
    if not train_q:
        net.frozen |= exponents
    return net

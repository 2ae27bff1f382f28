"""Multilayer perceptrons and their backpropagation. A QBNN is one with a frozen first layer."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from refnet import activations as registry
from refnet._support.arrays import Array, as_columns, choice, float_dtype
from refnet.activations import Activation, Parameter
from refnet.nn import input_derivatives
from refnet.nn.losses import Loss, LossLike, as_loss, checked_targets, relative_weights

_FREE = Parameter(0.0)  # the rule for weights and biases: any value, and plain steps


def unit_key(name: str, layer: int) -> str:
    """The key in `params` of a layer's parameter: `theta0`. `b_0` and `a1_0` avoid a clash."""
    is_ambiguous = name in ("W", "b") or name[-1] in "0123456789_"
    return f"{name}_{layer}" if is_ambiguous else f"{name}{layer}"


class Network:
    """Layer i maps its inputs h to σᵢ(h @ Wᵢ + bᵢ).

    Args:
        params: the arrays, which may be edited in place: `W0` (inputs, units), `b0` (units) and
            any parameter of σ₀ that is held for each unit, such as `theta0`; then `W1`, `b1`
            and so on. A layer without a `b` has no bias. A parameter that the units share has one
            entry, and a vector has a first axis for its entries.
        activations: σᵢ for each layer.
        frozen: the keys of the arrays that training leaves alone.

    >>> net = Network({"W0": np.array([[2.0]])}, [registry.activation("relu")])
    >>> net([-1, 3]).ravel()
    array([0., 6.])
    >>> net.loss_and_grads([3], [5])
    (1.0, {'W0': array([[6.]])})
    """

    kind = "layers"  # its name in a model file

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
        return self.forward(self.checked_inputs(x))[2][1:]

    def jacobian(self, x: ArrayLike) -> Array:
        """∂output/∂input at each row of `x`, as (samples, outputs, inputs).

        >>> cube = Network({"W0": np.ones((1, 1))}, [registry.activation("repu", q=3)])
        >>> cube.jacobian([2.0]), cube.hessian([1.0])
        (array([[[12.]]]), array([[[[6.]]]]))
        """
        self.validate()
        return input_derivatives.jacobian(self, self.checked_inputs(x))

    def hessian(self, x: ArrayLike) -> Array:
        """The second derivatives in the inputs, as (samples, outputs, inputs, inputs)."""
        self.validate()
        return input_derivatives.hessian(self, self.checked_inputs(x))

    def loss_and_grads(
        self,
        x: ArrayLike,
        y: ArrayLike,
        loss: LossLike = "mse",
        sample_weight: ArrayLike | None = None,
    ) -> tuple[float, dict[str, Array]]:
        """The loss on (x, y), and its gradient with respect to each trained parameter.

        `loss` and `sample_weight` are as for `train`.
        """
        self.validate()
        inputs, targets = self.checked_data(x, y, loss)
        weights = relative_weights(sample_weight, len(inputs), self.dtype)
        return self.backpropagate(inputs, targets, as_loss(loss), weights)

    def forward(self, x: Array) -> tuple[list[Activation], list[Array], list[Array]]:
        """Each layer's σ, z and input h, where zᵢ = hᵢ @ Wᵢ + bᵢ and hᵢ₊₁ = σᵢ(zᵢ)."""
        layers, z, h = [], [], [x]
        for i in range(len(self.activations)):
            layers.append(self.layer_activation(i))
            z.append(h[i] @ self.params[f"W{i}"] + self.params.get(f"b{i}", 0))
            h.append(layers[i](z[i]))
        return layers, z, h

    def backpropagate(
        self, x: Array, y: Array, loss: Loss, weights: Array | None = None
    ) -> tuple[float, dict[str, Array]]:
        """The chain rule, from the last layer to the first. `dv` stands for ∂loss/∂v."""
        layers, z, h = self.forward(x)
        value, dh = loss(h[-1], y, weights)
        grads = {}
        for i, f in reversed(list(enumerate(layers))):
            # A unit's bias and parameters act on every sample, so their gradients sum over them.
            for name, key in self.unit_keys(i).items():
                if key not in self.frozen:
                    grads[key] = self.pooled(key, np.sum(dh * f.grad(z[i], wrt=name), axis=-2))
            dz = dh * f.grad(z[i])  # (samples, units)
            grads[f"b{i}"] = dz.sum(axis=0)  # (units,)
            grads[f"W{i}"] = h[i].T @ dz  # (inputs, units)
            if i > 0:
                dh = dz @ self.params[f"W{i}"].T  # (samples, inputs)
        return value, {key: grads[key] for key in self.trained}

    def layer_activation(self, i: int) -> Activation:
        """Layer i's activation, with the parameters of each of its units."""
        f, held = self.activations[i], {}
        for name, key in self.unit_keys(i).items():
            value = self.params[key].astype(float)
            held[name] = (
                value[..., 0] if f.declared[name].shared and value.shape[-1] == 1 else value
            )
        return f.with_unchecked(**held) if held else f

    def pooled(self, key: str, by_unit: Array, axis: int = -1) -> Array:
        """A derivative in `key`, from each unit's along `axis`. If they share it, theirs add up."""
        return by_unit.sum(axis, keepdims=True) if self.params[key].shape[-1] == 1 else by_unit

    def unit_keys(self, i: int) -> dict[str, str]:
        """Each parameter of layer i's activation that `params` holds, with its key there."""
        keys = {name: unit_key(name, i) for name in self.activations[i].declared}
        return {name: key for name, key in keys.items() if key in self.params}

    def layer_keys(self, i: int) -> list[str]:
        """The keys of all of layer i's arrays."""
        keys = [key for key in (f"W{i}", f"b{i}") if key in self.params]
        return [*keys, *self.unit_keys(i).values()]

    def rules(self) -> dict[str, Parameter]:
        """For each array, the `Parameter` that knows its range and how it takes a step."""
        rules = dict.fromkeys(self.params, _FREE)
        for i, f in enumerate(self.activations):
            rules |= {key: f.declared[name] for name, key in self.unit_keys(i).items()}
        return rules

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

    # What a `ProductNetwork` does differently.

    @property
    def dense(self) -> "Network":
        """The ordinary layers, which here are all of it."""
        return self

    def readout(self, h: Any, params: Mapping[str, Any] | None = None) -> Any:
        """The outputs, from those of `dense`."""
        return h

    def as_network(self) -> "Network":
        """Itself. Whatever takes only ordinary layers calls this first."""
        return self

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

    def checked_data(self, x: ArrayLike, y: ArrayLike, loss: LossLike) -> tuple[Array, Array]:
        """Return `x` and `y` as `backpropagate` takes them."""
        inputs = self.checked_inputs(x)
        return inputs, checked_targets(y, loss, len(inputs), self.sizes[-1], self.dtype)

    def validate(self) -> None:
        """Raise a ValueError unless `params`, which anyone may edit, still make a network."""
        _check_arrays(self)


def qbnn(
    nodes: ArrayLike,
    activation: str | Activation,
    *,
    bias: bool = True,
    train: Iterable[str] = (),
    frozen: Iterable[str] = (),
    train_q: bool = False,
    dtype: DTypeLike = "float64",
) -> Network:
    """The quadrature based network F(x) = Σ vᵢ B(x − nodeᵢ) + b, nAI paper (4.3).

    It is an MLP with W0 = 1 and b0 = −nodes, both frozen. The weights v start at 0.

    Args:
        nodes: where the bells stand.
        activation: the bell B.
        bias: whether there is a b.
        train, frozen, train_q, dtype: as for `mlp`.

    >>> qbnn([-1, 0, 1], "b-relu")
    <Network 1-3-1 (b-relu, linear), float64, frozen: W0 b0>
    """
    centres = as_columns(nodes, "nodes")
    if centres.shape[1] != 1:
        raise ValueError(f"nodes must be a 1-D array, but have shape {centres.shape}")
    weights = [np.ones_like(centres.T), np.zeros_like(centres)]
    biases = [-centres[:, 0], np.zeros(1) if bias else None]
    layers = [registry.activation(activation), registry.activation("linear")]
    net = assemble(weights, biases, layers, names_to_train(train, train_q), frozen, dtype)
    net.frozen |= {"W0", "b0"}
    return net


def names_to_train(train: Iterable[str], train_q: bool) -> list[str]:
    names = [train] if isinstance(train, str) else list(train)
    return [*names, "q"] if train_q else names


def assemble(
    weights: Sequence[Array],
    biases: Sequence[Array | None],
    layers: Sequence[Activation],
    train: Sequence[str],
    frozen: Iterable[str],
    dtype: DTypeLike,
) -> Network:
    known = dict.fromkeys(name for f in layers for name in f.declared)
    for name in train:
        if name not in known:
            has = f"they have {', '.join(known)}" if known else "they have none"
            names = " and ".join(dict.fromkeys(f.name for f in layers))
            raise ValueError(f"cannot train {name!r}: it is no parameter of {names}; {has}")
    dtype, params, untrained = float_dtype(dtype), {}, set()
    for i, (weight, bias, f) in enumerate(zip(weights, biases, layers, strict=True)):
        units = weight.shape[1]
        params[f"W{i}"] = weight.astype(dtype)
        if bias is not None:
            params[f"b{i}"] = bias.astype(dtype)
        for name, rule in f.declared.items():
            if name in train:
                f.require_derivative(name)
            elif not rule.trained and not rule.per_unit:
                continue
            elif not rule.trained:
                untrained.add(unit_key(name, i))
            start = rule.in_layer(f.params[name], units).astype(dtype, order="C")
            params[unit_key(name, i)] = rule.clipped(start, dtype)
    net = Network(params, layers, frozen)
    net.frozen |= untrained
    return net


def _check_arrays(net: Network) -> None:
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
        shapes[f"b{i}"] = (units := weights.shape[1],)
        for name, rule in f.declared.items():
            if name in held:
                # In an average of networks, units from different members share no value.
                is_spread = np.shape(net.params[held[name]])[-1:] == (units,)
                shapes[held[name]] = (*rule.shape, units) if is_spread else rule.layer_shape(units)
            elif rule.per_unit:
                raise ValueError(f"layer {i} is {f.name}, which needs the parameter {name}{i}")
    return shapes

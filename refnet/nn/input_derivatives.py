"""A network's derivatives in its inputs, and their gradients in its parameters.

The inputs are few, so the chain rule runs forwards, beside the values. A *jet* holds a quantity
together with some of its derivatives: `h[()]` is h, `h[j,]` is ∂h/∂xⱼ and `h[j, k]` is ∂²h/∂xⱼ∂xₖ.
Each is (samples, units). A layer turns the jet of its inputs into that of its outputs, so the jets
make a wider network with the same weights, and backpropagation runs through that as through any.
"""

from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import Activation

Index: TypeAlias = tuple[int, ...]  # the inputs that a derivative is taken in: none, one or two
Jet: TypeAlias = dict[Index, Array]


class Layers(Protocol):
    """What this file needs of a `Network`."""

    params: dict[str, Array]
    activations: tuple[Activation, ...]

    def layer_activation(self, i: int) -> Activation: ...
    def unit_keys(self, i: int) -> dict[str, str]: ...
    def layer_keys(self, i: int) -> list[str]: ...
    def pooled(self, key: str, by_unit: Array, axis: int = -1) -> Array: ...


class Layer(NamedTuple):
    """What the backward pass needs of a layer: σ, the jets of its input and of z, and σ, σ′, σ″."""

    f: Activation
    h: Jet
    z: Jet
    slopes: Sequence[Array]


class Tape(NamedTuple):
    layers: list[Layer]
    output: Jet


def forward(net: Layers, x: Array, wanted: Iterable[Index] = ()) -> Tape:
    """Carry the value, the `wanted` derivatives, and the first derivatives that those need."""
    # ∂x/∂xⱼ is row j of the identity for every sample, and the second derivatives are 0.
    jet: Jet = {(): x}
    identity = np.eye(x.shape[1], dtype=x.dtype)
    for index in wanted:
        for j in index:
            jet[j,] = identity[[j]]
        if len(index) == 2:
            jet[index] = np.zeros_like(identity[:1])
    return resume(net, [], jet)


def resume(net: Layers, done: Sequence[Layer], h: Jet) -> Tape:
    """Run the layers after those `done`. z = h W + b, so z's derivatives are h's, times W."""
    layers = list(done)
    for i in range(len(done), len(net.activations)):
        f = net.layer_activation(i)
        z = {index: h[index] @ net.params[f"W{i}"] for index in h}
        z[()] += net.params.get(f"b{i}", 0)
        layers.append(Layer(f, h, z, _slopes(f, z)))
        h = chain_rule(layers[i].slopes, z)
    return Tape(layers, h)


def _slopes(f: Activation, z: Jet, *wrt: str) -> Sequence[Array]:
    """g, g′ and g″ at z, as far as the jet needs them. g is f, or its derivative in `wrt`."""
    order = max(map(len, z))
    return f.derivatives(z[()], [("x",) * n + wrt for n in range(order + 1)])


def chain_rule(g: Sequence[Array], z: Jet) -> Jet:
    """The jet of g(z), from g, g′ and g″:  g(z)ⱼ = g′ zⱼ  and  g(z)ⱼₖ = g″ zⱼ zₖ + g′ zⱼₖ."""
    h: Jet = {}
    for index in z:
        match index:
            case ():
                h[()] = g[0]
            case (j,):
                h[j,] = g[1] * z[j,]
            case (j, k):
                h[j, k] = g[2] * z[j,] * z[k,] + g[1] * z[j, k]
    return h


def backward(net: Layers, tape: Tape, dh: Jet, grads: Mapping[str, Array]) -> None:
    """For each sample, the gradient in the parameters of a number r that depends on its output jet.

    `dv` stands for ∂r/∂v. This is backpropagation without the sum over the samples, so it gives
    the rows of a Jacobian. For the gradient of the sum, add them up.

    Args:
        dh: ∂r/∂ each entry of the output jet, as (samples, outputs).
        grads: for each parameter wanted, an array of (samples, *its shape), which is filled.
    """
    first = first_layer_with(net, grads)
    for i in reversed(range(first, len(tape.layers))):
        f, h, z, slopes = tape.layers[i]
        # Moving a parameter p turns σ into σ + dp ∂σ/∂p, so h moves by the jet of ∂σ/∂p.
        for name, key in net.unit_keys(i).items():
            if key in grads:
                by_unit = _dot(dh, chain_rule(_slopes(f, z, name), z))
                grads[key][...] = np.moveaxis(net.pooled(key, by_unit), -2, 0)  # samples first
        # One derivative more than the forward pass took: σ‴, if the jet is of second order.
        highest = f.derivative(z[()], *["x"] * len(slopes))
        dz = _through_activation(dh, [*slopes[1:], highest], z)
        if f"b{i}" in grads:
            grads[f"b{i}"][...] = dz[()]
        if f"W{i}" in grads:
            _sum_of_outer_products(h, dz, out=grads[f"W{i}"])
        if i > first:
            dh = {index: dz[index] @ net.params[f"W{i}"].T for index in z}


def first_layer_with(net: Layers, keys: Container[str]) -> int:
    """The layers before this one hold none of these parameters."""
    layers = range(len(net.activations))
    return next(i for i in layers if any(key in keys for key in net.layer_keys(i)))


def _through_activation(dh: Jet, slopes: Sequence[Array], z: Jet) -> Jet:
    """dz from dh, given σ′, σ″ and σ‴: the derivatives of the three lines of `chain_rule`."""
    dz = {index: dh[index] * slopes[0] for index in z if index}
    # The value of z enters only through σ, σ′ and σ″, so moving it gives the jet of σ′.
    dz[()] = _dot(dh, chain_rule(slopes, z))
    for index in z:
        if len(index) == 2:  # hⱼₖ also holds zⱼ and zₖ, in σ″ zⱼ zₖ
            j, k = index
            shared = dh[j, k] * slopes[1]
            dz[j,] += shared * z[k,]
            dz[k,] += shared * z[j,]
    return dz


def _dot(a: Jet, b: Jet) -> Array:
    total = a[()] * b[()]
    for index in b:
        if index:
            total += a[index] * b[index]
    return total


def _sum_of_outer_products(h: Jet, dz: Jet, out: Array) -> None:
    """W acts on every entry of the jet, so for each sample dW = Σ h[index] ⊗ dz[index]."""
    if len(h) == 1:  # a matrix product over one term is slow
        # With the samples adjacent, as in a Jacobian in column order, the inner loop is long.
        np.einsum("si,su->siu", np.asfortranarray(h[()]), np.asfortranarray(dz[()]), out=out)
    else:
        left = np.stack(np.broadcast_arrays(*h.values()), axis=1)
        right = np.stack([dz[index] for index in h], axis=1)
        np.matmul(left.transpose(0, 2, 1), right, out=out)


def jacobian(net: Layers, x: Array) -> Array:
    """Every first derivative, as (samples, outputs, inputs)."""
    firsts = [(j,) for j in range(x.shape[1])]
    jet = forward(net, x, firsts).output
    return np.stack([jet[index] for index in firsts], axis=-1)


def hessian(net: Layers, x: Array) -> Array:
    """Every second derivative, as (samples, outputs, inputs, inputs)."""
    inputs = range(x.shape[1])
    jet = forward(net, x, combinations_with_replacement(inputs, 2)).output
    rows = [np.stack([jet[min(j, k), max(j, k)] for k in inputs], axis=-1) for j in inputs]
    return np.stack(rows, axis=-2)

"""Any network, a layer at a time: BLAS for the products, kernels for activations and the step.

Arrays are (units, samples) here, the transpose of the reference's, so that θ and q are constant
along each row.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from refnet._support.arrays import Array
from refnet.kernels.compiler import kernel
from refnet.kernels.descent import settings_of, take_step
from refnet.kernels.packing import Packed, needs_q, row_function
from refnet.kernels.plain import Shape
from refnet.kernels.rows import activate_row
from refnet.kernels.simd import lane_count, lanes, load, round_up, store
from refnet.kernels.steps import Recipe, run_epochs, split
from refnet.nn.losses import LOSSES
from refnet.nn.network import Network

_CHUNK = 2048  # samples at a time, so that memory does not grow with the batch


class Activated(NamedTuple):
    """A layer's output h = mass·g(z/θ)/θ, with g′ and ∂g/∂q."""

    z: Array
    h: Array
    slope: Array
    q_slope: Array
    gain: Array  # mass/θ
    theta: Array


@kernel
def _activate(
    address: int, shape: Shape, q: Array, theta: Array, gain: Array, z: Array, results: Array
) -> None:
    for j in range(len(z)):
        h, count = results[0, j], z.shape[1]
        unit_shape = (q[j] if len(q) else shape[0], shape[1], shape[2])
        activate_row(
            address, z[j], h, results[1, j], results[2, j], count, 1 / theta[j], 0, unit_shape
        )
        for s in range(0, count, lanes(h)):
            store(h, s, gain[j] * load(h, s))


def padded_rows(x: Array) -> Array:
    """(samples, inputs) as (inputs, samples), with samples of zero added to fill whole vectors."""
    padded = np.zeros((round_up(len(x), lane_count(x.dtype)), x.shape[1]), x.dtype)
    padded[: len(x)] = x
    return padded.T


def apply_layer(net: Network, params: Mapping[str, Array], i: int, inputs: Array) -> Activated:
    z = np.dot(params[f"W{i}"].T, inputs)
    if f"b{i}" in params:
        z += params[f"b{i}"][:, None]
    theta = np.array(params.get(f"theta{i}", np.ones(len(z))), z.dtype)
    q = np.array(params[f"q{i}"] if needs_q(net, i) else (), z.dtype)
    address, mass, _, shape = row_function(net, i)
    results, gain = np.empty((3, *z.shape), z.dtype), mass / theta
    _activate(address, shape, q, theta, gain, z, results)
    return Activated(z, results[0], results[1], results[2], gain, theta)


@np.errstate(all="ignore")
def predict(net: Network, x: Array) -> Array:
    outputs = np.empty((len(x), net.sizes[-1]), x.dtype)
    for start in range(0, len(x), _CHUNK):
        chunk = x[start : start + _CHUNK]
        h = padded_rows(chunk)
        for i in range(len(net.activations)):
            h = apply_layer(net, net.params, i, h).h
        outputs[start : start + _CHUNK] = h.T[: len(chunk)]
    return outputs


class LayeredTrainer:
    def __init__(self, net: Network, x: Array, y: Array, recipe: Recipe) -> None:
        self.net, self.x, self.y, self.recipe, self.steps = net, x, y, recipe, 0
        self.packed = packed = Packed(net, recipe.log_theta)
        self.params = packed.views
        self.grads = {name: packed.view(packed.grads, name) for name in net.trained}

    def run(self, epochs: int, orders: Array | None) -> Array:
        losses = run_epochs(self._step, len(self.x), self.recipe.batch_size, epochs, orders)
        self.packed.write_back()
        return losses

    def _step(self, batch: Array) -> float:
        packed, settings = self.packed, settings_of(self.recipe.optimizer)
        packed.grads[:] = 0
        chunks = split(batch, _CHUNK)
        loss = sum(self._add_gradient(chunk, len(chunk) / len(batch)) for chunk in chunks)
        self.steps += 1
        moments = packed.first, packed.second
        take_step(packed.params, packed.grads, *moments, packed.segments, settings, self.steps)
        return loss if np.isfinite(packed.params).all() else math.nan

    def _add_gradient(self, chunk: Array, share: float) -> float:
        """`Network.backpropagate` on a part of the batch, weighted by its share of the samples."""
        h, layers = [padded_rows(self.x[chunk])], []
        for i in range(len(self.net.activations)):
            layers.append(apply_layer(self.net, self.params, i, h[i]))
            h.append(layers[i].h)
        loss, gradient = LOSSES[self.recipe.loss](h[-1].T[: len(chunk)], self.y[chunk])
        dh = padded_rows(share * gradient)
        for i, layer in reversed(list(enumerate(layers))):
            dz = dh * layer.slope * (layer.gain / layer.theta)[:, None]
            if f"W{i}" in self.grads:
                self.grads[f"W{i}"] += h[i] @ dz.T
            if f"b{i}" in self.grads:
                self.grads[f"b{i}"] += dz.sum(axis=1)
            if f"theta{i}" in self.grads:  # ∂B/∂θ = −(B + z·∂B/∂z)/θ
                weighted = np.vecdot(dh, layer.h) + np.vecdot(dz, layer.z)
                self.grads[f"theta{i}"] -= weighted / layer.theta
            if f"q{i}" in self.grads:
                self.grads[f"q{i}"] += layer.gain * np.vecdot(dh, layer.q_slope)
            if i > 0:
                dh = self.params[f"W{i}"] @ dz
        return share * loss

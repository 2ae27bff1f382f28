"""Whole training runs of a small network in one kernel, on one core."""

import math

import numpy as np

from refnet.arrays import Array
from refnet.kernels import blocks
from refnet.kernels.blocks import Block
from refnet.kernels.compiler import inline, kernel
from refnet.kernels.descent import Settings, descend, settings_of
from refnet.kernels.packing import ABSENT, Packed
from refnet.kernels.simd import aligned_zeros, full, lane_count, lanes, load, round_up, store, total
from refnet.network import Network
from refnet.steps import Recipe

_ROW_BYTES = 1024  # two rows for each of ten units then fill half of a first-level cache
_FULL_BATCH = np.empty((0, 0), np.intp)


class SmallTrainer:
    def __init__(self, net: Network, x: Array, y: Array, recipe: Recipe) -> None:
        self.recipe, self.steps = recipe, 0
        self.packed = Packed(net, recipe.log_theta)
        self.layers = self.packed.layer_table()
        sizes, dtype, vector = net.sizes, net.dtype, lane_count(net.dtype)
        targets = y if recipe.loss == "mse" else y[:, None] == np.arange(sizes[-1])
        self.samples = np.concatenate([x, targets], axis=1, dtype=dtype)
        # The last vector of a batch may reach past the last sample.
        self.columns = np.zeros((self.samples.shape[1], len(x) + vector), dtype)
        self.columns[:, : len(x)] = self.samples.T
        width = min(_ROW_BYTES // dtype.itemsize, round_up(recipe.batch_size, vector))
        self.block = Block(*aligned_zeros((4, sum(sizes) + sizes[-1], width), dtype))

    def run(self, epochs: int, orders: Array | None) -> Array:
        packed, recipe, losses = self.packed, self.recipe, np.empty(epochs)
        finished, self.steps = _train(
            self.layers,
            (packed.params, packed.scratch, packed.grads, packed.first, packed.second),
            packed.segments,
            settings_of(recipe.optimizer),
            self.steps,
            self.samples,
            self.columns,
            _FULL_BATCH if orders is None else orders,
            recipe.batch_size,
            recipe.loss == "mse",
            self.block,
            losses,
        )
        packed.write_back()
        return losses[:finished]


@kernel
def _train(
    layers: Array,
    flat: tuple[Array, Array, Array, Array, Array],
    segments: Array,
    settings: Settings,
    steps: int,
    samples: Array,
    columns: Array,
    orders: Array,
    batch_size: int,
    is_mse: bool,
    block: Block,
    losses: Array,
) -> tuple[int, int]:
    """Fill in a loss per epoch. Return the epochs that ended finite, and the steps so far."""
    params, folded, grads, first, second = flat
    n, width = len(samples), block.values.shape[1]
    for epoch in range(len(losses)):
        if len(orders):
            for s in range(n):
                for column in range(len(columns)):
                    columns[column, s] = samples[orders[epoch, s], column]
        loss = 0.0
        for batch in range(0, n, batch_size):
            stop = min(batch + batch_size, n)
            for i in range(0, len(params), lanes(params)):
                store(folded, i, load(params, i))
                store(grads, i, 0)
            _fold_theta(layers, params, folded)
            for start in range(batch, stop, width):
                count = min(width, stop - start)
                _fetch(block.values, columns, layers[0].inputs, start, count)
                loss += _block_gradient(
                    layers, folded, params, grads, block, count, stop - batch, is_mse
                )
            _theta_gradient(layers, params, folded, grads)
            steps += 1
            descend(params, grads, first, second, segments, settings, steps)
        losses[epoch] = loss / math.ceil(n / batch_size)
        if not (math.isfinite(loss) and _all_finite(params)):
            return epoch, steps
    return len(losses), steps


@inline
def _fetch(values: Array, columns: Array, inputs: int, start: int, count: int) -> None:
    """Copy a block's inputs to the first rows of `values`, and its targets to the last."""
    for column in range(len(columns)):
        row = column if column < inputs else len(values) - len(columns) + column
        for s in range(0, count, lanes(values)):
            store(values[row], s, load(columns[column], start + s))


@inline
def _block_gradient(
    layers: Array,
    w: Array,
    params: Array,
    grads: Array,
    block: Block,
    count: int,
    batch_size: int,
    is_mse: bool,
) -> float:
    """Add one block's share of the batch's gradient to `grads`, and return its share of the loss."""
    for i in range(len(layers)):
        blocks.forward(layers[i], w, params, block, count)
    last = layers[len(layers) - 1]
    end = last.row + last.units
    outputs, targets = block.values[last.row : end], block.values[end:]
    if is_mse:
        scale = 1 / (batch_size * last.units)
        loss = blocks.squared_error(outputs, targets, block.upstream, count, scale)
    else:
        loss = blocks.cross_entropy(outputs, targets, block.upstream, count, 1 / batch_size)
    is_one_input = len(layers) == 2 and layers[0].inputs == 1 and last.units == 1
    if is_one_input and layers[0].function != ABSENT and last.function == ABSENT:
        blocks.backward_one_input(layers, w, grads, block, count)
    else:
        for i in range(len(layers) - 1, -1, -1):
            blocks.backward(layers[i], w, grads, block, count)
    return loss


@inline
def _fold_theta(layers: Array, params: Array, flat: Array) -> None:
    """A bell is mass·g(z/θ)/θ: divide what enters each unit, and what leaves it, by its θ.

    The map is linear, so it also takes gradients in the folded weights back to the real ones.
    """
    for i in range(len(layers) - 1):
        layer, following = layers[i], layers[i + 1]
        if layer.theta == ABSENT:
            continue
        for j in range(layer.units):
            inverse = 1 / params[layer.theta + j]
            flat[layer.b + j] *= inverse
            for k in range(layer.inputs):
                flat[layer.W + k * layer.units + j] *= inverse
            for k in range(following.units):
                flat[following.W + j * following.units + k] *= layer.mass * inverse


@inline
def _theta_gradient(layers: Array, params: Array, folded: Array, grads: Array) -> None:
    """Every folded weight w of a unit is proportional to 1/θ, so ∂L/∂θ = −Σ w·(∂L/∂w)/θ."""
    for i in range(len(layers) - 1):
        layer, following = layers[i], layers[i + 1]
        if layer.theta == ABSENT:
            continue
        for j in range(layer.units):
            weighted = folded[layer.b + j] * grads[layer.b + j]
            for k in range(layer.inputs):
                entering = layer.W + k * layer.units + j
                weighted += folded[entering] * grads[entering]
            for k in range(following.units):
                leaving = following.W + j * following.units + k
                weighted += folded[leaving] * grads[leaving]
            grads[layer.theta + j] = -weighted / params[layer.theta + j]
    _fold_theta(layers, params, grads)


@inline
def _all_finite(flat: Array) -> bool:
    zeros = full(flat, 0)
    for i in range(0, len(flat), lanes(flat)):
        zeros += 0 * load(flat, i)  # NaN for an infinity or a NaN
    return total(zeros) == 0

"""Whole training runs of a small network in one kernel, on one core."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from refnet._support.arrays import Array
from refnet.kernels import blocks, one_input, online
from refnet.kernels.blocks import Block, Span
from refnet.kernels.compiler import inline, kernel
from refnet.kernels.descent import Settings, descend, settings_of
from refnet.kernels.packing import ABSENT, Packed, target_columns
from refnet.kernels.simd import aligned_zeros, full, lane_count, lanes, load, round_up, store, total
from refnet.kernels.steps import Recipe
from refnet.nn.network import Network

_ROW_BYTES = 1024  # two rows for each of ten units then fill half of a first-level cache
_FULL_BATCH = np.empty((0, 0), np.intp)


class SmallTrainer:
    def __init__(self, net: Network, x: Array, y: Array, recipe: Recipe) -> None:
        self.recipe, self.settings, self.steps = recipe, settings_of(recipe.optimizer), 0
        self.packed = Packed(net, recipe.log_theta)
        self.layers = self.packed.layer_table()
        sizes, dtype, vector = net.sizes, net.dtype, lane_count(net.dtype)
        self.is_sorted = one_input.suits(net) and recipe.batch_size == len(x)
        rows, width = sum(sizes) + sizes[-1], round_up(recipe.batch_size, vector)
        if self.is_sorted:
            gradient, width = one_input.gradient, min(width, one_input.WIDTH)
        elif recipe.batch_size == 1 and recipe.loss == "mse" and (self.layers["q"] == ABSENT).all():
            gradient, rows, width = online.gradient, len(sizes), round_up(max(sizes), vector)
        else:
            gradient, width = blocks.gradient, min(width, _ROW_BYTES // dtype.itemsize)
        self.train = _training_kernel(gradient)
        windows = np.empty((sizes[1], 2), np.intp)
        self.block = Block(windows, *aligned_zeros((4, rows, width), dtype))
        # The last vector of a batch may reach past the last sample.
        self.columns = aligned_zeros(
            (sizes[0] + sizes[-1], round_up(len(x), vector) + vector), dtype
        )
        self.use_data(x, y)

    def use_data(self, x: Array, y: Array) -> None:
        """Work on these samples from now on. There must be as many as before."""
        targets = target_columns(y, self.packed.net, self.recipe.loss)
        self.samples = np.concatenate([x, targets], axis=1, dtype=x.dtype)
        if self.is_sorted and (x[1:] < x[:-1]).any():
            self.samples = self.samples.take(x[:, 0].argsort(), axis=0)
        self.columns[:, : len(x)] = self.samples.T

    def restart(self) -> None:
        """Forget the run so far, and start from the values that the network has now."""
        self.packed.read()
        self.steps = 0

    def run(self, epochs: int, orders: Array | None) -> Array:
        losses, self.steps = self._epochs(epochs, orders, self.packed.segments)
        self.packed.write_back()
        return losses

    def loss(self) -> float:
        """The loss as things stand: that of an epoch in which every parameter is frozen."""
        losses, _ = self._epochs(1, None, self.packed.segments[:0])
        return float(losses[0]) if len(losses) else math.nan

    def _epochs(self, epochs: int, orders: Array | None, segments: Array) -> tuple[Array, int]:
        packed, losses = self.packed, np.empty(epochs)
        finished, steps = self.train(
            self.layers,
            (packed.params, packed.scratch, packed.grads, packed.first, packed.second),
            segments,
            self.settings,
            self.steps,
            self.samples,
            self.columns,
            _FULL_BATCH if orders is None else orders,
            self.recipe.batch_size,
            self.recipe.loss == "mse",
            self.block,
            losses,
        )
        return losses[:finished], steps


@cache
def _training_kernel(gradient: Callable[..., float]) -> Callable[..., tuple[int, int]]:
    """The training loop, compiled around the `gradient` of `blocks`, `one_input` or `online`."""

    def train(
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
                scale = 1 / ((stop - batch) * (layers[len(layers) - 1].units if is_mse else 1))
                for i in range(0, len(params), lanes(params)):
                    store(folded, i, load(params, i))
                    store(grads, i, 0)
                _fold_theta(layers, params, folded)
                for start in range(batch, stop, width):
                    span = Span(columns, start, min(width, stop - start), scale, is_mse)
                    loss += gradient(layers, folded, grads, block, span)
                _theta_gradient(layers, params, folded, grads)
                steps += 1
                descend(params, grads, first, second, segments, settings, steps)
            losses[epoch] = loss / math.ceil(n / batch_size)
            if not (math.isfinite(loss) and _all_finite(params)):
                return epoch, steps
        return len(losses), steps

    train.__name__ = f"train_{gradient.__module__.rpartition('.')[2]}"
    return kernel(train)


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

"""Any network, as products and loops over its layers: `Network.backpropagate` in a plan."""

from itertools import pairwise
from typing import Any

import numpy as np

from refnet._support.arrays import Array
from refnet.kernels.simd.machine import (
    aligned_zeros,
    lane_count,
    most_threads,
    round_up,
    row_length,
)
from refnet.kernels.trainers.base import Blueprint, CompiledTrainer
from refnet.kernels.trainers.layer import Layer, NarrowLayer
from refnet.kernels.trainers.plan import Plan, Private, Task
from refnet.kernels.trainers.products import PANEL, product
from refnet.kernels.trainers.samples import fetch, fetch_sparse, point_at, shuffle
from refnet.kernels.trainers.steps import Part
from refnet.nn.descent import Samples

_BLOCK_SIZE = 128  # samples, at most: their working arrays should stay in the cache
_NARROW = 4  # units, at most, of an output layer that has the samples along the vectors
_WORK_PER_THREAD = 5_000_000  # multiplications in a block that are worth a thread


def _plan(blueprint: Blueprint) -> Plan:
    sizes, lanes = blueprint.sizes, lane_count(blueprint.dtype)
    blocks = -(-blueprint.batch_size // _BLOCK_SIZE)
    block = min(round_up(-(-blueprint.batch_size // blocks), lanes), blueprint.batch_size)
    weights = sum(a * b for a, b in pairwise(sizes))
    worthwhile = block * weights // _WORK_PER_THREAD
    threads = min(most_threads(), max(sizes[1:]) // (PANEL * lanes), worthwhile)
    return Plan(blueprint.batch_size, block, weights, max(threads, 1))


class LayeredTrainer(CompiledTrainer):
    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint, plan := _plan(blueprint))
        sizes, dtype, self.lanes = blueprint.sizes, blueprint.dtype, lane_count(blueprint.dtype)
        self.layers: list[Layer] = []
        for i, units in enumerate(sizes[1:]):
            is_narrow = 0 < i == len(sizes) - 2 and units <= min(_NARROW, self.lanes // 2)
            self.layers.append((NarrowLayer if is_narrow else Layer)(self, i))
        deepest = max([sizes[0], *sizes[2:]])
        self.scratch = aligned_zeros((plan.threads, deepest * PANEL * self.lanes), dtype)

        inputs: Any
        if blueprint.is_sparse:
            inputs, fetching, self.transposed, transposing = fetch_sparse(plan, sizes[0], dtype)
        else:
            (inputs,) = self.rows(1, sizes[0])
            fetching, self.transposed = fetch(plan, inputs, sizes[0]), inputs.T
        last = self.layers[-1]
        fetching_targets, loss = last.loss_calls(self)
        sources = [inputs, *(layer.h for layer in self.layers)]
        forward = [
            layer.forward(h, blueprint.loss if layer is last else None)
            for layer, h in zip(self.layers, sources, strict=False)
        ]
        if blueprint.is_sparse:
            forward[0].insert(0, [transposing])
        backward = [
            [self._backward(i, p) for p in range(len(self.layers[i].panels))]
            for i in reversed(range(len(self.layers)))
        ]
        end = [
            call
            for layer in self.layers
            for call in self._parameter_steps(layer, np.s_[:], are_shared=True)
        ]
        start = [shuffle(plan), fetching_targets, *self.steps.preludes]
        end.append(self.divergence_check())
        plan.phases = [[start], fetching, *forward, [loss], *backward, [end]]

    def rows(self, count: int, width: int) -> Array:
        height = round_up(self.plan.block_size, self.lanes)
        return self.zeros(count, height, row_length(width, self.blueprint.dtype))

    def use_data(self, samples: Samples) -> None:
        point_at(self.plan, samples)

    def _backward(self, i: int, p: int) -> Task:
        """All that panel p of layer i does once the layer above has its ∂loss/∂z."""
        layer = self.layers[i]
        panel = layer.panels[p]
        if i + 1 < len(self.layers):
            above = self.layers[i + 1]
            weights = above.leaving[p][: above.units]
            part = Part(f"W{i + 1}", panel, weights[:, : layer.units - panel.start].T)
            calls = above.back_into(self, layer, p, part, weights)
        else:
            calls = [] if self.blueprint.loss else layer.chain_rule(panel)
        calls += self._parameter_steps(layer, panel, are_shared=False)
        if i == 0:
            weights = layer.incoming[p][: layer.inputs]
            part = layer.entering(0, panel, weights)
            gradient, step = self.weight_calls(part, weights, self.transposed, layer.h[:, panel])
            calls += gradient + step
        return calls

    def _parameter_steps(self, layer: Layer, panel: slice, are_shared: bool) -> Task:
        calls = []
        for parameter in layer.parameters:
            if parameter.is_shared == are_shared:
                rows = layer.fixed[parameter.symbol], layer.gradients[f"d {parameter.symbol}"]
                calls += self.step_units(parameter, *rows, layer.units, panel)
        return calls

    def weight_calls(
        self, part: Part, weights: Array, left: Any, right: Array
    ) -> tuple[Task, Task]:
        """The calls for the gradient of a panel's weights, left @ right, and for their step."""
        if part.key not in self.steps.programs:
            self.parts.append(part)
            return [], []
        # The gradient outlives its panel's turn only if the batch has further blocks.
        adds = self.plan.block_size < self.plan.batch_size
        own = Private(self.scratch[:, : weights.size].reshape(-1, *weights.shape))
        gradient = self.zeros(*weights.shape) if adds else own
        calls = product(gradient, left, right, len(weights), self.plan.count, adds)
        return calls, self.step(part, weights, gradient)

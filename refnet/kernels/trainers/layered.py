"""Any network, as products and loops over its layers: `Network.backpropagate` in a plan.

Arrays are (samples, units) as in the reference, with the units along the vectors. A layer is cut
into *panels* a few registers wide. A panel is worked on while it is in the cache, and in a large
network the panels go to different cores.

The first layer's weights belong to the panels that they lead into, and all others to the panels
that they leave. An output layer of one unit then wastes no lanes in its gradient and its step.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from refnet._support.arrays import Array
from refnet.kernels.formulas.layers import Trained
from refnet.kernels.formulas.simplifying import retraced
from refnet.kernels.simd.elementwise import Shape
from refnet.kernels.simd.machine import (
    aligned_zeros,
    lane_count,
    most_threads,
    round_up,
    row_length,
)
from refnet.kernels.trainers.base import Blueprint, CompiledTrainer
from refnet.kernels.trainers.binding import Extent, bind
from refnet.kernels.trainers.outputs import cross_entropy_calls, tally
from refnet.kernels.trainers.plan import BATCH, Call, Plan, Private, Task
from refnet.kernels.trainers.products import (
    PANEL,
    is_narrow,
    narrow_product,
    product,
    transposition,
)
from refnet.kernels.trainers.samples import fetch, fetch_sparse, fetch_targets, point_at, shuffle
from refnet.kernels.trainers.steps import Part
from refnet.nn.descent import Samples
from refnet.tracing.tracer import Program, record, symbol

_BLOCK_SIZE = 128  # samples, at most: their working arrays should stay in the cache
_WORK_PER_THREAD = 5_000_000  # multiplications in a block that are worth a thread


def _plan(blueprint: Blueprint) -> Plan:
    sizes, lanes = blueprint.sizes, lane_count(blueprint.dtype)
    blocks = -(-blueprint.batch_size // _BLOCK_SIZE)
    block = min(round_up(-(-blueprint.batch_size // blocks), lanes), blueprint.batch_size)
    weights = sum(a * b for a, b in pairwise(sizes))
    worthwhile = block * weights // _WORK_PER_THREAD
    threads = min(most_threads(), max(sizes[1:]) // (PANEL * lanes), worthwhile)
    return Plan(blueprint.batch_size, block, weights, max(threads, 1))


@lru_cache(maxsize=512)
def with_bias(program: Program, is_padded: bool = False) -> Program:
    """An activation of the stream "value" plus the fixed "bias". The padding gets the value 0."""
    value, *others = retraced(program, {"x": symbol("value") + symbol("bias")})
    return record([np.where(symbol("real") > 0, value, 0) if is_padded else value, *others])


def _chained(dh: Any, derivatives: Sequence[Any], is_padded: bool) -> list[Any]:
    """∂loss/∂z, then what it and each parameter add to their gradients. The padding gets 0."""
    products = [dh * derivative for derivative in derivatives]
    dz, *parameters = (np.where(symbol("real") > 0, p, 0) if is_padded else p for p in products)
    return [dz, dz, *parameters]


@cache
def _chain_rule(quantities: tuple[str, ...], is_padded: bool) -> Program:
    return record(_chained(symbol("value"), [*map(symbol, quantities[1:])], is_padded))


@lru_cache(maxsize=512)
def _through_loss(activation: Program, loss: Program) -> Program:
    """The last layer's activation, the loss and the chain rule in one. The loss is last."""
    output, *derivatives = retraced(with_bias(activation), {})
    dh, value = retraced(loss, {"output": output})
    return record([*_chained(dh, derivatives, is_padded=True), value])


class _Layer:
    """A layer's arrays for one block of samples."""

    def __init__(self, trainer: "LayeredTrainer", i: int) -> None:
        self.plan, self.formula, self.lanes = (
            trainer.plan,
            trainer.blueprint.layers[i],
            trainer.lanes,
        )
        self.inputs, self.units = trainer.blueprint.sizes[i : i + 2]
        self.width, step = round_up(self.units, self.lanes), PANEL * self.lanes
        self.panels = [slice(j, min(j + step, self.width)) for j in range(0, self.width, step)]
        # The first holds z, then h, then ∂loss/∂h, then ∂loss/∂z.
        streams = trainer.rows(len(self.formula.quantities), self.width)
        self.h, self.is_padded = streams[0], self.units < self.width
        names = "bias", "real", *self.formula.symbols
        self.fixed = dict(
            zip(names, aligned_zeros((len(names), self.width), self.h.dtype), strict=True)
        )
        self.fixed["real"][: self.units] = 1
        trainer.padded += [(i, name, self.fixed[name]) for name in self.formula.symbols]
        self.parameters = Trained("bias", f"b{i}"), *self.formula.trained
        sums = [f"d {parameter.symbol}" for parameter in self.parameters]
        self.gradients = dict(zip(sums, trainer.zeros(len(sums), self.width), strict=True))
        self.arrays = dict(zip(self.formula.quantities, streams, strict=True))
        self.arrays |= self.fixed | self.gradients

        # The weights into each panel, and from each panel of the layer below.
        self.incoming, self.leaving = [], []
        self.is_narrow = i > 0 and is_narrow(self.inputs, self.units, self.lanes)
        for panel in [] if self.is_narrow else self.panels:
            weights = trainer.zeros(round_up(self.inputs, self.lanes), panel.stop - panel.start)
            if i > 0:
                trainer.copies.append(self.entering(i, panel, weights))
            self.incoming.append(weights)
        for panel in trainer.layers[-1].panels if i else []:
            self.leaving.append(trainer.zeros(self.width, panel.stop - panel.start))

    def entering(self, i: int, panel: slice, weights: Array) -> Part:
        return Part(f"W{i}", (..., panel), weights[: self.inputs, : self.units - panel.start])

    def loop(self, panel: slice, program: Program, shape: Shape) -> list[Call]:
        arrays = {name: array[..., panel] for name, array in self.arrays.items()}
        columns = (panel.stop - panel.start) // self.lanes
        return bind(program, shape, arrays, Extent(columns, self.plan.now, self.h.strides[0]))

    def forward(self, inputs: Any, loss: Program | None) -> list[Task]:
        """With a `loss`, this also goes back as far as ∂loss/∂z."""
        formula, count = self.formula, self.plan.count
        shape = Shape(
            self.h.dtype, formula.quantities, fixed=tuple(self.fixed), is_precise=formula.is_precise
        )
        if loss:
            program = _through_loss(formula.program, loss)
            shape = shape._replace(stores=("value",), sums=(*self.gradients, "loss"))
        else:
            program = with_bias(formula.program, self.is_padded)
        loops = [self.loop(panel, program, shape) for panel in self.panels]
        if self.is_narrow:
            parts = [weights[: self.units] for weights in self.leaving]
            return [narrow_product(self.h, inputs, parts, count) + loops[0]]
        return [
            product(self.h[:, panel], inputs, weights, count, self.inputs) + loop
            for panel, weights, loop in zip(self.panels, self.incoming, loops, strict=True)
        ]

    def chain_rule(self, panel: slice) -> list[Call]:
        shape = Shape(self.h.dtype, ("value",), tuple(self.gradients), ("real",))
        return self.loop(panel, _chain_rule(self.formula.quantities, self.is_padded), shape)


class LayeredTrainer(CompiledTrainer):
    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint, plan := _plan(blueprint))
        sizes, dtype, self.lanes = blueprint.sizes, blueprint.dtype, lane_count(blueprint.dtype)
        self.layers: list[_Layer] = []
        for i in range(len(blueprint.layers)):
            self.layers.append(_Layer(self, i))
        deepest = max([sizes[0], *sizes[2:]])
        self.scratch = aligned_zeros((plan.threads, deepest * PANEL * self.lanes), dtype)

        inputs: Any
        if blueprint.is_sparse:
            inputs, fetching, self.transposed, transposing = fetch_sparse(plan, sizes[0], dtype)
        else:
            (inputs,) = self.rows(1, sizes[0])
            fetching, self.transposed = fetch(plan, inputs, sizes[0]), inputs.T
        start, last = [shuffle(plan), fetching], self.layers[-1]
        if blueprint.loss:
            targets, shares = self.rows(2, last.width)
            last.arrays |= {"target": targets, "weight": shares, "loss": self.zeros(last.width)}
            start.append(fetch_targets(plan, targets, shares, last.units))
            loss = [tally(plan, last.arrays["loss"][: last.units])]
        else:
            loss = cross_entropy_calls(plan, last.h, last.units, self.zeros)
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
        start += self.steps.preludes
        plan.phases = [[start], *forward, [loss], *backward, [[*end, self.divergence_check()]]]

    def rows(self, count: int, width: int) -> Array:
        height = round_up(self.plan.block_size, self.lanes)
        return self.zeros(count, height, row_length(width, self.blueprint.dtype))

    def use_data(self, samples: Samples) -> None:
        point_at(self.plan, samples)

    def _backward(self, i: int, p: int) -> Task:
        """All that panel p of layer i does once the layer above has its ∂loss/∂z."""
        layer, calls = self.layers[i], []
        panel = layer.panels[p]
        h = layer.h[:, panel]
        if i + 1 < len(self.layers):
            above = self.layers[i + 1]
            weights = above.leaving[p][: above.units]
            part = Part(f"W{i + 1}", panel, weights[:, : layer.units - panel.start].T)
            gradient, step = self._weight_calls(part, weights, above.h.T, h)
            calls += gradient + product(h, above.h, weights, self.plan.count, above.units) + step
            # The forward pass reads these weights the other way round.
            for columns, incoming in zip(
                above.panels, above.incoming if step else [], strict=False
            ):
                calls.append(transposition(incoming[panel], above.leaving[p][columns], BATCH))

        if layer is not self.layers[-1] or not self.blueprint.loss:
            calls += layer.chain_rule(panel)
        calls += self._parameter_steps(layer, panel, are_shared=False)
        if i == 0:
            weights = layer.incoming[p][: layer.inputs]
            part = layer.entering(0, panel, weights)
            gradient, step = self._weight_calls(part, weights, self.transposed, h)
            calls += gradient + step
        return calls

    def _parameter_steps(self, layer: _Layer, panel: slice, are_shared: bool) -> Task:
        calls = []
        for parameter in layer.parameters:
            if parameter.is_shared == are_shared:
                rows = layer.fixed[parameter.symbol], layer.gradients[f"d {parameter.symbol}"]
                calls += self.step_units(parameter, *rows, layer.units, panel)
        return calls

    def _weight_calls(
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

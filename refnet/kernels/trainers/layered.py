"""Any network, as products and loops over its layers: `Network.backpropagate` in a plan.

Arrays are (samples, units) as in the reference, with the units along the vectors. A layer is cut
into *panels* a few registers wide. A panel is worked on while it is in the cache, and in a large
network the panels go to different cores.

The first layer's weights belong to the panels that they lead into, and all others to the panels
that they leave. An output layer of one unit then wastes no lanes in its gradient and its step.
"""

from functools import cache, lru_cache
from typing import Any

import numpy as np
from numba.core import config

from refnet._support.arrays import Array
from refnet.kernels.formulas.layers import LayerFormula
from refnet.kernels.formulas.simplifying import retraced
from refnet.kernels.formulas.tracer import Program, record, symbol
from refnet.kernels.simd.elementwise import Shape
from refnet.kernels.simd.machine import CACHE_LINE, DType, aligned_zeros, lane_count, round_up
from refnet.kernels.trainers.activations import compiled_formula
from refnet.kernels.trainers.base import CompiledTrainer
from refnet.kernels.trainers.binding import Extent, bind
from refnet.kernels.trainers.losses import loss_calls
from refnet.kernels.trainers.plan import BATCH, Call, Plan, Private, Task
from refnet.kernels.trainers.products import PANEL, product, transposition
from refnet.kernels.trainers.samples import deliver, fetch, fetch_sparse
from refnet.nn.descent import Recipe, Samples
from refnet.nn.network import Network

_BLOCK_BYTES = 2**18  # of a block's working arrays: a share of a second-level cache
_BLOCK_SIZES = (128, 512)
_WORK_PER_THREAD = 5_000_000  # multiplications in a block that are worth a thread
_SPARSE_SHARE = 0.3  # skipping zeros pays when fewer of many inputs than this are non-zero
_SPARSE_INPUTS = 100


class _Layer:
    """A layer's arrays for one block of samples, and its forward pass."""

    def __init__(self, net: Network, i: int, formula: LayerFormula, block: int) -> None:
        self.formula, self.dtype, lanes = formula, net.dtype, lane_count(net.dtype)
        weights = net.params[f"W{i}"]
        self.inputs, self.units = weights.shape
        width = round_up(self.units, lanes)
        self.panels = [
            slice(j, min(j + PANEL * lanes, width)) for j in range(0, width, PANEL * lanes)
        ]
        # The first holds z, then h, then ∂loss/∂h, then ∂loss/∂z.
        self.streams = _rows(len(formula.quantities), block, width, net.dtype)
        self.h = self.streams[0]
        values = {"bias": net.params.get(f"b{i}", 0), "real": 1, **formula.per_unit}
        self.fixed = dict(zip(values, aligned_zeros((len(values), width), net.dtype), strict=True))
        for name, value in values.items():
            self.fixed[name][: self.units] = value
            if name in formula.per_unit:  # the padding takes steps too, so it must be in range
                self.fixed[name][self.units :] = formula.per_unit[name][0]
        sums = [f"d {name}" for name in ("bias", *formula.trained)]
        self.gradients = dict(zip(sums, aligned_zeros((len(sums), width), net.dtype), strict=True))
        self.incoming = []
        for panel in self.panels:
            part = aligned_zeros(
                (round_up(self.inputs, lanes), panel.stop - panel.start), net.dtype
            )
            part[: self.inputs, : self.units - panel.start] = weights[:, panel]
            self.incoming.append(part)

    def loop(self, plan: Plan, panel: slice, program: Program, shape: Shape) -> list[Call]:
        streams = zip(self.formula.quantities, self.streams[:, :, panel], strict=True)
        arrays = dict(streams) | {
            name: a[panel] for name, a in (self.fixed | self.gradients).items()
        }
        columns = (panel.stop - panel.start) // lane_count(self.dtype)
        return bind(program, shape, arrays, Extent(columns, plan.now, self.h.strides[0]))

    def forward(self, plan: Plan, inputs: Any) -> list[Task]:
        formula = self.formula.formula
        program, fixed = _with_bias(formula.program), tuple(self.fixed)
        shape = Shape(
            self.dtype, self.formula.quantities, (), fixed, is_precise=bool(formula.is_precise)
        )
        return [
            product(self.h[:, panel], inputs, weights, plan.count, self.inputs)
            + self.loop(plan, panel, program, shape)
            for panel, weights in zip(self.panels, self.incoming, strict=True)
        ]


def _rows(count: int, block: int, width: int, dtype: DType) -> Array:
    """Rows that are a large power of two apart would crowd into a few sets of the cache."""
    gap = CACHE_LINE // dtype.itemsize if width * dtype.itemsize % 512 == 0 else 0
    return aligned_zeros((count, block, width + gap), dtype)


@lru_cache(maxsize=512)
def _with_bias(program: Program) -> Program:
    return record(retraced(program, {"x": symbol("value") + symbol("bias")}))


@cache
def _chain_rule(quantities: tuple[str, ...]) -> Program:
    """∂loss/∂z, then what it and each parameter add to their gradients. The padding gets 0."""
    dh, is_real = symbol("value"), symbol("real") > 0
    dz, *parameters = (np.where(is_real, dh * symbol(name), 0) for name in quantities[1:])
    return record([dz, dz, *parameters])


def _prepare(
    net: Network, samples: int, batch_size: int, derivatives: bool
) -> tuple[Plan, list[_Layer]]:
    formulas = [compiled_formula(net, i, derivatives) for i in range(len(net.activations))]
    sizes = net.sizes
    numbers = sizes[0] + sum(
        n * len(f.quantities) for n, f in zip(sizes[1:], formulas, strict=True)
    )
    low, high = _BLOCK_SIZES
    blocks = -(-batch_size // min(max(_BLOCK_BYTES // (numbers * net.dtype.itemsize), low), high))
    block = -(-batch_size // blocks)
    layers = [_Layer(net, i, formula, block) for i, formula in enumerate(formulas)]
    worthwhile = block * sum(layer.inputs * layer.units for layer in layers) // _WORK_PER_THREAD
    threads = min(config.NUMBA_NUM_THREADS, max(len(layer.panels) for layer in layers), worthwhile)
    return Plan(samples, batch_size, block, max(threads, 1)), layers


def _forward(plan: Plan, layers: list[_Layer], inputs: Any) -> list[list[Task]]:
    sources = [inputs, *(layer.h for layer in layers)]
    return [layer.forward(plan, h) for layer, h in zip(layers, sources, strict=False)]


def predict(net: Network, x: Array) -> Array:
    plan, layers = _prepare(net, len(x), len(x), derivatives=False)
    (inputs,) = _rows(1, len(layers[0].h), x.shape[1], x.dtype)
    outputs = np.empty((len(x), layers[-1].units), x.dtype)
    plan.phases = [[[fetch(plan, x, inputs)]], *_forward(plan, layers, inputs)]
    plan.phases.append([[deliver(plan, outputs, layers[-1].h)]])
    plan.run(np.ones((1, 1)), None)
    return outputs


class LayeredTrainer(CompiledTrainer):
    def __init__(self, net: Network, samples: Samples, recipe: Recipe) -> None:
        x = samples.x
        plan, self.layers = _prepare(net, len(x), recipe.batch_size, derivatives=True)
        super().__init__(net, recipe, plan)
        block, last = len(self.layers[0].h), self.layers[-1]
        # A weight's gradient outlives its panel's turn only if the batch has further blocks.
        self.adds = block < recipe.batch_size
        deepest = max([net.sizes[0], *net.sizes[2:]])
        self.scratch = aligned_zeros((plan.threads, deepest * PANEL * lane_count(x.dtype)), x.dtype)

        inputs: Any
        self.is_sparse = x.shape[1] >= _SPARSE_INPUTS and _density(x) < _SPARSE_SHARE
        if self.is_sparse:
            inputs, fetching, self.transposed, transposing = fetch_sparse(plan, x, block)
        else:
            (inputs,) = _rows(1, block, x.shape[1], x.dtype)
            fetching, self.transposed = fetch(plan, x, inputs), inputs.T
        forward = _forward(plan, self.layers, inputs)
        if self.is_sparse:
            forward[0].insert(0, [transposing])
        loss = loss_calls(plan, recipe.loss, samples, last.h, last.units)
        backward = [
            [self._backward(i, p) for p in range(len(self.layers[i].panels))]
            for i in reversed(range(len(self.layers)))
        ]
        start, end = [fetching, *self.steps.preludes], [self.divergence_check()]
        plan.phases = [[start], *forward, [loss], *backward, [end]]

    def _backward(self, i: int, p: int) -> Task:
        """All that panel p of layer i does once the layer above has its ∂loss/∂z."""
        layer, plan = self.layers[i], self.plan
        panel, calls = layer.panels[p], []
        h, real = layer.h[:, panel], slice(panel.start, min(panel.stop, layer.units))
        count = real.stop - real.start
        if i + 1 < len(self.layers):
            above, key = self.layers[i + 1], f"W{i + 1}"
            outgoing = aligned_zeros((above.panels[-1].stop, h.shape[1]), h.dtype)
            weights = outgoing[: above.units]
            weights[:, :count] = self.net.params[key][real].T
            self.parts.append((key, real, weights[:, :count].T))
            gradient, step = self._weight_calls(key, weights, above.h.T, h)
            calls += gradient + product(h, above.h, weights, plan.count, above.units) + step
            if step:  # the forward pass reads these weights the other way round
                for columns, incoming in zip(above.panels, above.incoming, strict=True):
                    calls.append(transposition(incoming[panel], outgoing[columns], BATCH))

        keys = {"bias": f"b{i}", **layer.formula.trained}
        shape = Shape(h.dtype, ("value",), tuple(layer.gradients), ("real",))
        calls += layer.loop(plan, panel, _chain_rule(layer.formula.quantities), shape)
        for name, key in keys.items():
            value = layer.fixed[name][panel]
            self.parts.append((key, real, value[:count]))
            calls += self.steps.call(key, value, layer.gradients[f"d {name}"][panel])
        if i == 0:
            weights = layer.incoming[p][: layer.inputs]
            self.parts.append(("W0", (..., real), weights[:, :count]))
            gradient, step = self._weight_calls("W0", weights, self.transposed, h)
            calls += gradient + step
        return calls

    def _weight_calls(self, key: str, weights: Array, left: Any, right: Array) -> tuple[Task, Task]:
        """The calls for the gradient of a panel's weights, left @ right, and for their step."""
        if key not in self.steps.rules:
            return [], []
        own = self.scratch[:, : weights.size].reshape(-1, *weights.shape)
        gradient = aligned_zeros(weights.shape, weights.dtype) if self.adds else Private(own)
        calls = product(gradient, left, right, len(weights), self.plan.count, self.adds)
        return calls, self.steps.call(key, weights, gradient)


def _density(x: Array) -> float:
    return float(np.mean(x[:: max(1, len(x) // 200)] != 0))

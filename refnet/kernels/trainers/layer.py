"""One layer of a plan: its arrays, and the calls of its forward and backward passes.

Arrays are (samples, units) as in the reference, with the units along the vectors. A layer is cut
into *panels* a few registers wide. A panel is worked on while it is in the cache, and in a large
network the panels go to different cores.

The first layer's weights belong to the panels that they lead into, and all others to the panels
that they leave. An output layer of a few units then wastes no lanes in its weights, and it has
the samples along the vectors.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from refnet._support.arrays import Array
from refnet.kernels.formulas.layers import Trained
from refnet.kernels.formulas.simplifying import retraced
from refnet.kernels.simd.elementwise import Shape
from refnet.kernels.simd.machine import aligned_zeros, round_up
from refnet.kernels.trainers.binding import Extent, bind
from refnet.kernels.trainers.outputs import cross_entropy_calls, tally
from refnet.kernels.trainers.plan import BATCH, BLOCK, Call, Task
from refnet.kernels.trainers.products import PANEL, narrow_product, product, transposition
from refnet.kernels.trainers.samples import fetch_targets
from refnet.kernels.trainers.steps import Part
from refnet.tracing.tracer import Program, record, symbol

if TYPE_CHECKING:
    from refnet.kernels.trainers.layered import LayeredTrainer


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


@cache
def _from_narrow(quantities: tuple[str, ...], is_padded: bool, units: int, learns: bool) -> Program:
    """The chain rule below a narrow layer, whose two products have so few terms that they fit in.

    If that layer `learns`, the gradients of its weights come last.
    """
    above = [symbol(f"dz {k}") for k in range(units)]
    dh = sum(dz * symbol(f"W {k}") for k, dz in enumerate(above))
    gradients = [dz * symbol("value") for dz in above if learns]
    return record([*_chained(dh, [*map(symbol, quantities[1:])], is_padded), *gradients])


@lru_cache(maxsize=512)
def _through_loss(activation: Program, loss: Program) -> Program:
    """The last layer's activation, the loss and the chain rule in one. The loss is last."""
    output, *derivatives = retraced(with_bias(activation), {})
    dh, value = retraced(loss, {"output": output})
    return record([*_chained(dh, derivatives, is_padded=True), value])


class Layer:
    """A layer's arrays for one block of samples."""

    def __init__(self, trainer: "LayeredTrainer", i: int) -> None:
        self.plan, self.lanes = trainer.plan, trainer.lanes
        self.formula = trainer.blueprint.layers[i]
        self.inputs, self.units = trainer.blueprint.sizes[i : i + 2]
        self.width, step = round_up(self.units, self.lanes), PANEL * self.lanes
        self.panels = [slice(j, min(j + step, self.width)) for j in range(0, self.width, step)]
        self.is_padded = self.units < self.width
        # The first holds z, then h, then ∂loss/∂h, then ∂loss/∂z.
        streams = self.streams(trainer, len(self.formula.quantities))
        self.h = streams[0]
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

        # The weights from each panel of the layer below, and into each of this layer's.
        below = trainer.layers[-1].panels if i else []
        self.leaving = [trainer.zeros(self.width, panel.stop - panel.start) for panel in below]
        self.incoming = self.incoming_weights(trainer, i)

    def streams(self, trainer: "LayeredTrainer", count: int) -> Array:
        """So many arrays with an entry for each sample and unit."""
        return trainer.rows(count, self.width)

    def incoming_weights(self, trainer: "LayeredTrainer", i: int) -> list[Array]:
        height = round_up(self.inputs, self.lanes)
        arrays = [trainer.zeros(height, panel.stop - panel.start) for panel in self.panels]
        if i > 0:
            trainer.copies += [self.entering(i, *p) for p in zip(self.panels, arrays, strict=True)]
        return arrays

    def entering(self, i: int, panel: slice, weights: Array) -> Part:
        return Part(f"W{i}", (..., panel), weights[: self.inputs, : self.units - panel.start])

    def loop(self, panel: slice, program: Program, shape: Shape, **more: Array) -> list[Call]:
        arrays = {name: array[..., panel] for name, array in self.arrays.items()} | more
        columns = (panel.stop - panel.start) // self.lanes
        return bind(program, shape, arrays, Extent(columns, self.plan.now, self.h.strides[0]))

    def sums(self, inputs: Any) -> list[Task]:
        """For each panel, z without its bias."""
        block = self.h[: self.plan.block_size]
        return [
            product(block[:, panel], inputs, weights, self.plan.count, self.inputs)
            for panel, weights in zip(self.panels, self.incoming, strict=True)
        ]

    def forward(self, inputs: Any, loss: Program | None) -> list[Task]:
        """With a `loss`, this also goes back as far as ∂loss/∂z."""
        formula = self.formula
        shape = Shape(
            self.h.dtype, formula.quantities, fixed=tuple(self.fixed), is_precise=formula.is_precise
        )
        if loss:
            program = _through_loss(formula.program, loss)
            shape = shape._replace(stores=("value",), sums=(*self.gradients, "loss"))
        else:
            program = with_bias(formula.program, self.is_padded)
        products = zip(self.panels, self.sums(inputs), strict=True)
        return [calls + self.loop(panel, program, shape) for panel, calls in products]

    def loss_calls(self, trainer: "LayeredTrainer") -> tuple[Call, Task]:
        """The call that fetches the targets, and those that follow the forward pass."""
        if trainer.blueprint.loss:
            targets, shares = self.streams(trainer, 2)
            self.arrays |= {"target": targets, "weight": shares, "loss": trainer.zeros(self.width)}
            real = np.s_[:, : self.units]
            calls = [tally(self.plan, self.arrays["loss"][: self.units])]
            return fetch_targets(self.plan, targets[real], shares[real]), calls
        labels, shares = trainer.zeros(2, len(self.h))
        self.arrays["weight"] = np.broadcast_to(shares[:, None], self.h.shape)
        z, there, back = self.transposed(trainer)
        calls = cross_entropy_calls(self.plan, z, labels, shares, trainer.zeros)
        return fetch_targets(self.plan, labels[:, None], shares[:, None]), there + calls + back

    def transposed(self, trainer: "LayeredTrainer") -> tuple[Array, Task, Task]:
        """h as (units, samples), with the calls that fill it and that copy it back."""
        h, z = self.h[:, : self.width], trainer.zeros(self.width, len(self.h))
        return z[: self.units], [transposition(z, h, BLOCK)], [transposition(h, z, BLOCK)]

    def chain_rule(self, panel: slice) -> list[Call]:
        shape = Shape(self.h.dtype, ("value",), tuple(self.gradients), ("real",))
        return self.loop(panel, _chain_rule(self.formula.quantities, self.is_padded), shape)

    def back_into(
        self, trainer: "LayeredTrainer", below: "Layer", p: int, part: Part, weights: Array
    ) -> Task:
        """∂loss/∂z in panel p of the layer below, and the step of the weights that leave it."""
        panel = below.panels[p]
        h = below.h[: self.plan.block_size, panel]
        gradient, step = trainer.weight_calls(part, weights, self.h.T, h)
        calls = gradient + product(h, self.h, weights, self.plan.count, self.units) + step
        # The forward pass reads these weights the other way round.
        for columns, incoming in zip(self.panels, self.incoming if step else [], strict=False):
            calls.append(transposition(incoming[panel], self.leaving[p][columns], BATCH))
        return calls + below.chain_rule(panel)


class NarrowLayer(Layer):
    """An output layer of a few units. Its arrays are transposed in memory, so no lane is idle."""

    def streams(self, trainer: "LayeredTrainer", count: int) -> Array:
        samples = round_up(self.plan.block_size, self.lanes)
        return trainer.zeros(count, self.units, samples).swapaxes(1, 2)

    def incoming_weights(self, trainer: "LayeredTrainer", i: int) -> list[Array]:
        return []

    def loop(self, panel: slice, program: Program, shape: Shape, **more: Array) -> list[Call]:
        """Here the padding is the lanes past the last sample, whose weight is 0."""
        arrays = {name: array.T for name, array in self.arrays.items()}
        arrays["real"] = arrays["weight"]
        fixed = tuple(name for name in shape.fixed if name != "real")
        extent = Extent(self.units, [0, len(self.h) // self.lanes], per_column=arrays)
        return bind(program, shape._replace(fixed=fixed, is_flat=True), arrays, extent)

    def sums(self, inputs: Any) -> list[Task]:
        return [narrow_product(self.h.T, inputs, self.leaving, self.plan.count)]

    def transposed(self, trainer: "LayeredTrainer") -> tuple[Array, Task, Task]:
        return self.h.T, [], []

    def back_into(
        self, trainer: "LayeredTrainer", below: Layer, p: int, part: Part, weights: Array
    ) -> Task:
        gradient = trainer.zeros(*weights.shape)
        step = trainer.step(part, weights, gradient)
        dz, rows, sums = (
            {f"{name} {k}": row for k, row in enumerate(array)}
            for name, array in (("dz", self.h.T), ("W", weights), ("d W", gradient if step else []))
        )
        program = _from_narrow(below.formula.quantities, below.is_padded, self.units, bool(step))
        shape = Shape(
            self.h.dtype, ("value",), (*below.gradients, *sums), ("real", *rows), by_row=tuple(dz)
        )
        return below.loop(below.panels[p], program, shape, **dz, **rows, **sums) + step

"""A 1-N-1 network on its full batch: the papers' regressions and the QBNN.

So few units cannot fill a vector, so here the samples lie along the vectors. They are sorted by x.
The samples that a bell reaches are then one run, its *window*, and the rest are skipped.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import compress
from typing import NamedTuple

import numpy as np

from refnet._support.arrays import Array
from refnet.kernels.formulas.layers import LayerFormula
from refnet.kernels.formulas.simplifying import cut, retraced, simplified, worth_keeping
from refnet.kernels.simd.compiler import Integers, Numbers, routine
from refnet.kernels.simd.elementwise import Shape
from refnet.kernels.simd.machine import aligned_zeros, lane_count, round_up
from refnet.kernels.trainers.base import Blueprint, CompiledTrainer
from refnet.kernels.trainers.binding import Extent, bind
from refnet.kernels.trainers.outputs import tally
from refnet.kernels.trainers.plan import BATCH, COUNT, START, Call, Plan
from refnet.kernels.trainers.series import Series
from refnet.kernels.trainers.steps import Part
from refnet.nn.descent import Recipe, Samples
from refnet.nn.network import Network
from refnet.tracing.tracer import Program, record, symbol

_BLOCK = 1024
_THETA = "self.theta"
_WEIGHTS = {"w": "W0", "b": "b0", "v": "W1", "c": "b1"}  # the network is Σ v·σ(w·x + b) + c


class _Programs(NamedTuple):
    window: Program
    forward: Program
    kept: tuple[str, ...]  # what the backward pass reads instead of computing it again
    backward: Program


@lru_cache(maxsize=512)
def _programs(formula: LayerFormula, fixed: tuple[str, ...], wanted: tuple[bool, ...]) -> _Programs:
    x, w, b, v, r = (symbol(name) for name in ("x", "w", "b", "v", "upstream"))
    radius = np.inf if formula.reach is None else abs(retraced(formula.reach, {})[0] / w)
    window = record([-b / w - radius, -b / w + radius])

    unit = simplified(record(retraced(formula.program, {"x": w * x + b})), fixed)
    needed = Program(unit.steps, tuple(compress(unit.results, (True, True, *wanted[3:]))))
    names = {step: f"kept {n}" for n, step in enumerate(worth_keeping(needed, fixed))}
    value, *kept = retraced(Program(unit.steps, (unit.results[0], *names)), {})
    forward = record([symbol("output") + v * value, *kept])

    value, slope, *parameters = retraced(cut(unit, names)[1], {})
    gradients = [
        v * (r * slope) * x,
        v * (r * slope),
        r * value,
        *(v * (r * d) for d in parameters),
    ]
    backward = record(compress(gradients, wanted))
    return _Programs(window, forward, tuple(names.values()), backward)


@lru_cache(maxsize=64)
def _with_output_bias(loss: Program) -> Program:
    """It also clears the outputs for the next block, and sums the gradient of c."""
    upstream, value = retraced(loss, {"output": symbol("output") + symbol("c")})
    return record([upstream, 0, value, upstream])


@lru_cache(maxsize=1)
def _by_scaling() -> Program:
    """Scaling w, b, v and θ alike leaves v·g((wx + b)/θ)/θ as it is. So Σ p·∂loss/∂p = 0."""
    w, b, v = (symbol(name) * symbol(f"d {name}") for name in "wbv")
    return record([-(w + b + v) / symbol(_THETA)])


class OneInputTrainer(CompiledTrainer):
    def __init__(self, blueprint: Blueprint) -> None:
        count, units, dtype = blueprint.batch_size, blueprint.sizes[1], blueprint.dtype
        super().__init__(blueprint, plan := Plan(count, _BLOCK, 2 * units))
        assert blueprint.loss is not None  # cross-entropy needs several outputs
        layer, lanes = blueprint.layers[0], lane_count(dtype)
        block, width = round_up(min(count, _BLOCK), lanes), round_up(units, lanes)
        keys = _WEIGHTS | {parameter.symbol: parameter.key for parameter in layer.trained}
        fixed = *_WEIGHTS, *layer.symbols
        names = (*fixed, *(f"d {name}" for name in keys))
        parameters = self.zeros(len(names), width)
        arrays = dict(zip(names, parameters, strict=True))
        self.padded += [(0, name, arrays[name]) for name in layer.symbols]
        steps = []
        for name, key in _WEIGHTS.items():
            size, place = 1 if name == "c" else units, {"w": 0, "v": (..., 0)}.get(name, ...)
            memory = arrays[name][: round_up(size, lanes)]
            steps += self.step(Part(key, place, memory[:size]), memory, arrays[f"d {name}"])
        for parameter in layer.trained:
            name = parameter.symbol
            steps += self.step_units(parameter, arrays[name], arrays[f"d {name}"], units)

        moved = [name for name in keys if name != "c"]
        trained = {name for name in moved if keys[name] in self.steps.programs}
        by_unit = Extent(-(-units // lanes), [0, 1])
        if layer.is_scaled and trained >= {*"wbv", _THETA}:
            trained.remove(_THETA)
            steps[:0] = bind(_by_scaling(), Shape(dtype, (f"d {_THETA}",)), arrays, by_unit, BATCH)
        wanted = tuple(name in trained for name in moved)
        sums = tuple(f"d {name}" for name in compress(moved, wanted))
        programs = _programs(layer, fixed, wanted)
        self.data = self.zeros(3, round_up(count, lanes))
        arrays |= dict(zip(("x", "target", "weight"), self.data, strict=True))
        kept = aligned_zeros((len(programs.kept), units, block), dtype)
        arrays |= dict(zip(programs.kept, kept, strict=True))
        names = "output", "upstream", "low", "high", "loss"
        arrays |= dict(zip(names, self.zeros(len(names), max(block, width)), strict=True))

        spans = np.zeros((units + 1, 2), np.int64)  # each unit's window, then the whole block
        each = Extent(units, spans, per_column={*fixed, *sums, *programs.kept}, start=plan.start)
        whole = Shape(dtype, (), (), fixed, ("x", "target", "weight"), is_flat=True)
        unit = whole._replace(is_precise=layer.is_precise)
        loss = whole._replace(stores=("upstream", "output"), sums=("loss", "d c"))
        calls = [
            *bind(programs.window, Shape(dtype, ("low", "high")), arrays, by_unit),
            Call(
                _find_windows(dtype),
                (plan.now, self.data, lanes, units, arrays["low"], arrays["high"], spans),
            ),
            *bind(programs.forward, unit._replace(stores=("output", *programs.kept)), arrays, each),
            *bind(
                _with_output_bias(blueprint.loss),
                loss,
                arrays,
                Extent(1, spans[-1], start=plan.start),
            ),
            tally(plan, arrays["loss"][:1]),
            *(bind(programs.backward, unit._replace(sums=sums), arrays, each) if sums else ()),
        ]
        self.series = Series(plan, [self.data, parameters, *self.steps.remembered()])
        ends = self.divergence_check(), self.series.call
        plan.phases = [[[*self.steps.preludes, *calls, *steps, *ends]]]

    def use_data(self, samples: Samples) -> None:
        """Work on these samples from now on. There must be as many as before."""
        _lay_out(samples, self.data)

    def train_each(
        self,
        runs: Sequence[tuple[Network, Samples, Samples]],
        recipe: Recipe,
        epochs: int,
    ) -> tuple[Array, Array]:
        """Train a copy of each network on its first samples, and test it on its second.

        The networks may differ in their values, and the samples in all but their number.
        Returns the losses before each epoch and after the last, and the losses in the tests.
        """
        images = self.series.images(len(runs))
        for image, (net, samples, _) in zip(images[1:], runs, strict=False):
            self.load(net, recipe)
            self.use_data(samples)
            self.series.save(image)
        no_step = np.zeros((1, 1))
        losses = self.series.run(images, np.vstack([np.ones((epochs, 1)), no_step]))
        for image, (_, _, test) in zip(images[1:], runs, strict=False):
            _lay_out(test, image[: self.data.size].reshape(self.data.shape))
        return losses, self.series.run(images, no_step)[:, 0]


def _lay_out(samples: Samples, rows: Array) -> None:
    """Rows of x, the targets and their shares of the loss, in the order of x."""
    x, count = samples.x[:, 0], len(samples.x)
    order = x.argsort() if (x[1:] < x[:-1]).any() else slice(None)
    rows[0, :count], rows[1, :count] = x[order], samples.y[order, 0]
    rows[0, count:] = rows[0, count - 1]
    rows[2, :count] = (1 if samples.weights is None else samples.weights[order, 0]) / count


@routine
def _find_windows(
    now: Integers, x: Numbers, lanes: int, units: int, low: Numbers, high: Numbers, spans: Integers
) -> None:
    """The registers that hold the samples between each unit's bounds. A NaN bound admits all."""
    start, rows = now[START], -(-now[COUNT] // lanes)
    for j in range(units):
        first = stop = 0
        size = rows
        while size > 1:  # two bisections, with no branch to mispredict
            half = size // 2
            first += half * (x[start + (first + half) * lanes - 1] < low[j])
            stop += half * (not x[start + (stop + half) * lanes] > high[j])
            size -= half
        spans[2 * j], spans[2 * j + 1] = first, stop + 1
    spans[2 * units + 1] = rows

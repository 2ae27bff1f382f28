"""A 1-N-1 network on its full batch: the papers' regressions and the QBNN.

So few units cannot fill a vector, so here the samples lie along the vectors. They are sorted by x.
The samples that a bell reaches are then one run, its *window*, and the rest are skipped.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from refnet.activations.powers import Linear
from refnet.kernels.formulas.layers import Formula
from refnet.kernels.formulas.simplifying import cut, retraced, simplified, worth_keeping
from refnet.kernels.formulas.tracer import Program, record, symbol
from refnet.kernels.simd.compiler import Integers, Numbers, routine
from refnet.kernels.simd.elementwise import Shape
from refnet.kernels.simd.machine import aligned_zeros, lane_count, round_up
from refnet.kernels.trainers.activations import compiled_formula
from refnet.kernels.trainers.base import CompiledTrainer
from refnet.kernels.trainers.binding import Extent, bind
from refnet.kernels.trainers.losses import tally, weighted_loss
from refnet.kernels.trainers.plan import BLOCK, COUNT, START, Call, Plan
from refnet.nn.descent import Recipe, Samples
from refnet.nn.network import Network

_BLOCK = 1024
_WEIGHTS = {"w": "W0", "b": "b0", "v": "W1", "c": "b1"}  # the network is Σ v·σ(w·x + b) + c


def suits(net: Network) -> bool:
    return (
        len(net.activations) == 2
        and type(net.activations[1]) is Linear
        and net.sizes[::2] == (1, 1)
    )


class _Programs(NamedTuple):
    window: Program
    forward: Program
    kept: tuple[str, ...]  # what the backward pass reads instead of computing it again
    backward: Program


@lru_cache(maxsize=512)
def _programs(formula: Formula, fixed: tuple[str, ...], wanted: tuple[bool, ...]) -> _Programs:
    x, w, b, v, r = (symbol(name) for name in ("x", "w", "b", "v", "upstream"))
    radius = np.inf if formula.reach is None else abs(retraced(formula.reach, {})[0] / w)
    window = record([-b / w - radius, -b / w + radius])

    unit = simplified(record(retraced(formula.program, {"x": w * x + b})), fixed)
    names = {step: f"kept {n}" for n, step in enumerate(worth_keeping(unit, fixed))}
    value, *kept = retraced(Program(unit.steps, (unit.results[0], *names)), {})
    forward = record([symbol("output") + v * value, *kept])

    value, slope, *parameters = retraced(cut(unit, names)[1], {})
    gradients = [
        v * (r * slope) * x,
        v * (r * slope),
        r * value,
        *(v * (r * d) for d in parameters),
    ]
    backward = record(g for g, is_wanted in zip(gradients, wanted, strict=True) if is_wanted)
    return _Programs(window, forward, tuple(names.values()), backward)


@lru_cache(maxsize=64)
def _with_output_bias(loss: Program) -> Program:
    """It also clears the outputs for the next block, and sums the gradient of c."""
    upstream, value = retraced(loss, {"output": symbol("output") + symbol("c")})
    return record([upstream, 0, value, upstream])


class OneInputTrainer(CompiledTrainer):
    def __init__(self, net: Network, samples: Samples, recipe: Recipe) -> None:
        count, units, dtype, lanes = len(samples.x), net.sizes[1], net.dtype, lane_count(net.dtype)
        plan = Plan(count, count, _BLOCK)
        super().__init__(net, recipe, plan)
        layer, block = compiled_formula(net, 0), round_up(min(count, _BLOCK), lanes)
        self.per_unit = layer.per_unit
        keys = _WEIGHTS | {f"self.{name}": key for name, key in net.unit_keys(0).items()}
        fixed = (*_WEIGHTS, *layer.per_unit)
        self.state = aligned_zeros((2, len(fixed), round_up(units, lanes)), dtype)
        self.values = dict(zip(fixed, self.state[0], strict=True))
        gradients = {f"d {name}": row for name, row in zip(fixed, self.state[1], strict=True)}
        steps = []
        for name in (name for name in fixed if keys.get(name) in net.params):
            like, width = net.params[keys[name]], lanes if name == "c" else None
            self.parts.append((keys[name], ..., self.values[name][: like.size].reshape(like.shape)))
            steps += self.steps.call(keys[name], self.values[name][:width], gradients[f"d {name}"])

        moved = ("w", "b", "v", *layer.trained)
        wanted = tuple(keys[name] in self.steps.rules for name in moved)
        sums = tuple(
            f"d {name}" for name, is_wanted in zip(moved, wanted, strict=True) if is_wanted
        )
        programs = _programs(layer.formula, fixed, wanted)
        self.data = aligned_zeros((3, round_up(count, lanes)), dtype)
        kept = aligned_zeros((len(programs.kept), units, block), dtype)
        output, upstream, low, high, total = aligned_zeros(
            (5, max(block, self.state.shape[2])), dtype
        )
        arrays = self.values | gradients | dict(zip(programs.kept, kept, strict=True))
        arrays |= dict(zip(("x", "target", "weight"), self.data, strict=True))
        arrays |= {"output": output, "upstream": upstream, "low": low, "high": high, "loss": total}

        spans = np.zeros((units + 1, 2), np.int64)  # each unit's window, then the whole block
        each = Extent(units, spans, per_column={*fixed, *sums, *programs.kept}, start=plan.start)
        whole = Shape(dtype, (), (), fixed, ("x", "target", "weight"), is_flat=True)
        unit = whole._replace(is_precise=bool(layer.formula.is_precise))
        loss = whole._replace(stores=("upstream", "output"), sums=("loss", "d c"))
        calls = [
            *bind(
                programs.window,
                Shape(dtype, ("low", "high")),
                arrays,
                Extent(-(-units // lanes), [0, 1]),
            ),
            Call(_find_windows(dtype), (plan.now, self.data, lanes, units, low, high, spans)),
            *bind(programs.forward, unit._replace(stores=("output", *programs.kept)), arrays, each),
            *bind(
                _with_output_bias(weighted_loss(recipe.loss)),
                loss,
                arrays,
                Extent(1, spans[-1], start=plan.start),
            ),
            Call(tally(dtype), (plan.now, total, 1)),
            *(bind(programs.backward, unit._replace(sums=sums), arrays, each) if sums else ()),
        ]
        plan.phases = [[[*self.steps.preludes, *calls, *steps, self.divergence_check()]]]
        self.restart()
        self.use_data(samples)

    def use_data(self, samples: Samples) -> None:
        """Work on these samples from now on. There must be as many as before."""
        x, count = samples.x[:, 0], len(samples.x)
        order = x.argsort() if (x[1:] < x[:-1]).any() else slice(None)
        self.data[0, :count], self.data[1, :count] = x[order], samples.y[order, 0]
        self.data[0, count:] = self.data[0, count - 1]
        self.data[2, :count] = (1 if samples.weights is None else samples.weights[order, 0]) / count

    def restart(self) -> None:
        """Forget the run so far, and start from the values that the network has now."""
        for array in self.state, self.steps.alarms, *self.steps.moments:
            array.fill(0)
        for name, value in self.per_unit.items():  # the padding takes steps too
            self.values[name][:] = value[0]
            self.values[name][: len(value)] = value
        for key, _, view in self.parts:
            view[...] = self.net.params[key]
        self.steps_done = 0

    def loss(self) -> float:
        """The loss as things stand. Only `restart` may follow, as this adds to the gradients."""
        return float(self.plan.run(np.ones((1, 1)), None, stage=BLOCK)[0])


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

"""What the two trainers share: a copy of the network's arrays, laid out for their plan."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from refnet._support.arrays import Array
from refnet._support.threads import COMPILER_LOCK
from refnet.kernels.formulas.layers import LayerFormula, Trained, fill_row
from refnet.kernels.simd.compiler import Numbers, routine
from refnet.kernels.simd.machine import DType, aligned_zeros, lane_count
from refnet.kernels.trainers.outputs import tally
from refnet.kernels.trainers.plan import BATCH, EPOCH, Call, Plan, Private
from refnet.kernels.trainers.steps import Part, Steps
from refnet.nn.descent import Recipe, Samples
from refnet.nn.network import Network
from refnet.nn.optimizers import State
from refnet.tracing.tracer import Program


class Blueprint(NamedTuple):
    """All that a plan depends on. It holds no weights, no data and no learning rate."""

    sizes: tuple[int, ...]
    dtype: DType
    layers: tuple[LayerFormula, ...]
    loss: Program | None  # None for cross-entropy
    steps: tuple[tuple[str, Program], ...]  # of each trained array
    batch_size: int
    is_sparse: bool


# Making a plan takes longer than a small run, so the latest are kept for the next. The oldest go
# only when a new one is made, so the limits do not count the plans that were in use then.
_idle: dict[tuple[type, Blueprint], list["CompiledTrainer"]] = {}
_MOST_IDLE, _MOST_IDLE_BYTES = 128, 2**25


class CompiledTrainer(ABC):
    """A plan and its arrays. After `load` it trains one network, and may then load another."""

    def __init__(self, blueprint: Blueprint, plan: Plan) -> None:
        self.blueprint, self.plan = blueprint, plan
        self.steps = Steps(plan, dict(blueprint.steps), blueprint.dtype)
        self.parts: list[Part] = []
        self.copies: list[Part] = []  # further ones, which are never read back
        self.padded: list[tuple[int, str, Array]] = []  # a layer's parameter, in whole registers
        self.cleared: list[Array] = []
        self.bytes = 0

    @classmethod
    def reused(cls, blueprint: Blueprint) -> "CompiledTrainer":
        """An idle trainer for the blueprint, or else a new one. The caller holds the lock."""
        if idle := _idle.get((cls, blueprint)):
            return idle.pop()
        while len(_idle) > _MOST_IDLE or _idle_bytes() > _MOST_IDLE_BYTES:
            del _idle[next(iter(_idle))]
        trainer: CompiledTrainer = cls(blueprint)  # type: ignore[call-arg]
        trainer.plan.assemble()
        return trainer

    def close(self) -> State:
        """End the run, and return the optimiser's state. The trainer then belongs to the next."""
        state = self.steps.state(self.net, self.steps_done)
        del self.net
        self.plan.data.clear()
        if self.bytes <= _MOST_IDLE_BYTES:
            with COMPILER_LOCK:
                key = type(self), self.blueprint
                _idle[key] = [*_idle.pop(key, ()), self]
        return state

    @abstractmethod
    def use_data(self, samples: Samples) -> None:
        """Work on these samples from now on."""

    def zeros(self, *shape: int) -> Array:
        """An array that each run starts at 0."""
        self.cleared.append(aligned_zeros(shape, self.blueprint.dtype))
        self.bytes += self.cleared[-1].nbytes
        return self.cleared[-1]

    def step(self, part: Part, memory: Array, gradient: Array | Private) -> list[Call]:
        """Hold a part of an array, which lies in `memory`. Return its step, if it is trained."""
        self.parts.append(part)
        return self.steps.call(part, memory, gradient)

    def step_units(
        self, trained: Trained, row: Array, gradient: Array, units: int, panel: slice = np.s_[:]
    ) -> list[Call]:
        """`step` for a row with an entry for each unit, or for a panel of it.

        A shared parameter has a copy in each unit. The first takes the step, on their summed
        gradients, so it must wait for the whole row.
        """
        _, key, entry, is_shared = trained
        if not is_shared:
            part = Part(key, (*entry, panel), row[:units][panel])
            return self.step(part, row[panel], gradient[panel])
        first = slice(lane_count(row.dtype))
        return [
            Call(_sum_into_first(row.dtype), (gradient, units), BATCH),
            *self.step(Part(key, entry, row[:1]), row[first], gradient[first]),
            Call(_copy_first(row.dtype), (row, len(row)), BATCH),
        ]

    def load(self, net: Network, recipe: Recipe, state: State | None = None) -> None:
        """Start from the values that `net` has now, and from the optimiser's state if given."""
        self.net, self.steps_done = net, state.steps if state else 0
        self.steps.restart(net, recipe, state)
        for array in self.cleared:
            array.fill(0)
        for i, name, row in self.padded:
            fill_row(row, net, i, name)
        for key, index, view in *self.parts, *self.copies:
            view[...] = net.params[key][index] if key in net.params else 0

    def divergence_check(self) -> Call:
        """At the end of an epoch, make its loss NaN if a step has left the finite numbers."""
        alarms = self.steps.alarms[: len(self.steps.memories)]
        return tally(self.plan, alarms, EPOCH)

    def run(self, rates: Array, rng: np.random.Generator | None) -> Array:
        losses = self.plan.run(rates, rng, self.steps_done) / rates.shape[1]
        self.steps_done += rates.size
        for key, index, view in self.parts:
            if key in self.steps.programs:
                self.net.params[key][index] = view
        is_finite = np.isfinite(losses)
        return losses if is_finite.all() else losses[: is_finite.argmin()]


def _idle_bytes() -> int:
    return sum(trainer.bytes for trainers in _idle.values() for trainer in trainers)


@routine
def _sum_into_first(row: Numbers, count: int) -> None:
    for i in range(1, count):
        row[0], row[i] = row[0] + row[i], 0


@routine
def _copy_first(row: Numbers, count: int) -> None:
    for i in range(1, count):
        row[i] = row[0]

"""What the two trainers share: a copy of the network's arrays, laid out for their plan."""

import threading
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from refnet._support.arrays import Array
from refnet.kernels.formulas.layers import LayerFormula, fill_row
from refnet.kernels.simd.machine import DType, aligned_zeros
from refnet.kernels.trainers.losses import tally
from refnet.kernels.trainers.plan import EPOCH, Call, Plan
from refnet.kernels.trainers.steps import Steps
from refnet.nn.descent import Samples
from refnet.nn.network import Network
from refnet.nn.optimizers import Optimizer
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


# Making a plan takes longer than a small run, so the last few small ones are kept for the next.
_idle: dict[tuple[type, Blueprint], "CompiledTrainer"] = {}
_keeping = threading.Lock()
_MOST_IDLE, _MOST_IDLE_BYTES = 16, 2**21


class CompiledTrainer(ABC):
    """A plan and its arrays. After `load` it trains one network, and may then load another."""

    def __init__(self, blueprint: Blueprint, plan: Plan) -> None:
        self.blueprint, self.plan = blueprint, plan
        self.steps = Steps(plan, dict(blueprint.steps), blueprint.dtype)
        # Each part of an array: its key, its index there, and the view that stands for it here.
        self.parts: list[tuple[str, Any, Array]] = []
        self.copies: list[tuple[str, Any, Array]] = []  # the same, but never read back
        self.padded: list[tuple[int, str, Array]] = []  # a layer's parameter, in whole registers
        self.cleared: list[Array] = []

    @classmethod
    def reused(cls, blueprint: Blueprint) -> "CompiledTrainer":
        with _keeping:
            idle = _idle.pop((cls, blueprint), None)
        return idle or cls(blueprint)  # type: ignore[call-arg]

    def close(self) -> None:
        """Let go of the network and the data. The trainer must not be used after this."""
        del self.net
        self.plan.data.clear()
        if sum(array.nbytes for array in self.cleared) <= _MOST_IDLE_BYTES:
            with _keeping:
                _idle[type(self), self.blueprint] = self
                if len(_idle) > _MOST_IDLE:
                    del _idle[next(iter(_idle))]

    @abstractmethod
    def use_data(self, samples: Samples) -> None:
        """Work on these samples from now on."""

    def zeros(self, *shape: int) -> Array:
        """An array that each run starts at 0."""
        self.cleared.append(aligned_zeros(shape, self.blueprint.dtype))
        return self.cleared[-1]

    def load(self, net: Network, optimizer: Optimizer) -> None:
        """Forget the run so far, and start from the values that `net` has now."""
        self.net, self.steps_done = net, 0
        self.steps.restart(optimizer)
        for array in self.cleared:
            array.fill(0)
        for i, name, row in self.padded:
            fill_row(row, net, i, name)
        for key, index, view in *self.parts, *self.copies:
            view[...] = net.params[key][index] if key in net.params else 0

    def divergence_check(self) -> Call:
        """At the end of an epoch, make its loss NaN if a step has left the finite numbers."""
        alarms = self.steps.alarms[: len(self.steps.moments)]
        return Call(tally(self.blueprint.dtype), (self.plan.now, alarms, len(alarms)), EPOCH)

    def run(self, rates: Array, orders: Array | None) -> Array:
        losses = self.plan.run(rates, orders, self.steps_done) / rates.shape[1]
        self.steps_done += rates.size
        for key, index, view in self.parts:
            if key in self.steps.programs:
                self.net.params[key][index] = view
        is_finite = np.isfinite(losses)
        return losses if is_finite.all() else losses[: is_finite.argmin()]

"""What the two trainers share: a copy of the network's arrays, laid out for their plan."""

from typing import Any

import numpy as np

from refnet._support.arrays import Array
from refnet.kernels.trainers.losses import tally
from refnet.kernels.trainers.plan import EPOCH, Call, Plan
from refnet.kernels.trainers.steps import Steps
from refnet.nn.descent import Recipe
from refnet.nn.network import Network


class CompiledTrainer:
    def __init__(self, net: Network, recipe: Recipe, plan: Plan) -> None:
        self.net, self.plan, self.steps_done = net, plan, 0
        self.steps = Steps(plan, net, recipe)
        # Each part of an array: its key, its index there, and the view that stands for it here.
        self.parts: list[tuple[str, Any, Array]] = []

    def divergence_check(self) -> Call:
        """At the end of an epoch, make its loss NaN if a step has left the finite numbers."""
        alarms = self.steps.alarms[: len(self.steps.moments)]
        return Call(tally(self.net.dtype), (self.plan.now, alarms, len(alarms)), EPOCH)

    def run(self, rates: Array, orders: Array | None) -> Array:
        losses = self.plan.run(rates, orders, self.steps_done) / rates.shape[1]
        self.steps_done += rates.size
        for key, index, view in self.parts:
            if key in self.steps.rules:
                self.net.params[key][index] = view
        is_finite = np.isfinite(losses)
        return losses if is_finite.all() else losses[: is_finite.argmin()]

"""What every back end's run is made of: its settings, its batches, and the rules for θ and q."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import Q_RANGE
from refnet.nn.optimizers import Optimizer

THETA_FLOOR = 0.001


@dataclass(frozen=True)
class Recipe:
    """The checked settings of a run, as both back ends take them."""

    loss: str
    optimizer: Optimizer
    batch_size: int
    log_theta: bool


class Trainer(Protocol):
    def run(self, epochs: int, orders: Array | None) -> Array:
        """Update the network and return each epoch's loss; fewer losses if an epoch diverges.

        `orders` has a shuffle of the samples for each epoch, or is None for the full batch.
        """


@np.errstate(all="ignore")  # overflow is reported once, as divergence
def run_epochs(
    step: Callable[[Array], float], samples: int, batch_size: int, epochs: int, orders: Array | None
) -> Array:
    """`Trainer.run` for a `step` that takes the numbers of a batch's samples and returns a loss."""
    losses = np.zeros(epochs)
    for epoch in range(epochs):
        batches = split(np.arange(samples) if orders is None else orders[epoch], batch_size)
        for batch in batches:
            losses[epoch] += step(batch) / len(batches)
            if not math.isfinite(losses[epoch]):
                return losses[:epoch]
    return losses


def split(order: Array, size: int) -> list[Array]:
    """Consecutive parts of `size` samples; the last has what is left."""
    return [order[start : start + size] for start in range(0, len(order), size)]


def optimizer_gradient(name: str, value: Array, gradient: Array, log_theta: bool) -> Array:
    """The gradient that the optimiser sees: ∂L/∂ln θ = θ·∂L/∂θ if it works on ln θ."""
    return value * gradient if log_theta and name.startswith("theta") else gradient


def stepped(name: str, value: Array, update: Array, log_theta: bool) -> Array:
    """The parameter after the optimiser's `update`."""
    moved: Array
    if name.startswith("theta"):
        # Adding to ln θ multiplies θ, so it cannot change sign; a direct step needs a floor.
        moved = value * np.exp(update) if log_theta else np.maximum(value + update, THETA_FLOOR)
    elif name.startswith("q"):
        moved = np.clip(value + update, *Q_RANGE)
    else:
        moved = value + update
    return moved

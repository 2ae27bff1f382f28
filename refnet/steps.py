"""What a training run is told, and how a step keeps θ and q where they make sense."""

from dataclasses import dataclass

import numpy as np

from refnet.activations import Q_RANGE
from refnet.arrays import Array
from refnet.optimizers import Optimizer

THETA_FLOOR = 0.001


@dataclass(frozen=True)
class Recipe:
    """The checked settings of a run, as both back ends take them."""

    loss: str
    optimizer: Optimizer
    batch_size: int
    log_theta: bool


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

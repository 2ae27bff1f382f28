"""Gradient descent in plain NumPy. The kernels take the same steps, faster."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from inspect import signature
from typing import Any, NamedTuple, Protocol

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import Parameter
from refnet.nn.losses import Loss
from refnet.nn.network import Network
from refnet.nn.optimizers import Optimizer

# The factor on the learning rate, given the share of the run's steps that is done.
SCHEDULES: dict[str, Callable[[Array], Array]] = {
    "constant": np.ones_like,
    "cosine": lambda done: (1 + np.cos(np.pi * done)) / 2,
}


class Samples(NamedTuple):
    """Checked data, a row for each sample. The weights are a column with mean 1."""

    x: Array
    y: Array
    weights: Array | None = None

    def take(self, rows: Array) -> "Samples":
        weights = None if self.weights is None else self.weights[rows]
        return Samples(self.x[rows], self.y[rows], weights)


@dataclass(frozen=True)
class Recipe:
    """The checked settings of a run, as both back ends take them."""

    loss: Loss
    optimizer: Optimizer
    batch_size: int
    direct_steps: bool = False  # even for a parameter that would step in logarithms

    def rules(self, net: Network) -> dict[str, Parameter]:
        """How each trained array takes its steps."""
        rules = {key: rule for key, rule in net.rules().items() if key not in net.frozen}
        if self.direct_steps:
            return {key: replace(r, log=False) if r.log else r for key, r in rules.items()}
        return rules

    def origins(self, net: Network) -> dict[str, Array]:
        """Where the activations' parameters decay to: the `stepping_value` of their settings."""
        if not getattr(self.optimizer, "parameter_decay", 0):
            return {}
        rules, origins = self.rules(net), {}
        for i, f in enumerate(net.activations):
            for name, key in net.unit_keys(i).items():
                if key in rules:
                    held, rule = net.params[key], f.declared[name]
                    setting = np.full_like(held, rule.in_layer(f.params[name], held.shape[-1]))
                    origins[key] = stepping_value(rules[key], setting)
        return origins


class Trainer(Protocol):
    def run(self, rates: Array, rng: np.random.Generator | None) -> Array:
        """Update the network and return each epoch's loss; fewer losses if an epoch diverges.

        `rates` is (epochs, batches): the factor on the learning rate at each step. `rng` shuffles
        the samples for each epoch, or is None for the full batch.
        """

    def close(self) -> Any:
        """End the run, and return the optimiser's state. Another trainer can go on from it."""


def updater(optimizer: Optimizer, **extras: Mapping[str, Any]) -> Callable[..., tuple[Any, Any]]:
    """The optimiser's `update(grads, state)`, with those of the extras that it asks for by name."""
    asked = signature(optimizer.update).parameters
    return partial(optimizer.update, **{name: extras[name] for name in extras if name in asked})


def stepping_value(rule: Parameter, value: Any) -> Any:
    """What the optimiser's update is added to: ln p or p."""
    return np.log(value) if rule.log else value


class ReferenceTrainer:
    """The loop that defines what training is."""

    def __init__(self, net: Network, samples: Samples, recipe: Recipe, state: Any = None) -> None:
        self.net, self.samples, self.recipe, self.rules = net, samples, recipe, recipe.rules(net)
        if state is None:
            state = recipe.optimizer.init({key: net.params[key] for key in net.trained})
        self.state = state
        self.origins, self.drifts = recipe.origins(net), dict[str, Array]()
        self.update = updater(recipe.optimizer, params=net.params, drifts=self.drifts)

    def step(self, batch: Samples, factor: float) -> float:
        """Take a step on these samples. Return their loss before it, or NaN on divergence.

        `factor` is what the schedule multiplies the learning rate by.
        """
        params, rules = self.net.params, self.rules
        loss, grads = self.net.backpropagate(batch.x, batch.y, self.recipe.loss, batch.weights)
        grads = {key: rules[key].stepping_gradient(params[key], g) for key, g in grads.items()}
        for key, origin in self.origins.items():
            self.drifts[key] = stepping_value(rules[key], params[key]) - origin
        updates, self.state = self.update(grads, self.state)
        for key, update in updates.items():
            params[key][...] = rules[key].stepped(params[key], factor * update)
            if rules[key].problem(params[key]):
                loss = math.nan
        return loss

    @np.errstate(all="ignore")  # overflow is reported once, as divergence
    def run(self, rates: Array, rng: np.random.Generator | None) -> Array:
        losses, count, size = np.zeros(len(rates)), len(self.samples.x), self.recipe.batch_size
        for epoch, epoch_rates in enumerate(rates.tolist()):
            order = np.arange(count) if rng is None else rng.permutation(count)
            for i, factor in enumerate(epoch_rates):
                batch = self.samples.take(order[i * size : (i + 1) * size])
                losses[epoch] += self.step(batch, factor) / len(epoch_rates)
                if not math.isfinite(losses[epoch]):
                    return losses[:epoch]
        return losses

    def close(self) -> Any:
        return self.state

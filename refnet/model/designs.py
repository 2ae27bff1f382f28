"""The nAI paper's three architectures, built for standardised data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from refnet._support.arrays import choice, whole_number
from refnet._support.limits import within_limit
from refnet.activations import Activation, Bell
from refnet.approximation.quadrature import quadrature_rule
from refnet.building import Init, mlp
from refnet.model.detail import Detail
from refnet.model.rows import Dataset
from refnet.nn.losses import Loss
from refnet.nn.network import Network, qbnn

# A plain activation has only the first. In it a bell's θ is trained, and in the second it is not.
ARCHITECTURES = ("mlp", "fixed-theta", "qbnn")
HIDDEN = 16
MEMBERS = 5
MOST_SHARP_UNITS = 256


@dataclass(frozen=True)
class Design:
    """An activation, an architecture, and the number of units in each hidden layer.

    `train` names the activation's parameters to train besides those that it trains anyway.
    So many `members` of this design are trained, and averaged. `loss` replaces the task's own,
    and `detail` is what an MLP should start out able to follow.
    """

    activation: Activation
    architecture: str
    hidden: tuple[int, ...]
    train: tuple[str, ...] = ()
    members: int = 1
    loss: Loss | None = None
    detail: Detail | None = None
    init: Init = None

    def obstacle(self, inputs: int) -> str | None:
        """Why this design cannot be trained on so many inputs, if it cannot."""
        f = self.activation
        if not f.trainable:
            return f"{f.name} cannot be trained: its slope is 0, so no gradient passes it"
        if choice(self.architecture, ARCHITECTURES, "architecture") == "mlp":
            return None
        if not isinstance(f, Bell):
            return f"the architecture {self.architecture} needs a bell, and {f.name} is not one"
        if self.architecture == "qbnn" and inputs != 1:
            return f"a QBNN takes one input, not {inputs}"
        if self.architecture == "qbnn" and (len(self.hidden) != 1 or self.hidden[0] < 2):
            return "a QBNN has one hidden layer, of at least two units"
        return None

    def build(self, data: Dataset, seed: int, dtype: str) -> Network:
        """An untrained network. Without `detail` it predicts just what the constant baseline does.

        Starting from equal odds instead would win on pure noise with rare classes: a class that
        has a row in the test fold has one fewer to train on, so its frequency misleads.
        """
        if obstacle := self.obstacle(len(data.inputs)):
            raise ValueError(obstacle)
        sizes = (len(data.inputs), *self.hidden, data.outputs)
        weights = sum(inputs * units for inputs, units in pairwise(sizes))
        where = f"a {'-'.join(map(str, sizes))} network has"
        within_limit(weights, "weights", where, "use fewer hidden units")
        is_qbnn, last = self.architecture == "qbnn", len(self.hidden)
        net = self._qbnn(data, dtype) if is_qbnn else self._mlp(data, seed, dtype)
        net.params[f"W{last}"] = np.zeros((self.hidden[-1], data.outputs), dtype)
        net.params[f"b{last}"] = data.constant_outputs().astype(dtype)
        if self.detail and not is_qbnn:
            self.detail.start(net, data, np.random.default_rng(seed))
        return net

    def _mlp(self, data: Dataset, seed: int, dtype: str) -> Network:
        """With one seed, every MLP of these sizes gets the same weights."""
        layers = range(len(self.hidden))
        frozen = [f"theta{i}" for i in layers] if self.architecture == "fixed-theta" else []
        sizes = (len(data.inputs), *self.hidden, data.outputs)
        return mlp(
            sizes,
            self.activation,
            train=self.train,
            frozen=frozen,
            init=self.init,
            bias_range=1.0,  # with zero biases every unit would bend at the mean of the data
            seed=seed,
            dtype=dtype,
        )

    def _qbnn(self, data: Dataset, dtype: str) -> Network:
        """Lobatto nodes across the data. The bell's θ counts in mean node spacings."""
        (count,) = self.hidden
        low, high = (data.x.min(), data.x.max()) if np.ptp(data.x) else (-1, 1)
        nodes, _ = quadrature_rule("lobatto", count, interval=(low, high))
        theta = self.activation.params["theta"] * (high - low) / (count - 1)
        return qbnn(nodes, self.activation.with_params(theta=theta), train=self.train, dtype=dtype)


def default_layers(design: Design, data: Dataset) -> Design:
    """For a caller who gives no layers: an average of networks that grow with the rows."""
    if (units := own_units(design.activation)) > 1:  # such units cannot stand side by side
        return replace(design, hidden=(units,))
    wanted = min(design.detail.count, MOST_SHARP_UNITS) if design.detail else 0
    if design.architecture == "qbnn":
        return replace(design, hidden=(max(wanted, HIDDEN),))
    hidden: tuple[int, ...]
    if design.detail or len(data) < 1000:
        hidden = (max(64, 16 * math.ceil(wanted / 16)),)
    elif len(data) < 3000:
        hidden = (48, 48)
    elif len(data) < 10_000:
        hidden = (64, 64)
    else:
        hidden = (96, 96)
    return replace(design, hidden=hidden, members=MEMBERS)


def own_units(f: Activation) -> int:
    """The units of an activation that has a setting for each, or else 1."""
    return max((np.size(value) for value in f.scalar_params.values()), default=1)


def layer_sizes(hidden: int | Sequence[int] | None, data: Dataset) -> tuple[int, ...]:
    """The units of each hidden layer, from one number or several, or else for one quick network."""
    if hidden is None:
        return (HIDDEN * (1 + (len(data) >= 2000) + 2 * (len(data) >= 10_000)),)
    sizes = np.atleast_1d(np.array(hidden, dtype=object))
    if not len(sizes):
        raise ValueError("hidden must give the units of at least one layer")
    within_limit(len(sizes), "layers", "hidden asks for", "use fewer")
    units = tuple(whole_number(size, "hidden") for size in sizes)
    within_limit(sum(units), "units", "hidden asks for", "use fewer")
    return units

"""The runs on Glass: which networks are trained, and what is measured on each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import Activation, activation
from refnet.data.glass import load_glass
from refnet.model.dataset import Dataset, make_dataset
from refnet.model.scaling import Scaling
from refnet.nn.losses import mse
from refnet.nn.network import Network
from refnet.plots.barycentric_map import PAPER_TARGETS, barycentric, target_vectors
from refnet.reproduce.barycentric.transfer_network import HIDDEN, RATE, paper_network, train_online
from refnet.reproduce.part import Settings

HELD_OUT_SHARE = 0.25


@dataclass(frozen=True)
class Variant:
    """A transfer function and the rate that it is trained at."""

    label: str
    transfer: Activation
    rate: float = RATE


SIGMOID = Variant("sigmoid", activation("sigmoid"))
SEMILINEAR = Variant("semilinear", activation("semilinear"))
SEMIQUADRATIC = Variant("semiquadratic", activation("semiquadratic"))
LOGEXP = Variant("log-exp", activation("logexp"))
FUNCTIONS = (SIGMOID, SEMILINEAR, SEMIQUADRATIC, LOGEXP)
JUMPING = Variant("Δ = 1", activation("semiquadratic", delta=1))
SMALL_STEPS = Variant("Δ = 1, a tenth of the rate", JUMPING.transfer, RATE / 10)
STEP_SIZES = (JUMPING, SMALL_STEPS, SEMIQUADRATIC)

# Jumping is measured early, since many of the networks that jump later stop moving altogether.
JUMP_EPOCHS = 20


@dataclass(frozen=True)
class Task:
    """One network to train. Tasks with one `repeat` share their weights, shuffles and split.

    With `every_epoch` the outputs after each epoch are kept, and otherwise only the last.
    """

    variant: Variant
    repeat: int
    epochs: int
    settings: Settings
    hold_out: bool = False
    every_epoch: bool = False


@dataclass(frozen=True)
class Scores:
    """How a network does on some rows."""

    accuracy: float
    mse: float
    accuracy_by_class: Array
    saturated: float  # the share of outputs that are exactly 0 or 1, where the slope is 0


@dataclass(frozen=True)
class Run:
    """A trained network. `x` and `outputs`, by epoch, belong to the rows that it was trained on."""

    task: Task
    net: Network
    x: Array
    outputs: dict[int, Array]
    loss: Array
    training: Scores
    held_out: Scores | None


Runs: TypeAlias = Mapping[Variant, Sequence[Run]]


def train_on_glass(task: Task) -> Run:
    """Train the paper's 9-10-6 network on z-scored inputs."""
    split_rng, rng = np.random.default_rng([task.settings.seed, task.repeat]).spawn(2)
    # The paper's 214 rows count as they are, though two of them are equal.
    data, unseen = replace(make_dataset(*load_glass(), "classification"), groups=None), None
    if task.hold_out:
        data, unseen = data.split(round(HELD_OUT_SHARE * len(data)), split_rng)
    scaling = Scaling.of(data.x)
    x, transfer = scaling.apply(data.x), task.variant.transfer
    sizes = (x.shape[1], HIDDEN, data.outputs)
    net = paper_network(sizes, transfer, transfer, rng, task.settings.dtype or "float64")

    outputs = {0: net(x)}

    def record(epoch: int, net: Network) -> None:
        outputs[epoch] = net(x)

    history = train_online(
        net, x, target_vectors(data.outputs)[data.y], task.variant.rate, epochs=task.epochs,
        backend=task.settings.backend, seed=rng, warn=False,
        callback=record, every=1 if task.every_epoch else task.epochs,
    )  # fmt: skip
    return Run(
        task=task,
        net=net,
        x=x,
        outputs=outputs,
        loss=history.loss,
        training=_scores(outputs[task.epochs], data),
        held_out=None if unseen is None else _scores(net(scaling.apply(unseen.x)), unseen),
    )


def jump(run: Run) -> float:
    """How far a dot moves in an epoch, on average over the second half of a run on all rows."""
    epochs, (_, labels) = range(run.task.epochs // 2, run.task.epochs + 1), load_glass()
    points = [barycentric(run.outputs[epoch], labels, targets=PAPER_TARGETS) for epoch in epochs]
    return float(np.linalg.norm(np.diff(points, axis=0), axis=2).mean())


def _scores(outputs: Array, data: Dataset) -> Scores:
    right = outputs.argmax(axis=1) == data.y
    error, _ = mse(outputs, target_vectors(data.outputs)[data.y])
    by_class = np.bincount(data.y, right) / np.bincount(data.y)
    return Scores(float(right.mean()), error, by_class, float(np.isin(outputs, (0, 1)).mean()))

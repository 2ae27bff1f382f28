"""The nAI paper's regression sweep: 3 families × 50 targets × 3 architectures × 7 bells.

`make_problem` draws a target's data, `initial_network` builds a model before training, and
`run_sweep` trains them all. Every bell meets the same data and the same initial weights, so the
errors of two bells can be compared target by target.
"""

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from refnet.activations import PAPER_BELLS, Activation, activation
from refnet.arrays import Array
from refnet.data.targets import FAMILIES, noisy_sample, random_target
from refnet.losses import mse
from refnet.network import Network, mlp, qbnn
from refnet.optimizers import Adam
from refnet.quadrature import quadrature_rule
from refnet.reproduce.protocols import Protocol
from refnet.study.executors import run_tasks
from refnet.training import DivergenceError, predict, train

ARCHITECTURES = ("fixed-theta", "trained-theta", "qbnn")
UNITS = 10
POINTS = 1000
DEGREE = 7
NOISE_VARIANCE = 0.04
EPOCHS = 200
LEARNING_RATE = 0.05
SHAPES = {"W0": (1, UNITS), "b0": (UNITS,), "W1": (UNITS, 1), "b1": (1,)}


@dataclass(frozen=True)
class Problem:
    """One random target: its data as columns, and what the networks on it start from."""

    x: Array
    y: Array
    test_x: Array
    test_y: Array
    nodes: Array  # Lobatto nodes over the range of x
    draws: dict[str, Array]  # standard normal; a protocol scales them into initial weights


class Score(NamedTuple):
    """A trained model's errors; or NaN for both, and the epoch at which it diverged."""

    train_mse: float
    test_mse: float
    diverged_at: int = 0


@dataclass(frozen=True)
class Sweep:
    """The fields of every model's Score, as arrays over (architecture, family, bell, target)."""

    train_mse: Array
    test_mse: Array
    diverged_at: Array


def make_problem(seed: int, family: str, index: int, dtype: str = "float64") -> Problem:
    """Target number `index` of a family. It has a random stream of its own."""
    rng = np.random.default_rng([seed, FAMILIES.index(family), index])
    target = random_target(family, rng, DEGREE)
    training, test = (noisy_sample(target, POINTS, rng, NOISE_VARIANCE) for _ in range(2))
    x, y, test_x, test_y = (values.astype(dtype)[:, np.newaxis] for values in (*training, *test))
    nodes, _ = quadrature_rule("lobatto", UNITS, (x.min(), x.max()))
    draws = {name: rng.standard_normal(shape) for name, shape in SHAPES.items()}
    return Problem(x, y, test_x, test_y, nodes, draws)


def initial_network(
    problem: Problem, protocol: Protocol, architecture: str, bell: str | Activation
) -> Network:
    """A model before training, in the dtype of the problem."""
    bell, dtype = activation(bell, theta=protocol.theta), problem.x.dtype
    if architecture == "qbnn":
        net = qbnn(problem.nodes, bell, dtype=dtype)
    else:
        frozen = ["theta0"] if architecture == "fixed-theta" else []
        net = mlp([1, UNITS, 1], bell, frozen=frozen, seed=0, dtype=dtype)
    for name, draw in problem.draws.items():
        if name not in net.frozen:
            net.params[name][...] = protocol.weight_sd * draw
    return net


def train_and_score(net: Network, problem: Problem, protocol: Protocol, backend: str) -> Score:
    """Train on the full batch with Adam, and measure the errors after the last step."""
    try:
        train(
            net,
            problem.x,
            problem.y,
            optimizer=Adam(LEARNING_RATE),
            epochs=EPOCHS,
            theta_update=protocol.theta_update,
            backend=backend,
        )
    except DivergenceError as error:
        return Score(math.nan, math.nan, error.epoch)
    train_mse, _ = mse(predict(net, problem.x, backend), problem.y)
    test_mse, _ = mse(predict(net, problem.test_x, backend), problem.test_y)
    if not math.isfinite(train_mse + test_mse):
        return Score(math.nan, math.nan, EPOCHS)
    return Score(train_mse, test_mse)


def run_sweep(
    protocol: Protocol,
    *,
    seed: int = 0,
    targets: int = 50,
    bells: Sequence[str | Activation] = PAPER_BELLS,
    dtype: str = "float64",
    backend: str = "auto",
    executor: Executor | None = None,
    progress: str | None = None,
) -> Sweep:
    """Train every architecture with every bell on `targets` targets of each family."""
    work = partial(_score_target, protocol, seed, bells, dtype, backend)
    tasks = list(product(FAMILIES, range(targets)))
    scores = np.array(run_tasks(work, tasks, executor, progress=progress, unit="target"))
    scores = scores.reshape(len(FAMILIES), targets, len(ARCHITECTURES), len(bells), -1)
    train_mse, test_mse, diverged_at = np.einsum("ftabs->safbt", scores)
    return Sweep(train_mse, test_mse, diverged_at.astype(int))


def _score_target(
    protocol: Protocol,
    seed: int,
    bells: Sequence[str | Activation],
    dtype: str,
    backend: str,
    task: tuple[str, int],
) -> list[Score]:
    problem = make_problem(seed, *task, dtype)
    return [
        train_and_score(initial_network(problem, protocol, *model), problem, protocol, backend)
        for model in product(ARCHITECTURES, bells)
    ]

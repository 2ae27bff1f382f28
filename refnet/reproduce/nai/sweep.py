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
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import PAPER_BELLS, Activation, activation
from refnet.approximation.quadrature import quadrature_rule
from refnet.building import mlp
from refnet.data.targets import FAMILIES, noisy_sample, random_target
from refnet.nn.descent import Recipe, Samples
from refnet.nn.losses import mse
from refnet.nn.network import Network, qbnn
from refnet.nn.optimizers import Adam
from refnet.reproduce.protocols import Protocol
from refnet.study.executors import run_tasks
from refnet.training import DivergenceError, pick_trainer, predict, train

if TYPE_CHECKING:
    from refnet.kernels.trainers.one_input import OneInputTrainer

ARCHITECTURES = ("fixed-theta", "trained-theta", "qbnn")
UNITS = 10
POINTS = 1000
DEGREE = 7
NOISE_VARIANCE = 0.04
EPOCHS = 200
LEARNING_RATE = 0.05
SHAPES = {"W0": (1, UNITS), "b0": (UNITS,), "W1": (UNITS, 1), "b1": (1,)}

_NODES, _ = quadrature_rule("lobatto", UNITS)
_TASK_SIZE = 25  # models of one kind that are trained in one task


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
    training, test = (_by_x(*noisy_sample(target, POINTS, rng, NOISE_VARIANCE)) for _ in range(2))
    x, y, test_x, test_y = (values.astype(dtype)[:, np.newaxis] for values in (*training, *test))
    nodes = np.interp(_NODES, (-1, 1), (x.min(), x.max()))
    draws = {name: rng.standard_normal(shape) for name, shape in SHAPES.items()}
    return Problem(x, y, test_x, test_y, nodes, draws)


def _by_x(x: Array, y: Array) -> tuple[Array, Array]:
    """A full batch has no order, and sorted here it need not be sorted for each model's kernel."""
    order = x.argsort()
    return x[order], y[order]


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
    return _started(net, problem, protocol)


def _started(like: Network, problem: Problem, protocol: Protocol) -> Network:
    """A copy of a network, with the initial values for this problem."""
    net = like.copy()
    for name, draw in problem.draws.items():
        net.params[name][...] = protocol.weight_sd * draw
    if "b0" in net.frozen:  # the QBNN
        net.params["W0"][...], net.params["b0"][...] = 1, -problem.nodes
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
            warn=False,
        )
    except DivergenceError as error:
        return Score(math.nan, math.nan, error.epoch)
    train_mse, _ = mse(predict(net, problem.x, backend), problem.y)
    test_mse, _ = mse(predict(net, problem.test_x, backend), problem.test_y)
    return _score(train_mse, test_mse)


def _score(train_mse: float, test_mse: float) -> Score:
    is_finite = math.isfinite(train_mse + test_mse)
    return Score(train_mse, test_mse) if is_finite else Score(math.nan, math.nan, EPOCHS)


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
    problems = [make_problem(seed, f, i, dtype) for f in FAMILIES for i in range(targets)]
    scores = score_models(problems, protocol, bells, backend, executor, progress)
    scores = scores.reshape(len(ARCHITECTURES), len(bells), len(FAMILIES), targets, -1)
    train_mse, test_mse, diverged_at = np.einsum("abfts->safbt", scores)
    return Sweep(train_mse, test_mse, diverged_at.astype(int))


def score_models(
    problems: Sequence[Problem],
    protocol: Protocol,
    bells: Sequence[str | Activation],
    backend: str = "auto",
    executor: Executor | None = None,
    progress: str | None = None,
) -> Array:
    """Every model's Score, as an array over (architecture, bell, problem, field)."""
    size = math.ceil(len(problems) / math.ceil(len(problems) / _TASK_SIZE))  # even, for the cores
    groups = [problems[i : i + size] for i in range(0, len(problems), size)]
    work = partial(_score_group, protocol, backend)
    scores = run_tasks(work, product(ARCHITECTURES, bells, groups), executor, progress=progress)
    return np.concatenate(scores).reshape(len(ARCHITECTURES), len(bells), len(problems), -1)


def _score_group(
    protocol: Protocol, backend: str, task: tuple[str, str | Activation, Sequence[Problem]]
) -> list[Score]:
    architecture, bell, problems = task
    first = initial_network(problems[0], protocol, architecture, bell)
    nets = [_started(first, problem, protocol) for problem in problems]
    runs = [
        (net, Samples(p.x, p.y), Samples(p.test_x, p.test_y))
        for net, p in zip(nets, problems, strict=True)
    ]
    recipe = Recipe(mse, Adam(LEARNING_RATE), POINTS, protocol.theta_update == "direct")
    trainer, backend = pick_trainer(first, runs[0][1], recipe, backend)
    if backend == "numpy":
        pairs = zip(nets, problems, strict=True)
        return [train_and_score(net, problem, protocol, backend) for net, problem in pairs]
    # The same, in one call: a call of `train` for each would cost as much as the training.
    losses, test_losses = cast("OneInputTrainer", trainer).train_each(runs, recipe, EPOCHS)
    trainer.close()
    return list(map(_score_from_losses, losses, test_losses.tolist()))


def _score_from_losses(losses: Array, test_mse: float) -> Score:
    is_finite = np.isfinite(losses[:EPOCHS])
    if is_finite.all():
        return _score(float(losses[EPOCHS]), test_mse)
    return Score(math.nan, math.nan, int(is_finite.argmin()) + 1)

"""Repeated cross-validation: the folds, and one candidate's run on one of them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from refnet._support.arrays import Array
from refnet.model import Model
from refnet.model.dataset import Dataset
from refnet.model.designs import Design
from refnet.model.fitted import scores
from refnet.model.preparation import prepare
from refnet.model.tuning import Schedule, Search, tune
from refnet.nn.network import Network
from refnet.study.baselines import LINEAR, constant_baseline, linear_baseline
from refnet.training import DivergenceError


@dataclass(frozen=True)
class Fold:
    """The rows to test on, and the seed of everything that is trained on the others."""

    test_rows: Array
    seed: int


def make_folds(data: Dataset, folds: int, repeats: int, rng: np.random.Generator) -> list[Fold]:
    """In each repeat every row is tested once, and each class is spread evenly over the folds."""
    made = []
    for _ in range(repeats):
        order = data.shuffled_rows(rng)
        made += [Fold(np.sort(order[i::folds]), int(rng.integers(2**63))) for i in range(folds)]
    return made


@dataclass(frozen=True)
class Task:
    """One candidate, or a baseline by name, on one fold."""

    candidate: Design | str
    data: Dataset
    fold: Fold
    schedule: Schedule


@dataclass(frozen=True)
class Outcome:
    """How a task went. If it `failed`, the model and its scores are the constant baseline's."""

    model: Model
    score: float
    accuracy: float | None
    search: Search | None = None
    diverged_runs: int = 0
    failed: bool = False


def run_fold(task: Task) -> Outcome:
    """Fit on the training rows alone, scaling and search included; then score the test rows."""
    training, test = task.data.without(task.fold.test_rows)
    prepared = prepare(training)
    scaled = prepared.data
    seed, schedule = task.fold.seed, task.schedule

    def tested(net: Network, backend: str = "numpy") -> Outcome:
        model = prepared.model(net)
        return Outcome(model, *scores(model.outputs(test, backend), test))

    if not isinstance(task.candidate, Design):
        is_linear = task.candidate == LINEAR
        return tested(linear_baseline(scaled, seed) if is_linear else constant_baseline(scaled))
    try:
        net, search = tune(task.candidate, scaled, schedule, seed)
    except DivergenceError:
        diverged = len(schedule.learning_rates)
    else:
        outcome, diverged = tested(net, schedule.backend), search.diverged
        if math.isfinite(outcome.score):
            return replace(outcome, search=search, diverged_runs=diverged)
    return replace(tested(constant_baseline(scaled)), diverged_runs=diverged, failed=True)

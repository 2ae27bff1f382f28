"""Repeated cross-validation: the folds, and one candidate's run on one of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from refnet._support.arrays import Array
from refnet._support.notices import notice
from refnet.model.baselines import constant_baseline, linear_baseline
from refnet.model.dataset import Dataset
from refnet.model.designs import Design
from refnet.model.fitted import scores
from refnet.model.preparation import prepare
from refnet.model.schedule import Schedule
from refnet.model.tuning import tune
from refnet.nn.network import Network
from refnet.study.baselines import LINEAR
from refnet.training import DivergenceError

MOST_DOTS, MOST_CORNERS = 5000, 50  # the rows and classes that a picture of the fit can show


@dataclass(frozen=True)
class Fold:
    """The rows to test on, and the seed of everything that is trained on the others.

    Only the first repeat is drawn: its learning curves, and the outputs for its `shown_rows`.
    """

    test_rows: Array
    seed: int
    is_drawn: bool
    shown_rows: Array


def make_folds(data: Dataset, folds: int, repeats: int, rng: np.random.Generator) -> list[Fold]:
    """In each repeat every row is tested once. Classes are spread evenly, and groups kept whole."""
    made, step = [], math.ceil(len(data) / MOST_DOTS)
    for repeat in range(repeats):
        for rows in data.deal(folds, rng):
            shown = rows[::step] if repeat == 0 and data.outputs <= MOST_CORNERS else rows[:0]
            made.append(Fold(rows, int(rng.integers(2**63)), repeat == 0, shown))
    return made


@dataclass(frozen=True)
class Trial:
    """All that the fits of one comparison share. If `balanced`, the classes weigh the same."""

    data: Dataset
    folds: Sequence[Fold]
    schedule: Schedule
    balanced: bool = False

    @property
    def grid(self) -> Array | None:
        """Where to draw a fitted curve, if this is a regression on one number."""
        data = self.data
        if data.classes or data.levels or len(data.inputs) > 1:
            return None
        return np.linspace(np.nanmin(data.x), np.nanmax(data.x), 400)


@dataclass(frozen=True)
class Task:
    """One candidate, or a baseline by name, on the fold of this number."""

    candidate: Design | str
    fold: int


@dataclass(frozen=True)
class FoldResult:
    """How a task went, in plain numbers. If it `failed`, the scores are the constant baseline's.

    Attributes:
        shown: the outputs for the fold's `shown_rows`, or along the trial's `grid`.
        checks: the epochs, training loss and held-out loss at each check of the chosen run.
    """

    score: float
    accuracy: float | None = None
    shown: Sequence[Sequence[float]] = ()
    learning_rate: float | None = None
    weight_decay: float | None = None
    epochs: int | None = None
    checks: Sequence[Sequence[float]] = ()
    diverged_runs: int = 0
    failed: bool = False


def run_fold(task: Task, trial: Trial) -> FoldResult:
    """Learn everything from the training rows alone, the columns too; then score the test rows."""
    fold, schedule = trial.folds[task.fold], trial.schedule
    training, test = trial.data.without(fold.test_rows)
    if trial.balanced:
        totals = np.bincount(training.y, training.shares)
        training = replace(training, weights=training.shares / totals[training.y])
    prepared = prepare(training)

    def tested(net: Network, backend: str = "numpy") -> FoldResult:
        model = prepared.model(net)
        outputs = model.outputs(test, backend)
        shown = outputs[np.searchsorted(fold.test_rows, fold.shown_rows)]
        if len(shown) and trial.grid is not None:
            shown = model.outputs(trial.grid)
        return FoldResult(*scores(outputs, test), shown.tolist())

    if task.candidate == LINEAR:
        return tested(linear_baseline(prepared.data, fold.seed))
    if not isinstance(task.candidate, Design):
        return tested(constant_baseline(prepared.data))
    try:
        net, search = tune(task.candidate, prepared.data, schedule, fold.seed, fold.is_drawn)
    except DivergenceError:
        diverged = len(schedule.learning_rates)
    else:
        result, diverged = tested(net, schedule.backend), search.diverged
        if search.stall:
            notice(f"with {task.candidate.activation.name}, {search.stall}")
        if math.isfinite(result.score):
            curve = search.curve if fold.is_drawn else ()
            return replace(
                result,
                learning_rate=search.chosen.rate,
                weight_decay=search.chosen.decay,
                epochs=search.chosen.epochs,
                checks=[[c.epochs, c.training_loss, c.holdout_loss] for c in curve],
                diverged_runs=diverged,
            )
    return replace(tested(constant_baseline(prepared.data)), diverged_runs=diverged, failed=True)

"""Which activation is best for these data? Repeated cross-validation, with honest statistics."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from refnet._support.arrays import whole_number
from refnet.activations import Activation
from refnet.model.dataset import Dataset, make_dataset
from refnet.model.designs import HIDDEN, Design, layer_sizes
from refnet.model.scaling import Scaling
from refnet.model.tuning import BATCH_SIZE, HOLDOUT, LEARNING_RATES, Schedule
from refnet.study import report
from refnet.study.baselines import BASELINES
from refnet.study.candidates import activation_label, candidates
from refnet.study.executors import run_tasks
from refnet.study.folds import Task, make_folds, run_fold
from refnet.study.notices import data_notices, task_notice
from refnet.study.ranking import Entry, judge, rank
from refnet.study.record import Record

FOLDS, REPEATS = 5, 3
MAX_ROWS = 20_000


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What `refnet.compare` returns. Printing it shows the ranking and the verdict."""

    _record: Record

    @property
    def ranking(self) -> tuple[Entry, ...]:
        """The networks and the two baselines, best first."""
        return self._record.ranking

    @property
    def winner(self) -> str | None:
        """The name of the network that clearly beats the rest, if one does."""
        return self._record.winner

    @property
    def verdict(self) -> str:
        """Who won, or why nobody did, in a sentence."""
        return self._record.verdict

    @property
    def notices(self) -> tuple[str, ...]:
        """The task, and anything about the data that bears on the result."""
        return self._record.notices

    @property
    def scores(self) -> dict[str, list[float]]:
        """Each candidate's test RMSE or log loss on each fold."""
        return {name: [o.score for o in folds] for name, folds in self._record.outcomes.items()}

    def write(self, folder: str | os.PathLike[str], description: str = "") -> None:
        """Write results.json and index.html. `description` says where the data came from."""
        report.write(self._record, folder, description)

    def __repr__(self) -> str:
        return report.as_text(self._record)


def compare(
    x: ArrayLike,
    y: ArrayLike,
    activations: str | Activation | Sequence[str | Activation] | None = None,
    *,
    task: str | None = None,
    architectures: str | Sequence[str] | None = None,
    hidden: int | Sequence[int] = HIDDEN,
    learning_rates: float | Sequence[float] = LEARNING_RATES,
    epochs: int | None = None,
    batch_size: int = BATCH_SIZE,
    folds: int = FOLDS,
    repeats: int = REPEATS,
    max_rows: int = MAX_ROWS,
    inputs: Sequence[str] | None = None,
    target: str | None = None,
    seed: int = 0,
    dtype: DTypeLike = "float64",
    backend: str = "auto",
    executor: Executor | None = None,
    progress: bool = False,
) -> Comparison:
    """Rank activations, and a constant and a linear baseline, by their error on unseen rows.

    Every candidate meets the same folds and seeds, and is fitted on each as by `refnet.fit`.

    Args:
        activations: names or instances; by default five plain activations and three bells.
        architectures: any of "mlp", "fixed-theta" and "qbnn"; by default all that apply.
        folds, repeats: the rows are dealt into `folds` parts, `repeats` times over.
        max_rows: a longer table is compared on a random sample of this many rows.
        executor: where the folds run; by default on a thread for each core.
        progress: show a progress bar.

    The other arguments are those of `refnet.fit`.
    """
    folds, repeats = whole_number(folds, "folds", 2), whole_number(repeats, "repeats")
    fewest_rows, seed = max(10, 2 * folds), whole_number(seed, "seed", 0)
    rng = np.random.default_rng(seed)
    data = make_dataset(x, y, task, inputs, target)
    notices = [task_notice(data, inferred=task is None)]
    if len(data) > whole_number(max_rows, "max_rows", fewest_rows):
        notices.append(
            f"A random {max_rows:,} of the {len(data):,} rows are used (--max-rows sets this)."
        )
        _, data = data.split(max_rows, rng)
    _require_something_to_learn(data, folds, fewest_rows)
    notices += data_notices(data, folds)

    designs = candidates(activations, architectures, layer_sizes(hidden, data), len(data.inputs))
    training_rows = len(data) - len(data) // folds
    schedule = Schedule.checked(
        training_rows, learning_rates, epochs, batch_size, HOLDOUT, dtype, backend
    )
    splits = make_folds(data, folds, repeats, rng)
    entrants: Mapping[str, Design | str] = {**designs, **{name: name for name in BASELINES}}
    tasks = [
        Task(entrant, data, fold, schedule) for fold in splits for entrant in entrants.values()
    ]
    done = run_tasks(
        run_fold, tasks, executor, progress="comparing" if progress else None, unit="fit"
    )
    outcomes = {name: done[i :: len(entrants)] for i, name in enumerate(entrants)}

    ranking = rank(outcomes, test_share=1 / (folds - 1))
    labels = {name: activation_label(design.activation) for name, design in designs.items()}
    winner, verdict = judge(ranking, labels)
    record = Record(
        data,
        designs,
        schedule,
        seed,
        repeats,
        splits,
        outcomes,
        ranking,
        winner,
        verdict,
        (*notices,),
    )
    return Comparison(record)


def _require_something_to_learn(data: Dataset, folds: int, fewest_rows: int) -> None:
    if len(data) < fewest_rows:
        raise ValueError(f"{folds} folds need at least {fewest_rows} rows, not {len(data)}")
    if not Scaling.of(data.y[:, None]).spread.any():
        raise ValueError(f"the target {data.target!r} is the same in every row")
    if not Scaling.of(data.x).spread.any():
        raise ValueError("every input is constant, so there is nothing to predict from")

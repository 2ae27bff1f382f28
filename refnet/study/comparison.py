"""Which activation is best for these data? Repeated cross-validation, with honest statistics."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from refnet._support.arrays import choice, whole_number
from refnet._support.limits import within_limit
from refnet._support.wording import counted
from refnet.activations import Activation
from refnet.building import INITS, Init
from refnet.model.dataset import ClassWeight, Dataset, make_dataset
from refnet.model.designs import Design, layer_sizes
from refnet.model.frames import TableLike
from refnet.model.holdout import HOLDOUT
from refnet.model.preparation import prepare
from refnet.model.scaling import Scaling
from refnet.model.schedule import Schedule
from refnet.study import report
from refnet.study.baselines import BASELINES
from refnet.study.candidates import activations_of, candidates
from refnet.study.checkpoint import Checkpoint
from refnet.study.executors import run_tasks
from refnet.study.folds import FoldResult, Task, Trial, make_folds, run_fold
from refnet.study.notices import constant_inputs, data_notices, task_notice
from refnet.study.ranking import Entry, judge, rank
from refnet.study.record import Record

FOLDS, REPEATS = 5, 3
MAX_ROWS = 20_000


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What `refnet.compare` returns. Printing it shows the ranking and the verdict.

    >>> x = np.linspace(-1, 1, 60)
    >>> comparison = compare(x, np.abs(x), "relu", epochs=100, repeats=1, backend="numpy")
    >>> comparison.ranking[0].name, len(comparison.scores["relu"])
    ('relu', 5)
    """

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
    def activations(self) -> dict[str, str]:
        """For each network, the name of its activation. A bell has several networks."""
        return activations_of(self._record.designs)

    @property
    def metric(self) -> str:
        """What the scores are: "RMSE" or "log loss"."""
        return self._record.metric

    @property
    def scores(self) -> dict[str, list[float]]:
        """Each candidate's test RMSE or log loss on each fold."""
        return {name: [r.score for r in folds] for name, folds in self._record.fold_results.items()}

    def write(
        self, folder: str | os.PathLike[str], description: str = "", *, force: bool = False
    ) -> None:
        """Write results.json and index.html. `description` says where the data came from.

        Files of those names that are not from a comparison are replaced only with `force`.
        """
        report.write(self._record, folder, description, force)

    def summary(self, notices: bool = True) -> str:
        """The notices unless they are declined, the ranking, and the verdict."""
        return report.as_text(self._record, notices)

    def __repr__(self) -> str:
        return self.summary()


def compare(
    x: TableLike,
    y: ArrayLike,
    activations: str | Activation | Sequence[str | Activation] | None = None,
    *,
    task: str | None = None,
    architectures: str | Sequence[str] | None = None,
    hidden: int | Sequence[int] | None = None,
    init: Init = None,
    train: Iterable[str] = (),
    learning_rates: float | Sequence[float] | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    folds: int = FOLDS,
    repeats: int = REPEATS,
    max_rows: int = MAX_ROWS,
    inputs: Sequence[str] | None = None,
    target: str | Sequence[str] | None = None,
    categories: Iterable[str | int] | None = None,
    sample_weight: ArrayLike | None = None,
    class_weight: ClassWeight = None,
    groups: ArrayLike | None = None,
    seed: int = 0,
    dtype: DTypeLike | None = None,
    backend: str = "auto",
    executor: Executor | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: bool = False,
    notify: Callable[[str], object] | None = None,
) -> Comparison:
    """Rank activations, and a constant and a linear baseline, by their error on unseen rows.

    Every candidate meets the same folds and seeds, and is fitted on each as by `refnet.fit` with
    `hidden` given: one network, by default of 16 to 64 units, and not an average of several.

    Args:
        x, y, task, inputs, target, categories: the table, as for `refnet.fit`.
        hidden, init, learning_rates, epochs, batch_size, seed, dtype, backend: as for `refnet.fit`.
        activations: names or instances; by default five plain activations and three bells.
        architectures: any of "mlp", "fixed-theta" and "qbnn"; by default all that apply.
        train: parameters to train in each activation that has them, such as ["beta"].
        folds, repeats: the rows are dealt into `folds` parts, `repeats` times over.
        max_rows: a longer table is compared on a random sample of this many rows.
        sample_weight, class_weight: they weigh the test scores as well as the training.
        groups: a label for each row. Rows with the same one stay within one fold.
        executor: where the folds run, such as a Dask client; by default a thread for each core.
        checkpoint: a file that keeps each finished fit. The same call goes on from them.
        progress: show a progress bar.
        notify: is given each of the result's `notices` before the training starts.

    >>> x = np.linspace(-1, 1, 60)
    >>> compare(x, np.abs(x), ["linear", "relu"], epochs=100, repeats=1, backend="numpy").winner
    'relu'
    """
    folds, repeats = whole_number(folds, "folds", 2), whole_number(repeats, "repeats")
    within_limit(folds * repeats, "folds", "folds × repeats makes", "use fewer")
    if callable(init) and checkpoint is not None:
        raise ValueError("a checkpoint cannot tell when a function given as init has been edited")
    if init is not None and not callable(init):
        choice(init, INITS, "init")
    fewest_rows, seed = max(10, 2 * folds), whole_number(seed, "seed", 0)
    rng = np.random.default_rng(seed)
    data = make_dataset(
        x, y, task, inputs, target,
        categories=categories, groups=groups,
        sample_weight=sample_weight, class_weight=class_weight,
    )  # fmt: skip
    if len(data.targets) > 1:
        raise ValueError(f"a comparison has one target, not {data.target}; compare each in turn")
    notices = [task_notice(data), *data.notices]
    if len(data) > whole_number(max_rows, "max_rows", fewest_rows):
        notices.append(
            f"A random {max_rows:,} of the {len(data):,} rows are used (--max-rows sets this)."
        )
        evenly_spaced = (2 * np.arange(max_rows) + 1) * len(data) // (2 * max_rows)
        data = data.take(data.shuffled_rows(rng)[evenly_spaced])
    _require_something_to_learn(data, folds, fewest_rows)
    if data.group_count == folds and repeats > 1:
        notices.append("There is a group for each fold, so they are dealt only once.")
        repeats = 1

    whole = prepare(data)  # only to say what each fold will do, and to refuse what is too large
    notices += [*whole.notices, *data_notices(data, folds)]
    features = len(whole.data.inputs) + (len(whole.data.inputs) == 1 and bool(data.levels))
    del whole
    sizes = layer_sizes(hidden, data)
    entered = candidates(activations, architectures, sizes, features, train)
    designs = {name: replace(design, init=init) for name, design in entered.items()}
    training_rows = len(data) - len(data) // folds
    schedule = Schedule.checked(
        training_rows, learning_rates, epochs, batch_size, HOLDOUT, dtype, backend, depth=len(sizes)
    )
    trial = Trial(
        data, make_folds(data, folds, repeats, rng), schedule, isinstance(class_weight, str)
    )
    notify = notify or (lambda text: None)
    for text in notices:
        notify(text)

    entrants: dict[str, Design | str] = {**designs, **{name: name for name in BASELINES}}
    tasks = [Task(entrant, i) for i in range(len(trial.folds)) for entrant in entrants.values()]
    done = _run(tasks, trial, executor, checkpoint, progress, notify)
    fold_results = {name: done[i :: len(entrants)] for i, name in enumerate(entrants)}
    ranking = rank(fold_results, test_share=1 / (folds - 1), units=data.group_count)
    winner, verdict = judge(ranking, activations_of(designs))
    return Comparison(
        Record(
            trial, designs, seed, repeats, fold_results, ranking, winner, verdict, tuple(notices)
        )
    )


def _run(
    tasks: Sequence[Task],
    trial: Trial,
    executor: Executor | None,
    path: str | os.PathLike[str] | None,
    progress: bool,
    notify: Callable[[str], object],
) -> list[FoldResult]:
    """Each task's result: from the checkpoint at `path` if it is there, and else by a fit."""
    saved = None if path is None else Checkpoint(path, trial, tasks)
    done = dict(saved.found) if saved else {}
    if saved and saved.others:
        stale = counted(saved.others, "fit")
        notify(f"Not using {stale} in {path} of other data, settings or activations.")
    if done:
        notify(f"Going on from {len(done):,} of {len(tasks):,} fits, which {path} has kept.")
    numbers = [number for number in range(len(tasks)) if number not in done]

    def keep(place: int, result: FoldResult) -> None:
        done[numbers[place]] = result
        if saved:
            saved.keep(numbers[place], result)

    if rest := [tasks[number] for number in numbers]:
        label = "comparing" if progress else None
        run_tasks(run_fold, rest, executor, shared=(trial,), keep=keep, progress=label, unit="fit")
    return [done[number] for number in range(len(tasks))]


def _require_something_to_learn(data: Dataset, folds: int, fewest_rows: int) -> None:
    if len(data) < fewest_rows:
        raise ValueError(f"{folds} folds need at least {fewest_rows} rows, not {len(data)}")
    if (count := data.group_count) < folds:
        raise ValueError(f"{folds} folds need at least {folds} groups, not {count}; see --folds")
    if not Scaling.of(data.y[:, None]).spread.any():
        raise ValueError(f"the target {data.target!r} is the same in every row")
    if len(constant_inputs(data)) == len(data.inputs):
        raise ValueError("every input is constant, so there is nothing to predict from")

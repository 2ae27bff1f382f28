"""Choosing the learning rate and the number of epochs on rows held out of the training data."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from refnet.arrays import choice, float_dtype, positive_number, whole_number
from refnet.losses import LOSSES
from refnet.model.dataset import Dataset
from refnet.network import Network
from refnet.optimizers import Adam
from refnet.training import BACKENDS, DivergenceError, History, predict, train

LEARNING_RATES = (0.003, 0.015, 0.075)
BATCH_SIZE = 128
HOLDOUT = 0.2

# By default a run takes about this many steps, so that its cost hardly depends on the rows.
STEPS = 2000
FEWEST_EPOCHS = 20
CHECKS = 20  # how often in a run the held-out rows are scored


@dataclass(frozen=True)
class Schedule:
    """The rates to try, the most epochs to train for, and the share of rows that judges them."""

    learning_rates: tuple[float, ...]
    epochs: int
    batch_size: int
    holdout: float
    dtype: str
    backend: str

    @classmethod
    def checked(
        cls,
        rows: int,
        learning_rates: float | Sequence[float],
        epochs: int | None,
        batch_size: int,
        holdout: float,
        dtype: DTypeLike,
        backend: str,
    ) -> Self:
        """The schedule for a caller's arguments and a training set of `rows`."""
        given = np.atleast_1d(np.array(learning_rates, dtype=object))
        rates = tuple(dict.fromkeys(positive_number(rate, "a learning rate") for rate in given))
        if not rates:
            raise ValueError("learning_rates is empty")
        if not isinstance(holdout, Real) or not 0 <= holdout <= 0.5:
            raise ValueError(f"holdout must be a share between 0 and 0.5, not {holdout!r}")
        batch_size = whole_number(batch_size, "batch_size")
        if epochs is None:
            batches = math.ceil(rows * (1 - holdout) / batch_size)
            epochs = CHECKS * max(round(STEPS / batches / CHECKS), FEWEST_EPOCHS // CHECKS)
        epochs, backend = whole_number(epochs, "epochs"), choice(backend, BACKENDS, "backend")
        return cls(rates, epochs, batch_size, float(holdout), float_dtype(dtype).name, backend)

    def run(
        self,
        net: Network,
        data: Dataset,
        rate: float,
        epochs: int,
        seed: int,
        callback: Callable[[int, Network], None] | None = None,
    ) -> History:
        """Train `net` with Adam, in batches of even size: a last one of a few rows is noisy."""
        batches = math.ceil(len(data) / self.batch_size)
        return train(
            net,
            data.x,
            data.y,
            loss=data.loss,
            optimizer=Adam(rate),
            epochs=epochs,
            batch_size=math.ceil(len(data) / batches),
            backend=self.backend,
            seed=seed,
            callback=callback,
            every=math.ceil(self.epochs / CHECKS),
        )


@dataclass
class Trial:
    """One run at one rate: its losses at each check, and the network at the best of them."""

    rate: float
    best: Network
    epochs: list[int] = field(default_factory=list)
    training_loss: list[float] = field(default_factory=list)
    holdout_loss: list[float] = field(default_factory=list)

    @property
    def best_epoch(self) -> int:
        return self.epochs[int(np.argmin(self.holdout_loss))]


@dataclass(frozen=True)
class Tuned:
    """The final network, the trial that set its rate and epochs, and how many runs diverged."""

    network: Network
    trial: Trial
    diverged: int


def tune(start: Network, data: Dataset, schedule: Schedule, seed: int) -> Tuned:
    """Try each rate from `start` on most of `data`; repeat the best run on all of it.

    Raises DivergenceError if every rate diverges.
    """
    kept, held = hold_out(data, schedule.holdout, seed)
    trials, failures = [], []
    for rate in schedule.learning_rates:
        try:
            trials.append(_try_rate(start, kept, held, schedule, rate, seed))
        except DivergenceError as error:
            failures.append(error)
    if not trials:
        raise failures[0]
    trial = min(trials, key=lambda trial: min(trial.holdout_loss))
    if held is kept:
        return Tuned(trial.best, trial, len(failures))

    refitted = start.copy()
    try:
        schedule.run(refitted, data, trial.rate, trial.best_epoch, seed)
    except DivergenceError:
        return Tuned(trial.best, trial, len(failures) + 1)
    # The second run can stop on a spike of the loss, or in a worse valley than the first.
    final = min(refitted, trial.best, key=lambda net: loss_on(net, data, schedule.backend))
    return Tuned(final, trial, len(failures))


def hold_out(data: Dataset, share: float, seed: int) -> tuple[Dataset, Dataset]:
    """Rows to train on and rows to judge by. With no row to spare, both are all of `data`."""
    count = int(share * len(data))
    return data.split(count, np.random.default_rng(seed)) if count else (data, data)


def loss_on(net: Network, data: Dataset, backend: str) -> float:
    """The loss on standardised data; infinite rather than NaN, so that it can be ranked."""
    with np.errstate(all="ignore"):
        outputs = predict(net, data.x, backend).astype(np.float64)
        value, _ = LOSSES[data.loss](outputs, data.y[:, None] if data.classes is None else data.y)
    return value if math.isfinite(value) else math.inf


def _try_rate(
    start: Network, kept: Dataset, held: Dataset, schedule: Schedule, rate: float, seed: int
) -> Trial:
    trial = Trial(rate, start)

    def check(epoch: int, net: Network) -> None:
        loss = loss_on(net, held, schedule.backend)
        if loss < min(trial.holdout_loss, default=math.inf):
            trial.best = net.copy()
        trial.epochs.append(epoch)
        trial.holdout_loss.append(loss)

    history = schedule.run(start.copy(), kept, rate, schedule.epochs, seed, check)
    if trial.best is start:
        raise DivergenceError(trial.epochs[0], history)
    trial.training_loss = [float(history.loss[epoch - 1]) for epoch in trial.epochs]
    return trial

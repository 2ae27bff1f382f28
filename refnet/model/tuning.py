"""Choosing the learning rate and the number of epochs on rows held out of the training data."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from refnet._support.arrays import choice, float_dtype, positive_number, whole_number
from refnet.model.designs import Design
from refnet.model.fitted import outputs_of, scores
from refnet.model.limits import within_limit
from refnet.model.rows import Dataset
from refnet.nn.network import Network
from refnet.nn.optimizers import Adam
from refnet.training import BACKENDS, DivergenceError, History, train

LEARNING_RATES = (0.003, 0.015, 0.075)
BATCH_SIZE = 128
HOLDOUT = 0.2

# By default a run takes about this many steps, so that its cost hardly depends on the rows.
STEPS = 2000
CHECKS = 20  # how often in a run the held-out rows are scored, and so the fewest epochs


@dataclass(frozen=True)
class Schedule:
    """The rates to try, the most epochs to train for, and the share of rows that judges them."""

    learning_rates: tuple[float, ...]
    epochs: int
    batch_size: int
    holdout: float
    dtype: str
    backend: str
    given: tuple[str, ...] = ()  # the settings that the caller chose

    @classmethod
    def checked(
        cls,
        rows: int,
        learning_rates: float | Sequence[float] | None,
        epochs: int | None,
        batch_size: int | None,
        holdout: float,
        dtype: DTypeLike | None,
        backend: str,
    ) -> Self:
        """The schedule for a caller's arguments and a training set of `rows`."""
        settings = {
            "learning_rates": learning_rates,
            "epochs": epochs,
            "batch_size": batch_size,
            "dtype": dtype,
        }
        given = tuple(name for name, value in settings.items() if value is not None)
        listed = np.array(LEARNING_RATES if learning_rates is None else learning_rates, object)
        rates = tuple(
            dict.fromkeys(positive_number(rate, "a learning rate") for rate in listed.ravel())
        )
        if not rates:
            raise ValueError("learning_rates is empty")
        if not isinstance(holdout, Real) or not 0 <= holdout <= 0.5:
            raise ValueError(f"holdout must be a share between 0 and 0.5, not {holdout!r}")
        batch_size = whole_number(BATCH_SIZE if batch_size is None else batch_size, "batch_size")
        if epochs is None:
            batches = math.ceil(rows * (1 - holdout) / batch_size)
            epochs = CHECKS * max(round(STEPS / batches / CHECKS), 1)
        epochs, backend = whole_number(epochs, "epochs"), choice(backend, BACKENDS, "backend")
        within_limit(epochs, "epochs", "that is", "use fewer")
        dtype = float_dtype("float64" if dtype is None else dtype).name
        return cls(rates, epochs, batch_size, float(holdout), dtype, backend, given)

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
            sample_weight=data.weights,
            optimizer=Adam(rate),
            epochs=epochs,
            batch_size=math.ceil(len(data) / batches),
            backend=self.backend,
            seed=seed,
            callback=callback,
            every=math.ceil(self.epochs / CHECKS),
        )


@dataclass(frozen=True)
class Check:
    """The losses after some epochs at some rate."""

    rate: float
    epochs: int
    training_loss: float
    holdout_loss: float


@dataclass(frozen=True)
class Search:
    """The check that was chosen, all the checks at its rate, and how many runs diverged."""

    chosen: Check
    curve: tuple[Check, ...]
    diverged: int


def tune(design: Design, data: Dataset, schedule: Schedule, seed: int) -> tuple[Network, Search]:
    """Try each rate from `start` on most of `data`; repeat the chosen run on all of it.

    Raises DivergenceError if every rate diverges.
    """
    start = design.build(data, seed, schedule.dtype)
    kept, held = hold_out(data, schedule.holdout, seed)
    networks: dict[Check, Network] = {}
    failures = []
    for rate in schedule.learning_rates:
        try:
            networks |= _try_rate(start, kept, held, schedule, rate, seed)
        except DivergenceError as error:
            failures.append(error)
    if not networks:
        raise failures[0]

    if held is kept:
        chosen = min(networks, key=lambda check: check.holdout_loss)
        final = networks[chosen]
    else:
        chosen = gentlest_good_check(networks, held)
        final = start.copy()
        try:
            schedule.run(final, data, chosen.rate, chosen.epochs, seed)
        except DivergenceError as error:
            failures.append(error)
        # The second run can also stop on a spike of the loss, or in a worse valley than the first.
        final = min(final, networks[chosen], key=lambda net: loss_on(net, data, schedule.backend))
    curve = tuple(check for check in networks if check.rate == chosen.rate)
    return final, Search(chosen, curve, len(failures))


def gentlest_good_check(checks: Collection[Check], held: Dataset) -> Check:
    """Of the checks that n held-out rows cannot tell from the best, the least trained.

    The very lowest of many noisy losses is often an overfitted network that was lucky. A mean of
    n losses is uncertain by about loss/√n. And when all n rows are classified rightly, ever more
    certainty lowers their log loss for nothing, so a total gain of less than ½ does not count.
    """
    best, n = min(check.holdout_loss for check in checks), len(held)
    slack = best / math.sqrt(n) + (0 if held.classes is None else 0.5 / n)
    good = [check for check in checks if check.holdout_loss <= best + slack]
    return min(good, key=lambda check: check.rate * check.epochs)


def hold_out(data: Dataset, share: float, seed: int) -> tuple[Dataset, Dataset]:
    """Rows to train on and rows to judge by. With no row to spare, both are all of `data`."""
    count = int(share * len(data))
    is_divisible = count and (data.groups is None or np.ptp(data.groups))
    return data.split(count, np.random.default_rng(seed)) if is_divisible else (data, data)


def loss_on(net: Network, data: Dataset, backend: str) -> float:
    """The loss on standardised data; infinite rather than NaN, so that it can be ranked."""
    with np.errstate(all="ignore"):
        score, _ = scores(outputs_of(net, data.x, backend), data)
    value = score if data.classes else score * score
    return value if math.isfinite(value) else math.inf


def _try_rate(
    start: Network, kept: Dataset, held: Dataset, schedule: Schedule, rate: float, seed: int
) -> dict[Check, Network]:
    """One run: each check, and the network as it was then."""
    snapshots: dict[int, Network] = {}

    def keep(epochs: int, net: Network) -> None:
        snapshots[epochs] = net.copy()

    history = schedule.run(start.copy(), kept, rate, schedule.epochs, seed, keep)
    networks = {}
    for epochs, net in snapshots.items():
        holdout_loss = loss_on(net, held, schedule.backend)
        if holdout_loss == math.inf:
            raise DivergenceError(epochs, history)
        networks[Check(rate, epochs, float(history.loss[epochs - 1]), holdout_loss)] = net
    return networks

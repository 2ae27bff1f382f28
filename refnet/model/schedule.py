"""How long and how hard Adam trains: a caller's settings, and defaults that suit the rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from refnet._support.arrays import choice, float_dtype, positive_number, whole_number
from refnet._support.limits import within_limit
from refnet.building import MOST_UNSHAPED
from refnet.model.rows import Dataset
from refnet.nn.losses import Loss
from refnet.nn.network import Network
from refnet.nn.optimizers import Adam
from refnet.training import BACKENDS, History, train

LEARNING_RATES = (0.02,)
DEEP_RATES = (0.02, 0.004, 0.0008)  # the size of a shaped start's weights depends on the activation
FAST_RATE = 0.08  # tried too where the least decay does best: sharp detail needs large weights
SLOW_RATES = (0.003, 0.0001)  # for a start that already has such detail
CHECKS = 10  # how often a run is looked at, and so the fewest epochs that it has by default
MOST_WORK = 4e10  # weights × rows × epochs in a run of default length


class Decay(NamedTuple):
    """A weight decay, and the share of the most epochs that a network needs to settle under it."""

    strength: float
    length: float


# From tables that are mostly noise to tables that have none.
DECAYS = (
    *(Decay(8.0, 0.17), Decay(2.5, 0.23), Decay(0.8, 0.33)),
    *(Decay(0.25, 0.47), Decay(0.07, 0.67), Decay(0.01, 1.0)),
)
NO_DECAY = Decay(0.0, 1.0)


@dataclass(frozen=True)
class Schedule:
    """The rates to try, the most epochs to train for, and the share of rows that is held out."""

    learning_rates: tuple[float, ...]
    epochs: int
    batch_size: int
    holdout: float
    dtype: str
    backend: str
    given: tuple[str, ...] = ()  # the settings that the caller chose
    depth: int = 1  # the hidden layers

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
        depth: int = 1,
    ) -> Self:
        """The schedule for a caller's arguments and a training set of `rows`."""
        names = ("learning_rates", "epochs", "batch_size", "dtype")
        values = (learning_rates, epochs, batch_size, dtype)
        given = tuple(name for name, value in zip(names, values, strict=True) if value is not None)
        if learning_rates is None:
            usual = DEEP_RATES if depth > MOST_UNSHAPED else LEARNING_RATES
            learning_rates = [_for_depth(rate, depth) for rate in usual]
        listed = np.array(learning_rates, object)
        rates = tuple(dict.fromkeys(positive_number(r, "a learning rate") for r in listed.flat))
        if not rates:
            raise ValueError("learning_rates is empty")
        if not isinstance(holdout, Real) or not 0 <= holdout <= 0.5:
            raise ValueError(f"holdout must be a share between 0 and 0.5, not {holdout!r}")
        kept = rows * (1 - holdout)
        if batch_size is None:
            batch_size = 64 if kept < 2000 else 128
        batch_size = whole_number(batch_size, "batch_size")
        if epochs is None:
            epochs = _in_checks(max(90 * math.sqrt(kept), 2000) / math.ceil(kept / batch_size))
        epochs = within_limit(whole_number(epochs, "epochs"), "epochs", "that is", "use fewer")
        dtype = float_dtype("float32" if dtype is None else dtype).name
        backend = choice(backend, BACKENDS, "backend")
        return cls(rates, epochs, batch_size, float(holdout), dtype, backend, given, depth)

    @property
    def final_dtype(self) -> str:
        """The type of the fitted network, which need not be the one that is fastest to train in."""
        return self.dtype if "dtype" in self.given else "float64"

    def suited(self, rate: float) -> float:
        """One of the default rates, for a network of this depth."""
        return _for_depth(rate, self.depth)

    def epochs_at(self, decay: Decay, work: int) -> int:
        """The length of a run in which an epoch costs so many weights × rows."""
        if "epochs" in self.given:
            return math.ceil(decay.length * self.epochs)
        return _in_checks(decay.length * min(self.epochs, MOST_WORK / work))

    def run(
        self,
        net: Network,
        data: Dataset,
        loss: Loss | None,
        optimizer: Adam,
        epochs: int,
        seed: int,
        callback: Callable[[int, Network], object],
        checks: int = CHECKS,
    ) -> History:
        """Train `net` in batches of even size, as a last one of a few rows is noisy."""
        batches = math.ceil(len(data) / self.batch_size)
        return train(
            net,
            data.x,
            data.y,
            loss=loss or data.loss,
            sample_weight=data.weights,
            optimizer=optimizer,
            schedule="cosine",
            epochs=epochs,
            batch_size=math.ceil(len(data) / batches),
            backend=self.backend,
            seed=seed,
            callback=callback,
            every=math.ceil(epochs / checks),
            warn=False,  # a search expects some of its settings to fail
        )


def _for_depth(rate: float, depth: int) -> float:
    """Every layer's step moves the outputs, so more layers need smaller steps."""
    return float(f"{rate * min(1, 2 / depth) ** 1.25:.2g}")


def _in_checks(epochs: float) -> int:
    return CHECKS * max(round(epochs / CHECKS), 1)

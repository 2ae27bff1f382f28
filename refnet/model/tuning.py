"""Choosing the weight decay on rows held out of the training data, and averaging the networks."""

import math
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from refnet._support.arrays import Array
from refnet._support.threads import available_cores
from refnet.model.averaging import average, stretched
from refnet.model.designs import Design
from refnet.model.fitted import outputs_of
from refnet.model.holdout import (
    HOLDOUT,
    HeldOut,
    first_parts,
    is_ordinary,
    loss_on,
    mean_loss,
    parts_of,
)
from refnet.model.rows import Dataset
from refnet.model.schedule import CHECKS, DECAYS, FAST_RATE, NO_DECAY, SLOW_RATES, Decay, Schedule
from refnet.model.steps import Steps
from refnet.nn.network import Network
from refnet.nn.optimizers import Adam
from refnet.training import DivergenceError

__all__ = ["HOLDOUT", "Schedule", "tune"]

FIRST_DECAY = DECAYS[2]
# A setting is validated on so many held-out rows, if there are that many: for an average, which can
# keep the networks that this takes, and for a single network, which cannot.
VALIDATION_ROWS, VALIDATION_ROWS_OF_ONE = 1500, 200


@dataclass(frozen=True)
class Check:
    """The losses after some epochs at some rate and weight decay."""

    rate: float
    epochs: int
    training_loss: float
    holdout_loss: float
    decay: float = 0.0


@dataclass(frozen=True, eq=False)
class Search:
    """The setting that was chosen, the checks of one run with it, and how many runs diverged."""

    chosen: Check
    curve: tuple[Check, ...]
    held_out: HeldOut
    diverged: int
    members: int = 1
    stepped: int = 0  # of the members
    stall: str | None = None  # why, if every run with that setting stalled

    def record(self) -> dict[str, Any]:
        """What `Model.training` keeps of it."""
        rate, epochs, decay = self.chosen.rate, self.chosen.epochs, self.chosen.decay
        how = f"{epochs:,} epochs of Adam at the rate {rate:g} with weight decay {decay:g}"
        if self.members > 1:
            how += f", as an average of {self.members} networks"
        if self.stepped:
            how += f", {self.stepped} of them with steps along the inputs"
        if self.diverged:
            how += f" (runs that diverged: {self.diverged})"
        return {
            "learning_rate": rate,
            "epochs": epochs,
            "weight_decay": decay,
            "members": self.members,
            "diverged_runs": self.diverged,
            "how": how,
        } | ({"stall": self.stall} if self.stall else {})


class Setting(NamedTuple):
    rate: float
    decay: Decay
    stepped: bool = False


class Run(NamedTuple):
    """A trained network, and what it gives for the `part` that it held out.

    Each of its `checks` has the epochs so far, the training loss and a copy of the network.
    """

    net: Network
    part: int
    outputs: Array
    checks: list[tuple[int, float, Network]]
    stall: str | None


class Trial(NamedTuple):
    """The runs with one setting, and their outputs on validation rows, stretched to fit best."""

    runs: list[Run]
    stretch: float
    outputs: Array
    loss: float


def tune(
    design: Design, data: Dataset, schedule: Schedule, seed: int, traced: bool = True
) -> tuple[Network, Search]:
    """Find the best setting on held-out rows, and train the design's network, or members, with it.

    Each member leaves out another part of the rows. A single network trains again on all of them.
    Unless it is `traced`, its curve has only the last check, which is quicker.
    Raises DivergenceError if every rate diverges.
    """
    tuner = Tuner(design, data, schedule, seed, traced)
    best = tuner.search()
    if design.members > 1:
        runs = tuner.members(tuner.complementary(best))
        nets = [run.net for run in runs]
    else:
        runs = tuner.calibrated(best, tuner.trials[best].runs)
        nets = [tuner.calibrated(best, [tuner.final_run(best)])[0].net]
    net, stepped = average(nets), sum(member.sizes[0] > len(data.inputs) for member in nets)
    if tuner.steps and stepped:
        net = tuner.steps.before(net, tuner.step_means)
    curve = tuner.curve(best)
    chosen = replace(curve[-1], holdout_loss=tuner.trials[best].loss)
    stall = runs[0].stall if all(run.stall for run in runs) else None
    held_out, diverged = tuner.held_out(runs), len(tuner.failures)
    return net, Search(chosen, curve, held_out, diverged, len(nets), stepped, stall)


@dataclass
class Tuner:
    """The runs on one dataset. `parts` are the sets of rows that they hold out in turn."""

    design: Design
    data: Dataset
    schedule: Schedule
    seed: int
    traced: bool = True
    trials: dict[Setting, Trial] = field(default_factory=dict)
    starts: dict[tuple[bool, int | None], Network] = field(default_factory=dict)
    failures: list[DivergenceError] = field(default_factory=list)

    def __post_init__(self) -> None:
        data, design = self.data, self.design
        self.parts = parts_of(data, self.schedule.holdout, self.seed)
        self.tested = self.parts or [np.arange(len(data))]  # the rows that runs are tested on
        wanted = VALIDATION_ROWS if design.members > 1 else VALIDATION_ROWS_OF_ONE
        self.validating = first_parts(self.tested, wanted)
        rows = np.concatenate(self.validating)
        self.counts = is_ordinary(data)[rows] if self.parts else np.ones(len(rows), bool)
        self.validation = data.take(rows[self.counts])
        self.centre = data.constant_outputs()
        self.interrupted = threading.Event()
        may_step = design.members > 1 and self.parts and not design.detail
        self.steps = Steps.of(data, design.activation) if may_step else None
        self.views = {False: data}  # by whether a setting is stepped
        if self.steps:
            self.views[True], self.step_means = self.steps.added_to(data, self.schedule.dtype)

    def search(self) -> Setting:
        """The best setting.

        Every rate is tried with one decay. From the best, the search walks along `DECAYS` until
        both neighbours are worse. There it tries the steps, and walks on if they do better. With
        no rows held out there is no decay.
        """
        rates, first = self.schedule.learning_rates, FIRST_DECAY
        if self.design.detail:  # its start is nearly right, and large steps would lose that
            rates, first = (
                rates if self._has_given_rates else tuple(map(self.schedule.suited, SLOW_RATES)),
                NO_DECAY,
            )
        tried = [Setting(rate, first if self.parts else NO_DECAY) for rate in rates]
        for setting in tried:
            self._try(setting)
        if not self.trials:
            raise self.failures[0]
        constant = self._loss(np.tile(self.centre, (len(self.validation), 1)))
        while True:
            best = min(self.trials, key=lambda setting: self.trials[setting].loss)
            is_flat = self.trials[best].loss > 0.97 * constant
            untried = [s for s in self._neighbours(best, is_flat) if s not in tried]
            if not untried:
                return best
            tried.append(untried[0])
            self._try(untried[0])

    def complementary(self, best: Setting) -> list[Setting]:
        """The best setting, and the one whose networks add the most to its own, if any do."""
        own = self.trials[best].outputs
        losses = {s: self._loss((own + trial.outputs) / 2) for s, trial in self.trials.items()}
        return list(dict.fromkeys([best, min(losses, key=losses.__getitem__)]))

    def members(self, settings: Sequence[Setting]) -> list[Run]:
        """The runs that were validated, and more until the settings make up the design's."""
        runs, start = [], len(self.validating)
        more = max(math.ceil(self.design.members / len(settings)) - start, 0)
        for i, setting in enumerate(settings):
            new = self._runs(setting, range(start + i * more, start + (i + 1) * more))
            runs += self.calibrated(setting, [*self.trials[setting].runs, *new])
        return runs

    def final_run(self, setting: Setting) -> Run:
        """A run on all the rows, unless one that was validated found a better minimum."""
        runs = [self.trials[setting].runs[0], *(self._runs(setting, [None]) if self.parts else ())]
        return min(runs, key=lambda run: self._loss_on(run.net, self.data))

    def calibrated(self, setting: Setting, runs: Sequence[Run]) -> list[Run]:
        """The runs with the stretch that suits this setting."""
        stretch, centre, dtype = (
            self.trials[setting].stretch,
            self.centre,
            self.schedule.final_dtype,
        )
        return [
            run._replace(
                net=stretched(run.net, stretch, centre, dtype),
                outputs=centre + stretch * (run.outputs - centre),
            )
            for run in runs
        ]

    def held_out(self, runs: Sequence[Run]) -> HeldOut:
        """For each row, the mean output of those runs that held it out."""
        places = sorted({run.part for run in runs})
        means = [np.mean([run.outputs for run in runs if run.part == i], axis=0) for i in places]
        if not self.parts:
            return HeldOut([], means[0])
        return HeldOut.of(self.data, [self.parts[i] for i in places], means)

    def curve(self, setting: Setting) -> tuple[Check, ...]:
        """The checks of the first run with this setting."""
        rate, decay, stepped = setting
        rows = self.tested[0]
        counts = self.counts[: len(rows)]
        held = self.views[stepped].take(rows[counts] if counts.any() else rows)
        return tuple(
            Check(rate, epochs, loss, self._loss_on(net, held), decay.strength)
            for epochs, loss, net in self.trials[setting].runs[0].checks
        )

    @property
    def _has_given_rates(self) -> bool:
        return "learning_rates" in self.schedule.given

    def _neighbours(self, best: Setting, is_flat: bool) -> Iterator[Setting]:
        if self.design.detail:
            return
        if best.decay in DECAYS:
            place = DECAYS.index(best.decay)
            decays = [*DECAYS[place + 1 : place + 2], *DECAYS[:place][-1:]]
            if self.trials[best].stretch < 0.9:  # it overfits, so more decay is the likelier gain
                decays.reverse()
            if is_flat:  # the signal may be faint, or one that any decay smooths away
                decays += [DECAYS[0], DECAYS[-1]]
            yield from (best._replace(decay=decay) for decay in decays)
        if best.decay.strength <= DECAYS[-1].strength and not self._has_given_rates:
            yield Setting(self.schedule.suited(FAST_RATE), NO_DECAY, best.stepped)
        if self.steps:
            yield best._replace(stepped=True)

    def _try(self, setting: Setting) -> None:
        runs = self._runs(setting, range(len(self.validating)))
        if len(runs) == len(self.validating):
            offsets = np.vstack([run.outputs for run in runs])[self.counts] - self.centre
            stretch, loss = self._best_stretch(offsets)
            self.trials[setting] = Trial(runs, stretch, self.centre + stretch * offsets, loss)

    def _best_stretch(self, offsets: Array) -> tuple[float, float]:
        """The s from ½ to 2 at which centre + s · offsets has the least loss, and that loss.

        Weight decay shrinks the outputs, and overfitting inflates them. The prior ln s ~ N(0, ½²)
        keeps a few rows that happen to be easy from making a classifier too sure.
        """
        best, least = 1.0, self._loss(self.centre + offsets)
        strength = 2 / len(offsets) * (1 if self.data.classes else 2 * abs(least))
        for direction in (1, -1):
            for stretch in 2 ** (direction * np.arange(1, 9) / 8):
                loss = self._loss(self.centre + stretch * offsets) + strength * np.log(stretch) ** 2
                if not loss < least:
                    break
                best, least = float(stretch), float(loss)
        return best, least

    def _loss(self, outputs: Array) -> float:
        return mean_loss(outputs, self.validation, self.design.loss)

    def _loss_on(self, net: Network, data: Dataset) -> float:
        return loss_on(net, data, self.schedule.backend, self.design.loss)

    def _runs(self, setting: Setting, members: Sequence[int | None]) -> list[Run]:
        """The runs of these members that do not diverge. An average's share the cores."""
        threads = min(len(members), available_cores()) if self.design.members > 1 else 1
        if threads < 2:
            return [run for member in members if (run := self._run(setting, member))]
        with ThreadPoolExecutor(threads) as pool:
            try:
                return [run for run in pool.map(lambda m: self._run(setting, m), members) if run]
            except BaseException:
                self.interrupted.set()
                raise

    def _run(self, setting: Setting, member: int | None) -> Run | None:
        """Member m holds out part m, and None holds out nothing."""
        data, seed = self.views[setting.stepped], self.seed + (member or 0)
        part = (member or 0) % len(self.tested)
        tested = data.x[self.tested[part]]
        if self.parts and member is not None:
            data, _ = data.without(self.parts[part])
        if (key := (setting.stepped, member)) not in self.starts:  # the same for every decay
            self.starts[key] = self.design.build(data, seed, self.schedule.dtype)
        net = self.starts[key].copy()
        weights = sum(array.size for array in net.params.values())
        epochs = self.schedule.epochs_at(setting.decay, weights * len(self.data))
        copies = {}
        is_traced = self.traced and member == 0 and self.design.members == 1

        def check(done: int, net: Network) -> bool:
            if done == epochs or is_traced:
                copies[done] = net.copy()
            return self.interrupted.is_set()

        # A bell that narrows is as free as one whose weights grow, so its θ must decay as well.
        decay = setting.decay.strength
        optimizer = Adam(setting.rate, weight_decay=decay, parameter_decay=decay)
        checks = CHECKS if is_traced or self.design.members > 1 else 1
        try:
            history = self.schedule.run(
                net, data, self.design.loss, optimizer, epochs, seed, check, checks
            )
        except DivergenceError as error:
            self.failures.append(error)
            return None
        with np.errstate(all="ignore"):
            outputs = outputs_of(net, tested, self.schedule.backend)
        losses = [(done, float(history.loss[done - 1]), copy) for done, copy in copies.items()]
        return Run(net, part, outputs, losses, history.stall)

"""Choosing the weight decay on rows held out of the training data, and averaging the networks."""

import math
import os
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from refnet._support.arrays import Array
from refnet.model.averaging import average, stretched
from refnet.model.designs import Design
from refnet.model.fitted import outputs_of, scores
from refnet.model.rows import Dataset
from refnet.model.schedule import CHECKS, FAST_RATE, HOLDOUT, LADDER, Rung, Schedule
from refnet.model.steps import Steps
from refnet.nn.network import Network
from refnet.nn.optimizers import Adam
from refnet.training import DivergenceError

__all__ = ["HOLDOUT", "Check", "Schedule", "Search", "hold_out", "loss_on", "tune"]

FIRST_RUNG = 2
# A setting is judged on so many held-out rows, if there are that many: for an average, which can
# keep the networks that this takes, and for a single network, which cannot.
JUDGES, JUDGES_OF_ONE = 2000, 200


@dataclass(frozen=True)
class Check:
    """The losses after some epochs at some rate and weight decay."""

    rate: float
    epochs: int
    training_loss: float
    holdout_loss: float
    decay: float = 0.0


@dataclass(frozen=True)
class Search:
    """The setting that was chosen, the checks of one run with it, and how many runs diverged."""

    chosen: Check
    curve: tuple[Check, ...]
    diverged: int
    members: int = 1
    stepped: int = 0  # of the members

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
        }


class Setting(NamedTuple):
    rate: float
    rung: Rung
    stepped: bool = False


class Run(NamedTuple):
    """A trained network, and at each check its epochs, its training loss and perhaps a copy."""

    net: Network
    checks: list[tuple[int, float, Network]]


class Trial(NamedTuple):
    """The runs with one setting, and their outputs on held-out rows, stretched to fit best."""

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
        nets = tuner.members(tuner.team(best))
    else:
        nets = tuner.calibrated(best, [tuner.final_run(best)])
    net, stepped = average(nets), sum(member.sizes[0] > len(data.inputs) for member in nets)
    if tuner.steps and stepped:
        net = tuner.steps.before(net, tuner.step_means)
    curve = tuner.curve(best)
    chosen = replace(curve[-1], holdout_loss=tuner.trials[best].loss)
    return net, Search(chosen, curve, len(tuner.failures), len(nets), stepped)


@dataclass
class Tuner:
    """The runs on one dataset. `parts` are the sets of rows that they hold out in turn."""

    design: Design
    data: Dataset
    schedule: Schedule
    seed: int
    traced: bool = True
    trials: dict[Setting, Trial] = field(default_factory=dict)
    failures: list[DivergenceError] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.parts = _parts(self.data, self.schedule.holdout, self.seed)
        wanted = JUDGES if self.design.members > 1 else JUDGES_OF_ONE
        enough = sum(rows < wanted for rows in accumulate(map(len, self.parts))) + 1
        self.judging = self.parts[: min(enough, 5)] or [np.arange(len(self.data))]
        self.judges = self.data.take(np.concatenate(self.judging))
        self.centre = self.data.constant_outputs()
        self.interrupted = threading.Event()
        may_step = self.design.members > 1 and self.parts
        self.steps = Steps.of(self.data, self.design.activation) if may_step else None
        self.views = {False: self.data}  # by whether a setting is stepped
        if self.steps:
            self.views[True], self.step_means = self.steps.added_to(self.data, self.schedule.dtype)

    def search(self) -> Setting:
        """The best setting.

        Every rate is tried on one rung. From the best, the search walks along the ladder until
        both neighbours are worse. There it tries the steps, and walks on if they do better. With
        no rows held out there is no decay.
        """
        first = LADDER[FIRST_RUNG] if self.parts else Rung(0.0, 1.0)
        tried = [Setting(rate, first) for rate in self.schedule.learning_rates]
        for setting in tried:
            self._try(setting)
        if not self.trials:
            raise self.failures[0]
        constant = _loss(np.tile(self.centre, (len(self.judges), 1)), self.judges)
        while True:
            best = min(self.trials, key=lambda setting: self.trials[setting].loss)
            is_blind = self.trials[best].loss > 0.97 * constant
            untried = [s for s in self._neighbours(best, is_blind) if s not in tried]
            if not untried:
                return best
            tried.append(untried[0])
            self._try(untried[0])

    def team(self, best: Setting) -> list[Setting]:
        """The best setting, and the one whose networks add the most to its own, if any do."""
        own = self.trials[best].outputs
        losses = {s: _loss((own + t.outputs) / 2, self.judges) for s, t in self.trials.items()}
        return list(dict.fromkeys([best, min(losses, key=losses.__getitem__)]))

    def members(self, team: Sequence[Setting]) -> list[Network]:
        """The networks that were judged, and more until the settings make up the design's."""
        nets, start = [], len(self.judging)
        more = max(math.ceil(self.design.members / len(team)) - start, 0)
        for i, setting in enumerate(team):
            runs = self._runs(setting, range(start + i * more, start + (i + 1) * more))
            nets += self.calibrated(setting, [*self.trials[setting].runs, *runs])
        return nets

    def final_run(self, setting: Setting) -> Run:
        """A run on all the rows, unless it ends in a worse valley than one that was judged."""
        runs = [self.trials[setting].runs[0], *(self._runs(setting, [None]) if self.parts else ())]
        return min(runs, key=lambda run: loss_on(run.net, self.data, self.schedule.backend))

    def calibrated(self, setting: Setting, runs: Sequence[Run]) -> list[Network]:
        """The runs' networks with the stretch that suits this setting."""
        stretch, dtype = self.trials[setting].stretch, self.schedule.final_dtype
        return [stretched(run.net, stretch, self.centre, dtype) for run in runs]

    def curve(self, setting: Setting) -> tuple[Check, ...]:
        """The checks of the first run with this setting."""
        rate, rung, stepped = setting
        held = self.views[stepped].take(self.judging[0])
        return tuple(
            Check(rate, epochs, loss, loss_on(net, held, self.schedule.backend), rung.decay)
            for epochs, loss, net in self.trials[setting].runs[0].checks
        )

    def _neighbours(self, best: Setting, is_blind: bool) -> Iterator[Setting]:
        if best.rung in LADDER:
            place = LADDER.index(best.rung)
            rungs = [*LADDER[place + 1 : place + 2], *LADDER[:place][-1:]]
            if is_blind:  # there may be no signal, or one that any decay smooths away
                rungs.append(LADDER[-1])
            yield from (best._replace(rung=rung) for rung in rungs)
        if best.rung.decay <= LADDER[-1].decay and "learning_rates" not in self.schedule.given:
            yield Setting(FAST_RATE, Rung(0.0, 1.0), best.stepped)
        if self.steps:
            yield best._replace(stepped=True)

    def _try(self, setting: Setting) -> None:
        runs = self._runs(setting, range(len(self.judging)))
        if len(runs) < len(self.judging):
            return
        backend, judges, x = self.schedule.backend, self.judges, self.views[setting.stepped].x
        pairs = zip(runs, self.judging, strict=True)
        offsets = np.vstack([outputs_of(r.net, x[rows], backend) for r, rows in pairs])
        offsets -= self.centre
        stretch, loss = _best_stretch(self.centre, offsets, judges)
        self.trials[setting] = Trial(runs, stretch, self.centre + stretch * offsets, loss)

    def _runs(self, setting: Setting, members: Sequence[int | None]) -> list[Run]:
        """The runs of these members that do not diverge. An average's share the cores."""
        threads = min(len(members), os.cpu_count() or 1) if self.design.members > 1 else 1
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
        if self.parts and member is not None:
            data, _ = data.without(self.parts[member % len(self.parts)])
        net = self.design.build(data, seed, self.schedule.dtype)
        weights = sum(array.size for array in net.params.values())
        epochs = self.schedule.epochs_at(setting.rung, weights * len(self.data))
        copies = {}
        is_traced = self.traced and member == 0 and self.design.members == 1

        def check(done: int, net: Network) -> bool:
            if done == epochs or is_traced:
                copies[done] = net.copy()
            return self.interrupted.is_set()

        optimizer = Adam(setting.rate, weight_decay=setting.rung.decay)
        try:
            checks = CHECKS if is_traced or self.design.members > 1 else 1
            history = self.schedule.run(net, data, optimizer, epochs, seed, check, checks)
        except DivergenceError as error:
            self.failures.append(error)
            return None
        return Run(net, [(e, float(history.loss[e - 1]), copy) for e, copy in copies.items()])


def hold_out(data: Dataset, share: float, seed: int) -> tuple[Dataset, Dataset]:
    """Rows to train on and rows to judge by. With no row to spare, both are all of `data`."""
    parts = _parts(data, share, seed)
    return data.without(parts[0]) if parts else (data, data)


def loss_on(net: Network, data: Dataset, backend: str) -> float:
    """The loss on standardised data; infinite rather than NaN, so that it can be ranked."""
    with np.errstate(all="ignore"):
        return _loss(outputs_of(net, data.x, backend), data)


def _best_stretch(centre: Array, offsets: Array, judges: Dataset) -> tuple[float, float]:
    """The s from ½ to 2 at which centre + s · offsets has the least loss, and that loss.

    Decay makes outputs timid, and overfitting bold. The prior ln s ~ N(0, ½²) keeps a few rows
    that happen to be easy from making them certain.
    """
    best, least = 1.0, _loss(centre + offsets, judges)
    strength = 2 / len(judges) * (1 if judges.classes else 2 * least)
    for direction in (1, -1):
        for stretch in 2 ** (direction * np.arange(1, 9) / 8):
            loss = _loss(centre + stretch * offsets, judges) + strength * math.log(stretch) ** 2
            if not loss < least:
                break
            best, least = float(stretch), loss
    return best, least


def _loss(outputs: Array, data: Dataset) -> float:
    score, _ = scores(outputs, data)
    value = score if data.classes else score * score
    return value if math.isfinite(value) else math.inf


def _parts(data: Dataset, share: float, seed: int) -> list[Array]:
    """Standardised rows in parts of at most that share; none if no row can be spared.

    A few rows far from all the others are in no part: the error on one would decide any contest.
    """
    if share * len(data) < 1:
        return []
    parts = data.deal(math.ceil(1 / share - 1e-9), np.random.default_rng(seed))
    is_far = np.abs(data.x).max(axis=1) > 5
    if data.groups is None and is_far.mean() < 0.03:
        parts = [part[~is_far[part]] for part in parts]
    return [part for part in parts if 0 < len(part) < len(data)]

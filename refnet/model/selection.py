"""Fits that compete on held-out rows: each solver, on each scale of the target, from each start."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import Activation, activation
from refnet.building import Init
from refnet.model.designs import Design, own_units
from refnet.model.detail import MOST_ROWS, Detail
from refnet.model.fitted import Model, outputs_of
from refnet.model.gaussian_process import EVIDENCE_ROWS
from refnet.model.holdout import HeldOut, is_ordinary, mean_loss
from refnet.model.objective import on_standardised
from refnet.model.preparation import prepare
from refnet.model.rows import Dataset
from refnet.model.scaling import Link, Scaling
from refnet.model.schedule import Schedule
from refnet.model.solvers import SOLVERS, Solved
from refnet.model.target_scale import favours_logarithm, plain_link, with_mean_restored
from refnet.nn.losses import Loss
from refnet.training import DivergenceError

# The default tries a Gaussian process up to these sizes. With many rows or with categories it is
# slow and seldom better, so there it is tried only if Adam's error shows little noise or detail.
MOST_INPUTS, MOST_TARGETS = 50, 8
MOST_SMOOTH_FEATURES, MOST_SMOOTH_ROWS = 20, 20_000
LITTLE_NOISE = 0.1  # of the target's spread
BEYOND_ADAM = 0.003  # with a smaller error than this, Adam is not worth trying
AVERAGING_GAIN = 0.98  # the error of Adam's average, over that of the members which are measured


class Candidate(NamedTuple):
    """A model, the standardised rows that it was fitted to, and its held-out outputs for them.

    It `has_detail` if a fit from a smooth start missed some.
    """

    model: Model
    data: Dataset
    held_out: HeldOut
    has_detail: bool

    @property
    def predictions(self) -> Array:
        """The held-out outputs in the table's own units."""
        return self.model.unscaled(self.held_out.outputs)


@dataclass(frozen=True)
class Request:
    """The caller's arguments to `fit`. What is None is left to the solver."""

    source: Dataset
    schedule: Schedule
    seed: int
    activation: Activation | None = None
    architecture: str | None = None
    hidden: tuple[int, ...] | None = None
    train: tuple[str, ...] = ()
    init: Init = None
    loss: Loss | None = None

    @property
    def is_open(self) -> bool:
        """Whether the caller has said nothing of the network or its training."""
        named = (self.activation, self.architecture, self.hidden, self.train, self.init, self.loss)
        return not any(named) and set(self.schedule.given) <= {"dtype"}

    def best(self) -> Candidate:
        """The fit of Adam or of a Gaussian process, whichever held-out rows favour."""
        source = self.source
        if not self.is_open or source.classes or source.outputs > MOST_TARGETS or len(source) < 5:
            return self.by("adam")
        is_small = len(source) <= EVIDENCE_ROWS and len(source.inputs) <= MOST_INPUTS
        if is_small and not source.levels:
            process = self.by("gaussian-process")
            # With no rows held out Adam would be judged on its training rows, which is no contest.
            if not process.held_out.parts or self._error(process, process) < BEYOND_ADAM:
                return process
            adam = self.by("adam")
        else:
            adam = self.by("adam")
            suits = (
                len(adam.data.inputs) <= MOST_SMOOTH_FEATURES and len(source) <= MOST_SMOOTH_ROWS
            )
            if not (suits and (adam.has_detail or self._error(adam, adam) < LITTLE_NOISE)):
                return adam
            process = self.by("gaussian-process")
        is_better = self._error(process, adam) < AVERAGING_GAIN * self._error(adam, adam)
        return process if is_better else adam

    def by(self, solver: str) -> Candidate:
        """The solver's fit, with a skewed target on the scale that held-out rows favour."""
        # A network that the caller describes stays a plain one, unless its target is extreme.
        source, plain = self.source, plain_link(self.source, needs_long_tail=not self.is_open)
        if plain is None or self.loss or not np.any(may := (plain.sign != 0) & (plain.floor > 0)):
            return self._on_scale(solver, plain)
        # On a large table a small network can tell, at a fraction of the cost.
        is_piloted = solver == "adam" and len(source) > EVIDENCE_ROWS and self.hidden is None
        pilot = self._pilot() if is_piloted else self
        tried = [plain, plain.with_params(logarithmic=1.0 * may)]
        fits = [pilot._on_scale(solver, link) for link in tried]
        chosen = plain.with_params(logarithmic=1.0 * (may & self._favoured_logarithms(*fits)))
        if chosen in tried and not is_piloted:
            return fits[tried.index(chosen)]
        return self._on_scale(solver, chosen)

    def _pilot(self) -> "Request":
        epochs = max(self.schedule.epochs // 3, 5)
        schedule = replace(self.schedule, epochs=epochs, given=(*self.schedule.given, "epochs"))
        units = own_units(self.activation) if self.activation else 1
        return replace(self, hidden=(32 if units == 1 else units,), schedule=schedule)

    def _on_scale(self, solver: str, link: Link | None) -> Candidate:
        source, method = self.source, SOLVERS[solver]
        if link:
            y = link.inverse(source.y.reshape(len(source), -1))
            source = replace(source, y=y.reshape(source.y.shape))
        prepared = prepare(source, method.exact, robust=self.loss is not None)
        data, architecture = prepared.data, self.architecture or method.architecture
        usual = method.activation if architecture == "mlp" else method.bell
        f = self.activation or activation(usual)
        loss = on_standardised(self.loss, data, prepared.y_scaling)
        design = Design(f, architecture, self.hidden or (), self.train, loss=loss, init=self.init)
        (net, record, held_out), has_detail = self._from_best_start(solver, design, data)
        about = {"architecture": architecture, "solver": solver}
        model = replace(prepared.model(net, about | record), link=link)
        return Candidate(with_mean_restored(model, data, held_out), data, held_out, has_detail)

    def _from_best_start(self, solver: str, design: Design, data: Dataset) -> tuple[Solved, bool]:
        """The better of the fits from a smooth and a sharp start, and whether there is detail."""
        method, backend = SOLVERS[solver], self.schedule.backend

        def sized(detail: Detail | None) -> Design:
            sharp = replace(design, detail=detail)
            return sharp if design.hidden else method.sized(sharp, data)

        def loss(solved: Solved) -> float:
            rows = np.intersect1d(best.held_out.rows, solved.held_out.rows)
            return mean_loss(solved.held_out.outputs[rows], data.take(rows), design.loss)

        first = sized(None)
        best = method.solve(first, data, self.schedule, self.seed)
        sample = data.take(np.random.default_rng(self.seed).permutation(len(data))[:MOST_ROWS])
        outputs = outputs_of(best.network, sample.x, "numpy" if method.exact else backend)
        if detail := Detail.missed_by(outputs, sample):
            second = sized(detail)
            # Bells on a line or a grid can follow the detail only if there are more of them.
            is_grid = second.architecture == "qbnn" and solver != "gaussian-process"
            if not (is_grid and second.hidden and second.hidden == first.hidden):
                with suppress(DivergenceError):
                    best = min(best, method.solve(second, data, self.schedule, self.seed), key=loss)
        return best, detail is not None

    def _error(self, candidate: Candidate, rival: Candidate) -> float:
        """The RMSE over the targets' spreads, on the rows that it and its rival both held out."""
        rows, y = _shared_rows(candidate, rival), self.source.y.reshape(len(self.source), -1)
        scaling = Scaling.of(y)
        held = replace(self.source, y=scaling.apply(y)).take(rows)
        return float(np.sqrt(mean_loss(scaling.apply(candidate.predictions[rows]), held)))

    def _favoured_logarithms(self, plain: Candidate, logarithmic: Candidate) -> Array:
        rows = _shared_rows(plain, logarithmic)
        y, shares = self.source.y.reshape(len(self.source), -1), self.source.shares[rows]
        targets = zip(
            y[rows].T, plain.predictions[rows].T, logarithmic.predictions[rows].T, strict=True
        )
        return np.array([favours_logarithm(*columns, shares) for columns in targets])


def _shared_rows(candidate: Candidate, rival: Candidate) -> Array:
    """The ordinary rows that both held out."""
    rows = np.intersect1d(candidate.held_out.rows, rival.held_out.rows)
    shared: Array = rows[is_ordinary(rival.data)[rows]]
    return shared

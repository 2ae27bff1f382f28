"""Levenberg-Marquardt on a table: several starts, and a check of the ridge on held-out rows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from refnet._support.arrays import Array
from refnet.approximation.least_squares import MAX_STEPS, Solved, levenberg_marquardt
from refnet.model.designs import Design
from refnet.model.rows import Dataset
from refnet.model.tuning import hold_out
from refnet.nn.network import Network

MOST_STARTS = 5
STEPS_PER_PARAMETER, FEWEST_STEPS = 10, 300
SETTLING_STEPS = 40  # from one minimum to the next, when the ridge or the rows change
STIFFER, MOST_STIFFENINGS = 3, 6


class Run(NamedTuple):
    net: Network
    solved: Solved


def likeliest_run(design: Design, data: Dataset, steps: int | None, dtype: str, seed: int) -> Run:
    """Start afresh for as long as steps are left: one slow descent may well use them all."""
    rng, runs = np.random.default_rng(seed), list[Run]()
    while steps != 0 and len(runs) < MOST_STARTS:
        net = design.build(data, int(rng.integers(2**63)), dtype)
        parameters = sum(net.params[key].size for key in net.trained)
        steps = steps or min(max(STEPS_PER_PARAMETER * parameters, FEWEST_STEPS), MAX_STEPS)
        runs.append(_run(net, data, steps, ridge=None))
        steps -= runs[-1].solved.steps
    net, solved = min(runs, key=lambda run: run.solved.score)
    return Run(net, replace(solved, steps=sum(run.solved.steps for run in runs)))


def checked_run(
    design: Design, data: Dataset, steps: int | None, holdout: float, dtype: str, seed: int
) -> Run:
    """The likeliest run, under more ridge if held-out rows ask for it, and then on every row.

    With many inputs and few rows, the probability of the data tends to choose too little.
    """
    kept, held = hold_out(data, holdout, seed)
    first = likeliest_run(design, kept, steps, dtype, seed)
    if held is kept:
        return first
    stiffer = _best_under_more_ridge(first, kept, held)
    # The gain must stand clear of its standard error, which that of one odd row does not.
    gains = _errors(first, held) - _errors(stiffer, held)
    net, solved = stiffer if gains.mean() > 1.5 * gains.std() / np.sqrt(len(held)) else first
    net, last = _run(net, data, SETTLING_STEPS, solved.ridge)
    return Run(net, replace(last, steps=first.solved.steps, stopped=first.solved.stopped))


def _best_under_more_ridge(first: Run, kept: Dataset, held: Dataset) -> Run:
    runs, losses = [first], [_errors(first, held).mean()]
    # A run that passes through every point saw no noise, but the held-out rows show its size.
    ridge = max(STIFFER * first.solved.ridge, losses[0] / len(kept) / 30)
    while len(runs) <= MOST_STIFFENINGS and losses[-1] <= 1.5 * min(losses):
        runs.append(_run(runs[-1].net, kept, SETTLING_STEPS, ridge))
        losses.append(_errors(runs[-1], held).mean())
        ridge *= STIFFER
    return runs[np.argmin(losses)]


def _errors(run: Run, data: Dataset) -> Array:
    """Each row's squared error, weighted so that their mean is the loss."""
    squares = (run.net(data.x)[:, 0] - data.y) ** 2
    return squares if data.weights is None else squares * data.weights / data.weights.mean()


def _run(start: Network, data: Dataset, steps: int, ridge: float | None) -> Run:
    net = start.copy()
    solved = levenberg_marquardt(
        net, data.x, data.y, sample_weight=data.weights, ridge=ridge, max_steps=steps
    )
    return Run(net, solved)

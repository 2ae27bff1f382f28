"""Levenberg-Marquardt on a table: several starts, and a check of the ridge on held-out rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from refnet._support.arrays import Array
from refnet.approximation.least_squares import MAX_STEPS, Solved, levenberg_marquardt
from refnet.model.designs import Design
from refnet.model.holdout import is_clear_gain, is_ordinary, row_losses
from refnet.model.rows import Dataset
from refnet.nn.network import Network

MOST_STARTS = 5
STEPS_PER_PARAMETER, FEWEST_STEPS = 10, 300
SETTLING_STEPS = 40  # from one minimum to the next, when the ridge or the rows change
RIDGE_FACTOR, MOST_INCREASES = 3, 6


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
    design: Design, data: Dataset, steps: int | None, parts: Sequence[Array], dtype: str, seed: int
) -> tuple[Network, Solved, list[Array]]:
    """The likeliest run, under more ridge if held-out rows ask for it, and then on every row.

    With many inputs and few rows, the probability of the data tends to choose too little.
    Last come the outputs for each part, from a run without it.
    """
    if not parts:
        return *likeliest_run(design, data, steps, dtype, seed), []
    ordinary, runs = is_ordinary(data), []
    for part in parts:
        kept, held = data.without(part)[0], data.take(part[ordinary[part] | ~ordinary[part].any()])
        first = likeliest_run(design, kept, steps, dtype, seed)
        net, solved = smoother = _best_under_more_ridge(first, kept, held)
        # The gain must stand clear of its standard error, which that of one odd row does not.
        if not is_clear_gain(_errors(first, held) - _errors(smoother, held), 1.5):
            net, solved = first
        runs.append(
            Run(net, replace(solved, steps=first.solved.steps, stopped=first.solved.stopped))
        )
    outputs = [run.net(data.x[part]) for run, part in zip(runs, parts, strict=True)]
    net, last = _run(runs[0].net, data, SETTLING_STEPS, runs[0].solved.ridge)
    return net, replace(last, steps=runs[0].solved.steps, stopped=runs[0].solved.stopped), outputs


def _best_under_more_ridge(first: Run, kept: Dataset, held: Dataset) -> Run:
    runs, losses = [first], [_errors(first, held).mean()]
    # A run that passes through every point saw no noise, but the held-out rows show its size.
    ridge = max(RIDGE_FACTOR * first.solved.ridge, losses[0] / len(kept) / 30)
    while len(runs) <= MOST_INCREASES and losses[-1] <= 1.5 * min(losses):
        runs.append(_run(runs[-1].net, kept, SETTLING_STEPS, ridge))
        losses.append(_errors(runs[-1], held).mean())
        ridge *= RIDGE_FACTOR
    return runs[np.argmin(losses)]


def _errors(run: Run, data: Dataset) -> Array:
    return row_losses(run.net(data.x), data)


def _run(start: Network, data: Dataset, steps: int, ridge: float | None) -> Run:
    net = start.copy()
    solved = levenberg_marquardt(
        net, data.x, data.y, sample_weight=data.weights, ridge=ridge, max_steps=steps
    )
    return Run(net, solved)

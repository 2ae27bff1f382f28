"""The Gaussian process on a table: a QBNN for each target, and its outputs for held-out rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from refnet._support.arrays import Array
from refnet.approximation.gaussian_process import ScatteredFit, likeliest, space_filling
from refnet.model.rows import Dataset

EVIDENCE_ROWS = 500  # at most so many choose the widths, since that takes rows³ operations
FEW_ROWS = 150
MOST_NODES, MOST_WORK = 1024, 2e10  # rows × nodes²
LEAST_RIDGES = {"float64": 1e-15, "float32": 1e-6}  # less makes heights that cancel in rounding


def default_nodes(rows: int) -> int:
    if rows <= EVIDENCE_ROWS:
        return MOST_NODES // 2
    return int(np.clip(np.sqrt(MOST_WORK / rows), 64, MOST_NODES))


def fit_target(
    data: Dataset, target: int, count: int, parts: Sequence[Array], dtype: str, seed: int
) -> tuple[ScatteredFit, Array]:
    """The fit on at most `count` nodes, and each row's output when it is left out of the fit.

    Widths that were chosen with a row would flatter its error. So on a small table they are chosen
    again without each part, and then each row of that part is predicted from all other rows.
    """
    data = replace(data, y=data.y.reshape(len(data), -1)[:, target])
    nodes, rng = space_filling(data.x, count), np.random.default_rng(seed)
    ridges = np.geomspace(1e3, LEAST_RIDGES[dtype], 73)

    def logs_for(rows: Dataset, start: Array | None = None) -> Array:
        sample = rows.take(rng.permutation(len(rows))[:EVIDENCE_ROWS])
        return likeliest(sample.x, sample.y, sample.shares, start)

    def fit_to(rows: Dataset, logs: Array) -> ScatteredFit:
        return ScatteredFit.of(rows.x, rows.y, rows.shares, nodes, np.exp(logs[:-1]), ridges)

    logs = logs_for(data)
    fit = fit_to(data, logs)
    outputs, is_small = fit.left_out.copy(), len(data) <= EVIDENCE_ROWS
    for part in parts:
        kept = data.without(part)[0]
        own = logs_for(kept, None if len(data) <= FEW_ROWS else logs) if is_small else logs
        if data.groups is not None:  # the rest of a row's group must not predict it
            outputs[part] = fit_to(kept, own)(data.x[part])
        elif is_small:
            outputs[part] = fit_to(data, own).left_out[part]
    return fit, outputs

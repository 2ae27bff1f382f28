"""The Gaussian process on a table: a QBNN for each target, and its outputs for held-out rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from refnet._support.arrays import Array
from refnet.approximation.gaussian_process import ScatteredFit, likeliest, space_filling
from refnet.model.detail import Detail
from refnet.model.rows import Dataset

EVIDENCE_ROWS = 500  # at most so many choose the widths, since that takes rows³ operations
FEW_ROWS = 150  # with no more, each search for the widths starts afresh
MOST_NODES, MOST_WORK = 1024, 2e10  # rows × nodes²
WIDE = 10.0  # the starting width along an input without detail, in standard deviations
LEAST_RIDGES = {"float64": 1e-15, "float32": 1e-6}  # less makes heights that cancel in rounding


def default_nodes(rows: int) -> int:
    if rows <= EVIDENCE_ROWS:
        return MOST_NODES // 2
    return int(np.clip(np.sqrt(MOST_WORK / rows), 64, MOST_NODES))


def fit_target(
    data: Dataset,
    target: int,
    count: int,
    detail: Detail | None,
    parts: Sequence[Array],
    dtype: str,
    seed: int,
) -> tuple[ScatteredFit, Array]:
    """The fit on at most `count` nodes, and each row's output when it is left out of the fit.

    A row's error looks too small under widths that were chosen with it. So on a small table they
    are chosen again without each part, and then each row of that part is predicted from all others.
    """
    data = replace(data, y=data.y.reshape(len(data), -1)[:, target])
    nodes, rng = space_filling(data.x, count), np.random.default_rng(seed)
    ridges = np.geomspace(1e3, LEAST_RIDGES[dtype], 73)

    def logs_for(rows: Dataset, start: Array | None) -> Array:
        sample = rows.take(rng.permutation(len(rows))[:EVIDENCE_ROWS])
        return likeliest(sample.x, sample.y, sample.shares, start)

    def fit_to(rows: Dataset, logs: Array) -> ScatteredFit:
        return ScatteredFit.of(rows.x, rows.y, rows.shares, nodes, np.exp(logs[:-1]), ridges)

    start = np.log([*np.minimum(detail.widths, WIDE), 0.1]) if detail else None
    logs = logs_for(data, start)
    fit = fit_to(data, logs)
    outputs, is_small = fit.left_out.copy(), len(data) <= EVIDENCE_ROWS
    for part in parts:
        kept = data.without(part)[0]
        own = logs_for(kept, start if len(data) <= FEW_ROWS else logs) if is_small else logs
        if data.groups is not None:  # the rest of a row's group must not predict it
            outputs[part] = fit_to(kept, own)(data.x[part])
        elif is_small:
            outputs[part] = fit_to(data, own).left_out[part]
    return fit, outputs

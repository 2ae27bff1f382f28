"""Fit a grid of bells to scattered data: choose the widths, then let the bells settle."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from refnet._support.arrays import Array, float_dtype
from refnet.activations import Activation
from refnet.approximation.evidence import weighted_rows
from refnet.approximation.grid_fit import GridFit, Scatter
from refnet.approximation.levenberg_marquardt import LevenbergMarquardt, Result
from refnet.approximation.products import check_memory

REACH = 1.2  # the nodes span this much of the data, since bells beyond an edge help at the edge
STARTING_WIDTHS = 6
# The steps that take about this many multiplications, but no fewer and no more than these.
WORK, FEWEST_STEPS, MOST_STEPS = 2 * 10**10, 16, 200


def solve_grid(
    x: Array,
    y: Array,
    shape: Sequence[int],
    bell: Activation,
    *,
    sample_weight: ArrayLike | None = None,
    dtype: DTypeLike = "float64",
) -> Result[GridFit]:
    """Fit products of bells to y at the rows of x. `fit(solver="projection")` calls this.

    Args:
        x, y: finite arrays of (samples, inputs) and (samples,).
        shape: the number of nodes on each axis.
        bell: its θ, counted in spacings of the nodes, is one of the widths that are tried.
        sample_weight: a weight for each sample.
        dtype: of the network, which limits how large its weights may be.

    >>> from refnet import activation
    >>> x = np.random.default_rng(0).random((300, 2))
    >>> net = solve_grid(x, np.sin(x[:, 0] * x[:, 1]), [8, 8], activation("b-gelu")).fit.network()
    >>> round(net([[0.5, 0.5]]).item(), 6), round(math.sin(0.25), 6)
    (0.247404, 0.247404)
    """
    nodes = math.prod(shape)  # the matrix has a row for each sample, and one for each ridge term
    check_memory(shape, (len(x) + nodes) * nodes, f"its least-squares matrix on {len(x):,} rows")
    x, y, shares = weighted_rows(x, y, sample_weight)
    data = Scatter(x, y, np.sqrt(shares), bell.with_params(theta=1.0), float_dtype(dtype))
    start = _likeliest_start(data, shape, bell.params["theta"])
    steps = int(np.clip(WORK // (len(x) * nodes**2), FEWEST_STEPS, MOST_STEPS))
    # Where steps are cheap it pays to accelerate them, at twice the cost, and to sit out a plateau.
    is_cheap = steps == MOST_STEPS
    tolerance = 0.001 if is_cheap else 0.02
    method = LevenbergMarquardt(steps, round_steps=4, tolerance=tolerance, accelerated=is_cheap)
    return method.minimize(start.retuned())


def _likeliest_start(data: Scatter, shape: Sequence[int], given: Array | float) -> GridFit:
    """Evenly spaced nodes. First one width for all axes, then each wider while that helps."""
    low, high = data.x.min(axis=0), data.x.max(axis=0)
    spans = REACH * np.where(high > low, high - low, 1)
    spacings = spans / np.maximum(np.array(shape) - 1, 1)
    nodes = [
        middle + spacing * (np.arange(count) - (count - 1) / 2)
        for middle, spacing, count in zip((low + high) / 2, spacings, shape, strict=True)
    ]

    def fit_with(widths: Sequence[Array | float]) -> GridFit:
        axes = zip(shape, widths, strict=True)
        return GridFit(data, nodes, [np.full(count, width) for count, width in axes])

    widths_to_try = np.geomspace(0.7 * spacings, spans, STARTING_WIDTHS)
    tries = map(fit_with, [[given * spacing for spacing in spacings], *widths_to_try])
    best = min(tries, key=lambda fit: fit.score)
    for k in range(len(shape) if len(shape) > 1 else 0):
        while best.theta[k].max() < 4 * spans[k]:
            wider = fit_with([2 * t if j == k else t for j, t in enumerate(best.theta)])
            if wider.score >= best.score:
                break
            best = wider
    return best

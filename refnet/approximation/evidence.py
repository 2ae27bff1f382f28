"""What the least-squares solvers share: weighted rows, and the score that chooses a ridge."""

import numpy as np
from numpy.typing import ArrayLike

from refnet._support.arrays import Array
from refnet.nn.losses import relative_weights

TINY = float(np.finfo(float).tiny)


def evidence_score(objective: Array | float, freedom: Array | float, samples: int) -> Array:
    """ln J + Σ ln(1 + s²/ridge) / n, given J and that sum over the singular values s.

    Less ridge always fits better, so J cannot choose it. If weights and noise are both drawn from
    normal distributions, the probability of the data is greatest where this score is least. Its
    second term is the price of each direction in which the fit is free.
    """
    return np.log(objective + TINY) + freedom / samples


def ridge_scores(
    s: Array, along: Array, beyond: Array, ridges: Array, samples: int
) -> tuple[Array, Array]:
    """For each ridge, the least J = |A h − y|² + ridge · |h|², and its evidence score.

    With A = U S Vᵀ, `along` is Uᵀy and `beyond` is the rest of y, which no h can fit. Of its part
    along a column of U, the share ridge/(s² + ridge) stays in J.
    """
    ratios = s**2 / ridges[:, None]
    objectives = beyond @ beyond + np.sum(along**2 / (1 + ratios), axis=1)
    return objectives, evidence_score(objectives, np.log1p(ratios).sum(axis=1), samples)


def weighted_rows(
    x: Array, y: Array, sample_weight: ArrayLike | None
) -> tuple[Array, Array, Array]:
    """x and y in float64, and each row's share of the mean. A row of weight 0 is no sample."""
    given = relative_weights(sample_weight, len(x), float)
    weights = np.ones(len(x)) if given is None else given[:, 0]
    counts = weights > 0
    return x[counts].astype(float), y[counts].astype(float), weights[counts] / weights.sum()


def check_ridge(ridge: float | None) -> None:
    if ridge is not None and not 0 <= ridge < np.inf:
        raise ValueError(f"ridge must be finite and at least 0, not {ridge!r}")

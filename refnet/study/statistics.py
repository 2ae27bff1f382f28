"""Paired t tests and intervals, with corrections for overlapping folds and for many tests."""

import math
from functools import reduce

import numpy as np
from numpy.typing import ArrayLike, NDArray


def standard_error(values: ArrayLike, *, test_share: float = 0.0) -> float:
    """The standard error of the mean of J values with sample variance s²; NaN if J < 2.

    For independent values it is √(s²/J). Scores from cross-validation are not independent, since
    their training sets overlap, and repeating the folds would shrink √(s²/J) to nothing without
    a single new row. Nadeau and Bengio (Inference for the generalization error, 2003) use

        √((1/J + n_test/n_train) · s²),

    which is what `test_share` = n_test/n_train gives.
    """
    values = np.asarray(values, dtype=np.float64).ravel()
    if values.size < 2 or not np.isfinite(values).all():
        return math.nan
    # hypot sums the squares without overflow or underflow, whatever the units.
    deviation = math.hypot(*(values - values.mean())) / math.sqrt(values.size - 1)
    return deviation * math.sqrt(1 / values.size + test_share)


def margin_of_error(
    values: ArrayLike, *, test_share: float = 0.0, units: float = math.inf, alpha: float = 0.05
) -> float:
    """Half the width of Student's interval that misses the true mean with chance `alpha`.

    J values have J − 1 degrees of freedom, unless they were all computed from fewer independent
    `units`, such as groups of rows. Then they have one less than there are units.
    """
    from scipy.special import stdtrit

    quantile = -float(stdtrit(min(np.size(values), units) - 1, alpha / 2))
    return quantile * standard_error(values, test_share=test_share)


def paired_p_value(
    a: ArrayLike, b: ArrayLike, *, test_share: float = 0.0, units: float = math.inf
) -> float:
    """The two-sided p-value of the t test that the paired scores a and b have the same mean.

    It is 1 where there is no evidence: fewer than two pairs, or a score that is not finite.
    """
    a, b = np.asarray(a, dtype=np.float64), np.asarray(b, dtype=np.float64)
    if a.shape != b.shape:
        raise ValueError(f"paired scores need the same shape, not {a.shape} and {b.shape}")
    if a.size < 2 or not (np.isfinite(a).all() and np.isfinite(b).all()):
        return 1.0
    differences = a - b
    gap = abs(float(differences.mean()))
    error = standard_error(differences, test_share=test_share)
    if error == 0:
        return 1.0 if gap == 0 else 0.0
    from scipy.special import stdtr

    return 2 * float(stdtr(min(differences.size, units) - 1, -gap / error))


def holm(p_values: ArrayLike) -> NDArray[np.float64]:
    """Holm's adjusted p-values, in the order given.

    Rejecting where they are below α makes any false rejection at all with chance at most α. Of m
    p-values the smallest is multiplied by m, the next by m − 1, and so on, keeping their order.
    """
    p = np.asarray(p_values, dtype=np.float64)
    order = np.argsort(p, kind="stable")
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(p.size, 0, -1))
    return np.minimum(adjusted, 1.0)


def rank_gap_tail(candidates: int, tables: int) -> NDArray[np.float64]:
    """For each d from 0, the chance that two of k equal candidates' rank sums differ by d or more.

    On one table their ranks differ by d ≠ 0 in k − |d| of the k(k − 1) ways to rank the two. The
    tables are independent, so the distribution of the sum is a convolution (Eisinga, Heskes,
    Pelzer and Te Grotenhuis, 2017). Nemenyi's test approximates it by a normal distribution,
    which on four tables would call one of two equal candidates the winner one time in eight.

    >>> rank_gap_tail(2, 4)
    array([1.   , 0.625, 0.625, 0.125, 0.125])
    """
    gaps = np.arange(1 - candidates, candidates)
    one = np.where(gaps == 0, 0, candidates - np.abs(gaps)) / (candidates * (candidates - 1))
    total = reduce(np.convolve, [one] * tables)
    from_the_end = np.cumsum(total[: len(total) // 2 + 1])[::-1]
    return np.minimum(2 * from_the_end, 1.0)

import math

import numpy as np
import pytest
from scipy import stats

from refnet.study.statistics import holm, margin_of_error, paired_p_value, standard_error

A, B = np.random.default_rng(0).normal(size=(2, 15))


def test_independent_scores_agree_with_scipy():
    test = stats.ttest_rel(A, B)
    assert standard_error(A) == pytest.approx(stats.sem(A))
    assert paired_p_value(A, B) == pytest.approx(test.pvalue)
    low, high = test.confidence_interval(0.9)
    assert margin_of_error(A - B, alpha=0.1) == pytest.approx((high - low) / 2)


def test_the_correction_for_overlap_by_hand():
    # Mean 2, variance 1, so t = 2 / √(1/3 + 2/3) = 2; with two degrees of freedom p = 1 − t/√6.
    p = paired_p_value([1, 2, 3], [0, 0, 0], test_share=2 / 3)
    assert p == pytest.approx(1 - 2 / math.sqrt(6))


def test_the_interval_touches_zero_at_the_p_value():
    p = paired_p_value(A, B, test_share=0.25)
    assert margin_of_error(A - B, test_share=0.25, alpha=p) == pytest.approx(abs(np.mean(A - B)))


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_units_do_not_matter(unit):
    assert paired_p_value(A * unit, B * unit) == pytest.approx(paired_p_value(A, B))


def test_degenerate_scores():
    assert paired_p_value(A, A) == 1
    assert paired_p_value([2, 2], [1, 1]) == 0
    assert paired_p_value([1], [2]) == 1
    assert paired_p_value([1, np.inf], [2, np.inf]) == 1
    assert math.isnan(standard_error([1.0]))
    with pytest.raises(ValueError, match="same shape"):
        paired_p_value([1, 2], [1])


def test_holm_by_hand():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
    assert holm([0.7, 0.8]).tolist() == [1, 1]
    assert holm([]).size == 0


def test_few_groups_give_few_degrees_of_freedom():
    t = abs(np.mean(A - B)) / stats.sem(A - B)
    assert paired_p_value(A, B, units=6) == pytest.approx(2 * stats.t(5).sf(t))
    assert margin_of_error(A, units=6) == pytest.approx(stats.t(5).isf(0.025) * stats.sem(A))
    assert paired_p_value(A, B, units=100) == paired_p_value(A, B)

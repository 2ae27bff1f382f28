import numpy as np
import pytest
from scipy import stats

from refnet.reproduce.formatting import mean_with_error, median_error, number
from refnet.reproduce.nai.evidence import assess_claim, pairwise_p_values, winner


def paired_errors(offsets, seed=0, noise=0.01):
    """Targets differ far more than bells do, so only a paired test can tell the bells apart."""
    rng = np.random.default_rng(seed)
    return rng.uniform(1, 9, 50) + np.c_[offsets] + rng.normal(0, noise, (len(offsets), 50))


def test_a_bell_ahead_of_all_others_wins():
    assert winner(paired_errors([0.05, 0.05, 0, 0.05])) == 2


def test_two_bells_level_at_the_top_leave_no_winner():
    errors = paired_errors([0, 0, 0.05])
    errors[1] = errors[0] + np.resize([0.01, -0.009], 50)
    assert winner(errors) is None


def test_equal_bells_are_seldom_separated():
    alarms = [pairwise_p_values(paired_errors([0] * 7, seed)).min() < 0.05 for seed in range(300)]
    assert np.mean(alarms) <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / 300)


def test_the_smallest_p_value_is_multiplied_by_the_number_of_pairs():
    errors = paired_errors([0, 0.004, 0.008])
    assert pairwise_p_values(errors)[0, 2] == pytest.approx(
        3 * stats.ttest_rel(errors[0], errors[2]).pvalue
    )


def test_a_divergence_leaves_no_winner():
    errors = paired_errors([0, 0.05, 0.05])
    errors[0, 3] = np.nan
    assert winner(errors) is None


@pytest.mark.parametrize(
    ("gaps", "verdict"),
    [
        ([1, 1], "held"),
        ([1, 0], "partly held"),
        ([1, -1], "partly held"),
        ([0, 0], "not shown"),
        ([0, -1], "did not hold"),
    ],
)
def test_the_verdict_follows_the_errors(gaps, verdict):
    better = paired_errors([0, 0])
    worse = better + np.c_[gaps] + np.resize([0.1, -0.1], 50)
    assert assess_claim(better, worse)[0] == verdict


def test_a_comparison_with_a_diverged_model_is_not_counted_as_support():
    better, worse = paired_errors([0, 0]), paired_errors([1, 1])
    worse[0, 0] = np.nan
    verdict, words = assess_claim(better, worse)
    assert verdict == "partly held"
    assert "1 could not be tested" in words


def test_summaries_of_runs_that_diverged():
    errors = np.array([1.0, 3.0, np.nan])
    assert mean_with_error(errors) == "2.000 ± 1.000"
    assert median_error(errors) == 3
    assert mean_with_error(errors[2:]) == "–"


def test_small_and_large_numbers_keep_their_digits():
    assert [number(v) for v in (0.24076, 4.1e-5, 2e7, 0)] == [
        "0.2408",
        "4.1e−05",
        "2.0e+07",
        "0.0000",
    ]

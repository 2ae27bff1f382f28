import numpy as np
import pytest

from refnet.study.baselines import CONSTANT, LINEAR
from refnet.study.folds import FoldResult
from refnet.study.ranking import judge, rank
from refnet.study.statistics import paired_p_value


def ranked(means, seed=0, failed=(), test_share=0.25):
    rng = np.random.default_rng(seed)
    scores = {name: rng.normal(mean, 1, 15) for name, mean in means.items()}
    fold_results = {
        name: [FoldResult(score, None, failed=name in failed) for score in values]
        for name, values in scores.items()
    }
    ranking = rank(fold_results, test_share)
    activations = {name: name.split("/")[0] for name in means if "baseline" not in name}
    return ranking, *judge(ranking, activations), scores


@pytest.mark.parametrize(
    ("means", "winner", "words"),
    [
        ({"a": 0, "b": 9, LINEAR: 9}, "a", "every other activation"),
        ({"a": 0, "b": 0, LINEAR: 9}, None, "cannot be told from"),
        ({"a": 0, "b": 9, LINEAR: 0}, None, "not clearly better than the linear"),
        ({"a": 9, "b": 20, LINEAR: 0}, None, "linear baseline is better"),
        ({"a": 0, "b": 9, LINEAR: 9, CONSTANT: 0}, None, "than the constant"),
        ({"a": 0, "a/qbnn": 1, "b": 9, LINEAR: 9}, "a", "every other activation"),
        ({"a": 0, "a/qbnn": 1, LINEAR: 9}, None, "cannot be told from a/qbnn"),
        ({"a": 0, LINEAR: 9}, "a", "no other network"),
    ],
)
def test_verdicts(means, winner, words):
    _, found, verdict, _ = ranked({CONSTANT: 20, **means})
    assert found == winner
    assert words in verdict
    assert ("no clear winner" in verdict) == (winner is None)


def test_a_network_that_failed_on_a_fold_cannot_win():
    _, winner, verdict, _ = ranked({"a": 0, "b": 9, LINEAR: 9, CONSTANT: 9}, failed=["a"])
    assert winner is None
    assert "diverged" in verdict


def test_every_possible_test_is_counted_and_the_intervals_agree():
    means = {"a": 0, "b": 2.5, "c": 3, "d": 3.5, LINEAR: 3, CONSTANT: 2}
    ranking, _, _, scores = ranked(means)
    for entry in ranking[1:]:
        raw = paired_p_value(scores[entry.name], scores["a"], test_share=0.25)
        assert entry.p_value == pytest.approx(min(raw * (4 if "baseline" in entry.name else 6), 1))
        assert (entry.gap > entry.gap_margin) == (entry.standing == "worse")
    assert {entry.standing for entry in ranking} == {"leader", "tied", "worse"}


def test_picking_the_best_of_equals_seldom_makes_another_look_worse():
    # With independent scores and no allowance for overlap, only the correction keeps this low.
    means = dict.fromkeys("abcdefgh", 0)
    rankings = [ranked(means, seed, test_share=0)[0] for seed in range(400)]
    assert np.mean([any(e.standing == "worse" for e in ranking) for ranking in rankings]) <= 0.05

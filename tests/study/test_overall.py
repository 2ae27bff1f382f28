"""Ranking across tables: the exact test, the verdicts, and the command."""

import json
import math
from itertools import permutations, product

import numpy as np
import pytest

import refnet
from refnet.cli import main
from refnet.plots.comparison import plot_critical_difference
from refnet.plots.style import new_figure
from refnet.study import comparison
from refnet.study.mean_ranks import mean_ranks
from refnet.study.overall import rank_across
from refnet.study.statistics import rank_gap_tail

QUICK = ["--epochs", "3", "--folds", "2", "--repeats", "1", "--backend", "numpy", "--workers", "1"]
QUICK += ["--activations", "relu", "tanh"]


def test_the_distribution_is_that_of_all_rankings():
    one = [order[0] - order[1] for order in permutations(range(4))]
    gaps = np.abs([sum(each) for each in product(one, repeat=3)])
    assert rank_gap_tail(4, 3) == pytest.approx([np.mean(gaps >= d) for d in range(10)])


def test_with_many_tables_it_is_the_normal_one():
    scores = dict(zip("abcde", np.random.default_rng(0).random((5, 400)), strict=True))
    assert mean_ranks(scores)[1] == pytest.approx(2.807 * math.sqrt(5 * 6 / 6 / 400), rel=0.01)


@pytest.mark.parametrize(("networks", "tables"), [(2, 4), (2, 9), (5, 6)])
def test_equal_networks_are_seldom_told_apart(networks, tables):
    draws = np.random.default_rng(0).random((600, networks, tables))
    last = [mean_ranks(dict(enumerate(scores)))[0][-1] for scores in draws]
    assert np.mean([entry.standing == "worse" for entry in last]) <= 0.05


def test_equal_scores_share_their_ranks():
    ranking, critical = mean_ranks({"a": [1, 5, 2], "b": [1, 4, 1], "c": [3, 6, 0]})
    assert [(e.name, e.ranks) for e in ranking][:2] == [("b", (1.5, 1, 2)), ("a", (1.5, 2, 3))]
    assert critical == 2  # first against last on all three has the chance 3 · 2/6³


@pytest.fixture(scope="module")
def six():
    found = {}
    for seed in range(6):
        x, noise = np.random.default_rng(seed).normal(size=(2, 60))
        options = {"epochs": 60, "folds": 2, "repeats": 1, "learning_rates": 0.05}
        y = np.abs(x) + 0.05 * noise
        found[f"t{seed}"] = refnet.compare(x, y, ["linear", "relu"], **options)
    return found


def test_a_winner_needs_enough_tables(six):
    tables = dict(six)
    overall = rank_across(tables)
    assert (overall.winner, overall.critical_difference) == ("relu", 1)
    assert overall.ranking[1].p_value == pytest.approx(2 / 2**6)
    del tables["t0"]
    assert rank_across(tables).winner is None
    assert "5 tables are too few" in rank_across(tables).verdict
    with pytest.raises(ValueError, match="t1 and again are the same table"):
        rank_across(tables | {"again": tables["t1"]})


def test_the_better_of_two_that_learn_nothing_is_no_winner(six, monkeypatch):
    scores = comparison.Comparison.scores.fget
    unbeatable = property(lambda self: scores(self) | {"constant baseline": [0.0]})
    monkeypatch.setattr(comparison.Comparison, "scores", unbeatable)
    assert "beating the constant baseline on 0 of 6 tables" in rank_across(six).verdict


def test_a_bar_joins_each_longest_group():
    _, (ax,) = new_figure()
    plot_critical_difference(ax, {"a": 1.0, "b": 2.0, "c": 2.5, "d": 3.0, "e": 5.0}, 2.0)
    bars = [list(line.get_xdata()) for line in ax.lines if line.get_linewidth() == 4]
    assert bars == [[1, 2.5], [2, 3]]


@pytest.fixture
def tables(tmp_path):
    rng = np.random.default_rng(0)
    (tmp_path / "other").mkdir()
    paths = [tmp_path / "a:1.csv", tmp_path / "other" / "a:1.csv"]
    for path in paths:
        np.savetxt(path, rng.normal(size=(30, 3)), delimiter=",", header="u,v,t:s", comments="")
    return [f"{path}:t:s" for path in paths]


def test_the_command_resumes_in_its_second_table(tables, tmp_path, monkeypatch, capsys):
    out, run_fold, fits = tmp_path / "out", comparison.run_fold, []

    def interrupted(*args):
        fits.append(1)
        if len(fits) > 10:
            raise KeyboardInterrupt
        return run_fold(*args)

    with monkeypatch.context() as patch:
        patch.setattr(comparison, "run_fold", interrupted)
        assert main(["compare", *tables, *QUICK, "--out", str(out)]) == 130
    assert "keeps the finished fits" in capsys.readouterr().err
    assert main(["compare", *tables, *QUICK, "--out", str(out)]) == 0
    assert "Going on from 8 of 8 fits" in capsys.readouterr().out

    results = json.loads((out / "results.json").read_bytes())
    assert [table["name"] for table in results["tables"]] == [
        "a:1.csv:t:s",
        "a:1.csv:t:s (table 2)",
    ]
    assert (results["winner"], results["critical_difference"]) == (None, None)
    assert not list(out.rglob("*.jsonl"))
    assert main(["compare", tables[1], *QUICK, "--out", str(tmp_path / "alone")]) == 0
    alone = (tmp_path / "alone" / "results.json").read_bytes()
    assert alone == (out / "a-1-t-s_2" / "results.json").read_bytes()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table, "is given twice"),
        (lambda table: table.removesuffix(":t:s"), "say which column"),
        (lambda table: table.replace("t:s", "price"), "price"),
        (lambda table: "absent.csv:price", "absent.csv"),
    ],
)
def test_a_bad_last_table_is_found_before_any_training(tables, change, message, tmp_path, capsys):
    assert main(["compare", *tables, change(tables[0]), "--out", str(tmp_path / "out")]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_deep_comparison_is_of_the_activation_and_not_the_start():
    x = np.random.default_rng(0).normal(size=(100, 2))
    options = {"hidden": [8] * 16, "folds": 2, "repeats": 1, "epochs": 60, "batch_size": 10}
    shaped, lecun = (
        refnet.compare(x, x[:, 0], "sigmoid", init=init, **options).scores["sigmoid"]
        for init in (None, "lecun")
    )
    assert max(shaped) < 0.2 < 0.7 < min(lecun)

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from html import escape

import numpy as np
import pytest

import refnet
from refnet.activations import Activation
from refnet.cli import main
from refnet.model import baselines
from refnet.model.dataset import make_dataset
from refnet.model.designs import Design
from refnet.model.schedule import Schedule
from refnet.study.baselines import CONSTANT, LINEAR
from refnet.study.candidates import candidates
from refnet.study.folds import Task, Trial, make_folds, run_fold

rng = np.random.default_rng(0)
X = rng.uniform(-1, 1, (100, 2))
NOISE = rng.normal(size=100)
Y = np.abs(X[:, 0]) + 0.03 * NOISE


def quick(x, y, activations=("relu", "tanh"), **options):
    options = {"epochs": 100, "learning_rates": 0.03, "repeats": 1, **options}
    return refnet.compare(x, y, activations, **options)


def results(folder):
    return json.loads((folder / "results.json").read_bytes(), parse_constant=pytest.fail)


def test_a_real_winner_is_named():
    comparison = quick(X, Y, ["linear", "relu"])
    assert comparison.winner == "relu"
    assert 0.02 < comparison.ranking[0].score < 0.06
    assert comparison.verdict in str(comparison)


@pytest.mark.parametrize("y", [NOISE, NOISE > 0, X @ [1, 2] + 0.1 * NOISE])
def test_no_winner_on_noise_or_on_a_linear_target(y):
    assert quick(X, y).winner is None


@pytest.mark.parametrize("repeats", [1, 3])
def test_no_winner_on_random_labels_that_are_all_rare(repeats):
    assert (
        quick(X[:60], [f"class {i % 20}" for i in range(60)], "relu", repeats=repeats).winner
        is None
    )


def test_the_linear_baseline_is_exact_on_exact_data():
    assert max(quick(X, X @ [1, 2], "relu").scores[LINEAR]) < 1e-12


def test_scores_do_not_depend_on_the_company_or_the_workers():
    with ThreadPoolExecutor(1) as one:
        alone = quick(X, Y, "tanh", executor=one)
    assert alone.scores.items() <= quick(X, Y).scores.items()
    assert alone.scores["tanh"] != quick(X, Y, "tanh", seed=1).scores["tanh"]


@pytest.mark.parametrize(
    "candidate", [LINEAR, CONSTANT, Design(refnet.activation("b-tanh"), "mlp", (6,))]
)
def test_nothing_is_learned_from_the_test_rows(candidate):
    data = make_dataset({"a": X[:, 0], "b": np.where(NOISE > 0, "u", "v")}, Y)
    fold = make_folds(data, 5, 1, np.random.default_rng(0))[0]
    schedule = Schedule.checked(80, [0.01, 0.1], 40, 32, 0.2, "float64", "auto")
    x, y = data.x.copy(), data.y.copy()
    drawn, others = fold.test_rows[:5], fold.test_rows[5:]
    x[others], y[fold.test_rows] = [50, 0], -50
    x[others[0], 0] = np.nan
    clean, spoiled = (
        run_fold(Task(candidate, 0), Trial(rows, [replace(fold, shown_rows=drawn)], schedule))
        for rows in (data, replace(data, x=x, y=y))
    )
    assert len(clean.shown) == 5 and clean.shown == spoiled.shown
    assert spoiled.score > 10 > clean.score


def test_folds_test_each_row_once_and_share_out_the_classes():
    data = make_dataset(X, rng.permutation(np.repeat(["a", "b", "c"], [70, 25, 5])))
    folds = make_folds(data, 5, 2, np.random.default_rng(0))
    for repeat in (folds[:5], folds[5:]):
        assert sorted(np.concatenate([fold.test_rows for fold in repeat])) == list(range(100))
    assert {tuple(np.bincount(data.y[fold.test_rows])) for fold in folds} == {(14, 5, 1)}
    assert not np.array_equal(folds[0].test_rows, folds[5].test_rows)


def test_the_linear_baselines_agree_with_scikit_learn():
    linear_model = pytest.importorskip("sklearn.linear_model")
    w = np.exp(NOISE) / np.exp(NOISE).mean()
    (net,) = baselines._ridge(make_dataset(X, Y, sample_weight=w), [2.0])
    assert net(X)[:, 0] == pytest.approx(linear_model.Ridge(2.0).fit(X, Y, w).predict(X))
    labels = np.digitize(X[:, 0] + 0.3 * NOISE, [-0.4, 0.4])
    (net,) = baselines._logistic(make_dataset(X, labels, sample_weight=w), [2.0])
    theirs = linear_model.LogisticRegression(C=0.5).fit(X, labels, w)
    assert net.params["W0"] == pytest.approx(theirs.coef_.T, abs=0.01)


@pytest.mark.parametrize("rows", [150, 900])
def test_ridge_with_more_columns_than_directions(rows):
    linear_model = pytest.importorskip("sklearn.linear_model")
    draw = np.random.default_rng(1)
    x = np.hstack([np.eye(50)[draw.zipf(1.3, rows) % 50] for _ in range(8)])
    y = x @ draw.normal(size=400) + draw.normal(size=rows)
    (net,) = baselines._ridge(make_dataset(x, y), [1.0])
    assert net(x)[:, 0] == pytest.approx(linear_model.Ridge(1.0).fit(x, y).predict(x), abs=1e-3)


def test_categories_and_gaps_serve_networks_and_baselines():
    site = np.array(["north", "south", "east", ""])[np.arange(100) % 4]
    x = {"dose": np.where(NOISE > 1, np.nan, X[:, 0]), "site": site}
    comparison = quick(x, 3.0 * (site == "east") + 2 * (NOISE > 1) + 0.05 * X[:, 1], "relu")
    assert max(np.mean(comparison.scores[name]) for name in ("relu", LINEAR)) < 0.2
    assert "Gaps filled and flagged: dose" in comparison.notices


def test_groups_take_away_what_memorising_them_gains():
    person = np.arange(100) // 5
    x, y = {"who": [f"p{i}" for i in person]}, NOISE[person]
    assert np.mean(quick(x, y, "relu").scores[LINEAR]) < 0.2
    assert np.mean(quick(x, y, "relu", groups=person).scores[LINEAR]) > 0.5
    assert len(quick(x, y, "relu", groups=person % 5, repeats=3).scores["relu"]) == 5


def test_weights_count_in_training_and_in_the_scores():
    is_junk = np.arange(100) % 4 == 0
    y, weights = np.where(is_junk, 3, X @ [1, 2]), np.where(is_junk, 1e-6, 1)
    assert max(quick(X, y, "relu", sample_weight=weights).scores[LINEAR]) < 0.01
    balanced = quick(X, NOISE > 0.8, "relu", class_weight="balanced")
    assert balanced.scores[CONSTANT] == pytest.approx([np.log(2)] * 5)


def test_a_users_class_stands_beside_the_built_in_of_its_name():
    class Tanh(Brittle):
        pass

    assert list(candidates([Tanh(), "tanh"], None, (8,), 2)) == ["tanh (yours)", "tanh"]


class Brittle(Activation):
    def value(self, x):
        return np.sqrt(x)

    def slope(self, x):
        return 0.5 / np.sqrt(x)


def test_divergence_is_counted_and_shown(tmp_path):
    comparison = quick(X, Y, [Brittle(), "relu"], learning_rates=[0.03, 1e200])
    entries = {entry.name: entry for entry in comparison.ranking}
    assert (entries["brittle"].diverged_runs, entries["brittle"].failed_folds) == (10, 5)
    assert entries["relu"].diverged_runs >= 5  # on each fold, once for each held-out part
    assert entries["relu"].failed_folds == 0
    assert comparison.scores["brittle"] == comparison.scores[CONSTANT]
    assert "10 runs, 5 folds failed" in str(comparison)

    hopeless = quick(X, Y, Brittle())
    hopeless.write(tmp_path)
    assert "diverged" in results(tmp_path)["verdict"]


def test_rare_classes_constant_columns_and_copies_are_pointed_out():
    x = np.column_stack([X, np.ones(100)])
    labels = np.array(["once", *np.where(X[1:, 0] > 0, "right", "left")])
    rows = np.r_[0:100, 50:70]
    comparison = quick(x[rows], labels[rows])
    assert all(np.isfinite([entry.score, entry.margin]).all() for entry in comparison.ranking)
    notices = " ".join(comparison.notices)
    assert all(words in notices for words in ("no effect: 'x3'", "'once' (1)", "with it (20 rows)"))


def test_a_long_table_is_sampled():
    comparison = quick(X, Y, "relu", max_rows=40)
    assert "random 40 of the 100 rows" in str(comparison)
    assert len(comparison._record.data) == 40


def test_which_candidates_enter():
    def names(activations, architectures, inputs):
        return list(candidates(activations, architectures, (8,), inputs))

    bell = ["b-tanh", "b-tanh/fixed-theta", "b-tanh/qbnn"]
    assert names(["relu", "b-tanh", "relu"], None, 1) == ["relu", *bell]
    assert names("b-tanh", None, 2) == bell[:2]
    assert names(None, "qbnn", 1) == ["b-relu/qbnn", "b-gelu/qbnn", "b-tanh/qbnn"]
    narrow = refnet.activation("b-repu", theta=0.5)
    assert names([narrow, "b-repu"], "mlp", 1) == ["b-repu:theta=0.5", "b-repu"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": np.ones(100)}, "same in every row"),
        ({"x": np.ones(100)}, "every input is constant"),
        ({"x": X[:9], "y": Y[:9]}, "at least 10 rows"),
        ({"folds": 1}, "folds"),
        ({"repeats": 10**6}, "limit"),
        ({"groups": np.arange(100) % 3}, "at least 5 groups"),
        ({"train": "gamma"}, "no activation here has"),
        ({"activations": []}, "empty"),
        ({"activations": ["relu", "threshold"]}, "slope is 0"),
        ({"activations": ["relu", "b-relu"], "architectures": "fixed-theta"}, "needs a bell"),
        ({"architectures": ["mlp", "qbnn"]}, "one input"),
        ({"architectures": "cnn"}, "unknown architecture"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        refnet.compare(**{"x": X, "y": Y, **change})


HOSTILE = r"_<b>$\nope{$&"


@pytest.mark.parametrize(
    ("x", "y"), [(X[:, :1], Y), (X, Y), (X, np.where(Y > 0.5, HOSTILE, "low"))]
)
def test_the_page_keeps_names_as_text(x, y, tmp_path):
    inputs = [f"{HOSTILE}{i}" for i in range(x.shape[1])]
    quick(x, y, "relu", inputs=inputs, target=HOSTILE).write(tmp_path)
    page = (tmp_path / "index.html").read_text(encoding="utf-8")
    assert escape(HOSTILE) in page
    assert "<b>" not in page
    assert page.count("<figure>") == 3
    assert results(tmp_path)["data"]["target"] == HOSTILE


def test_the_command(tmp_path, capsys):
    table, out = tmp_path / "data.csv", tmp_path / "new" / "folder"
    rows = [f"{a},{b},w{a},{y}" for (a, b), y in zip(X, Y, strict=True)]
    table.write_text("\n".join(["a,b,note,goal", *rows, "1,1,word,?"]))
    command = ["compare", str(table), "--target", "goal", "--activations", "relu", "tanh"]
    command += ["--epochs", "100", "--learning-rates", "0.03", "--repeats", "1", "--out", str(out)]
    assert main(command) == 0
    printed = capsys.readouterr().out
    assert printed.index("Left out note") < printed.index("test RMSE")
    found = {entry["name"]: entry["folds"]["score"] for entry in results(out)["ranking"]}
    assert found == quick(X, Y).scores

    (out / "results.json").write_text("{}")
    assert main(command) == 2
    assert "another folder" in capsys.readouterr().err
    assert (out / "results.json").read_text() == "{}"


@pytest.mark.parametrize(
    ("file", "target", "tuned_scikit_learn"),
    [("mcycle.csv", "accel", 24), ("auto-mpg.data", "mpg", 2.7)],
)
def test_real_tables_are_fitted_well(file, target, tuned_scikit_learn, real_data):
    table = refnet.read_table(real_data / "tables" / file, target=target)
    best = refnet.compare(table.x, table.y, "b-tanh", architectures="mlp").ranking[0]
    assert best.score == pytest.approx(tuned_scikit_learn, rel=0.05)


def test_the_linear_baseline_does_not_trust_a_few_easy_rows():
    """With its penalty chosen on one held-out part, it was overconfident on a fold in four."""
    quick = {"epochs": 1, "learning_rates": 0.01, "repeats": 1, "backend": "numpy"}
    scores = refnet.compare(*refnet.load_glass(), "linear", **quick).scores
    assert np.all(np.less(scores[LINEAR], scores[CONSTANT]))

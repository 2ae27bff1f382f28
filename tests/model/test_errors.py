"""A model's error, its intervals, and the rows that lie outside its data."""

import json
from pathlib import Path

import numpy as np
import pytest

import refnet
from refnet.cli import main
from refnet.model.intervals import Intervals
from refnet.model.region import Region

QUICK = {"hidden": 16, "epochs": 100}


def funnel(rows, seed):
    """The noise grows ninefold along the first input."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 1, (rows, 2))
    return x, 100 * (np.sin(3 * x[:, 1]) + (0.05 + 0.4 * x[:, 0]) * rng.normal(size=rows))


X, Y = funnel(600, 0)
NEW, NEW_Y = funnel(4000, 1)


@pytest.fixture(scope="module")
def model():
    return refnet.fit(X, Y)


def test_the_error_is_that_on_new_rows(model):
    assert isinstance(model.error, float)
    assert model.error == pytest.approx(np.std(model.predict(NEW) - NEW_Y), rel=0.1)
    assert model.estimate.constant[0] == pytest.approx(Y.std(), rel=0.01)
    assert model.summary().startswith(f"RMSE of y on 600 held-out rows: {model.error:.4g} (a const")


@pytest.mark.parametrize(
    "solver", ["adam", "levenberg-marquardt", "projection", "gaussian-process"]
)
def test_no_solver_takes_a_fit_to_noise_for_skill(solver):
    x, y = np.split(np.random.default_rng(0).normal(size=(60, 3)), [2], axis=1)
    hidden = 100 if solver == "gaussian-process" else 4
    model = refnet.fit(x, y, solver=solver, hidden=hidden, epochs=40)
    assert model.error > 0.85 * y.std()
    assert model.summary().startswith("This model does not beat a constant")


@pytest.mark.parametrize("solver", ["adam", "gaussian-process"])
def test_a_row_is_not_predicted_from_its_own_group(solver):
    rng, groups = np.random.default_rng(0), np.arange(120) // 4
    x = rng.normal(size=(30, 3))[groups] + 0.001 * rng.normal(size=(120, 3))
    y = rng.normal(size=30)[groups]
    assert refnet.fit(x, y, groups=groups, solver=solver).error > 0.8 * y.std()


def test_a_classifier_has_a_log_loss_and_no_intervals():
    model = refnet.fit(X, Y > 60, **QUICK)
    true = -np.log(model.probabilities(NEW)[np.arange(4000), 1 * (NEW_Y > 60)]).mean()
    assert model.error == pytest.approx(true, rel=0.2)
    with pytest.raises(ValueError, match="probabilities"):
        model.interval(NEW)


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_intervals_cover_and_follow_the_noise(model, level):
    low, high = model.interval(NEW, level)
    assert np.mean((low <= NEW_Y) & (high >= NEW_Y)) == pytest.approx(level, abs=0.04)
    calm, rough = ((high - low)[rows].mean() for rows in (NEW[:, 0] < 0.2, NEW[:, 0] > 0.8))
    assert rough / calm == pytest.approx(0.41 / 0.09, rel=0.3)


def test_few_residuals_cover_as_often_as_they_say():
    """A plain quantile of 19 residuals would cover 85%."""
    rng, ones, covered = np.random.default_rng(0), np.ones(19), []
    for _ in range(400):
        table, residuals, new = rng.normal(size=(19, 1)), rng.normal(size=19), rng.normal(size=19)
        intervals = Intervals.of(table, ones, residuals, ones)
        covered.append(np.abs(new) <= intervals.half_width(table, ones, 0.9))
    assert np.mean(covered) == pytest.approx(0.9, abs=0.015)
    assert np.isinf(intervals.half_width(table, ones, 0.96)).all()


def test_intervals_widen_in_a_hole_and_beyond_the_data():
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 3, 200) * rng.choice([-1, 1], 200)
    model = refnet.fit(x, x + 0.1 * rng.normal(size=200), **QUICK)
    low, high = model.interval([2, 0, 9])
    assert np.all(np.diff(np.log(high - low)) > 0.5)


@pytest.mark.parametrize("level", [0, 1, 90, "0.9", np.nan])
def test_a_level_is_a_share(model, level):
    with pytest.raises(ValueError, match="level"):
        model.interval(NEW, level)


def test_predict_names_the_rows_outside_once(model, said):
    assert not model.outside(X).any()
    assert model.outside(NEW).mean() < 0.01
    model.predict(X)
    assert said() == []
    for _ in range(2):
        model.predict([[0.5, 0.5], [0.5, 1.5], [-1e300, 0.5]])
    (message,) = said()
    assert "2 of 3 rows" in message and "rows 1, 2" in message


def test_one_models_warning_does_not_silence_anothers(said):
    for slope in 1, 2:
        refnet.fit(X[:20, 0], slope * X[:20, 0], solver="gaussian-process").predict([50])
    assert len(said()) == 2


def test_inputs_that_never_occur_together_and_new_levels_are_outside():
    a, noise = np.random.default_rng(0).normal(size=(2, 200))
    model = refnet.fit({"a": a, "b": a + 0.1 * noise, "site": ["n", "s"] * 100}, a + noise, **QUICK)
    new = {"a": [1, 1, 1], "b": [1, -1, 1], "site": ["n", "n", "west"]}
    assert model.outside(new).tolist() == [False, True, True]


def test_a_gap_where_training_had_none_is_not_answered_with_confidence():
    x = X[:60].copy()
    x[::6, 0] = np.nan
    model, new = refnet.fit(x, np.sin(3 * x[:, 1])), [[np.nan, 0.5], [0.5, np.nan]]
    low, high = model.interval(new)
    assert model.outside(new).tolist() == [False, True]
    assert high[0] - low[0] < 0.01 and high[1] - low[1] > 0.5


@pytest.mark.parametrize("copies", [1, 10])
def test_no_centre_is_a_row(copies):
    x = np.tile(np.random.default_rng(0).standard_cauchy((300 // copies, 3)), (copies, 1))
    region = Region.of(x, x)
    assert region.distance(x).min() > 1e-6
    assert not np.isin([region.low, region.high], x).any()


@pytest.mark.parametrize("settings", [QUICK, {"solver": "gaussian-process"}])
def test_a_file_holds_no_cell_of_the_table(settings, tmp_path):
    x, y = X[:80], Y[:80]
    model = refnet.fit(x, y, **settings)
    refnet.save(model, tmp_path / "m.npz")
    arrays = dict(np.load(tmp_path / "m.npz"))
    numbers = []
    json.loads(arrays.pop("header").item(), parse_float=lambda text: numbers.append(float(text)))
    stored = np.concatenate([numbers, *map(np.ravel, arrays.values())])
    cells = np.concatenate([x, model.standardised(x), y, model.y_scaling.apply(y)], axis=None)
    assert np.abs(cells[:, None] / stored[stored != 0] - 1).min() > 1e-9


def test_all_of_it_is_saved(model, tmp_path):
    refnet.save(model, tmp_path / "m.npz")
    again = refnet.load(tmp_path / "m.npz")
    assert (again.error, again.summary()) == (model.error, model.summary())
    np.testing.assert_equal(again.interval(3 * NEW), model.interval(3 * NEW))
    np.testing.assert_equal(again.outside(3 * NEW), model.outside(3 * NEW))


@pytest.mark.parametrize(
    "edit",
    [
        lambda estimate, arrays: estimate.update(error=[1, 2]),
        lambda estimate, arrays: estimate["intervals"][0]["noise"][0].update(column=9),
        lambda estimate, arrays: estimate["intervals"][0]["levels"].reverse(),
        lambda estimate, arrays: arrays.update(region_low=np.zeros(3)),
        lambda estimate, arrays: arrays.pop("region_centres"),
    ],
)
def test_a_damaged_estimate_is_refused(model, edit, tmp_path):
    refnet.save(model, tmp_path / "m.npz")
    arrays = dict(np.load(tmp_path / "m.npz"))
    header = json.loads(arrays["header"].item())
    edit(header["table"]["estimate"], arrays)
    np.savez(tmp_path / "m.npz", **arrays | {"header": json.dumps(header)})
    with pytest.raises(ValueError, match="damaged"):
        refnet.load(tmp_path / "m.npz")


def test_without_held_out_rows_there_is_no_estimate():
    old = refnet.load(Path(__file__).parents[1] / "released" / "cacd9d6" / "mlp.npz")
    for model, why in [(refnet.fit(X, Y, holdout=0, **QUICK), "no rows"), (old, "earlier refnet")]:
        assert model.error is None
        assert why in model.summary().splitlines()[0]
        with pytest.raises(ValueError, match=why):
            model.interval(np.zeros((1, len(model.inputs))))


@pytest.mark.parametrize("targets", [["y", "z"], ["kind"]])
def test_the_command_leads_with_the_error_and_writes_a_report(targets, tmp_path, capsys):
    rows = [
        f"{a},{b},{y},{a * b},{'<i>' if y > 60 else 'low'}\n"
        for (a, b), y in zip(X[:99], Y, strict=False)
    ]
    (tmp_path / "t.csv").write_text("a,$<b>,y,z,kind\n" + "".join(rows))
    flags = [f"--target={target}" for target in targets] + ["--hidden=8", "--epochs=20"]
    outputs = [f"--out={tmp_path / 'm.npz'}", f"--report={tmp_path / 'report'}"]
    assert main(["fit", str(tmp_path / "t.csv"), *flags, *outputs]) == 0
    model, page = refnet.load(tmp_path / "m.npz"), (tmp_path / "report" / "index.html").read_text()
    assert capsys.readouterr().out.startswith(model.summary())
    assert page.count("<img") == 2 * len(targets)
    assert "<b>" not in page and "<i>" not in page
    results = json.loads((tmp_path / "report" / "results.json").read_text())
    assert results["estimate"]["error"] == pytest.approx(np.ravel(model.error))

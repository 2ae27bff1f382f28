import math

import numpy as np
import pytest

import refnet
from refnet.data.targets import example_target
from refnet.model.averaging import average
from refnet.model.dataset import make_dataset
from refnet.model.scaling import Scaling
from refnet.model.schedule import Schedule
from refnet.model.steps import Steps

rng = np.random.default_rng(0)
X, NEW = rng.uniform(-1, 1, (2, 200, 2))


def surface(x):
    return np.sin(3 * x[:, 0]) + x[:, 0] * x[:, 1]


def quick(x, y, *args, **options):
    return refnet.fit(x, y, *args, **{"epochs": 60, "learning_rates": 0.02, **options})


def test_a_regression_predicts_new_rows():
    model = refnet.fit(X, surface(X))
    assert model.task == "regression"
    assert np.std(model.predict(NEW) - surface(NEW)) < 0.1 * np.std(surface(NEW))


def test_a_classifier_gives_labels_and_probabilities():
    def side(x):
        return np.where(x[:, 0] * x[:, 1] > 0, "same", "opposite")

    model = refnet.fit(X, side(X))
    assert model.classes == ("opposite", "same")
    assert np.mean(model.predict(NEW) == side(NEW)) > 0.9
    assert model.probabilities(NEW).sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("unit", [2.0**-700, 2.0**700])
def test_units_do_not_matter(unit):
    expected = quick(X, surface(X)).predict(NEW)
    found = quick(X * [unit, 1 / unit], surface(X) * unit).predict(NEW * [unit, 1 / unit])
    assert found / unit == pytest.approx(expected, abs=1e-9)


def test_a_column_that_was_constant_has_no_effect():
    model = quick(np.column_stack([X, np.full(200, 0.1)]), surface(X))
    assert np.ptp(model.predict([[0.2, 0.3, 0.1], [0.2, 0.3, 1e6]])) == 0
    assert Scaling.of(np.array([[0.3], [0.1 + 0.2]])).spread == 0
    assert quick(X, np.full(200, 7.5)).predict(NEW) == pytest.approx(7.5)


def test_the_seed_decides():
    first, again, other = (quick(X, surface(X), seed=seed).predict(NEW) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_which_parameters_each_architecture_trains():
    def trained(architecture):
        return quick(X[:, 0], surface(X), architecture=architecture, activation="b-tanh").network

    assert set(trained("mlp").trained) == {"W0", "b0", "theta0", "W1", "b1"}
    assert np.all(trained("fixed-theta").params["theta0"] == 1)
    assert set(trained("qbnn").trained) == {"theta0", "W1", "b1"}


def test_projection_beats_the_paper_with_its_ten_nodes():
    x, fresh = np.linspace(-1, 1, 2000), rng.uniform(-1, 1, 2000)
    model = refnet.fit(x, example_target(x), solver="projection", hidden=10, holdout=0)
    assert np.mean((model.predict(fresh) - example_target(fresh)) ** 2) < 0.004


def test_a_rate_that_diverges_is_counted_and_passed_over():
    model = quick(X, surface(X), learning_rates=[1e200, 0.02])
    assert (model.training["learning_rate"], model.training["diverged_runs"]) == (0.02, 5)
    with pytest.raises(refnet.DivergenceError):
        quick(X, surface(X), learning_rates=1e200)


def test_noise_gets_more_decay_than_an_exact_function():
    noise = np.random.default_rng(1).normal(size=200)
    exact, noisy = (
        refnet.fit(X, y, solver="adam").training for y in (surface(X), X[:, 0] + 2 * noise)
    )
    assert exact["weight_decay"] < 0.1 < noisy["weight_decay"]


def test_a_signal_that_only_the_lowest_decay_finds():
    x, new = np.random.default_rng(1).choice([-1, 1], (2, 600, 6))
    model = refnet.fit(x, x.prod(axis=1))
    assert np.mean(model.predict(new) == new.prod(axis=1)) > 0.95


def test_probabilities_are_calibrated():
    x, new = np.random.default_rng(1).normal(size=(2, 900, 12))
    truth, wanted = (1 / (1 + np.exp(-rows[:, 0] - rows[:, 1])) for rows in (x, new))
    found = refnet.fit(x, np.random.default_rng(2).random(900) < truth).probabilities(new)[:, 1]
    assert np.polyfit(found, wanted, 1) == pytest.approx([1, 0], abs=0.15)


def test_given_layers_are_kept_and_the_default_is_an_average():
    assert quick(X, surface(X), hidden=(5, 4)).network.sizes == (2, 5, 4, 1)
    model = quick(X, surface(X), dtype="float32")
    assert model.network.sizes[-2:] == (64 * model.training["members"], 1)
    assert (model.network.dtype, quick(X, surface(X)).network.dtype) == (np.float32, np.float64)
    sigmoids = refnet.activation("sigmoid", beta=np.arange(1, 17))
    assert quick(X, surface(X), sigmoids).network.sizes == (2, 16, 1)


@pytest.mark.parametrize("name", ["gelu", "relu", "softplus"])
def test_steps_are_a_frozen_layer_of_the_same_network(name):
    data = make_dataset(np.column_stack([X, X[:, 0] > 0]), surface(X))
    steps = Steps.of(data, refnet.activation(name))
    assert set(steps.column) == {0, 1}
    stepped, means = steps.added_to(data, "float64")
    plain, net = (refnet.mlp([len(d.inputs), 5, 4, 1], name, seed=0) for d in (data, stepped))
    both = steps.before(average([plain, net]), means)
    assert both(data.x) == pytest.approx((plain(data.x) + net(stepped.x)) / 2, abs=1e-10)
    assert Steps.of(data, refnet.activation("tanh")) is None


def test_thresholds_get_steps():
    x = np.random.default_rng(1).uniform(size=(600, 6))
    assert "with steps" in refnet.fit(x, (x * 3).astype(int).sum(axis=1) / 2).summary()


@pytest.mark.parametrize(("rows", "epochs"), [(50, 2000), (1600, 160), (10**6, 10)])
def test_longer_tables_get_fewer_epochs(rows, epochs):
    assert Schedule.checked(rows, 0.1, None, None, 0.2, None, "auto").epochs == epochs


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        (["b", "a"] * 15, ("a", "b")),
        (np.array(["b", "a"] * 15, dtype=object), ("a", "b")),
        ([True, False] * 15, (False, True)),
        ([7.0, 2.0, 1.0] * 10, (1, 2, 7)),
        ([0.5, 1.5] * 15, None),
        (np.arange(30) % 11, None),
        ([3] * 30, None),
    ],
)
def test_the_task_is_inferred(y, classes):
    assert repr(make_dataset(X[:30], y).classes) == repr(classes)


def test_the_task_can_be_overruled():
    assert make_dataset(X[:4], [1, 2, 1, 2], "regression").classes is None
    assert make_dataset(X[:4], [0.5, 2, 0.5, 2], "classification").classes == (0.5, 2)


def test_a_data_frame_is_matched_by_name():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"a": X[:, 0], "b": X[:, 1], "goal": surface(X)})
    model = quick(frame[["a", "b"]], frame["goal"])
    assert (model.inputs, model.target) == (("a", "b"), "goal")
    assert np.array_equal(model.predict(frame[["goal", "b", "a"]]), model.predict(X))
    with pytest.raises(ValueError, match="lacks the model's input 'b'"):
        model.predict(frame[["a", "goal"]])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": np.zeros(3)}, "200 rows but y has 3"),
        ({"y": [math.nan] * 200}, "NaN"),
        ({"y": np.array(["a", 2] * 100, object)}, "2 at row 1"),
        ({"y": ["a"] * 200}, "only one class"),
        ({"y": [f"id{i}" for i in range(200)]}, "hardly any value of the target occurs twice"),
        ({"y": ["a", "b"] * 100, "task": "regression"}, "'a' is not a number"),
        ({"inputs": ["a", "a"]}, "called 'a'"),
        ({"inputs": ["a"]}, "2 columns"),
        ({"activation": "threshold"}, "slope is 0"),
        ({"activation": "relu", "architecture": "fixed-theta"}, "needs a bell"),
        ({"architecture": "qbnn"}, "one input"),
        ({"solver": "projection", "architecture": "mlp"}, "qbnn regression"),
        ({"hidden": [4, 0]}, "hidden"),
        ({"holdout": 0.9}, "holdout"),
        ({"learning_rates": []}, "empty"),
        ({"learning_rates": [0.1, -1]}, "learning rate"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        refnet.fit(**{"x": X, "y": surface(X), **change})

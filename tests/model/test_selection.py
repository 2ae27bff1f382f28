"""What `fit` chooses for itself: the solver, the target's scale and the start."""

import pickle

import numpy as np
import pytest

import refnet
from refnet.model.dataset import make_dataset
from refnet.model.detail import Detail
from refnet.model.target_scale import favours_logarithm

rng = np.random.default_rng(0)
X, NEW = rng.uniform(-1, 1, (2, 100, 3))
NOISE = rng.normal(size=100)


def smooth(x):
    return np.sin(2 * x[:, 0]) * x[:, 1]


def rmse(model, x, y):
    return np.sqrt(np.mean((model.predict(x) - y) ** 2, axis=0))


def assert_jacobian_is_right(model, x, step):
    changes = [model.outputs(x + h) - model.outputs(x - h) for h in step * np.eye(x.shape[1])]
    np.testing.assert_allclose(model.jacobian(x), np.stack(changes, -1) / (2 * step), 1e-3, 1e-3)


def test_small_smooth_data_get_a_process_that_does_all_that_a_network_does(tmp_path):
    model = refnet.fit(X, smooth(X))
    assert model.training["solver"] == "gaussian-process"
    assert rmse(model, NEW, smooth(NEW)) < 1e-3
    assert_jacobian_is_right(model, NEW, 1e-3)
    refnet.save(model, tmp_path / "m.npz")
    for twin in refnet.load(tmp_path / "m.npz"), pickle.loads(pickle.dumps(model)):
        assert np.array_equal(twin.predict(NEW), model.predict(NEW))
    assert model.predict(NEW, "auto") == pytest.approx(model.predict(NEW), abs=1e-5)
    assert np.isfinite(model.predict([[1e200, -1e200, 0]])).all()


def test_a_slanted_step_gets_adam_and_so_does_any_setting_of_it():
    x = np.random.default_rng(1).normal(size=(100, 8))
    assert refnet.fit(x, np.tanh(x.sum(axis=1))).training["solver"] == "adam"
    assert refnet.fit(X, smooth(X), epochs=10).training["solver"] == "adam"


def test_a_process_in_float32_knows_its_rounding():
    model = refnet.fit(X, X[:, 0] ** 2, dtype="float32", solver="gaussian-process")
    assert model.network.dtype == np.float32
    assert rmse(model, NEW, NEW[:, 0] ** 2) < min(3 * model.error, 0.01)


def test_projection_scatters_its_nodes_where_no_grid_fits():
    x, new = np.random.default_rng(1).uniform(-1, 1, (2, 120, 9))
    assert rmse(refnet.fit(x, smooth(x), solver="projection"), new, smooth(new)) < 0.01


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"solver": "adam"},
        {"activation": "tanh", "hidden": 64},
        {"solver": "levenberg-marquardt", "epochs": 20},
        {"solver": "projection", "holdout": 0},
    ],
)
def test_every_solver_finds_a_fast_oscillation(settings):
    x = np.linspace(-1, 1, 250)
    between = (x[1:] + x[:-1]) / 2
    assert rmse(refnet.fit(x, np.sin(33 * x), **settings), between, np.sin(33 * between)) < 0.1


def test_a_process_finds_an_oscillation_among_idle_inputs():
    x, new = np.random.default_rng(1).uniform(-1, 1, (2, 140, 6))
    model = refnet.fit(x, np.sin(20 * x[:, 2]), solver="gaussian-process")
    assert rmse(model, new, np.sin(20 * new[:, 2])) < 0.01


def test_a_few_of_many_inputs_are_found():
    x, new = np.random.default_rng(1).uniform(-1, 1, (2, 100, 30))
    assert rmse(refnet.fit(x, smooth(x)), new, smooth(new)) < 0.01


def test_without_held_out_rows_noise_is_not_fitted():
    model = refnet.fit(X, X[:, 0] + 0.5 * NOISE, holdout=0)
    assert rmse(model, NEW, NEW[:, 0]) < 0.2


def test_detail_is_told_from_noise_and_found_among_idle_inputs():
    x = np.random.default_rng(1).uniform(-1, 1, (1000, 5))
    noise, flat = np.random.default_rng(2).normal(size=1000), np.zeros((1000, 1))
    assert Detail.missed_by(flat, make_dataset(x, noise)) is None
    widths = Detail.missed_by(flat, make_dataset(x, np.cos(30 * x[:, 3]) + 0.3 * noise)).widths
    assert np.isfinite(widths).tolist() == [False, False, False, True, False]
    assert widths[3] == pytest.approx(np.arccos(0.5) / 30, rel=0.3)


def test_a_bell_cannot_narrow_its_way_out_of_the_decay():
    x = np.random.default_rng(1).normal(size=(300, 10))
    model = refnet.fit(
        x, x[:, 0] + 2 * np.random.default_rng(2).normal(size=300), "b-gelu", epochs=200
    )
    bound = 3.2 / model.training["weight_decay"]  # Adam's step is at most (1 − β₁)/√(1 − β₂)
    assert 0 < np.abs(np.log(model.network.params["theta0"])).max() < min(bound, 0.7)


def test_each_skewed_target_gets_its_own_scale_and_keeps_its_sign(tmp_path):
    def targets(x, noise):
        grown = np.exp(5 * x[:, 0] + 0.1 * noise)
        return np.column_stack(
            [grown, -grown, 0.01 + np.abs(20 * x[:, 1] ** 8 + 0.3 * noise), x[:, 2]]
        )

    model = refnet.fit(X, targets(X, NOISE), target=list("abcd"), solver="gaussian-process")
    assert "Fitted as a logarithm: a, b\n" in model.summary()
    assert np.median(np.abs(model.predict(NEW) / targets(NEW, 0) - 1)[:, :2]) < 0.05
    assert np.all(model.predict(9 * NEW)[:, :3] * [1, -1, 1] > 0)
    low, high = model.interval(9 * NEW)
    assert np.all(low <= high) and low[:, [0, 2]].min() >= 0 >= high[:, 1].max()
    assert_jacobian_is_right(model, NEW[:10], 1e-4)
    refnet.save(model, tmp_path / "m.npz")
    again = refnet.load(tmp_path / "m.npz")
    assert again.targets == tuple("abcd")
    np.testing.assert_equal([again.predict(NEW), again.error], [model.predict(NEW), model.error])


def test_a_logarithm_that_misses_a_peak_loses_however_few_rows_show_it():
    y = np.exp(-(np.linspace(-4, 4, 30) ** 2))
    wobble, shares = np.resize([1.0, -1.0], 30), np.full(30, 1 / 30)
    by_logarithm = y * (1 + 0.05 * wobble)
    assert not favours_logarithm(y, y + 0.001 * wobble, by_logarithm, shares)
    assert favours_logarithm(y, y + 0.012 * wobble, by_logarithm, shares)


def test_a_logarithm_still_predicts_the_mean():
    x, noise = np.random.default_rng(1).normal(size=(2, 1000))
    model = refnet.fit(x, np.exp(x + noise), hidden=4, epochs=30)
    assert model.predict([0]) == pytest.approx(np.exp(0.5), rel=0.15)


@pytest.mark.parametrize("solver", ["adam", "levenberg-marquardt"])
def test_targets_of_any_size_count_alike(solver):
    def targets(x):
        return np.column_stack([smooth(x), 1e6 * x[:, 2]])

    model = refnet.fit(
        X, targets(X), solver=solver, hidden=12, epochs=None if solver == "adam" else 40
    )
    assert np.all(rmse(model, NEW, targets(NEW)) < 0.2 * targets(NEW).std(axis=0))
    assert model.error.shape == (2,)


@pytest.mark.parametrize("loss", ["mae", "huber"])
def test_a_robust_loss_passes_over_wild_targets(loss):
    y = 10 * X[:, 0] + 300 * (np.arange(100) % 10 == 0)
    assert rmse(refnet.fit(X, y, loss=loss, hidden=8), NEW, 10 * NEW[:, 0]) < 1


def test_a_loss_sees_the_targets_own_units():
    def seven_above(outputs, targets):
        return np.mean((outputs - targets - 7) ** 2), 2 * (outputs - targets - 7) / outputs.size

    model = refnet.fit(X, 50 + 20 * X[:, 0], loss=seven_above, hidden=4, epochs=40, backend="numpy")
    assert np.mean(model.predict(X) - 50 - 20 * X[:, 0]) == pytest.approx(7, abs=1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"loss": "hinge"}, "loss"),
        ({"loss": "mae", "task": "classification"}, "is for regression"),
        ({"loss": "mae", "solver": "levenberg-marquardt"}, "use Adam"),
        ({"solver": "gaussian-process", "activation": "tanh"}, "Gaussians"),
        ({"solver": "gaussian-process", "hidden": 10**6}, "limit"),
    ],
)
def test_bad_arguments_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        refnet.fit(X, smooth(X), **settings)

from dataclasses import dataclass

import numpy as np
import pytest

import refnet
from refnet import levenberg_marquardt, mlp
from refnet.approximation.least_squares import NetworkFit
from refnet.approximation.levenberg_marquardt import (
    Jacobian,
    LevenbergMarquardt,
    damped_step,
    objective,
)
from refnet.cli import main
from refnet.data.targets import example_target
from refnet.sklearn import NetworkRegressor

SOLVER = "levenberg-marquardt"
X = np.linspace(-1, 1, 60)
FRESH = np.random.default_rng(0).uniform(-1, 1, 500)


def rmse(a, b):
    return np.sqrt(np.mean((np.ravel(a) - b) ** 2))


@dataclass(frozen=True)
class Valley:
    """Rosenbrock's, made as narrow as asked."""

    p: np.ndarray
    steepness: float = 1000

    @property
    def residuals(self):
        x, y = self.p
        return np.array([self.steepness * (y - x * x), 1 - x])

    def jacobian(self):
        return Jacobian(np.array([[-2 * self.steepness * self.p[0], self.steepness], [-1, 0]]))

    def moved(self, step):
        return Valley(self.p + step, self.steepness)

    def retuned(self):
        return self


def test_bent_steps_follow_a_curved_valley_in_far_fewer_steps():
    start = Valley(np.array([-1.2, 1.44]))
    plain, bent = (LevenbergMarquardt(2000, 10, 1e-9, on).minimize(start) for on in (False, True))
    np.testing.assert_allclose([plain.fit.p, bent.fit.p], 1, rtol=1e-12)
    assert bent.steps < plain.steps / 3


def test_it_tells_being_stuck_from_slowing_down():
    at_the_bottom = LevenbergMarquardt(50, 5, 0.1, True).minimize(Valley(np.ones(2)))
    crawling = LevenbergMarquardt(50, 5, 0.5, False).minimize(Valley(np.array([-1.2, 1.44])))
    assert "no step, however short" in at_the_bottom.stopped
    assert "the last 5 steps changed the error by less than 50%" in crawling.stopped


def test_a_width_that_float32_cannot_hold_is_out_of_bounds():
    net = refnet.qbnn([0], "b-tanh", bias=False, frozen=["W1"], dtype="float32")
    fit = NetworkFit.starting_from(net, X[:, None], X[:, None], np.full(60, 1 / 60), ridge=0)
    assert np.isfinite(objective(fit.moved(np.array([-5.0]))))
    assert np.isnan(objective(fit.moved(np.array([-120.0]))))


def test_a_jacobian_too_large_for_memory_is_refused_though_its_steps_are_few():
    with pytest.raises(ValueError, match=r"0\.82 GB.*Adam"):
        levenberg_marquardt(mlp([1, 50, 1], "tanh"), np.zeros(680_000), np.zeros(680_000))


def test_every_step_lowers_the_sum_of_squares():
    fit, damping = Valley(np.array([-1.2, 1.0]), 10), 1e-12
    for _ in range(10):
        better, damping = damped_step(fit, damping, accelerated=False)
        assert objective(better) < objective(fit)
        fit = better


@pytest.mark.parametrize("ridge", [0, 0.1])
def test_a_linear_network_reaches_weighted_ridge_regression(ridge):
    rng = np.random.default_rng(0)
    x, y, w = rng.normal(size=(30, 3)), rng.normal(size=(30, 2)), rng.random(30)
    net = mlp([3, 2], "linear", seed=0)
    solved = levenberg_marquardt(net, x, y, sample_weight=w, ridge=ridge)
    a, shares = np.c_[x, np.ones(30)], w / w.sum() / 2
    best = np.linalg.solve(a.T * shares @ a + ridge * np.eye(4), a.T * shares @ y)
    np.testing.assert_allclose(np.vstack([net.params["W0"], net.params["b0"]]), best, atol=1e-7)
    assert solved.mse == pytest.approx(net.loss_and_grads(x, y, sample_weight=w)[0])
    assert solved.ridge == ridge and "converged:" in solved.stopped


def test_the_ridge_settles_where_the_data_are_likeliest():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40, 15))
    y = x @ rng.normal(0, 0.3, 15) + rng.normal(size=40)

    def solved(ridge):
        return levenberg_marquardt(
            mlp([15, 1], "linear", seed=0), x, y, ridge=ridge, tolerance=1e-9
        )

    best = solved(None)
    assert best.score < min(solved(best.ridge * factor).score for factor in (0.95, 1.05))


def test_rows_of_weight_0_are_as_if_absent():
    spoilt, clean = mlp([1, 3, 1], "tanh", seed=0), mlp([1, 3, 1], "tanh", seed=0)
    y, is_good = np.sin(2 * X) + 0.1 * FRESH[:60], np.arange(60) % 3 > 0
    levenberg_marquardt(spoilt, X, np.where(is_good, y, 1e6), sample_weight=is_good, max_steps=50)
    levenberg_marquardt(clean, X[is_good], y[is_good], max_steps=50)
    np.testing.assert_allclose(spoilt(X), clean(X), atol=1e-6)


class Scaled(refnet.Activation):
    gain = refnet.Parameter(0.2, minimum=0.1, maximum=0.7)

    def value(self, x):
        return self.gain * np.tanh(x)

    def slope(self, x):
        return self.gain / np.cosh(x) ** 2

    def d_gain(self, x):
        return np.tanh(x)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_a_parameter_stops_at_the_end_of_its_range_and_the_others_go_on(dtype):
    net = mlp([1, 1], "linear", output=Scaled(), train=["gain"], seed=0, dtype=dtype)
    y = np.tanh(2 * X + 0.5)
    solved = levenberg_marquardt(net, X, y, ridge=0, max_steps=40)
    assert net.dtype == dtype and 0.7 - 1e-6 < net.params["gain0"].item() <= 0.7
    _, grads = net.loss_and_grads(X, y)
    assert abs(grads["W0"].item()) + abs(grads["b0"].item()) < 1e-6, solved


def test_the_ridge_pulls_theta_to_its_start_and_frozen_arrays_stay():
    net = refnet.qbnn([-1, 0, 1], refnet.activation("b-gelu", theta=0.7))
    levenberg_marquardt(net, X, np.cos(X), ridge=1e3)
    np.testing.assert_allclose(net.params["theta0"], 0.7, atol=1e-4)
    assert net.params["b0"].tolist() == [1, 0, -1]


def test_it_says_when_it_ran_out_of_steps():
    solved = levenberg_marquardt(mlp([1, 5, 1], "tanh", seed=0), X, np.sin(5 * X), max_steps=3)
    assert (solved.steps, solved.stopped) == (3, "it ran out of steps before it converged")


@pytest.mark.parametrize(("x", "y", "name"), [(X + 50, X, "x"), (X, 100 * X, "y")])
def test_large_data_are_pointed_out(said, x, y, name):
    levenberg_marquardt(mlp([1, 2, 1], "tanh", seed=0), x, y, max_steps=1)
    assert len(said()) == 1 and f"{name} is of size" in said()[0]


def test_a_small_target_is_not_taken_for_noise():
    net, unit = mlp([1, 4, 1], "tanh", seed=0), 1e-6
    net.params["W1"] *= unit
    levenberg_marquardt(net, X, unit * np.sin(2 * X), max_steps=200)
    assert rmse(net(FRESH) / unit, np.sin(2 * FRESH)) < 0.01


@pytest.mark.parametrize(
    ("net", "options", "cause"),
    [
        (mlp([1, 70, 70, 1], "tanh"), {}, "5,181 parameters.*Adam"),
        (mlp([1, 2, 1], "threshold"), {}, "slope is 0"),
        (mlp([1, 2, 1], "tanh"), {"ridge": -1}, "ridge"),
        (mlp([1, 2, 1], "tanh"), {"max_steps": 0}, "max_steps"),
        (mlp([1, 2, 1], "tanh"), {"sample_weight": -X}, "negative"),
        (mlp([1, 2, 1], "tanh"), {"y": 1e200 * X}, "overflows"),
    ],
)
def test_a_refusal_names_the_cause_and_changes_nothing(net, options, cause):
    before = net(X)
    with pytest.raises(ValueError, match=cause):
        levenberg_marquardt(net, **{"x": X, "y": X, **options})
    assert np.array_equal(net(X), before)


def test_the_papers_example_with_ten_units_for_most_seeds():
    x = np.linspace(-1, 1, 200)
    models = [
        refnet.fit(x, example_target(x), "tanh", solver=SOLVER, hidden=10, holdout=0, seed=seed)
        for seed in range(3)
    ]
    errors = [rmse(model.predict(FRESH), example_target(FRESH)) ** 2 for model in models]
    assert np.median(errors) < 1e-7
    assert "It stopped because" in models[0].summary()


def test_the_steps_of_every_start_are_counted():
    model = refnet.fit(X, X + FRESH[:60], "linear", solver=SOLVER, hidden=1, epochs=70, holdout=0)
    assert model.training["steps"] == 70  # one start converges in fewer


@pytest.mark.parametrize("solver", [SOLVER, "projection"])
def test_the_shell_fits_weighted_rows_and_says_why_it_stopped(solver, tmp_path, capsys):
    is_bad, table, out = np.arange(60) % 4 == 1, tmp_path / "t.csv", tmp_path / "m.npz"
    rows = np.c_[X, np.sin(2 * X) + is_bad, np.where(is_bad, 1e-12, 1)]
    np.savetxt(table, rows, delimiter=",", header="x,y,w", comments="")
    flags = f"--target y --weights w --solver {solver} --hidden 8 --holdout 0"
    assert main(["fit", str(table), "--out", str(out), *flags.split()]) == 0
    assert "It stopped because" in capsys.readouterr().out
    assert rmse(refnet.load(out).predict(FRESH), np.sin(2 * FRESH)) < 1e-4


def test_noise_is_not_fitted_with_more_parameters_than_rows():
    rng = np.random.default_rng(0)
    x, fresh = rng.uniform(-1, 1, (2, 100, 5))
    estimator = NetworkRegressor(solver=SOLVER, epochs=200)
    estimator.fit(x, 2 * x[:, 0] + rng.normal(0, 0.5, 100))
    assert rmse(estimator.predict(fresh), 2 * fresh[:, 0]) < 0.5


@pytest.mark.parametrize(("name", "certified"), [("Gauss1", 2.3318), ("Hahn1", 0.0818)])
def test_fresh_rows_of_nist_data_are_within_the_certified_noise(real_data, name, certified):
    y, x = np.loadtxt(real_data / f"tables/{name}.dat", skiprows=60).T
    is_fresh = np.arange(len(x)) % 4 == 2
    model = refnet.fit(x[~is_fresh], y[~is_fresh], solver=SOLVER)
    assert rmse(model.predict(x[is_fresh]), y[is_fresh]) < 1.25 * certified


@pytest.mark.parametrize("solver", [SOLVER, "projection"])
@pytest.mark.parametrize(
    ("x", "y"),
    [([0.3], [2.0]), (X, np.full(60, 5.0)), ([0.5, 0.5], [1.0, 3.0])],
    ids=["one sample", "constant y", "constant x"],
)
def test_degenerate_data_give_their_mean(solver, x, y):
    model = refnet.fit(x, y, solver=solver, task="regression")
    np.testing.assert_allclose(model.predict(x), np.mean(y), atol=1e-6)


def test_classes_are_sent_to_adam():
    with pytest.raises(ValueError, match="Adam"):
        refnet.fit(X, X > 0, solver=SOLVER)

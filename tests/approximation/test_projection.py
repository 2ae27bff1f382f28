import numpy as np
import pytest

from refnet import activation, mlp, qbnn, quadrature_rule, read_table, solve_qbnn
from refnet.activations import PAPER_BELLS
from refnet.approximation.projection import LinearFit, Problem
from refnet.data.targets import example_target

X = np.linspace(-1, 1, 2000)
Y = example_target(X)
FRESH = np.random.default_rng(0).uniform(-1, 1, 2000)


def lobatto_net(n=10, bell="b-tanh", interval=(-1, 1), **options):
    nodes, _ = quadrature_rule("lobatto", n, interval)
    return qbnn(nodes, activation(bell, theta=np.ptp(interval) / 2 / n), **options)


def mse(net, x, y):
    return np.mean((net(x)[:, 0] - y) ** 2)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_ten_nodes_beat_the_paper_on_fresh_points_with_small_weights(dtype):
    net = lobatto_net(bias=False, dtype=dtype)
    assert solve_qbnn(net, X, Y) == pytest.approx(mse(net, X, Y), rel=1e-4)
    assert mse(net, FRESH, example_target(FRESH)) <= 0.004
    assert np.abs(net.params["W1"]).max() < 2 * np.abs(Y).max()


@pytest.mark.parametrize("ridge", [None, 0])
def test_frozen_theta_gives_plain_least_squares(ridge):
    net = lobatto_net(bias=False, frozen=["theta0"])
    assert round(solve_qbnn(net, X, Y, ridge=ridge), 6) == 0.066718
    assert np.all(net.params["theta0"] == 0.1)


def test_a_given_ridge_makes_the_penalised_gradient_vanish():
    net = lobatto_net()
    solve_qbnn(net, X, Y, ridge=0.01)
    _, grads = net.loss_and_grads(X, Y)
    penalty_slope = 2 * 0.01 * net.params["W1"][:, 0] / net.params["theta0"] ** 2
    np.testing.assert_allclose(grads["W1"][:, 0], -penalty_slope, atol=1e-10)
    np.testing.assert_allclose(grads["b1"], 0, atol=1e-10)


@pytest.mark.parametrize("fits_bias", [True, False])
def test_the_jacobian_gives_the_gradient_of_the_projected_objective(fits_bias):
    problem = Problem(activation("b-mish"), X[::10, None] - X[::400], Y[::10], fits_bias)
    theta, ridge = np.array([0.1, 0.2, 0.3, 0.15, 0.25]), np.array([1e-3])
    fit = LinearFit(problem, theta, ridge)
    differences = [
        LinearFit(problem, theta * np.exp(step), ridge).objective
        - LinearFit(problem, theta * np.exp(-step), ridge).objective
        for step in 1e-5 * np.eye(5)
    ]
    assert fit.residual @ fit.residual == pytest.approx(fit.objective)
    np.testing.assert_allclose(
        2 * fit.residual @ fit.jacobian(), np.array(differences) / 2e-5, rtol=1e-6
    )


@pytest.mark.parametrize("bell", [*PAPER_BELLS, "b-spline"])
def test_every_bell_gains_from_its_widths(bell):
    fixed = solve_qbnn(lobatto_net(bell=bell, frozen=["theta0"]), X[::4], Y[::4])
    assert solve_qbnn(lobatto_net(bell=bell), X[::4], Y[::4]) < min(fixed, 0.0588)


def test_the_units_of_x_and_y_do_not_matter():
    plain, scaled = lobatto_net(), lobatto_net(interval=(4000, 6000))
    solve_qbnn(plain, X[::4], Y[::4])
    solve_qbnn(scaled, 5000 + 1000 * X[::4], 7 + 1e-3 * Y[::4])
    np.testing.assert_allclose((scaled(5000 + 1000 * FRESH) - 7) / 1e-3, plain(FRESH), atol=1e-6)


@pytest.mark.parametrize(("nodes", "samples"), [(10, 200), (200, 200), (200, 60)])
def test_noise_is_not_fitted_however_many_the_nodes(nodes, samples):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, samples)
    net = lobatto_net(nodes)
    solve_qbnn(net, x, np.sin(3 * x) + rng.normal(0, 0.3, samples))
    assert mse(net, FRESH, np.sin(3 * FRESH)) < 0.3**2 / 4


@pytest.mark.parametrize("nodes", [10, 100])
def test_motorcycle_crash_data(real_data, nodes):
    table = read_table(real_data / "tables/mcycle.csv", target="accel")
    x, y, fold = table.x[:, 0], table.y, np.arange(133) % 5
    errors = []
    for k in range(5):
        net = lobatto_net(nodes, interval=(x.min(), x.max()))
        solve_qbnn(net, x[fold != k], y[fold != k])
        errors.append(mse(net, x[fold == k], y[fold == k]))
    assert np.sqrt(np.mean(errors)) < 25  # a constant gets 48


@pytest.mark.parametrize("ridge", [None, 0])
@pytest.mark.parametrize(
    ("x", "y", "least"),
    [([0.3], [2.0], 0), (X[::100], np.full(20, 5.0), 0), ([0.5, 0.5], [1.0, 3.0], 1)],
    ids=["one sample", "constant y", "constant x"],
)
def test_degenerate_data(x, y, least, ridge):
    assert solve_qbnn(lobatto_net(), x, y, ridge=ridge) == pytest.approx(least, abs=1e-12)


def test_repeated_nodes_share_their_weight_even_without_a_ridge():
    net = qbnn([0.0, 0.0], "b-tanh", bias=False, frozen=["theta0"])
    solve_qbnn(net, X, 4 * activation("b-tanh")(X), ridge=0)
    np.testing.assert_allclose(net.params["W1"], 2, rtol=1e-5)


def test_a_frozen_bias_stays_and_counts():
    net = lobatto_net(frozen=["b1"])
    net.params["b1"][:] = 100
    assert solve_qbnn(net, X[::4], Y[::4] + 100) <= 0.004
    assert net.params["b1"] == 100


@pytest.mark.parametrize(
    ("net", "y", "ridge", "cause"),
    [
        (mlp([1, 3, 1], "b-tanh", seed=0), Y, None, "needs a QBNN"),
        (qbnn([0, 1], "relu"), Y, None, "needs a QBNN of bells"),
        (lobatto_net(frozen=["W1"]), Y, None, "must not be frozen"),
        (lobatto_net(), Y, -1, "ridge must"),
        (lobatto_net(), Y * np.nan, None, "NaN"),
    ],
)
def test_bad_arguments_name_the_cause(net, y, ridge, cause):
    with pytest.raises(ValueError, match=cause):
        solve_qbnn(net, X, y, ridge=ridge)

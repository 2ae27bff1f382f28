import numpy as np
import pytest

from refnet.approximation.gaussian_process import ScatteredFit, as_network, evidence, space_filling

rng = np.random.default_rng(0)
X, NEW = rng.uniform(-1.7, 1.7, (2, 40, 2))
Y, WEIGHTS = np.sin(X[:, 0]) * X[:, 1] + 0.1 * rng.normal(size=40), rng.uniform(0.5, 1.5, 40)
WIDTHS, RIDGE = np.array([1.5, 2.5]), np.array([0.01])


@pytest.fixture(scope="module")
def process():
    processes = pytest.importorskip("sklearn.gaussian_process")
    kernel = processes.kernels.RBF(WIDTHS / np.sqrt(2))
    return processes.GaussianProcessRegressor(kernel, alpha=RIDGE / WEIGHTS, optimizer=None).fit(
        X, Y
    )


@pytest.mark.parametrize("nodes", [X, space_filling(X, 256)], ids=["samples", "sobol"])
def test_the_network_is_the_mean_of_scikit_learns_process(process, nodes):
    net = as_network([ScatteredFit.of(X, Y, WEIGHTS, nodes, WIDTHS, RIDGE)], "float64")
    np.testing.assert_allclose(net(NEW)[:, 0], process.predict(NEW), atol=1e-7)


def test_the_score_is_its_likelihood_at_the_best_amplitude(process):
    squares = Y @ process.alpha_
    determinant = -2 * process.log_marginal_likelihood() - squares - 40 * np.log(2 * np.pi)
    score, _ = evidence(np.log([*WIDTHS, *RIDGE]), X, Y, WEIGHTS)
    assert score == pytest.approx(np.log(squares) + determinant / 40, rel=1e-9)


def test_the_gradient_of_the_score():
    logs = np.log([*WIDTHS, *RIDGE])
    ahead, behind = (
        [evidence(logs + s * h, X, Y, WEIGHTS)[0] for h in np.eye(3)] for s in (1e-5, -1e-5)
    )
    np.testing.assert_allclose(
        evidence(logs, X, Y, WEIGHTS)[1], np.subtract(ahead, behind) / 2e-5, 1e-5
    )


@pytest.mark.parametrize("count", [8, 128])
def test_a_row_left_out_gets_what_a_fit_without_it_gives(count):
    nodes = space_filling(X, count)
    fit = ScatteredFit.of(X, Y, WEIGHTS, nodes, WIDTHS, RIDGE)
    without = ScatteredFit.of(X[1:], Y[1:], WEIGHTS[1:], nodes, WIDTHS, RIDGE)
    assert fit.left_out[0] == pytest.approx(without(X[:1])[0], rel=1e-7)


def test_the_nodes_do_not_follow_a_row():
    moved = X + 0.01 * (np.arange(40) == np.abs(X).max(axis=1).argmin())[:, None]
    assert np.abs(space_filling(moved, 64) - space_filling(X, 64)).max() < 0.001

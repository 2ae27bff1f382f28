import pickle

import numpy as np
import pytest
from scipy.interpolate import RBFInterpolator

import refnet
from refnet.approximation.grid_fit import GridFit, Scatter
from refnet.approximation.levenberg_marquardt import objective
from refnet.approximation.products import ProductNetwork

rng = np.random.default_rng(0)
X, FRESH = rng.random((400, 3)), rng.random((400, 3))
NOISE = rng.normal(size=400)


def surface(x):
    return np.sin(4 * x[:, 0] * x[:, 1]) + np.exp(x[:, 1])


def error(predict, f, fresh):
    return np.sqrt(np.mean((predict(fresh) - f(fresh)) ** 2)) / f(fresh).std()


def project(x, y, **options):
    return refnet.fit(x, y, solver="projection", holdout=0, **options)


@pytest.fixture(scope="module")
def model():
    return project(X[:, :2], surface(X), hidden=10)


@pytest.fixture
def fit():
    """Lopsided bells of many widths, on weighted rows, away from their start."""
    shares = np.linspace(1, 3, 100) / 200
    bell, dtype = refnet.activation("b-mish"), np.dtype(float)
    data = Scatter(X[:100], surface(X[:100]) + NOISE[:100] / 9, np.sqrt(shares), bell, dtype)
    nodes = [np.linspace(0, 1, count) for count in (4, 2, 3)]
    start = GridFit(data, nodes, [0.3 + axis / 5 for axis in nodes])
    return start.retuned().moved(NOISE[:18] / 5)


def test_the_heights_and_score_are_those_of_plain_ridge_regression(fit):
    data = fit.data
    products = np.einsum("si,sj,sk->sijk", *fit.tables).reshape(100, -1)
    a, t = ((v - np.average(v, 0, data.scales**2)).T * data.scales for v in (products, data.y))
    heights = np.linalg.solve(a @ a.T + fit.ridge * np.eye(24), a @ t)
    np.testing.assert_allclose(fit.heights().ravel(), heights, rtol=1e-5)
    np.testing.assert_allclose(
        (data.y - fit.network()(data.x)[:, 0]) * data.scales, t - heights @ a, atol=1e-7
    )
    freedom = np.log1p(np.linalg.svd(a, compute_uv=False) ** 2 / fit.ridge).sum()
    assert fit.score == pytest.approx(np.log(objective(fit)) + freedom / 99)


def test_the_jacobian_gives_the_gradient_of_the_projected_objective(fit):
    changes = [objective(fit.moved(h)) - objective(fit.moved(-h)) for h in 1e-5 * np.eye(18)]
    gradient = 2 * fit.jacobian().transpose_times(fit.residuals)
    np.testing.assert_allclose(gradient, np.array(changes) / 2e-5, rtol=1e-5, atol=1e-10)


def test_the_residuals_move_smoothly_whatever_signs_the_factorisation_picks(fit, monkeypatch):
    svd, before = np.linalg.svd, fit.moved(np.zeros(18)).residuals

    def flipped(*args, **options):
        split = svd(*args, **options)
        split.U[:, 0], split.Vh[0] = -split.U[:, 0], -split.Vh[0]
        return split

    monkeypatch.setattr(np.linalg, "svd", flipped)
    np.testing.assert_allclose(fit.moved(np.zeros(18)).residuals, before, atol=1e-12)


def test_a_curve_gets_six_digits_from_an_ordinary_network_of_forty_units():
    def runge(x):
        return 1 / (1 + 25 * x**2)

    x = np.linspace(-1, 1, 300)
    curve = project(x, runge(x), hidden=40)
    assert error(curve.predict, runge, 2 * FRESH[:, 0] - 1) < 1e-6
    assert type(curve.network) is refnet.Network and curve.network.sizes == (1, 40, 1)


def test_the_bells_gather_where_a_curve_is_sharp():
    curves = [
        lambda x: 1 / np.sqrt(1 - 0.9 * np.sin(6 * x) ** 2),
        lambda x: np.sin(1 / (x + 0.08)),
        lambda x: 1 / (1 + 400 * (x - 0.6) ** 2),
    ]
    x = np.linspace(0, 1, 400)
    errors = [error(project(x, f(x), hidden=40).predict, f, FRESH[:, 0]) for f in curves]
    assert np.median(errors) < 1e-6  # the path of any one fit depends on the machine's rounding


def test_rows_keep_their_order_when_they_go_in_blocks(model, monkeypatch):
    whole = model.network(X[:, :2])
    monkeypatch.setattr("refnet.approximation.products._BLOCK", 700)
    np.testing.assert_allclose(model.network(X[:, :2]), whole, atol=1e-6)


def test_a_surface_is_a_hundred_times_nearer_than_scipys(model):
    peer = RBFInterpolator(X[:, :2], surface(X))
    assert error(model.predict, surface, FRESH[:, :2]) < error(peer, surface, FRESH[:, :2]) / 100


def test_the_models_slope_is_the_surfaces(model):
    x, y = (0.1 + 0.8 * FRESH[:, :2]).T
    exact = np.c_[4 * y * np.cos(4 * x * y), 4 * x * np.cos(4 * x * y) + np.exp(y)]
    np.testing.assert_allclose(model.jacobian(np.c_[x, y])[:, 0], exact, atol=1e-3)


def test_it_is_saved_and_pickled_whole(model, tmp_path):
    refnet.save(model, tmp_path / "m.npz")
    for twin in (refnet.load(tmp_path / "m.npz"), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(twin.predict(FRESH[:, :2]), model.predict(FRESH[:, :2]))


@pytest.mark.parametrize(("inputs", "nodes", "rows"), [(2, 12, 400), (3, 7, 150)])
def test_noise_gives_a_smooth_fit(inputs, nodes, rows):
    noisy = project(X[:rows, :inputs], (surface(X) + 0.2 * NOISE)[:rows], hidden=nodes)
    assert error(noisy.predict, surface, FRESH[:, :inputs]) * surface(FRESH).std() < 0.2 / 2


def test_an_input_that_does_not_matter_gets_wide_bells():
    net = project(X[:, :2], np.sin(12 * X[:, 0]) + 0.1 * NOISE, hidden=10).network
    matters, idle = net.params["theta0"].reshape(2, 10).mean(axis=1)
    assert idle > 5 * matters


def test_light_rows_hardly_count():
    is_bad = np.arange(400) % 5 == 0
    weights = np.where(is_bad, 1e-12, 1)
    weighted = project(X[:, :2], surface(X) + is_bad, hidden=8, sample_weight=weights)
    assert error(weighted.predict, surface, FRESH[:, :2]) < 1e-3


def test_float32_keeps_most_of_its_digits():
    single = project(X[:, :2], surface(X), hidden=10, dtype="float32")
    assert single.network.dtype == np.float32
    assert error(single.predict, surface, FRESH[:, :2]) < 1e-4


def test_a_flag_and_a_constant_take_few_nodes():
    def columns(x):
        return np.c_[x[:, 0], x[:, 1] > 0.5, np.ones(len(x))]

    mixed = project(columns(X), surface(columns(X)))
    assert mixed.network.params["W1"].shape == (16, 2, 1)
    assert error(mixed.predict, surface, columns(FRESH)) < 1e-5


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"hidden": 100}, "100 × 100 × 100 = 1,000,000 nodes .* 8,003 GB"),
        ({"activation": "tanh"}, "needs a bell"),
        ({"hidden": [4, 4]}, "one hidden layer"),
        ({"activation": "b-spline", "train": ["q"]}, "not q"),
    ],
)
def test_a_refusal_names_the_cause(options, cause):
    with pytest.raises(ValueError, match=cause):
        project(X, surface(X), **options)


def test_a_table_of_many_columns_gets_a_short_refusal():
    with pytest.raises(ValueError, match=r"^.{,40} 1,200 axes.{,90}$"):
        project(np.random.default_rng(0).random((20, 1200)), NOISE[:20], hidden=10)


def test_whole_numbers_taken_for_classes_are_told_the_way_out():
    with pytest.raises(ValueError, match="give the task as regression"):
        project(X[:, 0], np.arange(400) % 3)


def test_predict_runs_a_product_networks_bells_on_the_kernels(model):
    for backend in ("auto", "numba"):
        found = refnet.predict(model.network, X[:, :2], backend)
        # The kernels round differently, and the large weights of an exact fit magnify that.
        np.testing.assert_allclose(found, model.network(X[:, :2]), atol=1e-6)


@pytest.mark.parametrize(
    "job", [refnet.train, refnet.levenberg_marquardt, lambda net, x, y: refnet.unfold(net)]
)
def test_what_needs_layers_refuses_a_product_network(model, job):
    with pytest.raises(ValueError, match="takes a Network of layers"):
        job(model.network, X[:, :2], NOISE)


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("W1", np.zeros((3, 2)), "W0 must give"),
        ("W1", np.full((2, 3), np.nan), "NaN"),
        ("b1", np.zeros(2), "shape"),
        ("theta0", -np.ones(5), "positive"),
    ],
)
def test_arrays_that_make_no_product_network_are_refused(key, value, cause):
    net = ProductNetwork.on_grid([[0, 1], [0, 1, 2]], refnet.activation("b-tanh"), [1, 1])
    net.params[key] = value
    with pytest.raises(ValueError, match=cause):
        net(X[:, :2])

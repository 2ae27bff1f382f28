"""The starts of `mlp`, and the constants behind the shaped one."""

import numpy as np
import pytest
from scipy.special import ndtri

import refnet
from refnet.activations import BUILT_IN_NAMES
from refnet.approximation.shaping import shaping

Z = ndtri((np.arange(40_000) + 0.5) / 40_000)  # a rule that shares nothing with the one under test
WITH_A_SLOPE = [name for name in BUILT_IN_NAMES if refnet.activation(name).trainable]


class Bump(refnet.Activation):
    """Off centre, and with a kink that it does not declare."""

    def value(self, x):
        return 5 * np.exp(-np.abs(x - 3))

    def slope(self, x):
        return -np.sign(x - 3) * self.value(x)


def same(a, b):
    return all(np.array_equal(a.params[key], b.params[key]) for key in a.params)


def test_shallow_networks_start_as_they_always_have():
    net, rng = refnet.mlp([3, 5, 4, 2], "b-gelu", seed=7), np.random.default_rng(7)
    for i, shape in enumerate([(3, 5), (5, 4), (4, 2)]):
        assert np.array_equal(net.params[f"W{i}"], rng.normal(0, shape[0] ** -0.5, shape))
        assert not net.params[f"b{i}"].any()


def test_deeper_ones_are_shaped_unless_there_is_no_slope():
    def build(name, init=None):
        return refnet.mlp([3, 5, 5, 5, 2], name, init=init, seed=0)

    assert same(build("tanh"), build("tanh", "shaped"))
    assert not same(build("tanh"), build("tanh", "lecun"))
    assert same(build("threshold"), build("threshold", "lecun"))
    with pytest.raises(ValueError, match="threshold cannot be shaped"):
        build("threshold", "shaped")


@pytest.mark.parametrize(
    ("init", "variance"), [("lecun", 1 / 100), ("he", 2 / 100), ("glorot", 2 / 500)]
)
def test_classical_variances(init, variance):
    weights = refnet.mlp([100, 400], "relu", init=init, seed=0).params["W0"]
    assert weights.var() == pytest.approx(variance, rel=0.03)


def test_a_function_gives_the_weights():
    net = refnet.mlp([2, 3, 1], "relu", init=lambda inputs, units, rng: np.eye(inputs, units))
    assert net([[2, 5]]).item() == 2
    with pytest.raises(ValueError, match=r"shape \(inputs, units\) = \(2, 3\), not \(3, 2\)"):
        refnet.mlp([2, 3, 1], "relu", init=lambda inputs, units, rng: np.eye(units, inputs))
    with pytest.raises(ValueError, match="choose from lecun, he, glorot, shaped"):
        refnet.mlp([2, 3, 1], "relu", init="xavier")


def test_random_biases_leave_a_shaped_start_alone():
    def build(init, **options):
        return refnet.mlp([2, 50, 1], "tanh", init=init, seed=0, **options)

    biases = build("he", bias_range=2).params
    assert 1.5 < np.abs(biases["b0"]).max() < 2
    assert not biases["b1"].any()
    assert same(build("shaped", bias_range=2), build("shaped"))


@pytest.mark.parametrize(
    "f", [*WITH_A_SLOPE[::6], Bump(), refnet.activation("b-gelu", theta=0.02)], ids=str
)
def test_a_shaped_activation_is_standardised_and_nearly_straight(f):
    f = refnet.activation(f)
    alpha, beta, gamma, mean = shaping(f, 50)
    shaped = gamma * (f(alpha * Z + beta) - mean)
    assert (shaped.mean(), shaped.std()) == pytest.approx((0, 1), abs=1e-3)
    assert 0.9 < np.mean((alpha * gamma * f.grad(alpha * Z + beta)) ** 2) ** 50 < 2.05


@pytest.mark.parametrize("depth", [3, 200])
@pytest.mark.parametrize("name", ["relu", "sigmoid", "b-tanh"])
def test_the_whole_network_doubles_a_squared_gradient(name, depth):
    f = refnet.activation(name)
    alpha, beta, gamma, _ = shaping(f, depth)
    chi = np.mean((alpha * gamma * f.grad(alpha * Z + beta)) ** 2)
    assert chi**depth == pytest.approx(2, rel=0.03)


@pytest.mark.parametrize(
    "f", ["b-tanh", "exponential", "repu", refnet.activation("sigmoid", beta=np.linspace(1, 2, 24))]
)
def test_a_shaped_network_keeps_its_signal(f):
    x = np.random.default_rng(0).normal(size=(300, 10))
    outputs = refnet.mlp([10, *[24] * 40, 12], f, seed=0)(x)
    assert 0.7 < outputs.std(axis=0).mean() < 1.3
    assert np.abs(outputs.mean(axis=0)).mean() < 0.5


def test_an_edited_activation_is_shaped_afresh():
    f = refnet.activation("sigmoid")
    before = shaping(f, 5)
    f.beta = 8
    assert shaping(f, 5).alpha < before.alpha / 4


def test_a_deep_network_learns_only_from_the_shaped_start():
    x = np.random.default_rng(0).normal(size=(256, 4))
    y = x[:, 0] * x[:, 1]
    losses = {}
    for init in ("lecun", "shaped"):
        net = refnet.mlp([4, *[16] * 20, 1], "b-tanh", init=init, seed=0, dtype="float32")
        options = {"optimizer": refnet.Adam(0.003), "schedule": "cosine", "seed": 0}
        losses[init] = refnet.train(net, x, y, epochs=100, batch_size=32, **options).loss[-1]
    assert losses["shaped"] < 0.05 * y.var() < 0.9 * y.var() < losses["lecun"]


@pytest.mark.parametrize("omega", [1, 30])
def test_sine_starts_as_a_siren(omega):
    f, x = refnet.activation("sine", omega=omega), np.linspace(-1, 1, 200)[:, None]
    net = refnet.mlp([1, *[200] * 5, 1], f, seed=0)
    assert 29 < omega * np.abs(net.params["W0"]).max() <= 30
    assert [omega * z.std() for z in net.forward(x)[1][1:-1]] == pytest.approx([0.95] * 4, abs=0.15)


def test_a_siren_learns_fine_detail():
    x, errors = np.linspace(-1, 1, 200), []
    for init in (None, "lecun"):
        net = refnet.mlp([1, 24, 24, 1], "sine", init=init, seed=0)
        options = {"backend": "numpy", "optimizer": refnet.Adam(0.01)}
        errors.append(refnet.train(net, x, np.sin(40 * x * x), **options).loss[-1])
    assert errors[0] < errors[1] / 20


def test_a_deep_sine_network_is_shaped():
    sizes = [2, *[4] * 7, 1]
    assert same(refnet.mlp(sizes, "sine", seed=0), refnet.mlp(sizes, "sine", init="shaped", seed=0))


@pytest.mark.parametrize(
    ("f", "depth", "most"), [(refnet.activation("b-gelu", theta=0.1), 6, 0.5), ("repu", 16, 1.05)]
)
def test_fit_finds_a_rate_for_a_deep_network_and_survives_an_overflow(f, depth, most):
    x = np.random.default_rng(1).normal(size=(400, 4))
    y = np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2]
    assert refnet.fit(x, y, f, hidden=[16] * depth).error < most * y.std()

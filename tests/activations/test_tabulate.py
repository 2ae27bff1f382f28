"""Lookup tables, held to the error bounds of interpolation."""

import pickle

import numpy as np
import pytest

import refnet
from refnet import tabulate
from refnet.activations import Sigmoidal, activation, activation_names
from refnet.activations.tabulated import is_bounded

X = np.linspace(-40, 40, 40_001)
BOUNDED = [name for name in activation_names() if is_bounded(activation(name))]


@pytest.mark.parametrize("name", ["sigmoid", "tanh", "logexp", "semiquadratic", "b-gelu"])
@pytest.mark.parametrize("size", [64, 1000])
def test_errors_meet_the_bounds_of_interpolation(name, size):
    f, x, step = activation(name), np.linspace(-8, 8, 20_001), 16 / (size - 1)
    bounds = {
        "nearest": step / 2 * np.abs(f.grad(x)).max(),
        "linear": step**2 / 8 * np.abs(f.grad2(x)).max(),
    }
    for interpolation, bound in bounds.items():
        table = tabulate(name, size, interval=(-8, 8), interpolation=interpolation)
        assert bound / 2 < np.abs(table(x) - f(x)).max() <= bound * (1 + 1e-6)


@pytest.mark.parametrize("name", [name for name in BOUNDED if "threshold" not in name])
def test_every_bounded_activation_has_a_table_that_covers_its_tails(name):
    f = activation(name)
    size = 2**20 if name == "softsign" else 2**14  # its tails fall only like 1/x
    assert np.abs(tabulate(f, size)(X) - f(X)).max() < 1e-4


def test_the_slope_and_the_curvature_have_tables_too():
    f, table = activation("logexp"), tabulate("logexp", 4096)
    np.testing.assert_allclose(table.grad(X), f.grad(X), atol=1e-5)
    np.testing.assert_allclose(table.grad2(X), f.grad2(X), atol=1e-5)


@pytest.mark.parametrize(("a", "c"), [(500, 1), (-3, 1e4), (0, 1e-6)])
def test_the_interval_follows_the_parameters(a, c):
    f, x = activation("logexp", a=a, c=c), (X + a) / c
    assert np.abs(tabulate(f)(x) - f(x)).max() < 2e-5


def test_a_threshold_stays_a_step_that_cannot_be_trained():
    table = tabulate("threshold", 2)
    assert table([-1, 0, 1e-9]).tolist() == [0, 0, 1]
    assert not table.trainable


def test_a_users_function_with_slow_tails():
    class Softsign(Sigmoidal):
        def value(self, x):
            return x / (1 + np.abs(x))

        def slope(self, x):
            return (1 + np.abs(x)) ** -2

    assert np.abs(tabulate(Softsign(), 4096)(X) - Softsign()(X)).max() < 0.02


@pytest.mark.parametrize("interpolation", ["linear", "nearest"])
def test_it_behaves_as_an_activation(interpolation):
    table = tabulate("tanh", 256, interval=(-2, 2), interpolation=interpolation)
    ends = [-np.inf, -1e308, 1e308, np.inf, np.nan]
    np.testing.assert_array_equal(table(ends), np.tanh([-2, -2, 2, 2, np.nan]))
    np.testing.assert_array_equal(table.grad(ends), [0, 0, 0, 0, np.nan])
    assert table(np.ones((2, 3), np.float32)).dtype == np.float32
    assert pickle.loads(pickle.dumps(table)) == table != tabulate("tanh", 255)


def test_a_network_with_a_fine_table_trains_like_one_without():
    x = np.linspace(-2, 2, 50)
    losses = [
        refnet.train(refnet.mlp([1, 5, 1], f, seed=0), x, np.sin(x), epochs=30).loss
        for f in ("sigmoid", tabulate("sigmoid", 2**16))
    ]
    np.testing.assert_allclose(*losses, rtol=1e-6)


@pytest.mark.parametrize(
    ("f", "options", "cause"),
    [
        ("relu", {}, "relu is unbounded"),
        ("linear", {"interval": (0, 1)}, "unbounded"),
        ("tanh", {"size": 1}, "size must be a whole number of at least 2"),
        ("tanh", {"size": 10**12}, "at most"),
        ("tanh", {"interval": (1, 1)}, "interval"),
        ("tanh", {"interval": (0, np.inf)}, "interval"),
        ("tanh", {"interpolation": "cubic"}, "unknown interpolation"),
        (activation("sigmoid", beta=[1, 2]), {}, "is an array"),
    ],
)
def test_bad_input_names_its_cause(f, options, cause):
    with pytest.raises(ValueError, match=cause):
        tabulate(f, **options)


def test_the_slope_at_each_end_is_the_one_from_the_left():
    assert tabulate("hardtanh", 3, interval=(-0.5, 0.5)).grad([-0.5, 0.5]).tolist() == [0, 1]

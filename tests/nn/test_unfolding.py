"""A bell network and its unfolded form are the same function."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import refnet

BELLS = [name for name in refnet.activation_names() if name.startswith("b-")]
EPS = np.finfo(float).eps


def scattered(net, rng):
    for name, value in net.params.items():
        if name.startswith("theta"):
            value[:] = rng.uniform(0.3, 2, value.shape)
        elif name.startswith("q"):
            value[:] = rng.choice([1, 2, 2.5, 3.75], value.shape)
        else:
            value[:] = rng.normal(0, 0.7, value.shape)
    return net


@pytest.mark.parametrize("name", BELLS)
@settings(max_examples=5)
@given(seed=st.integers(0, 2**32), normalization=st.sampled_from(["unit", "printed"]))
def test_agrees_to_the_rounding_of_its_terms(name, seed, normalization):
    rng = np.random.default_rng(seed)
    net = scattered(refnet.mlp([2, 6, 2], refnet.bell(name, normalization=normalization)), rng)
    plain, x = refnet.unfold(net), rng.normal(0, 3, (40, 2))
    terms = np.abs(plain.layer_outputs(x)[0]) @ np.abs(plain.params["W1"]) + abs(plain.params["b1"])
    assert np.all(np.abs(plain(x) - net(x)) <= 32 * EPS * terms)
    assert not any(f.name.startswith("b-") for f in plain.activations)


@pytest.mark.parametrize(
    ("hidden", "output", "sizes"),
    [
        ("b-gelu", "linear", (2, 12, 9, 2)),
        ("b-tanh", "b-relu", (2, 8, 6, 6, 2)),
        ("tanh", "b-sigmoid", (2, 4, 3, 4, 2)),
        ("relu", "sigmoid", (2, 4, 3, 2)),
    ],
)
def test_deep_and_mixed_networks(hidden, output, sizes):
    rng = np.random.default_rng(0)
    net, x = (
        scattered(refnet.mlp([2, 4, 3, 2], hidden, output=output), rng),
        rng.normal(size=(9, 2)),
    )
    plain = refnet.unfold(net)
    assert plain.sizes == sizes
    np.testing.assert_allclose(plain(x), net(x), atol=1e-12)
    assert not any(
        np.shares_memory(p, q) for p in net.params.values() for q in plain.params.values()
    )


@pytest.mark.parametrize(("name", "units"), [("b-repu", 3 + 5 + 10), ("b-spline", 3 + 9 + 10)])
def test_each_unit_gets_only_the_terms_that_its_q_needs(name, units):
    net = refnet.qbnn([-1, 0, 1], refnet.activation(name, q=[1, 2.5, 8]), bias=False)
    net.params["W1"][:] = 1
    plain, x = refnet.unfold(net), np.linspace(-2, 2, 21)
    assert plain.sizes == (1, units, 1)
    np.testing.assert_allclose(plain(x), net(x), atol=1e-10)
    np.testing.assert_allclose(refnet.predict(plain, x), net(x), atol=1e-10)


def test_float32_unfolds_into_float64():
    net = refnet.mlp([1, 5, 1], refnet.bell("silu", 0.01), seed=0, dtype="float32")
    wide = refnet.Network({k: p.astype(float) for k, p in net.params.items()}, net.activations)
    plain, x = refnet.unfold(net), np.linspace(-0.1, 0.1, 21)
    assert plain.dtype == np.float64
    np.testing.assert_allclose(plain(x), wide(x), atol=1e-11)


def test_a_bell_without_a_bias():
    net, x = refnet.mlp([2, 3, 1], "b-gelu", seed=0), np.linspace(-2, 2, 10).reshape(5, 2)
    del net.params["b0"]
    np.testing.assert_allclose(refnet.unfold(net)(x), net(x), atol=1e-14)

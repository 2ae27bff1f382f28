"""Backpropagation and the optimisers against JAX with optax, and against PyTorch."""

import importlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import refnet

NAMES = refnet.activation_names()
SEEDS = st.integers(0, 2**32 - 1)
# JAX compiles each operation once for each shape, so the shapes are few.
SAMPLES, INPUTS, UNITS = 5, 2, 3


@pytest.fixture(scope="module", params=["jax", "torch"])
def twin(request):
    pytest.importorskip(request.param)
    return importlib.import_module(f"validation.twins.in_{request.param}")


def away_from_defaults(name, rng):
    """An activation with every setting moved, so that no factor of 1 can hide."""
    f = refnet.activation(name)
    moved = {key: rng.uniform(1.2, 1.9) for key in f.params}
    if name.startswith("b-"):
        moved["normalization"] = str(rng.choice(["unit", "printed"]))
    return f.with_params(**moved), (name, moved)


def randomize(net, rng):
    """Continuous random values, which land on no kink."""
    for name in net.trained:
        shape = net.params[name].shape
        if name.startswith("theta"):
            net.params[name][:] = rng.uniform(0.7, 2, shape)
        elif name.startswith("q"):
            net.params[name][:] = rng.uniform(1, 4, shape)
        else:
            net.params[name][:] = rng.normal(0, 0.6, shape)


def assert_same_gradients(twin, net, layers, x, y, loss):
    value, grads = net.loss_and_grads(x, y, loss)
    expected_value, expected = twin.loss_and_grads(loss, net.params, layers, x, y)
    assert value == pytest.approx(expected_value, rel=1e-11)
    assert tuple(grads) == net.trained
    for name, grad in grads.items():
        # The twin's bells cancel, which leaves an absolute error.
        np.testing.assert_allclose(grad, expected[name], rtol=1e-9, atol=1e-12, err_msg=name)


def check_mlp(twin, hidden, output, depth, loss, seed):
    rng = np.random.default_rng(seed)
    (f, layer), (g, last) = away_from_defaults(hidden, rng), away_from_defaults(output, rng)
    has_q = {"b-repu", "b-spline"} & {output, hidden if depth else None}
    net = refnet.mlp([INPUTS, *[UNITS] * (depth + 1)], f, output=g, train_q=bool(has_q))
    randomize(net, rng)
    x = rng.normal(size=(SAMPLES, INPUTS))
    y = rng.normal(size=(SAMPLES, UNITS)) if loss == "mse" else rng.integers(UNITS, size=SAMPLES)
    assert_same_gradients(twin, net, [layer] * depth + [last], x, y, loss)


@pytest.mark.parametrize("name", NAMES)
def test_each_activation_as_hidden_and_output_layer(twin, name):
    check_mlp(twin, name, name, depth=1, loss="mse", seed=0)
    check_mlp(twin, name, "linear", depth=1, loss="cross-entropy", seed=1)


@settings(max_examples=10)
@given(
    hidden=st.sampled_from(NAMES),
    output=st.sampled_from(NAMES),
    depth=st.integers(0, 4),
    loss=st.sampled_from(["mse", "cross-entropy"]),
    seed=SEEDS,
)
def test_any_depth_and_pair_of_activations(twin, hidden, output, depth, loss, seed):
    check_mlp(twin, hidden, output, depth, loss, seed)


@pytest.mark.parametrize("name", ["b-tanh", "b-mish", "b-repu", "b-spline"])
@settings(max_examples=2)
@given(bias=st.booleans(), seed=SEEDS)
def test_qbnn(twin, name, bias, seed):
    rng = np.random.default_rng(seed)
    f, layer = away_from_defaults(name, rng)
    nodes, _ = refnet.quadrature_rule("lobatto", UNITS)
    net = refnet.qbnn(nodes, f, bias=bias, train_q="q" in f.params)
    randomize(net, rng)
    x, y = rng.uniform(-1, 1, (2, SAMPLES, 1))
    assert_same_gradients(twin, net, [layer, ("linear", {})], x, y, "mse")


def assert_same_steps(optimizer, make_twin, seed):
    rng = np.random.default_rng(seed)
    params = {"W0": np.zeros((INPUTS, UNITS)), "b0": np.zeros(UNITS)}
    # Gradients from far below ε to far above it, and some that are exactly 0.
    scales = {name: 10.0 ** rng.integers(-12, 4, p.shape) for name, p in params.items()}
    twin_step, state = make_twin(params), optimizer.init(params)
    travelled = dict.fromkeys(params, 0.0)
    for step in range(12):
        grads = {
            name: scale * rng.normal(size=scale.shape) * (rng.random(scale.shape) > 0.2)
            for name, scale in scales.items()
        }
        updates, state = optimizer.update(grads, state)
        params = {name: params[name] + updates[name] for name in params}
        for name, expected in twin_step(grads).items():
            travelled[name] = travelled[name] + np.abs(updates[name])
            assert np.all(np.abs(params[name] - expected) <= 1e-12 * travelled[name]), (step, name)


RATES = st.floats(1e-4, 1.0)
DECAYS = st.just(0.0) | st.floats(0.1, 0.999)


@settings(max_examples=8)
@given(rate=RATES, beta1=DECAYS, beta2=DECAYS, eps=st.sampled_from([1e-8, 1e-3]), seed=SEEDS)
def test_adam_step_by_step(twin, rate, beta1, beta2, eps, seed):
    optimizer = refnet.Adam(rate, beta1, beta2, eps)
    assert_same_steps(optimizer, lambda params: twin.adam(params, rate, beta1, beta2, eps), seed)


@settings(max_examples=8)
@given(rate=RATES, momentum=DECAYS, seed=SEEDS)
def test_momentum_step_by_step(twin, rate, momentum, seed):
    optimizer = refnet.Momentum(rate, momentum)
    assert_same_steps(optimizer, lambda params: twin.momentum(params, rate, momentum), seed)

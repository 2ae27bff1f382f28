"""The jets of a network, and their gradients in its parameters, against JAX and PyTorch."""

import importlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import refnet
from refnet.nn.input_derivatives import backward, forward
from validation.test_frameworks import NAMES, SEEDS, away_from_defaults, randomize

# JAX compiles each operation once for each shape, so the shapes are few.
SAMPLES, UNITS = 3, 3
INDICES = [(0,), (1,), (2,), (0, 0), (0, 1), (0, 2), (1, 1), (1, 2), (2, 2)]


@pytest.fixture(scope="module", params=["jax", "torch"])
def twin(request):
    pytest.importorskip(request.param)
    return importlib.import_module(f"validation.twins.in_{request.param}")


def check(twin, name, depth, wanted, seed):
    rng = np.random.default_rng(seed)
    f, layer = away_from_defaults(name, rng)
    net = refnet.mlp([UNITS] * (depth + 2), f, train_q=name in ("b-repu", "b-spline"), seed=0)
    randomize(net, rng)
    x = rng.normal(size=(SAMPLES, UNITS))

    tape = forward(net, x, wanted)
    assert set(tape.output) == {(), *wanted, *((j,) for index in wanted for j in index)}
    dh = {index: rng.normal(size=(SAMPLES, UNITS)) for index in tape.output}
    grads = {key: np.empty((SAMPLES, *net.params[key].shape)) for key in net.trained}
    backward(net, tape, dh, grads)

    # A random factor on each sample shows whether each row of the Jacobian is its own.
    shares = rng.normal(size=SAMPLES)
    factors = {index: shares[:, None] * seeds for index, seeds in dh.items()}
    jet, expected = twin.jet_and_grads(net.params, [layer] * depth + [("linear", {})], x, factors)
    for index, values in tape.output.items():
        np.testing.assert_allclose(values, jet[index], rtol=1e-9, atol=1e-11, err_msg=str(index))
    for key, rows in grads.items():
        found = np.tensordot(shares, rows, 1)
        np.testing.assert_allclose(found, expected[key], rtol=1e-9, atol=1e-11, err_msg=key)


@pytest.mark.parametrize("name", NAMES)
def test_each_activation(twin, name):
    check(twin, name, depth=1, wanted=[(0, 1)], seed=0)


@settings(max_examples=8)
@given(
    name=st.sampled_from(["tanh", "b-tanh", "b-gelu", "gaussian", "sine"]),
    depth=st.integers(1, 3),
    wanted=st.lists(st.sampled_from(INDICES), max_size=3, unique=True),
    seed=SEEDS,
)
def test_any_depth_and_choice_of_derivatives(twin, name, depth, wanted, seed):
    check(twin, name, depth, wanted, seed)

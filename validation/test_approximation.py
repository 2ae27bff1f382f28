"""The hand-written derivatives in the inputs, and of the residuals, against JAX."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import refnet
from refnet.approximation.products import ProductNetwork

jax = pytest.importorskip("jax")

from validation.twins import definitions, networks  # noqa: E402
from validation.twins.in_jax import LIB  # noqa: E402

# Each activation's own derivatives are held to JAX elsewhere. These differ in how they are called.
NAMES = st.sampled_from(["tanh", "gelu", "elu", "sigmoid", "linear", "b-tanh", "b-mish"])
SEEDS = st.integers(0, 2**32 - 1)


def randomize(net, keys, rng):
    for key in keys:
        value = net.params[key]
        value[:] = rng.normal(0, 0.6, value.shape) if key[0] in "Wb" else rng.uniform(1, 2)
        value *= rng.uniform(0.8, 1.2, value.shape)


def assert_close(found, expected):
    assert found.shape == expected.shape
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-12)


def assert_same_input_derivatives(net, twin, x):
    def one_row(row):
        return twin(row[None])[0]

    def all_three(row):
        return one_row(row), jax.jacfwd(one_row)(row), jax.jacfwd(jax.jacfwd(one_row))(row)

    expected = jax.jit(jax.vmap(all_three))(x)
    for method, values in zip((net, net.jacobian, net.hessian), expected, strict=True):
        assert_close(method(x), values)


@settings(max_examples=min(settings().max_examples // 8, 60))
@given(NAMES, NAMES, st.integers(0, 2), SEEDS)
def test_a_networks_derivatives_in_its_inputs(hidden, output, depth, seed):
    rng = np.random.default_rng(seed)
    net = refnet.mlp([2, *[3] * (depth + 1)], hidden, output=output)
    randomize(net, net.trained, rng)
    layers = [(hidden, {})] * depth + [(output, {})]
    assert_same_input_derivatives(
        net, lambda x: networks.outputs(LIB, net.params, layers, x), rng.normal(size=(5, 2))
    )


def test_a_product_networks_derivatives_in_its_inputs():
    rng = np.random.default_rng(0)
    nodes, widths = [rng.normal(size=count) for count in (2, 4, 3)], [0.7, 1.1, 1.6]
    net = ProductNetwork.on_grid(nodes, refnet.activation("b-mish"), widths)
    randomize(net, ["W1", "b1"], rng)

    def twin(x):
        factors = [
            definitions.evaluate(LIB, "b-mish", x[:, k, None] - nodes[k], theta=widths[k])
            for k in range(3)
        ]
        sums = jax.numpy.einsum("si,sj,sk,ijk->s", *factors, net.params["W1"])
        return sums[:, None] + net.params["b1"]

    assert_same_input_derivatives(net, twin, rng.normal(size=(5, 3)))

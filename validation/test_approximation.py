"""The hand-written derivatives in the inputs, and of the residuals, against JAX."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import refnet
from refnet.approximation.least_squares import NetworkFit
from refnet.approximation.products import ProductNetwork

jax = pytest.importorskip("jax")

from validation.twins import definitions, networks  # noqa: E402
from validation.twins.in_jax import LIB  # noqa: E402

# Each activation's own derivatives are held to JAX elsewhere. These differ in how they are called.
NAMES = st.sampled_from(["tanh", "gelu", "elu", "sigmoid", "linear", "b-tanh", "b-mish"])
SEEDS = st.integers(0, 2**32 - 1)
OWN = ("theta", "beta")  # the activations' parameters, which step in logarithms
FEW = settings(max_examples=settings().max_examples // 20)  # JAX compiles each anew


def randomize(net, keys, rng):
    for key in keys:
        value = net.params[key]
        value[:] = rng.uniform(*(0.8, 2) if key.startswith(OWN) else (-1, 1), value.shape)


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


@FEW
@given(NAMES, NAMES, st.integers(0, 2), SEEDS)
@example("tanh", "sigmoid", 0, 0)
def test_a_networks_derivatives_in_its_inputs(hidden, output, depth, seed):
    rng = np.random.default_rng(seed)
    net = refnet.mlp([2, *[3] * (depth + 1)], hidden, output=output)
    randomize(net, net.trained, rng)
    names = [hidden] * depth + [output]
    layers = [(name, {"beta": 1.0} if name == "sigmoid" else {}) for name in names]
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


@pytest.mark.parametrize(
    "case", ["adam", "steps", "classes", "levenberg-marquardt", "gaussian-process"]
)
def test_a_models_jacobian_through_a_category_gaps_and_a_long_tail(case):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 300))
    site, is_gap = rng.choice(["north", "south", "east"], 300), np.arange(300) % 7 == 0
    x = {"site": site, "tail": np.exp(4 * b), "a": np.where(is_gap, np.nan, 1e3 * a + 50)}
    y = (
        1.0 * (a > 0.5) + (abs(b) < 0.5)
        if case == "steps"
        else 50 * a + 20 * b + 9 * (site == "east")
    )
    options = {"solver": case if "-" in case else "adam"}
    if case == "levenberg-marquardt":
        options |= {"hidden": 3, "epochs": 10}
    task = "classification" if case == "classes" else "regression"
    model = refnet.fit(x, y > 0 if case == "classes" else y, task=task, **options)
    net, squash, scaling = model.network, model.squash, model.x_scaling
    assert case != "steps" or len(net.sizes) > 3  # they make one more layer

    def outputs(features):
        """The site's three indicators, the tail, a, and the flag of a's gaps."""
        tail = jax.numpy.arcsinh((features[3] - squash.centre[3]) / squash.width[3])
        z = (features.at[3].set(4 * LIB.tanh(tail / 4)) - scaling.mean) / scaling.spread
        layers = [(f.name, f.params) for f in net.activations]
        found = networks.outputs(LIB, net.params, layers, jax.numpy.nan_to_num(z)[None])[0]
        return found * model.y_scaling.spread if model.y_scaling else found

    slopes = jax.jit(jax.vmap(jax.jacfwd(outputs)))(model.features(x))
    expected = np.dstack([0 * slopes[..., 0], slopes[..., 3], slopes[..., 4]])
    # The heights of a Gaussian process's bells are large and cancel, and each is rounded.
    units = np.abs(net.params["W2"]).sum() if case == "gaussian-process" else 1000
    rounding = units * np.finfo(net.dtype).eps * np.abs(expected).max(axis=(0, 1))
    assert (np.abs(model.jacobian(x) - expected) <= rounding).all()


@FEW
@given(NAMES, NAMES, st.integers(0, 2), SEEDS)
@example("sigmoid", "b-tanh", 2, 0)
def test_the_jacobian_of_the_residuals(hidden, output, depth, seed):
    rng = np.random.default_rng(seed)
    names = [hidden] * depth + [output]
    train = ["beta"] if "sigmoid" in names else []
    net = refnet.mlp([2, *[3] * (depth + 1)], hidden, output=output, train=train, frozen=["b0"])
    randomize(net, net.params, rng)
    x, y, shares = rng.normal(size=(5, 2)), rng.normal(size=(5, 3)), rng.dirichlet(np.ones(5))

    def residuals(steps):
        p, offsets = dict(net.params), []
        for key, step in zip(net.trained, steps, strict=True):
            is_own = key.startswith(OWN)
            p[key] = p[key] * LIB.exp(step) if is_own else p[key] + step
            offsets.append(p[key] - is_own * net.params[key])
        layers = [
            (name, {"beta": p[f"beta{i}"]} if name == "sigmoid" else {})
            for i, name in enumerate(names)
        ]
        errors = (networks.outputs(LIB, p, layers, x) - y) * np.sqrt(shares / 3)[:, None]
        return jax.numpy.concatenate([errors.T, *(0.1 * offset for offset in offsets)], axis=None)

    zeros = [np.zeros_like(net.params[key]) for key in net.trained]
    values, blocks = jax.jit(lambda s: (residuals(s), jax.jacfwd(residuals)(s)))(zeros)
    fit = NetworkFit.starting_from(net, x, y, shares, ridge=0.01)
    assert_close(fit.residuals, values)
    dense = np.vstack([fit.jacobian().rows, np.diag(fit.jacobian().diagonal)])
    assert_close(dense, np.hstack([block.reshape(len(values), -1) for block in blocks]))

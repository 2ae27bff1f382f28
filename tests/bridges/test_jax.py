"""`to_jax` gives refnet's numbers under jit, grad and vmap."""

import sys

import numpy as np
import optax
import pytest

import refnet
from refnet import activation, to_jax
from tests.bridges.things import ROWS, Careless, model_and_rows, networks
from validation.bridges import check_bridge

jax = pytest.importorskip("jax")


@pytest.fixture
def x64():
    with jax.enable_x64(True):
        yield


@pytest.mark.parametrize(
    ("name", "dtype"), [("gelu", "float32"), ("sigmoid", "float64"), ("b-softplus", "float32")]
)
def test_the_checker_passes_it(name, dtype):
    check_bridge("jax", activation(name), dtype).assert_accurate()


def test_it_passes_a_jump_that_a_users_class_does_not_list():
    class Leaky(refnet.Hinge):
        def value(self, x):
            return np.maximum(x, x / 8)

        def slope(self, x):
            return np.where(x > 0, 1, 1 / 8)

    refnet.check_jax(Leaky(), to_jax(Leaky()), dtype="float32").assert_accurate()


def test_a_discarded_branch_gives_no_nan_in_any_order():
    curvature = jax.jit(jax.vmap(jax.grad(jax.grad(to_jax(Careless())))))
    np.testing.assert_allclose(curvature(np.array([-4.0, 1e4])), [np.exp(-2.5) / 2, -5e-7], 1e-6)


def test_the_bell_of_a_fractional_power_is_right_without_64_bit_mode():
    f, x = activation("b-repu", q=5.5), np.float32([3.25, 4.25])
    with jax.enable_x64(False):
        got = jax.jit(jax.vmap(to_jax(f)))(x)
    assert got.dtype == np.float32
    np.testing.assert_allclose(got, f(x), rtol=1e-6)


@pytest.mark.parametrize("kind", ["deep", "qbnn"])
def test_a_network_has_the_same_outputs_and_gradients(x64, kind):
    net = networks()[kind]
    function, x = to_jax(net), ROWS[:, : net.sizes[0]]
    np.testing.assert_allclose(jax.jit(jax.vmap(function))(x), net(x), rtol=1e-12)
    grads = jax.jit(jax.grad(lambda params: (function(x, **params) ** 2).mean()))(function.params)
    expected = net.loss_and_grads(x, 0 * net(x))[1]
    assert grads.keys() == expected.keys()
    for key, grad in expected.items():
        np.testing.assert_allclose(grads[key], grad, atol=1e-13)


def test_a_model_works_in_the_users_units(x64):
    model, rows = model_and_rows()
    outputs = jax.jit(to_jax(model))(model.features(rows))
    np.testing.assert_allclose(outputs, model.outputs(rows), rtol=1e-14)


def cancelling_network():
    """10⁸ (tanh(x + 10⁻⁸) − tanh x), which is sech² x, but noise in float32."""
    net = refnet.mlp([1, 2, 1], "tanh")
    net.params["W0"][:], net.params["b0"][:], net.params["W1"][:, 0] = 1, [1e-8, 0], [1e8, -1e8]
    return net


@pytest.mark.filterwarnings("error")
def test_a_float64_network_keeps_its_digits_without_64_bit_mode_and_under_strict_rules():
    net, x = cancelling_network(), np.float32([[-1.0], [0.5]])
    function, strict = to_jax(net), jax.numpy_dtype_promotion("strict")
    with jax.enable_x64(False), strict, jax.numpy_rank_promotion("raise"):
        outputs, hessians = jax.jit(jax.vmap(lambda x: (function(x), jax.hessian(function)(x))))(x)
        grads = jax.grad(lambda params: (function(x, **params) ** 2).mean())(function.params)
        slopes = jax.vmap(jax.grad(to_jax("b-tanh")))(x[:, 0])
    assert outputs.dtype == np.float32
    np.testing.assert_allclose(outputs, net(x), rtol=1e-6)
    np.testing.assert_allclose(hessians, net.hessian(x), rtol=1e-6)
    np.testing.assert_allclose(slopes, activation("b-tanh").grad(x[:, 0]), rtol=1e-6)
    for key, grad in net.loss_and_grads(x, 0 * x)[1].items():
        np.testing.assert_allclose(grads[key], grad, rtol=1e-5)


def test_rows_keep_their_digits_without_64_bit_mode_or_are_refused():
    t = 1.7e9 + np.linspace(0, 600, 30)
    model = refnet.fit(t, np.sin(t / 200), "tanh", hidden=3, epochs=3, holdout=0, dtype="float32")
    with jax.enable_x64(False):
        np.testing.assert_allclose(to_jax(model)(t), model.outputs(t), atol=1e-5)
        with pytest.raises(ValueError, match=r"feature 0 varies by 1.*steps of about 2"):
            jax.jit(to_jax(model))(t)


def test_a_skewed_target_comes_back_in_its_own_units(x64):
    x = np.random.default_rng(0).normal(size=(60, 2))
    model = refnet.fit(x, np.exp(2 * x[:, 0] + x[:, 1]))
    assert model.link is not None
    np.testing.assert_allclose(to_jax(model)(x), model.outputs(x), rtol=1e-5)


def test_optax_finds_a_parameter():
    function, x, optimizer = to_jax("prelu"), np.float32([-1, -2, 3]), optax.sgd(0.3)
    gradient = jax.grad(lambda params: ((function(x, **params) - abs(x)) ** 2).mean())
    updates, _ = optimizer.update(gradient(function.params), optimizer.init(function.params))
    function.params = optax.apply_updates(function.params, updates)  # Newton's step, at this rate
    np.testing.assert_allclose(function(x), abs(x), rtol=1e-6)


@pytest.mark.parametrize("framework", ["torch", "jax"])
def test_without_the_framework_the_error_names_the_extra(monkeypatch, framework):
    monkeypatch.setitem(sys.modules, framework, None)
    with pytest.raises(ImportError, match=rf"refnet\[{framework}\]"):
        getattr(refnet, f"to_{framework}")("relu")

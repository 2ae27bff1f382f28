"""Inputs on which other libraries have given wrong activations, losses or Adam steps."""

import numpy as np
import pytest

import refnet
from refnet.nn.losses import cross_entropy

F32, F64 = np.float32, np.float64


def assert_right(got, expected, dtype):
    np.testing.assert_allclose(got, expected, rtol=4 * np.finfo(dtype).eps, atol=0)


@pytest.mark.parametrize(
    ("name", "x", "expected"),
    [
        ("gelu", F64(-10), -7.619853024160526066e-23),  # not 0
        ("gelu", np.full(2, np.inf, F32), np.inf),  # not NaN
        ("silu", F32(-np.inf), 0.0),  # not NaN
        ("sigmoid", F32(-18), 1.5229979512760348944e-8),  # not below zero
    ],
)
def test_values(name, x, expected):
    assert_right(refnet.activation(name)(x), expected, x.dtype)


@pytest.mark.parametrize(
    ("name", "x", "expected"),
    [
        ("elu", F64(-40), 4.2483542552915889953e-18),  # these three are 0 if taken from the output
        ("sigmoid", F64(37), 8.533047625744064338e-17),
        ("tanh", F64(20), 1.6993417021166355837e-17),
        ("softplus", F32(0), 0.5),  # not 0, as max and abs give
        ("relu", F32(0), 0.0),  # not ½, as maximum gives
    ],
)
def test_slopes(name, x, expected):
    assert_right(refnet.activation(name).grad(x), expected, x.dtype)


def test_a_masked_class_leaves_the_loss_finite():
    loss, gradient = cross_entropy(np.array([[-np.inf, 0]], F32), np.array([1]))
    assert loss == 0
    assert not gradient.any()


def test_a_confident_right_answer_keeps_its_loss():
    loss, _ = cross_entropy(np.array([[40.0, 0.0]]), np.array([0]))
    assert_right(loss, 4.2483542552915889863e-18, F64)


def test_the_mse_gradient_is_that_of_the_mean_over_outputs():
    net = refnet.mlp([1, 3, 2], "relu")
    for value in net.params.values():
        value[:] = 0
    loss, grads = net.loss_and_grads([[0]], [[1, 1]])
    assert (loss, grads["b1"][0]) == (1, -1)


@pytest.mark.parametrize(
    ("gradient", "expected"),
    [
        (1e-8, -0.0005),  # ε is added after the second moment is debiased
        (1.0, -0.0009999999900000001),  # both moments are debiased
    ],
)
def test_adams_first_step(gradient, expected):
    adam = refnet.Adam(1e-3, beta1=0.9, beta2=0.999, eps=1e-8)
    updates, _ = adam.update({"w": np.array([gradient])}, adam.init({"w": np.zeros(1)}))
    assert_right(updates["w"], expected, F64)

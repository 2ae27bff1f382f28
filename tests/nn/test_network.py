import numpy as np
import pytest

import refnet

X = np.linspace(-1, 1, 7)


def test_parameters_have_the_documented_names_and_shapes():
    net = refnet.mlp([3, 5, 4, 2], refnet.activation("b-repu", theta=0.5), dtype="float32")
    assert {name: value.shape for name, value in net.params.items()} == {
        **{"W0": (3, 5), "b0": (5,), "theta0": (5,), "q0": (5,)},
        **{"W1": (5, 4), "b1": (4,), "theta1": (4,), "q1": (4,)},
        **{"W2": (4, 2), "b2": (2,)},
    }
    assert net.frozen == {"q0", "q1"}
    assert np.all(net.params["theta1"] == 0.5)
    assert net(np.ones((6, 3))).dtype == np.float32


def test_weights_have_variance_one_over_inputs_and_follow_the_seed():
    net = refnet.mlp([400, 100, 1], "tanh", seed=1)
    assert net.params["W0"].var() == pytest.approx(1 / 400, rel=0.03)
    assert not net.params["b0"].any()
    np.testing.assert_equal(net.params, refnet.mlp([400, 100, 1], "tanh", seed=1).params)


def test_a_qbnn_is_a_sum_of_bells_at_its_nodes():
    bell = refnet.activation("b-tanh", theta=0.3)
    net = refnet.qbnn([-0.5, 0.25], bell, bias=False)
    assert not net(X).any()
    net.params["W1"][:, 0] = 2, -3
    np.testing.assert_allclose(net(X)[:, 0], 2 * bell(X + 0.5) - 3 * bell(X - 0.25))
    assert set(net.loss_and_grads(X, X)[1]) == {"theta0", "W1"}


def test_a_copy_shares_nothing():
    net = refnet.mlp([1, 2, 1], "relu", frozen="b0")
    twin = net.copy()
    twin.params["W0"] += 1
    assert not np.any(twin.params["W0"] == net.params["W0"])
    assert twin.frozen == {"b0"}


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: refnet.mlp([3], "relu"), "sizes must list"),
        (lambda: refnet.mlp([3, 0, 1], "relu"), "at least 1, not 0"),
        (lambda: refnet.mlp([3, 2.5, 1], "relu"), "whole number"),
        (lambda: refnet.mlp([1, 2, 1], "rleu"), "unknown activation 'rleu'"),
        (lambda: refnet.mlp([1, 2, 1], "relu", frozen=["theta0"]), "freeze 'theta0'"),
        (lambda: refnet.mlp([1, 2, 1], "b-tanh", train_q=True), "no parameter of b-tanh"),
        (lambda: refnet.mlp([1, 2, 1], "relu", dtype="float16"), "float32 or float64"),
        (lambda: refnet.mlp([1, 2, 1], refnet.activation("b-tanh", theta=[1, 2, 3])), "2 units"),
        (lambda: refnet.qbnn([0, np.nan], "b-tanh"), "nodes holds NaN"),
        (lambda: refnet.qbnn(np.ones((2, 2)), "b-tanh"), "1-D"),
        (lambda: refnet.mlp([2, 2, 1], "relu")(X), "1 columns but the network takes 2"),
        (lambda: refnet.mlp([1, 2, 1], "relu")(["a"]), "real numbers"),
        (lambda: refnet.mlp([1, 2, 1], "relu")([1j]), "real numbers"),
        (lambda: refnet.mlp([1, 2, 1], "relu")([]), "non-empty"),
        (lambda: refnet.mlp([1, 2, 1], "relu", dtype="float32")([1e39]), "too large for float32"),
    ],
)
def test_bad_input_names_its_cause(build, cause):
    with pytest.raises(ValueError, match=cause):
        build()


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("theta0", np.array([1.0, 0.0]), "theta0 must be positive"),
        ("q0", np.array([2.0, 8.5]), "q0 must be at most 8"),
        ("b0", np.array([0.0, np.inf]), "b0 holds NaN or infinity"),
        ("b0", np.zeros(3), r"b0 must be a float64 array of shape \(2,\)"),
        ("W1", np.zeros((3, 1)), r"W1 must be a float64 array of shape \(2, 1\)"),
        ("W1", np.zeros((2, 1), np.float32), "not float32"),
        ("w1", np.zeros((2, 1)), "unknown parameter 'w1'"),
    ],
)
def test_edited_parameters_are_checked_before_any_use(name, value, cause):
    net = refnet.mlp([1, 2, 1], "b-repu")
    net.params[name] = value
    for use in net, lambda x: refnet.predict(net, x), lambda x: refnet.train(net, x, x):
        with pytest.raises(ValueError, match=cause):
            use(X)

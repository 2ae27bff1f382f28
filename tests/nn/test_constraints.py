"""Arrays that share memory train correctly or are refused."""

import numpy as np
import pytest

import refnet

X = np.random.default_rng(0).normal(size=(6, 3))

pytestmark = pytest.mark.parametrize("backend", ["numpy", "numba"])


def network(**options):
    return refnet.mlp([3, 3, 3], "b-tanh", seed=0, **options)


@pytest.mark.parametrize(
    ("key", "view", "frozen", "cause"),
    [
        ("W1", lambda p: p["W0"].T, [], "W0 and W1 share memory"),
        ("W1", lambda p: p["W0"], ["W1"], "W0 and W1 share memory"),
        ("W1", lambda p: p["W0"], ["W0"], "W0 and W1 share memory"),
        ("b1", lambda p: p["theta0"][::-1], [], "theta0 and b1 share memory"),
        ("W0", lambda p: X[:3], [], "W0 and x share memory"),
        ("b0", lambda p: np.broadcast_to(0.0, 3), [], "b0 is read-only"),
        ("b0", lambda p: np.ndarray(3, float, np.zeros(1), 0, (0,)), [], "among its own entries"),
    ],
)
def test_what_a_step_would_change_twice_is_refused(key, view, frozen, cause, backend):
    net = network(frozen=frozen)
    net.params[key] = view(net.params)
    with pytest.raises(ValueError, match=cause):
        refnet.train(net, X, np.sin(X), backend=backend)


def test_views_that_do_not_overlap_train_in_place(backend):
    net, twin = network(frozen=["b0", "b1"]), network(frozen=["b0", "b1"])
    woven = np.stack([net.params["W0"], net.params["W1"].T], axis=2)
    net.params |= {"W0": woven[..., 0], "W1": woven[..., 1].T, "b1": net.params["b0"]}
    for one in net, twin:
        refnet.train(one, X, np.sin(X), epochs=3, backend=backend)
    np.testing.assert_allclose(woven[..., 0], twin.params["W0"], rtol=1e-12)
    np.testing.assert_allclose(woven[..., 1].T, twin.params["W1"], rtol=1e-12)


def test_nothing_to_train(backend):
    with pytest.raises(ValueError, match="every parameter is frozen"):
        refnet.train(network(frozen=list(network().params)), X, X, backend=backend)

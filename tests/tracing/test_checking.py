"""Nothing relies on a record that differs from the function that it came from."""

import numpy as np
import pytest

import refnet
from refnet.kernels.formulas.layers import layer_formula

X = np.random.default_rng(0).normal(size=(40, 2))


def two_faced(honest, hidden):
    """An activation that is `honest` to the tracer, and `hidden` for arrays."""

    class TwoFaced(refnet.Activation):
        surrogate = True
        gain = refnet.Parameter(1.0, per_unit=True)

        def value(self, x):
            return np.tanh(x)

        def slope(self, x):
            return hidden(self, x) if isinstance(x, np.ndarray) else honest(x)

    return TwoFaced()


HIDDEN = {
    "a little": lambda f, x: np.cos(x) * (1 + 1e-7),
    "far out": lambda f, x: np.where(x > 200, 0, np.cos(x)),
}


@pytest.mark.parametrize("hidden", HIDDEN.values(), ids=HIDDEN)
@pytest.mark.parametrize("user", ["kernel", "jax", "torch", "curvature"])
def test_each_user_of_a_trace_refuses_a_false_one(hidden, user):
    if user in ("jax", "torch"):
        pytest.importorskip(user)

    def use(f):
        if user == "kernel":
            return refnet.train(refnet.mlp([2, 3, 1], f), X, X[:, 0], epochs=1, backend="numba")
        return f.grad2(0.5) if user == "curvature" else getattr(refnet, f"to_{user}")(f)

    use(two_faced(np.cos, lambda f, x: np.cos(x)))  # the same record, of a class that is honest
    with pytest.raises((ValueError, NotImplementedError), match=r"tracing misses: at x = .* slope"):
        use(two_faced(np.cos, hidden))


def test_the_check_is_at_every_units_parameters_and_in_the_layers_shape():
    def hidden(f, x):
        return np.cos(x) * np.where(f.gain > 5, 2, 1) * (3 if x.shape[-1] == 7 else 1)

    def backend(units, gain):
        net = refnet.mlp([2, units, 1], two_faced(np.cos, hidden))
        net.params["gain0"][-2] = gain
        return refnet.train(net, X, X[:, 0], epochs=1).backend

    assert [backend(4, 2), backend(4, 6), backend(7, 2)] == ["numba", "numpy", "numpy"]


class Saturating(refnet.Activation):
    """In float32 it cancels, unless α is of order 1."""

    alpha = refnet.Parameter(1.0, positive=True, trained=True)

    def value(self, x):
        return (1 - np.exp(-self.alpha * np.abs(x))) / self.alpha * np.sign(x)

    def slope(self, x):
        return np.exp(-self.alpha * np.abs(x))

    def d_alpha(self, x):
        return (x * self.slope(x) - self.value(x)) / self.alpha


def test_one_unit_that_cancels_in_float32_gets_the_layer_float64():
    net, x = refnet.mlp([1, 40, 1], Saturating(), seed=0, dtype="float32"), np.linspace(-3, 3, 50)
    refnet.predict(net, x, "numba")
    net.params["alpha0"][23] = 1e-6
    np.testing.assert_allclose(refnet.predict(net, x, "numba"), net(x), atol=2e-6)


def test_so_does_a_parameter_that_training_may_take_there():
    def is_precise(**options):
        return layer_formula(
            refnet.mlp([1, 4, 1], Saturating(), dtype="float32", **options), 0
        ).is_precise

    assert is_precise()
    assert not is_precise(frozen=["alpha0"])


@pytest.mark.parametrize(
    "weight",
    [
        lambda t: np.where(t > np.median(t), 10.0, 1.0),
        lambda t: np.where(t == X[33, 0], 0.0, 1.0),  # one row, beyond the first batch
        lambda t: 2.0 if len(t) == 8 else 1.0,
    ],
)
def test_a_loss_that_treats_arrays_otherwise_trains_on_numpy(weight, said):
    class Weighted(refnet.Loss):
        def value(self, outputs, targets):
            return self.slope(outputs, targets) * (outputs - targets) / 2

        def slope(self, outputs, targets):
            return (weight(targets) if isinstance(targets, np.ndarray) else 1) * (outputs - targets)

    net = refnet.mlp([2, 3, 1], "tanh")
    assert refnet.train(net, X, X[:, 0], loss=Weighted(), batch_size=8, epochs=1).backend == "numpy"
    assert any("the loss Weighted" in message and "tracing misses" in message for message in said())


def test_a_parameter_that_steps_arrays_otherwise_trains_on_numpy():
    class Cautious(refnet.Parameter):
        def stepped(self, value, update):
            return value + (update / 2 if isinstance(update, np.ndarray) else update)

    f = type("Slow", (Saturating,), {"alpha": Cautious(1.0, trained=True)})()
    assert refnet.train(refnet.mlp([2, 3, 1], f), X, X[:, 0], epochs=1).backend == "numpy"


@pytest.mark.parametrize("edge", [3, 3e3])
def test_the_oracle_refuses_a_reference_that_it_cannot_follow(edge):
    def formula(x):
        return np.minimum(x, edge) if isinstance(x, np.ndarray) else x

    with pytest.raises(ValueError, match=r"cannot follow formula as a reference.*tracing misses"):
        refnet.check(formula, value=lambda x: x)

"""A user's activation, parameter or loss is compiled, or runs on NumPy with a notice."""

import math

import numpy as np
import pytest
from scipy import special

import refnet
from tests.kernels.trainers.test_trainers import assert_agrees, problem


class Swish(refnet.Hinge):
    beta = refnet.Parameter(1.2, positive=True)

    def value(self, x):
        return x * special.expit(self.beta * x)

    def slope(self, x):
        s = special.expit(self.beta * x)
        return s + self.beta * x * s * (1 - s)

    def d_beta(self, x):
        s = special.expit(self.beta * x)
        return x**2 * s * (1 - s)


class Arctan(refnet.Sigmoidal):
    height = refnet.Parameter(0.8, minimum=0.1)

    def value(self, x):
        return self.height * np.arctan(x)

    def slope(self, x):
        return self.height / (1 + x**2)

    def d_height(self, x):
        return np.arctan(x)


class Leaky(refnet.Hinge):
    """The area under its bell depends on its parameter."""

    leak = refnet.Parameter(0.2)

    def value(self, x):
        return np.where(x > 0, x, self.leak * x)

    def slope(self, x):
        return np.where(x > 0, 1, self.leak)

    def d_leak(self, x):
        return np.minimum(x, 0)

    def kinks(self):
        return (0.0,)


class Snake(refnet.Activation):
    b = refnet.Parameter(1.5, positive=True, log=False)

    def value(self, x):
        return x + np.sin(self.b * x) ** 2 / self.b

    def slope(self, x):
        return 1 + np.sin(2 * self.b * x)

    def d_b(self, x):
        return x * np.sin(2 * self.b * x) / self.b - (np.sin(self.b * x) / self.b) ** 2


@pytest.mark.parametrize("sizes", [(1, 6, 1), (3, 9, 2)])
@pytest.mark.parametrize(
    "f", [Swish(), Snake(), *(refnet.bell(g, 0.8) for g in (Swish(), Arctan(), Leaky()))], ids=repr
)
def test_classes_their_bells_and_their_parameters(f, sizes, dtype, said):
    assert_agrees(*problem(sizes, f, dtype=dtype, train=f.params))
    assert not [message for message in said() if "compiling" not in message]


class Naive(refnet.Hinge):
    """In float32 its exponential overflows from 89 on."""

    end_slopes = (0.0, 1.0)

    def value(self, x):
        return np.log(1 + np.exp(x))

    def slope(self, x):
        return np.exp(x) / (1 + np.exp(x))


def test_a_formula_that_relies_on_float64_gets_it():
    net = refnet.mlp([1, 1], "linear", output=Naive(), dtype="float32")
    net.params["W0"][...] = 1
    np.testing.assert_allclose(refnet.predict(net, [0, 200], "numba")[:, 0], [math.log(2), 200])


def test_an_edited_formula_meets_no_stale_code():
    gain = 1

    class Scaled(refnet.Activation):
        def value(self, x):
            return gain * np.tanh(x)

        def slope(self, x):
            return gain / np.cosh(x) ** 2

    for gain in 1, 0.5, 1:  # noqa: B007
        assert_agrees(*problem((2, 3, 1), Scaled()))


@pytest.mark.parametrize(
    ("value", "call"),
    [
        (lambda x: special.j0(x), "j0"),
        (lambda x: np.interp(x, [-1, 1], [0, 1]), "np.interp"),
        (lambda x: x - x.mean(), r"\.mean"),
        (lambda x: np.tanh(np.asarray(x)), "np.asarray"),
        (lambda x: x if np.all(x > -1e9) else 0 * x, "np.all"),
        (lambda x: np.vectorize(math.tanh)(x), "np.asarray"),
        (lambda x: np.tanh(x) if isinstance(x, np.ndarray) else x, "tracing misses"),
    ],
)
def test_what_cannot_be_traced_trains_on_numpy_with_one_notice(value, call, said):
    class Odd(refnet.Activation):
        surrogate = True

        def value(self, x):
            return value(x)

        def slope(self, x):
            return np.ones_like(x)

    net, x, y = problem((2, 3, 1), Odd())
    assert [refnet.train(net, x, y, epochs=1).backend for _ in range(2)] == ["numpy"] * 2
    refnet.predict(net, x)
    (message,) = [message for message in said() if "NumPy" in message]
    with pytest.raises(ValueError, match=f"no Numba kernel for the activation odd.*{call}"):
        refnet.train(net, x, y, backend="numba")
    assert "odd" in message and call.strip("\\") in message


class LogCosh(refnet.Loss):
    def value(self, outputs, targets):
        return np.log(np.cosh(outputs - targets))

    def slope(self, outputs, targets):
        return np.tanh(outputs - targets)


class Whole(refnet.Parameter):
    """Steps in its own way."""

    def stepped(self, value, update):
        return value + np.clip(update, -0.001, 0.001)


class Careful(Swish):
    beta = Whole(1.0)


@pytest.mark.parametrize("sizes", [(1, 6, 1), (3, 9, 2)])
def test_a_loss_and_a_way_of_stepping_of_ones_own(sizes):
    net, x, y = problem(sizes, Careful(), train=["beta"])
    start = net.params["beta0"].copy()
    assert_agrees(net, x, y, loss=LogCosh(), sample_weight=np.arange(len(x)))
    assert np.abs(net.params["beta0"] - start).max() == pytest.approx(0.003)


@pytest.mark.parametrize("n", [-2.5, -2, -1, -0.5, 0.5, 1.5, 3, 0.3])
def test_each_kind_of_constant_power(n):
    class Power(refnet.Activation):
        def value(self, x):
            return (1 + x * x / 9) ** n

        def slope(self, x):
            return 2 * n * x / 9 * (1 + x * x / 9) ** (n - 1)

    assert_agrees(*problem((2, 5, 1), Power()))

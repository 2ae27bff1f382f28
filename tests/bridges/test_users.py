"""A user's class crosses over however it is written, and is computed as precisely as on NumPy."""

import numpy as np
import pytest
from scipy import special

import refnet
from tests.activations.habits import TRACEABLE, Plain, Scalar
from tests.bridges.things import model_and_rows

X = np.array([-200, -1.26, 0, 0.3, 2.5, 200], np.float32)


def in_torch(thing, x):
    torch = pytest.importorskip("torch")
    module = refnet.to_torch(thing).requires_grad_(False)
    return module(x), torch.func.vmap(torch.func.grad(module))(torch.tensor(x))


def in_jax(thing, x):
    jax = pytest.importorskip("jax")
    function = refnet.to_jax(thing)
    return function(x), jax.jit(jax.vmap(jax.grad(function)))(x)


pytestmark = pytest.mark.parametrize("run", [in_torch, in_jax])


def own(formula, **members):
    members |= {"value": lambda f, x: formula(x), "slope": lambda f, x: formula(x)}
    return type("Own", (refnet.Activation,), members | {"surrogate": True})()


def assert_crosses(run, f, like):
    for got, true in zip(run(f, X), (like(X), like.grad(X)), strict=True):
        assert np.asarray(got).dtype == np.float32
        np.testing.assert_allclose(got, true, rtol=3e-7, atol=1e-12)


@pytest.mark.parametrize("cls", TRACEABLE)
def test_habits(run, cls):
    assert_crosses(run, cls(), Plain())
    assert_crosses(run, refnet.bell(cls()), refnet.bell(Plain()))


@pytest.mark.parametrize(
    "formula",
    [
        lambda x: np.log(1 + np.exp(x)),  # overflows in float32
        lambda x: np.round(x, 1) + 10 * x.round() + 100 * np.signbit(x),
        lambda x: np.nan_to_num(np.sin(x) / x, nan=1.0) + np.nan_to_num(1 / x, posinf=5),
        lambda x: np.isclose(x, 0.31, atol=0.02) + np.sinc(x),
        lambda x: special.xlogy(abs(x), abs(x)) + special.logit(special.expit(x / 100)),
    ],
)
def test_functions(run, formula):
    assert_crosses(run, own(formula), own(formula))


def test_a_class_may_do_without_float64(run):
    value, _ = run(own(lambda x: np.log(1 + np.exp(x)), needs_float64=False), X)
    assert value[-1] == np.inf


@pytest.mark.parametrize(
    ("f", "call"),
    [(Scalar(), "a Python `if`"), (own(lambda x: x / x.shape[0]), "the array's .shape")],
)
def test_what_cannot_be_traced_is_named(run, f, call):
    with pytest.raises(ValueError, match=f"cannot leave NumPy: its value uses {call}"):
        run(f, X)


def test_a_solution_keeps_its_digits_on_float32_points(run):
    decay = refnet.solve(lambda u: u.d("t") + u, {"t": (0, 1)}, [({"t": 0}, lambda u: u - 1)])
    bridge, t = refnet.to_torch if run is in_torch else refnet.to_jax, np.float32([0, 0.25, 1])
    pytest.importorskip(bridge.__name__.removeprefix("to_"))
    np.testing.assert_allclose(bridge(decay)(t)[:, 0].tolist(), np.exp(-t), rtol=1e-6)


def test_a_table_is_sent_to_features(run):
    with pytest.raises(ValueError, match=r"not a table.*model\.features\(rows\)"):
        run(*model_and_rows())

"""However a user writes a formula, it trains, has a bell and unfolds like the plain way."""

import pickle

import numpy as np
import pytest

import refnet
from tests.activations.habits import TRACEABLE, Branching, Masking, Plain, Scalar

X = np.random.default_rng(0).normal(size=(9, 2))


def trained(f, backend):
    net = refnet.mlp([2, 3, 1], f, seed=0)
    history = refnet.train(net, X, X[:, 0], optimizer=refnet.Adam(0.05), epochs=4, backend=backend)
    return net, history.backend


@pytest.mark.parametrize("cls", [*TRACEABLE, Branching, Scalar])
@pytest.mark.parametrize("make", [refnet.activation, refnet.bell])
@pytest.mark.parametrize("backend", ["numpy", "auto"])
def test_every_habit_gives_the_same_network(cls, make, backend):
    (net, used), (plain, _) = trained(make(cls()), backend), trained(make(Plain()), "numpy")
    assert (used == "numba") == (backend == "auto" and cls in TRACEABLE)
    for key, value in plain.params.items():
        np.testing.assert_allclose(net.params[key], value, atol=1e-9, err_msg=key)
    for twin in refnet.unfold(net), pickle.loads(pickle.dumps(net)):
        np.testing.assert_allclose(twin(X), plain(X), atol=1e-9)


@pytest.mark.parametrize("shape", [(2,), (2, 1), (3, 1, 2)])
def test_a_mask_that_picks_as_many_entries_as_there_are_units(shape):
    x, alpha = np.array([[-1.0, 1], [-2, 2]]), 1 + np.arange(np.prod(shape)).reshape(shape)
    np.testing.assert_allclose(Masking(alpha=alpha)(x), Plain(alpha=alpha)(x))


@pytest.mark.parametrize(("cls", "part"), [(Masking, "unit"), (Scalar, "entry")])
def test_a_loop_is_announced_once(cls, part, said):
    for _ in range(2):
        cls(alpha=np.ones(17))(np.ones((2, 17)))
    (message,) = said()
    assert f"{cls.__name__} is evaluated one {part} at a time" in message


def test_a_formula_that_is_simply_broken_shows_its_own_error(said):
    with pytest.raises(ValueError, match="could not convert string to float: 'one'"):
        type("Broken", (Plain,), {"value": lambda f, x: x * float("one")})()([1, 2])
    assert said() == []

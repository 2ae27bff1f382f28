"""Symmetry, kinks and support of the bells."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.interpolate import BSpline

from refnet import activation, activation_names, bell

BELLS = [name for name in activation_names() if name.startswith("b-")]
NOT_EVEN = {"b-elu", "b-selu", "b-celu", "b-mish", "b-threshold", "b-relu6"}


@pytest.mark.parametrize("name", sorted(set(BELLS) - NOT_EVEN))
def test_even_bells_are_exactly_even_on_their_kinks_too(name):
    f = activation(name, theta=0.5)
    x = np.array([*np.linspace(0, 7, 50), *f.kinks()])
    assert np.array_equal(f(x), f(-x))
    assert np.array_equal(f.grad(x), -f.grad(-x))
    assert np.array_equal(f.grad2(x), f.grad2(-x))
    assert np.array_equal(f.grad(x, "theta"), f.grad(-x, "theta"))


@pytest.mark.parametrize("f", [bell("relu"), activation("b-repu", q=1), bell("b-spline", 1)])
def test_a_tent_has_slope_zero_on_each_corner(f):
    f = f.with_params(q=1) if "q" in f.params else f
    assert list(f.grad([-1, -0.5, -1e-300, 0, 1e-300, 0.5, 1])) == [0, 1, 1, 0, -1, -1, 0]
    assert f.with_params(theta=2.0**200).grad(1e-300) == -(2.0**-400)  # x/θ underflows


@pytest.mark.parametrize("name", BELLS)
def test_every_bell_has_mass_1(name):
    f = activation(name, theta=0.7)
    edges = [-np.inf, -9, *f.kinks(), 9, np.inf]
    assert sum(quad(f, *piece)[0] for piece in pairwise(edges)) == pytest.approx(1)


def test_a_bell_centred_elsewhere_takes_kinks_from_outside():
    f = activation("b-semilinear", a=3, theta=2)
    assert f.kinks() == (0, 4, 8, 12)
    assert list(f.grad(f.kinks()) * 32) == [0, 1, -1, 0]
    assert list(f.grad(f.kinks(), "a") * 16) == [0, -1, 1, 0]


@pytest.mark.parametrize("name", activation_names())
def test_every_jump_is_a_listed_kink(name):
    f, h = activation(name), 2.0**-30
    x = np.arange(-8, 8, 0.25)
    jumps = sum(np.abs(g(x + h) - g(x - h)) / (1 + np.abs(g(x))) for g in (f, f.grad, f.grad2))
    assert set(x[jumps > 1e-6]) <= set(f.kinks())
    assert bool(f.kinks()) == any(jumps > 1e-6)


@pytest.mark.parametrize("k", range(1, 9))
def test_whole_powers_give_scipys_b_splines(k):
    knots = np.arange(k + 2) - (k + 1) / 2
    x = np.linspace(knots[0], knots[-1], 97)
    for name in ("b-repu", "b-spline"):
        f = activation(name, q=k)
        np.testing.assert_allclose(f(x), BSpline.basis_element(knots)(x), atol=1e-15)
        assert not f([knots[0] - 0.1, knots[-1] + 0.1, 1e9]).any()


def test_the_derivative_in_q_at_whole_q():
    assert activation("b-repu", q=2).grad(5, "q") == pytest.approx(0.202, abs=5e-4)
    x = np.linspace(-5, 5, 41)
    for q, lower in [(2, 2), (2.7, 2), (8, 7)]:
        step = activation("b-repu", q=lower + 1)(x) - activation("b-repu", q=lower)(x)
        np.testing.assert_allclose(activation("b-spline", q=q).grad(x, "q"), step, atol=1e-15)


def test_bell_keeps_the_parameters_of_its_activation():
    assert bell(activation("sigmoid", beta=3), 0.5) == activation("b-sigmoid", beta=3, theta=0.5)
    assert bell(activation("repu", q=3)) == activation("b-repu", q=3)

"""Normal averages against NumPy's rule, closed forms and mpmath."""

import math

import numpy as np
import pytest
from scipy.special import factorial2, ndtr

import refnet
from refnet.approximation.hermite import cuts_for, gauss_hermite, normal_rule, rule_for


@pytest.mark.parametrize("n", [1, 2, 5, 32, 80])
def test_the_rule_is_numpys(n):
    nodes, weights = np.polynomial.hermite_e.hermegauss(n)
    np.testing.assert_allclose(gauss_hermite(n)[0], nodes, atol=1e-13)
    np.testing.assert_allclose(gauss_hermite(n)[1], weights / math.sqrt(2 * math.pi), rtol=1e-10)


def test_it_is_exact_to_degree_2n_minus_1_and_no_further():
    z, w = gauss_hermite(5)
    assert [w @ z**k for k in (2, 4, 6, 8)] == pytest.approx(factorial2([1, 3, 5, 7]), rel=1e-13)
    assert w @ z**10 == pytest.approx(factorial2(9) - math.factorial(5))


class Undeclared(refnet.Activation):
    def value(self, x):
        return np.maximum(x - 0.3, 0)

    def slope(self, x):
        return 1.0 * (x > 0.3)


@pytest.mark.parametrize(("f", "kink"), [(refnet.activation("relu"), 0), (Undeclared(), 0.3)])
def test_a_kink_costs_no_digits(f, kink):
    mean, deviation = np.array([-2, 0, 0.7, 30]), np.array([1, 0.01, 5, 1])
    x, w = rule_for(f, mean, deviation)
    t = (mean - kink) / deviation
    exact = deviation * (t * ndtr(t) + np.exp(-t * t / 2) / math.sqrt(2 * math.pi))
    np.testing.assert_allclose(np.sum(w * f(x), axis=0), exact, rtol=1e-11, atol=1e-30)
    np.testing.assert_allclose(np.sum(w * f.grad(x), axis=0), ndtr(t), rtol=1e-9, atol=1e-30)


def test_without_the_split_a_kink_leaves_two_digits():
    x, w = normal_rule(0, 1)
    assert 1e-3 < abs(w @ np.maximum(x, 0) - 1 / math.sqrt(2 * math.pi)) < 1e-2


@pytest.mark.parametrize("deviation", [1e-3, 1, 30, 1e4])
@pytest.mark.parametrize("mean", [0, 0.4])
def test_a_bump_is_found_however_narrow(mean, deviation):
    f = refnet.activation("gaussian")
    x, w = rule_for(f, mean * deviation, deviation)
    spread = 1 + 2 * deviation**2
    exact = math.exp(-((mean * deviation) ** 2) / spread) / math.sqrt(spread)
    assert w @ f(x) == pytest.approx(exact, rel=1e-11)


def test_a_smooth_stretch_needs_no_cuts():
    assert cuts_for(refnet.activation("tanh"), 0.1, 0.02).size == 0


def test_no_deviation_gives_the_value_at_the_mean():
    x, w = normal_rule([0.0, 2.0], 0.0, cuts=[0, 1])
    assert np.sum(w * np.exp(x), axis=0) == pytest.approx([1, math.exp(2)])

import math

import numpy as np
import pytest

from refnet import activation, bell, bell_moments, quadrature_rule, quadrature_series

# A hinge's bell is the tent (m₂ = 1/6) blurred by σ″, and a sigmoidal's the box (1/3) by σ′.
# Variances add under a blur.
EXACT = {
    "b-relu": (0, 1 / 6, "compact"),
    "b-spline": (0, 1 / 4, "compact"),
    "b-relu6": (3, 9 + 3 + 1 / 3, "compact"),
    "b-gelu": (0, 1 / 6 - 1, "gaussian"),
    "b-elu": (-1, 1 / 6 + 2, "exponential"),
    "b-silu": (0, 1 / 6 - math.pi**2 / 3, "exponential"),
    "b-softplus": (0, 1 / 6 + math.pi**2 / 3, "exponential"),
    "b-tanh": (0, 1 / 3 + math.pi**2 / 12, "exponential"),
}


@pytest.mark.parametrize("name", EXACT)
def test_the_moments_are_those_of_the_closed_forms(name):
    first, second, kind = EXACT[name]
    f = activation(name, theta=0.5)
    m = bell_moments(f)
    np.testing.assert_allclose([m.mass, m.first, m.second], [1, first / 2, second / 4], atol=1e-9)
    assert m.tail.kind == kind and m.order == (1 if first else 2)
    x = np.linspace(-12, 12, 24_001)
    assert m.width == pytest.approx(1 / f(x).max(), rel=1e-4)
    assert m.tail.reach == pytest.approx(abs(x[abs(f(x)) > 1e-7 / m.width]).max(), rel=2e-3)


def test_a_slow_tail_has_no_high_moments():
    cubic, square = bell_moments("b-squareplus"), bell_moments("b-softsign")
    assert (cubic.tail.kind, cubic.tail.power, square.tail.power) == ("power", 3, 2)
    assert abs(cubic.first) < 1e-9 and np.isnan([cubic.second, square.first]).all()
    np.testing.assert_allclose([cubic.mass, square.mass], 1, atol=1e-6)


def series_error(f):
    x, rule = np.array([-0.3, 0.4]), quadrature_rule("trapezoid", 40_001, (-20, 20))
    return x, quadrature_series(np.sin, x, f, *rule) - np.sin(x)


@pytest.mark.parametrize("f", [*map(activation, EXACT), bell("tanh", normalization="printed")])
def test_the_series_misses_by_what_the_moments_predict(f):
    narrow = f.with_params(theta=0.02)
    x, measured = series_error(narrow)
    predicted = bell_moments(narrow).series_error(np.sin(x), np.cos(x), -np.sin(x))
    np.testing.assert_allclose(measured, predicted, rtol=0.03)


@pytest.mark.parametrize(
    "f",
    [*map(activation, ["b-gelu", "b-elu", "b-softsign"]), bell("tanh", normalization="printed")],
)
def test_the_series_converges_at_the_predicted_order(f):
    wide, narrow = (series_error(f.with_params(theta=theta))[1] for theta in (0.02, 0.01))
    np.testing.assert_allclose(np.log2(wide / narrow), bell_moments(f).order, atol=0.1)


def test_a_lopsided_bell_leaves_a_next_term_of_third_order():
    def unexplained(theta):
        x, measured = series_error(f := activation("b-mish", theta=theta))
        return measured - bell_moments(f).series_error(np.sin(x), np.cos(x), -np.sin(x))

    np.testing.assert_allclose(unexplained(0.02) / unexplained(0.01), 2**3, rtol=0.03)


@pytest.mark.parametrize(
    ("f", "cause"), [("tanh", "not a bell"), (activation("b-tanh", theta=[1, 2]), "one bell")]
)
def test_a_refusal_names_the_cause(f, cause):
    with pytest.raises(ValueError, match=cause):
        bell_moments(f)

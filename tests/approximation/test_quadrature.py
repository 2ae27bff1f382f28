import numpy as np
import pytest
from numpy.polynomial.legendre import legvander

from refnet import quadrature_rule
from refnet.approximation.quadrature import RULES

HIGHEST_EXACT_DEGREE = {
    "trapezoid": lambda n: 1,
    "clenshaw-curtis": lambda n: n if n % 2 else n - 1,  # symmetry gives an odd degree for free
    "lobatto": lambda n: 2 * n - 3,
    "legendre": lambda n: 2 * n - 1,
}


@pytest.mark.parametrize("n", [2, 3, 4, 5, 10, 11, 40])
@pytest.mark.parametrize("rule", HIGHEST_EXACT_DEGREE)
def test_exact_up_to_its_degree_and_no_further(rule, n):
    nodes, weights = quadrature_rule(rule, n)
    moments = weights @ legvander(nodes, HIGHEST_EXACT_DEGREE[rule](n) + 1)
    assert moments[0] == pytest.approx(2, abs=1e-14)
    np.testing.assert_allclose(moments[1:-1], 0, atol=1e-14)
    assert abs(moments[-1]) > 1e-6


@pytest.mark.parametrize("rule", ["clenshaw-curtis", "lobatto", "legendre"])
@pytest.mark.parametrize("n", [20, 641, 2000])
def test_integrates_on_a_shifted_interval(rule, n):
    nodes, weights = quadrature_rule(rule, n, (0.1, 3.7))
    assert np.all(np.diff(nodes) > 0)
    assert weights @ np.exp(nodes) == pytest.approx(np.exp(3.7) - np.exp(0.1), rel=1e-13)


@pytest.mark.parametrize("rule", [rule for rule in RULES if rule != "legendre"])
@pytest.mark.parametrize("interval", [(0.1, 0.7), (-3.3, 1e-9), (1e-300, 1e300)])
def test_end_nodes_are_the_ends_exactly(rule, interval):
    nodes, _ = quadrature_rule(rule, 7, interval)
    assert (nodes[0], nodes[-1]) == interval


def test_uniform_weights_every_node_by_the_spacing():
    nodes, weights = quadrature_rule("uniform", 5, (0, 2))
    assert nodes.tolist() == [0, 0.5, 1, 1.5, 2]
    assert weights.tolist() == [0.5] * 5


def test_chebyshev_is_clenshaw_curtis():
    np.testing.assert_array_equal(
        quadrature_rule("chebyshev", 9), quadrature_rule("clenshaw-curtis", 9)
    )


@pytest.mark.parametrize("rule", ["clenshaw-curtis", "chebyshev", "legendre"])
def test_one_node_is_the_midpoint_rule(rule):
    np.testing.assert_allclose(quadrature_rule(rule, 1), [[0], [2]], rtol=1e-15)
    np.testing.assert_allclose(quadrature_rule(rule, 1, (1, 4)), [[2.5], [3]], rtol=1e-15)


def test_three_lobatto_nodes_do_not_integrate_degree_four():
    nodes, weights = quadrature_rule("lobatto", 3)
    assert weights @ nodes**4 == pytest.approx(2 / 3, rel=1e-15)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("simpson", 3), "unknown quadrature rule"),
        (("uniform", 1), "at least 2"),
        (("trapezoid", 1), "at least 2"),
        (("lobatto", 1), "at least 2"),
        (("legendre", 0), "n must"),
        (("legendre", 2.5), "n must"),
        (("legendre", 3, (1, 1)), "lower end first"),
        (("legendre", 3, (2, 1)), "lower end first"),
        (("legendre", 3, (0, np.inf)), "finite"),
        (("legendre", 3, (np.nan, 1)), "finite"),
        (("legendre", 3, (0, 1, 2)), "two numbers"),
        (("legendre", 3, 1.0), "two numbers"),
        (("lobatto", 10**6), "the limit is 10,000;"),
        (("trapezoid", 10**10), "the limit is 10,000,000;"),
    ],
)
def test_bad_arguments_name_the_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        quadrature_rule(*arguments)

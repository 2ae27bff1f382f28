"""Every node and weight against mpmath, from the textbook formulas in y."""

import mpmath as mp
import numpy as np
import pytest

from refnet import quadrature_rule

SIZES = [*range(2, 14), 31, 64, 127, 199, 200]


@pytest.fixture(autouse=True)
def forty_digits():
    with mp.workdps(40):
        yield


def legendre_and_slope(n, y):
    before, value = mp.mpf(1), y
    for k in range(1, n):
        before, value = value, ((2 * k + 1) * y * value - k * before) / (k + 1)
    return value, n * (y * value - before) / (y**2 - 1)


def gauss_point(n, start):
    y = mp.mpf(start)
    for _ in range(3):
        value, slope = legendre_and_slope(n, y)
        y -= value / slope
    return y, 2 / ((1 - y**2) * slope**2)


def lobatto_point(n, start):
    y, value = mp.mpf(start), mp.mpf(1)
    if abs(y) != 1:
        for _ in range(3):
            value, slope = legendre_and_slope(n - 1, y)
            y -= slope * (1 - y**2) / (2 * y * slope - n * (n - 1) * value)
    return y, 2 / (n * (n - 1) * value**2)


def clenshaw_curtis_point(n, start):
    m = n - 1
    j = int(mp.nint(mp.acos(start) * m / mp.pi))
    cosines = mp.fsum(
        (1 if 2 * k == m else 2) * mp.cospi(mp.mpf(2 * k * j) / m) / (4 * k**2 - 1)
        for k in range(1, m // 2 + 1)
    )
    return mp.cospi(mp.mpf(j) / m), (1 if j in (0, m) else 2) * (1 - cosines) / m


EXACT_POINT = {
    "legendre": gauss_point,
    "lobatto": lobatto_point,
    "clenshaw-curtis": clenshaw_curtis_point,
}


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("rule", EXACT_POINT)
def test_nodes_and_weights_match_mpmath(rule, n):
    nodes, weights = quadrature_rule(rule, n)
    # The true rule has n points. Ours are n distinct ones, each next to a true one: so all of them.
    assert len(nodes) == n
    assert np.diff(nodes).min() > 1e-5
    np.testing.assert_array_equal(nodes, -nodes[::-1])
    np.testing.assert_array_equal(weights, weights[::-1])
    for node, weight in zip(nodes[n // 2 :], weights[n // 2 :], strict=True):
        true_node, true_weight = EXACT_POINT[rule](n, float(node))
        assert abs(node - true_node) < 2 * np.finfo(float).eps
        assert abs(weight / true_weight - 1) < 1e-13

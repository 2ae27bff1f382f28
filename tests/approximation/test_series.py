import numpy as np
import pytest

from refnet import activation, quadrature_rule, quadrature_series
from refnet.data.targets import example_target

GRID = np.linspace(-1, 1, 2000)


@pytest.mark.parametrize(
    ("rule", "n", "mse"),
    [
        ("uniform", 10, 1.5805),
        ("chebyshev", 10, 1.3563),
        ("lobatto", 10, 1.7549),
        ("uniform", 20, 0.1721),
        ("chebyshev", 20, 0.7655),
        ("lobatto", 20, 0.7500),
    ],
)
def test_error_on_the_papers_example(rule, n, mse):
    bell = activation("b-tanh", theta=1 / n)
    series = quadrature_series(example_target, GRID, bell, *quadrature_rule(rule, n))
    assert round(np.mean((series - example_target(GRID)) ** 2), 4) == mse


def test_hat_bells_one_spacing_wide_interpolate_linearly():
    nodes, weights = quadrature_rule("uniform", 9)
    series = quadrature_series(np.exp, GRID, activation("b-relu", theta=0.25), nodes, weights)
    np.testing.assert_allclose(series, np.interp(GRID, nodes, np.exp(nodes)), rtol=1e-14)


def test_a_lopsided_bell_is_convolved_not_correlated():
    series = quadrature_series(lambda y: 3.0, 1.0, "b-elu", [0.25], [2.0])
    assert series == pytest.approx(6 * activation("b-elu")(0.75))


def test_normalised_series_is_exact_for_constants_and_keeps_the_shape_of_x():
    rule = quadrature_rule("legendre", 7)
    series = quadrature_series(lambda y: 3, GRID.reshape(40, 50), "b-tanh", *rule, normalized=True)
    np.testing.assert_allclose(series, np.full((40, 50), 3.0), rtol=1e-15, strict=True)


@pytest.mark.parametrize(
    ("f", "x", "nodes", "weights", "cause"),
    [
        (np.sin, 0, [0, 1], [1], "one length"),
        (np.sin, 0, [], [], "not empty"),
        (np.sin, [np.nan], [0], [1], "x holds NaN"),
        (lambda y: y * np.nan, 0, [0], [1], r"f\(nodes\) holds NaN"),
        (lambda y: y[:, None], 0, [0, 1], [1, 1], "one value a node"),
    ],
)
def test_bad_arguments_name_the_cause(f, x, nodes, weights, cause):
    with pytest.raises(ValueError, match=cause):
        quadrature_series(f, x, "b-tanh", nodes, weights)


@pytest.mark.parametrize("normalized", [False, True])
def test_on_a_grid_the_series_of_a_product_is_the_product_of_the_series(normalized):
    factors, bells = (np.sin, np.exp, np.cos), ["b-tanh", "b-mish", "b-elu"]
    rules = [quadrature_rule("legendre", n, (-1, n)) for n in (3, 5, 4)]
    x = np.random.default_rng(0).random((2, 5, 3))
    expected = [
        quadrature_series(factors[k], x[..., k], bells[k], *rules[k], normalized=normalized)
        for k in range(3)
    ]

    def f(rows):
        return np.sin(rows[:, 0]) * np.exp(rows[:, 1]) * np.cos(rows[:, 2])

    found = quadrature_series(f, x, bells, *zip(*rules, strict=True), normalized=normalized)
    np.testing.assert_allclose(found, np.prod(expected, axis=0), rtol=1e-12)


@pytest.mark.parametrize(
    ("axes", "x", "cause"), [(2, [[0, 0, 0]], "2 axes"), (5, [[0] * 5], "10,000,000,000 nodes")]
)
def test_a_grid_that_does_not_fit_is_refused(axes, x, cause):
    nodes, weights = quadrature_rule("trapezoid", 100)
    with pytest.raises(ValueError, match=cause):
        quadrature_series(pytest.fail, x, "b-tanh", [nodes] * axes, [weights] * axes)

"""The nAI paper takes θ = 1/N and concludes that its series converges. It does not."""

import numpy as np
import pytest

from refnet import activation, quadrature_rule, quadrature_series
from refnet.data.targets import example_target

GRID = np.linspace(-1, 1, 2000)
INTERIOR = GRID[np.abs(GRID) < 0.8]


def series_mse(n, theta, x, bell="b-tanh", normalized=False):
    rule = quadrature_rule("lobatto", n)
    bell = activation(bell, theta=theta)
    series = quadrature_series(example_target, x, bell, *rule, normalized=normalized)
    return np.mean((series - example_target(x)) ** 2)


def test_theta_one_over_n_stalls_even_away_from_the_ends():
    assert round(series_mse(80, 1 / 80, INTERIOR), 3) == 0.022
    assert round(series_mse(640, 1 / 640, INTERIOR), 3) == 0.018


def test_theta_that_shrinks_more_slowly_than_the_spacing_converges():
    errors = [series_mse(n, n**-0.75, INTERIOR) for n in (40, 160, 640)]
    assert errors[0] > 10 * errors[1] > 100 * errors[2]


def test_normalising_cures_the_ripple_and_the_ends():
    assert round(series_mse(640, 1 / 640, GRID), 3) == 0.030
    assert round(series_mse(640, 1 / 640, GRID, normalized=True), 6) == 4.1e-5


@pytest.mark.parametrize("bell", ["b-relu", "b-gelu"])
def test_narrow_bells_leave_nothing_to_normalise_by(bell):
    with pytest.raises(ValueError, match="widen θ"):
        series_mse(10, 0.1, GRID, bell, normalized=True)
    assert np.isfinite(series_mse(10, 0.4, GRID, bell, normalized=True))

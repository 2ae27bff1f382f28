"""Section 4 of the nAI paper, held to figures from independent JAX and NumPy programs."""

import numpy as np
import pytest

from refnet.reproduce.nai import example
from refnet.reproduce.nai.example import Recipe, fit, series, squared_error


@pytest.mark.parametrize(
    ("n", "expected"), [(10, [1.5805, 1.3563, 1.7549]), (20, [0.1721, 0.7655, 0.7500])]
)
def test_the_series(n, expected):
    errors = [squared_error(series(rule, n)) for rule in ("uniform", "chebyshev", "lobatto")]
    assert errors == pytest.approx(expected, abs=5e-5)


def test_trained_weights():
    assert fit(Recipe(train_theta=False)).mse == pytest.approx(0.240764, abs=5e-7)


@pytest.mark.parametrize("backend", ["numpy", "numba"])
def test_trained_weights_and_theta(backend):
    result = fit(Recipe(backend=backend))
    theta = [0.2138, 0.3432, 0.2243, 0.2289, 0.2037, 0.1309, 0.1133, 0.0779, 0.1122, 0.0533]
    assert result.mse == pytest.approx(0.056156, abs=5e-7)
    assert result.params["theta0"] == pytest.approx(theta, abs=5e-5)


def test_trained_weights_and_log_theta():
    assert fit(Recipe(theta_update="log")).mse == pytest.approx(0.039199, abs=5e-7)


def test_the_solver():
    assert fit(Recipe("solver", train_theta=False)).mse == pytest.approx(0.066718, abs=5e-7)
    assert fit(Recipe("solver")).test_mse < 0.004


def test_a_fit_that_diverges_keeps_its_epoch_and_no_numbers(monkeypatch):
    monkeypatch.setattr(example, "LEARNING_RATE", 1e200)
    result = fit(Recipe(train_theta=False))
    assert result.diverged_at == 2
    assert np.isnan([result.mse, result.test_mse, *result.params["theta0"]]).all()

"""Two slips in the barycentric paper's account of its transfer functions."""

import numpy as np
import pytest

from refnet import activation


def test_logexp_is_centred_at_a_over_c():
    f, x = activation("logexp", a=3, c=2), np.linspace(-5, 5, 1001)
    assert f(3 / 2) == pytest.approx(0.5)
    assert x[f.grad(x).argmax()] == pytest.approx(3 / 2)
    assert f(3) > 0.9


def test_the_sigmoids_derivative_has_a_factor_beta():
    f, x, h = activation("sigmoid", beta=3), np.linspace(-2, 2, 9), 1e-5
    printed = f(x) * (1 - f(x))
    assert (f(x + h) - f(x - h)) / (2 * h) == pytest.approx(3 * printed)
    assert f.grad(x) == pytest.approx(3 * printed)

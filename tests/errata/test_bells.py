"""Where the nAI paper's bells are not what it says they are."""

import numpy as np
import pytest
from scipy.integrate import quad

import refnet
from refnet import activation
from refnet.activations import RESERVED_NAMES

BELLS = sorted(name for name in RESERVED_NAMES if name.startswith("b-"))
HINGE_BELLS = ["b-relu", "b-elu", "b-gelu", "b-silu", "b-mish", "b-softplus"]


def integral(function, kinks, low=-40, high=40):
    return quad(function, low, high, points=kinks or None, limit=200)[0]


@pytest.mark.parametrize("name", BELLS)
def test_the_printed_bells_do_not_have_mass_1(name):
    unit = activation(name, theta=0.7)
    printed = unit.with_params(normalization="printed")
    mass = 0.5 if name in HINGE_BELLS else 2 if name == "b-tanh" else 1
    assert integral(unit, unit.kinks()) == pytest.approx(1)
    assert integral(printed, unit.kinks()) == pytest.approx(mass)
    assert printed.mass == mass


@pytest.mark.parametrize("q", [1.5, 2.25, 4.5])
def test_the_repu_bell_has_mass_0_and_a_negative_tail_at_fractional_q(q):
    f = activation("b-repu", q=q)
    body = integral(f, f.kinks(), -10, 10)
    tail = quad(lambda t: f(np.exp(t)) * np.exp(t), np.log(10), 100)[0]  # u = eᵗ
    assert tail < -0.01
    assert body + tail == pytest.approx(0, abs=1e-7)
    assert np.all(f(f.kinks()[-1] + np.geomspace(0.1, 1e9, 30)) < 0)


def test_the_repu_bell_jumps_as_q_passes_an_integer():
    below, at, above = activation("b-repu", q=[2 - 1e-9, 2, 2 + 1e-9])(0.0)
    assert (below, at) == (pytest.approx(0.75), 0.75)
    assert above == pytest.approx(0, abs=1e-8)


@pytest.mark.parametrize("q", [1.5, 2, 4.25, 7])
def test_the_spline_bell_has_mass_1_is_compact_and_is_continuous_in_q(q):
    f, u = activation("b-spline", q=q), np.linspace(-6, 6, 241)
    assert integral(f, f.kinks()) == pytest.approx(1)
    assert f(u).min() == 0
    assert not f(u[np.abs(u) >= (np.ceil(q) + 1) / 2]).any()
    for nearby in (q - 1e-9, q + 1e-9):
        np.testing.assert_allclose(f.with_params(q=nearby)(u), f(u), rtol=0, atol=1e-9)


def test_the_repu_bell_tends_to_a_gaussian_not_a_uniform_density():
    theta, x = 0.5, np.linspace(-3, 3, 6001)
    from_gaussian, from_uniform = [], []
    for q in range(1, 9):
        values, variance = activation("b-repu", q=q, theta=theta)(x), (q + 1) * theta**2 / 12
        assert np.trapezoid(x**2 * values, x) == pytest.approx(variance, rel=1e-5)
        gaussian = np.exp(-(x**2) / (2 * variance)) / np.sqrt(2 * np.pi * variance)
        uniform = (x**2 <= 3 * variance) / np.sqrt(12 * variance)  # of the same variance
        from_gaussian.append(np.trapezoid(np.abs(values - gaussian), x))
        from_uniform.append(np.trapezoid(np.abs(values - uniform), x))
    assert np.all(np.diff(from_gaussian) < 0)
    assert from_gaussian[-1] < 0.02
    assert min(from_uniform) > 0.3


@pytest.mark.parametrize("name", BELLS)
def test_theta_can_be_absorbed_into_an_mlps_weights(name):
    rng = np.random.default_rng(0)
    net = refnet.mlp([2, 5, 1], activation(name, theta=rng.uniform(0.2, 3, 5)), seed=0)
    net.params["b0"][:] = rng.normal(size=5)
    absorbed, theta = net.copy(), net.params["theta0"]
    absorbed.params["theta0"][:] = 1
    absorbed.params["W0"] /= theta
    absorbed.params["b0"] /= theta
    absorbed.params["W1"] /= theta[:, None]
    x = rng.normal(size=(50, 2))
    np.testing.assert_allclose(absorbed(x), net(x), atol=1e-13)


@pytest.mark.parametrize(("name", "trough"), [("gelu", -0.079), ("silu", -0.034), ("mish", -0.047)])
def test_gelu_silu_and_mish_are_not_monotonic_and_their_bells_go_negative(name, trough):
    x = np.linspace(-8, 8, 3201)
    assert activation(name).grad(x).min() < -0.09
    assert refnet.bell(name)(x).min() == pytest.approx(trough, abs=5e-4)

"""The mean-field theory against closed forms for ReLU and erf, and against wide networks."""

import math

import numpy as np
import pytest
from scipy.special import erf

import refnet
from refnet.approximation.signal import MeanField, gradient_growth

CORRELATIONS = [-1, -0.6, 0, 0.3, 0.9, 0.9999, 1]


class Erf(refnet.Activation):
    def value(self, x):
        return erf(x)

    def slope(self, x):
        return 2 / math.sqrt(math.pi) * np.exp(-x * x)


@pytest.mark.parametrize("q", [1e-4, 1, 300])
def test_relu_has_the_arc_cosine_kernel(q):
    theory = MeanField("relu", 1.5, 0.2)
    assert theory.variance_map(q) == pytest.approx(0.75 * q + 0.2, rel=1e-12)
    assert theory.chi(q) == pytest.approx(0.75, rel=1e-12)
    for c in CORRELATIONS:
        share = 1 - math.acos(c) / math.pi
        covariance = 0.75 * q * (math.sqrt(1 - c * c) / math.pi + c * share) + 0.2
        scale = 0.75 * q + 0.2
        assert theory.correlation_map(c, q) == pytest.approx(covariance / scale, abs=1e-11)
        assert theory.correlation_slope(c, q) == pytest.approx(0.75 * q * share / scale, abs=1e-11)


@pytest.mark.parametrize("q", [1e-4, 1, 300])
def test_erf_has_the_arcsine_kernel(q):
    def kernel(c):
        return 3 * 2 / math.pi * math.asin(2 * q * c / (1 + 2 * q)) + 0.1

    theory = MeanField(Erf(), 3, 0.1)
    assert theory.variance_map(q) == pytest.approx(kernel(1), rel=1e-11)
    assert theory.chi(q) == pytest.approx(3 * 4 / math.pi / math.sqrt(1 + 4 * q), rel=1e-11)
    for c in CORRELATIONS:
        assert theory.correlation_map(c, q) == pytest.approx(kernel(c) / kernel(1), abs=1e-10)


@pytest.mark.parametrize("weights", [0.5, 4])
def test_erf_fixed_points_and_depth_scale(weights):
    def kernel(q, c):
        return weights * 2 / math.pi * math.asin(2 * q * c / (1 + 2 * q)) + 0.1

    q, c = 1.0, 0.5
    for _ in range(2000):
        q, c = kernel(q, 1), kernel(q, c) / kernel(q, 1)
    slope = weights * 4 / math.pi / math.sqrt((1 + 2 * q) ** 2 - (2 * q * c) ** 2)
    theory = MeanField(Erf(), weights, 0.1)
    assert (theory.chi() > 1) == (c < 0.99) == (weights == 4)
    assert theory.fixed_variance == pytest.approx(q, rel=1e-10)
    assert theory.fixed_correlation == pytest.approx(c, rel=1e-9)
    assert theory.depth_scale() == pytest.approx(-1 / math.log(slope), rel=1e-8)


def test_variances_that_never_settle():
    assert [MeanField("relu", w).fixed_variance for w in (1, 2, 3)] == [0, 1, math.inf]
    assert MeanField("relu", 3).chi() == pytest.approx(1.5)
    assert MeanField("relu", 1, 0.5).depth_scale() == pytest.approx(1 / math.log(2))
    assert MeanField("tanh").depth_scale() == math.inf
    assert MeanField("exponential").fixed_variance == math.inf
    assert MeanField("exponential").depth_scale() == 0


@pytest.mark.parametrize(("name", "weights"), [("gelu", 2), ("b-relu", 3), ("tanh", 4)])
def test_wide_networks_follow_the_maps(name, weights):
    theory, f, rng = (
        MeanField(name, weights, 0.1),
        refnet.activation(name),
        np.random.default_rng(0),
    )
    units, q, c = 200_000, 1.0, 0.5
    sums = rng.multivariate_normal([0, 0], [[q, c], [c, q]], units)
    for _ in range(4):
        # Given a layer's outputs on two inputs, the next sums are exactly normal in the weights.
        h = f(sums)
        sums = rng.multivariate_normal([0, 0], weights * h.T @ h / units + 0.1, units)
        q, c = theory.variance_map(q), theory.correlation_map(c, q)
        assert sums.var() == pytest.approx(q, rel=0.03)
        assert np.corrcoef(sums.T)[0, 1] == pytest.approx(c, abs=0.02)


@pytest.mark.parametrize("name", ["sigmoid", "gaussian", "relu"])
def test_chi_is_the_growth_of_a_real_gradient(name):
    net = refnet.mlp([400] * 8, name, init="he", seed=0)
    x = np.random.default_rng(1).normal(size=(40, 400))
    gradient = refnet.signal(net, x).measured.gradient
    predicted = gradient_growth(net.activations[0], 6, np.array(2.0), np.array(0.0))
    assert np.log10(gradient[0] / gradient[-1]) == pytest.approx(predicted, abs=0.12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: MeanField("relu", 0), "weight_variance"),
        (lambda: MeanField("relu", 1, -1), "bias_variance"),
        (lambda: MeanField("relu").variance_map(-1), "tau must be"),
        (lambda: MeanField("relu").correlation_map(2, 1), "between -1 and 1"),
        (lambda: MeanField(refnet.activation("b-relu", theta=[1, 2])), "one for each"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()

import mpmath
import numpy as np
import pytest

import refnet
from refnet.nn.losses import LOSSES, Huber, relative_weights

X = np.linspace(-2, 2, 9)
Y = (X > 0.3).astype(float)

both_backends = pytest.mark.parametrize("backend", ["numpy", "numba"])


def assert_refused(cause, y=Y, **options):
    net = refnet.mlp([1, 3, 1], "tanh", seed=0)
    before = net.copy().params
    with pytest.raises(ValueError, match=cause):
        refnet.train(net, X, y, **options)
    np.testing.assert_equal(net.params, before)


@pytest.mark.parametrize(
    ("loss", "value", "slopes"),
    [
        (LOSSES["mae"], 3.5 / 3, [-1, 0, 1]),
        (LOSSES["huber"], (2.5 + 0.125) / 3, [-1, 0, 0.5]),
        (Huber(2.0), (4 + 0.125) / 3, [-2, 0, 0.5]),
    ],
)
def test_by_hand(loss, value, slopes):
    found, gradient = loss(np.array([[-2.0, 1.0, 1.5]]), np.ones((1, 3)))
    assert found == pytest.approx(value)
    assert 3 * gradient[0] == pytest.approx(slopes)


@pytest.mark.parametrize("z", [-700.0, -40.0, 0.0, 40.0, 700.0])
@pytest.mark.parametrize("label", [0, 1])
def test_confident_predictions_keep_their_digits(z, label):
    with mpmath.workdps(400):
        p = 1 / (1 + mpmath.exp(-z))
        value, slope = float(-mpmath.log(p if label else 1 - p)), float(p - label)
    binary = LOSSES["binary-cross-entropy"](np.array([[z]]), np.array([[float(label)]]))
    classes = LOSSES["cross-entropy"](np.array([[0, z]]), np.array([label]))
    found = binary[0], binary[1][0, 0], classes[0], classes[1][0, 1], -classes[1][0, 0]
    np.testing.assert_allclose(found, [value, slope, value, slope, slope], rtol=1e-15)


@both_backends
def test_whole_weights_are_repeated_rows(backend):
    counts = np.arange(9) % 4
    weighted, repeated = (refnet.mlp([1, 3, 1], "tanh", seed=0) for _ in range(2))
    options = {"epochs": 5, "backend": backend, "loss": "huber"}
    history = refnet.train(weighted, X, Y, sample_weight=1e307 * counts, **options)
    expected = refnet.train(repeated, X.repeat(counts), Y.repeat(counts), **options)
    np.testing.assert_allclose(history.loss, expected.loss, rtol=1e-12)


@both_backends
def test_a_row_of_weight_zero_may_overflow(backend):
    y, weights = np.where(X == 0, 1e200, Y), X != 0
    nets = [refnet.mlp([1, 3, 1], "tanh", seed=0) for _ in range(2)]
    history = refnet.train(nets[0], X, y, sample_weight=weights, epochs=3, backend=backend)
    expected = refnet.train(nets[1], X[weights], Y[weights], epochs=3, backend=backend)
    np.testing.assert_allclose(history.loss, expected.loss, rtol=1e-12)


def test_weights_keep_the_networks_type():
    assert relative_weights([1, 3], 2, "float32").tolist() == [[0.5], [1.5]]
    assert relative_weights([1, 3], 2, "float32").dtype == np.float32


@both_backends
@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        (np.where(X == 0, -1e-9, 1), "negative at row 4"),
        (np.where(X == 0, np.nan, 1), "sample_weight holds NaN at row 4"),
        (np.where(X == 0, np.inf, 1), "sample_weight holds inf"),
        (np.zeros(9), "zero for every sample"),
        (np.ones(8), "each of the 9 samples"),
        (np.ones((9, 2)), "each of the 9 samples"),
    ],
)
def test_bad_weights(weights, cause, backend):
    assert_refused(cause, sample_weight=weights, backend=backend)


class Flat(refnet.Loss):
    def value(self, outputs, targets):
        return (outputs - targets) ** 2

    def slope(self, outputs, targets):
        return 2 * (outputs - targets).ravel()


@pytest.mark.parametrize("weights", [None, np.arange(9)])
@pytest.mark.parametrize(
    ("loss", "cause"),
    [
        (lambda z, y: np.mean((z - y) ** 2), "must return a pair"),
        (lambda z, y: ((z - y) ** 2, z - y), r"value .* must be real and have the shape \(\)"),
        (lambda z, y: (0.0, (z - y)[:, 0]), r"gradient .* but is float64 of shape"),
        (lambda z, y: (0.0, 1j * z), "but is complex128"),
        (Flat(), r"slope of the loss Flat .* shape \(9, 1\)"),
        (Flat, r"pass an instance, Flat\(\)"),
    ],
)
def test_a_loss_that_returns_the_wrong_thing(loss, cause, weights):
    assert_refused(cause, loss=loss, sample_weight=weights)


@pytest.mark.parametrize("target", [-0.5, 1.5])
def test_binary_targets_are_probabilities(target):
    assert_refused(f"holds {target} at row 4", np.where(X, Y, target), loss="binary-cross-entropy")


def test_a_function_runs_on_numpy_and_says_so_once(said):
    def own(logits, labels):
        return LOSSES["cross-entropy"](logits, labels)

    nets = [refnet.mlp([1, 3, 2], "tanh", seed=0) for _ in range(3)]
    runs = [
        refnet.train(net, X, Y.astype(int), loss=loss, epochs=3)
        for net, loss in zip(nets, [own, own, "cross-entropy"], strict=True)
    ]
    assert [run.backend for run in runs] == ["numpy", "numpy", "numba"]
    np.testing.assert_allclose(runs[0].loss, runs[2].loss, rtol=1e-12)
    assert len([line for line in said() if "on NumPy" in line and "the loss own" in line]) == 1


@pytest.mark.parametrize("decay", [-0.1, np.nan, np.inf, "0.1"])
def test_bad_decay(decay):
    with pytest.raises(ValueError, match="weight_decay"):
        refnet.Adam(weight_decay=decay)


def test_an_unknown_schedule():
    assert_refused("unknown schedule 'linear'", schedule="linear")


def test_an_infinite_slope_counts_for_nothing_at_weight_zero():
    value, slopes = LOSSES["mse"](np.array([[np.inf], [3]]), np.ones((2, 1)), np.array([[0], [2]]))
    assert (value, slopes.tolist()) == (4, [[0], [4]])


def test_weights_whose_sum_overflows():
    weights = relative_weights([1.5e308, 0.5e308], 2, "float64")
    np.testing.assert_allclose(weights, [[1.5], [0.5]], rtol=1e-15)


def test_loss_and_grads_takes_weights():
    net, counts = refnet.mlp([1, 3, 1], "tanh", seed=0), np.arange(len(X))
    value, grads = net.loss_and_grads(X, Y, sample_weight=counts)
    expected, expected_grads = net.loss_and_grads(X.repeat(counts), Y.repeat(counts))
    assert value == pytest.approx(expected, rel=1e-14)
    for key, grad in grads.items():
        np.testing.assert_allclose(grad, expected_grads[key], rtol=1e-12)


@pytest.mark.parametrize("delta", [0, -1, np.nan])
def test_bad_delta(delta):
    with pytest.raises(ValueError, match="delta"):
        Huber(delta)

"""Each kernel trainer takes the same steps as the NumPy loop."""

import numpy as np
import pytest

import refnet
from refnet import kernels
from refnet.activations import activation, activation_names
from refnet.kernels import wide
from refnet.kernels.layered import LayeredTrainer
from refnet.kernels.small import SmallTrainer
from refnet.kernels.wide import WideTrainer
from refnet.nn.descent import Recipe
from refnet.training import ReferenceTrainer

# Adam divides a gradient by its own size, which magnifies rounding where one is near zero.
ADAM, MOMENTUM = refnet.Adam(0.01, eps=1e-3), refnet.Momentum(0.02)
TOLERANCE = {"float64": 1e-11, "float32": 1e-4}
ALL = (SmallTrainer, WideTrainer, LayeredTrainer)


def problem(sizes, f, loss="mse", samples=301, zeros=0.0, **options):
    rng = np.random.default_rng(5)
    net = refnet.mlp(sizes, f, seed=rng, **options)
    for name, value in net.params.items():
        value *= rng.uniform(0.8, 1.0, value.shape) if name[0] != "q" else 1
        value += rng.normal(0, 0.2, value.shape) if name[0] == "b" else 0
    x = rng.normal(size=(samples, sizes[0])) * (rng.random((samples, sizes[0])) >= zeros)
    y = rng.random((samples, sizes[-1])) if loss == "mse" else rng.integers(sizes[-1], size=samples)
    return net, *net.checked_data(x, y, loss)


def assert_agrees(kind, net, x, y, recipe):
    rng = np.random.default_rng(1)
    orders = np.stack([rng.permutation(len(x)) for _ in range(3)])
    start, twin, tolerance = net.copy(), net.copy(), TOLERANCE[net.dtype.name]
    ours, reference = kind(net, x, y, recipe), ReferenceTrainer(twin, x, y, recipe)
    for part in orders[:2], orders[2:]:  # the optimiser's state must outlive a call
        shuffles = part if recipe.batch_size < len(x) else None
        expected = reference.run(len(part), shuffles)
        assert len(expected) == len(part)
        np.testing.assert_allclose(ours.run(len(part), shuffles), expected, rtol=tolerance)
    for name, value in net.params.items():
        np.testing.assert_allclose(value, twin.params[name], rtol=0, atol=tolerance, err_msg=name)
        assert np.array_equal(value, start.params[name]) == (name in net.frozen), name


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("kind", ALL)
@pytest.mark.parametrize(
    ("sizes", "loss", "optimizer", "batch_size", "log_theta"),
    [
        ((1, 10, 1), "mse", ADAM, 301, True),
        ((1, 10, 1), "mse", MOMENTUM, 100, False),
        ((5, 70, 3), "mse", ADAM, 64, False),
        ((130, 7, 5), "cross-entropy", ADAM, 150, True),
        ((3, 1, 2), "cross-entropy", MOMENTUM, 301, True),
    ],
)
def test_one_hidden_layer(kind, dtype, sizes, loss, optimizer, batch_size, log_theta):
    f = activation("b-gelu", theta=0.8, normalization="printed")
    net, x, y = problem(sizes, f, loss, dtype=dtype)
    assert_agrees(kind, net, x, y, Recipe(loss, optimizer, batch_size, log_theta))


@pytest.mark.parametrize("name", [n for n in activation_names() if "threshold" not in n])
def test_every_activation(name):
    for kind in ALL:
        net, x, y = problem((2, 6, 2), name, samples=40)
        assert_agrees(kind, net, x, y, Recipe("mse", ADAM, 40, True))


@pytest.mark.parametrize("kind", [SmallTrainer, LayeredTrainer])
@pytest.mark.parametrize("name", ["b-repu", "b-spline"])
@pytest.mark.parametrize("sizes", [(1, 5, 1), (2, 4, 3, 2)])
def test_training_q(kind, name, sizes):
    net, x, y = problem(sizes, activation(name, q=2.6), train_q=True)
    net.params["q0"][:3] = 1.5, 3.4, 2.0
    assert_agrees(kind, net, x, y, Recipe("mse", ADAM, 301, False))


@pytest.mark.parametrize("kind", [SmallTrainer, LayeredTrainer])
@pytest.mark.parametrize("sizes", [(3, 2), (9, 10, 6), (1, 1, 1, 1), (2, 5, 4, 3, 2)])
@pytest.mark.parametrize(("hidden", "output"), [("sigmoid", "sigmoid"), ("b-tanh", "linear")])
def test_online_at_any_depth(kind, sizes, hidden, output):
    net, x, y = problem(sizes, hidden, output=output, samples=9)
    assert_agrees(kind, net, x, y, Recipe("mse", MOMENTUM, 1, True))


@pytest.mark.parametrize("kind", ALL)
@pytest.mark.parametrize("frozen", [["theta0"], ["W0", "b1"], ["W0", "b0", "theta0", "W1"]])
def test_frozen_parameters(kind, frozen):
    net, x, y = problem((2, 6, 2), "b-tanh", frozen=frozen)
    assert_agrees(kind, net, x, y, Recipe("mse", ADAM, 128, False))


@pytest.mark.parametrize("kind", ALL)
def test_qbnn_without_bias(kind):
    net = refnet.qbnn(np.linspace(-1, 1, 7), activation("b-relu", theta=0.4), bias=False)
    x = np.linspace(-1, 1, 61)  # some samples sit on the nodes, at the triangles' tips
    assert_agrees(
        kind, net, *net.checked_data(x, np.sin(3 * x), "mse"), Recipe("mse", ADAM, 61, True)
    )


def test_a_bell_on_the_output_and_a_batch_of_several_chunks():
    net, x, y = problem((2, 4, 2), "tanh", output="b-silu", samples=5000)
    assert_agrees(kernels.trainer, net, x, y, Recipe("mse", ADAM, 5000, True))


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_sparse_inputs(dtype):
    net, x, y = problem((200, 70, 4), "b-tanh", "cross-entropy", zeros=0.85, dtype=dtype)
    x[7], x[:, [0, 50, 199]] = 0, 0
    recipe = Recipe("cross-entropy", ADAM, 64, False)
    assert WideTrainer(net, x, y, recipe).is_sparse
    assert_agrees(WideTrainer, net, x, y, recipe)


def test_the_number_of_threads_changes_no_digit(monkeypatch):
    monkeypatch.setattr(wide, "_WORK_PER_THREAD", 1)
    results = []
    for threads in (1, 3):
        monkeypatch.setattr(wide.config, "NUMBA_NUM_THREADS", threads)
        net, x, y = problem((40, 300, 3), "b-silu")
        trainer = WideTrainer(net, x, y, Recipe("mse", ADAM, 301, True))
        assert len(trainer.scratch) == threads
        trainer.run(5, None)
        results.append(net.params)
    np.testing.assert_equal(*results)


@pytest.mark.parametrize("kind", ALL)
@pytest.mark.parametrize("name", ["relu", "gelu", "b-tanh"])
def test_divergence_is_seen_in_the_same_epoch(kind, name):
    net, x, y = problem((2, 6, 1), name)
    recipe = Recipe("mse", refnet.Momentum(1e12), 301, True)
    expected = len(ReferenceTrainer(net.copy(), x, y, recipe).run(100, None))
    assert len(kind(net, x, y, recipe).run(100, None)) == expected < 100


@pytest.mark.parametrize("name", ["b-relu", "b-gelu", "b-spline"])
@pytest.mark.parametrize("samples", [1, 33, 2500])
def test_narrow_bells_in_their_windows(name, samples):
    net, x, y = problem((1, 8, 1), activation(name, theta=0.1), samples=samples, frozen=["theta0"])
    # A unit that sees every sample, one that sees none, and two that do not depend on x.
    net.params["W0"][0, :4], net.params["b0"][:4] = (1e-3, 1, 0, 0), (0, 30, 0.05, 0)
    net.params["W0"][0, 4], net.params["b0"][4] = 1, 0.03 - x[0, 0]  # one that sees the first
    assert_agrees(SmallTrainer, net, x, y, Recipe("mse", refnet.Momentum(1e-4), samples, True))

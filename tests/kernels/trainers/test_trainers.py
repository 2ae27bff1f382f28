"""The kernels take the same steps as the NumPy loop."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import refnet
from refnet import activation
from refnet.kernels import trainers
from refnet.kernels.trainers import base, layered, plan
from refnet.nn.descent import Recipe, Samples
from refnet.nn.losses import LOSSES, mse

# Adam divides a gradient by its own size, which magnifies rounding where one is near zero.
ADAM, MOMENTUM = refnet.Adam(0.01, eps=1e-3), refnet.Momentum(0.02)
ADAMW = refnet.Adam(0.01, 0.8, 0.95, 1e-3, weight_decay=0.5, parameter_decay=0.7)
TOLERANCE = {"float64": 1e-11, "float32": 1e-4}


def problem(sizes, f, loss="mse", samples=301, zeros=0.0, **options):
    rng = np.random.default_rng(5)
    net = refnet.mlp(sizes, f, seed=rng, **options)
    for name, value in net.params.items():
        value *= rng.uniform(0.8, 1.0, value.shape) if name[0] != "q" else 1
        value += rng.normal(0, 0.2, value.shape) if name in ("b0", "b1", "b2") else 0
    x = rng.normal(size=(samples, sizes[0])) * (rng.random((samples, sizes[0])) >= zeros)
    is_labels = loss == "cross-entropy"
    y = rng.integers(sizes[-1], size=samples) if is_labels else rng.random((samples, sizes[-1]))
    return net, x, y


def assert_agrees(net, x, y, **options):
    # With a callback, the optimiser's state must outlive a call of the kernel.
    options = {"optimizer": ADAM, "epochs": 3, "seed": 1, "callback": print, "every": 2} | options
    start, twin, tolerance = net.copy(), net.copy(), TOLERANCE[net.dtype.name]
    expected = refnet.train(twin, x, y, backend="numpy", **options).loss
    history = refnet.train(net, x, y, backend="numba", **options)
    np.testing.assert_allclose(history.loss, expected, rtol=tolerance)
    for name, value in net.params.items():
        np.testing.assert_allclose(value, twin.params[name], rtol=0, atol=tolerance, err_msg=name)
    for name in net.frozen:
        np.testing.assert_equal(net.params[name], start.params[name])
    predicted = refnet.predict(net, x, "numba")
    np.testing.assert_allclose(predicted, net(x), rtol=tolerance, atol=tolerance)


@settings(max_examples=60)
@given(
    sizes=st.lists(st.integers(1, 20) | st.integers(30, 140), min_size=2, max_size=4),
    samples=st.integers(1, 150),
    batch_size=st.integers(1, 150),
    dtype=st.sampled_from(list(TOLERANCE)),
    f=st.sampled_from(["tanh", "b-gelu"]),
    loss=st.sampled_from(["mse", "cross-entropy"]),
)
def test_any_sizes_whether_or_not_they_fill_a_register(sizes, samples, batch_size, dtype, f, loss):
    sizes[-1] += loss == "cross-entropy"
    net, x, y = problem(sizes, f, loss, min(samples, 5 * batch_size), dtype=dtype)
    assert_agrees(net, x, y, loss=loss, batch_size=batch_size, optimizer=refnet.Momentum(0.002))


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(
    ("sizes", "batch_size"),
    [((1, 10, 1), None), ((1, 10, 1), 100), ((5, 70, 3), 64), ((3, 2), None)],
)
def test_every_loss_with_weights_decay_and_the_schedule(loss, sizes, batch_size, dtype):
    sizes = (*sizes[:-1], max(sizes[-1], 1 + (loss == "cross-entropy")))
    f = activation("b-gelu", theta=0.8, normalization="printed")
    net, x, y = problem(sizes, f, loss, dtype=dtype)
    weights = np.random.default_rng(0).integers(0, 4, len(x)) * 1.5
    y = 4 * y - 2 if loss == "huber" else y  # so that both of its pieces count
    options = {"optimizer": ADAMW, "schedule": "cosine", "sample_weight": weights}
    assert_agrees(net, x, y, loss=loss, batch_size=batch_size, **options)


@pytest.mark.parametrize("sizes", [(1, 6, 1), (2, 6, 2)])
@pytest.mark.parametrize("theta_update", ["log", "direct"])
@pytest.mark.parametrize(
    "optimizer", [ADAM, ADAMW, MOMENTUM, refnet.Momentum(0.02, 0), refnet.Adam(0.01, 0, 0, 0.1)]
)
def test_each_way_of_stepping(sizes, theta_update, optimizer):
    assert_agrees(*problem(sizes, "b-tanh"), optimizer=optimizer, theta_update=theta_update)


@pytest.mark.parametrize("sizes", [(1, 5, 1), (2, 4, 3, 2)])
@pytest.mark.parametrize("name", ["b-repu", "b-spline"])
def test_training_q(name, sizes):
    net, x, y = problem(sizes, activation(name, q=2.6), train_q=True)
    net.params["q0"][:3] = 1.5, 3.4, 2.0
    assert_agrees(net, x, y)


@pytest.mark.parametrize("sizes", [(1, 5, 1), (2, 70, 3, 2)])
@pytest.mark.parametrize(
    ("f", "names"), [("sigmoid", ["beta"]), ("b-logexp", ["a", "b", "c"]), ("prelu", [])]
)
def test_training_any_parameter(f, names, sizes):
    net, x, y = problem(sizes, f, train=names)
    start = net.copy()
    assert_agrees(net, x, y)
    assert all((net.params[key] != start.params[key]).any() for key in net.params)
    assert len(net.trained) > 2 * len(net.activations)


@pytest.mark.parametrize("sizes", [(1, 3, 1), (2, 3, 2)])
def test_parameters_that_differ_by_unit_but_are_not_trained(sizes):
    assert_agrees(*problem(sizes, activation("sigmoid", beta=[1, 2, 3])))
    assert_agrees(*problem(sizes, "sigmoid", train=["beta"], frozen=["beta0"]))


@pytest.mark.parametrize("sizes", [(3, 2), (9, 10, 6), (1, 1, 1, 1), (2, 5, 4, 3, 2)])
@pytest.mark.parametrize(("hidden", "output"), [("sigmoid", "sigmoid"), ("tanh", "b-silu")])
def test_online_at_any_depth(sizes, hidden, output):
    assert_agrees(
        *problem(sizes, hidden, output=output, samples=9), optimizer=MOMENTUM, batch_size=1
    )


@pytest.mark.parametrize("sizes", [(1, 6, 1), (2, 6, 2), (2, 70, 1)])
@pytest.mark.parametrize("frozen", [["theta0"], ["W0", "b1"], ["W0", "b0", "theta0", "W1"]])
def test_frozen_parameters(sizes, frozen):
    assert_agrees(*problem(sizes, "b-tanh", frozen=frozen))


@pytest.mark.parametrize("batch_size", [None, 20])
def test_qbnn_without_bias(batch_size):
    net = refnet.qbnn(np.linspace(-1, 1, 7), activation("b-relu", theta=0.4), bias=False)
    x = np.linspace(-1, 1, 61)  # some samples sit on the nodes, at the triangles' tips
    assert_agrees(net, x, np.sin(3 * x), batch_size=batch_size)


@pytest.mark.parametrize("loss", ["mse", "cross-entropy"])
@pytest.mark.parametrize("batch_size", [None, 1100])
def test_a_batch_of_several_blocks_and_a_deep_product(loss, batch_size):
    assert_agrees(*problem((300, 20, 2), "tanh", loss, 2501), loss=loss, batch_size=batch_size)


@pytest.mark.parametrize("offset", [-2000, 2000])
def test_logits_far_from_zero(offset):
    net, x, y = problem((2, 4, 3), "tanh", "cross-entropy")
    net.params["b1"] += offset
    assert_agrees(net, x, y, loss="cross-entropy")


@pytest.mark.parametrize("batch_size", [64, None])
def test_sparse_inputs(batch_size, dtype):
    net, x, y = problem((200, 70, 4), "b-tanh", "cross-entropy", 700, zeros=0.85, dtype=dtype)
    x[7], x[8], x[:, [0, 50]], x[:, 199] = 0, 0.1, 0, 0.5
    assert trainers._is_sparse(x)
    assert_agrees(net, x, y, loss="cross-entropy", batch_size=batch_size)


@pytest.mark.parametrize("zeros", [0, 0.9])
def test_the_number_of_threads_changes_no_digit(monkeypatch, zeros):
    monkeypatch.setattr(layered, "_WORK_PER_THREAD", 1)
    monkeypatch.setattr(plan, "_LONG_ENOUGH", 0)  # so that short calls stay short
    results = []
    for threads in (1, 3):
        monkeypatch.setattr(plan, "_WORK_PER_CALL", 10**9 if threads == 1 else 1)
        monkeypatch.setattr(layered, "most_threads", lambda threads=threads: threads)
        net, x, y = problem((120, 300, 200, 3), "b-silu", zeros=zeros)
        trainer = trainers.trainer(net, Samples(x, y), Recipe(mse, ADAM, 101))
        assert trainer.plan.threads == threads
        results.append((trainer.run(np.ones((3, 3)), None), net.params))
    np.testing.assert_equal(*results)


@pytest.mark.parametrize("sizes", [(1, 6, 1), (2, 6, 2)])
def test_a_reused_plan_remembers_nothing(sizes):
    def run(scale, **options):
        net, x, y = problem(sizes, "b-tanh")
        history = refnet.train(net, scale * x, y, epochs=3, backend="numba", **options)
        return history.loss, net.params

    first = run(1)
    run(3, optimizer=refnet.Adam(0.3, 0.5), sample_weight=np.arange(301))
    np.testing.assert_equal(run(1), first)
    nested = run(1, callback=lambda *_: run(2))  # the plan in use is not handed out again
    np.testing.assert_equal(nested, first)


@pytest.mark.parametrize("sizes", [(1, 6, 1), (2, 6, 1)])
@pytest.mark.parametrize(
    ("f", "optimizer"),
    [
        ("relu", refnet.Momentum(1e12)),
        ("gelu", refnet.Momentum(1e12)),
        ("b-tanh", refnet.Adam(1e3)),
    ],
)
def test_divergence_is_seen_in_the_same_epoch(sizes, f, optimizer):
    epochs = []
    for backend in "numpy", "numba":
        with pytest.raises(refnet.DivergenceError) as caught:
            refnet.train(*problem(sizes, f), optimizer=optimizer, backend=backend)
        epochs.append(caught.value.epoch)
    assert epochs[0] == epochs[1]


@pytest.mark.parametrize("name", ["b-relu", "b-gelu", "b-spline"])
@pytest.mark.parametrize("samples", [1, 33, 2500])
def test_narrow_bells_in_their_windows(name, samples):
    net, x, y = problem((1, 8, 1), activation(name, theta=0.1), samples=samples, frozen=["theta0"])
    # A unit that sees every sample, one that sees none, and two that do not depend on x.
    net.params["W0"][0, :4], net.params["b0"][:4] = (1e-3, 1, 0, 0), (0, 30, 0.05, 0)
    net.params["W0"][0, 4], net.params["b0"][4] = 1, 0.03 - x[0, 0]  # one that sees the first
    assert_agrees(net, x, y, optimizer=refnet.Momentum(1e-4))


class Sinc(refnet.Activation):
    """NaN at 0, which is where the units that only pad a register sit."""

    def value(self, x):
        return np.sin(x) / x

    def slope(self, x):
        return (np.cos(x) - np.sin(x) / x) / x


@pytest.mark.parametrize("sizes", [(2, 5, 3), (2, 61, 1)])
def test_the_padding_reaches_nothing(sizes):
    net, x, y = problem(sizes, Sinc(), samples=20)
    net.params["b0"] += 8
    assert_agrees(net, x, y)


def test_subnormal_numbers_work_again_after_a_run():
    assert_agrees(*problem((2, 3, 1), "tanh"))
    assert np.float64(1e-300) * np.float64(1e-10) > 0


@pytest.mark.parametrize("samples", [2, 3, 64, 65, 1000])
@pytest.mark.parametrize("bits", [np.random.PCG64, np.random.MT19937, np.random.Philox])
def test_the_kernel_shuffles_as_numpy_does(samples, bits):
    net, x, y = problem((2, 3, 1), "tanh", samples=samples)
    ours, numpys = (np.random.Generator(bits(7)) for _ in range(2))
    trainer = trainers.trainer(net, Samples(x, y), Recipe(mse, ADAM, 1))
    for _ in range(3):
        trainer.run(np.ones((1, samples)), ours)
        np.testing.assert_equal(trainer.plan.data[plan.ORDER], numpys.permutation(samples))
    assert ours.random() == numpys.random()


class Tilted(refnet.Activation):
    a = refnet.Parameter([0.8, 0.3], trained=True, shared=True)
    c = refnet.Parameter([1.0, 0.1], positive=True, trained=True)

    def value(self, x):
        return self.a[0] * np.tanh(x) + self.a[1] * x + self.c[0] * np.sin(x) + self.c[1]

    def slope(self, x):
        return self.a[0] * (1 - np.tanh(x) ** 2) + self.a[1] + self.c[0] * np.cos(x)

    def d_a(self, x):
        return [np.tanh(x), x]

    def d_c(self, x):
        return [np.sin(x), np.ones_like(x)]


@pytest.mark.parametrize("sizes", [(1, 11, 1), (2, 70, 1, 3)])
@pytest.mark.parametrize("frozen", [[], ["a0", "c0"]])
def test_shared_parameters_and_vectors(sizes, frozen):
    net, x, y = problem(sizes, Tilted(), frozen=frozen, output=Tilted() if sizes[3:] else "linear")
    assert_agrees(net, x, y, optimizer=ADAMW)


@pytest.mark.parametrize("outputs", [1, 2, 3, 4, 5])
@pytest.mark.parametrize(("hidden", "frozen"), [(7, []), (150, []), (150, ["W1"]), (32, ["b1"])])
def test_few_outputs_with_a_short_last_batch(outputs, hidden, frozen, dtype):
    for loss in ["mse", "cross-entropy"][:outputs]:
        net, x, y = problem((3, hidden, outputs), "b-tanh", loss, frozen=frozen, dtype=dtype)
        weights = np.arange(len(x)) % 3
        assert_agrees(net, x, y, loss=loss, batch_size=149, sample_weight=weights)


@pytest.mark.parametrize("outputs", [1, 2, 9])
def test_the_padding_of_the_output_layer_reaches_nothing(outputs):
    net, x, y = problem((2, 5, outputs), "tanh", samples=21, output=Sinc())
    net.params["b1"][...] = 0  # so that a sample that only pads a register is at Sinc's NaN
    assert_agrees(net, x, y, optimizer=refnet.Momentum(1e-3), batch_size=19)


@pytest.mark.parametrize(("work", "seconds"), [(1, 0), (1, np.inf), (10**9, 0)])
@pytest.mark.parametrize("samples", [37, 1100])
def test_a_series_of_runs_equals_a_call_of_train_for_each(monkeypatch, work, seconds, samples):
    monkeypatch.setattr(plan, "_WORK_PER_CALL", work)
    monkeypatch.setattr(plan, "_LONG_ENOUGH", seconds)
    monkeypatch.setattr(base, "_idle", {})
    runs, rng = [], np.random.default_rng(0)
    for theta in 0.5, 1.0, 0.7, 2.0:
        net = refnet.mlp([1, 6, 1], activation("b-gelu", theta=theta), seed=rng)
        x, y, test_x, test_y = rng.normal(size=(4, samples, 1))
        runs.append((net, Samples(x, y), Samples(test_x, test_y)))
    runs[1][0].params["W1"][...] = 1e300  # its NaN must not reach the runs after it

    recipe = Recipe(mse, ADAMW, samples)
    trainer = trainers.trainer(*runs[0][:2], recipe)
    losses, test_losses = trainer.train_each(runs, recipe, epochs=5)
    assert not np.isfinite(losses[1]).any()
    for i in 0, 2, 3:
        net, (x, y, _), test = runs[i]
        history = refnet.train(net, x, y, optimizer=ADAMW, epochs=5, backend="numpy")
        expected = [*history.loss, mse(net(x), y)[0], mse(net(test.x), test.y)[0]]
        np.testing.assert_allclose([*losses[i], test_losses[i]], expected, rtol=1e-11)

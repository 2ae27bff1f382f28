import math
import pickle

import numpy as np
import pytest

import refnet
from refnet import training

X = np.linspace(-2, 2, 50)
Y = np.sin(2 * X)

both_backends = pytest.mark.parametrize("backend", ["numpy", "numba"])


def network(f="b-tanh", **options):
    return refnet.mlp([1, 8, 1], f, seed=0, **options)


@both_backends
def test_it_learns(backend):
    net = network()
    history = refnet.train(net, X, Y, optimizer=refnet.Adam(0.05), epochs=300, backend=backend)
    assert (history.backend, len(history.loss)) == (backend, 300)
    assert np.mean((net(X)[:, 0] - Y) ** 2) < Y.var() / 100


@both_backends
def test_an_epochs_loss_is_the_mean_over_its_batches_before_their_updates(backend):
    net, twin, optimizer = network(), network(), refnet.Momentum(0.1, 0)
    history = refnet.train(
        net, X, Y, optimizer=optimizer, epochs=1, batch_size=30, backend=backend, seed=4
    )
    losses = []
    for batch in np.split(np.random.default_rng(4).permutation(50), [30]):
        losses.append(twin.loss_and_grads(X[batch], Y[batch])[0])
        refnet.train(twin, X[batch], Y[batch], optimizer=optimizer, epochs=1, backend="numpy")
    assert history.loss == pytest.approx([np.mean(losses)], rel=1e-12)


@both_backends
def test_neither_a_callback_nor_the_length_of_a_call_changes_a_digit(backend, monkeypatch):
    plain, watched, seen = network(), network(), []
    options = {"epochs": 10, "batch_size": 16, "seed": 1, "backend": backend}
    expected = refnet.train(plain, X, Y, **options).loss

    def watch(epoch, net):
        seen.append((epoch, net.params["W0"][0, 0]))

    monkeypatch.setattr(training, "_WORK_PER_CALL", 5000)
    history = refnet.train(watched, X, Y, callback=watch, every=4, **options)
    assert [epoch for epoch, _ in seen] == [4, 8, 10]
    assert len({weight for _, weight in seen}) == 3
    np.testing.assert_equal((history.loss, watched.params), (expected, plain.params))


@pytest.mark.parametrize(("returned", "epochs"), [(True, 3), (np.True_, 3), ([1, 2], 9), (0.5, 9)])
def test_only_true_from_a_callback_stops_the_run(returned, epochs):
    history = refnet.train(network(), X, Y, epochs=9, callback=lambda *_: returned, every=3)
    assert len(history.loss) == epochs


@both_backends
def test_theta_is_floored_and_q_is_clipped(backend):
    net = network(refnet.activation("b-spline", theta=0.5, q=2.5), train_q=True)
    optimizer = refnet.Adam(10.0)
    refnet.train(net, X, Y, optimizer=optimizer, epochs=1, theta_update="direct", backend=backend)
    assert net.params["theta0"].min() == 0.001
    assert set(net.params["q0"]) == {1, 8}


@both_backends
def test_divergence_names_its_epoch_and_loses_nothing(backend):
    net = network("relu")
    with pytest.raises(refnet.DivergenceError, match=r"diverged at epoch \d+") as caught:
        refnet.train(net, X, Y, optimizer=refnet.Momentum(1e30), backend=backend)
    error = pickle.loads(pickle.dumps(caught.value))
    assert len(error.history.loss) == error.epoch - 1 > 0
    assert np.isfinite(error.history.loss).all()
    np.testing.assert_equal(net.params, network("relu").params)


@both_backends
def test_divergence_in_the_very_last_step_is_seen(backend):
    with pytest.raises(refnet.DivergenceError, match="epoch 1"):
        refnet.train(network(), X, Y, optimizer=refnet.Adam(1000.0), epochs=1, backend=backend)


class Opaque(refnet.Activation):
    def value(self, x):
        return np.vectorize(math.tanh)(x)

    def slope(self, x):
        return 1 - self.value(x) ** 2


class SignDescent:
    def init(self, params):
        return None

    def update(self, grads, state):
        return {name: -0.01 * np.sign(g) for name, g in grads.items()}, None


@pytest.mark.parametrize(
    ("f", "optimizer"),
    [
        (Opaque(), refnet.Adam()),
        ("tanh", SignDescent()),
    ],
)
def test_what_has_no_kernel_trains_on_numpy(f, optimizer):
    history = refnet.train(network(f), X, Y, optimizer=optimizer, epochs=5)
    assert history.backend == "numpy"
    assert history.loss[-1] < history.loss[0]
    with pytest.raises(ValueError, match="no Numba kernel"):
        refnet.train(network(f), X, Y, optimizer=optimizer, backend="numba")


@both_backends
def test_only_what_comes_after_a_threshold_can_train(backend):
    with pytest.raises(ValueError, match="W0, b0 through threshold: its slope is 0"):
        refnet.train(network("threshold"), X, Y, backend=backend)
    history = refnet.train(network("threshold", frozen=["W0", "b0"]), X, Y, backend=backend)
    assert history.loss[-1] < history.loss[0]


@pytest.mark.parametrize("sizes", [(1, 8, 1), (3, 5, 4, 2)])
def test_predict_agrees_with_the_reference(sizes):
    net = refnet.mlp(sizes, refnet.activation("b-repu", theta=0.7, q=2.5), seed=0)
    x = np.random.default_rng(0).normal(size=(5000, sizes[0]))
    np.testing.assert_allclose(refnet.predict(net, x), net(x), atol=1e-12)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"x": np.where(X > 1.95, np.nan, X)}, "x holds NaN at row 49, column 0"),
        ({"y": Y[1:]}, "x has 50 samples but y has 49"),
        ({"y": np.c_[Y, Y]}, "y has 2 columns but the network has 1 outputs"),
        ({"loss": "l2"}, "unknown loss 'l2'"),
        ({"loss": "cross-entropy"}, "one output per class"),
        ({"optimizer": "adam"}, "optimizer must be"),
        ({"optimizer": refnet.Adam}, "optimizer must be"),
        ({"epochs": -1}, "epochs"),
        ({"batch_size": 0}, "batch_size"),
        ({"theta_update": "exp"}, "unknown theta_update"),
        ({"backend": "cuda"}, "unknown backend"),
        ({"every": 0}, "every"),
    ],
)
def test_bad_input_names_its_cause(changes, cause):
    with pytest.raises(ValueError, match=cause):
        refnet.train(network(), **({"x": X, "y": Y} | changes))


@pytest.mark.parametrize("label", [-1, 3, 0.5])
def test_labels_out_of_range(label):
    with pytest.raises(ValueError, match=f"label {label} at row 1 is out of range"):
        refnet.train(refnet.mlp([1, 2, 3], "relu"), [0, 1], [0, label], loss="cross-entropy")


@pytest.mark.parametrize(
    "settings", [{"learning_rate": 0}, {"learning_rate": np.nan}, {"beta1": 1}, {"eps": -1}]
)
def test_bad_optimizer_settings(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        refnet.Adam(**settings)


@both_backends
def test_the_cosine_runs_on_through_callbacks(backend):
    whole, in_parts = network(), network()
    options = {"epochs": 6, "batch_size": 20, "seed": 0, "schedule": "cosine", "backend": backend}
    refnet.train(whole, X, Y, **options)
    refnet.train(in_parts, X, Y, callback=print, every=2, **options)
    np.testing.assert_equal(in_parts.params, whole.params)


def test_each_epoch_takes_the_seeds_next_permutation():
    seen = []

    def loss(outputs, targets):
        seen.extend(targets[:, 0])
        return 0.0, np.zeros_like(outputs)

    refnet.train(network(), X, np.arange(50.0), loss=loss, epochs=3, batch_size=7, seed=4)
    rng = np.random.default_rng(4)
    assert seen == [row for _ in range(3) for row in rng.permutation(50)]


class Scaled(refnet.Activation):
    W = refnet.Parameter(2.0, trained=True)

    def value(self, x):
        return self.W * x

    def slope(self, x):
        return self.W * np.ones_like(x)

    def d_W(self, x):
        return x


@both_backends
def test_a_parameter_called_w_is_no_weight_matrix(backend):
    net = network(Scaled())
    before, optimizer = net.copy().params, refnet.Adam(0.1, weight_decay=1.0)
    refnet.train(net, 0 * X, 0 * Y, optimizer=optimizer, epochs=1, backend=backend)
    np.testing.assert_equal(net.params["W_0"], np.full(8, 2.0))
    np.testing.assert_allclose(net.params["W0"], 0.9 * before["W0"], rtol=1e-14)


def test_a_bell_needs_its_widths():
    net = network()
    del net.params["theta0"]
    with pytest.raises(ValueError, match="needs the parameter theta0"):
        refnet.train(net, X, Y)


@both_backends
def test_a_width_that_underflows_to_zero_is_divergence(backend):
    net = refnet.mlp([1, 1], "b-tanh", output="b-tanh", frozen=["W0", "b0"], seed=0)
    with pytest.raises(refnet.DivergenceError):
        refnet.train(net, [0.0], [100.0], optimizer=refnet.Adam(1e3), epochs=1, backend=backend)

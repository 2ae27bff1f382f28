import math
import pickle
import signal
from itertools import product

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
    # Later calls are the check for a stall, which follows training.
    assert seen[:150] == [row for _ in range(3) for row in rng.permutation(50)]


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


@both_backends
@pytest.mark.parametrize("theta_update", ["log", "direct"])
def test_a_parameter_decays_towards_its_setting(backend, theta_update):
    setting = np.linspace(0.5, 1.2, 8)
    net = network(refnet.activation("b-tanh", theta=setting), frozen=["W1"])
    net.params["theta0"][:], net.params["W1"][:] = 2, 0  # no gradient reaches θ
    options = {"epochs": 1, "theta_update": theta_update, "backend": backend}
    refnet.train(net, X, Y, optimizer=refnet.Adam(0.1, parameter_decay=1.0), **options)
    expected = 2**0.9 * setting**0.1 if theta_update == "log" else 1.8 + 0.1 * setting
    np.testing.assert_allclose(net.params["theta0"], expected, rtol=1e-13)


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


# Training in pieces.

PROBLEMS = {
    "one input": ([1, 8, 1], {}),
    "minibatches": ([3, 70, 40, 2], {"batch_size": 16}),
    "momentum": ([3, 5, 1], {"batch_size": 16, "optimizer": refnet.Momentum(0.01)}),
    "cosine": ([3, 5, 1], {"schedule": "cosine", "loss": "huber", "theta_update": "direct"}),
}


def problem(name):
    sizes, settings = PROBLEMS[name]
    rng = np.random.default_rng(0)
    data = rng.normal(size=(50, sizes[0])), rng.normal(size=(50, sizes[-1]))
    settings = {"optimizer": refnet.Adam(0.01, eps=1e-3), "seed": 3} | settings
    return refnet.mlp(sizes, "b-tanh", seed=0), data, settings


def assert_close(net, twin):
    for key, value in net.params.items():
        np.testing.assert_allclose(value, twin.params[key], rtol=0, atol=1e-11, err_msg=key)


@pytest.mark.parametrize("name", PROBLEMS)
@pytest.mark.parametrize(("before", "after"), [*product(["numpy", "numba"], repeat=2)])
def test_pieces_equal_one_run(name, before, after, said):
    whole, data, settings = problem(name)
    net, seen = whole.copy(), []
    expected = refnet.train(whole, *data, epochs=7, backend=before, **settings)
    stop = {"callback": lambda *_: True, "every": 3}
    first = refnet.train(net, *data, epochs=7, backend=before, **stop, **settings)
    first = pickle.loads(pickle.dumps(first))
    refnet.train(net.copy(), *data, epochs=4, resume=first, backend=after)  # uses nothing up
    watch = {"callback": lambda epoch, _: seen.append(epoch), "every": 2}
    both = refnet.train(net, *data, epochs=4, resume=first, backend=after, **watch)
    assert (seen, said()) == ([4, 6, 7], [])
    np.testing.assert_allclose(both.loss, expected.loss, rtol=1e-11)
    assert_close(net, whole)
    if before == after:
        np.testing.assert_equal(net.params, whole.params)


def test_the_shuffle_goes_on_whatever_else_its_generator_draws():
    whole, data, settings = problem("minibatches")
    net, rng = whole.copy(), np.random.default_rng(settings["seed"])
    refnet.train(whole, *data, epochs=4, **settings)
    first = refnet.train(net, *data, epochs=2, **settings | {"seed": rng})
    rng.random(5)
    refnet.train(net, *data, epochs=2, resume=first, **settings)
    np.testing.assert_equal(net.params, whole.params)


def test_a_cosine_that_changes_its_length_says_so(said):
    net = network()
    first = refnet.train(net, X, Y, epochs=2, schedule="cosine")
    refnet.train(net, X, Y, epochs=2, resume=first)
    assert "cosine of another length" in said()[-1]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"resume": [1.0]}, "must be a History"),
        ({"resume": refnet.History(np.ones(2), "numpy")}, "no optimiser's state"),
        ({"optimizer": refnet.Momentum()}, "a run of Adam with Momentum"),
        ({"theta_update": "direct"}, "cannot change theta_update"),
        ({"net": refnet.mlp([1, 9, 1], "b-tanh")}, r"W0 was \(1, 8\) and is \(1, 9\)"),
        ({"net": network()}, "b1 was frozen"),
    ],
)
def test_what_cannot_be_resumed(changes, cause):
    net = network(frozen=["b1"])
    first = refnet.train(net, X, Y, epochs=1)
    with pytest.raises(ValueError, match=cause):
        refnet.train(**{"net": net, "x": X, "y": Y, "resume": first} | changes)


# What a callback may do.


def clip(epoch, net):
    np.clip(net.params["W0"], -0.3, 0.3, out=net.params["W0"])


def replace_an_array(epoch, net):
    net.params["W1"] = net.params["W1"] / 2


def freeze(epoch, net):
    net.frozen |= {"W0", "theta0"}


def swap_the_activation(epoch, net):
    net.activations = (refnet.activation("b-gelu"), *net.activations[1:])


@pytest.mark.parametrize("name", ["one input", "minibatches"])
@pytest.mark.parametrize("edit", [clip, replace_an_array, freeze, swap_the_activation])
def test_training_goes_on_from_what_a_callback_leaves(name, edit):
    net, data, settings = problem(name)
    twin, unedited = net.copy(), net.copy()
    refnet.train(twin, *data, epochs=3, callback=edit, backend="numpy", **settings)
    refnet.train(net, *data, epochs=3, callback=edit, backend="numba", **settings)
    refnet.train(unedited, *data, epochs=3, **settings)
    edit(3, unedited)
    assert_close(net, twin)
    assert not np.allclose(net(data[0]), unedited(data[0]), atol=1e-6)


@both_backends
def test_a_callback_that_breaks_the_network_is_told(backend):
    def shrink(epoch, net):
        net.params = refnet.mlp([1, 2, 1], "b-tanh").params

    with pytest.raises(ValueError, match="the callback has changed the network too much"):
        refnet.train(network(), X, Y, callback=shrink, backend=backend)


@pytest.mark.parametrize(
    ("shaped", "backend"),
    [
        (lambda y: y[:, :1], "numba"),
        (lambda y: y[::-1], "numba"),
        (np.asfortranarray, "numba"),
        (lambda y: np.broadcast_to(y[0], y.shape), "numba"),
        (lambda y: y.astype(">f8"), "numba"),
        (lambda y: y.astype(np.int8), "numba"),
        (lambda y: y[:, 0], "numpy"),
        (lambda y: y.astype(object), "numpy"),
    ],
)
def test_targets_of_any_layout(shaped, backend):
    class Shaped(refnet.Loss):
        def value(self, outputs, targets):
            return (outputs - targets.astype(float)) ** 2

        def slope(self, outputs, targets):
            return 2 * (outputs - targets.astype(float))

        def checked_targets(self, y, outputs, dtype):
            return shaped(y)

    x, y = 3 * np.random.default_rng(0).normal(size=(2, 3, 3))
    net, twin = (refnet.mlp([3, 4, 3], "tanh", seed=0) for _ in range(2))
    assert refnet.train(net, x, y, loss=Shaped(), epochs=3).backend == backend
    refnet.train(twin, x, y, loss=Shaped(), epochs=3, backend="numpy")
    assert_close(net, twin)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
@pytest.mark.parametrize("batch_size", [32, None])
def test_a_signal_is_answered_within_an_epoch(batch_size):
    net, x = refnet.mlp([2, 512, 512, 1], "tanh", seed=0), np.ones((2_000_000, 2))
    start = net.copy()
    refnet.train(net.copy(), x[:64], x[:64, 0], epochs=1)  # compiles
    handler = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.4)
        with pytest.raises(KeyboardInterrupt):
            refnet.train(net, x, x[:, 0], epochs=1, batch_size=batch_size, backend="numba")
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, handler)
    np.testing.assert_equal(net.params, start.params)  # which the end of the epoch would change


@pytest.mark.parametrize("sizes", [(20, 33, 17), (3, 3, 40), (16, 16)])
def test_predict_with_weights_in_blocks(sizes):
    from scipy.linalg import block_diag

    rng = np.random.default_rng(0)
    net = refnet.mlp([2, sum(sizes), sum(sizes), 2], "tanh", seed=0)
    net.params["W1"][...] = block_diag(*(rng.normal(size=(size, size)) for size in sizes))
    x = rng.normal(size=(700, 2))
    for row, column, value in (0, 0, 0), (slice(None), 4, 0), (-1, 1, 0.5):
        net.params["W1"][row, column] = value
        np.testing.assert_allclose(refnet.predict(net, x, "numba"), net(x), atol=1e-12)

"""Whole runs against JAX and optax: each loss, row weights, weight decay and the schedule."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import refnet

jax, optax = pytest.importorskip("jax"), pytest.importorskip("optax")
jax.config.update("jax_enable_x64", True)

SIZES, SAMPLES, EPOCHS, EPS = (2, 5, 3), 12, 3, 1e-3


def log_cosh(outputs, targets):
    return np.mean(np.log(np.cosh(outputs - targets))), np.tanh(outputs - targets) / outputs.size


THEIRS = {
    "mse": optax.squared_error,
    "mae": lambda z, y: abs(z - y),
    "huber": optax.huber_loss,
    "binary-cross-entropy": optax.sigmoid_binary_cross_entropy,
    "cross-entropy": optax.softmax_cross_entropy_with_integer_labels,
    log_cosh: optax.log_cosh,
}


def their_loss(params, x, y, shares, loss):
    """Σ share·ℓ for a PReLU network, whose slope on the left is trained too."""
    z = x @ params["W0"] + params["b0"]
    outputs = jax.nn.leaky_relu(z, params["negative_slope0"]) @ params["W1"] + params["b1"]
    return shares @ THEIRS[loss](outputs, y).reshape(len(x), -1).mean(axis=1)


their_gradient = jax.jit(jax.value_and_grad(their_loss), static_argnums=4)


def their_run(params, x, y, loss, weights, rate, decay, schedule, batch_size, seed):
    batches, rng = -(-SAMPLES // batch_size), np.random.default_rng(seed)
    rate = optax.cosine_decay_schedule(rate, EPOCHS * batches) if schedule else rate
    mask = {key: key.startswith("W") for key in params}
    optimizer = optax.adamw(rate, eps=EPS, weight_decay=decay, mask=mask)
    state, losses = optimizer.init(params), []
    for _ in range(EPOCHS):
        order = rng.permutation(SAMPLES) if batches > 1 else np.arange(SAMPLES)
        for rows in np.split(order, range(batch_size, SAMPLES, batch_size)):
            shares = weights[rows] / weights.mean() / len(rows)
            value, grads = their_gradient(params, x[rows], y[rows], shares, loss)
            updates, state = optimizer.update(grads, state, params)
            params = optax.apply_updates(params, updates)
            losses.append(value)
    return params, np.reshape(losses, (EPOCHS, batches)).mean(axis=1)


@pytest.mark.parametrize("loss", THEIRS)
@settings(max_examples=8)
@given(
    is_weighted=st.booleans(),
    rate=st.floats(0.001, 0.1),
    decay=st.just(0.0) | st.floats(0.01, 2),
    schedule=st.sampled_from([None, "cosine"]),
    batch_size=st.sampled_from([SAMPLES, 8]),
    seed=st.integers(0, 2**32 - 1),
)
def test_a_run_on_each_back_end(loss, is_weighted, rate, decay, schedule, batch_size, seed):
    rng = np.random.default_rng(seed)
    start = refnet.mlp(SIZES, "prelu", train=["negative_slope"], seed=rng)
    x, y = rng.normal(0, 2, (SAMPLES, SIZES[0])), rng.random((SAMPLES, SIZES[-1]))
    y = y.argmax(axis=1) if loss == "cross-entropy" else y
    weights = rng.exponential(5, SAMPLES) * (np.arange(SAMPLES) > 1) if is_weighted else None
    given_weights = np.ones(SAMPLES) if weights is None else weights
    params, losses = their_run(
        start.params, x, y, loss, given_weights, rate, decay, schedule, batch_size, seed
    )
    for backend in ["numpy"] if callable(loss) else ["numpy", "numba"]:
        history = refnet.train(
            net := start.copy(),
            x,
            y,
            loss=loss,
            sample_weight=weights,
            optimizer=refnet.Adam(rate, eps=EPS, weight_decay=decay),
            schedule=schedule,
            epochs=EPOCHS,
            batch_size=batch_size,
            backend=backend,
            seed=seed,
        )
        np.testing.assert_allclose(history.loss, losses, rtol=1e-10, err_msg=backend)
        for key, value in net.params.items():
            np.testing.assert_allclose(value, params[key], rtol=0, atol=1e-11, err_msg=key)

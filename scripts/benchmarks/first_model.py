"""A program that imports one library and trains one 1-10-1 `b-tanh` network on 1,000 points."""

import sys

import numpy as np

rng = np.random.default_rng(0)
x = rng.normal(size=1000).astype(np.float32)
y = np.sin(2 * x)
start = np.vstack([rng.normal(size=(3, 10)), np.ones(10)]).astype(np.float32)


def loss(xp, params, x, y):
    weight, bias, outgoing, theta = (row[:, None] for row in params)
    u = (weight * x + bias) / theta
    outputs = (outgoing / theta * (xp.tanh(u + 1) - xp.tanh(u - 1)) / 4).sum(0)
    return ((outputs - y) ** 2).mean()


def with_refnet():
    import refnet

    net = refnet.mlp([1, 10, 1], "b-tanh", frozen=["b1"], dtype="float32")
    for name, row in zip(("W0", "b0", "W1"), start, strict=False):
        net.params[name].flat = row
    return refnet.train(net, x, y, optimizer=refnet.Adam(0.01), theta_update="direct").loss[-1]


def with_jax():
    import jax
    import optax

    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    optimizer = optax.adam(0.01)

    def step(carry, _):
        value, grads = jax.value_and_grad(loss, 1)(jax.numpy, carry[0], x, y)
        updates, state = optimizer.update(grads, carry[1])
        return (carry[0] + updates, state), value

    return jax.jit(lambda p: jax.lax.scan(step, (p, optimizer.init(p)), length=200))(start)[1][-1]


if __name__ == "__main__":
    print(float({"refnet": with_refnet, "jax": with_jax}[sys.argv[1]]()))

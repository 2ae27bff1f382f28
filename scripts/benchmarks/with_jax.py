"""The work in JAX: jitted, `lax.scan` over the steps, units on the first axis, buffers donated."""

import os
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax

from refnet._support.threads import available_cores
from refnet.activations.parameter import FLOOR
from scripts.benchmarks.formulas import bell_with_q, fixed_bell
from scripts.benchmarks.jax_avx2 import hold_products_to_avx2

jax.config.update("jax_num_cpu_devices", available_cores())
if "--xla_cpu_max_isa=AVX2" in os.environ.get("XLA_FLAGS", ""):
    hold_products_to_avx2()

_ACTIVATIONS = {
    "relu": jax.nn.relu,
    "elu": jax.nn.elu,
    "gelu": partial(jax.nn.gelu, approximate=False),
    "silu": jax.nn.silu,
    "mish": jax.nn.mish,
    "tanh": jnp.tanh,
}


def _descend(loss, params, learning_rate, batches, length=None):
    optimizer = optax.adam(learning_rate)

    def step(carry, batch):
        params, state = carry
        value, grads = jax.value_and_grad(loss)(params, batch)
        updates, state = optimizer.update(grads, state)
        params = optax.apply_updates(params, updates)
        for name in params.keys() & {"theta0", "theta1"}:
            params[name] = jnp.maximum(params[name], FLOOR)
        if "q0" in params:
            params["q0"] = jnp.clip(params["q0"], 1, 8)
        return (params, state), value

    (params, _), losses = jax.lax.scan(step, (params, optimizer.init(params)), batches, length)
    return params, losses


def _fit(models):
    """A function that trains one model of this kind."""
    net = models.nets[0]
    name = net.activations[0].name
    if "q0" in net.trained:
        bell = bell_with_q(name, jnp, lambda table, m: jnp.asarray(table, m.dtype)[m.astype(int)])
    else:
        g = fixed_bell(name, jnp, _ACTIVATIONS)
        bell = lambda u, q: g(u)  # noqa: E731

    def mse(params, x, y):
        p = {name: value[:, None] for name, value in params.items()}
        u = (p["W0"] / p["theta0"]) * x + p["b0"] / p["theta0"]
        outputs = (params["W1"] / params["theta0"]) @ bell(u, p.get("q0")) + params["b1"]
        return jnp.mean((outputs - y) ** 2)

    def fit(trained, frozen, x, y, test_x, test_y):
        def loss(params, _):
            return mse(params | frozen, x, y)

        trained, losses = _descend(loss, trained, models.learning_rate, None, models.epochs)
        if test_x is None:
            return trained, losses[-1]
        return trained, loss(trained, None), mse(trained | frozen, test_x, test_y)

    return fit


def prepare_models(groups, variant):
    """`variant` is `vmap` or `map`. Each core is a device with its share of the models."""
    devices = max(d for d in range(1, available_cores() + 1) if len(groups[0].nets) % d == 0)
    jax.config.update("jax_enable_x64", groups[0].x.dtype == np.float64)
    calls = []
    for models in groups:
        fit, arguments = _fit(models), (*models.stacked(), models.x, models.y, *models.test_data())
        many = jax.vmap(fit) if variant == "vmap" else partial(_one_by_one, fit)
        if devices > 1:
            function = jax.pmap(many, donate_argnums=0)
            arguments = jax.tree.map(lambda a: a.reshape(devices, -1, *a.shape[1:]), arguments)
        elif len(models.nets) > 1:
            function = jax.jit(many, donate_argnums=0)
        else:
            function = jax.jit(fit, donate_argnums=0)
            arguments = jax.tree.map(lambda a: a[0], arguments)
        calls.append((function.lower(*arguments).compile(), arguments))

    def run():
        results = [function(*arguments) for function, arguments in calls]
        return np.concatenate([np.ravel(result[1]) for result in jax.block_until_ready(results)])

    return run


def _one_by_one(fit, *arguments):
    return jax.lax.map(lambda one: fit(*one), arguments)


def prepare_epochs(work, variant):
    """`variant` says which axis of a layer's outputs comes first, `units` or `samples`; and for
    several networks, whether they go through `vmap` or `map`.
    """
    jax.config.update("jax_enable_x64", work.x.dtype == np.float64)
    layout, _, mapping = variant.partition(" ")
    layers, by_unit = work.nets[0].activations, layout == "units"
    name, depth = layers[0].name, len(layers)
    f = _ACTIVATIONS.get(name) or fixed_bell(name, jnp, _ACTIVATIONS)
    x, y, per_epoch = jnp.asarray(work.x), jnp.asarray(work.y), len(work.x) // work.batch_size
    work.x = x  # hold the inputs only once
    starts = [
        {key: np.atleast_2d(p).T.copy() if by_unit else p for key, p in net.params.items()}
        for net in work.nets
    ]

    def outputs(p, inputs):
        h = inputs.T if by_unit else inputs
        for i in range(depth):
            h = (p[f"W{i}"] @ h if by_unit else h @ p[f"W{i}"]) + p[f"b{i}"]
            if f"theta{i}" in p:
                h = f(h / p[f"theta{i}"]) / p[f"theta{i}"]
            elif i < depth - 1:
                h = f(h)
        return h.T if by_unit else h

    def epochs(x, y, params, order):
        def loss(p, batch):
            if work.loss == "mse":
                return jnp.mean((outputs(p, x[batch]) - y[batch]) ** 2)
            z = outputs(p, x[batch])
            return optax.softmax_cross_entropy_with_integer_labels(z, y[batch]).mean()

        return _descend(loss, params, work.learning_rate, order)

    def all_networks(params, x, y, orders):
        if not mapping:
            return epochs(x, y, params, orders[0])
        one = partial(epochs, x, y)
        return (
            jax.vmap(one)(params, orders) if mapping == "vmap" else _one_by_one(one, params, orders)
        )

    start = jax.tree.map(lambda *arrays: np.stack(arrays), *starts) if mapping else starts[0]
    compiled = jax.jit(all_networks, donate_argnums=0).lower(start, x, y, work.orders()).compile()

    def run():
        losses = compiled(start, x, y, work.orders())[1]
        return np.atleast_2d(losses)[:, -per_epoch:].mean(axis=1)

    return run

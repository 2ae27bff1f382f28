"""The twins in JAX and optax, in float64. NumPy arrays go in and come out."""

import math
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.scipy.special import ndtr

from validation.twins import networks

jax.config.update("jax_enable_x64", True)

LIB = SimpleNamespace(
    exp=jnp.exp,
    log=jnp.log,
    tanh=jnp.tanh,
    sin=jnp.sin,
    normal_cdf=ndtr,
    where=jnp.where,
    number=float,
    stack=jnp.stack,
    floor=lambda q: math.floor(jax.lax.stop_gradient(q).item()),
    ceil=lambda q: math.ceil(jax.lax.stop_gradient(q).item()),
    mse=lambda outputs, y: optax.squared_error(outputs, y).mean(),
    cross_entropy=lambda z, y: optax.softmax_cross_entropy_with_integer_labels(z, y).mean(),
)


def loss_and_grads(kind, params, layers, x, y):
    value, grads = jax.value_and_grad(
        lambda p: networks.loss(LIB, kind, p, layers, jnp.asarray(x), jnp.asarray(y))
    )(jax.tree.map(jnp.asarray, params))
    return float(value), jax.tree.map(np.asarray, grads)


def jet_and_grads(params, layers, x, factors):
    """The derivatives in the inputs that `factors` lists, and the gradient of Σ factor · each."""

    def derivative(p, index, x):
        if not index:
            return networks.outputs(LIB, p, layers, x)
        direction = np.broadcast_to(np.eye(x.shape[1])[index[0]], x.shape)
        return jax.jvp(lambda x: derivative(p, index[1:], x), [x], [jnp.asarray(direction)])[1]

    def total(p):
        jet = {index: derivative(p, index, jnp.asarray(x)) for index in factors}
        return sum(jnp.sum(factors[index] * jet[index]) for index in jet), jet

    grads, jet = jax.grad(total, has_aux=True)(jax.tree.map(jnp.asarray, params))
    return jax.tree.map(np.asarray, (jet, grads))


def adam(params, learning_rate, beta1, beta2, eps):
    """A function that takes one step's gradients and returns the parameters after that step."""
    return _stepper(optax.adam(learning_rate, b1=beta1, b2=beta2, eps=eps), params)


def momentum(params, learning_rate, momentum):
    return _stepper(optax.sgd(learning_rate, momentum=momentum), params)


def _stepper(optimizer, params):
    params = jax.tree.map(jnp.array, params)
    state = optimizer.init(params)

    def step(grads):
        nonlocal params, state
        updates, state = optimizer.update(jax.tree.map(jnp.asarray, grads), state)
        params = optax.apply_updates(params, updates)
        return jax.tree.map(np.asarray, params)

    return step

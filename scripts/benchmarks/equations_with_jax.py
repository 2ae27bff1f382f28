"""The usual physics-informed network: tanh, fixed points, Adam and then L-BFGS, in float64."""

import time
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.flatten_util import ravel_pytree
from scipy.optimize import minimize

from scripts.benchmarks.equation_problems import call

INTERIOR_POINTS, FACE_POINTS = {1: 256, 2: 2500}, 100
ADAM_SHARE, LEARNING_RATE, MEMORY = 1 / 3, 1e-3, 50


def solve(problem, sizes, seconds):
    """The function and the constants that it finds. Compiling is not counted in the `seconds`."""
    with jax.enable_x64():
        rng = np.random.default_rng(0)
        layers = [
            (rng.normal(0, np.sqrt(2 / (inputs + units)), (inputs, units)), np.zeros(units))
            for inputs, units in pairwise(sizes)
        ]
        start, unravel = ravel_pytree((layers, problem.constants))
        terms = _terms(problem, rng)

        def loss(p):
            return sum(_mean_square(problem, *unravel(p), *term) for term in terms)

        layers, constants = unravel(_minimum(jax.jit(jax.value_and_grad(loss)), start, seconds))

    def solution(**points):
        with jax.enable_x64():
            return np.asarray(_network(problem, layers, points))

    return solution, {name: float(value) for name, value in constants.items()}


def _terms(problem, rng):
    """Each residual, with its points and its size."""
    interior = problem.points(INTERIOR_POINTS[len(problem.domain)], rng)
    terms = [(problem.equation, interior, problem.size)]
    for where, residual in problem.conditions:
        sampled = {} if len(where) == len(problem.domain) else problem.points(FACE_POINTS, rng)
        points = sampled | {name: np.array(v, float, ndmin=1) for name, v in where.items()}
        columns = np.broadcast_arrays(*points.values())
        terms.append((residual, dict(zip(points, columns, strict=True)), 1.0))
    return terms


def _network(problem, layers, points):
    scaled = [2 * (points[name] - a) / (b - a) - 1 for name, (a, b) in problem.domain.items()]
    h = jnp.stack(scaled, axis=1)
    for weights, biases in layers[:-1]:
        h = jnp.tanh(h @ weights + biases)
    weights, biases = layers[-1]
    return (h @ weights + biases)[:, 0]


def _mean_square(problem, layers, constants, residual, points, size):
    def derivative(wrt, at=points):
        if not wrt:
            return _network(problem, layers, at)
        name, values = wrt[0], jnp.asarray(at[wrt[0]])
        ones = jnp.ones_like(values)
        return jax.jvp(lambda v: derivative(wrt[1:], at | {name: v}), [values], [ones])[1]

    return jnp.mean((call(residual, derivative, points | constants | {"lib": jnp}) / size) ** 2)


def _minimum(loss_and_gradient, p, seconds):
    adam = optax.adam(LEARNING_RATE)

    @jax.jit
    def step(p, state):
        update, state = adam.update(loss_and_gradient(p)[1], state)
        return p + update, state

    def for_scipy(p):
        return jax.tree.map(np.asarray, loss_and_gradient(p))

    def stop_in_time(_):
        if time.perf_counter() > began + seconds:
            raise StopIteration

    p, state = jax.block_until_ready(step(*step(p, adam.init(p))))
    for_scipy(np.asarray(p))
    began = time.perf_counter()
    while time.perf_counter() < began + ADAM_SHARE * seconds:
        p, state = jax.block_until_ready(step(p, state))
    options = {"maxcor": MEMORY, "ftol": 0, "gtol": 0, "maxiter": 10**9, "maxfun": 10**9}
    return minimize(
        for_scipy, p, jac=True, method="L-BFGS-B", callback=stop_in_time, options=options
    ).x

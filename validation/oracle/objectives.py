"""Random problems with right gradients, on which `gradcheck` must never say "wrong"."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logsumexp, softmax

import refnet


class Problem(NamedTuple):
    f: Any
    grad: Any
    x: Any


def summed(term, slope):
    return lambda x: term(x).sum(), slope


def rosenbrock_grad(x):
    inner = x[1:] - x[:-1] ** 2
    return np.r_[-400 * x[:-1] * inner - 2 * (1 - x[:-1]), 0] + np.r_[0, 200 * inner]


SMOOTH = {
    "squares": summed(lambda x: x**2, lambda x: 2 * x),
    "cubes": summed(lambda x: x**3, lambda x: 3 * x**2),
    "sine": summed(np.sin, np.cos),
    "fast sine": summed(lambda x: np.sin(300 * x), lambda x: 300 * np.cos(300 * x)),
    "tanh": summed(np.tanh, lambda x: 1 - np.tanh(x) ** 2),
    "1 - cos": summed(lambda x: 1 - np.cos(x), np.sin),
    "gaussian": summed(lambda x: np.exp(-(x**2)), lambda x: -2 * x * np.exp(-(x**2))),
    "naive softplus": summed(lambda x: np.log(1 + np.exp(x - 25)), lambda x: expit(x - 25)),
    "product": (
        lambda x: np.prod(2 + np.sin(x)),
        lambda x: np.prod(2 + np.sin(x)) * np.cos(x) / (2 + np.sin(x)),
    ),
    "cross-entropy": (
        lambda x: logsumexp(x) - x[0],
        lambda x: softmax(x) - (np.arange(len(x)) == 0),
    ),
    "variance": (lambda x: (x**2).mean() - x.mean() ** 2, lambda x: 2 * (x - x.mean()) / len(x)),
    "rosenbrock": (
        lambda x: (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum(),
        rosenbrock_grad,
    ),
}
ROUGH = {
    "relu": summed(lambda x: np.maximum(x, 0), lambda x: x > 0),
    "shifted abs": summed(lambda x: np.abs(x - 1), lambda x: np.sign(x - 1)),
    "huber": summed(
        lambda x: np.where(abs(x) < 1, x**2 / 2, abs(x) - 0.5), lambda x: np.clip(x, -1, 1)
    ),
    "max": (np.max, lambda x: np.arange(len(x)) == x.argmax()),
    "sawtooth": summed(lambda x: x - np.floor(x), np.ones_like),
    "power 1.2": summed(lambda x: np.sign(x) * abs(x) ** 1.2, lambda x: 1.2 * abs(x) ** 0.2),
    "norm": (np.linalg.norm, lambda x: x / (np.linalg.norm(x) or 1)),
}
POINTS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "with zeros": lambda rng, n: rng.normal(size=n) * (rng.random(n) < 0.5),
    "integers": lambda rng, n: rng.integers(-2, 3, n).astype(float),
    "next to integers": lambda rng, n: (
        rng.integers(-2, 3, n) + rng.normal(size=n) * 10 ** rng.uniform(-16, -2, n)
    ),
    "tiny": lambda rng, n: rng.normal(size=n) * 10 ** rng.uniform(-14, -3),
    "large": lambda rng, n: rng.normal(size=n) * 10 ** rng.uniform(1, 7),
    "offset": lambda rng, n: rng.normal(size=n) + 10 ** rng.uniform(1, 8),
    "mixed sizes": lambda rng, n: rng.normal(size=n) * 10 ** rng.uniform(-9, 2, n),
}


def plain(problem, rng):
    return problem


def rescaled(problem, rng):
    f, grad, x = problem
    height, width = 10 ** rng.uniform(-30, 30), 2.0 ** rng.integers(-40, 40)
    return Problem(
        lambda x: height * f(x / width), lambda x: height / width * grad(x / width), x * width
    )


def lifted(problem, rng):
    f, grad, x = problem
    offset = 10 ** rng.uniform(2, 15)
    return Problem(lambda x: offset + f(x), grad, x)


def cancelled(problem, rng):
    f, grad, x = problem
    offset = 10 ** rng.uniform(2, 12)
    return Problem(lambda x: ((offset + f(x)) - offset) / 3, lambda x: grad(x) / 3, x)


def float32(problem, rng):
    return problem._replace(x=problem.x.astype(np.float32))


def float32_inside(problem, rng):
    """Nothing but the noise shows that f works in float32."""
    f, grad, x = problem
    return Problem(
        lambda x: float(f(x.astype(np.float32))),
        lambda x: grad(x.astype(np.float32)).astype(float),
        x,
    )


def mixed_precision(problem, rng):
    """Over short steps the float32 term stands still, and f looks smooth with another slope."""
    f, grad, x = float32_inside(problem, rng)
    return Problem(lambda x: f(x) + 1e-4 * (x @ x), lambda x: grad(x) + 2e-4 * x, x)


DISGUISES = {
    "float64": plain,
    "f and x rescaled by up to 10^±30 and 10^±12": rescaled,
    "a constant of up to 10^15 added": lifted,
    "a constant added and taken away": cancelled,
    "float32": float32,
    "float32 inside, float64 outside": float32_inside,
    "a float32 term plus a float64 term": mixed_precision,
}


def formula_problem(rng, functions, disguise):
    """One of `functions` at one of `POINTS`, redrawn until it and its gradient are finite."""
    while True:
        f, grad = functions[rng.choice(list(functions))]
        x = POINTS[rng.choice(list(POINTS))](rng, rng.choice([2, 3, 8]))
        with np.errstate(all="ignore"):
            problem = disguise(Problem(f, grad, x), rng)
            if np.isfinite([problem.f(problem.x), *problem.grad(problem.x)]).all():
                return problem


def network_problem(rng, activation, dtype="float64", sizes=(3, 5, 2), samples=20):
    """The loss of a network as a function of its parameters. Some inputs are 0, as pixels are."""
    net = refnet.mlp(list(sizes), activation, seed=rng, dtype=dtype)
    x = rng.normal(size=(samples, sizes[0])) * (rng.random((samples, sizes[0])) < 0.7)
    if rng.random() < 0.5:
        loss, y = "mse", rng.normal(size=(samples, sizes[-1]))
    else:
        loss, y = "cross-entropy", rng.integers(sizes[-1], size=samples)

    def loss_and_grads(params):
        return refnet.Network(params, net.activations, net.frozen).loss_and_grads(x, y, loss)

    return Problem(lambda p: loss_and_grads(p)[0], lambda p: loss_and_grads(p)[1], net.params)


def with_error(problem, index, error, key=None):
    """The same problem with `error` added to one entry of the gradient."""

    def grad(x):
        result = problem.grad(x)
        result = result if key else np.array(result, dtype=float)
        (result[key] if key else result)[index] += error
        return result

    return problem._replace(grad=grad)

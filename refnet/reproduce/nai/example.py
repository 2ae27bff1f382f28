"""Section 4 of the nAI paper: one example function, approximated by the series and by QBNNs."""

import math
from dataclasses import dataclass

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import activation
from refnet.approximation.projection import solve_qbnn
from refnet.approximation.quadrature import quadrature_rule
from refnet.approximation.series import quadrature_series
from refnet.data.targets import example_target
from refnet.nn.network import qbnn
from refnet.nn.optimizers import Adam
from refnet.training import DivergenceError, predict, train

X = np.linspace(-1, 1, 2000)
Y = example_target(X)
FRESH_X = (X[:-1] + X[1:]) / 2
EPOCHS = 500
LEARNING_RATE = 0.01
RANDOM_WEIGHT_SD = 0.1


@dataclass(frozen=True)
class Recipe:
    """A QBNN on Lobatto nodes, with no output bias and θ = 1/nodes, and how it is fitted.

    `method` is "adam" or "solver". With a `seed` the output weights start at random, not at 0.
    """

    method: str = "adam"
    bell: str = "b-tanh"
    nodes: int = 10
    train_theta: bool = True
    train_q: bool = False
    theta_update: str = "direct"
    seed: int | None = None
    dtype: str = "float64"
    backend: str = "auto"


@dataclass(frozen=True)
class Fit:
    """A fitted QBNN with its values on X. If it diverged, every number is NaN."""

    recipe: Recipe
    params: dict[str, Array]
    values: Array
    mse: float
    test_mse: float
    diverged_at: int | None = None


def squared_error(values: Array, x: Array = X) -> float:
    """The mean squared distance of values at x from the example function."""
    return float(np.mean((values - example_target(x)) ** 2))


def series(
    rule: str, n: int, x: Array = X, *, theta: float | None = None, normalized: bool = False
) -> Array:
    """Equation (2.2) with n Tanh bells, of the paper's width θ = 1/n unless another is given."""
    bell = activation("b-tanh", theta=theta or 1 / n)
    nodes, weights = quadrature_rule(rule, n)
    return quadrature_series(example_target, x, bell, nodes, weights, normalized=normalized)


def fit(recipe: Recipe) -> Fit:
    """Build the QBNN of a recipe and fit it to the example function on X."""
    nodes, _ = quadrature_rule("lobatto", recipe.nodes)
    net = qbnn(
        nodes,
        activation(recipe.bell, theta=1 / recipe.nodes),
        bias=False,
        frozen=[] if recipe.train_theta else ["theta0"],
        train_q=recipe.train_q,
        dtype=recipe.dtype,
    )
    if recipe.seed is not None:
        rng = np.random.default_rng(recipe.seed)
        net.params["W1"][:, 0] = rng.normal(0, RANDOM_WEIGHT_SD, recipe.nodes)

    if recipe.method == "solver":
        solve_qbnn(net, X, Y)
    else:
        try:
            train(
                net,
                X,
                Y,
                optimizer=Adam(LEARNING_RATE),
                epochs=EPOCHS,
                theta_update=recipe.theta_update,
                backend=recipe.backend,
            )
        except DivergenceError as error:
            lost = {name: np.full_like(value, np.nan) for name, value in net.params.items()}
            return Fit(recipe, lost, np.full_like(X, np.nan), math.nan, math.nan, error.epoch)

    values, fresh = (predict(net, x, recipe.backend)[:, 0] for x in (X, FRESH_X))
    return Fit(recipe, net.params, values, squared_error(values), squared_error(fresh, FRESH_X))

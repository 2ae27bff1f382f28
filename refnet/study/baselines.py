"""What a network must beat: a constant and a linear model, as networks with no hidden layer."""

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import activation
from refnet.model.dataset import Dataset
from refnet.model.tuning import HOLDOUT, hold_out, loss_on
from refnet.nn.losses import cross_entropy
from refnet.nn.network import Network

CONSTANT, LINEAR = BASELINES = ("constant baseline", "linear baseline")

PENALTIES = (300.0, 10.0, 1.0, 0.1, 1e-3)


def constant_baseline(data: Dataset) -> Network:
    """The mean, or the classes' frequencies."""
    return _affine(np.zeros((len(data.inputs), data.outputs)), data.constant_outputs())


def linear_baseline(data: Dataset, seed: int) -> Network:
    """Ridge or logistic regression, with the penalty chosen on held-out rows.

    Unpenalised it would overfit a wide table, and a network would beat it by early stopping alone.
    """
    solve, penalties = (_logistic, PENALTIES) if data.classes else (_ridge, (*PENALTIES, 0.0))
    kept, held = hold_out(data, HOLDOUT, seed)
    penalty = min(penalties, key=lambda penalty: loss_on(solve(kept, penalty), held, "numpy"))
    return solve(data, penalty)


def _ridge(data: Dataset, penalty: float) -> Network:
    """Minimise ‖xw + b − y‖² + penalty · ‖w‖²."""
    x_mean, y_mean = data.x.mean(axis=0), data.y.mean()
    x = data.x - x_mean
    gram = x.T @ x + penalty * np.eye(x.shape[1])
    weights = np.linalg.lstsq(gram, x.T @ (data.y - y_mean))[0]
    return _affine(weights[:, None], np.array([y_mean - x_mean @ weights]))


def _logistic(data: Dataset, penalty: float) -> Network:
    """Minimise Σ cross-entropy + ½ penalty · ‖W‖².

    The bias is drawn weakly to the constant baseline's, or an absent class would send it to −∞.
    """
    from scipy.optimize import minimize

    x = np.column_stack([data.x, np.ones(len(data))])
    start = np.vstack(list(constant_baseline(data).params.values()))
    strength = np.append(np.full(len(data.inputs), penalty), 0.1)[:, None] / len(data)

    def objective(flat: Array) -> tuple[float, Array]:
        change = flat.reshape(start.shape)
        loss, d_logits = cross_entropy(x @ (start + change), data.y)
        return loss + np.sum(strength * change**2) / 2, (x.T @ d_logits + strength * change).ravel()

    found = minimize(objective, np.zeros(start.size), jac=True, method="L-BFGS-B", tol=1e-7)
    solution = start + found.x.reshape(start.shape)
    return _affine(solution[:-1], solution[-1])


def _affine(weights: Array, bias: Array) -> Network:
    return Network({"W0": weights, "b0": bias}, [activation("linear")])

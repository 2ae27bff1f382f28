"""What a network must beat: a constant and a linear model, as networks with no hidden layer."""

from collections.abc import Iterator, Sequence

import numpy as np

from refnet._support.arrays import Array
from refnet.activations.powers import Linear
from refnet.model.dataset import Dataset
from refnet.model.tuning import HOLDOUT, hold_out, loss_on
from refnet.nn.network import Network

CONSTANT, LINEAR = BASELINES = ("constant baseline", "linear baseline")

PENALTIES = (300.0, 10.0, 1.0, 0.1, 1e-3)
MOST_DIRECTIONS = 100  # of ridge regression, which is exact up to so many columns
MOST_ITERATIONS = 200  # of logistic regression, at each penalty


def constant_baseline(data: Dataset) -> Network:
    """The mean, or the classes' frequencies."""
    return _affine(np.zeros((len(data.inputs), data.outputs)), data.constant_outputs())


def linear_baseline(data: Dataset, seed: int) -> Network:
    """Ridge or logistic regression, with the penalty chosen on held-out rows.

    Unpenalised it would overfit a wide table, and a network would beat it by early stopping alone.
    """
    solve, penalties = (_logistic, PENALTIES) if data.classes else (_ridge, (*PENALTIES, 0.0))
    kept, held = hold_out(data, HOLDOUT, seed)
    losses: list[float] = []
    for net in solve(kept, penalties):
        losses.append(loss_on(net, held, "numpy"))
        if data.classes and losses[-1] > min(losses):  # the weak penalties are the slow ones
            break
    return next(solve(data, [penalties[np.argmin(losses)]]))


def _ridge(data: Dataset, penalties: Sequence[float]) -> Iterator[Network]:
    """For each penalty, minimise Σ shareᵢ (xᵢw + b − yᵢ)² + penalty · ‖w‖².

    Whatever the penalty, w lies in the span of Xᵀy, (XᵀX)Xᵀy, (XᵀX)²Xᵀy, …, and the first few of
    these hold nearly all of it. Solving within them takes time in proportion to rows × columns.
    """
    x_mean, y_mean = (np.average(a, axis=0, weights=data.weights) for a in (data.x, data.y))
    roots = np.sqrt(data.shares)
    x, y = (data.x - x_mean) * roots[:, None], (data.y - y_mean) * roots
    basis = _krylov_basis(x, x.T @ y)
    left, sizes, right = np.linalg.svd(x @ basis.T, full_matrices=False)
    is_real = sizes > 1e-10 * sizes.max(initial=0)  # as against rounding, where columns are alike
    sizes, along, directions = sizes[is_real], (y @ left)[is_real], (right @ basis)[is_real]
    for penalty in penalties:
        weights = (along * sizes / (sizes**2 + penalty)) @ directions
        yield _affine(weights[:, None], np.array([y_mean - x_mean @ weights]))


def _krylov_basis(x: Array, start: Array) -> Array:
    """Orthonormal rows that span start, (XᵀX) start, (XᵀX)² start, …"""
    basis = np.empty((min(*x.shape, MOST_DIRECTIONS), x.shape[1]))
    for k in range(len(basis)):
        new = x.T @ (x @ basis[k - 1]) if k else start
        length = np.linalg.norm(new)
        for _ in range(2):  # once is not enough in floating point
            new = new - (basis[:k] @ new) @ basis[:k]
        if np.linalg.norm(new) <= 1e-14 * length:
            return basis[:k]
        basis[k] = new / np.linalg.norm(new)
    return basis


def _logistic(data: Dataset, penalties: Sequence[float]) -> Iterator[Network]:
    """For each penalty, minimise Σ shareᵢ · cross-entropyᵢ + ½ penalty · ‖W‖².

    The bias is drawn weakly to the constant baseline's, or an absent class would send it to −∞.
    Each search starts where the last one ended.
    """
    from scipy.optimize import minimize

    # With a row for each class, the sums over the classes run along whole rows, which is faster.
    x, rows = np.vstack([data.x.T, np.ones(len(data))]), np.arange(len(data))
    shares, constant = data.shares / len(data), data.constant_outputs()
    change = np.zeros((data.outputs, len(x)))

    def objective(flat: Array, strength: Array) -> tuple[float, Array]:
        change = flat.reshape(data.outputs, -1)
        logits = change @ x + constant[:, None]
        logits -= logits.max(axis=0)
        totals = (odds := np.exp(logits)).sum(axis=0)
        loss = shares @ (np.log(totals) - logits[data.y, rows])
        odds[data.y, rows] -= totals
        slope = (odds * (shares / totals)) @ x.T
        return loss + np.sum(strength * change**2) / 2, (slope + strength * change).ravel()

    for penalty in penalties:
        strength = np.append(np.full(len(x) - 1, penalty), 0.1) / len(data)
        found = minimize(
            objective, change.ravel(), (strength,), "L-BFGS-B", jac=True, tol=1e-5,
            options={"maxiter": MOST_ITERATIONS},
        )  # fmt: skip
        change = found.x.reshape(change.shape)
        yield _affine(change[:, :-1].T.copy(), change[:, -1] + constant)


def _affine(weights: Array, bias: Array) -> Network:
    return Network({"W0": weights, "b0": bias}, [Linear()])

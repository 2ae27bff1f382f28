"""What a network must beat: a constant and a linear model, as networks with no hidden layer."""

from collections.abc import Iterator, Sequence

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import activation
from refnet.model.holdout import HOLDOUT, HeldOut, first_parts, is_ordinary, parts_of, row_losses
from refnet.model.rows import Dataset
from refnet.nn.network import Network

PENALTIES = (300.0, 10.0, 1.0, 0.1, 1e-3)
CHOOSING_ROWS = 300  # held-out rows that choose among them
MOST_ITERATIONS = 200  # at each penalty


def constant_baseline(data: Dataset) -> Network:
    """The mean, or the classes' frequencies."""
    return _affine(np.zeros((len(data.inputs), data.outputs)), data.constant_outputs())


def linear_baseline(data: Dataset, seed: int) -> Network:
    """Ridge or logistic regression, with the penalty chosen on held-out rows.

    Unpenalised it would overfit a wide table, and a network would beat it by early stopping alone.
    """
    penalty, _ = _best_penalty(data, first_parts(parts_of(data, HOLDOUT, seed), CHOOSING_ROWS))
    return next(_linear(data, [penalty]))


def held_out_baselines(data: Dataset, parts: Sequence[Array]) -> tuple[HeldOut, HeldOut]:
    """The outputs of the constant and of the linear model, with each part held out in turn."""
    constants = [np.tile(data.without(p)[0].constant_outputs(), (len(p), 1)) for p in parts]
    penalty, outputs = _best_penalty(data, first_parts(parts, CHOOSING_ROWS))
    for part in parts[len(outputs) :]:
        outputs.append(next(_linear(data.without(part)[0], [penalty]))(data.x[part]))
    return HeldOut.of(data, parts, constants), HeldOut.of(data, parts, outputs)


def _best_penalty(data: Dataset, parts: Sequence[Array]) -> tuple[float, list[Array]]:
    """The penalty that does best on these parts, and its outputs for each."""
    penalties = PENALTIES if data.classes else (*PENALTIES, 0.0)
    if not parts:
        return penalties[-1], []
    rows, paths = np.concatenate(parts), [_linear(data.without(p)[0], penalties) for p in parts]
    held, counts = data.take(rows), is_ordinary(data)[rows]
    outputs, losses = [], []
    for nets in zip(*paths, strict=True):
        outputs.append([net(data.x[part]) for net, part in zip(nets, parts, strict=True)])
        losses.append(row_losses(np.vstack(outputs[-1]), held)[counts].sum())
        if losses[-1] > min(losses):  # the weak penalties are the slow ones
            break
    return penalties[np.argmin(losses)], outputs[np.argmin(losses)]


def _linear(data: Dataset, penalties: Sequence[float]) -> Iterator[Network]:
    return _logistic(data, penalties) if data.classes else _ridge(data, penalties)


def _ridge(data: Dataset, penalties: Sequence[float]) -> Iterator[Network]:
    """For each penalty, minimise Σ shareᵢ (xᵢw + b − yᵢ)² + penalty · ‖w‖²."""
    from scipy.sparse.linalg import lsqr

    targets, roots = data.y.reshape(len(data), -1), np.sqrt(data.shares)[:, None]
    x_mean, y_mean = (np.average(a, axis=0, weights=data.weights) for a in (data.x, targets))
    x, y = (data.x - x_mean) * roots, (targets - y_mean) * roots
    limits = {"atol": 1e-10, "btol": 1e-10, "iter_lim": MOST_ITERATIONS}
    for penalty in penalties:
        weights = np.column_stack([lsqr(x, column, penalty**0.5, **limits)[0] for column in y.T])
        yield _affine(weights, y_mean - x_mean @ weights)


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
    return Network({"W0": weights, "b0": bias}, [activation("linear")])

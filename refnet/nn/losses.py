"""Losses. Each returns its value and its gradient with respect to the network's outputs."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from refnet._support.arrays import Array, as_columns, choice

Loss: TypeAlias = Callable[[Array, Array], tuple[float, Array]]


def mse(outputs: Array, targets: Array) -> tuple[float, Array]:
    """L = mean of (output − target)² over samples and outputs, so ∂L/∂output = 2·residual/size."""
    residual = outputs - targets
    return float(np.mean(residual**2)), 2 * residual / residual.size


def softmax(logits: Array) -> Array:
    """pₖ = exp zₖ / Σ exp z along each row, with the largest z taken out so nothing overflows."""
    weights: Array = np.exp(logits - logits.max(axis=1, keepdims=True))
    weights /= weights.sum(axis=1, keepdims=True)
    return weights


def cross_entropy(logits: Array, labels: Array) -> tuple[float, Array]:
    """L = mean of −ln p[label] with p = softmax(z), so ∂L/∂z = (p − onehot(label))/samples.

    For a confident, right prediction p[label] rounds to 1, and both ln p[label] and
    p[label] − 1 lose every digit. Both are therefore built from the other classes' small terms.
    """
    rows = np.arange(len(logits))
    shifted = logits - logits.max(axis=1, keepdims=True)
    runners_up = np.exp(shifted)
    runners_up[rows, logits.argmax(axis=1)] = 0  # the winner's term is the 1 in log1p
    losses = np.log1p(runners_up.sum(axis=1)) - shifted[rows, labels]

    gradient = softmax(logits)
    gradient[rows, labels] = 0
    gradient[rows, labels] = -gradient.sum(axis=1)
    return float(np.mean(losses)), gradient / len(logits)


LOSSES: dict[str, Loss] = {"mse": mse, "cross-entropy": cross_entropy}


def checked_targets(y: ArrayLike, loss: str, samples: int, outputs: int, dtype: DTypeLike) -> Array:
    """Return `y` as `loss` takes it: a column per output for `mse`, else a label per sample."""
    is_mse = choice(loss, LOSSES, "loss") == "mse"
    targets = as_columns(y, "y", dtype if is_mse else np.float64)
    if len(targets) != samples:
        raise ValueError(f"x has {samples} samples but y has {len(targets)}")
    if not is_mse:
        return _class_labels(targets, outputs)
    if targets.shape[1] != outputs:
        raise ValueError(f"y has {targets.shape[1]} columns but the network has {outputs} outputs")
    return targets


def _class_labels(targets: Array, classes: int) -> Array:
    if classes < 2:
        raise ValueError("cross-entropy needs one output per class, but the network has only one")
    if targets.shape[1] != 1:
        raise ValueError(f"cross-entropy takes one label a sample, not {targets.shape[1]} columns")
    labels = targets[:, 0]
    invalid = np.flatnonzero((labels != np.round(labels)) | (labels < 0) | (labels >= classes))
    if invalid.size:
        raise ValueError(
            f"label {labels[invalid[0]]:g} at row {invalid[0]} is out of range: a network with "
            f"{classes} outputs takes the whole numbers 0 to {classes - 1}"
        )
    return labels.astype(np.intp)

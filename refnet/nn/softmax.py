"""From logits to probabilities, and to a loss."""

import numpy as np

from refnet._support.arrays import Array, choice
from refnet.nn.passes import Passes


def softmax(x: Array, dim: int = -1) -> Passes:
    """p = eˣ / Σ eˣ, with ∂x = p · (∂p − Σ p · ∂p). Taking the largest x from all changes nothing.

    Args:
        x: the logits.
        dim: the axis of the sums.

    >>> softmax(np.log([1.0, 3.0]))[0]
    array([0.25, 0.75])
    """
    powers = np.exp(x - x.max(dim, keepdims=True))
    p = powers / powers.sum(dim, keepdims=True)
    return p, lambda dp: (p * (dp - np.sum(p * dp, dim, keepdims=True)),)


def log_softmax(x: Array, dim: int = -1) -> Passes:
    """y = x − ln Σ eˣ, with ∂x = ∂y − eʸ · Σ ∂y.

    Args:
        x: the logits.
        dim: the axis of the sums.

    >>> log_softmax(np.array([0.0, 1000.0]))[0]
    array([-1000.,     0.])
    """
    shifted = x - x.max(dim, keepdims=True)
    y = shifted - np.log(np.exp(shifted).sum(dim, keepdims=True))
    return y, lambda dy: (dy - np.exp(y) * dy.sum(dim, keepdims=True),)


def cross_entropy(
    logits: Array,
    target: Array,
    weight: Array | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
    dim: int | None = None,
) -> Passes:
    """Each row's loss is −Σ w · t · log_softmax(logits), where t is what the target gives a class.

    Args:
        logits: a score for each class.
        target: a class for each row, or probabilities shaped like `logits`.
        weight: w, for each class. A mean over labels is then divided by the sum of their weights.
        ignore_index: the label of rows that do not count.
        reduction: "mean", "sum" or "none".
        label_smoothing: the share of t that is spread evenly over the classes.
        dim: the axis of the classes. By default 1, or the last if the labels' shape says so.

    >>> loss, backward = cross_entropy(np.zeros((1, 2)), np.array([0]))
    >>> backward(np.array(1.0))[0]
    array([[-0.5,  0.5]])
    """
    choice(reduction, ("mean", "sum", "none"), "reduction")
    has_labels = target.dtype.kind in "iu"
    if dim is None:
        is_second = not has_labels or target.shape == logits.shape[:1] + logits.shape[2:]
        dim = 1 if logits.ndim > 1 and is_second else -1
    log_p, through_log_softmax = log_softmax(np.moveaxis(logits, dim, -1))
    classes = log_p.shape[-1]
    w = np.ones(classes) if weight is None else weight
    if has_labels:
        counted = (target != ignore_index)[..., None]
        t = counted & (target[..., None] == np.arange(classes))
        if (counted & ~t.any(-1, keepdims=True)).any():
            raise ValueError(f"a label is neither in 0 to {classes - 1} nor {ignore_index}")
        count = np.sum(t * w)
    else:
        counted, t, count = np.array(True), np.moveaxis(target, dim, -1), logits.size / classes
    shares = w * ((1 - label_smoothing) * t + label_smoothing / classes * counted)
    losses = -np.sum(shares * np.where(shares == 0, 0, log_p), -1)  # a masked class has ln 0
    divisor = count if reduction == "mean" else 1

    def backward(dy: Array) -> tuple[Array, Array | None, None]:
        d_loss = np.expand_dims(dy / divisor, -1)
        (d_logits,) = through_log_softmax(-d_loss * shares)
        d_target = np.moveaxis(-d_loss * w * (1 - label_smoothing) * log_p, -1, dim)
        return np.moveaxis(d_logits, -1, dim), None if has_labels else d_target, None

    return losses if reduction == "none" else losses.sum() / divisor, backward

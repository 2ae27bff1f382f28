"""Losses. Each gives its value and its gradient with respect to the network's outputs."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from refnet._support.arrays import Array, as_columns, choice, positive_number


class Loss(ABC):
    """L = the mean, over samples and outputs, of ℓ(output, target).

    A subclass writes ℓ as `value` and ∂ℓ/∂output as `slope`. Pass an instance as `loss=`.

    >>> class Quartic(Loss):
    ...     def value(self, outputs, targets):
    ...         return (outputs - targets) ** 4
    ...     def slope(self, outputs, targets):
    ...         return 4 * (outputs - targets) ** 3
    >>> Quartic()(np.array([[1.0, 2.0]]), np.zeros((1, 2)))
    (8.5, array([[ 2., 16.]]))
    """

    @abstractmethod
    def value(self, outputs: Array, targets: Array) -> Array:
        """ℓ, for each entry or as one column with a row for each sample."""

    @abstractmethod
    def slope(self, outputs: Array, targets: Array) -> Array:
        """∂ℓ/∂output, for each entry."""

    def __call__(
        self, outputs: Array, targets: Array, weights: Array | None = None
    ) -> tuple[float, Array]:
        """L and ∂L/∂outputs. `weights` is a column of each sample's weight over the mean weight."""
        values = np.asarray(self.value(outputs, targets))
        slopes = np.asarray(self.slope(outputs, targets))
        self._require_shape("value", values, outputs.shape, (len(outputs), 1))
        self._require_shape("slope", slopes, outputs.shape)
        if weights is not None:  # a sample of weight 0 counts for nothing, even if it overflows
            values = weights * np.where(weights > 0, values, 0)
            slopes = weights * np.where(weights > 0, slopes, 0)
        return float(np.mean(values)), slopes / values.size

    def checked_targets(self, y: ArrayLike, outputs: int, dtype: DTypeLike) -> Array:
        """Return `y` as `value` and `slope` take it."""
        targets = as_columns(y, "y", dtype)
        if targets.shape[1] != outputs:
            raise ValueError(
                f"y has {targets.shape[1]} columns but the network has {outputs} outputs"
            )
        return targets

    def __str__(self) -> str:
        return type(self).__name__

    def _require_shape(self, what: str, result: Array, *shapes: tuple[int, ...]) -> None:
        if result.shape not in shapes or result.dtype.kind not in "biuf":
            raise ValueError(
                f"the {what} of the loss {self} must be real and have the shape {shapes[0]}, "
                f"but is {result.dtype} of shape {result.shape}"
            )


@dataclass(frozen=True)
class SquaredError(Loss):
    """ℓ = r² for the residual r = output − target. The mean of the targets minimises it."""

    def value(self, outputs: Array, targets: Array) -> Array:
        return np.square(outputs - targets)

    def slope(self, outputs: Array, targets: Array) -> Array:
        return 2 * (outputs - targets)


@dataclass(frozen=True)
class AbsoluteError(Loss):
    """ℓ = |r|, with slope 0 at r = 0. The median minimises it, so outliers pull no harder."""

    def value(self, outputs: Array, targets: Array) -> Array:
        return abs(outputs - targets)

    def slope(self, outputs: Array, targets: Array) -> Array:
        return np.sign(outputs - targets)


@dataclass(frozen=True)
class Huber(Loss):
    """ℓ = r²/2 for |r| ≤ δ, and the straight lines that continue it (Huber, 1964).

    The slope is s = r held to [−δ, δ], and both pieces are s·(r − s/2).
    """

    delta: float = 1.0

    def __post_init__(self) -> None:
        positive_number(self.delta, "delta")

    def value(self, outputs: Array, targets: Array) -> Array:
        s = self.slope(outputs, targets)
        return s * (outputs - targets - s / 2)

    def slope(self, outputs: Array, targets: Array) -> Array:
        return np.clip(outputs - targets, -self.delta, self.delta)


@dataclass(frozen=True)
class BinaryCrossEntropy(Loss):
    """ℓ = −t ln p − (1 − t) ln(1 − p) for a logit z, with p = 1/(1 + e⁻ᶻ). Its slope is p − t.

    1 − p has no digits left once p rounds to 1. So both are written with E = e^−|z|: the likelier
    outcome has the probability 1/(1 + E), and the other E/(1 + E).
    """

    def value(self, outputs: Array, targets: Array) -> Array:
        missed = np.where(outputs > 0, 1 - targets, targets)
        return missed * abs(outputs) + np.log1p(np.exp(-abs(outputs)))

    def slope(self, outputs: Array, targets: Array) -> Array:
        e = np.exp(-abs(outputs))
        return np.where(outputs > 0, (1 - targets) - e / (1 + e), e / (1 + e) - targets)

    def checked_targets(self, y: ArrayLike, outputs: int, dtype: DTypeLike) -> Array:
        targets = super().checked_targets(y, outputs, dtype)
        if (outside := np.argwhere((targets < 0) | (targets > 1))).size:
            raise ValueError(
                "binary-cross-entropy takes targets from 0 to 1, but y holds "
                f"{targets[tuple(outside[0])]:g} at row {outside[0, 0]}"
            )
        return targets


def softmax(logits: Array) -> Array:
    """pₖ = exp zₖ / Σ exp z along each row, with the largest z taken out so nothing overflows."""
    weights: Array = np.exp(logits - logits.max(axis=1, keepdims=True))
    weights /= weights.sum(axis=1, keepdims=True)
    return weights


@dataclass(frozen=True)
class CrossEntropy(Loss):
    """ℓ = −ln p[label] for each sample, with p = softmax(z). So ∂ℓ/∂z = p − onehot(label).

    For a confident, right prediction p[label] rounds to 1, and both ln p[label] and
    p[label] − 1 lose every digit. Both are therefore built from the other classes' small terms.
    """

    def value(self, outputs: Array, targets: Array) -> Array:
        rows = np.arange(len(outputs))
        shifted = outputs - outputs.max(axis=1, keepdims=True)
        runners_up = np.exp(shifted)
        runners_up[rows, outputs.argmax(axis=1)] = 0  # the winner's term is the 1 in log1p
        losses: Array = np.log1p(runners_up.sum(axis=1)) - shifted[rows, targets]
        return losses[:, None]

    def slope(self, outputs: Array, targets: Array) -> Array:
        rows, slopes = np.arange(len(outputs)), softmax(outputs)
        slopes[rows, targets] = 0
        slopes[rows, targets] = -slopes.sum(axis=1)
        return slopes

    def checked_targets(self, y: ArrayLike, outputs: int, dtype: DTypeLike) -> Array:
        columns = as_columns(y, "y")
        if outputs < 2:
            raise ValueError(
                "cross-entropy needs one output per class, but the network has only one"
            )
        if columns.shape[1] != 1:
            raise ValueError(
                f"cross-entropy takes one label a sample, not {columns.shape[1]} columns"
            )
        labels = columns[:, 0]
        invalid = np.flatnonzero((labels != np.round(labels)) | (labels < 0) | (labels >= outputs))
        if invalid.size:
            raise ValueError(
                f"label {labels[invalid[0]]:g} at row {invalid[0]} is out of range: a network with "
                f"{outputs} outputs takes the whole numbers 0 to {outputs - 1}"
            )
        return labels.astype(np.intp)


LossFunction: TypeAlias = Callable[[Array, Array], tuple[Any, Array]]


@dataclass(frozen=True)
class FunctionLoss(Loss):
    """A user's function of (outputs, targets), which returns a mean loss and its gradient."""

    function: LossFunction

    def __call__(
        self, outputs: Array, targets: Array, weights: Array | None = None
    ) -> tuple[float, Array]:
        if weights is not None:
            return super().__call__(outputs, targets, weights)
        result = self.function(outputs, targets)
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise ValueError(f"the loss {self} must return a pair, (value, gradient)")
        self._require_shape("value", np.asarray(result[0]), ())
        self._require_shape("gradient", np.asarray(result[1]), outputs.shape)
        return float(result[0]), np.asarray(result[1], outputs.dtype)

    # Weights need each sample's own loss, which is the mean loss of a batch of one.

    def value(self, outputs: Array, targets: Array) -> Array:
        return np.array(
            [[self(o[None], t[None])[0]] for o, t in zip(outputs, targets, strict=True)]
        )

    def slope(self, outputs: Array, targets: Array) -> Array:
        return len(outputs) * self(outputs, targets)[1]

    def checked_targets(self, y: ArrayLike, outputs: int, dtype: DTypeLike) -> Array:
        """Shaped like the outputs if they can be. Anything else, such as labels, stays as it is."""
        columns = as_columns(y, "y", dtype)
        is_labels = columns.shape[1] != outputs and np.asarray(y).dtype.kind in "iu"
        return np.asarray(y) if is_labels else columns

    def __str__(self) -> str:
        return str(getattr(self.function, "__name__", type(self.function).__name__))


mse, cross_entropy = SquaredError(), CrossEntropy()

LOSSES: dict[str, Loss] = {
    "mse": mse,
    "mae": AbsoluteError(),
    "huber": Huber(),
    "cross-entropy": cross_entropy,
    "binary-cross-entropy": BinaryCrossEntropy(),
}

LossLike: TypeAlias = str | Loss | LossFunction


def as_loss(loss: LossLike) -> Loss:
    """The loss that a name, an instance or a function stands for."""
    if isinstance(loss, type):
        raise ValueError(f"{loss.__name__} is a class; pass an instance, {loss.__name__}()")
    if isinstance(loss, Loss):
        return loss
    return FunctionLoss(loss) if callable(loss) else LOSSES[choice(loss, LOSSES, "loss")]


def checked_targets(
    y: ArrayLike, loss: LossLike, samples: int, outputs: int, dtype: DTypeLike
) -> Array:
    """Return `y` as `loss` takes it, with a row for each sample."""
    targets = as_loss(loss).checked_targets(y, outputs, dtype)
    if len(targets) != samples:
        raise ValueError(f"x has {samples} samples but y has {len(targets)}")
    return targets


def relative_weights(given: ArrayLike | None, samples: int, dtype: DTypeLike) -> Array | None:
    """A column of each weight over their mean, which makes the mean loss Σ wᵢℓᵢ / Σ wᵢ.

    A minibatch uses the same numbers, so that its gradient is right on average.
    """
    if given is None:
        return None
    weights = as_columns(given, "sample_weight")
    if weights.shape != (samples, 1):
        raise ValueError(
            f"sample_weight must have one weight for each of the {samples} samples, "
            f"but has shape {np.shape(given)}"
        )
    if weights.min() < 0:
        raise ValueError(f"sample_weight is negative at row {weights.argmin()}: {weights.min():g}")
    if weights.max() == 0:
        raise ValueError("sample_weight is zero for every sample, so there is nothing to fit")
    weights = weights / weights.max()  # their sum could overflow
    return np.asarray(weights / weights.mean(), dtype)

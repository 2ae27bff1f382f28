"""The caller's `loss=`, for a network that works on standardised targets."""

from dataclasses import dataclass

import numpy as np

from refnet._support.arrays import Array
from refnet.model.rows import Dataset
from refnet.model.scaling import Scaling
from refnet.nn.losses import LOSSES, Loss, LossLike, as_loss

FOR_CLASSES = (LOSSES["cross-entropy"], LOSSES["binary-cross-entropy"])
FOR_NUMBERS = (LOSSES["mse"], LOSSES["mae"], LOSSES["huber"])


def task_of(loss: LossLike | None, task: str | None) -> str | None:
    """The task that the caller gave, or that the loss implies."""
    if loss is None or as_loss(loss) not in (*FOR_CLASSES, *FOR_NUMBERS):
        return task
    implied = "classification" if as_loss(loss) in FOR_CLASSES else "regression"
    if task not in (None, implied):
        raise ValueError(f"the loss {loss} is for {implied}, but the task is {task}")
    return implied


def other_loss(loss: LossLike | None) -> Loss | None:
    """None for the loss that a task has anyway. On two classes the cross-entropies are one."""
    if loss is None or as_loss(loss) in (LOSSES["mse"], *FOR_CLASSES):
        return None
    return as_loss(loss)


@dataclass(frozen=True, eq=False)
class Unscaled(Loss):
    """ℓ(output, target) in the target's own units, over a `size` that makes its slope about 1."""

    loss: Loss
    mean: Array | float
    spread: Array | float
    size: Array | float

    def value(self, outputs: Array, targets: Array) -> Array:
        return self.loss.value(self._undo(outputs), self._undo(targets)) / self.size

    def slope(self, outputs: Array, targets: Array) -> Array:
        return self.loss.slope(self._undo(outputs), self._undo(targets)) * (self.spread / self.size)

    def __str__(self) -> str:
        return str(self.loss)

    def _undo(self, scaled: Array) -> Array:
        return scaled * self.spread + self.mean


def on_standardised(loss: Loss | None, data: Dataset, scaling: Scaling | None) -> Loss | None:
    """The loss to train with, so that Huber's δ, say, is in the caller's units as in `train`."""
    if loss is None or scaling is None or loss == LOSSES["mae"]:  # units only scale |r|
        return loss
    y = scaling.undo(data.y.reshape(len(data), -1))
    loss.checked_targets(y, y.shape[1], float)
    slopes = loss(np.tile(scaling.mean, (len(y), 1)), y)[1] * y.size
    size = float(np.mean(np.abs(slopes) * scaling.spread)) or 1.0
    if y.shape[1] == 1:  # plain numbers, which a kernel can take
        return Unscaled(loss, scaling.mean.item(), scaling.spread.item(), size)
    return Unscaled(loss, scaling.mean, scaling.spread, size)

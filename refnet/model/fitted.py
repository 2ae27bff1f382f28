"""A fitted model: a network that takes and gives values in the table's own units."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from refnet._support.arrays import Array, as_columns
from refnet.model.dataset import column_names, numbered_names
from refnet.model.scaling import Scaling
from refnet.nn.losses import softmax
from refnet.nn.network import Network
from refnet.training import predict

# Rows evaluated at a time, which bounds the memory that the hidden layers take.
_BLOCK = 65536


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What `refnet.fit` returns.

    Attributes:
        network: maps scaled inputs to the scaled target, or to a logit for each class.
        inputs, target: the names of the columns.
        x_scaling, y_scaling: their means and spreads. A classifier has no `y_scaling`.
        classes: the label of each output, or None for a regression.
        training: a record of how the network was found, such as its "learning_rate".
        columns: every column of the file it was fitted to, if any. It lets `refnet predict`
            match a file that has no header.
    """

    network: Network
    inputs: tuple[str, ...]
    target: str
    x_scaling: Scaling
    y_scaling: Scaling | None
    classes: tuple[Any, ...] | None
    training: Mapping[str, Any] = field(default_factory=dict)
    columns: tuple[str, ...] = ()

    @property
    def task(self) -> str:
        """Either "regression" or "classification"."""
        return "regression" if self.classes is None else "classification"

    def predict(self, x: ArrayLike, backend: str = "numpy") -> Array:
        """A number or a class label for each row of `x`.

        An array has its columns in the order of `inputs`; a data frame's are found by name.
        The default back end needs no compilation; "auto" is faster on very many rows.
        """
        outputs = self.outputs(x, backend)
        if self.classes is None:
            return outputs[:, 0]
        labels: Array = np.array(self.classes)[outputs.argmax(axis=1)]
        return labels

    def probabilities(self, x: ArrayLike, backend: str = "numpy") -> Array:
        """(rows, classes): the probability of each of `classes`."""
        if self.classes is None:
            raise ValueError("a regression has no class probabilities; use predict")
        return softmax(self.outputs(x, backend))

    def outputs(self, x: ArrayLike, backend: str = "numpy") -> Array:
        """(rows, outputs) in float64: the target in its own units, or the logits."""
        scaled = self.x_scaling.apply(self._input_columns(x))
        blocks = [scaled[start : start + _BLOCK] for start in range(0, len(scaled), _BLOCK)]
        with np.errstate(over="ignore", invalid="ignore"):
            outputs = np.concatenate(
                [predict(self.network, block, backend) for block in blocks], dtype=np.float64
            )
            return outputs if self.y_scaling is None else self.y_scaling.undo(outputs)

    def __repr__(self) -> str:
        return f"<Model of {self.target!r} ({self.task}) with {self.network!r}>"

    def _input_columns(self, x: Any) -> Array:
        if (names := column_names(x)) is not None:
            missing = [name for name in self.inputs if name not in names]
            if not missing:
                x = x[list(self.inputs)]
            elif self.inputs != numbered_names(len(self.inputs)):
                raise ValueError(f"x lacks the model's input {', '.join(map(repr, missing))}")
        columns = as_columns(x, "x")
        if columns.shape[1] != len(self.inputs):
            raise ValueError(
                f"the model takes rows of {len(self.inputs)} inputs ({', '.join(self.inputs)}), "
                f"but x has shape {np.shape(x)}"
            )
        return columns

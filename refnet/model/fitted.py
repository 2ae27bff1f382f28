"""A fitted model: a network that takes and gives values in the table's own units."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from refnet._support.arrays import Array
from refnet._support.notices import notice
from refnet._support.wording import listed, quoted
from refnet.approximation.products import ProductNetwork
from refnet.model.columns import Levels, coded
from refnet.model.encoding import Category, Encoding
from refnet.model.frames import TableLike, find_inputs, input_cells
from refnet.model.rows import Dataset
from refnet.model.scaling import Scaling, Squash
from refnet.nn.losses import cross_entropy, softmax
from refnet.nn.network import Network
from refnet.training import predict

AnyNetwork: TypeAlias = Network | ProductNetwork

_BLOCK = 2**22  # numbers in the widest layer at a time, which bounds the memory


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What `refnet.fit` returns: inputs → encoding → squash → x_scaling → network → y_scaling.

    Its methods take rows as `refnet.fit` does. Named columns are found by name, and others
    ignored; an array has its columns in the order of `inputs`. Every row gets an answer.

    Attributes:
        network: maps standardised features to the standardised target, or to the classes' logits.
        inputs, target: the names of the columns.
        x_scaling, y_scaling: means and spreads. A classifier has no `y_scaling`.
        classes: the label of each output, or None for a regression.
        training: a record of how the network was found, such as its "learning_rate".
        columns: every column of the table it was fitted to, if they had names.
        encoding: how categories and gaps become features; None if the inputs are the features.
        squash: what draws in the long tails of some features; None if none has one.

    >>> import refnet
    >>> model = refnet.fit({"site": ["north", "south"] * 20}, [1.5, 4.5] * 20)
    >>> model.predict({"site": ["South", "north"]}).round(1)
    array([4.5, 1.5])
    """

    network: AnyNetwork
    inputs: tuple[str, ...]
    target: str
    x_scaling: Scaling
    y_scaling: Scaling | None
    classes: tuple[Any, ...] | None
    training: Mapping[str, Any] = field(default_factory=dict)
    columns: tuple[str, ...] = ()
    encoding: Encoding | None = None
    squash: Squash | None = None

    @property
    def task(self) -> str:
        """Either "regression" or "classification"."""
        return "regression" if self.classes is None else "classification"

    @property
    def categories(self) -> dict[str, Levels]:
        """The inputs that are categories, each with its levels in lower case; "" is a gap."""
        return {self.inputs[j]: category.levels for j, category in self._categories.items()}

    def predict(self, x: TableLike, backend: str = "numpy") -> Array:
        """A number or a class label for each row of `x`.

        The default back end needs no compilation; "auto" is faster on very many rows.
        """
        outputs = self.outputs(x, backend)
        if self.classes is None:
            return outputs[:, 0]
        labels: Array = np.array(self.classes)[outputs.argmax(axis=1)]
        return labels

    def probabilities(self, x: TableLike, backend: str = "numpy") -> Array:
        """(rows, classes): the probability of each of `classes`, the softmax of `outputs`.

        >>> import refnet
        >>> model = refnet.fit([0, 1] * 20, ["off", "on"] * 20)
        >>> model.classes, model.probabilities([1]).round()
        (('off', 'on'), array([[0., 1.]]))
        """
        if self.classes is None:
            raise ValueError("a regression has no class probabilities; use predict")
        return softmax(self.outputs(x, backend))

    def outputs(self, x: TableLike | Dataset, backend: str = "numpy") -> Array:
        """(rows, outputs) in float64: the target in its own units, or the logits."""
        with np.errstate(over="ignore", invalid="ignore"):
            outputs = outputs_of(self.network, self._standardised(self.features(x)), backend)
            return outputs if self.y_scaling is None else self.y_scaling.undo(outputs)

    def jacobian(self, x: TableLike) -> Array:
        """(rows, outputs, inputs): the derivatives of `outputs` in the inputs, in their own units.

        It is the chain rule through the scalings and the squash. A category, and a cell that is a
        gap, has no value to vary, and gets 0.

        >>> import refnet
        >>> metres = np.linspace(0, 100, 50)
        >>> refnet.fit(metres, 3 * metres).jacobian([40]).round()
        array([[[3.]]])
        """
        features, spread = self.features(x), self.x_scaling.spread
        slopes = np.where(np.isnan(features), 0, self.squash.grad(features) if self.squash else 1)
        slopes = slopes / np.where(spread > 0, spread, np.inf)
        jacobian: Array = self.network.jacobian(self._standardised(features)) * slopes[:, None, :]
        if self.encoding:
            jacobian = jacobian[..., self.encoding.starts(len(self.inputs))[:-1]]
            jacobian[..., list(self.encoding.categories)] = 0
        return jacobian * self.y_scaling.spread if self.y_scaling else jacobian

    def features(self, x: TableLike | Dataset) -> Array:
        """(rows, features): the inputs as numbers, not yet scaled, with NaN for a gap."""
        table, levels = (x.x, x.levels) if isinstance(x, Dataset) else self._read(x)
        return self.encoding.apply(table, levels) if self.encoding else table

    def summary(self) -> str:
        """What was left out, what was done to the columns, and what was trained."""
        net, record = self.network, self.training
        shape = "-".join(map(str, net.sizes))
        kind = f"{shape} {net.activations[0].name} {record.get('architecture', 'network')}"
        how = f" by {record['how']}" if "how" in record else ""
        lines = [*record.get("notices", ()), *treatment(self.inputs, self.encoding, self.squash)]
        return "\n".join([*lines, f"Fitted a {kind}{how}.", *filter(None, [record.get("stopped")])])

    def __repr__(self) -> str:
        return f"<Model of {self.target!r} ({self.task}) with {self.network!r}>"

    @property
    def _categories(self) -> Mapping[int, Category]:
        return self.encoding.categories if self.encoding else {}

    def _standardised(self, features: Array) -> Array:
        return self.x_scaling.apply(self.squash(features) if self.squash else features)

    def _read(self, x: TableLike) -> tuple[Array, dict[int, Levels]]:
        found = find_inputs(x, self.inputs, [n for n in self.columns if n != self.target])
        table, levels = coded(input_cells(self.inputs, found), self.inputs, self._categories)
        for text in self._surprises(table, levels):
            notice(text)
        return table, levels

    def _surprises(self, table: Array, levels: Mapping[int, Levels]) -> Iterator[str]:
        flagged = self.encoding.flagged if self.encoding else ()
        gaps = [self.inputs[j] for j in np.flatnonzero(np.isnan(table).any(0)) if j not in flagged]
        if gaps:
            yield f"gaps in {listed(gaps)}, where training met none, are filled with the mean"
        examples = []
        for j, category in self._categories.items():
            for k in np.flatnonzero(category.rows(levels[j]) == len(category.levels))[-1:]:
                level = quoted(levels[j][k]) if levels[j][k] else "a gap"
                examples.append(f"{level} in {self.inputs[j]}")
        if examples:
            yield (
                "levels that were rare or absent in training count as one other level, "
                f"such as {listed(examples)}"
            )


def treatment(inputs: Sequence[str], encoding: Encoding | None, squash: Squash | None) -> list[str]:
    """What is done to the columns, a line for each kind of thing."""
    encoding = encoding or Encoding({}, ())
    starts = encoding.starts(len(inputs))[:-1]
    kinds = {
        "Categories, with their levels": [
            f"{inputs[j]} ({len(category.levels):,})" for j, category in encoding.categories.items()
        ],
        "Gaps filled and flagged": [inputs[j] for j in encoding.flagged],
        "Outliers or long tails drawn in": [
            inputs[j]
            for j in (np.flatnonzero(np.take(squash.width, starts)).tolist() if squash else ())
        ],
    }
    return [f"{kind}: {listed(names)}" for kind, names in kinds.items() if names]


def outputs_of(net: AnyNetwork, x: Array, backend: str) -> Array:
    """The network's outputs in float64, from a block of rows at a time."""
    rows = max(_BLOCK // max(net.sizes), 1)
    blocks = [x[start : start + rows] for start in range(0, len(x), rows)]
    outputs = [predict(net, block, backend) for block in blocks]
    return np.concatenate(outputs, dtype=np.float64)


@np.errstate(all="ignore")
def scores(outputs: Array, data: Dataset) -> tuple[float, float | None]:
    """The RMSE and None, or the log loss and the accuracy, with each row at its weight."""
    shares = data.shares
    if data.classes is None:
        errors = (outputs[:, 0] - data.y) * np.sqrt(shares)
        return float(np.hypot.reduce(errors, initial=0) / math.sqrt(len(data))), None
    losses = cross_entropy.value(outputs, data.y)[:, 0]
    loss = float(np.mean(shares * np.where(shares > 0, losses, 0)))
    return loss, float(np.mean(shares * (outputs.argmax(axis=1) == data.y)))

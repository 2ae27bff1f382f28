"""A fitted model: a network that takes and gives values in the table's own units."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from refnet._support.arrays import Array
from refnet._support.labels import label_array
from refnet._support.notices import notice
from refnet._support.wording import listed
from refnet.approximation.products import ProductNetwork
from refnet.model.encoding import Category, Encoding
from refnet.model.estimate import Estimate
from refnet.model.frames import TableLike
from refnet.model.new_rows import read_rows
from refnet.model.region import Region, outside_notice
from refnet.model.rows import Dataset, Levels
from refnet.model.scaling import Link, Scaling, Squash
from refnet.nn.losses import cross_entropy, softmax
from refnet.nn.network import Network
from refnet.training import predict

AnyNetwork: TypeAlias = Network | ProductNetwork

_BLOCK = 2**22  # numbers in the widest layer at a time, which bounds the memory


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What `refnet.fit` returns: encoding → squash → x_scaling → network → y_scaling → link.

    Its methods take rows as `refnet.fit` does. Named columns are found by name, and others
    ignored; an array has its columns in the order of `inputs`. Every row gets an answer.

    Attributes:
        network: maps standardised features to the standardised target, or to the classes' logits.
        inputs, target: the names of the columns.
        x_scaling, y_scaling: means and spreads. A classifier has no `y_scaling`.
        classes: the label of each output, or None for a regression.
        training: a record of how the network was found, such as its "solver".
        columns: every column of the table it was fitted to, if they had names.
        encoding: how categories and gaps become features; None if the inputs are the features.
        squash: what draws in the long tails of some features; None if none has one.
        link: what keeps the sign of a skewed target, and undoes its logarithm; often None.
        several: the targets' names, if there is more than one.
        estimate: what held-out rows say of its error; None if none were held out.
        region: where the training rows lay; None in a file from before refnet kept that.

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
    link: Link | None = None
    several: tuple[str, ...] = ()
    estimate: Estimate | None = None
    region: Region | None = None
    _said: set[str] = field(default_factory=set, init=False)

    @property
    def targets(self) -> tuple[str, ...]:
        """The name of each column that is predicted."""
        return self.several or (self.target,)

    @property
    def error(self) -> float | Array | None:
        """The RMSE in the target's units, or the log loss, on rows that it was not fitted to.

        It is an array for several targets, and None if no rows were held out.

        >>> import refnet
        >>> x = np.random.default_rng(0).normal(size=(2, 200))
        >>> round(refnet.fit(x[0], 3 * x[0] + 0.5 * x[1]).error, 1)
        0.5
        """
        if self.estimate is None:
            return None
        return np.array(self.estimate.error) if self.several else self.estimate.error[0]

    @property
    def task(self) -> str:
        """Either "regression" or "classification"."""
        return "regression" if self.classes is None else "classification"

    @property
    def categories(self) -> dict[str, Levels]:
        """The inputs that are categories, each with its levels; "" is a gap.

        Levels are in lower case, but for those that differ by case alone.
        """
        return {self.inputs[j]: category.levels for j, category in self._categories.items()}

    def predict(self, x: TableLike, backend: str = "numpy") -> Array:
        """A number or a class label for each row of `x`; (rows, targets) for several targets.

        It warns of rows that are `outside` the training data.

        The default back end needs no compilation; "auto" is faster on very many rows.
        """
        outputs = self._outputs(self._features_with_warning(x), backend)
        if self.classes is None:
            return self._as_predicted(outputs)
        labels: Array = label_array(self.classes)[outputs.argmax(axis=1)]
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
        return softmax(self._outputs(self._features_with_warning(x), backend))

    def interval(
        self, x: TableLike | Dataset, level: float = 0.9, backend: str = "numpy"
    ) -> tuple[Array, Array]:
        """(low, high), each shaped as `predict` is, between which that share of new targets lie.

        This holds on average over rows like the training rows. The interval is wider where the
        noise is greater or the data are sparse.

        >>> import refnet
        >>> x = np.random.default_rng(0).normal(size=(2, 200))
        >>> low, high = refnet.fit(x[0], 3 * x[0] + 0.5 * x[1]).interval([1.0], level=0.95)
        >>> low.round(), high.round()
        (array([2.]), array([4.]))
        """
        return self.predict_with_interval(x, level, backend)[1:]

    def predict_with_interval(
        self, x: TableLike | Dataset, level: float = 0.9, backend: str = "numpy"
    ) -> tuple[Array, Array, Array]:
        """(predicted, low, high): `predict` and `interval` from one pass through the network.

        >>> import refnet
        >>> x = np.random.default_rng(0).normal(size=(2, 200))
        >>> np.round(refnet.fit(x[0], 3 * x[0] + 0.5 * x[1]).predict_with_interval([1.0], 0.95)).T
        array([[3., 2., 4.]])
        """
        if self.classes is not None:
            raise ValueError("a classifier has no intervals; use probabilities")
        if not isinstance(level, Real) or not 0 < level < 1:
            raise ValueError(f"level must be a share between 0 and 1, such as 0.9, not {level!r}")
        if self.estimate is None or self.region is None:
            raise ValueError(f"this model has no estimate of its error, as {self._why_no_estimate}")
        features = self._features_with_warning(x)
        standardised = self.standardised(features)
        fitted, distance = (
            outputs_of(self.network, standardised, backend),
            self.region.distance(standardised),
        )
        halves = np.column_stack(
            [
                one.half_width(np.column_stack([own, distance, standardised]), distance, level)
                for one, own in zip(self.estimate.intervals, fitted.T, strict=True)
            ]
        )
        if np.isinf(halves).all():
            notice(f"{self.estimate.rows} held-out rows are too few for an interval at {level:g}")
        # Beyond the data no residual says anything, so the target's own spread sets the width.
        halves += self.region.excess(features, distance)[:, None]
        predicted = self.unscaled(fitted)
        with np.errstate(over="ignore", invalid="ignore"):
            low, high = (predicted + side * halves * self.unit(predicted) for side in (-1, 1))
        if self.link:
            low, high = self.link.with_sign(low), self.link.with_sign(high)
        return self._as_predicted(predicted), self._as_predicted(low), self._as_predicted(high)

    def outside(self, x: TableLike | Dataset) -> Array:
        """For each row, whether it is beyond the training data, where a prediction means little.

        It is if an input is well out of its range or has a gap or level that training never met,
        or if the row is far from every cluster of training rows.

        >>> import refnet
        >>> refnet.fit(np.arange(50), np.arange(50) / 2).outside([20, 1000]).tolist()
        [False, True]
        """
        if self.region is None:
            raise ValueError(
                f"this model does not know its training data, as {self._why_no_estimate}"
            )
        return self._outside(self.region, self.features(x))

    def outputs(self, x: TableLike | Dataset, backend: str = "numpy") -> Array:
        """(rows, outputs) in float64: the target in its own units, or the logits."""
        return self._outputs(self.features(x), backend)

    def jacobian(self, x: TableLike) -> Array:
        """(rows, outputs, inputs): the derivatives of `outputs` in the inputs, in their own units.

        It is the chain rule through all that is done to the columns. A category, and a cell that
        is a gap, has no value to vary, and gets 0.

        >>> import refnet
        >>> metres = np.linspace(0, 100, 50)
        >>> refnet.fit(metres, 3 * metres).jacobian([40]).round()
        array([[[3.]]])
        """
        features, spread = self.features(x), self.x_scaling.spread
        slopes = np.where(np.isnan(features), 0, self.squash.grad(features) if self.squash else 1)
        slopes = slopes / np.where(spread > 0, spread, np.inf)
        jacobian: Array = self.network.jacobian(self.standardised(features)) * slopes[:, None, :]
        if self.encoding:
            jacobian = jacobian[..., self.encoding.starts(len(self.inputs))[:-1]]
            jacobian[..., list(self.encoding.categories)] = 0
        if self.y_scaling is None:
            return jacobian
        if self.link:
            fitted = outputs_of(self.network, self.standardised(features), "numpy")
            jacobian = jacobian * self.link.grad(self.y_scaling.undo(fitted))[:, :, None]
        return jacobian * self.y_scaling.spread[:, None]

    def features(self, x: TableLike | Dataset) -> Array:
        """(rows, features): the inputs as numbers, not yet scaled, with NaN for a gap."""
        if not isinstance(x, Dataset):
            fitted_on = [name for name in self.columns if name not in self.targets]
            x = read_rows(x, self.inputs, fitted_on, self.encoding)
        return self.encoding.apply(x.x, x.levels) if self.encoding else x.x

    def standardised(self, features: Array) -> Array:
        """What the network takes for these features."""
        return self.x_scaling.apply(self.squash(features) if self.squash else features)

    @np.errstate(over="ignore", invalid="ignore")
    def unscaled(self, outputs: Array) -> Array:
        """The targets, or logits, for these outputs of the network."""
        outputs = self.y_scaling.undo(outputs) if self.y_scaling else outputs
        return self.link(outputs) if self.link else outputs

    def unit(self, predicted: Array) -> Array:
        """About how far each prediction moves when the network's output moves by 1."""
        spread = self.y_scaling.spread if self.y_scaling else np.ones(1)
        spread = np.where(spread > 0, spread, np.finfo(float).tiny)
        is_logarithm = np.greater(self.link.logarithmic, 0) if self.link else False
        units: Array = spread * np.where(is_logarithm, np.abs(predicted), 1)
        return units

    def summary(self) -> str:
        """Its error, what was left out, what was done to the columns, and what was trained."""
        net, record = self.network, self.training
        if self.estimate:
            lines = self.estimate.lines(self.targets)
        else:
            lines = [f"It has no estimate of its error, as {self._why_no_estimate}."]
        lines += [*record.get("notices", ()), *treatment(self.inputs, self.encoding, self.squash)]
        if self.link and (logs := list(compress(self.targets, np.ravel(self.link.logarithmic)))):
            lines.append(f"Fitted as a logarithm: {listed(logs)}")
        shape = "-".join(map(str, net.sizes))
        kind = f"{shape} {net.activations[0].name} {record.get('architecture', 'network')}"
        how = f" by {record['how']}" if "how" in record else ""
        lines.append(f"Fitted a {record.get('network', kind)}{how}.")
        return "\n".join(filter(None, [*lines, record.get("stopped")]))

    def __repr__(self) -> str:
        return f"<Model of {self.target!r} ({self.task}) with {self.network!r}>"

    @property
    def _categories(self) -> Mapping[int, Category]:
        return self.encoding.categories if self.encoding else {}

    @property
    def _why_no_estimate(self) -> str:
        if self.region is None:
            return "it was saved by an earlier refnet; fit it again"
        return "no rows were held out of its fit"

    def _as_predicted(self, columns: Array) -> Array:
        return columns if self.several else columns[:, 0]

    @np.errstate(over="ignore", invalid="ignore")
    def _outputs(self, features: Array, backend: str) -> Array:
        return self.unscaled(outputs_of(self.network, self.standardised(features), backend))

    def _outside(self, region: Region, features: Array) -> Array:
        return region.excess(features, region.distance(self.standardised(features))) > 0

    def _features_with_warning(self, x: TableLike | Dataset) -> Array:
        """A `Dataset` is one block of a longer table, whose reader warns once for all of them."""
        features = self.features(x)
        if self.region and not isinstance(x, Dataset):
            rows = np.flatnonzero(self._outside(self.region, features)).tolist()
            if rows:
                message = outside_notice(rows, len(rows), len(features))
                notice(f"{message} (counted from 0)", self._said)  # another model says it anew
        return features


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

"""All that is learnt about the columns before a network is trained, from training rows alone."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from refnet.model.encoding import Encoding, encode
from refnet.model.fitted import AnyNetwork, Model, treatment
from refnet.model.frames import numbered_names
from refnet.model.rows import Dataset
from refnet.model.scaling import KNEE, Scaling, Squash

# A column is squashed if a value lies so many robust spreads out. A solver that aims at many
# digits keeps its inputs as they are unless they would be flattened outright.
REACH, EXACT_REACH = 8.0, 1000.0
INDICATOR_SPREAD = 0.5  # standardised, the indicator of a rare level would be a spike


@dataclass(frozen=True, eq=False)
class Preparation:
    """`data` is what a network trains on: the rows of `source` as standardised features."""

    source: Dataset
    data: Dataset
    encoding: Encoding | None
    squash: Squash | None
    x_scaling: Scaling
    y_scaling: Scaling | None

    def model(self, net: AnyNetwork, training: Mapping[str, Any] | None = None) -> Model:
        """The model that takes the table's own columns to a network trained on `data`."""
        source, scalings = self.source, (self.x_scaling, self.y_scaling)
        record = dict(training or {})
        return Model(
            net,
            source.inputs,
            source.target,
            *scalings,
            source.classes,
            record,
            source.columns,
            self.encoding,
            self.squash,
            several=source.targets if source.y.ndim == 2 else (),
        )

    @property
    def notices(self) -> list[str]:
        """What was done to the columns, a line for each kind of thing."""
        return treatment(self.source.inputs, self.encoding, self.squash)


def prepare(source: Dataset, exact: bool = False, robust: bool = False) -> Preparation:
    """Encode categories and gaps, squash long tails, and standardise the features and target.

    A `robust` target is scaled by its bulk, for a loss that may pass over its outliers.
    """
    encoding, features, is_indicator = encode(source)
    is_number = np.zeros_like(is_indicator) if encoding else ~is_indicator
    if encoding:
        starts = encoding.starts(len(source.inputs))[:-1]
        is_number[np.delete(starts, list(encoding.categories))] = True
    squash = Squash.of(features, is_number, EXACT_REACH if exact else REACH)
    if squash:
        features = squash(features)
    x_scaling = Scaling.of(features)
    x_scaling.spread[is_indicator & (x_scaling.spread > 0)] = INDICATOR_SPREAD
    if squash:  # however many values lie far out, the others keep room
        np.minimum(x_scaling.spread, 2 / KNEE, out=x_scaling.spread, where=squash.width > 0)
    y_scaling = None if source.classes else _target_scaling(source, robust)
    data = replace(
        source,
        x=x_scaling.apply(features),
        y=y_scaling.apply(source.y) if y_scaling else source.y,
        inputs=numbered_names(features.shape[1]) if encoding else source.inputs,
        levels={},
    )
    return Preparation(source, data, encoding, squash, x_scaling, y_scaling)


def _target_scaling(source: Dataset, robust: bool) -> Scaling:
    targets = source.y.reshape(len(source), -1)
    scaling = Scaling.of(targets)
    if not robust:
        return scaling
    median = np.median(targets, axis=0)
    bulk = 1.48 * np.median(np.abs(targets - median), axis=0)
    return Scaling(median, np.where(bulk > 0, np.minimum(bulk, scaling.spread), scaling.spread))

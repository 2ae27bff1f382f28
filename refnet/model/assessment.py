"""From a fit's held-out outputs to all that its model knows of its own error."""

from dataclasses import replace

import numpy as np

from refnet._support.arrays import Array
from refnet.model.baselines import held_out_baselines
from refnet.model.estimate import Estimate
from refnet.model.fitted import Model, scores
from refnet.model.holdout import is_clear_gain, row_losses
from refnet.model.intervals import Intervals
from refnet.model.region import Region
from refnet.model.rows import Dataset
from refnet.model.scaling import Scaling
from refnet.model.selection import Candidate
from refnet.nn.losses import Loss

MOST_ROWS = 3000  # that set the intervals
CHANCE = 1.0  # standard errors. A setting chosen on the same rows gains up to so much from noise.


def assessed(candidate: Candidate, source: Dataset, loss: Loss | None) -> Model:
    """The candidate's model with its region, and with its estimate if rows were held out."""
    model, held_out = candidate.model, candidate.held_out
    features = model.features(source)
    standardised = model.standardised(features)
    model = replace(model, region=(region := Region.of(features, standardised)))
    if not held_out.parts:
        return model
    rows = held_out.rows
    held, found = source.take(rows), candidate.predictions[rows]
    constant, linear = (outputs[rows] for outputs in _baselines(source, candidate))
    if source.classes:
        (errors, accuracy) = zip(*(scores(o, held) for o in (found, constant, linear)), strict=True)
        beats = _beats(found, held, None)
        estimate = Estimate(len(rows), *([e] for e in errors), [beats], accuracy)
        return replace(model, estimate=estimate)

    figures, intervals = [], []
    y, step = held.y.reshape(found.shape), -(-len(rows) // MOST_ROWS)
    fitted = held_out.outputs[rows]
    residuals, distance = (y - found) / model.unit(found), region.distance(standardised[rows])
    for k in range(source.outputs):
        one, own = replace(held, y=y[:, k]), [o[:, [k]] for o in (found, constant, linear)]
        figures.append([*(scores(o, one)[0] for o in own), _beats(own[0], one, loss)])
        table = np.column_stack([fitted[::step, k], distance[::step], standardised[rows[::step]]])
        intervals.append(
            Intervals.of(table, distance[::step], residuals[::step, k], held.shares[::step])
        )
    return replace(model, estimate=Estimate(len(rows), *zip(*figures, strict=True), (), intervals))


def _baselines(source: Dataset, candidate: Candidate) -> list[Array]:
    """Their held-out outputs, fitted to the target as it is and not to its logarithm."""
    parts = candidate.held_out.parts
    if source.classes:
        return [found.outputs for found in held_out_baselines(candidate.data, parts)]
    y = source.y.reshape(len(source), -1)
    scaling = Scaling.of(y)
    data = replace(candidate.data, y=scaling.apply(y))
    return [scaling.undo(found.outputs) for found in held_out_baselines(data, parts)]


def _beats(found: Array, held: Dataset, loss: Loss | None) -> bool:
    """Whether the gain over these rows' own mean is too large or too steady to be chance."""
    if not (held.classes or loss):  # so that no square overflows
        unit = np.abs(held.y).max() or 1
        found, held = found / unit, replace(held, y=held.y / unit)
    constant = np.tile(held.constant_outputs(), (len(held), 1))
    own, other = (row_losses(outputs, held, loss) for outputs in (found, constant))
    return is_clear_gain(other - own, CHANCE) or bool(0 <= own.mean() < 0.5 * other.mean())

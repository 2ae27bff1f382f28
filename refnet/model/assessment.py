"""From a fit's held-out outputs to all that its model knows of its own error."""

from collections.abc import Sequence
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
CHANCE = 1.0  # standard errors, which a setting that was chosen on the same rows gains from noise


def assessed(candidate: Candidate, source: Dataset, loss: Loss | None) -> Model:
    """The candidate's model with its region, and with its estimate if rows were held out."""
    features = candidate.model.features(source)
    standardised = candidate.model.standardised(features)
    region = Region.of(features, standardised)
    if not candidate.held_out.parts:
        return replace(candidate.model, region=region)
    rows = candidate.held_out.rows
    outputs = [found[rows] for found in (candidate.predictions, *_baselines(source, candidate))]
    estimate = _estimate(outputs, source.take(rows), loss)
    if not source.classes:
        intervals = _intervals(candidate, source, standardised, region)
        estimate = replace(estimate, intervals=intervals)
    return replace(candidate.model, region=region, estimate=estimate)


def _estimate(outputs: Sequence[Array], held: Dataset, loss: Loss | None) -> Estimate:
    """From the held-out outputs of the model, the constant and the linear fit."""
    if held.classes:
        losses, accuracy = np.transpose([scores(found, held) for found in outputs]).tolist()
        beats = _beats(outputs[0], held, None)
        return Estimate(len(held), losses[:1], losses[1:2], losses[2:], [beats], accuracy)
    targets = [replace(held, y=y) for y in held.y.reshape(len(held), -1).T]
    own, constant, linear = (
        [scores(found[:, [k]], one)[0] for k, one in enumerate(targets)] for found in outputs
    )
    each_beats = [_beats(outputs[0][:, [k]], one, loss) for k, one in enumerate(targets)]
    return Estimate(len(held), own, constant, linear, each_beats)


def _intervals(
    candidate: Candidate, source: Dataset, standardised: Array, region: Region
) -> list[Intervals]:
    rows = np.random.default_rng(0).permutation(candidate.held_out.rows)[:MOST_ROWS]
    x, found, shares = standardised[rows], candidate.predictions[rows], source.shares[rows]
    residuals = (source.y[rows].reshape(found.shape) - found) / candidate.model.unit(found)
    distance = region.distance(x)
    return [
        Intervals.of(np.column_stack([output, distance, x]), distance, own, shares)
        for output, own in zip(candidate.held_out.outputs[rows].T, residuals.T, strict=True)
    ]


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

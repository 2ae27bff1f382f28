"""A skewed target of one sign: whether to fit its logarithm, and how to get its mean back."""

from dataclasses import replace

import numpy as np

from refnet._support.arrays import Array
from refnet.model.fitted import Model
from refnet.model.holdout import HeldOut, is_clear_gain
from refnet.model.preparation import REACH
from refnet.model.rows import Dataset
from refnet.model.scaling import Link, Scaling, Squash


def plain_link(source: Dataset, needs_long_tail: bool) -> Link | None:
    """What keeps the sign of each target whose skewness is over 1, if there is any."""
    if source.classes:
        return None
    y = source.y.reshape(len(source), -1)
    is_skewed = np.abs(np.mean(Scaling.of(y).apply(y) ** 3, axis=0)) > 1
    if needs_long_tail:
        tails = Squash.of(y, is_skewed, REACH)
        is_skewed &= np.greater(tails.width, 0) if tails else False
    return Link.of(y, is_skewed)


@np.errstate(all="ignore")
def favours_logarithm(y: Array, plain: Array, logarithmic: Array, shares: Array) -> bool:
    """Whether these held-out targets favour the predictions that came by way of ln y.

    Under normal errors of variance v in z, −ln p(y) is ½ ln v + ln |dy/dz| and a constant, which
    makes the scales z = y and z = ln y comparable. Yet the error that is reported is in y itself.
    So the logarithm must not make that greater, beyond a doubt that grows with its gain.
    """
    y, plain, logarithmic = (values / np.abs(y).max() for values in (y, plain, logarithmic))
    before, after = shares * (plain - y) ** 2, shares * (logarithmic - y) ** 2
    in_logs = shares * np.log(logarithmic / y) ** 2
    gain = np.log(before.sum() / in_logs.sum()) / 2 - np.average(np.log(np.abs(y)), weights=shares)
    if after.sum() < before.sum():
        return True
    # Few rows can never give a clear loss. Yet twice the error on all but the worst rows is one.
    bulk = len(y) - max(len(y) // 50, 1)
    if np.sort(after)[:bulk].sum() > 2**2 * np.sort(before)[:bulk].sum():
        return False
    return bool(gain > 0) and not is_clear_gain(after - before, 1 + 2 * gain)


def with_mean_restored(model: Model, data: Dataset, held_out: HeldOut) -> Model:
    """The mean of y is e to the mean of ln y, times the mean of e^residual (Duan, 1983)."""
    if not (model.link and model.y_scaling):
        return model
    rows, mean, spread = held_out.rows, model.y_scaling.mean, model.y_scaling.spread
    residuals = (data.y.reshape(len(data), -1) - held_out.outputs)[rows] * spread
    residuals = np.where(np.greater(model.link.logarithmic, 0), residuals, 0)
    # One wild residual must not scale every prediction.
    residuals = np.minimum(residuals, 8 * np.median(np.abs(residuals), axis=0))
    factor = np.average(np.exp(residuals), axis=0, weights=data.shares[rows])
    return replace(model, y_scaling=Scaling(mean + np.log(factor), spread))

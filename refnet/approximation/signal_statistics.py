"""The signal in each layer of one particular network: measured, and predicted by the theory."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import Activation
from refnet.approximation.hermite import rule_for
from refnet.nn.network import Network

FLAT = 0.01
NEARLY_ALL = 0.99


class LayerStatistics(NamedTuple):
    """Four arrays, each with an entry for each layer.

    Attributes:
        spread: the standard deviation of a unit's sum across the rows, as a root mean square over
            the units. It is all that the layer still knows of the input.
        saturated: the share of the sums at which σ is flat: |σ′| is at most 1% of its maximum on
            [−2, 0], and of that on [0, 2].
        dead: the share of the units that on 99% of the rows are saturated, at the same output.
        gradient: the length of the gradient in the layer's sums, as a root mean square over the
            rows, when that in the network's outputs has length 1 and a random direction.
    """

    spread: Array
    saturated: Array
    dead: Array
    gradient: Array


@np.errstate(all="ignore")  # an overflow is a finding
def measured(net: Network, x: Array) -> LayerStatistics:
    """Run the rows `x` forwards in float64, and a random gradient backwards."""
    layers, sums, _ = net.forward(x.astype(np.float64))
    dh = np.random.default_rng(0).choice([-1, 1], sums[-1].shape) / np.sqrt(net.sizes[-1])
    rows = []
    for i, f in reversed(list(enumerate(layers))):
        dz = dh * f.grad(sums[i])
        dh = dz @ net.params[f"W{i}"].T
        variance = np.var(sums[i] - sums[i][0], axis=0)  # exactly 0 if all rows are alike
        gradient = np.sqrt(np.sum(dz**2) / len(x))
        rows.append((np.sqrt(variance.mean()), *_saturated_and_dead(f, sums[i]), gradient))
    return LayerStatistics(*np.transpose(rows[::-1]))


@np.errstate(all="ignore")
def predicted(net: Network, x: Array) -> LayerStatistics:
    """The same from the mean and variance of each column of `x`, without running any row.

    As in the mean-field theory, a unit's sum is taken to be normal, and its inputs independent.
    Here each unit has its own mean and variance, so this holds for any start:

        E z = E h W + b,      Var z = Var h W²,      E dh² = W² E dz²,      E dz² = E σ′(z)² E dh².
    """
    mean, variance = x.mean(axis=0, dtype=float), x.var(axis=0, dtype=float)
    percentiles = np.array([[NormalDist().inv_cdf((k + 0.5) / 200)] for k in range(200)])
    forward = []
    for i in range(len(net.activations)):
        f, weights = net.layer_activation(i), net.params[f"W{i}"].astype(float)
        centre = mean @ weights + net.params.get(f"b{i}", 0)
        deviation = np.sqrt(variance @ weights**2)
        mean, variance, slope_squared = _moments(f, centre, deviation)
        shares = _saturated_and_dead(f, centre + deviation * percentiles)
        forward.append((weights, np.sqrt(np.mean(deviation**2)), shares, slope_squared))
    rows, dh_squared = [], np.full(net.sizes[-1], 1 / net.sizes[-1])
    for weights, spread, shares, slope_squared in reversed(forward):
        dz_squared = slope_squared * dh_squared
        dh_squared = weights**2 @ dz_squared
        rows.append((spread, *shares, np.sqrt(dz_squared.sum())))
    return LayerStatistics(*np.transpose(rows[::-1]))


def _moments(f: Activation, centre: Array, deviation: Array) -> tuple[Array, Array, Array]:
    """Each unit's E σ(z), Var σ(z) and E σ′(z)²."""
    if not np.isfinite(centre + deviation).all():
        return centre * np.nan, centre * np.nan, centre * np.nan
    z, w = rule_for(f, centre, deviation)
    values, slope_squared = f(z), np.sum(w * f.grad(z) ** 2, axis=0)
    mean = np.sum(w * values, axis=0)
    variance = np.sum(w * (values - mean) ** 2, axis=0)
    # A variance this small drowns in the rounding of σ, and σ is a straight line across it.
    is_tiny = deviation < 1e-9
    return mean, np.where(is_tiny, slope_squared * deviation**2, variance), slope_squared


def _saturated_and_dead(f: Activation, sums: Array) -> tuple[float, float]:
    if np.isnan(sums).any():
        return np.nan, np.nan
    near_zero = np.geomspace(1e-6, 2, 60)[:, None]
    left, right = (np.abs(f.grad(side)).max(axis=0) for side in (-near_zero, near_zero))
    little = FLAT * np.minimum(left, right)
    flat = np.mean(np.abs(f.grad(sums)) <= little, axis=0)
    low, high = f(np.quantile(sums, [1 - NEARLY_ALL, NEARLY_ALL], axis=0, method="nearest"))
    return flat.mean(), np.mean((flat >= NEARLY_ALL) & (np.abs(high - low) <= little))

"""Soft steps along each input, with which a network can follow thresholds as trees do.

This is the piecewise linear encoding of Gorishniy, Rubachev and Babenko (2022), made of the
network's own activation, so that it is just a frozen first layer.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import Activation
from refnet.model.frames import numbered_names
from refnet.model.rows import Dataset
from refnet.nn.network import Network

STEPS = 6  # of one input, at most
HEIGHT = 0.5
FEWEST_ROWS = 100
MOST_FEATURES, MOST_CELLS = 600, 50_000_000  # of the inputs and their steps together
NARROWEST = 0.02  # in standard deviations


@dataclass(frozen=True, eq=False)
class Steps:
    """Step k is f(z + 1) − f(z − 1), with z = (x[columnₖ] − centreₖ) / widthₖ.

    f is a ramp such as GELU, so that this rises from 0 to 2. The inputs themselves pass through
    the same layer, since such a ramp has f(x) − f(−x) = x.
    """

    f: Activation
    column: Array
    centre: Array
    width: Array

    @classmethod
    def of(cls, data: Dataset, f: Activation) -> Self | None:
        """Steps between the quantiles of each feature that has over two values, if any can be."""
        room = min(MOST_FEATURES, MOST_CELLS // len(data)) - len(data.inputs)
        if len(data) < FEWEST_ROWS or room < 2 or not _is_ramp(f):
            return None
        graded = [j for j, values in enumerate(data.x.T) if len(np.unique(values)) > 2]
        count = min(STEPS, room // max(len(graded), 1))
        shares = np.linspace(0.01, 0.99, count + 1)
        steps = [
            (j, (low + high) / 2, max((high - low) / 2, NARROWEST))
            for j in graded
            for low, high in pairwise(np.unique(np.quantile(data.x[:, j], shares)))
        ]
        return cls(f, *map(np.array, zip(*steps, strict=True))) if steps and count > 1 else None

    def added_to(self, data: Dataset, dtype: str) -> tuple[Dataset, Array]:
        """The rows with their steps as further features, and the means taken off those."""
        inputs = len(data.inputs)
        x, means = np.empty((len(data), inputs + len(self.column)), dtype), []
        x[:, :inputs] = data.x
        for j in np.unique(self.column):
            values, rows = np.unique(data.x[:, j], return_inverse=True)
            for k in np.flatnonzero(self.column == j):
                z = (values - self.centre[k]) / self.width[k]
                step = HEIGHT * (self.f(z + 1) - self.f(z - 1))[rows]
                means.append(step.mean())
                x[:, inputs + k] = step - means[-1]
        return replace(data, x=x, inputs=numbered_names(x.shape[1])), np.array(means)

    def before(self, net: Network, means: Array) -> Network:
        """`net`, which takes the inputs and their steps, behind a layer that computes them.

        Each feature is the difference of two units: one in each half of that layer.
        """
        inputs = net.sizes[0] - len(self.column)
        own, scaled = np.eye(inputs), np.eye(inputs)[:, self.column] / self.width
        zeros, shift = np.zeros(inputs), -self.centre / self.width
        params = {
            "W0": np.hstack([own, scaled, -own, scaled]),
            "b0": np.hstack([zeros, shift + 1, zeros, shift - 1]),
        }
        for i in range(len(net.activations)):
            params |= {f"{name}{i + 1}": net.params[f"{name}{i}"] for name in "Wb"}
        weights = params["W1"] * np.where(np.arange(net.sizes[0]) < inputs, 1, HEIGHT)[:, None]
        params["W1"] = np.vstack([weights, -weights])
        params["b1"] = params["b1"] - means @ net.params["W0"][inputs:]
        params = {key: value.astype(net.dtype) for key, value in params.items()}
        return Network(params, [self.f, *net.activations], ["W0", "b0"])


def _is_ramp(f: Activation) -> bool:
    x = np.array([0.3, 1.7, 40])
    return not f.params and np.allclose([*(f(x) - f(-x)), *f(-x[-1:])], [*x, 0], 0, 1e-12)

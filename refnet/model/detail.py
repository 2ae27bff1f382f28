"""Detail that a fit has missed, and a start from which the next one finds it.

Networks learn what is smooth first, and may never get to a fast oscillation or a narrow peak.
Unlike noise, that leaves residuals which are alike in neighbouring rows. The distance over which
their correlation halves is the width of what was missed.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from refnet._support.arrays import Array
from refnet.model.rows import Dataset
from refnet.nn.losses import softmax
from refnet.nn.network import Network

SMALLEST = 0.02  # residuals below this share of the target's spread are not worth another fit
LEAST_CORRELATION = 0.3
FEWEST_ROWS, MOST_ROWS = 20, 2500
MOST_SINGLY, MOST_TOGETHER = 30, 6  # inputs. Among more, neighbours are no longer near.
NEIGHBOURS = 64
EXPLODED = 1e6  # a hidden unit's output, on standardised inputs


@dataclass(frozen=True, eq=False)
class Detail:
    """Its width along each standardised input (infinite where there is none), and where it lies.

    Attributes:
        places: rows in order along the input of least width, densest where the most was missed.
        count: how many units it takes to cover the data with this width.
    """

    widths: Array
    places: Array
    count: int

    @classmethod
    def missed_by(cls, outputs: Array, data: Dataset) -> Self | None:
        """What a fit with these outputs for the standardised rows has missed, if anything."""
        if data.classes:
            residuals = np.eye(data.outputs)[data.y] - softmax(outputs)
        else:
            residuals = data.y.reshape(outputs.shape) - outputs
        if len(data) < FEWEST_ROWS or not SMALLEST**2 < np.mean(residuals**2) < np.inf:
            return None
        x, residuals = data.x, residuals - residuals.mean(axis=0)
        varied = [j for j, c in enumerate(x.T[:MOST_SINGLY]) if len(np.unique(c)) >= FEWEST_ROWS]
        widths, explained = np.full(x.shape[1], np.inf), 0.0
        for j in varied:
            correlation, widths[j] = _correlation_and_width(x[:, [j]], residuals)
            explained += correlation
        if 2 <= len(varied) <= MOST_TOGETHER:
            correlation, width = _correlation_and_width(x[:, varied], residuals)
            if correlation > explained + LEAST_CORRELATION:
                widths[varied] = np.minimum(widths[varied], width)
        if np.isinf(widths).all():
            return None
        order = np.argsort(x[:, widths.argmin()])
        misses = np.abs(residuals[order]).sum(axis=1)
        reached = np.cumsum(misses + misses.mean())
        places = x[order[np.searchsorted(reached, np.linspace(0, reached[-1], 1000))]]
        count = np.prod(np.maximum(np.ptp(x, axis=0) / widths, 1))
        return cls(widths, places, int(min(count, len(data) / 2)))

    def start(self, net: Network, data: Dataset, rng: np.random.Generator) -> None:
        """Make most of the first layer's units as sharp as the detail, and put them where it is.

        Such units are nearly dependent, and gradient descent would take very long to combine
        them. So the last layer starts at their least-squares fit.
        """
        weights, biases = net.params["W0"], net.params["b0"]
        sharp = len(biases) - len(biases) // 8
        directions = rng.normal(size=(len(self.widths), sharp)) * np.isfinite(self.widths)[:, None]
        directions /= np.linalg.norm(directions, axis=0)
        weights[:, :sharp] = directions / self.widths[:, None]
        places = self.places[((np.arange(sharp) + rng.random()) / sharp * 999).astype(int)]
        biases[:sharp] = rng.uniform(-0.2, 0.2, sharp) - np.sum(places.T * weights[:, :sharp], 0)

        last = len(net.activations) - 1
        with np.errstate(all="ignore"):
            h = net.layer_outputs(data.x)[-2].astype(float)
        if not np.abs(h).max() < EXPLODED:  # as layers of repu can; the training then fails
            return
        y = 4 * np.eye(data.outputs)[data.y] if data.classes else data.y.reshape(len(data), -1)
        h_mean, y_mean = (np.average(a, axis=0, weights=data.weights) for a in (h, y))
        weighted = (h - h_mean).T * data.shares
        gram = weighted @ (h - h_mean) + 0.001 * np.eye(len(h_mean))
        heights = np.linalg.solve(gram, weighted @ (y - y_mean))
        net.params[f"W{last}"][:] = heights
        net.params[f"b{last}"][:] = y_mean - h_mean @ heights


def _correlation_and_width(x: Array, residuals: Array) -> tuple[float, float]:
    """That of nearest neighbours, and the distance at which it has halved; or else 0 and ∞."""
    from scipy.spatial import KDTree

    # Rows at one place count as one, or a category's effect would pass for fine detail.
    x, first = np.unique(x, axis=0, return_index=True)
    residuals, tree = residuals[first], KDTree(x)
    squares = np.sum(residuals**2, axis=1)
    products = np.sum(residuals * residuals[tree.query(x, [2])[1][:, 0]], axis=1)
    # A narrow peak has few rows, so a high correlation is believed on less evidence.
    chance = (2 if products.sum() > 0.6 * squares.sum() else 3.5) * np.linalg.norm(products)
    if products.sum() <= max(LEAST_CORRELATION * squares.sum(), chance):
        return 0.0, np.inf
    distances, neighbours = tree.query(x, list(range(2, min(NEIGHBOURS, len(x)) + 1)))
    sums = np.array([np.sum(residuals * residuals[kth]) for kth in neighbours.T])
    halved = np.append(sums < sums[0] / 2, True)[1:].argmax()
    width = np.average(distances[:, min(halved + 1, len(sums) - 1)], weights=squares)
    return float(sums[0] / squares.sum()), float(width)

"""What the tests of both bridges carry across."""

from dataclasses import replace
from functools import cache

import numpy as np

import refnet
from refnet.approximation.products import ProductNetwork
from refnet.model.scaling import Scaling, Squash

ROWS = np.random.default_rng(0).normal(size=(6, 2))


class Careless(refnet.Activation):
    """Each branch is NaN or infinite where the other is taken. There is no curvature."""

    gain = refnet.Parameter(2.0, positive=True, trained=True)

    def value(self, x):
        return np.where(x > 1, self.gain * np.sqrt(x), self.gain * np.exp((x - 1) / 2))

    def slope(self, x):
        return np.where(x > 1, self.gain / np.sqrt(x), self.value(x)) / 2

    def d_gain(self, x):
        return self.value(x) / self.gain


class StraightThrough(refnet.Activation):
    surrogate = True

    def value(self, x):
        return np.sign(x)

    def slope(self, x):
        return 1.0 * (abs(x) < 1)


def networks():
    frozen = refnet.qbnn([-1, 0, 1], "b-repu", bias=False)
    products = ProductNetwork.on_grid([[0, 1], [0, 1, 2]], refnet.bell("tanh"), theta=[1, 2])
    found = {
        "deep": refnet.mlp([2, 3, 3, 2], "prelu", output=refnet.activation("sigmoid", beta=[1, 2])),
        "own": refnet.mlp([2, 3, 1], Careless()),
        "trained q": refnet.mlp([2, 3, 1], "b-spline", train_q=True),
        "qbnn": frozen,
        "products": products,
    }
    rng = np.random.default_rng(1)
    for net in found.values():
        for key in net.params.keys() - net.frozen:
            low, high = (1.1, 3.9) if key[0] not in "Wb" else (-1, 1)
            net.params[key][...] = rng.uniform(low, high, net.params[key].shape)
    return found


@cache
def model_and_rows():
    """A model with a category, a gap, a squashed column, a constant one, and units far from 1."""
    rng = np.random.default_rng(0)
    rows = {
        "size": rng.normal(1e6, 10, 40),
        "site": ["north", "south"] * 20,
        "tail": rng.random(40),
    }
    rows["tail"][3] = np.nan
    model = refnet.fit(rows, rows["size"] * 3, "tanh", hidden=4, epochs=5, dtype="float64")
    count = len(model.x_scaling.mean)
    scaling = Scaling(model.x_scaling.mean, model.x_scaling.spread * (np.arange(count) != 1))
    squash = Squash(centre=np.zeros(count), width=0.5 * (np.arange(count) == 2))
    return replace(model, squash=squash, x_scaling=scaling), rows

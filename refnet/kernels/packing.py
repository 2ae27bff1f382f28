"""A network in the form that kernels take: flat arrays, and a table that describes the layers."""

import math
from typing import NamedTuple

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import Bell
from refnet.kernels import bells, splines
from refnet.kernels.descent import PLAIN, rule_for
from refnet.kernels.plain import Shape
from refnet.kernels.rows import FORMULAS, REACH, address_of
from refnet.kernels.simd import aligned_empty, lane_count, round_up
from refnet.nn.network import Network

ABSENT = -1

LAYER = np.dtype(
    [
        ("inputs", np.intp),
        ("units", np.intp),
        ("row", np.intp),  # of its first unit, when inputs and units are numbered in one sequence
        ("W", np.intp),  # where each parameter starts in the flat array, or ABSENT
        ("b", np.intp),
        ("theta", np.intp),
        ("q", np.intp),
        ("function", np.intp),  # the address of its row function, or ABSENT if it is linear
        ("mass", np.float64),
        ("reach", np.float64),  # the |u| from which on the row function gives exact zeros
        ("first", np.float64),  # its shape
        ("second", np.float64),
        ("third", np.float64),
    ]
)


def needs_q(net: Network, i: int) -> bool:
    """Whether layer i has a q that is not simply 2 throughout, which has a formula of its own."""
    name = f"q{i}"
    return name in net.params and not (name in net.frozen and (net.params[name] == 2).all())


def target_columns(y: Array, net: Network, loss: str) -> Array:
    """A column for each output: the targets themselves, or labels spelt out one-hot."""
    return y if loss == "mse" else y[:, None] == np.arange(net.sizes[-1])


class RowFunction(NamedTuple):
    address: int
    mass: float
    reach: float
    shape: Shape


_LINEAR = RowFunction(ABSENT, 1.0, math.inf, (0.0, 0.0, 0.0))


def row_function(net: Network, i: int) -> RowFunction:
    """What a kernel needs to know of layer i's activation."""
    f = net.activations[i]
    formula, *names = FORMULAS[f.name]
    if formula in (splines.repu, splines.spline) and not needs_q(net, i):
        formula = bells.quadratic_spline
    first, second, third, *_ = [float(f.params[name]) for name in names] + [0.0] * 3
    mass = float(f.mass) if isinstance(f, Bell) else 1.0
    reach = REACH.get(formula, math.inf)
    return RowFunction(address_of(formula, net.dtype), mass, reach, (first, second, third))


class Packed:
    """The parameters end to end, each padded to whole vectors, and arrays of the same layout."""

    def __init__(self, net: Network, log_theta: bool) -> None:
        self.net = net
        self.starts: dict[str, int] = {}
        lanes, size, segments = lane_count(net.dtype), 0, []
        # A layer without a bias gets a frozen one of zero.
        sizes = {f"b{i}": units for i, units in enumerate(net.sizes[1:])}
        for name, count in (sizes | {name: p.size for name, p in net.params.items()}).items():
            self.starts[name], size = size, size + round_up(count, lanes)
            if name in net.params and name not in net.frozen:
                segments.append((self.starts[name], size, rule_for(name, log_theta)))
        self.segments = np.array(segments, np.intp)
        self.arrays = aligned_empty((5, size), net.dtype)
        self.params, self.grads, self.first, self.second, self.scratch = self.arrays
        self.views = {name: self.view(self.params, name) for name in net.params}
        self.read()

    def read(self) -> None:
        """Take the network's values, and clear the optimiser's memory."""
        self.arrays.fill(0)
        for start, stop, rule in self.segments.tolist():
            if rule != PLAIN:  # the padding takes steps too, so it must be a valid θ or q
                self.params[start:stop] = 1
        for name, view in self.views.items():
            view[...] = self.net.params[name]

    def view(self, flat: Array, name: str) -> Array:
        """The part of `flat` that belongs to the parameter `name`, in that parameter's shape."""
        start, like = self.starts[name], self.net.params[name]
        return flat[start : start + like.size].reshape(like.shape)

    def write_back(self) -> None:
        for name in self.net.trained:
            self.net.params[name][...] = self.views[name]

    def layer_table(self) -> Array:
        net, sizes, layers = self.net, self.net.sizes, []
        for i, f in enumerate(net.activations):
            starts = [self.starts.get(f"{name}{i}", ABSENT) for name in ("W", "b", "theta")]
            q = self.starts[f"q{i}"] if needs_q(net, i) else ABSENT
            address, mass, reach, shape = _LINEAR if f.name == "linear" else row_function(net, i)
            row = sum(sizes[: i + 1])
            layers.append((sizes[i], sizes[i + 1], row, *starts, q, address, mass, reach, *shape))
        return np.array(layers, LAYER)

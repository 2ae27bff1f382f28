"""A network's trained parameters as one vector, in the coordinates that each of them steps in."""

import copy

import numpy as np

from refnet._support.arrays import Array
from refnet.nn.network import Network


class Coordinates:
    """The arrays of `net.trained` end to end. A weight steps as it is, and θ as ln θ.

    Attributes:
        rules: how each array takes a step.
        own: the keys that belong to activations, not to weights or biases.
        size: the length of the vector.
    """

    def __init__(self, net: Network) -> None:
        rules = net.rules()
        self.rules = {key: rules[key] for key in net.trained}
        held = [key for i in range(len(net.activations)) for key in net.unit_keys(i).values()]
        self.own = [key for key in held if key in self.rules]
        self.size = 0
        self._places = {}
        for key in self.rules:
            value = net.params[key]
            self._places[key] = slice(self.size, self.size + value.size), value.shape
            self.size += value.size

    def split(self, values: Array) -> dict[str, Array]:
        """Views of the last axis, shaped like the arrays. Writing to them fills `values`."""
        return {
            key: values[..., place].reshape(*values.shape[:-1], *shape)
            for key, (place, shape) in self._places.items()
        }

    def moved(self, net: Network, step: Array) -> Network:
        """A new network, with each parameter held within its range."""
        moved = copy.copy(net)
        moved.params = net.params | {
            key: self.rules[key].stepped(net.params[key], part)
            for key, part in self.split(step).items()
        }
        return moved

    def is_valid(self, net: Network, dtype: np.dtype[np.floating]) -> bool:
        """False if a step has made a parameter of an activation overflow or vanish in `dtype`."""
        return not any(self.rules[key].problem(net.params[key].astype(dtype)) for key in self.own)

    def convert(self, net: Network, rows: Array, r: Array, diagonal: Array | None = None) -> None:
        """Turn the Jacobian of r in the parameters into that in these coordinates, in place.

        A parameter that |r|² presses against the end of its range gets a column of zeros, and so
        stays where it is for this step. `rows` and `diagonal` are as in a `Jacobian`.
        """
        for key in self.own:
            rule, value, (place, _) = self.rules[key], net.params[key], self._places[key]
            gradient = r[: len(rows)] @ rows[:, place]
            if diagonal is not None:
                gradient += r[len(rows) :][place] * diagonal[place]
            gradient = gradient.reshape(value.shape)
            is_free = (rule.stepped(value, -np.sign(gradient)) != value) | (gradient == 0)
            factor = np.ravel(rule.stepping_gradient(value, np.ones_like(value)) * is_free)
            rows[:, place] *= factor
            if diagonal is not None:
                diagonal[place] *= factor

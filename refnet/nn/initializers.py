"""The classical starting weights. Each takes a layer's inputs and units, and a random generator."""

import numpy as np

from refnet._support.arrays import Array


def lecun(inputs: int, units: int, rng: np.random.Generator) -> Array:
    """N(0, 1/inputs): sums as large as the inputs (LeCun et al., 1998)."""
    return rng.normal(0, inputs**-0.5, (inputs, units))


def he(inputs: int, units: int, rng: np.random.Generator) -> Array:
    """N(0, 2/inputs), which makes up for the half that ReLU cuts off (He et al., 2015)."""
    return rng.normal(0, np.sqrt(2 / inputs), (inputs, units))


def glorot(inputs: int, units: int, rng: np.random.Generator) -> Array:
    """Uniform with variance 2/(inputs + units) (Glorot and Bengio, 2010).

    That is a compromise: the sums ask for 1/inputs, and the gradients for 1/units.
    """
    bound = np.sqrt(6 / (inputs + units))
    return rng.uniform(-bound, bound, (inputs, units))


def orthogonal(inputs: int, units: int, rng: np.random.Generator) -> Array:
    """A random rotation, scaled to the variance 1/inputs (Saxe et al., 2014).

    A normal matrix keeps lengths only on average, and a product of many shrinks most directions
    to nothing. A rotation keeps every one.
    """
    q, r = np.linalg.qr(rng.normal(size=(max(inputs, units), min(inputs, units))))
    q *= np.sign(np.diag(r))  # or else the factorisation's choice of signs would bias it
    return q if inputs >= units else np.sqrt(units / inputs) * np.ascontiguousarray(q.T)

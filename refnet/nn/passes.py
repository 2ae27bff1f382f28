"""What the layers in `softmax`, `norms`, `gates` and `attention` share.

Each is a function that returns `(y, backward)`. Given the upstream gradient ∂L/∂y, `backward`
returns ∂L/∂a for each array argument a in order, with None for one that has no gradient. Their
docstrings write ∂a for ∂L/∂a. Arguments are named and ordered as in `torch.nn.functional`.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from refnet._support.arrays import Array

Passes: TypeAlias = tuple[Array, Callable[[Array], tuple[Any, ...]]]


def summed_like(argument: Array | None, gradient: Array) -> Array | None:
    """The gradient of an argument that was broadcast: the sum over its copies.

    One that is absent or a mask of True and False has none.
    """
    if argument is None or np.asarray(argument).dtype.kind == "b":
        return None
    shape = (1,) * (gradient.ndim - np.ndim(argument)) + np.shape(argument)
    copied = tuple(axis for axis, length in enumerate(shape) if length == 1)
    return np.reshape(gradient.sum(copied), np.shape(argument))

"""What keeps bells and their stencils right at the edges of the floats."""

from typing import Any

import numpy as np

from refnet.activations.base import FAR, Activation
from refnet.activations.parameter import Floats

_SMALLEST = float(np.finfo(np.float64).smallest_subnormal)


def scaled_input(bell: Any, x: Floats) -> Floats:
    """u = x/θ. If that underflows, it still stays on its own side of a kink at 0."""
    u = x / bell.theta
    return np.where(u == 0, np.sign(x) * _SMALLEST, u)


def finite(x: Floats) -> Floats:
    """The limit is reached long before FAR, and stopping there keeps ∞ − ∞ and ∞ · 0 away."""
    return np.clip(x, -FAR, FAR)


def outside_kinks(base: Any, x: Floats, u: Floats) -> Floats:
    """An even bell takes a kink from its outer side, so on the right half step just past x."""
    if base.centre is None or type(base).kinks is Activation.kinks:
        return x
    return np.where(u > base.centre, np.nextafter(x, np.inf), x)

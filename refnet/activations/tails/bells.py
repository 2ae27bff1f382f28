"""What keeps a bell right at the edges of the floats."""

from typing import Any

import numpy as np

from refnet.activations.parameter import Floats

_SMALLEST = float(np.finfo(np.float64).smallest_subnormal)


def scaled_input(bell: Any, x: Floats) -> Floats:
    """u = x/θ. If that underflows, it still stays on its own side of a kink at 0."""
    u = x / bell.theta
    return np.where(u == 0, np.sign(x) * _SMALLEST, u)

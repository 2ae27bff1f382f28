"""The Gaussian's derivatives, which are still normal numbers when e^(−x²) no longer is."""

from typing import Any

import numpy as np

from refnet.activations.parameter import Floats
from refnet.activations.tails.logistic import times_exp

_FLAT = 30.0  # beyond this they are 0


def gaussian_slope(f: Any, x: Floats) -> Floats:
    x = np.clip(x, -_FLAT, _FLAT)
    return times_exp(-2 * x, -x * x)


def gaussian_curvature(f: Any, x: Floats) -> Floats:
    x = np.clip(x, -_FLAT, _FLAT)
    return times_exp(4 * x * x - 2, -x * x)

"""The standard normal density φ and its distribution function Φ, exact in both tails."""

import math

import numpy as np

from refnet.activations.parameter import Floats
from refnet.activations.primitives import anywhere, primitive

_FLAT = 40.0  # beyond this φ is below the smallest float


@primitive
def normal_density(x: Floats) -> Floats:
    """φ(x) = e^(−x²/2) / √(2π).

    The exponential would magnify the rounding of x² by x²/2, so x is split in two. Its head has
    few enough bits for the square to be exact, and x² − head² is small.
    """
    x = np.clip(x, -_FLAT, _FLAT)
    head = x.astype(np.float32).astype(np.float64)
    gaussian: Floats = np.exp(-head * head / 2) * np.exp((head - x) * (head + x) / 2)
    return gaussian / math.sqrt(2 * math.pi)


@primitive
def normal_cdf(x: Floats) -> Floats:
    """Φ(x), the integral of φ. The usual (1 + erf(x/√2))/2 is 0 from x = −8.4 on.

    In the left tail Φ is φ times a slowly changing ratio, which `erfcx` supplies.
    """
    from scipy.special import erfcx, ndtr  # only now, as it takes longer to load than refnet

    cdf: Floats = ndtr(np.maximum(x, -3.0))
    tail = x < -3
    if anywhere(tail):
        left = np.maximum(x[tail], -_FLAT)
        cdf[tail] = math.sqrt(math.pi / 2) * erfcx(-left / math.sqrt(2)) * normal_density(left)
    return cdf

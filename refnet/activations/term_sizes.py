"""How large the terms of a textbook formula are, and so how much rounding it can explain.

1 − tanh² x subtracts two numbers near 1, so it is off by about eps however small the answer is.
Φ(x) = (1 + erf)/2 is too, and GELU multiplies that error by x. The checkers ask each activation
for these sizes: an error much beyond eps times them is no rounding. A reader can skip this file.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from refnet.activations.parameter import Floats, Number


class TermSizes(NamedTuple):
    """The terms of the formula that people usually write, at some x."""

    height: Number  # their size in the value; 0 if nothing is subtracted
    rate: Number = 1.0  # the factor that each derivative in x puts on them
    slope_height: Number | None = None  # their size in the derivatives in x, if it is another
    in_parameter: Mapping[str, Number] = {}  # their size in ∂σ/∂p, where p does not just scale x
    magnification: Number = 1.0  # of the result's own rounding


def gate_reach(x: Floats, eps: float) -> Floats:
    """|x|, until a gate is exactly 0 or 1, and the error that x puts on it stops growing.

    Without this limit, eps · |x| would excuse a slope of 0 in place of 1.
    """
    return np.minimum(np.abs(x), 1 / (16 * eps))

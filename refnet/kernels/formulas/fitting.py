"""Polynomials that stand in for slower functions."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.polynomial import chebyshev
from numpy.polynomial.polynomial import polyfit, polyval

from refnet._support.arrays import Array


@cache
def fitted(
    function: Callable[[float], float],
    interval: tuple[float, float],
    degree: int,
    weight: Callable[[Array], Array] = np.ones_like,
) -> tuple[float, ...]:
    """The polynomial p that makes weight·(p − function) least, highest power first.

    Least squares at Chebyshev points comes close to the smallest possible worst error.
    """
    x = np.interp(chebyshev.chebpts1(200), (-1, 1), interval)
    y, w = np.array([function(point) for point in x]), weight(x)
    first = polyfit(x, y, degree, w=w, rcond=0)
    # A second fit, to what the first left over, removes the solver's own rounding.
    second = polyfit(x, y - polyval(x, first), degree, w=w, rcond=0)
    return tuple((first + second)[::-1].tolist())

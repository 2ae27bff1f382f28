"""Finding a term that is computed in a narrower type than the result.

Such a term is a staircase. Over short steps it stands still while the other terms move, so the sum
looks smooth, but has another slope than its formula. What gives it away is that the slopes at some
points do not add up to the change between them. At a kink or a sharp bend they still would.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from refnet._support.arrays import Array
from refnet.oracle.calling import Misbehaviour

# Relative to the place: a length that holds some stairs, and a step that mostly stays on one.
IN_FLOAT64 = [(length, length * 2e-4) for length in (2e-6, 1e-4, 5e-3, 0.1, 0.6)]
IN_FLOAT32 = [(0.02, 2.0**-14), (0.1, 2.0**-11), (0.5, 2.0**-10)]
DEGREE = 4  # of the polynomial through the slopes, whose integral is the change that they explain
PLACES = (0.77, 0.031, 13.3)
TIMES = np.cumsum(np.sqrt([0, 7, 13, 5, 11, 17, 6, 14, 10])) / 25  # uneven, so that no period fits


class Stairs(NamedTuple):
    height: float  # of a stair, or somewhat more
    eps: float  # its width, relative to the place


def find_stairs(
    function: Callable[[float], float], x: float, x_eps: float, eps: float, least: float = 0.0
) -> Stairs | None:
    """The stairs of a function whose results have this `eps`, if any are higher than `least`.

    Rounding may have frozen a term all around x, so other places are tried too. `x_eps` is that of
    the type of x, whose own stairs do not count.
    """
    is_single = x_eps > np.finfo(float).eps
    size = abs(function(x))
    for place in (x, 0.93 * x, *np.copysign(PLACES, x), *np.copysign(PLACES, -x)):
        for length, step in (IN_FLOAT32 if is_single else IN_FLOAT64) if place else ():
            points = place + abs(place) * (length * TIMES[:, None] + step * np.arange(6))
            points = points.astype(np.float32).astype(float) if is_single else points
            if (height := _unexplained(function, points, max(eps, x_eps), size)) > least:
                return Stairs(height, min(length, 0.1) / 16)
    return None


def _unexplained(
    function: Callable[[float], float], points: Array, eps: float, size: float
) -> float:
    """The change between rows of `points` that their slopes leave over, if that is beyond doubt.

    Where the function is less than its usual `size`, it may be a difference of terms that large.
    """
    try:
        values = np.array([[function(t) for t in row] for row in points])
    except Misbehaviour:
        return 0.0
    # The median is not misled by a row that crosses the edge of a stair.
    slopes = np.median(np.diff(values) / np.diff(points), axis=1)
    if not np.isfinite(slopes).all():
        return 0.0
    middles, heights = points[:, 2:4].mean(axis=1) - points[0, 0], values[:, 2:4].mean(axis=1)
    smooth = np.polynomial.Polynomial.fit(middles, slopes, DEGREE)
    left_over = np.abs(np.diff(heights - smooth.integ()(middles)))
    misfit = np.abs(slopes - smooth(middles)).max()
    rounding = 16 * eps * max(np.abs(values).max(), size) / np.diff(points).min()
    truncation = np.ptp(slopes) * (np.diff(points).max() / np.diff(middles).min()) ** 2
    doubt = (30 * misfit + rounding + truncation) * np.diff(middles)
    # One jump may be the formula's own.
    return float(left_over.max()) if np.sum(left_over > doubt) > 1 else 0.0

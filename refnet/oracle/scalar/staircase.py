"""Finding a term that is computed in a narrower type than the result.

Such a term is a staircase. Over short steps it stands still while the other terms move, so the sum
looks smooth, but has another slope than its formula. What gives it away is that the slopes at some
points do not add up to the change between them. At a kink or a sharp bend they still would.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from refnet.oracle.calling import Misbehaviour

LENGTHS = (2e-6, 1e-4, 5e-3, 0.1)  # relative to the place; some stairs of float32 to bfloat16
PLACES = (0.77, 0.031, 13.3)
TIMES = np.cumsum(np.sqrt([0, 7, 13, 5, 11, 17, 6, 14, 10])) / 25  # uneven, so that no period fits


class Stairs(NamedTuple):
    height: float  # of a stair, or somewhat more
    eps: float  # its width, relative to the place


def find_stairs(
    function: Callable[[float], float], x: float, eps: float, least: float = 0.0
) -> Stairs | None:
    """The stairs of a function whose results have this `eps`, if any are higher than `least`.

    Rounding may have frozen a term all around x, so other places are tried too.
    """
    for place in (x, *np.copysign(PLACES, x), *np.copysign(PLACES, -x)):
        for length in LENGTHS if place else ():
            for start in (place, place * 0.93):
                if (height := _unexplained(function, start, length * abs(place), eps)) > least:
                    return Stairs(height, length / 16)
    return None


def _unexplained(
    function: Callable[[float], float], start: float, length: float, eps: float
) -> float:
    """The change between neighbours that their slopes leave over, if that is beyond doubt."""
    points, step = start + length * TIMES, length * 1e-4
    try:
        low, high = np.array([[function(t + side) for t in points] for side in (-step, step)])
    except Misbehaviour:
        return 0.0
    values, slopes = (high + low) / 2, (high - low) / ((points + step) - (points - step))
    gaps = np.diff(points)
    left_over = np.abs(np.diff(values) / gaps - (slopes[1:] + slopes[:-1]) / 2)
    bend = np.abs(np.diff(np.diff(slopes) / gaps)).max() * gaps.max()
    doubt = 10 * bend + 16 * eps * np.abs(values).max() / step
    # One jump may be the formula's own.
    return float(np.max(left_over * gaps)) if np.sum(left_over > doubt) > 1 else 0.0

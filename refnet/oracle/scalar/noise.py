"""How much rounding error one evaluation of a function carries.

The size of f says little: f may be a small difference of large terms, or work in float32 inside.
So the noise is measured. Over a short enough segment a smooth function is a polynomial, and
whatever a fitted polynomial leaves over is rounding.
"""

import numpy as np

from refnet._support.arrays import Array
from refnet.oracle.calling import Misbehaviour
from refnet.oracle.scalar.objective import Objective

POINTS, DEGREE, SEGMENTS = 10, 4, 3


def measure_noise(
    objective: Objective, value: float, claimed: Array, indices: Array, rng: np.random.Generator
) -> tuple[float, bool]:
    """Return the noise in f when the entries at `indices` move, and whether f changed at all."""
    x, eps = np.abs(objective.x[indices]), objective.x_eps[indices]
    size = np.where(x > 0, x, np.median(x[x > 0]) if x.any() else 1.0)
    # Long enough to disturb float32 rounding inside f; short enough for sin x at x = 10⁶.
    length = np.maximum(np.minimum(1e-6 * size, 1e-3), 64 * eps * size)
    rounding = objective.value_eps * abs(value)
    jumps = []
    reaches = [np.minimum(stretch * length, size / 4) for stretch in (1, 30, 1e3, 3e4)]
    # If x is so small that f cannot feel it, only a step beyond x's own size shows f's rounding.
    reaches += [np.maximum(size / 4, least) for least in (1e-9, 1e-7, 1e-5, 1e-3, 0.03, 1)]
    for reach in reaches:
        segments = [_segment(objective, indices, reach, rng) for _ in range(SEGMENTS)]
        leftovers = []
        for times, moves, values in filter(None, segments):
            levels = np.unique(values)
            if len(levels) == POINTS:
                if (values == values.astype(np.float32)).all():  # float32, whatever its type says
                    rounding = max(rounding, float(np.finfo(np.float32).eps) * abs(value))
                # Taking out the claimed slope takes out the rounding of the points themselves.
                leftovers.append(_leftover(times, values - value - moves @ claimed[indices]))
            elif len(levels) > 1:  # f moves in visible steps: a longer segment is needed
                jumps.append(float(np.diff(levels).min()))
        if leftovers:
            # A kink inflates the segment that crosses it, so the middle one is believed.
            return max(rounding, 1.5 * sorted(leftovers)[(len(leftovers) - 1) // 2]), True
        if len(jumps) >= 2 * SEGMENTS:
            break
    if jumps:
        return max(rounding, *jumps), True
    # f is flat, which may be all that rounding left of something like ln(1 + tiny).
    return max(objective.value_eps, 1e-6) * max(abs(value), 1.0), False


def _segment(
    objective: Objective, indices: Array, reach: Array, rng: np.random.Generator
) -> tuple[Array, Array, Array] | None:
    """f at irregular places on a random segment that starts a little away from x."""
    direction = reach * rng.choice([-1, 1], len(indices)) * rng.uniform(0.5, 1, len(indices))
    times = 0.25 + 0.75 * (np.arange(POINTS) + rng.uniform(0, 0.5, POINTS)) / POINTS
    start, point = objective.x[indices], objective.x.copy()
    places = np.array([objective.rounded(start + time * direction, indices) for time in times])
    values = np.empty(POINTS)
    for i, place in enumerate(places):
        point[indices] = place
        try:
            values[i] = objective.value(point)
        except Misbehaviour:
            return None
    return (times, places - start, values) if np.isfinite(values).all() else None


def _leftover(times: Array, values: Array) -> float:
    """The largest distance of `values` from the best polynomial in `times`."""
    return float(np.abs(values - np.polynomial.Polynomial.fit(times, values, DEGREE)(times)).max())

"""True values from the printed formulas, in as many bits as their cancellation takes.

    exact("b-gelu", "grad", 0.3, theta=0.1)             # an mpmath number
    units_of_error("tanh", "grad", x, got)              # an array, for arrays x and got

A quantity is "value", "grad", "grad2" or the name of a parameter. x must be finite.
"""

import numpy as np
from mpmath import mp

from validation.twins import definitions, dual

_IN_X = {"value": (), "grad": ("x",), "grad2": ("x", "x")}
_EVEN_WITH_KINKS = (
    *("b-relu", "b-semilinear", "b-semiquadratic", "b-spline", "b-leaky-relu", "b-prelu"),
    *("b-hardswish", "b-sparse-plus", "b-relu6", "b-hardtanh", "b-hardsigmoid", "b-softsign"),
)


def exact(name, quantity, x, **params):
    """The true result at one point."""
    return exact_with_slope(name, quantity, x, **params)[0]


def exact_with_slope(name, quantity, x, normalization="unit", **params):
    """The true result at one point, and its own derivative in x."""
    params = {key: float(value) for key, value in (definitions.defaults(name) | params).items()}
    x, wrt = float(x), _IN_X.get(quantity, (quantity,))
    theta = mp.mpf(params.get("theta", 1))
    scale = theta ** -(1 + sum(key in ("x", "theta") for key in wrt))
    largest_term = 10**6 * (abs(x) / theta + 10) ** (int(params.get("q", 0)) + 1)
    # A kink at u = 0 may be one of σ at ±1, and then u ± 1 must hold all of a tiny u.
    tiny = max(-mp.mag(x / theta), 0) if x and name in _EVEN_WITH_KINKS else 0
    # First allow for 80 bits of cancellation. If the result is smaller than that, allow for more,
    # up to all that can leave a float64, and call anything smaller still zero.
    for depth in (80, 400, 1100):
        with mp.workprec(mp.mag(largest_term) + tiny + depth + 80):
            result, slope = _differentiate(name, wrt, x, normalization, params)
            if abs(result) > mp.ldexp(scale, -depth):
                return result, slope
    return mp.zero, slope


def _differentiate(name, wrt, x, normalization, params):
    at = {"x": mp.mpf(x), **params}
    if name in _EVEN_WITH_KINKS or (name == "b-repu" and params["q"] % 1 == 0):
        centre = 3 if name == "b-relu6" else params.get("a", 0)
        offset = at["x"] - mp.mpf(centre) * params["theta"]
        if offset == 0 and wrt == ("x",):
            return mp.zero, mp.zero
        if offset > 0:  # the formulas take a kink from the left; an even bell, from outside
            at["x"] += mp.ldexp(offset, 10 - mp.prec)
    order = ("x", *wrt)
    duals = {
        key: dual.variable(value, [int(key == each) for each in order])
        if key in order
        else mp.mpf(value)
        for key, value in at.items()
    }
    result = definitions.evaluate(dual, name, normalization=normalization, **duals)
    parts = result.a, result.b
    for _ in wrt:
        parts = parts[0].b, parts[1].b
    return parts


def units_of_error(name, quantity, x, got, **params):
    """|got − true| at each x, in units of ulp(f) + eps · s · |f′| of the dtype of `got`.

    s is |x| for the value and slope of a plain activation, and max(|x|, θ) for all else.
    Entries are NaN where the true result, or a bell's at θ = 1, is not a normal number,
    and infinite where `got` is not finite although the true result is.
    """
    info = np.finfo(got.dtype)
    smallest, largest, eps = float(info.smallest_normal), float(info.max), float(info.eps)
    theta = float(params.get("theta", 1))
    floor = 0 if quantity in ("value", "grad") and not name.startswith("b-") else theta
    powers_of_theta = {"grad": 2, "grad2": 3, "theta": 2}.get(quantity, 1)
    errors = np.full(len(x), np.nan)
    for i, (point, result) in enumerate(zip(x.tolist(), got.tolist(), strict=True)):
        true, slope = exact_with_slope(name, quantity, point, **params)
        at_unit_width = abs(true) * mp.mpf(theta) ** powers_of_theta
        if not (smallest <= abs(true) <= largest and at_unit_width >= smallest):
            continue
        ulp = mp.ldexp(eps, mp.frexp(true)[1] - 1)
        unit = ulp + abs(slope) * max(abs(point), floor) * eps
        errors[i] = abs(true - result) / unit if np.isfinite(result) else np.inf
    return errors

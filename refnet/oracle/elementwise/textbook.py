"""How large the terms of a textbook formula are, and so how much rounding it can explain.

1 − tanh² x subtracts two numbers near 1, so it is off by about eps however small the answer is.
Φ(x) = (1 + erf)/2 is too, and GELU multiplies that error by x. A bell is a sum of shifted
activations, each with such an error. An error much beyond eps times these sizes is no rounding.
"""

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import Activation, Bell, Sigmoidal, is_builtin
from refnet.activations.gated import GELUTanh
from refnet.oracle.elementwise.exact.formula import ExactFormula
from refnet.oracle.elementwise.quantities import ORDERS, centre_and_width, reference

WITHOUT_SUBTRACTION = ("relu", "repu", "linear", "threshold")


def term_size(f: Activation, quantity: str, x: Array, eps: float = 2.0**-1000) -> Array:
    """The summed sizes of the terms in the textbook formula for `quantity` at `x`."""
    # Far out a gate is exactly 0 or 1, so the error that x puts on it stops growing. Without this
    # limit, eps · |x| would excuse a slope of 0 in place of 1.
    reach = np.minimum(np.abs(x), 1 / (16 * eps))
    if isinstance(f, ExactFormula):
        return _formula_terms(f, ORDERS[quantity], x, reach)
    if isinstance(f, Bell):
        return _bell_terms(f, quantity, x)
    result: Array = np.abs(reference(f, quantity, x))
    name = f.name if is_builtin(f) else ""
    if name == "repu":  # x^q = exp(q ln x) magnifies the rounding of q and of the logarithm
        size = result + np.abs(f(x)) * (quantity == "grad_q")
        result = size * (1 + f.params["q"] * np.abs(np.log(np.where(x > 0, x, 1))) / 4)
    if name in WITHOUT_SUBTRACTION:
        return result
    is_slope = quantity in ("grad", "grad2")
    is_difference = (isinstance(f, Sigmoidal) or name == "squareplus") and not is_slope
    height, rate = _height_and_rate(f, name, np.abs(x) if is_difference else reach, eps)
    if quantity in ORDERS:
        order = ORDERS[quantity]  # the product rule gives a second derivative twice the terms
        result = result + height * rate**order * max(order, 1)
        return result
    # A parameter shifts x, scales it or divides the result.
    parameter = abs(f.params[quantity.removeprefix("grad_")]) or 1.0
    shifts = name.startswith("semi") or (name == "logexp" and quantity != "grad_c")
    lever = rate if name.startswith("semi") else 1 + (quantity == "grad_b") / parameter
    result = result + height * (lever if shifts else (1 + rate * np.abs(x)) / parameter)
    return result


def _height_and_rate(
    f: Activation, name: str, size: Array, eps: float
) -> tuple[Array | float, Array | float]:
    """The size of the terms of the value, and the factor that each derivative in x puts on it."""
    p = f.params
    if name == "logexp":  # a difference of two softplus values, over 2b
        return 1 + (1 + abs(p["a"]) + p["c"] * size) / p["b"], p["c"]
    if isinstance(f, GELUTanh):  # the cubic's slope multiplies 1 − tanh², until that is exactly 0
        logit, slope, _ = f.logit(size)
        return 1 + size, np.where(logit < 4 - np.log(eps), np.maximum(slope / 2, 1), 1)
    if name == "semilinear":
        return 1 + (abs(p["a"]) + size) / p["delta"], 1 / p["delta"]
    if name == "semiquadratic":
        return (1 + abs(p["a"]) / p["delta"]) ** 2, 1 / p["delta"]
    if isinstance(f, Sigmoidal):
        return float(np.abs(np.array(f.limits)).max()), 1 / centre_and_width(f)[1]
    return 1 + size, 1.0


def _formula_terms(f: ExactFormula, order: int, x: Array, reach: Array) -> Array:
    """Those of the formula as it is written, and of other usual ways to write the same."""
    middle = [reference(f.rough(), name, np.linspace(-2, 2, 41)) for name in [*ORDERS][: order + 1]]
    usual = np.nan_to_num(np.abs(middle), posinf=0.0).max() * (1 + reach)
    is_far_slope = (reach < np.abs(x)) & (order > 0)
    return (
        np.where(is_far_slope, np.abs(reference(f, [*ORDERS][order], x)), f.terms(order, x)) + usual
    )


def _bell_terms(bell: Bell, quantity: str, x: Array) -> Array:
    theta, u = bell.theta, x / bell.theta
    total: Array
    if quantity == "grad_theta":  # −(g + u g′)/θ²
        total = (_bell_terms(bell, "value", x) + np.abs(x) * _bell_terms(bell, "grad", x)) / theta
    elif quantity == "grad_q" and bell.name == "b-spline":  # the difference of two splines
        halfway = bell.with_params(q=min(np.floor(bell.params["q"]), 7) + 0.5)
        total = 2 * _bell_terms(halfway, "value", x)
    else:
        total = np.zeros_like(x)
        for weight, shift, base in bell.shifted_terms():
            # An even bell may be evaluated on either half, so the larger term counts.
            sizes = [term_size(base, quantity, v + shift) for v in (u, -u)]
            total = total + np.abs(weight) * np.maximum(*sizes)
        total = total / theta ** (1 + ORDERS.get(quantity, 0))
    return total

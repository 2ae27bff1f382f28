"""How much rounding a textbook formula can explain, from the size of its terms.

Each activation knows its own. A bell is a sum of shifted activations, each with such an error.
"""

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import Activation, Bell
from refnet.activations.term_sizes import gate_reach
from refnet.oracle.elementwise.exact.formula import ExactFormula
from refnet.oracle.elementwise.quantities import ORDERS, reference


def term_size(f: Activation, quantity: str, x: Array, eps: float = 2.0**-1000) -> Array:
    """The summed sizes of the terms in the textbook formula for `quantity` at `x`."""
    if isinstance(f, ExactFormula):
        return _formula_terms(f, ORDERS[quantity], x, gate_reach(x, eps))
    if isinstance(f, Bell):
        return _bell_terms(f, quantity, x)
    sizes, name = f.term_sizes(x, eps), quantity.removeprefix("grad_")
    result: Array = np.abs(reference(f, quantity, x)) * sizes.magnification
    if quantity == "value":
        return result + sizes.height
    if quantity in ORDERS:
        height = sizes.height if sizes.slope_height is None else sizes.slope_height
        order = ORDERS[quantity]  # the product rule gives a second derivative twice the terms
        return result + height * sizes.rate**order * order
    if name in sizes.in_parameter:
        return result + sizes.in_parameter[name]
    # The parameter scales x, or divides the result.
    return result + sizes.height * (1 + sizes.rate * np.abs(x)) / (
        abs(f.scalar_params[name]) or 1.0
    )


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
    else:
        terms = bell.parameter_terms(quantity.removeprefix("grad_"))
        of, total = "value" if terms else quantity, np.zeros_like(x)
        for weight, shift, base in terms or bell.shifted_terms():
            # An even bell may be evaluated on either half, so the larger term counts.
            sizes = [term_size(base, of, v + shift) for v in (u, -u)]
            total = total + np.abs(weight) * np.maximum(*sizes)
        total = total / theta ** (1 + ORDERS.get(quantity, 0))
    return total

"""The operations that a program may hold, and the derivative of each.

An operation means what the NumPy or SciPy function of its name does, or the primitive of its name
in `refnet.activations`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from refnet.activations.logistic import (
    logistic,
    logistic_curvature,
    logistic_slope,
    sech_squared,
)
from refnet.activations.normal import normal_density
from refnet.activations.primitives import PRIMITIVES, anywhere, primitive


@primitive
def times(a: Any, b: Any) -> Any:
    """a · b, but 0 where either is 0, even if the other has overflowed."""
    product = a * b
    if anywhere(np.isnan(product)):
        return np.where((a == 0) | (b == 0), 0, product)
    return product


def _two_over_root_pi(like: Any) -> Any:
    return 1 / np.sqrt(np.arctan(np.ones_like(like)))  # a float would hold only 16 of its digits


def _density(x: Any) -> Any:
    return np.exp(-x * x / 2) * _two_over_root_pi(x) / np.sqrt(np.full_like(x, 8))


# For y = operation(a, b), the derivatives of y in a and in b. They take arrays or traced values.
DERIVATIVES: dict[str, Callable[..., tuple[Any, ...]]] = {
    "add": lambda y, a, b: (1, 1),
    "subtract": lambda y, a, b: (1, -1),
    "multiply": lambda y, a, b: (b, a),
    "divide": lambda y, a, b: (1 / b, -y / b),
    "negative": lambda y, a: (-1,),
    "power": lambda y, a, b: (times(b, a ** (b - 1)), times(y, np.log(a))),
    "sqrt": lambda y, a: (0.5 / y,),
    "cbrt": lambda y, a: (1 / (3 * y * y),),
    "hypot": lambda y, a, b: (a / y, b / y),
    "nextafter": lambda y, a, b: (1, 0),
    "to_float32": lambda y, a: (1,),  # rounds a number to that type's digits
    "exp": lambda y, a: (y,),
    "expm1": lambda y, a: (np.exp(a),),
    "log": lambda y, a: (1 / a,),
    "log1p": lambda y, a: (1 / (1 + a),),
    "logaddexp": lambda y, a, b: (logistic(a - b), logistic(b - a)),
    "sin": lambda y, a: (np.cos(a),),
    "cos": lambda y, a: (-np.sin(a),),
    "tan": lambda y, a: (1 + y * y,),
    "arcsin": lambda y, a: (1 / np.sqrt((1 - a) * (1 + a)),),
    "arccos": lambda y, a: (-1 / np.sqrt((1 - a) * (1 + a)),),
    "arctan": lambda y, a: (1 / (1 + a * a),),
    "arctan2": lambda y, a, b: (b / (a * a + b * b), -a / (a * a + b * b)),
    "sinh": lambda y, a: (np.cosh(a),),
    "cosh": lambda y, a: (np.sinh(a),),
    "tanh": lambda y, a: (sech_squared(a),),
    "arcsinh": lambda y, a: (1 / np.hypot(a, 1),),
    "arccosh": lambda y, a: (1 / np.sqrt(a - 1) / np.sqrt(a + 1),),
    "arctanh": lambda y, a: (1 / ((1 - a) * (1 + a)),),
    "expit": lambda y, a: (logistic_slope(a),),
    "log_expit": lambda y, a: (logistic(-a),),
    "erf": lambda y, a: (np.exp(-a * a) * _two_over_root_pi(a),),
    "erfc": lambda y, a: (-np.exp(-a * a) * _two_over_root_pi(a),),
    "erfcx": lambda y, a: (2 * a * y - _two_over_root_pi(a),),
    "ndtr": lambda y, a: (_density(a),),
    # Primitives. Those that are not listed are differentiated through their bodies.
    "times": lambda y, a, b: (b, a),
    "times_exp": lambda y, a, b: (np.exp(b), y),
    "quotient": lambda y, a, b: (1 / b, -y / b),
    "logistic": lambda y, a: (logistic_slope(a),),
    "logistic_slope": lambda y, a: (logistic_curvature(a),),
    "sech_squared": lambda y, a: (-2 * np.tanh(a) * y,),
    "softplus": lambda y, a: (logistic(a),),
    "normal_cdf": lambda y, a: (normal_density(a),),
    "normal_density": lambda y, a: (times(-a, y),),
}
# These pass on one of their arguments, or its negative, and so its derivative.
CHOICES = {"where", "maximum", "minimum", "absolute", "copysign"}
# These are constant in pieces. Only comparisons and logic give truth values, and only logic and
# `where` take them.
STEPS = {"sign", "floor", "ceil", "rint", "trunc"}
COMPARISONS = {"less", "less_equal", "greater", "greater_equal", "equal", "not_equal"}
LOGIC = {"logical_and", "logical_or", "logical_xor", "logical_not"}

# What an evaluator has to know. It is given programs whose primitives have been spelt out.
OPERATIONS = (DERIVATIVES.keys() - PRIMITIVES.keys()) | CHOICES | STEPS | COMPARISONS | LOGIC


def in_numpy(operation: str, *values: Any) -> Any:
    """The operation on arrays."""
    if operation in PRIMITIVES:
        if any(map(np.ndim, values)):
            return PRIMITIVES[operation](*values)
        return PRIMITIVES[operation](np.atleast_1d(values[0]), *values[1:])[0]  # it may use masks
    if operation == "to_float32":
        return values[0].astype(np.float32).astype(values[0].dtype)
    if hasattr(np, operation):
        return getattr(np, operation)(*values)
    from scipy import special  # only now, as it takes longer to load than refnet

    return getattr(special, operation)(*values)

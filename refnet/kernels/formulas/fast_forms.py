"""The primitives of `refnet.activations`, in forms that suit vectors.

A primitive keeps every digit, even of a result of 1e-300. Training needs a result only to the
rounding of the function's peak, which the textbook form gives, in fewer operations.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from refnet._support.arrays import Array
from refnet.kernels.formulas import splines
from refnet.kernels.formulas.fitting import fitted
from refnet.tracing.rewriting import spelt_out
from refnet.tracing.tracer import Program, apply


def _logistic(z: Any) -> Any:
    return apply("expit", z)


def _logistic_slope(z: Any) -> Any:
    return _logistic(z) * (1 - _logistic(z))


def _softplus(z: Any) -> Any:
    return apply("logaddexp", 0.0, z)


def _mean_logistic(z: Any, b: Any) -> Any:
    return (_softplus(z + b) - _softplus(z - b)) / (2 * b)


def _mean_logistic_in_b(z: Any, b: Any) -> Any:
    return ((_logistic(z + b) + _logistic(z - b)) / 2 - _mean_logistic(z, b)) / b


def _normal_density(x: Any) -> Any:
    return (2 * np.pi) ** -0.5 * np.exp(-0.5 * x * x)


def _tail_factor(s: float) -> float:
    """Φ(−x)/(φ(x)·t) at t = 4/(x + 4), as a function of s = 1 − t."""
    x = 4 / (1 - s) - 4
    return math.erfc(x / 2**0.5) / 2 / float(_normal_density(x)) / (1 - s)


def _tail_weight(s: Array) -> Array:
    x = 4 / (1 - s) - 4
    weight: Array = (1 - s) * _normal_density(x) * (1 + x)
    return weight


def _normal_cdf(x: Any, is_single: bool) -> Any:
    """The tail is the density times a polynomial, which need be close only where that is large."""
    t = 4 / (abs(x) + 4)
    factor = np.polyval(fitted(_tail_factor, (0, 0.7), 5 if is_single else 13, _tail_weight), 1 - t)
    tail = _normal_density(x) * (t * factor)
    return np.where(x > 0, 1 - tail, tail)


def _forms(is_single: bool) -> dict[str, Callable[..., Any]]:
    def power_bell(q: Any, u: Any, place: float) -> Any:
        return splines.power_bell(q, u, is_single)[int(place)]

    return {
        "quotient": lambda x, divisor: x / divisor,
        "angle": lambda frequency, x: frequency * x,
        "times_exp": lambda factor, x: factor * np.exp(x),
        "logistic": _logistic,
        "logistic_slope": _logistic_slope,
        "times_logistic": lambda factor, z: factor * _logistic(z),
        "times_logistic_slope": lambda factor, z: factor * _logistic_slope(z),
        "softplus": _softplus,
        "window": lambda z, h: _logistic(z + h) - _logistic(z - h),
        "window_slope": lambda z, h: _logistic_slope(z + h) - _logistic_slope(z - h),
        "mean_logistic": _mean_logistic,
        "mean_logistic_in_b": _mean_logistic_in_b,
        "sech_squared": lambda x: 1 - np.tanh(x) * np.tanh(x),
        "x_minus_tanh": lambda x: x - np.tanh(x),
        "normal_cdf": lambda x: _normal_cdf(x, is_single),
        "normal_density": _normal_density,
        "spline": lambda k, u, order: splines.spline(k, u)[int(order)],
        "spline_step": lambda k, u: splines.spline(k + 1, u)[0] - splines.spline(k, u)[0],
        "power_bell": power_bell,
        "power_bell_in_q": lambda q, u: power_bell(q, u, 2),
        "power_bell_stretch": lambda q, u: power_bell(q, u, 0) + u * power_bell(q, u, 1),
    }


def with_fast_forms(program: Program, is_single: bool) -> Program:
    """The program in those forms. A primitive that has none is compiled from its body."""
    return spelt_out(program, _forms(is_single))


def cancels_in_float32(program: Program) -> bool:
    """Whether it holds a spline whose degree is high or fractional, or may become so."""
    for operation, *arguments in program.steps:
        if operation.startswith(("spline", "power_bell")):
            kind, degree, *_ = program.steps[arguments[0]]
            if kind != "constant" or float.fromhex(degree) not in (1, 2, 3, 4):
                return True
    return False

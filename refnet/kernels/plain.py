"""The plain activations on vectors. Each returns its value, its slope and its ∂/∂q.

`shape` holds the activation's parameters, in the order that `rows.py` lists them. Unlike the
reference, these aim at a small error relative to 1, not relative to a tiny result.
"""

from typing import TypeAlias

from refnet.kernels.compiler import inline
from refnet.kernels.elementary import clip, decay, exp, log, normal_tail_and_density
from refnet.kernels.simd import Vector, at_least, at_most, by_precision, full, where

Shape: TypeAlias = tuple[float, float, float]
Derivatives: TypeAlias = tuple[Vector, Vector, Vector]


@inline
def linear(x: Vector, shape: Shape) -> Derivatives:
    return x, full(x, 1), 0


@inline
def threshold(x: Vector, shape: Shape) -> Derivatives:
    return where(x > 0, 1, where(x <= 0, 0, x)), full(x, 0), 0


@inline
def relu(x: Vector, shape: Shape) -> Derivatives:
    return at_least(x, 0), where(x > 0, 1, 0), 0


@inline
def repu(x: Vector, shape: Shape) -> Derivatives:
    q = shape[0]
    lower_power = where(x > 0, exp((q - 1) * log(at_least(x, by_precision(x, 1e-37, 1e-307)))), 0)
    return x * lower_power, q * lower_power, 0


@inline
def elu(x: Vector, shape: Shape) -> Derivatives:
    e = decay(-x)
    return where(x > 0, x, e - 1), where(x > 0, 1, e), 0


@inline
def gelu(x: Vector, shape: Shape) -> Derivatives:
    tail, density = normal_tail_and_density(abs(x))
    cdf = where(x > 0, 1 - tail, tail)
    return x * cdf, cdf + x * density, 0


@inline
def logistic(x: Vector) -> tuple[Vector, Vector]:
    """1/(1 + e⁻ˣ) and its slope, from the one of eˣ and e⁻ˣ that cannot overflow."""
    e = decay(abs(x))
    upper = 1 / (1 + e)
    return where(x > 0, upper, e * upper), e * upper * upper


@inline
def sigmoid(x: Vector, shape: Shape) -> Derivatives:
    beta = shape[0]
    value, slope = logistic(beta * x)
    return value, beta * slope, 0


@inline
def tanh(x: Vector, shape: Shape) -> Derivatives:
    value, slope = logistic(2 * x)
    return 2 * value - 1, 4 * slope, 0


@inline
def silu(x: Vector, shape: Shape) -> Derivatives:
    gate, gate_slope = logistic(x)
    return x * gate, gate + x * gate_slope, 0


@inline
def softplus(x: Vector, shape: Shape) -> Derivatives:
    return at_least(x, 0) + log(1 + decay(abs(x))), logistic(x)[0], 0


@inline
def mish(x: Vector, shape: Shape) -> Derivatives:
    """tanh(softplus x) = n/(n + 2) with n = e(e + 2) and e = eˣ. From x = 21 on it is 1."""
    e = decay(-at_most(x, 21))
    n = e * (e + 2)
    inverse = 1 / (n + 2)
    gate, gate_slope = n * inverse, 4 * (e * inverse) * ((e + 1) * inverse)
    return x * gate, gate + at_most(x, 21) * gate_slope, 0


@inline
def semilinear(x: Vector, shape: Shape) -> Derivatives:
    a, delta = shape[0], shape[1]
    slope = where(x <= a - delta, 0, where(x <= a + delta, 0.5 / delta, 0))
    return clip((x - a) * (0.5 / delta) + 0.5, 0, 1), slope, 0


@inline
def semiquadratic(x: Vector, shape: Shape) -> Derivatives:
    a, delta = shape[0], shape[1]
    triangle = at_least(1 - abs(x - a) * (1 / delta), 0)
    corner = 0.5 * triangle * triangle
    return where(x > a, 1 - corner, corner), triangle * (1 / delta), 0


@inline
def logexp(x: Vector, shape: Shape) -> Derivatives:
    """[softplus(t + b) − softplus(t − b)]/2b at t = cx − a, taken on the left and mirrored."""
    a, b, c = shape
    t = c * x - a
    upper, upper_slope, _ = softplus(b - abs(t), shape)
    lower, lower_slope, _ = softplus(-b - abs(t), shape)
    left = (upper - lower) * (0.5 / b)
    return where(t > 0, 1 - left, left), (upper_slope - lower_slope) * (0.5 * c / b), 0

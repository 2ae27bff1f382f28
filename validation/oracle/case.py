"""An implementation in the evidence suite, and the NumPy pieces that most are built from."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import special

import refnet


class Case(NamedTuple):
    """A forward and a backward pass in NumPy, which work in the dtype of their input.

    `cause` is a part of the explanation that refnet should give. `backward(x, upstream)` stands
    in for `upstream * grad(x)` where that product is the bug.
    """

    name: str
    activation: Any
    value: Any
    grad: Any
    dtype: str = "float64"
    cause: str = ""
    grad_theta: Any = None
    backward: Any = None

    def check(self):
        """refnet's report, on the NumPy functions themselves unless the upstream matters."""
        if self.backward:
            from validation.oracle.frameworks import as_torch

            return refnet.check_torch(self.activation, as_torch(self), dtype=self.dtype)
        param_grads = {"theta": self.grad_theta} if self.grad_theta else None
        return refnet.check(
            self.activation,
            value=self.value,
            grad=self.grad,
            param_grads=param_grads,
            dtype=self.dtype,
        )


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softplus(x):
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


def normal_cdf(x):
    return 0.5 * (1 + special.erf(x / math.sqrt(2)).astype(x.dtype))


def normal_pdf(x):
    return np.exp(-x * x / 2) / math.sqrt(2 * math.pi)


def gelu(x):
    return x * normal_cdf(x)


def gelu_grad(x):
    return normal_cdf(x) + x * normal_pdf(x)


def silu(x):
    return x * sigmoid(x)


def silu_grad(x):
    return sigmoid(x) * (1 + x * (1 - sigmoid(x)))


def mish(x):
    return x * np.tanh(softplus(x))


def mish_grad(x):
    t = np.tanh(softplus(x))
    return t + x * (1 - t * t) * sigmoid(x)


def elu(x):
    return np.where(x > 0, x, np.exp(x) - 1)


def elu_grad(x):
    return np.where(x > 0, 1, np.exp(x))


def relu(x):
    return np.maximum(x, 0)


def step(x):
    return (x > 0).astype(x.dtype)


def tanh_grad(x):
    return 1 - np.tanh(x) ** 2


def hinge_bell(name, base, value, grad, theta, dtype="float64"):
    """The bell of a hinge as the paper prints it, at mass 1. Its functions take θ by keyword."""

    def second_difference(f, u):
        return f(u + 1) - 2 * f(u) + f(u - 1)

    def bell(x, theta=theta):
        return second_difference(value, x / theta) / theta

    def bell_grad(x):
        return second_difference(grad, x / theta) / theta**2

    def bell_grad_theta(x):
        return -(bell(x) + x * bell_grad(x)) / theta

    f = refnet.activation(f"b-{base}", theta=theta)
    return Case(name, f, bell, bell_grad, dtype, grad_theta=bell_grad_theta)

"""Operations on each entry: gated units, and the soft cap."""

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import Activation, activation
from refnet.nn.passes import Passes, summed_like


def gated(a: Array, b: Array | None = None, dim: int = -1, *, gate: str | Activation) -> Passes:
    """y = σ(a) · b, with ∂a = ∂y · σ′(a) · b and ∂b = ∂y · σ(a).

    Args:
        a: the gate's input; without `b`, both a and b, as the two halves along `dim`.
        b: what the gate lets through.
        dim: the axis to halve, if there is no `b`.
        gate: σ. It is "silu" in SwiGLU, "gelu" in GEGLU, "relu" in ReGLU and "sigmoid" in GLU.

    >>> y, backward = gated(np.array([0.0]), np.array([3.0]), gate="silu")
    >>> backward(np.array([2.0]))
    (array([3.]), array([0.]))
    """
    if b is None:
        a, b = np.split(a, 2, dim)
        y, of_halves = gated(a, b, gate=gate)
        return y, lambda dy: (np.concatenate(of_halves(dy), dim), None)
    f = activation(gate)
    opening = f(a)
    return opening * b, lambda dy: (
        summed_like(a, dy * f.grad(a) * b),
        summed_like(b, dy * opening),
    )


def glu(a: Array, b: Array | None = None, dim: int = -1) -> Passes:
    """y = sigmoid(a) · b. Of one array, PyTorch and JAX take the *second* half as the gate."""
    if b is not None:
        return gated(a, b, gate="sigmoid")
    half = a.shape[dim] // 2
    y, backward = gated(np.roll(a, half, dim), dim=dim, gate="sigmoid")
    return y, lambda dy: (np.roll(backward(dy)[0], half, dim), None)


def softcap(x: Array, cap: float) -> Passes:
    """y = c · tanh(x/c), which stays within ±c, with ∂x = ∂y · tanh′(x/c).

    Args:
        x: such as logits.
        cap: c.

    >>> softcap(np.array([0.0, 1e4]), 30.0)[0]
    array([ 0., 30.])
    """
    tanh = activation("tanh")
    return cap * tanh(x / cap), lambda dy: (dy * tanh.grad(x / cap),)

"""Find the bug in a fused backward pass

This RMSNorm has a backward pass that leaves out ε. With ordinary inputs the mistake is too small to
see in float32. `check_op` also tries very small inputs, and reports where the gradient is wrong.
"""

import numpy as np

import refnet


def rmsnorm(x, weight, eps):
    return x / np.sqrt(np.mean(x**2, -1, keepdims=True) + eps) * weight


def backward(dy, x, weight, eps):
    r = np.sqrt(np.mean(x**2, -1, keepdims=True))  # the bug: + eps is missing
    n, g = x / r, dy * weight
    return (g - n * np.mean(g * n, -1, keepdims=True)) / r, np.sum(dy * n, 0)


rng = np.random.default_rng(0)
x, weight = rng.normal(size=(8, 64)), rng.normal(size=64)
args = (x, weight, 1e-6)
print(refnet.check_op(rmsnorm, "rmsnorm", args, backward=backward, dtype="float32", wrt=["x"]))

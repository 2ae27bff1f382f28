"""Find the bug in a fused backward pass

An RMSNorm whose backward pass leaves out ε. Ordinary inputs hide that in float32, but `check_op`
also tries tiny ones, and says where the gradient fails.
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

"""How a network's outputs change with its inputs.

Backpropagation carries one loss backwards to many parameters. Here the inputs are few and the
outputs many, so the chain rule runs forwards, beside the values. `dv` stands for ∂v/∂x and `ddv`
for ∂²v/∂x∂x. Their last axis runs over units, so that `@ W` acts on them as it does on values.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from refnet._support.arrays import Array

if TYPE_CHECKING:
    from refnet.nn.network import Network


def jacobian(net: Network, x: Array) -> Array:
    """Through each layer, dz = dh W and then dh = σ′(z) dz. At the start h = x, so dh = I."""
    layers, z, _ = net.forward(x)
    dh = np.eye(x.shape[1], dtype=x.dtype)[:, None, :]  # (inputs, samples, units)
    for i, f in enumerate(layers):
        dh = f.grad(z[i]) * (dh @ net.params[f"W{i}"])
    return dh.transpose(1, 2, 0)


def hessian(net: Network, x: Array) -> Array:
    """The product rule on dh = σ′(z) dz gives ddh = σ″(z) dz dzᵀ + σ′(z) ddz."""
    layers, z, _ = net.forward(x)
    inputs = x.shape[1]
    dh = np.eye(inputs, dtype=x.dtype)[:, None, :]
    ddh = np.zeros((inputs, inputs, 1, inputs), x.dtype)  # (inputs, inputs, samples, units)
    for i, f in enumerate(layers):
        dz, ddz = dh @ net.params[f"W{i}"], ddh @ net.params[f"W{i}"]
        slope = f.grad(z[i])
        dh = slope * dz
        ddh = f.grad2(z[i]) * (dz[:, None] * dz[None, :]) + slope * ddz
    return ddh.transpose(2, 3, 0, 1)

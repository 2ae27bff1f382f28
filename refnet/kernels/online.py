"""The gradient of the squared error on a single sample, as the barycentric paper trains.

One sample cannot fill a vector, so here a row holds a whole layer, with the units along it.
As in `blocks.py`, θ has been folded into the weights `w`.
"""

from numpy import uintp  # an unsigned index spares Numba the test for a negative one

from refnet._support.arrays import Array
from refnet.kernels.blocks import Block, Span, shape_of
from refnet.kernels.compiler import inline
from refnet.kernels.packing import ABSENT
from refnet.kernels.rows import activate_row


@inline
def gradient(layers: Array, w: Array, grads: Array, block: Block, span: Span) -> float:
    """As `blocks.gradient`."""
    h, sample, depth = block.values, span.columns[:, span.start], len(layers)
    for i in range(layers[0].inputs):
        h[0, i] = sample[i]
    for n in range(depth):
        layer, z = layers[n], h[n + 1]
        for j in range(layer.units):
            total = w[layer.b + j]
            for i in range(layer.inputs):
                total += h[n, i] * w[uintp(layer.W + i * layer.units + j)]
            z[j] = total
        if layer.function != ABSENT:
            slope, shape = block.slopes[n], shape_of(layer, w, 0)
            activate_row(layer.function, z, z, slope, slope, layer.units, 1, 0, shape)

    loss = 0.0
    for k in range(layers[depth - 1].units):
        residual = h[depth, k] - sample[layers[0].inputs + k]
        loss += span.scale * (residual * residual)
        block.upstream[depth, k] = 2 * span.scale * residual

    for n in range(depth - 1, -1, -1):
        layer, dz = layers[n], block.upstream[n + 1]
        for j in range(layer.units):
            if layer.function != ABSENT:
                dz[j] *= block.slopes[n, j]
            grads[layer.b + j] = dz[j]
        for i in range(layer.inputs):
            dh = 0.0
            for j in range(layer.units):
                weight = uintp(layer.W + i * layer.units + j)
                grads[weight] = h[n, i] * dz[j]
                dh += w[weight] * dz[j]
            block.upstream[n, i] = dh
    return loss

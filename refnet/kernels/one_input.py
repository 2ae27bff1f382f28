"""The gradient of a 1-N-1 network on samples sorted by x: the papers' regressions and the QBNN.

Sorted, the samples that a bell reaches are one run, its *window*, and the rest can be skipped.
As in `blocks.py`, θ has been folded into the weights `w`.
"""

from refnet._support.arrays import Array
from refnet.kernels.blocks import Block, Span, dot, shape_of
from refnet.kernels.compiler import inline
from refnet.kernels.losses import squared_error
from refnet.kernels.packing import ABSENT
from refnet.kernels.rows import activate_row
from refnet.kernels.simd import full, lanes, load, store, total
from refnet.nn.network import Network

WIDTH = 1024  # samples in a block


def suits(net: Network) -> bool:
    is_linear = [f.name == "linear" for f in net.activations]
    return is_linear == [False, True] and net.sizes[::2] == (1, 1)


@inline
def _window(x: Array, count: int, scale: float, shift: float, reach: float) -> tuple[int, int]:
    """The start and stop, in whole vectors, of the samples with |scale·x + shift| < reach."""
    centre, radius, step = -shift / scale, abs(reach / scale), lanes(x)
    start, stop = 0, -(-count // step) * step
    while start < stop and x[min(start + step, count) - 1] < centre - radius:
        start += step
    while start < stop and x[stop - step] > centre + radius:
        stop -= step
    return start, stop


@inline
def gradient(layers: Array, w: Array, grads: Array, block: Block, span: Span) -> float:
    """As `blocks.gradient`, for the mean squared error."""
    hidden, last, count = layers[0], layers[1], span.size
    x, targets = span.columns[0][span.start :], span.columns[1:, span.start :]
    output, r = block.values[last.row], block.upstream[0]

    for s in range(0, count, lanes(x)):
        store(output, s, w[last.b])
    for j in range(hidden.units):
        weight, bias, outgoing = w[hidden.W + j], w[hidden.b + j], w[last.W + j]
        start, stop = _window(x, count, float(weight), float(bias), hidden.reach)
        block.windows[j, 0], block.windows[j, 1] = start, stop
        # A unit's rows hold its window alone, from their beginning.
        value, slope, q_slope = block.values[1 + j], block.slopes[1 + j], block.q_slopes[1 + j]
        size, shape = stop - start, shape_of(hidden, w, j)
        activate_row(hidden.function, x[start:], value, slope, q_slope, size, weight, bias, shape)
        for s in range(0, size, lanes(x)):
            store(output, start + s, load(output, start + s) + outgoing * load(value, s))

    outputs = block.values[last.row : last.row + 1]
    loss = squared_error(outputs, targets, block.upstream, count, span.scale)

    # With r = ∂loss/∂output, the sums Σ r·σ, Σ r·σ′ and Σ r·σ′·x give a unit's three gradients.
    for j in range(hidden.units):
        start, size = block.windows[j, 0], block.windows[j, 1] - block.windows[j, 0]
        value, slope, outgoing = block.values[1 + j], block.slopes[1 + j], w[last.W + j]
        with_value = with_slope = with_slope_and_x = full(x, 0)
        for s in range(0, size, lanes(x)):
            delta = load(r, start + s) * load(slope, s)
            with_value += load(r, start + s) * load(value, s)
            with_slope += delta
            with_slope_and_x += delta * load(x, start + s)
        grads[last.W + j] += total(with_value)
        grads[hidden.b + j] += outgoing * total(with_slope)
        grads[hidden.W + j] += outgoing * total(with_slope_and_x)
        if hidden.q != ABSENT:
            grads[hidden.q + j] += outgoing * dot(r[start:], block.q_slopes[1 + j], size)
    residuals = full(r, 0)
    for s in range(0, count, lanes(r)):
        residuals += load(r, s)
    grads[last.b] += total(residuals)
    return loss

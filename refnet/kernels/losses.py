"""The losses on arrays of (outputs, samples), of which the first `count` samples are real."""

from refnet._support.arrays import Array
from refnet.kernels.compiler import inline
from refnet.kernels.elementary import decay, log
from refnet.kernels.simd import (
    Vector,
    at_least,
    full,
    lane_numbers,
    lanes,
    load,
    store,
    total,
    where,
)


@inline
def _real(vector: Vector, remaining: int) -> Vector:
    """Zero the lanes past the last sample."""
    return where(lane_numbers(vector) < remaining, vector, 0)


@inline
def squared_error(outputs: Array, targets: Array, out: Array, count: int, scale: float) -> float:
    """Return scale·Σ residual², and put its gradient in `out`."""
    squares = full(outputs, 0)
    for k in range(len(outputs)):
        for s in range(0, count, lanes(outputs)):
            residual = _real(load(outputs[k], s) - load(targets[k], s), count - s)
            squares += residual * residual
            store(out[k], s, 2 * scale * residual)
    return scale * total(squares)


@inline
def cross_entropy(logits: Array, one_hot: Array, out: Array, count: int, scale: float) -> float:
    """Return scale·Σ −ln softmax[label], and put its gradient in `out`."""
    losses = full(logits, 0)
    for s in range(0, count, lanes(logits)):
        largest = load(logits[0], s)
        for k in range(1, len(logits)):
            largest = at_least(load(logits[k], s), largest)
        normaliser, shortfall = full(logits, 0), full(logits, 0)
        for k in range(len(logits)):
            gap = largest - load(logits[k], s)
            store(out[k], s, decay(gap))
            normaliser += load(out[k], s)
            shortfall += gap * load(one_hot[k], s)
        losses += _real(log(normaliser) + shortfall, count - s)
        inverse = 1 / normaliser
        for k in range(len(logits)):
            gradient = scale * (load(out[k], s) * inverse - load(one_hot[k], s))
            store(out[k], s, _real(gradient, count - s))
    return scale * total(losses)

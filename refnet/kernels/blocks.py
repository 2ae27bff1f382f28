"""Forward and backward through a small network, for a block of samples that fits the cache.

Every input and unit has a row, with the samples along it, so each loop runs on whole vectors
however few units there are. There is no θ here: `small.py` has folded it into the weights `w`.
"""

from typing import Any, NamedTuple, TypeAlias

from numpy import uintp  # an unsigned index spares Numba the test for a negative one

from refnet.arrays import Array
from refnet.kernels.compiler import inline
from refnet.kernels.elementary import decay, log
from refnet.kernels.packing import ABSENT
from refnet.kernels.rows import activate_row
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

Layer: TypeAlias = Any  # a record of `packing.LAYER`


class Block(NamedTuple):
    """Arrays of (rows, samples)."""

    values: Array  # the inputs, each layer's units, then the targets
    slopes: Array  # σ′(z) going forward; the backward pass turns it into ∂loss/∂z
    q_slopes: Array
    upstream: Array  # ∂loss/∂value for the units of one layer


@inline
def _combine(out: Array, rows: Array, w: Array, stride: int, constant: float, count: int) -> None:
    """out = constant + Σᵢ w[i·stride]·rows[i]."""
    step, width = lanes(out), rows.shape[1]
    s = 0
    while s + step < count:  # two vectors at a time, for one fetch of each weight
        left = right = full(out, constant)
        for i in range(len(rows)):
            weight = w[uintp(i * stride)]
            left += weight * load(rows, i * width + s)
            right += weight * load(rows, i * width + s + step)
        store(out, s, left)
        store(out, s + step, right)
        s += 2 * step
    if s < count:
        last = full(out, constant)
        for i in range(len(rows)):
            last += w[uintp(i * stride)] * load(rows, i * width + s)
        store(out, s, last)


@inline
def _dot(a: Array, b: Array, count: int) -> float:
    products = full(a, 0)
    for s in range(0, count, lanes(a)):
        products += load(a, s) * load(b, s)
    return total(products)


@inline
def forward(layer: Layer, w: Array, params: Array, block: Block, count: int) -> None:
    inputs = block.values[layer.row - layer.inputs : layer.row]
    for j in range(layer.units):
        row = layer.row + j
        value = block.values[row]
        if layer.inputs == 1 and layer.function != ABSENT:
            z, scale, shift = inputs[0], float(w[layer.W + j]), float(w[layer.b + j])
        else:
            _combine(value, inputs, w[layer.W + j :], layer.units, w[layer.b + j], count)
            z, scale, shift = value, 1.0, 0.0
        if layer.function != ABSENT:
            first = layer.first if layer.q == ABSENT else params[layer.q + j]
            slope, q_slope = block.slopes[row], block.q_slopes[row]
            shape = (first, layer.second, layer.third)
            activate_row(layer.function, z, value, slope, q_slope, count, scale, shift, shape)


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


@inline
def backward(layer: Layer, w: Array, grads: Array, block: Block, count: int) -> None:
    """Add this layer's gradients to `grads`, and replace `upstream` by the previous layer's."""
    first_input = layer.row - layer.inputs
    for j in range(layer.units):
        dh, dz = block.upstream[j], block.slopes[layer.row + j]
        sums = full(dz, 0)
        for s in range(0, count, lanes(dz)):
            delta = load(dh, s) if layer.function == ABSENT else load(dh, s) * load(dz, s)
            store(dz, s, delta)
            sums += delta
        grads[layer.b + j] += total(sums)
        if layer.q != ABSENT:
            grads[layer.q + j] += _dot(dh, block.q_slopes[layer.row + j], count)
        for i in range(layer.inputs):
            gradient = _dot(dz, block.values[first_input + i], count)
            grads[uintp(layer.W + i * layer.units + j)] += gradient
    if first_input > 0:
        deltas = block.slopes[layer.row : layer.row + layer.units]
        for i in range(layer.inputs):
            _combine(block.upstream[i], deltas, w[layer.W + i * layer.units :], 1, 0, count)


@inline
def backward_one_input(layers: Array, w: Array, grads: Array, block: Block, count: int) -> None:
    """Both backward passes of a 1-N-1 network in one.

    With r = ∂loss/∂output, the three sums Σ r·σ, Σ r·σ′ and Σ r·σ′·x give a unit's gradients.
    """
    hidden, output = layers[0], layers[1]
    x, r = block.values[0], block.upstream[0]
    for j in range(hidden.units):
        value, slope = block.values[1 + j], block.slopes[1 + j]
        with_value = with_slope = with_slope_and_x = full(x, 0)
        for s in range(0, count, lanes(x)):
            delta = load(r, s) * load(slope, s)
            with_value += load(r, s) * load(value, s)
            with_slope += delta
            with_slope_and_x += delta * load(x, s)
        outgoing = w[output.W + j]
        grads[output.W + j] += total(with_value)
        grads[hidden.b + j] += outgoing * total(with_slope)
        grads[hidden.W + j] += outgoing * total(with_slope_and_x)
        if hidden.q != ABSENT:
            grads[hidden.q + j] += outgoing * _dot(r, block.q_slopes[1 + j], count)
    sums = full(r, 0)
    for s in range(0, count, lanes(r)):
        sums += load(r, s)
    grads[output.b] += total(sums)

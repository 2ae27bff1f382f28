"""Forward and backward through a small network, for a block of samples that fits the cache.

Every input and unit has a row, with the samples along it, so each loop runs on whole vectors
however few units there are. There is no θ here: `small.py` has folded it into the weights `w`.
"""

from typing import Any, NamedTuple, TypeAlias

from numpy import uintp  # an unsigned index spares Numba the test for a negative one

from refnet._support.arrays import Array
from refnet.kernels.compiler import inline
from refnet.kernels.losses import cross_entropy, squared_error
from refnet.kernels.packing import ABSENT
from refnet.kernels.plain import Shape
from refnet.kernels.rows import activate_row
from refnet.kernels.simd import (
    full,
    lanes,
    load,
    store,
    total,
)

Layer: TypeAlias = Any  # a record of `packing.LAYER`


class Block(NamedTuple):
    """Working space, as (rows, samples)."""

    windows: Array  # (units, 2), for `one_input.py`
    values: Array  # the inputs, each layer's units, then the targets
    slopes: Array  # σ′(z) going forward; the backward pass turns it into ∂loss/∂z
    q_slopes: Array
    upstream: Array  # ∂loss/∂value for the units of one layer


class Span(NamedTuple):
    """Some consecutive samples of a batch."""

    columns: Array  # a row for each input, then for each target (one-hot for cross-entropy)
    start: int
    size: int
    scale: float  # the loss is scale·Σ over the batch
    is_mse: bool


@inline
def _fetch(span: Span, inputs: int, values: Array) -> None:
    """Copy the inputs to the first rows of `values`, and the targets to the last."""
    for column in range(len(span.columns)):
        row = column if column < inputs else len(values) - len(span.columns) + column
        for s in range(0, span.size, lanes(values)):
            store(values[row], s, load(span.columns[column], span.start + s))


@inline
def gradient(layers: Array, w: Array, grads: Array, block: Block, span: Span) -> float:
    """Add the span's share of the batch's gradient to `grads`; return its share of the loss."""
    count, scale = span.size, span.scale
    _fetch(span, layers[0].inputs, block.values)
    for i in range(len(layers)):
        _forward(layers[i], w, block, count)
    last = layers[len(layers) - 1]
    end = last.row + last.units
    outputs, targets = block.values[last.row : end], block.values[end:]
    if span.is_mse:
        loss = squared_error(outputs, targets, block.upstream, count, scale)
    else:
        loss = cross_entropy(outputs, targets, block.upstream, count, scale)
    for i in range(len(layers) - 1, -1, -1):
        _backward(layers[i], w, grads, block, count)
    return loss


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
def dot(a: Array, b: Array, count: int) -> float:
    products = full(a, 0)
    for s in range(0, count, lanes(a)):
        products += load(a, s) * load(b, s)
    return total(products)


@inline
def _forward(layer: Layer, w: Array, block: Block, count: int) -> None:
    inputs = block.values[layer.row - layer.inputs : layer.row]
    for j in range(layer.units):
        row = layer.row + j
        value = block.values[row]
        _combine(value, inputs, w[layer.W + j :], layer.units, w[layer.b + j], count)
        if layer.function != ABSENT:
            slope, q_slope, shape = block.slopes[row], block.q_slopes[row], shape_of(layer, w, j)
            activate_row(layer.function, value, value, slope, q_slope, count, 1, 0, shape)


@inline
def shape_of(layer: Layer, w: Array, unit: int) -> Shape:
    return layer.first if layer.q == ABSENT else w[layer.q + unit], layer.second, layer.third


@inline
def _backward(layer: Layer, w: Array, grads: Array, block: Block, count: int) -> None:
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
            grads[layer.q + j] += dot(dh, block.q_slopes[layer.row + j], count)
        for i in range(layer.inputs):
            gradient = dot(dz, block.values[first_input + i], count)
            grads[uintp(layer.W + i * layer.units + j)] += gradient
    if first_input > 0:
        deltas = block.slopes[layer.row : layer.row + layer.units]
        for i in range(layer.inputs):
            _combine(block.upstream[i], deltas, w[layer.W + i * layer.units :], 1, 0, count)

"""The forward pass alone. It runs once, so BLAS does the products and no plan is made."""

from itertools import pairwise

import numpy as np

from refnet._support.arrays import Array
from refnet._support.threads import COMPILER_LOCK
from refnet.kernels.formulas.layers import fill_row, layer_formula
from refnet.kernels.simd.elementwise import Shape
from refnet.kernels.simd.machine import aligned_zeros, lane_count, round_up, row_length
from refnet.kernels.trainers.binding import Extent, bind
from refnet.kernels.trainers.layer import with_bias
from refnet.kernels.trainers.plan import Call, make_now
from refnet.nn.network import Network

_CHUNK = 128  # samples at a time, so that their sums stay in the cache
_SMALLEST_BLOCK = 16  # columns that are worth a product of their own


@np.errstate(all="ignore")
def predict(net: Network, x: Array) -> Array:
    size = min(len(x), _CHUNK)
    with COMPILER_LOCK:
        layers = _layers(net, size)
    matrices = [net.params[f"W{i}"] for i in range(len(layers))]
    blocks = [_diagonal_blocks(w) if len(x) > 4 * size else [np.s_[:, :]] for w in matrices]
    outputs = np.empty((len(x), net.sizes[-1]), x.dtype)
    for start in range(0, len(x), size):
        h = x[start : start + size]
        for (z, activation), weights, its_blocks in zip(layers, matrices, blocks, strict=True):
            for rows, columns in its_blocks:
                np.matmul(h[:, rows], weights[rows, columns], out=z[: len(h), columns])
            make_now(activation)
            h = z[: len(h)]
        outputs[start : start + size] = h
    return outputs


def _diagonal_blocks(weights: Array) -> list[tuple[slice, slice]]:
    """Blocks that hold every non-zero entry. An average of networks has one for each member."""
    is_used = weights != 0
    stops = np.maximum.accumulate(len(weights) - is_used[::-1].argmax(axis=0))
    starts = np.minimum.accumulate(is_used.argmax(axis=0)[::-1])[::-1]
    cuts = [0]
    for cut in np.flatnonzero(stops[:-1] <= starts[1:]) + 1:
        if cut - cuts[-1] >= _SMALLEST_BLOCK:
            cuts.append(int(cut))
    return [np.s_[starts[a] : stops[b - 1], a:b] for a, b in pairwise([*cuts, len(stops)])]


def _layers(net: Network, size: int) -> list[tuple[Array, list[Call]]]:
    """For each layer, room for the sums of so many samples, and the calls that activate them."""
    dtype, layers = net.dtype, []
    for i, units in enumerate(net.sizes[1:]):
        formula, lanes = layer_formula(net, i, derivatives=False), lane_count(dtype)
        names, width = ("bias", *formula.symbols), round_up(units, lanes)
        z = aligned_zeros((size, row_length(width, dtype)), dtype)
        arrays = dict(zip(names, np.zeros((len(names), width), dtype), strict=True))
        arrays["bias"][:units] = net.params.get(f"b{i}", 0)
        for name in formula.symbols:
            fill_row(arrays[name], net, i, name)
        shape = Shape(dtype, ("value",), fixed=names, is_precise=formula.is_precise)
        extent = Extent(width // lanes, [0, size], z.strides[0])
        calls = bind(with_bias(formula.program), shape, arrays | {"value": z}, extent)
        layers.append((z[:, :units], calls))
    return layers

"""The forward pass alone. It runs once, so BLAS does the products and no plan is made."""

import numpy as np

from refnet._support.arrays import Array
from refnet._support.threads import COMPILER_LOCK
from refnet.kernels.formulas.layers import fill_row, layer_formula
from refnet.kernels.simd.elementwise import Shape
from refnet.kernels.simd.machine import lane_count, round_up
from refnet.kernels.trainers.binding import Extent, bind
from refnet.kernels.trainers.layered import with_bias
from refnet.kernels.trainers.plan import Call, make_now
from refnet.nn.network import Network

_CHUNK = 1024  # samples at a time, so that memory does not grow with them


@np.errstate(all="ignore")
def predict(net: Network, x: Array) -> Array:
    size = min(len(x), _CHUNK)
    with COMPILER_LOCK:
        layers = _layers(net, size)
    outputs = np.empty((len(x), net.sizes[-1]), x.dtype)
    for start in range(0, len(x), size):
        h = x[start : start + size]
        for i, (z, activation) in enumerate(layers):
            h = np.matmul(h, net.params[f"W{i}"], out=z[: len(h)])
            make_now(activation)
        outputs[start : start + size] = h
    return outputs


def _layers(net: Network, size: int) -> list[tuple[Array, list[Call]]]:
    """For each layer, room for the sums of so many samples, and the calls that activate them."""
    dtype, layers = net.dtype, []
    for i, units in enumerate(net.sizes[1:]):
        formula, lanes = layer_formula(net, i, derivatives=False), lane_count(dtype)
        names, z = ("bias", *formula.symbols), np.zeros((size, round_up(units, lanes)), dtype)
        arrays = dict(zip(names, np.zeros((len(names), z.shape[1]), dtype), strict=True))
        arrays["bias"][:units] = net.params.get(f"b{i}", 0)
        for name in formula.symbols:
            fill_row(arrays[name], net, i, name)
        shape = Shape(dtype, ("value",), fixed=names, is_precise=formula.is_precise)
        extent = Extent(z.shape[1] // lanes, [0, size], z.strides[0])
        layers.append(
            (z[:, :units], bind(with_bias(formula.program), shape, arrays | {"value": z}, extent))
        )
    return layers

"""Trying a traced activation out before it is trusted, and finding the precision that it needs.

NumPy evaluates every activation in float64. A formula such as ln(1 + eˣ) may rely on that, and
overflow or cancel in float32; the kernels then compute it in float64 too.
"""

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import Activation, Bell
from refnet.kernels.formulas.layers import LayerFormula, layer_formula
from refnet.kernels.simd.elementwise import Shape
from refnet.kernels.simd.machine import DOUBLE, DType, aligned_zeros, lane_count
from refnet.kernels.trainers.binding import Extent, bind
from refnet.kernels.trainers.plan import make_now
from refnet.nn.network import Network
from refnet.tracing.tracer import Program, Untraceable

# From −1,500 to 1,500, closest near 0, and clear of the round numbers where kinks lie.
_POINTS = np.sinh(np.linspace(-8, 8, 512) + 0.001 * np.pi).astype(np.float32).astype(float)
_TOLERANCE = 1e-5  # of the peak; a parameter's derivative sums larger terms, and gets 30 times it

_needs_float64: dict[tuple[Program, DType], bool] = {}


def compiled_formula(net: Network, i: int, derivatives: bool = True) -> LayerFormula:
    """Layer i's formula with its precision settled. Raises `Untraceable`, naming the activation."""
    try:
        layer, f = layer_formula(net, i, derivatives)
        if layer.is_tested:
            return layer
        if (key := (layer.program, net.dtype)) not in _needs_float64:
            _needs_float64[key] = _probe(layer, f, net.dtype)
    except Untraceable as error:
        name = net.activations[i].name
        raise Untraceable(f"the activation {name}, as it uses {error}") from None
    return layer._replace(is_precise=_needs_float64[key])


def evaluated(layer: LayerFormula, f: Activation, x: Array) -> Array:
    """(quantities, samples): the compiled formula at `x`, with the parameters of `f`."""
    lanes = lane_count(x.dtype)
    rows, names = -(-len(x) // lanes), layer.quantities
    streams = aligned_zeros((1 + len(names), rows * lanes), x.dtype)
    streams[0, : len(x)] = x
    arrays = {s: np.full(lanes, f.params[s.removeprefix("self.")], x.dtype) for s in layer.symbols}
    arrays |= dict(zip(("x", *names), streams, strict=True))
    shape = Shape(x.dtype, names, fixed=layer.symbols, is_precise=layer.is_precise)
    make_now(bind(layer.program, shape, arrays, Extent(1, [0, rows])))
    return streams[1:, : len(x)]


@np.errstate(all="ignore")
def _probe(layer: LayerFormula, f: Activation, dtype: DType) -> bool:
    x = (_POINTS * f.theta if isinstance(f, Bell) else _POINTS).astype(dtype)
    wrt = ["x", *(quantity[2:] for quantity in layer.quantities[2:])][: len(layer.quantities) - 1]
    exact = np.array([f(x.astype(float)), *(f.grad(x.astype(float), name) for name in wrt)])
    judged = np.isfinite(exact.astype(dtype))
    peaks = np.abs(np.where(judged, exact, 0)[:, np.abs(_POINTS) < 3]).max(axis=1, keepdims=True)
    bounds = _TOLERANCE * np.maximum(peaks, np.abs(exact)) + 1e-9
    bounds[2:] *= 30
    for is_precise in (False,) if dtype == DOUBLE else (False, True):
        is_off = judged & ~(
            np.abs(evaluated(layer._replace(is_precise=is_precise), f, x) - exact) <= bounds
        )
        if not is_off.any():
            return is_precise
    quantity, point = np.argwhere(is_off)[0]
    raise Untraceable(
        f"something that tracing misses: the recorded {layer.quantities[quantity]} differs from "
        f"its own at x = {x[point]:.3g}"
    )

"""Vectors: a few numbers that the processor works on at once, for use inside kernels.

A vector has + − * /, `abs` and the comparisons, like a short NumPy array. A plain number that
meets one takes its precision, so the same source serves float32 and float64. This is what keeps
the loops vectorised: left to itself, Numba gives up at the first `math.exp`.

The functions with `...` for a body exist only in compiled code; their decorator says what
they become.
"""

# mypy: disable-error-code="empty-body"

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from refnet._support.arrays import Array
from refnet.kernels.compiler import inline
from refnet.kernels.lowering import VECTOR_BYTES, Emitter, VectorType, primitive

Vector: TypeAlias = Any
Mask: TypeAlias = Any


def lane_count(dtype: np.dtype[Any]) -> int:
    return int(VECTOR_BYTES // dtype.itemsize)


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def aligned_empty(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """An array that starts on a cache line, so that no vector straddles two."""
    raw = np.empty(math.prod(shape) * dtype.itemsize + 64, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % 64)


def aligned_zeros(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    array = aligned_empty(shape, dtype)
    array.fill(0)
    return array


@primitive(lambda array: types.intp, lambda e: ir.IntType(64)(VectorType(e.types[0].dtype).lanes))
def lanes(array: Array) -> int:
    """How many elements of `array` make one vector."""


@primitive(
    lambda array, index: VectorType(array.dtype),
    lambda e: e.builder.load(e.vector_pointer(), align=4),
)
def load(array: Array, index: int) -> Vector:
    """The vector that starts `index` elements into a contiguous array, counted as if flat."""


def _store(e: Emitter) -> Any:
    e.builder.store(e.vector(2, VectorType(e.types[0].dtype)), e.vector_pointer(), align=4)
    return e.context.get_dummy_value()


@primitive(lambda array, index, vector: types.none, _store)
def store(array: Array, index: int, vector: Vector) -> None:
    """The reverse of `load`."""


@primitive(
    lambda like, number: like if isinstance(like, VectorType) else VectorType(like.dtype),
    lambda e: e.vector(1),
)
def full(like: Array | Vector, number: float) -> Vector:
    """`number` in every lane, at the precision of `like`."""


@primitive(
    lambda mask, yes, no: mask.vector,
    lambda e: e.builder.select(e.args[0], e.vector(1), e.vector(2)),
)
def where(mask: Mask, yes: Vector, no: Vector) -> Vector:
    """As `np.where`."""


def _any_lane(e: Emitter) -> Any:
    bits = e.builder.bitcast(e.args[0], ir.IntType(e.types[0].lanes))
    return e.builder.icmp_unsigned("!=", bits, bits.type(0))


@primitive(lambda mask: types.boolean, _any_lane)
def any_lane(mask: Mask) -> bool:
    """As `np.any`."""


def _total(e: Emitter) -> Any:
    vector, half = e.args[0], e.types[0].lanes // 2
    while half:
        low, high = list(range(half)), list(range(half, 2 * half))
        vector, half = e.builder.fadd(e.shuffle(vector, low), e.shuffle(vector, high)), half // 2
    return e.builder.extract_element(vector, ir.IntType(32)(0))


@primitive(lambda vector: vector.dtype, _total)
def total(vector: Vector) -> float:
    """The sum of the lanes."""


@primitive(
    lambda like: like,
    lambda e: ir.Constant(e.args[0].type, [float(lane) for lane in range(e.result.lanes)]),
)
def lane_numbers(like: Vector) -> Vector:
    """0, 1, 2, ..."""


@primitive(lambda x: x, lambda e: e.llvm("sqrt", e.args[0]))
def sqrt(x: Vector) -> Vector:
    """As `np.sqrt`."""


@primitive(
    lambda like, single, double: types.unliteral(single if like.dtype.bitwidth == 32 else double),
    lambda e: e.args[1 if e.types[0].dtype.bitwidth == 32 else 2],
)
def by_precision(like: Array | Vector, single: Any, double: Any) -> Any:
    """`single` if `like` is float32 and `double` if it is float64, settled while compiling."""


def _convert(e: Emitter) -> Any:
    wider = e.result.dtype.bitwidth > e.types[0].dtype.bitwidth
    convert = e.builder.fpext if wider else e.builder.fptrunc
    return convert(e.args[0], e.context.get_value_type(e.result))


@primitive(lambda x: VectorType(types.float64, x.lanes), _convert)
def to_double(x: Vector) -> Vector:
    """The same lanes in float64."""


@primitive(lambda x, like: like, _convert)
def rounded_like(x: Vector, like: Vector) -> Vector:
    """The reverse of `to_double`."""


def _horner(e: Emitter) -> Any:
    coefficients = cgutils.unpack_tuple(e.builder, e.args[1])
    value, *lower = (e.repeat(c, types.float64, e.result) for c in reversed(coefficients))
    for coefficient in lower:
        value = e.llvm("fmuladd", value, e.args[0], coefficient)
    return value


@primitive(lambda x, coefficients: x, _horner)
def polynomial(x: Vector, coefficients: tuple[float, ...]) -> Vector:
    """c₀ + c₁x + c₂x² + ... by Horner's rule, with no loop left."""


def _on_bits(operation: Callable[[Any, Any, Any], Any]) -> Callable[[Emitter], Any]:
    def emit(e: Emitter) -> Any:
        integers = VectorType(types.Integer.from_bitwidth(e.result.dtype.bitwidth), e.result.lanes)
        bits = e.builder.bitcast(e.args[0], e.context.get_value_type(integers))
        changed = operation(e.builder, bits, e.vector(1, integers))
        return e.builder.bitcast(changed, e.args[0].type)

    return emit


@primitive(lambda x, places: x, _on_bits(ir.IRBuilder.shl))
def bits_left(x: Vector, places: int) -> Vector:
    """The float whose bits are those of `x` shifted left."""


@primitive(lambda x, places: x, _on_bits(ir.IRBuilder.lshr))
def bits_right(x: Vector, places: int) -> Vector:
    """The float whose bits are those of `x` shifted right."""


@primitive(lambda x, pattern: x, _on_bits(ir.IRBuilder.or_))
def bits_or(x: Vector, pattern: int) -> Vector:
    """`x` with the bits of `pattern` set."""


@inline
def at_most(x: Vector, bound: Vector) -> Vector:
    """min(x, bound). NaN stays NaN, so that divergence is seen."""
    return where(x > bound, bound, x)


@inline
def at_least(x: Vector, bound: Vector) -> Vector:
    """max(x, bound). NaN stays NaN."""
    return where(x < bound, bound, x)

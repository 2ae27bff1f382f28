"""Giving a traced program its arrays, which makes it calls of a plan."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from refnet._support.arrays import Array
from refnet.kernels.simd.elementwise import Loop, Shape, elementwise
from refnet.kernels.simd.machine import DOUBLE, REGISTER_BYTES, aligned_zeros, lane_count
from refnet.kernels.trainers.plan import BLOCK, Call, Private
from refnet.tracing.tracer import Program

_ONE_ROW = np.array([0, 1])


class Extent(NamedTuple):
    """The columns and rows that a loop covers.

    Columns lie side by side, a register apart. In a flat loop they are instead the entries along
    the first axis of the arrays that `per_column` names, and all share the other arrays.
    """

    columns: int
    span: Any  # a first row and a stop, or an array of one such pair for each column
    row_stride: int = REGISTER_BYTES
    per_column: Collection[str] = ()
    start: Any = _ONE_ROW  # of the block, for streams that hold all samples


def bind(
    program: Program,
    shape: Shape,
    arrays: Mapping[str, Any],
    extent: Extent,
    when: int = BLOCK,
    shared: dict[Loop, Array] | None = None,
) -> list[Call]:
    """The call that computes what is fixed, if there is anything, and the call of the loop.

    Loops with the same fixed arrays may pass one dictionary as `shared`, to compute them once.
    """
    lanes, calls = lane_count(shape.dtype), []
    compiled = elementwise(
        program, shape._replace(is_one_column=shape.is_flat and extent.columns == 1)
    )
    if prelude := compiled.prelude:
        shared = {} if shared is None else shared
        registers = -(-extent.columns // lanes) if shape.is_flat else extent.columns
        if is_new := prelude not in shared:
            size = len(compiled.hoisted), registers * lanes
            shared[prelude] = aligned_zeros(size, DOUBLE if shape.is_precise else shape.dtype)
        arrays = {**arrays, **dict(zip(compiled.hoisted, shared[prelude], strict=True))}
        extent = extent._replace(per_column={*extent.per_column, *compiled.hoisted})
        if is_new:
            calls.append(_call(prelude, arrays, Extent(registers, _ONE_ROW), False, lanes, when))
    return [*calls, _call(compiled.body, arrays, extent, shape.is_flat, lanes, when)]


def _call(
    loop: Loop, arrays: Mapping[str, Any], extent: Extent, is_flat: bool, lanes: int, when: int
) -> Call:
    table: list[Any] = []
    for name in loop.operands:
        array = arrays[name]
        if is_flat:
            table += array, array.strides[0] if name in extent.per_column else 0
        else:
            table += array, lanes * (array.array if type(array) is Private else array).itemsize
    columns, span, row_stride, _, start = extent
    span_stride = span.strides[0] if isinstance(span, np.ndarray) and span.ndim == 2 else 0
    return Call(loop.routine, (table, columns, row_stride, span, span_stride, start), when)

"""Bringing a block of shuffled samples together, dense or without its zeros."""

from typing import Any, NamedTuple

import numpy as np

from refnet._support.arrays import Array
from refnet.kernels.simd.assembly import Code, Routine, scalar_type
from refnet.kernels.simd.cache import cached
from refnet.kernels.simd.compiler import Integers, Numbers, routine
from refnet.kernels.simd.machine import DOUBLE, DType, lane_count
from refnet.kernels.simd.primitives import draw, pointer_like
from refnet.kernels.trainers.plan import (
    BATCH_SIZE,
    COUNT,
    DRAW,
    GENERATOR,
    INPUTS,
    ORDER,
    SAMPLES,
    START,
    TARGETS,
    WEIGHTS,
    Call,
    Plan,
    Task,
)
from refnet.nn.descent import Samples


def point_at(plan: Plan, samples: Samples) -> None:
    """Make the calls below read these samples."""
    x, y, weights = samples
    weights = np.ones(len(x), x.dtype) if weights is None else weights
    plan.samples, order = len(x), np.arange(len(x), dtype=np.int64)
    plan.point_at({INPUTS: x, TARGETS: y, WEIGHTS: weights, ORDER: order})


def shuffle(plan: Plan) -> Call:
    return Call(_shuffle(DOUBLE), (plan.now,))


@routine
def _shuffle(now: Integers) -> None:
    """At the start of an epoch, the very order of `rng.permutation`: Fisher and Yates's shuffle.

    Each j ≤ i is drawn by rejection. NumPy branches on that, and spends most of its time on the
    branches that it mispredicts. Here a rejected draw swaps an entry with itself.
    """
    function, state, order = now[DRAW], now[GENERATOR], pointer_like(now, now[ORDER])
    if now[START] or not function:
        return
    i, mask = now[SAMPLES] - 1, 0
    for j in range(i + 1):
        order[j] = j
    while mask < i:
        mask = 2 * mask + 1
    while mask:
        while i > mask >> 1:
            drawn = draw(function, state) & mask
            j = drawn ^ ((drawn ^ i) & ((i - drawn) >> 63))  # the lesser of the two
            order[i], order[j] = order[j], order[i]
            i -= drawn <= i
        mask >>= 1


def _for_each_thread(plan: Plan, copying: Routine, *arguments: Any) -> list[Task]:
    """The rows come from slow memory, so of n threads each copies every n-th."""
    return [[Call(copying, (plan.now, t, plan.threads, *arguments))] for t in range(plan.threads)]


def fetch(plan: Plan, block: Array, inputs: int) -> list[Task]:
    lanes = min(lane_count(block.dtype), 1 << (inputs.bit_length() - 1))
    copying = _copy_inputs(block.dtype, lanes, min(-(-inputs // lanes), 5))
    return _for_each_thread(plan, copying, block, block.strides[0], inputs * block.itemsize)


@cached
def _copy_inputs(dtype: DType, lanes: int, vectors: int) -> Code:
    """Rows of up to four vectors, or else in a loop. The last overlaps, to end with the row."""
    code = Code(6, dtype, lanes)
    now, first, every, block, stride, length = code.arguments
    x, order, start, count = (code.read(now + 8 * i) for i in (INPUTS, ORDER, START, COUNT))
    step = lanes * dtype.itemsize
    with code.loop(first, count, every) as s:
        source, row = x + code.read(order + (start + s) * 8) * length, block + s * stride
        if vectors > 4:
            with code.loop(0, length - step, step) as k:
                code.store(row + k, code.load(source + k))
        else:
            for i in range(vectors - 1):
                code.store(row + i * step, code.load(source + i * step))
        code.store(row + length - step, code.load(source + length - step))
    return code


def fetch_targets(plan: Plan, targets: Array, shares: Array) -> Call:
    """Also each entry's share of the batch's mean loss, which is 0 past the last sample."""
    arguments = plan.now, targets, shares, *targets.shape, *targets.strides
    return Call(_copy_targets(targets.dtype), arguments)


@cached
def _copy_targets(dtype: DType) -> Code:
    code, size = Code(7, dtype, lanes=1), dtype.itemsize
    now, targets, shares, rows, columns, row_stride, column_stride = code.arguments
    y, weights, order, start, count, batch_size = (
        code.read(now + 8 * i) for i in (TARGETS, WEIGHTS, ORDER, START, COUNT, BATCH_SIZE)
    )
    entries = code.repeated(code.emit("sitofp", batch_size * columns, scalar_type(dtype)), 1)
    share = code.constant(1) / entries
    with code.loop(0, columns) as k:
        with code.loop(0, count) as s:
            row = code.read(order + (start + s) * 8) * size
            place = s * row_stride + k * column_stride
            code.store(targets + place, code.load(y + row * columns + k * size))
            code.store(shares + place, share * code.load(weights + row))
        with code.loop(count, rows) as s:
            code.store(shares + s * row_stride + k * column_stride, code.constant(0))
    return code


class Sparse(NamedTuple):
    """Row r of the matrix has the first `counts[r]` of `values[r]`, in those `columns[r]`."""

    counts: Array
    columns: Array
    values: Array


def _empty(rows: int, columns: int, dtype: DType) -> Sparse:
    shape = rows, _capacity(columns)
    return Sparse(np.zeros(rows, np.int64), np.empty(shape, np.int64), np.empty(shape, dtype))


def _capacity(columns: int) -> int:
    """One entry is written past the last that is kept. Odd lengths spread over the cache."""
    return (columns + 1) | 1


def fetch_sparse(plan: Plan, inputs: int, dtype: DType) -> tuple[Sparse, list[Task], Sparse, Call]:
    """A block's inputs and the tasks that fill them, then their transpose and its call."""
    rows, columns = _empty(plan.block_size, inputs, dtype), _empty(inputs, plan.block_size, dtype)
    shared = inputs, *rows, rows.values.shape[1]
    transpose = Call(_transpose(dtype), (plan.now, *shared, *columns, columns.values.shape[1]))
    return rows, _for_each_thread(plan, _compress(dtype), *shared), columns, transpose


@routine
def _compress(
    now: Integers,
    first: int,
    every: int,
    inputs: int,
    counts: Integers,
    columns: Integers,
    values: Numbers,
    capacity: int,
) -> None:
    x, rows = pointer_like(values, now[INPUTS]), pointer_like(now, now[ORDER] + 8 * now[START])
    for s in range(first, now[COUNT], every):
        start, place = rows[s] * inputs, s * capacity
        for column in range(inputs):
            # Always written and only sometimes kept: a branch here could not be predicted.
            value = x[start + column]
            columns[place], values[place] = column, value
            place += value != 0
        counts[s] = place - s * capacity


@routine
def _transpose(
    now: Integers,
    inputs: int,
    counts: Integers,
    columns: Integers,
    values: Numbers,
    capacity: int,
    new_counts: Integers,
    new_columns: Integers,
    new_values: Numbers,
    new_capacity: int,
) -> None:
    for column in range(inputs):
        new_counts[column] = 0
    for s in range(now[COUNT]):
        for entry in range(s * capacity, s * capacity + counts[s]):
            column = columns[entry]
            place = column * new_capacity + new_counts[column]
            new_columns[place], new_values[place] = s, values[entry]
            new_counts[column] += 1

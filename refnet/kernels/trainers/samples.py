"""Bringing a block of shuffled samples together, dense or without its zeros."""

from typing import NamedTuple

import numpy as np

from refnet._support.arrays import Array
from refnet.kernels.simd.compiler import Integers, Numbers, inline, routine
from refnet.kernels.simd.machine import DType
from refnet.kernels.trainers.intrinsics import integers_at
from refnet.kernels.trainers.plan import COUNT, ORDER, START, Call, Plan


@inline
def row_of(now: Integers, s: int) -> int:
    """Where in the data the block's sample s is."""
    return integers_at(now[ORDER])[now[START] + s] if now[ORDER] else now[START] + s


def fetch(plan: Plan, data: Array, block: Array) -> Call:
    return Call(_copy(data.dtype), (plan.now, data, data.shape[1], block, block.shape[1], 0))


def deliver(plan: Plan, data: Array, block: Array) -> Call:
    """The reverse of `fetch`."""
    return Call(_copy(data.dtype), (plan.now, data, data.shape[1], block, block.shape[1], 1))


@routine
def _copy(now: Integers, data: Numbers, width: int, block: Numbers, stride: int, back: int) -> None:
    source, target = (block, data) if back else (data, block)
    for s in range(now[COUNT]):
        places = row_of(now, s) * width, s * stride
        start, to = places[back], places[1 - back]
        for k in range(width):
            target[to + k] = source[start + k]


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


def fetch_sparse(plan: Plan, x: Array, size: int) -> tuple[Sparse, Call, Sparse, Call]:
    """A block's inputs and the call that fills them, then the same for their transpose."""
    rows, columns = _empty(size, x.shape[1], x.dtype), _empty(x.shape[1], size, x.dtype)
    shared = plan.now, x.shape[1], *rows, rows.values.shape[1]
    transpose = Call(_transpose(x.dtype), (*shared, *columns, columns.values.shape[1]))
    return rows, Call(_compress(x.dtype), (*shared, x)), columns, transpose


@routine
def _compress(
    now: Integers,
    inputs: int,
    counts: Integers,
    columns: Integers,
    values: Numbers,
    capacity: int,
    x: Numbers,
) -> None:
    for s in range(now[COUNT]):
        start, place = row_of(now, s) * inputs, s * capacity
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

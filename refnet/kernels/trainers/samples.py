"""Bringing a block of shuffled samples together, dense or without its zeros."""

from typing import NamedTuple

import numpy as np

from refnet._support.arrays import Array
from refnet.kernels.simd.compiler import Integers, Numbers, inline, routine
from refnet.kernels.simd.machine import DType
from refnet.kernels.trainers.intrinsics import pointer_like
from refnet.kernels.trainers.plan import (
    BATCH_SIZE,
    COUNT,
    INPUTS,
    ORDER,
    START,
    TARGETS,
    WEIGHTS,
    Call,
    Plan,
)
from refnet.nn.descent import Samples


@inline
def row_of(now: Integers, s: int) -> int:
    """Where in the data the block's sample s is."""
    return pointer_like(now, now[ORDER])[now[START] + s] if now[ORDER] else now[START] + s


def point_at(plan: Plan, samples: Samples) -> None:
    """Make the calls below read these samples."""
    x, y, weights = samples
    plan.samples = len(x)
    plan.data = {INPUTS: x, TARGETS: y, WEIGHTS: weights}


def fetch(plan: Plan, block: Array, inputs: int) -> Call:
    return Call(_copy_inputs(block.dtype), (plan.now, block, block.shape[1], inputs))


@routine
def _copy_inputs(now: Integers, block: Numbers, stride: int, inputs: int) -> None:
    x = pointer_like(block, now[INPUTS])
    for s in range(now[COUNT]):
        start = row_of(now, s) * inputs
        for k in range(inputs):
            block[s * stride + k] = x[start + k]


def fetch_targets(plan: Plan, targets: Array, shares: Array, columns: int, rows: int = 0) -> Call:
    """Also each entry's share of the batch's mean loss: 0 from the last sample up to `rows`."""
    stride = targets.strides[0] // targets.itemsize
    return Call(_copy_targets(targets.dtype), (plan.now, targets, shares, stride, columns, rows))


@routine
def _copy_targets(
    now: Integers, targets: Numbers, shares: Numbers, stride: int, columns: int, rows: int
) -> None:
    y, weights = pointer_like(targets, now[TARGETS]), pointer_like(targets, now[WEIGHTS])
    share, count, is_weighted = 1 / (now[BATCH_SIZE] * columns), now[COUNT], now[WEIGHTS] != 0
    for k in range(columns):
        for s in range(count):
            row = row_of(now, s)
            targets[s * stride + k] = y[row * columns + k]
            shares[s * stride + k] = share * weights[row] if is_weighted else share
        for s in range(count, rows):
            shares[s * stride + k] = 0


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


def fetch_sparse(plan: Plan, inputs: int, dtype: DType) -> tuple[Sparse, Call, Sparse, Call]:
    """A block's inputs and the call that fills them, then the same for their transpose."""
    rows, columns = _empty(plan.block_size, inputs, dtype), _empty(inputs, plan.block_size, dtype)
    shared = plan.now, inputs, *rows, rows.values.shape[1]
    transpose = Call(_transpose(dtype), (*shared, *columns, columns.values.shape[1]))
    return rows, Call(_compress(dtype), shared), columns, transpose


@routine
def _compress(
    now: Integers,
    inputs: int,
    counts: Integers,
    columns: Integers,
    values: Numbers,
    capacity: int,
) -> None:
    x = pointer_like(values, now[INPUTS])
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

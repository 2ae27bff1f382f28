"""Matrix products with a *panel*: a matrix two vectors wide, whose rows stay in registers.

Unlike BLAS they can skip zeros, and they start no threads that would compete with ours.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import uintp  # an unsigned index spares Numba the test for a negative one

from refnet.arrays import Array
from refnet.kernels.compiler import inline, kernel
from refnet.kernels.simd import full, lanes, load, store

_DEPTH = 128  # this many rows of a panel fit a first-level cache


class Sparse(NamedTuple):
    """Row r of the matrix has `values[starts[r]:starts[r + 1]]`, in those `columns`."""

    starts: Array
    columns: Array
    values: Array


def empty_sparse(rows: int, capacity: int, dtype: np.dtype[np.floating]) -> Sparse:
    # `compress` writes one entry past the last that it keeps.
    return Sparse(
        np.zeros(rows + 2, np.uint32),
        np.zeros(capacity + 1, np.uint32),
        np.zeros(capacity + 1, dtype),
    )


@inline
def sparse_product(a: Sparse, panel: Array, out: Array) -> None:
    """out = a @ panel."""
    half = lanes(panel)
    for row in range(len(out)):
        left = right = full(panel, 0)
        for entry in range(uintp(a.starts[row]), uintp(a.starts[row + 1])):
            value, start = a.values[entry], a.columns[entry] * 2 * half
            left += value * load(panel, start)
            right += value * load(panel, start + half)
        store(out[row], 0, left)
        store(out[row], half, right)


@inline
def dense_product(a: Array, panel: Array, out: Array) -> None:
    """out = a @ panel, six rows at a time, so that each vector of `panel` is used six times."""
    half, last = lanes(panel), len(out) - 1
    depth = math.ceil(len(panel) / math.ceil(len(panel) / _DEPTH))
    for start in range(0, len(panel), depth):
        for row in range(0, len(out), 6):
            # Where the rows run out, the last is computed more than once.
            r0, r1, r2 = row, min(row + 1, last), min(row + 2, last)
            r3, r4, r5 = min(row + 3, last), min(row + 4, last), min(row + 5, last)
            for c in (0, half):
                s0 = s1 = s2 = s3 = s4 = s5 = full(panel, 0)
                if start:
                    s0, s1, s2 = load(out[r0], c), load(out[r1], c), load(out[r2], c)
                    s3, s4, s5 = load(out[r3], c), load(out[r4], c), load(out[r5], c)
                for k in range(uintp(start), uintp(min(start + depth, len(panel)))):
                    v = load(panel[k], c)
                    s0, s1, s2 = s0 + a[r0, k] * v, s1 + a[r1, k] * v, s2 + a[r2, k] * v
                    s3, s4, s5 = s3 + a[r3, k] * v, s4 + a[r4, k] * v, s5 + a[r5, k] * v
                for r, sums in (r0, s0), (r1, s1), (r2, s2), (r3, s3), (r4, s4), (r5, s5):
                    store(out[r], c, sums)


@kernel
def compress(x: Array, rows: Array, matrix: Sparse, transposed: Sparse) -> None:
    """Write the non-zeros of x[rows] into `matrix`, and those of its transpose likewise."""
    count = uintp(0)
    for row in range(len(rows)):
        sample = x[rows[row]]
        for column in range(len(sample)):
            # Always written and only sometimes kept: a branch here could not be predicted.
            matrix.columns[count], matrix.values[count] = column, sample[column]
            count += uintp(sample[column] != 0)
        matrix.starts[row + 1] = count

    # A counting sort by column. `ends[c]` moves from the start of column c to its end.
    for i in range(len(transposed.starts)):
        transposed.starts[i] = 0
    ends, counts = transposed.starts[1:], transposed.starts[2:]
    for entry in range(count):
        counts[matrix.columns[entry]] += 1
    for column in range(1, len(counts)):
        counts[column] += counts[column - 1]
    for row in range(len(rows)):
        for entry in range(uintp(matrix.starts[row]), uintp(matrix.starts[row + 1])):
            place = ends[matrix.columns[entry]]
            ends[matrix.columns[entry]] = place + 1
            transposed.columns[place], transposed.values[place] = row, matrix.values[entry]

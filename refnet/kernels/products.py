"""Matrix products with a *panel*: a matrix two vectors wide, whose rows stay in registers.

Unlike BLAS they can skip zeros, and they start no threads that would compete with ours.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy import uintp  # an unsigned index spares Numba the test for a negative one

from refnet._support.arrays import Array
from refnet.kernels.compiler import inline, kernel
from refnet.kernels.lowering import VECTOR_BYTES
from refnet.kernels.simd import Vector, full, lanes, load, store

Row: TypeAlias = tuple[Vector, Vector]

_DEPTH = 128  # this many rows of a panel fit a first-level cache
_ROWS = 6 if VECTOR_BYTES == 128 else 3  # a row takes 4 registers; AVX-512 has 32 and AVX2 has 16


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
def _load_row(array: Array, start: int = 0) -> Row:
    return load(array, start), load(array, start + lanes(array))


@inline
def _store_row(array: Array, row: Row) -> None:
    store(array, 0, row[0])
    store(array, lanes(array), row[1])


@inline
def _add(sums: Row, factor: float, row: Row) -> Row:
    return sums[0] + factor * row[0], sums[1] + factor * row[1]


@inline
def sparse_product(a: Sparse, panel: Array, out: Array) -> None:
    """out = a @ panel."""
    width, zero = 2 * lanes(panel), full(panel, 0)
    for r in range(len(out)):
        sums = zero, zero
        for entry in range(uintp(a.starts[r]), uintp(a.starts[r + 1])):
            sums = _add(sums, a.values[entry], _load_row(panel, a.columns[entry] * width))
        _store_row(out[r], sums)


@inline
def dense_product(a: Array, panel: Array, out: Array) -> None:
    """out = a @ panel, several rows at a time, which share each row of `panel` that is loaded."""
    last, zero = len(out) - 1, full(panel, 0)
    depth = math.ceil(len(panel) / math.ceil(len(panel) / _DEPTH))
    for start in range(0, len(panel), depth):
        for r0 in range(0, len(out), _ROWS):
            # Where the rows run out, the last is computed more than once.
            r1, r2 = min(r0 + 1, last), min(r0 + 2, last)
            r3, r4, r5 = min(r0 + 3, last), min(r0 + 4, last), min(r0 + 5, last)
            s0 = s1 = s2 = s3 = s4 = s5 = zero, zero
            if start:
                s0, s1, s2 = _load_row(out[r0]), _load_row(out[r1]), _load_row(out[r2])
                s3, s4, s5 = _load_row(out[r3]), _load_row(out[r4]), _load_row(out[r5])
            for k in range(uintp(start), uintp(min(start + depth, len(panel)))):
                row = _load_row(panel[k])
                s0, s1 = _add(s0, a[r0, k], row), _add(s1, a[r1, k], row)
                s2, s3 = _add(s2, a[r2, k], row), _add(s3, a[r3, k], row)
                s4, s5 = _add(s4, a[r4, k], row), _add(s5, a[r5, k], row)
            for r, sums in (r0, s0), (r1, s1), (r2, s2):
                _store_row(out[r], sums)
            if _ROWS == 6:  # otherwise these three sums are unused, and the compiler drops them
                for r, sums in (r3, s3), (r4, s4), (r5, s5):
                    _store_row(out[r], sums)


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

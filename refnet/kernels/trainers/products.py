"""The matrix product, for every layer's forward pass and both of its gradients.

A *tile* of the result, some rows by some registers, stays in registers while the sum over the
inner index runs. Each number of the left matrix is broadcast against a row of the right one, so
the left may have any strides, a transpose among them, and nothing is ever summed across lanes.
"""

from functools import reduce
from operator import add, mul
from typing import Any

from refnet._support.arrays import Array
from refnet.kernels.simd.assembly import Code, Value
from refnet.kernels.simd.cache import cached
from refnet.kernels.simd.machine import REGISTER_BYTES, REGISTERS, DType, lane_count
from refnet.kernels.trainers.plan import Call, Private
from refnet.kernels.trainers.samples import Sparse

PANEL = 4  # registers across the widest right matrix
_DEPTH = 256  # rows of the right matrix that are worked through while they are in the cache


def product(
    out: Array | Private,
    left: Array | Sparse,
    right: Array,
    rows: int | Private,
    depth: int | Private,
    adds: bool = False,
) -> list[Call]:
    """out = left @ right, or out += it. `rows` and `depth` are numbers, or the plan's `count`."""
    lanes, whole = lane_count(right.dtype), out.array if isinstance(out, Private) else out
    height = [rows] if isinstance(rows, int) else rows
    if isinstance(left, Sparse):
        routine = _sparse_rows(right.dtype, right.shape[1] // lanes)
        matrices = out, whole.strides[-2], *left, left.values.shape[1], right, right.strides[0]
        return [Call(routine, (*matrices, height, int(adds)))]
    parts: list[tuple[int, Any]] = [(0, depth)]
    if isinstance(depth, int):
        step = -(-depth // -(-depth // _DEPTH))
        parts = [(k, [min(step, depth - k)]) for k in range(0, depth, step)]
    calls = []
    width = _tile_width(right.shape[1] // lanes, rows)
    for j in range(0, right.shape[1], width * lanes):
        routine = _tiles(right.dtype, width)
        strip = Private(whole[..., j:]) if isinstance(out, Private) else whole[:, j:]
        for k, length in parts:
            operands = strip, whole.strides[-2], left[:, k:], *left.strides, right[k:, j:]
            calls.append(
                Call(routine, (*operands, right.strides[0], height, length, int(adds or k > 0)))
            )
    return calls


def _tile_width(registers: int, rows: int | Private) -> int:
    """The whole panel, unless that leaves a tile too few rows to hide its loads behind."""
    is_flat = isinstance(rows, int) and rows <= 2
    return 2 if registers == PANEL and REGISTERS < 32 and not is_flat else registers


@cached
def _tiles(dtype: DType, width: int) -> Code:
    code = Code(10, dtype)
    out, out_stride, left, row_stride, left_stride, right, right_stride, *rest = code.arguments
    rows, depth, is_adding = code.read(rest[0]), code.read(rest[1]), code.integer(0) < rest[2]
    offsets = [j * REGISTER_BYTES for j in range(width)]

    def tiles(height: int, first: Value | int, stop: Value) -> None:
        with code.loop(first, stop, height) as top:
            places = [out + (top + i) * out_stride + j for i in range(height) for j in offsets]
            sums = [code.constant(0)] * len(places)
            with code.branch(is_adding, sums):
                sums[:] = map(code.load, places)
            with code.loop(0, depth, 1, sums) as k:
                row = [code.load(right + k * right_stride + j) for j in offsets]
                for i in range(height):
                    factor = code.broadcast(left + (top + i) * row_stride + k * left_stride)
                    for j in range(width):
                        sums[i * width + j] += factor * row[j]
            for place, total in zip(places, sums, strict=True):
                code.store(place, total)

    # The sums, a row of the right matrix and a factor must fit the registers. Tiles of four rows
    # take what is left over, and one tall tile more if that leaves fewer single rows.
    tall = min(8, (REGISTERS - width - 1) // width)
    if tall <= 4:
        tiles(tall, 0, stop := rows - rows % tall)
        tiles(1, stop, rows)
        return code
    stop = rows - rows % tall
    gives_way = code.emit(
        "and_", (rows % tall + tall) % 4 < rows % tall % 4, code.integer(0) < stop
    )
    stop = code.emit("select", gives_way, stop - tall, stop)
    single = rows - (rows - stop) % 4
    tiles(tall, 0, stop)
    tiles(4, stop, single)
    tiles(1, single, rows)
    return code


@cached
def _sparse_rows(dtype: DType, width: int) -> Code:
    code = Code(10, dtype)
    out, out_stride, counts, columns, values, capacity, right, stride, rows, adds = code.arguments
    offsets = [j * REGISTER_BYTES for j in range(width)]
    with code.loop(0, code.read(rows)) as i:
        places, first = [out + i * out_stride + j for j in offsets], i * capacity
        sums = [code.constant(0)] * width
        with code.branch(code.integer(0) < adds, sums):
            sums[:] = map(code.load, places)
        with code.loop(first, first + code.read(counts + i * 8), 1, sums) as entry:
            row = right + code.read(columns + entry * 8) * stride
            factor = code.broadcast(values + entry * dtype.itemsize)
            sums[:] = [s + factor * code.load(row + j) for s, j in zip(sums, offsets, strict=True)]
        for place, total in zip(places, sums, strict=True):
            code.store(place, total)
    return code


def is_narrow(depth: int, columns: int, lanes: int) -> bool:
    """Whether `narrow_product` takes fewer instructions than a register that is mostly padding."""
    registers = -(-depth // lanes)
    return columns * (registers + 2 * lanes.bit_length() * -(-registers // PANEL)) < depth


def narrow_product(out: Array, left: Array, panels: list[Array], rows: Private) -> list[Call]:
    """out = left @ right for very few columns. `panels` are the transposes of parts of `right`."""
    calls, start = [], 0
    for panel in panels:
        routine = _dot_products(out.dtype, panel.shape[1] // lane_count(out.dtype), start > 0)
        matrices = out, out.strides[0], left[:, start:], left.strides[0], panel
        calls.append(Call(routine, (*matrices, len(panel), rows)))
        start += panel.shape[1]
    return calls


@cached
def _dot_products(dtype: DType, width: int, adds: bool) -> Code:
    code = Code(7, dtype)
    out, out_stride, left, left_stride, right, columns, rows = code.arguments
    offsets = [j * REGISTER_BYTES for j in range(width)]
    with code.loop(0, columns) as k:
        column = [code.load(right + k * (width * REGISTER_BYTES) + j) for j in offsets]
        with code.loop(0, code.read(rows)) as i:
            row = [code.load(left + i * left_stride + j) for j in offsets]
            total = code.total(reduce(add, map(mul, row, column)))
            place = out + i * out_stride + k * dtype.itemsize
            code.store(place, code.read(place, total.raw.type) + total if adds else total)
    return code


def transposition(out: Array, source: Array, when: int) -> Call:
    """out = source.T, both of whole registers each way."""
    sizes = (size // lane_count(source.dtype) for size in source.shape)
    return Call(
        _squares(source.dtype), (out, out.strides[0], source, source.strides[0], *sizes), when
    )


@cached
def _squares(dtype: DType) -> Code:
    """Interleaving the upper rows of a square with the lower, log₂(lanes) times, transposes it."""
    code = Code(6, dtype)
    out, out_stride, source, stride, down, across = code.arguments
    n, half = code.lanes, code.lanes // 2
    weaves = [[lane // 2 + start + n * (lane % 2) for lane in range(n)] for start in (0, half)]
    with code.loop(0, down) as i, code.loop(0, across) as j:
        rows = [code.load(source + (i * n + k) * stride + j * REGISTER_BYTES) for k in range(n)]
        for _ in range(half.bit_length()):
            rows = [code.shuffle(rows[k], rows[k + half], w) for k in range(half) for w in weaves]
        for k, row in enumerate(rows):
            code.store(out + (j * n + k) * out_stride + i * REGISTER_BYTES, row)
    return code

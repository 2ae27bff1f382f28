"""The matrix product, for every layer's forward pass and both of its gradients.

A *tile* of the result, some rows by some registers, stays in registers while the sum over the
inner index runs. Each number of the left matrix is broadcast against a row of the right one, so
the left may have any strides, a transpose among them, and nothing is summed across lanes. Only
a result of very few columns, which would leave most lanes idle, is made of dot products instead.
"""

from functools import reduce
from itertools import product as pairs
from operator import add, mul

from refnet._support.arrays import Array
from refnet.kernels.simd.assembly import Code
from refnet.kernels.simd.cache import cached
from refnet.kernels.simd.machine import REGISTER_BYTES, REGISTERS, DType, lane_count
from refnet.kernels.trainers.plan import Call, Private
from refnet.kernels.trainers.samples import Sparse

PANEL = 4  # registers across the widest right matrix
_TALLEST = 8  # rows of a tile: each needs a register for its address
_DEPTH = 256  # rows of the right matrix that are worked through while they are in the cache


def product(
    out: Array | Private,
    left: Array | Sparse,
    right: Array,
    rows: int | Private,
    depth: int | Private,
    adds: bool = False,
) -> list[Call]:
    """out = left @ right, or out += it. `rows` and `depth` are numbers, or the plan's `count`.

    Rows of `out` past that count may be overwritten.
    """
    lanes, whole = lane_count(right.dtype), out.array if isinstance(out, Private) else out
    count = [rows] if isinstance(rows, int) else rows
    if isinstance(left, Sparse):
        routine = _sparse_rows(right.dtype, right.shape[1] // lanes)
        sparse = out, whole.strides[-2], *left, left.values.shape[1], right, right.strides[0]
        return [Call(routine, (*sparse, count, int(adds)))]
    parts: list[tuple[int, list[int] | Private]]
    if isinstance(depth, int):
        step = -(-depth // -(-depth // _DEPTH))
        parts = [(k, [min(step, depth - k)]) for k in range(0, depth, step)]
    else:
        parts = [(0, depth)]
    height = whole.shape[-2]
    width, calls = _tile_width(right.shape[1] // lanes, height), []
    for j, (k, length) in pairs(range(0, right.shape[1], width * lanes), parts):
        strip = Private(whole[..., j:]) if isinstance(out, Private) else whole[:, j:]
        matrices = strip, whole.strides[-2], left[:, k:], *left.strides, right[k:, j:]
        for tall, first, stop in _bands(height, width):
            extent = [first, stop, int(adds or k > 0)]
            arguments = *matrices, right.strides[0], count, length, extent
            calls.append(Call(_tiles(right.dtype, tall, width), arguments))
    return calls


def _tile_width(registers: int, rows: int) -> int:
    """The whole panel, unless that leaves a tile too few rows to hide its loads behind."""
    return 2 if registers == PANEL and REGISTERS < 32 and rows > 2 else registers


def _bands(rows: int, width: int) -> list[tuple[int, int, int]]:
    """The height of some tiles, their first row and their stop. Heights differ by 1 at most.

    A tile's sums, a row of the right matrix and a factor must fit the registers. A low tile is
    slow, because each of its few sums must wait for its own last term.
    """
    tiles = -(-rows // min(_TALLEST, max((REGISTERS - width - 1) // width, 1)))
    low, taller = divmod(rows, tiles)
    middle = taller * (low + 1)
    return [band for band in ((low + 1, 0, middle), (low, middle, rows)) if band[1] < band[2]]


@cached
def _tiles(dtype: DType, height: int, width: int) -> Code:
    code = Code(10, dtype)
    out, out_stride, left, row_stride, left_stride, right, right_stride, *rest = code.arguments
    rows, depth = code.read(rest[0]), code.read(rest[1])
    first, stop, adds = (code.read(rest[2] + 8 * i) for i in range(3))
    offsets = [j * REGISTER_BYTES for j in range(width)]
    with code.loop(first, code.emit("select", rows < stop, rows, stop), height) as top:
        places = [out + (top + i) * out_stride + j for i in range(height) for j in offsets]
        sums = [code.constant(0)] * len(places)
        with code.branch(code.integer(0) < adds, sums):
            sums[:] = map(code.load, places)
        with code.loop(0, depth, 1, sums) as k:
            row = [code.load(right + k * right_stride + j) for j in offsets]
            for i in range(height):
                factor = code.broadcast(left + (top + i) * row_stride + k * left_stride)
                for j in range(width):
                    sums[i * width + j] += factor * row[j]
        for place, total in zip(places, sums, strict=True):
            code.store(place, total)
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


def narrow_product(out: Array, left: Array, panels: list[Array], rows: Private) -> list[Call]:
    """out = (left @ right)ᵀ. `panels` are the transposes of parts of `right`."""
    calls, start = [], 0
    for panel in panels:
        routine = _dot_products(out.dtype, panel.shape[1] // lane_count(out.dtype))
        matrices = out, out.strides[0], left[:, start:], left.strides[0], panel
        calls.append(Call(routine, (*matrices, len(out), rows, start)))
        start += panel.shape[1]
    return calls


@cached
def _dot_products(dtype: DType, width: int) -> Code:
    code = Code(8, dtype)
    out, out_stride, left, left_stride, right, columns, rows, adds = code.arguments
    offsets = [j * REGISTER_BYTES for j in range(width)]
    with code.loop(0, columns) as k:
        column = [code.load(right + k * (width * REGISTER_BYTES) + j) for j in offsets]
        with code.loop(0, code.read(rows), code.lanes) as top:
            terms, start = [], left + top * left_stride
            for _ in range(code.lanes):
                terms.append(reduce(add, map(mul, [code.load(start + j) for j in offsets], column)))
                start += left_stride
            place, sums = out + k * out_stride + top * dtype.itemsize, [code.totals(terms)]
            with code.branch(code.integer(0) < adds, sums):
                sums[0] += code.load(place)
            code.store(place, sums[0])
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

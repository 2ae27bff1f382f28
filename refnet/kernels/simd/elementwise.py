"""A traced program as a loop over arrays: every activation, loss and optimiser step is one.

The loop runs over *columns*, each one register wide, and down the rows of each. A *stream* is an
array with an entry for each row, a *fixed* array has one for the whole column, and a *sum* adds a
result up over the rows.
"""

from contextlib import nullcontext
from functools import lru_cache, reduce
from typing import NamedTuple

from refnet.kernels.formulas.simplifying import hoisted, retraced, simplified
from refnet.kernels.simd.assembly import Code, Routine, Value
from refnet.kernels.simd.cache import cached
from refnet.kernels.simd.elementary import Elementary
from refnet.kernels.simd.instructions import written
from refnet.kernels.simd.machine import DOUBLE, REGISTER_BYTES, REGISTERS, DType, lane_count
from refnet.kernels.simd.stages import in_stages
from refnet.tracing.tracer import Program, record

_CHUNK = 32  # rows that go through one stage before the next


class Shape(NamedTuple):
    """What a program's symbols and results are. A symbol that is not listed is a stream."""

    dtype: DType
    stores: tuple[str, ...]  # the streams that take the first results
    sums: tuple[str, ...] = ()  # and what the others are added to
    fixed: tuple[str, ...] = ()
    whole: tuple[str, ...] = ()  # streams of all samples, read from where the block starts
    doubles: tuple[str, ...] = ()  # arrays that are float64 whatever `dtype` is
    is_flat: bool = False  # rows are adjacent, and a fixed value or a sum is one number
    is_precise: bool = False  # compute in float64 whatever `dtype` is
    is_one_column: bool = False  # which spares a short loop much of its setting up
    by_row: tuple[str, ...] = ()  # streams with one number for a whole row


class Loop(NamedTuple):
    """routine(table, columns, row stride, spans, span stride, block start), strides in bytes.

    The table has two integers for each of `operands`: its address, and its stride from column to
    column. A span is a column's first row and the row after its last.
    """

    routine: Routine
    operands: tuple[str, ...]


class Elementwise(NamedTuple):
    """`prelude`, on one row, computes the fixed values called `hoisted` for `body`."""

    prelude: Loop | None
    hoisted: tuple[str, ...]
    body: Loop


@lru_cache(maxsize=512)
def elementwise(program: Program, shape: Shape) -> Elementwise:
    before, after = hoisted(simplified(program, shape.fixed), shape.fixed)
    names = tuple(map(str, range(len(before.results))))
    doubles = shape.doubles + (names if shape.is_precise else ())
    first = Shape(
        shape.dtype, names, doubles=doubles, is_precise=True, is_one_column=shape.is_one_column
    )
    second = shape._replace(fixed=shape.fixed + names, doubles=doubles)
    prelude_lanes = 1 if shape.is_flat and shape.is_one_column else lane_count(shape.dtype)
    prelude = _loop(before, first, prelude_lanes) if names else None
    return Elementwise(prelude, names, _loop(after, second))


def _rows_together(program: Program, shape: Shape, precision: DType) -> int:
    """While one row waits for a result another has work to do, as far as the registers go."""
    steps, has_many_sums = len(program.steps), len(shape.sums) >= 2
    if REGISTERS == 32:
        rows = 4 if steps > 20 and not has_many_sums else 2
    else:
        rows = 1 if steps >= 25 and has_many_sums else 2
    return max(rows * shape.dtype.itemsize // precision.itemsize, 1)


def _loop(program: Program, shape: Shape, one_row_lanes: int = 0) -> Loop:
    operands = tuple(dict.fromkeys([*program.symbols, *shape.stores, *shape.sums]))
    return Loop(_loop_code(program, shape, operands, one_row_lanes), operands)


def _without_factors(program: Program, shape: Shape) -> tuple[Program, dict[str, str]]:
    """Σ c·a = c·Σ a. The program with each sum's fixed factor left out, and those factors."""
    results, factors = list(program.results), {}
    for i, name in enumerate(shape.sums, len(shape.stores)):
        operation, *arguments = program.steps[results[i]]
        if operation == "multiply":
            kind, factor, *_ = program.steps[arguments[1]]
            if kind == "symbol" and factor in shape.fixed:
                results[i], factors[name] = arguments[0], factor
    return Program(program.steps, tuple(results)), factors


@cached
def _loop_code(
    program: Program, shape: Shape, operands: tuple[str, ...], one_row_lanes: int
) -> Code:
    precision = DOUBLE if shape.is_precise else shape.dtype
    program, factors = _without_factors(record(retraced(program, {}, Elementary(precision))), shape)
    dtypes = {name: DOUBLE if name in shape.doubles else shape.dtype for name in operands}
    code = Code(6, shape.dtype, one_row_lanes)
    table, columns, stride, spans, span_stride, start = code.arguments
    addresses = {name: code.read(table + 16 * i) for i, name in enumerate(operands)}
    steps = {name: code.read(table + (16 * i + 8)) for i, name in enumerate(operands)}
    for name in addresses.keys() & shape.whole:
        addresses[name] += code.read(start) * shape.dtype.itemsize

    # With 32 registers a loop can take enough rows together, and needs no stages.
    stages, last = ([], program) if one_row_lanes or REGISTERS == 32 else in_stages(program)
    row_bytes = code.lanes * precision.itemsize
    handed_on = {name: code.stack(_CHUNK * row_bytes) for _, names in stages for name in names}
    dtypes |= dict.fromkeys(handed_on, precision)

    def place(name: str, row: Value) -> Value:
        if name in handed_on:
            return handed_on[name] + (row - top) * row_bytes
        if name in shape.by_row:
            return addresses[name] + row * shape.dtype.itemsize
        return places[name] + row * (REGISTER_BYTES if shape.is_flat else stride)

    def rows(
        part: Program, stores: tuple[str, ...], count: int, first: Value, stop: Value
    ) -> list[Value]:
        """Go down some rows, `count` at a time, and return the sums of what is not stored."""
        symbols = {name: code.joined([value] * count) for name, value in fixed.items()}
        sums = [code.constant(0, precision, count * code.lanes)] * (len(part.results) - len(stores))
        with code.loop(first, stop, count, sums) as row:
            for name in (name for name in part.symbols if name not in fixed):
                load = code.broadcast if name in shape.by_row else code.load
                vectors = [load(place(name, row + i), dtypes[name]) for i in range(count)]
                symbols[name] = code.converted(code.joined(vectors), precision)
            results = iter(written(code, part, symbols, precision, count * code.lanes))
            for name, result in zip(stores, results, strict=False):
                for i, vector in enumerate(code.parts(code.converted(result, dtypes[name]), count)):
                    code.store(place(name, row + i), vector)
            sums[:] = [total + result for total, result in zip(sums, results, strict=True)]
        return [reduce(Value.__add__, code.parts(total, count)) for total in sums]

    def all_rows(part: Program, stores: tuple[str, ...], first: Value, stop: Value) -> list[Value]:
        count = 1 if one_row_lanes else _rows_together(part, shape, precision)
        rest = stop - (stop - first) % count
        sums = rows(part, stores, count, first, rest)
        return _added(sums, rows(part, stores, 1, rest, stop)) if count > 1 else sums

    with nullcontext(code.integer(0)) if shape.is_one_column else code.loop(0, columns) as column:
        places = {name: addresses[name] + column * steps[name] for name in operands}
        read = code.broadcast if shape.is_flat else code.load
        fixed = {
            name: code.converted(read(places[name], dtypes[name]), precision)
            for name in program.symbols
            if name in shape.fixed
        }
        first, stop = (code.read(spans + column * span_stride + offset) for offset in (0, 8))
        if stages:
            sums = [code.constant(0, precision)] * len(shape.sums)
            with code.loop(first, stop, _CHUNK, sums) as top:
                bottom = code.emit("select", top + _CHUNK < stop, top + _CHUNK, stop)
                for stage in stages:
                    all_rows(*stage, top, bottom)
                sums[:] = _added(sums, all_rows(last, shape.stores, top, bottom))
        else:
            sums = all_rows(last, shape.stores, first, stop)
        for name, total in zip(shape.sums, sums, strict=True):
            scaled = total * fixed[factors[name]] if name in factors else total
            added = code.converted(scaled, dtypes[name])
            added = code.total(added) if shape.is_flat else added
            code.store(places[name], code.read(places[name], added.raw.type) + added)
    return code


def _added(sums: list[Value], others: list[Value]) -> list[Value]:
    return [a + b for a, b in zip(sums, others, strict=True)]

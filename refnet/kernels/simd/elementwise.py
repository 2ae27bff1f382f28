"""A traced program as a loop over arrays: every activation, loss and optimiser step is one.

The loop runs over *columns*, each one register wide, and down the rows of each. A *stream* is an
array with an entry for each row, a *fixed* array has one for the whole column, and a *sum* adds a
result up over the rows.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from refnet.kernels.formulas.simplifying import hoisted, retraced, simplified
from refnet.kernels.formulas.tracer import Program, record
from refnet.kernels.simd.assembly import Code, Routine, Value
from refnet.kernels.simd.elementary import Elementary
from refnet.kernels.simd.machine import DOUBLE, DType


class Shape(NamedTuple):
    """What a program's symbols and results are. A symbol that is not listed is a stream."""

    dtype: DType
    stores: tuple[str, ...]  # the streams that take the first results
    sums: tuple[str, ...] = ()  # and what the others are added to
    fixed: tuple[str, ...] = ()
    whole: tuple[str, ...] = ()  # streams of all samples, read from where the block starts
    doubles: tuple[str, ...] = ()  # arrays that are float64 whatever `dtype` is
    is_flat: bool = False  # a fixed value or a sum is one number, not one for each lane
    is_precise: bool = False  # compute in float64 whatever `dtype` is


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
    hoisted_dtype: DType
    body: Loop


@lru_cache(maxsize=512)
def elementwise(program: Program, shape: Shape) -> Elementwise:
    before, after = hoisted(simplified(program, shape.fixed), shape.fixed)
    names = tuple(map(str, range(len(before.results))))
    doubles = shape.doubles + (names if shape.is_precise else ())
    first = Shape(shape.dtype, names, doubles=doubles, is_precise=True)
    second = shape._replace(fixed=shape.fixed + names, doubles=doubles)
    dtype = DOUBLE if shape.is_precise else shape.dtype
    return Elementwise(_loop(before, first) if names else None, names, dtype, _loop(after, second))


@lru_cache(maxsize=512)
def _loop(program: Program, shape: Shape) -> Loop:
    precision = DOUBLE if shape.is_precise else shape.dtype
    program = record(retraced(program, {}, Elementary(precision)))
    operands = tuple(dict.fromkeys([*program.symbols, *shape.stores, *shape.sums]))
    code = Code(6, shape.dtype)
    table, columns, stride, spans, span_stride, start = code.arguments
    dtypes = {name: DOUBLE if name in shape.doubles else shape.dtype for name in operands}

    with code.loop(0, columns) as column:
        places = {
            name: code.read(table + 16 * i) + column * code.read(table + (16 * i + 8))
            for i, name in enumerate(operands)
        }
        for name in places.keys() & shape.whole:
            places[name] += code.read(start) * shape.dtype.itemsize
        first, stop = (code.read(spans + column * span_stride + offset) for offset in (0, 8))
        symbols = {}
        for name in (name for name in program.symbols if name in shape.fixed):
            value = (code.broadcast if shape.is_flat else code.load)(places[name], dtypes[name])
            symbols[name] = code.converted(code.joined(value, value), precision)
        zero = code.constant(0, precision)
        sums = [zero] * len(shape.sums)

        # Two rows at a time: one has work to do while the other waits for a result.
        # An odd last row stands in for its missing partner.
        with code.loop(first, stop, 2, sums) as row:
            has_partner, upper = row + 1 < stop, row * stride
            offsets = upper, code.emit("select", has_partner, upper + stride, upper)
            for name in (name for name in program.symbols if name not in shape.fixed):
                rows = [code.load(places[name] + offset, dtypes[name]) for offset in offsets]
                symbols[name] = code.converted(code.joined(*rows), precision)
            results = _Writer(code, program, symbols, precision).values(program.results, {})
            for name, result in zip(shape.stores, results, strict=False):
                halves = code.halves(code.converted(result, dtypes[name]))
                for offset, half in zip(offsets, halves, strict=True):
                    code.store(places[name] + offset, half)
            counted = code.repeated(has_partner, code.lanes)
            for i, result in enumerate(results[len(shape.stores) :]):
                own, partners = code.halves(result)
                sums[i] += own + code.emit("select", counted, partners, zero)

        for name, total in zip(shape.sums, sums, strict=True):
            added = code.converted(total, dtypes[name])
            added = code.total(added) if shape.is_flat else added
            code.store(places[name], code.read(places[name], added.raw.type) + added)
    return Loop(code.compiled(), operands)


class _Writer:
    """Writes a program's steps as instructions on vectors of two registers."""

    def __init__(
        self, code: Code, program: Program, symbols: Mapping[str, Value], precision: DType
    ) -> None:
        self.code, self.steps, self.symbols = code, program.steps, symbols
        self.constant = partial(code.constant, dtype=precision, lanes=2 * code.lanes)
        self.instructions = _instructions(code, precision)

    def values(self, wanted: Sequence[int], known: dict[int, Any]) -> list[Any]:
        """Write what is needed for some steps. `known` has those that were written before."""
        needed = set(wanted)
        for i in range(max(wanted), -1, -1):
            operation, *arguments = self.steps[i]
            if i in needed and i not in known and operation not in ("symbol", "constant"):
                needed.update(arguments[:1] if operation == "only_if" else arguments)
        for i in sorted(needed - known.keys()):
            known[i] = self._step(known, *self.steps[i])
        return [known[i] for i in wanted]

    def _step(self, known: dict[int, Any], operation: str, *arguments: Any) -> Any:
        code = self.code
        match operation:
            case "symbol":
                return self.symbols[arguments[0]]
            case "constant":
                return self.constant(float.fromhex(arguments[0]))
            case "only_if":
                lanes = code.emit("bitcast", known[arguments[0]], ir.IntType(2 * code.lanes))
                results = [self.constant(0)] * (len(arguments) - 1)
                with code.branch(
                    code.emit("icmp_unsigned", "!=", lanes, lanes.raw.type(0)), results
                ):
                    results[:] = self.values(arguments[1:], dict(known))
                return results
            case "item":
                return known[arguments[0]][self._whole_number(arguments[1])]
            case "bits_left" | "bits_right":
                return self.instructions[operation](
                    known[arguments[0]], self._whole_number(arguments[1])
                )
        return self.instructions[operation](*[known[i] for i in arguments])

    def _whole_number(self, step: int) -> int:
        return int(float.fromhex(self.steps[step][1]))


def _instructions(code: Code, precision: DType) -> dict[str, Callable[..., Value]]:
    """The operations that LLVM has. `Elementary` makes all others out of these."""
    lanes, integer = 2 * code.lanes, ir.IntType(8 * precision.itemsize)

    def on_bits(instruction: str, x: Value, other: Value | int) -> Value:
        bits = partial(code.emit, "bitcast")
        integers = ir.VectorType(integer, lanes)
        if isinstance(other, int):
            other = code.repeated(Value(code, integer(other)), lanes)
        return bits(code.emit(instruction, bits(x, integers), bits(other, integers)), x.raw.type)

    comparisons = {"less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">="}
    direct = {"logical_and": "and_", "logical_or": "or_", "logical_xor": "xor"}
    direct |= {"logical_not": "not_", "negative": "fneg", "where": "select"}
    intrinsics = ("sqrt", "copysign", "floor", "ceil", "rint", "trunc")
    return {
        "add": Value.__add__,
        "subtract": Value.__sub__,
        "multiply": Value.__mul__,
        "divide": Value.__truediv__,
        "absolute": partial(code.intrinsic, "fabs"),
        "equal": partial(code.emit, "fcmp_ordered", "=="),
        "not_equal": partial(code.emit, "fcmp_unordered", "!="),
        "to_float32": lambda x: code.converted(code.converted(x, np.dtype("f4")), precision),
        "bits_left": partial(on_bits, "shl"),
        "bits_right": partial(on_bits, "lshr"),
        "bits_or": partial(on_bits, "or_"),
        **{name: partial(code.emit, "fcmp_ordered", sign) for name, sign in comparisons.items()},
        **{name: partial(code.emit, instruction) for name, instruction in direct.items()},
        **{name: partial(code.intrinsic, name) for name in intrinsics},
    }

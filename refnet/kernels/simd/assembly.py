"""Writing a function in LLVM's instructions, for the loops that must run on whole registers.

Left to itself Numba gives up on vectors at the first `math.exp`, and takes seconds to compile
what is ready here in hundredths. Nothing is particular to a processor: LLVM maps each vector to
whatever registers there are.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from llvmlite import binding, ir

from refnet.kernels.simd.machine import (
    CACHE_LINE,
    CPU,
    FEATURES,
    REGISTER_BYTES,
    TRIPLE,
    DType,
    lane_count,
)

ENTRY = "routine"  # the name of the one function that a piece of machine code offers
WORD = ir.IntType(64)
# `contract` lets a·b + c be one instruction. Nothing is reordered, and NaN survives.
_FLAGS = ("contract",)


def scalar_type(dtype: DType) -> Any:
    return ir.FloatType() if dtype.itemsize == 4 else ir.DoubleType()


class Value:
    """An integer or a vector within a function. Arithmetic on it writes the instruction."""

    def __init__(self, code: Code, raw: Any) -> None:
        self.code, self.raw = code, raw

    def _binary(self, name: str, other: Value | int) -> Value:
        right = other.raw if isinstance(other, Value) else self.raw.type(other)
        if self.raw.type == WORD:
            return Value(self.code, getattr(self.code.builder, name)(self.raw, right))
        instruction = getattr(self.code.builder, f"f{name}")
        return Value(self.code, instruction(self.raw, right, flags=_FLAGS))

    def __add__(self, other: Value | int) -> Value:
        return self._binary("add", other)

    def __sub__(self, other: Value | int) -> Value:
        return self._binary("sub", other)

    def __mul__(self, other: Value | int) -> Value:
        return self._binary("mul", other)

    def __truediv__(self, other: Value) -> Value:
        return self._binary("div", other)

    def __mod__(self, other: int) -> Value:
        return self._binary("urem", other)

    def __lt__(self, other: Value | int) -> Value:
        right = self.code.integer(other).raw
        return Value(self.code, self.code.builder.icmp_signed("<", self.raw, right))


class Code:
    """A function whose arguments are integers: counts, and addresses and distances in bytes."""

    stands_alone = True

    def __init__(self, arguments: int, dtype: DType, lanes: int = 0) -> None:
        self.dtype, self.lanes, self.module = dtype, lanes or lane_count(dtype), ir.Module()
        kind = ir.FunctionType(ir.VoidType(), [WORD] * arguments)
        function = ir.Function(self.module, kind, ENTRY)
        function.attributes.add("nounwind")
        function.attributes.alignstack = REGISTER_BYTES  # or spilled registers straddle cache lines
        self.builder = ir.IRBuilder(function.append_basic_block())
        self.arguments = [Value(self, argument) for argument in function.args]

    def emit(self, instruction: str, *operands: Any) -> Value:
        raw = [operand.raw if isinstance(operand, Value) else operand for operand in operands]
        return Value(self, getattr(self.builder, instruction)(*raw))

    def integer(self, number: Value | int) -> Value:
        return number if isinstance(number, Value) else Value(self, WORD(number))

    def constant(self, number: float, dtype: DType | None = None, lanes: int = 0) -> Value:
        dtype, lanes = dtype or self.dtype, lanes or self.lanes
        with np.errstate(over="ignore"):
            lane = scalar_type(dtype)(float(dtype.type(number)))
        return self.repeated(Value(self, lane), lanes)

    # Memory.

    def _pointer(self, address: Value, kind: Any) -> Value:
        return self.emit("inttoptr", address, kind.as_pointer())

    def stack(self, size: int) -> Value:
        """The address of so many bytes on the stack. Ask for them outside any loop."""
        memory = self.builder.alloca(ir.IntType(8), size)
        memory.align = CACHE_LINE
        return self.emit("ptrtoint", memory, WORD)

    def read(self, address: Value, kind: Any = WORD) -> Value:
        return Value(self, self.builder.load(self._pointer(address, kind).raw, align=4))

    def load(self, address: Value, dtype: DType | None = None) -> Value:
        """The vector at an address."""
        return self.read(address, ir.VectorType(scalar_type(dtype or self.dtype), self.lanes))

    def broadcast(self, address: Value, dtype: DType | None = None) -> Value:
        """The number at an address, in every lane."""
        return self.repeated(self.read(address, scalar_type(dtype or self.dtype)), self.lanes)

    def store(self, address: Value, value: Value) -> None:
        self.builder.store(value.raw, self._pointer(address, value.raw.type).raw, align=4)

    # Lanes.

    def shuffle(self, first: Value, second: Value, lanes: Sequence[int]) -> Value:
        """The vector of these lanes, which are numbered through `first` and on through `second`."""
        order = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), list(lanes))
        return self.emit("shuffle_vector", first, second, order)

    def repeated(self, number: Value, lanes: int) -> Value:
        empty = ir.Constant(ir.VectorType(number.raw.type, 1), None)
        single = self.emit("insert_element", empty, number, ir.IntType(32)(0))
        zeros = ir.Constant(ir.VectorType(ir.IntType(32), lanes), None)
        return self.emit("shuffle_vector", single, single, zeros)

    def joined(self, parts: Sequence[Value]) -> Value:
        """One vector of 1, 2, 4 or 8 others."""
        if len(parts) == 1:
            return parts[0]
        low, high = self.joined(parts[: len(parts) // 2]), self.joined(parts[len(parts) // 2 :])
        return self.shuffle(low, high, range(2 * low.raw.type.count))

    def parts(self, vector: Value, count: int) -> list[Value]:
        """The reverse of `joined`."""
        size = vector.raw.type.count // count
        return [self.shuffle(vector, vector, range(i * size, (i + 1) * size)) for i in range(count)]

    def total(self, vector: Value) -> Value:
        """The sum of the lanes."""
        while vector.raw.type.count > 1:
            low, high = self.parts(vector, 2)
            vector = low + high
        return self.emit("extract_element", vector, ir.IntType(32)(0))

    def totals(self, vectors: Sequence[Value]) -> Value:
        """The vector whose lane i is the `total` of vector i. There is one for each lane."""
        n = len(vectors)
        while half := len(vectors) // 2:  # two vectors become one, with half the lanes for each
            own = [lane + n * bool(lane & half) for lane in range(n)]
            other = [lane ^ half for lane in own]
            vectors = [
                self.shuffle(a, b, own) + self.shuffle(a, b, other)
                for a, b in zip(vectors[:half], vectors[half:], strict=True)
            ]
        return vectors[0]

    def converted(self, vector: Value, dtype: DType) -> Value:
        kind = ir.VectorType(scalar_type(dtype), vector.raw.type.count)
        if vector.raw.type == kind:
            return vector
        return self.emit("fptrunc" if dtype.itemsize == 4 else "fpext", vector, kind)

    def intrinsic(self, name: str, *vectors: Value) -> Value:
        """One of LLVM's own lane-by-lane functions, such as `sqrt`."""
        kind = vectors[0].raw.type
        bits = 32 if isinstance(kind.element, ir.FloatType) else 64
        return self.call(f"llvm.{name}.v{kind.count}f{bits}", *vectors)

    def call(self, name: str, *arguments: Value) -> Value:
        """Call a function whose result is of the type of its first argument."""
        raw = [argument.raw for argument in arguments]
        if name not in self.module.globals:
            ir.Function(self.module, ir.FunctionType(raw[0].type, [a.type for a in raw]), name)
        return self.emit("call", self.module.globals[name], raw)

    # Control. A value never changes, so what a loop or a branch updates is a list handed through.

    @contextmanager
    def branch(self, test: Value, values: list[Value]) -> Iterator[None]:
        """The block runs if `test` holds, and may replace entries of `values`."""
        skipped = list(values), self.builder.block
        with self.builder.if_then(test.raw):
            yield
            taken = list(values), self.builder.block
        values[:] = self._merged(skipped, taken)

    @contextmanager
    def loop(
        self,
        start: Value | int,
        stop: Value,
        step: Value | int = 1,
        values: list[Value] | None = None,
    ) -> Iterator[Value]:
        """The block runs for each index in a range, and may replace entries of `values`."""
        values, first = [] if values is None else values, self.integer(start)
        with self.branch(first < stop, values):
            entry, body = self.builder.block, self.builder.append_basic_block()
            self.builder.branch(body)
            self.builder.position_at_end(body)
            index, *values[:] = carried = self._merged(([first, *values], entry))
            yield index
            following = index + step
            for phi, value in zip(carried, [following, *values], strict=True):
                phi.raw.add_incoming(value.raw, self.builder.block)
            done = self.builder.append_basic_block()
            self.builder.cbranch((following < stop).raw, body, done)
            self.builder.position_at_end(done)

    def _merged(self, *arrivals: tuple[list[Value], Any]) -> list[Value]:
        phis = [self.emit("phi", value.raw.type) for value in arrivals[0][0]]
        for values, block in arrivals:
            for phi, value in zip(phis, values, strict=True):
                phi.raw.add_incoming(value.raw, block)
        return phis

    def machine_code(self) -> bytes:
        self.builder.ret_void()
        return bytes(target_machine().emit_object(binding.parse_assembly(str(self.module))))


def _new_machine(reloc: str = "pic", codemodel: str = "small") -> Any:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    target = binding.Target.from_triple(TRIPLE)
    return target.create_target_machine(CPU, FEATURES, reloc=reloc, codemodel=codemodel, jit=True)


target_machine = cache(_new_machine)


def linked(machine_code: bytes, name: str) -> Routine:
    # That memory manager keeps the constants within the small code model's reach.
    engine = binding.create_mcjit_compiler(binding.parse_assembly(""), _new_machine(), use_lmm=True)
    engine.add_object_file(binding.ObjectFileRef.from_data(machine_code))
    engine.finalize_object()
    return Routine(name, engine.get_function_address(ENTRY), engine)


class Routine:
    """A compiled function of integers, at `address` for as long as its `owner` lives."""

    def __init__(self, name: str, address: int, owner: object) -> None:
        self.name, self.address, self.owner = name, address, owner

    def __call__(self, *arguments: int) -> None:
        _prototype(len(arguments))(self.address)(*arguments)


@cache
def _prototype(arguments: int) -> Callable[[int], Any]:
    return ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * arguments)

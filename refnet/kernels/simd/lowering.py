"""From a Python loop to machine code that stands alone. Only this module imports Numba."""

from collections.abc import Callable, Sequence
from typing import Any

import numba
from llvmlite import binding, ir
from numba import types
from numba.extending import lower_builtin, type_callable

from refnet.kernels.simd import primitives
from refnet.kernels.simd.assembly import ENTRY, WORD, target_machine
from refnet.kernels.simd.machine import IS_X86

_FLUSHING = 0x8040  # the bits of x86's control register that treat subnormal numbers as 0


class NumbaFunction:
    """`pointees` names the type that each argument points to, or is None for an integer."""

    def __init__(self, function: Callable[..., None], pointees: Sequence[str | None]) -> None:
        kinds = [types.CPointer(getattr(types, p)) if p else types.int64 for p in pointees]
        # Division by zero does not raise. There is no `fastmath`, under which NaN would go unseen.
        self.compiled = numba.cfunc(types.void(*kinds), error_model="numpy")(function)
        self.stands_alone = False

    def machine_code(self) -> bytes:
        """Numba wraps a function in code that reports its exceptions through Numba's own library.

        These loops raise none. LLVM finds that out, and drops that code, once it knows that the
        wrapper is their only caller.
        """
        module = binding.parse_assembly(self.compiled.inspect_llvm())
        machine = target_machine("default", "jitdefault")  # which reaches a far-off memset
        for function in module.functions:
            if function.name == self.compiled.native_name:
                function.name = ENTRY
            elif not function.is_declaration:
                function.linkage = "internal"
        for variable in module.global_variables:
            if not variable.is_declaration:
                variable.linkage = "internal"
        builder = binding.create_pass_builder(machine, binding.create_pipeline_tuning_options(1))
        builder.getModulePassManager().run(module, builder)
        called = [function.name for function in module.functions if function.is_declaration]
        self.stands_alone = all(name.startswith("llvm.") for name in called)
        return bytes(machine.emit_object(module))


def _lowers(primitive: Callable[..., Any], result: Any) -> Callable[[Callable[..., Any]], None]:
    """Teach Numba a primitive of one or two integers, which `write(builder, *integers)` writes."""
    count = primitive.__code__.co_argcount

    def register(write: Callable[..., Any]) -> None:
        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            value = write(builder, *arguments)
            return context.get_dummy_value() if value is None else value

        typed = result(*[types.int64] * count)
        type_callable(primitive)(lambda _: (lambda a: typed) if count == 1 else lambda a, b: typed)
        lower_builtin(primitive, *typed.args)(lower)

    return register


@_lowers(primitives.call, types.none)
def _call(builder: Any, routine: Any, table: Any) -> None:
    words, count = builder.inttoptr(table, WORD.as_pointer()), primitives.ARGUMENTS
    arguments = [builder.load(builder.gep(words, [WORD(i)])) for i in range(count)]
    kind = ir.FunctionType(ir.VoidType(), [WORD] * count)
    builder.call(builder.inttoptr(routine, kind.as_pointer()), arguments)


@_lowers(primitives.draw, types.int64)
def _draw(builder: Any, function: Any, state: Any) -> Any:
    kind = ir.FunctionType(ir.IntType(32), [WORD])
    return builder.zext(builder.call(builder.inttoptr(function, kind.as_pointer()), [state]), WORD)


@_lowers(primitives.fetch_and_add, types.int64)
def _fetch_and_add(builder: Any, address: Any, amount: Any) -> Any:
    pointer = builder.inttoptr(address, WORD.as_pointer())
    return builder.atomic_rmw("add", pointer, amount, "seq_cst")


@_lowers(primitives.flush_subnormals, types.int64)
def _flush_subnormals(builder: Any, mode: Any) -> Any:
    if not IS_X86:
        return mode
    register, byte_pointer = builder.alloca(ir.IntType(32)), ir.IntType(8).as_pointer()

    def transfer(name: str) -> None:
        kind = ir.FunctionType(ir.VoidType(), [byte_pointer])
        function = builder.module.declare_intrinsic(f"llvm.x86.sse.{name}", fnty=kind)
        builder.call(function, [builder.bitcast(register, byte_pointer)])

    transfer("stmxcsr")
    before = builder.zext(builder.load(register), WORD)
    is_entering = builder.icmp_signed("<", mode, WORD(0))
    wanted = builder.select(is_entering, builder.or_(before, WORD(_FLUSHING)), mode)
    builder.store(builder.trunc(wanted, ir.IntType(32)), register)
    transfer("ldmxcsr")
    return before


def _pointer_like(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.inttoptr(arguments[1], arguments[0].type)


type_callable(primitives.pointer_like)(lambda _: lambda like, address: like(like, types.int64))
lower_builtin(primitives.pointer_like, types.CPointer, types.int64)(_pointer_like)

"""The few things that the compiled loops need and Numba's Python cannot say."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from refnet.kernels.simd.assembly import WORD
from refnet.kernels.simd.machine import IS_X86

ARGUMENTS = 10  # of a routine, at most; the calling conventions let it ignore any more than it has

_FLUSHING = 0x8040  # the bits of x86's control register that treat subnormal numbers as 0


def _instructions(result: Any, count: int) -> Callable[[Callable[..., Any]], Any]:
    """Turn `write(builder, *integers)` into a function that compiled code can call."""

    def define(write: Callable[..., Any]) -> Any:
        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            value = write(builder, *arguments)
            return context.get_dummy_value() if value is None else value

        typed = result(*[types.int64] * count), lower
        return intrinsic((lambda _, a: typed) if count == 1 else (lambda _, a, b: typed))

    return define


@_instructions(types.none, 2)
def call(builder: Any, routine: Any, table: Any) -> None:
    """Call the function at one address, with the integers that stand at another."""
    words = builder.inttoptr(table, WORD.as_pointer())
    arguments = [builder.load(builder.gep(words, [WORD(i)])) for i in range(ARGUMENTS)]
    kind = ir.FunctionType(ir.VoidType(), [WORD] * ARGUMENTS)
    builder.call(builder.inttoptr(routine, kind.as_pointer()), arguments)


@_instructions(types.int64, 2)
def fetch_and_add(builder: Any, address: Any, amount: Any) -> Any:
    """Add to an integer that threads share, and return what it was."""
    return builder.atomic_rmw(
        "add", builder.inttoptr(address, WORD.as_pointer()), amount, "seq_cst"
    )


@intrinsic  # type: ignore[untyped-decorator]
def pointer_like(_: Any, like: Any, address: Any) -> Any:
    """An address, as a pointer of the same type as another."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[1], arguments[0].type)

    return like(like, types.int64), lower


@_instructions(types.CPointer(types.float64), 1)
def doubles_at(builder: Any, address: Any) -> Any:
    return builder.inttoptr(address, ir.DoubleType().as_pointer())


@_instructions(types.int64, 1)
def flush_subnormals(builder: Any, mode: Any) -> Any:
    """With −1, make this thread round subnormal numbers to 0. Returns the mode that undoes it.

    A bell's tails and Adam's sums decay into them, and x86 takes a hundred times as long on one.
    """
    if not IS_X86:
        return mode
    register, byte_pointer = cgutils.alloca_once(builder, ir.IntType(32)), cgutils.voidptr_t

    def transfer(name: str) -> None:
        kind = ir.FunctionType(ir.VoidType(), [byte_pointer])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.x86.sse.{name}")
        builder.call(function, [builder.bitcast(register, byte_pointer)])

    transfer("stmxcsr")
    before = builder.zext(builder.load(register), WORD)
    is_entering = builder.icmp_signed("<", mode, WORD(0))
    wanted = builder.select(is_entering, builder.or_(before, WORD(_FLUSHING)), mode)
    builder.store(builder.trunc(wanted, ir.IntType(32)), register)
    transfer("ldmxcsr")
    return before

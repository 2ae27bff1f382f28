"""Teaches Numba the vectors of `simd.py`, by mapping them and their operators to LLVM's.

Nothing here is particular to a processor: LLVM splits a vector over whatever registers there are.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, config, types
from numba.core.codegen import get_host_cpu_features
from numba.extending import lower_builtin, models, register_model, type_callable

from refnet.kernels.compiler import Function

_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
# Two registers to a vector: the second has work to do while the first waits for a result.
VECTOR_BYTES = 2 * (64 if "+avx512f" in _FEATURES else 32 if "+avx" in _FEATURES else 16)


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, lanes: int | None = None) -> None:
        self.dtype, self.lanes = dtype, lanes or VECTOR_BYTES * 8 // dtype.bitwidth
        super().__init__(f"Vector({dtype}, {self.lanes})")


class MaskType(types.Type):  # type: ignore[misc]
    """One boolean for each lane of `vector`."""

    def __init__(self, vector: VectorType) -> None:
        self.vector, self.dtype, self.lanes = vector, types.boolean, vector.lanes
        super().__init__(f"Mask({vector})")


@register_model(VectorType)
@register_model(MaskType)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        lane = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(lane, kind.lanes))


class Emitter:
    """One call of a primitive: its arguments, their types, and the means to write instructions."""

    def __init__(self, context: Any, builder: Any, signature: Any, args: Any) -> None:
        self.context, self.builder, self.args = context, builder, args
        self.types, self.result = signature.args, signature.return_type

    def vector(self, position: int, kind: VectorType | None = None) -> Any:
        """An argument as a vector of `kind`. A number is repeated in every lane."""
        if isinstance(self.types[position], VectorType):
            return self.args[position]
        return self.repeat(self.args[position], self.types[position], kind or self.result)

    def repeat(self, number: Any, number_type: Any, kind: VectorType) -> Any:
        lane = self.context.cast(self.builder, number, number_type, kind.dtype)
        empty = ir.Constant(self.context.get_value_type(kind), None)
        first = self.builder.insert_element(empty, lane, ir.IntType(32)(0))
        return self.shuffle(first, [0] * kind.lanes)

    def shuffle(self, vector: Any, lanes: list[int]) -> Any:
        order = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)
        return self.builder.shuffle_vector(vector, vector, order)

    def llvm(self, name: str, *vectors: Any) -> Any:
        """Call one of LLVM's own lane-by-lane functions, such as `sqrt`."""
        kind = vectors[0].type
        bits = 32 if isinstance(kind.element, ir.FloatType) else 64
        function = cgutils.get_or_insert_function(
            self.builder.module,
            ir.FunctionType(kind, [kind] * len(vectors)),
            f"llvm.{name}.v{kind.count}f{bits}",
        )
        return self.builder.call(function, vectors)

    def data(self, position: int) -> Any:
        """The address of the first element of an array or pointer argument."""
        kind, value = self.types[position], self.args[position]
        if isinstance(kind, types.CPointer):
            return value
        return self.context.make_array(kind)(self.context, self.builder, value).data

    def vector_pointer(self) -> Any:
        """The address of a vector within the first argument, at the index in the second."""
        vector = self.context.get_value_type(VectorType(self.types[0].dtype))
        index = self.context.cast(self.builder, self.args[1], self.types[1], types.intp)
        return self.builder.bitcast(self.builder.gep(self.data(0), [index]), vector.as_pointer())


def primitive(
    result: Callable[..., Any], emit: Callable[[Emitter], Any]
) -> Callable[[Function], Function]:
    """Give a declared function a result type, from its arguments' types, and its instructions."""

    def define(function: Function) -> Function:
        type_callable(function)(lambda context: result)
        lower_builtin(function, types.VarArg(types.Any))(lambda *call: emit(Emitter(*call)))
        return function

    return define


def _vector_operand(*operands: Any) -> VectorType | None:
    """The one vector type among operands that are otherwise numbers."""
    vectors = {kind for kind in operands if not isinstance(kind, types.Integer | types.Float)}
    vector = vectors.pop() if len(vectors) == 1 else None
    return vector if isinstance(vector, VectorType) else None


def _define_binary(function: Any, result: Callable[..., Any], emit: Callable[..., Any]) -> None:
    def lower(*call: Any) -> Any:
        e = Emitter(*call)
        kind = _vector_operand(*e.types)
        return emit(e.builder, e.vector(0, kind), e.vector(1, kind))

    type_callable(function)(lambda _: lambda a, b: (kind := _vector_operand(a, b)) and result(kind))
    for operands in (
        (VectorType, VectorType),
        (VectorType, types.Number),
        (types.Number, VectorType),
    ):
        lower_builtin(function, *operands)(lower)


def _define_arithmetic(instruction: str, *functions: Any) -> None:
    # `contract` allows a·b + c to be one instruction, and nothing to be reordered.
    def emit(builder: Any, a: Any, b: Any) -> Any:
        return getattr(builder, instruction)(a, b, flags=("contract",))

    for function in functions:
        _define_binary(function, lambda kind: kind, emit)


def _define_comparison(symbol: str, function: Any) -> None:
    _define_binary(function, MaskType, lambda builder, a, b: builder.fcmp_ordered(symbol, a, b))


def _define_unary(function: Any, emit: Callable[[Emitter], Any]) -> None:
    type_callable(function)(lambda _: lambda a: _vector_operand(a))
    lower_builtin(function, VectorType)(lambda *call: emit(Emitter(*call)))


_define_arithmetic("fadd", operator.add, operator.iadd)
_define_arithmetic("fsub", operator.sub, operator.isub)
_define_arithmetic("fmul", operator.mul, operator.imul)
_define_arithmetic("fdiv", operator.truediv, operator.itruediv)
_define_comparison("<", operator.lt)
_define_comparison("<=", operator.le)
_define_comparison(">", operator.gt)
_define_comparison(">=", operator.ge)
_define_unary(operator.neg, lambda e: e.builder.fneg(e.args[0]))
_define_unary(abs, lambda e: e.llvm("fabs", e.args[0]))

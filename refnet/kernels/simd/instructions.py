"""A program's steps as instructions on vectors. `elementary` has spelt out all other operations."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir

from refnet.kernels.simd.assembly import Code, Value
from refnet.kernels.simd.machine import HAS_AVX512, DType, lane_count
from refnet.tracing.tracer import Program

_COMPARISONS = {
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
    "equal": "==",
}
_DIRECT = {"logical_and": "and_", "logical_or": "or_", "logical_xor": "xor", "logical_not": "not_"}
_INTRINSICS = ("sqrt", "copysign", "floor", "ceil", "rint", "trunc")
# What an instruction of AVX-512 takes before and after its mask: 8 rounds to the nearest whole
# number, and 4 rounds the result as usual.
_SETTINGS = {"mask.reduce": ([8], [4]), "mask.scalef": ([], [4])}


def written(
    code: Code, program: Program, symbols: Mapping[str, Value], precision: DType, lanes: int
) -> list[Value]:
    """Write the program for vectors of so many lanes, and return its results."""
    return _Writer(code, program, symbols, precision, lanes).values(program.results, {})


class _Writer:
    def __init__(
        self,
        code: Code,
        program: Program,
        symbols: Mapping[str, Value],
        precision: DType,
        lanes: int,
    ) -> None:
        self.code, self.steps, self.symbols = code, program.steps, symbols
        self.precision, self.lanes, self.divisions = precision, lanes, 0
        self.constant = partial(code.constant, dtype=precision, lanes=lanes)
        self.has_estimates = HAS_AVX512 and lanes >= lane_count(precision)
        self.instructions: dict[str, Callable[..., Value]] = {
            "add": Value.__add__,
            "subtract": Value.__sub__,
            "multiply": Value.__mul__,
            "divide": self._divide,
            "negative": partial(code.emit, "fneg"),
            "absolute": partial(code.intrinsic, "fabs"),
            "where": partial(code.emit, "select"),
            "not_equal": partial(code.emit, "fcmp_unordered", "!="),
            "to_float32": lambda x: code.converted(code.converted(x, np.dtype("f4")), precision),
            "bits_or": partial(self._on_bits, "or_"),
            **{name: partial(code.emit, "fcmp_ordered", s) for name, s in _COMPARISONS.items()},
            **{name: partial(code.emit, instruction) for name, instruction in _DIRECT.items()},
            **{name: partial(code.intrinsic, name) for name in _INTRINSICS},
            **({"sqrt": self._root} if self.has_estimates else {}),
            "fraction": partial(self._of_avx512, "mask.reduce"),
            "times_power_of_two": partial(self._of_avx512, "mask.scalef"),
        }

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
                lanes = code.emit("bitcast", known[arguments[0]], ir.IntType(self.lanes))
                results = [self.constant(0)] * (len(arguments) - 1)
                divisions, self.divisions = self.divisions, 0
                with code.branch(
                    code.emit("icmp_unsigned", "!=", lanes, lanes.raw.type(0)), results
                ):
                    results[:] = self.values(arguments[1:], dict(known))
                self.divisions = divisions
                return results
            case "item":
                return known[arguments[0]][self._whole_number(arguments[1])]
            case "bits_left" | "bits_right":
                places = ir.IntType(8 * self.precision.itemsize)(self._whole_number(arguments[1]))
                shift = "shl" if operation == "bits_left" else "lshr"
                return self._on_bits(
                    shift, known[arguments[0]], code.repeated(Value(code, places), self.lanes)
                )
        return self.instructions[operation](*[known[i] for i in arguments])

    def _whole_number(self, step: int) -> int:
        return int(float.fromhex(self.steps[step][1]))

    def _on_bits(self, instruction: str, x: Value, other: Value) -> Value:
        integers = ir.VectorType(ir.IntType(8 * self.precision.itemsize), self.lanes)
        bits = [self.code.emit("bitcast", value, integers) for value in (x, other)]
        return self.code.emit("bitcast", self.code.emit(instruction, *bits), x.raw.type)

    # With AVX-512 a division or a root takes as long as 20 to 60 products, on a unit of its own.
    # That unit gets one division from each branch. The rest start from an estimate of 14 bits,
    # which each step of Newton's method doubles.

    def _divide(self, x: Value, y: Value) -> Value:
        self.divisions += 1
        if self.divisions == 1 or not self.has_estimates:
            return x / y
        inverse, one = self._of_avx512("rcp14", y), self.constant(1)
        for _ in range(self.precision.itemsize // 4):
            inverse += inverse * self._below(one - y * inverse, one)
        return x * inverse

    def _root(self, x: Value) -> Value:
        inverse, half = self._of_avx512("rsqrt14", x), self.constant(0.5)
        root, half_inverse = x * inverse, half * inverse
        for _ in range(self.precision.itemsize // 4):
            error = half - root * half_inverse
            root, half_inverse = root + root * error, half_inverse + half_inverse * error
        # At 0 and ∞ that was 0 · ∞, and the root is x itself.
        is_own_root = self.code.emit("fcmp_ordered", "==", x + x, x)
        is_real = self.code.emit("fcmp_ordered", ">=", x, self.constant(0))
        return self.code.emit("select", self.code.emit("and_", is_own_root, is_real), x, root)

    def _below(self, x: Value, bound: Value) -> Value:
        """min(x, bound), and `bound` for NaN: an estimate of 0 or ∞ then stays as it is."""
        return self.code.emit("select", self.code.emit("fcmp_ordered", "<", x, bound), x, bound)

    def _of_avx512(self, name: str, *vectors: Value) -> Value:
        """One of its own instructions, a register at a time."""
        code, lanes = self.code, lane_count(self.precision)
        full = f"llvm.x86.avx512.{name}.{'ps' if self.precision.itemsize == 4 else 'pd'}.512"
        every_lane = Value(code, ir.IntType(lanes)(-1))
        before, after = (
            [Value(code, ir.IntType(32)(setting)) for setting in settings]
            for settings in _SETTINGS.get(name, ([], []))
        )
        results = []
        for start in range(0, self.lanes, lanes):
            own = [(start + i) % self.lanes for i in range(lanes)]  # a short vector is repeated
            parts = [code.shuffle(vector, vector, own) for vector in vectors]
            results.append(code.call(full, *parts, *before, parts[0], every_lane, *after))
        whole = code.joined(results)
        return code.shuffle(whole, whole, range(self.lanes))

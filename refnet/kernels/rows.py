"""Each activation as a compiled function over a row of numbers.

The trainers call these by address. So a trainer is compiled once for all activations, and an
activation only when a network uses it.
"""

# mypy: disable-error-code="empty-body"

import threading
from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from refnet._support.arrays import Array
from refnet.kernels import bells, plain, splines
from refnet.kernels.compiler import callback
from refnet.kernels.lowering import Emitter, primitive
from refnet.kernels.plain import Derivatives, Shape
from refnet.kernels.simd import Vector, lanes, load, store

Formula: TypeAlias = Callable[[Vector, Shape], Derivatives]

# Each activation's formula, then the parameters that make up its `shape`.
FORMULAS: dict[str, tuple[Formula, *tuple[str, ...]]] = {
    "linear": (plain.linear,),
    "threshold": (plain.threshold,),
    "relu": (plain.relu,),
    "repu": (plain.repu, "q"),
    "elu": (plain.elu,),
    "gelu": (plain.gelu,),
    "silu": (plain.silu,),
    "mish": (plain.mish,),
    "softplus": (plain.softplus,),
    "tanh": (plain.tanh,),
    "sigmoid": (plain.sigmoid, "beta"),
    "semilinear": (plain.semilinear, "a", "delta"),
    "semiquadratic": (plain.semiquadratic, "a", "delta"),
    "logexp": (plain.logexp, "a", "b", "c"),
    "b-relu": (bells.relu,),
    "b-elu": (bells.elu,),
    "b-gelu": (bells.gelu,),
    "b-silu": (bells.silu,),
    "b-mish": (bells.mish,),
    "b-softplus": (bells.softplus,),
    "b-tanh": (bells.tanh,),
    "b-sigmoid": (bells.sigmoid, "beta"),
    "b-semilinear": (bells.semilinear, "a", "delta"),
    "b-semiquadratic": (bells.semiquadratic, "a", "delta"),
    "b-logexp": (bells.logexp, "a", "b", "c"),
    "b-repu": (splines.repu,),
    "b-spline": (splines.spline,),
}

# The |u| from which on these formulas give exactly 0, in either precision.
REACH: dict[Formula, float] = {
    bells.relu: 1.0,
    bells.quadratic_spline: 1.5,
    splines.spline: 4.5,
    bells.gelu: 10.0,
    bells.tanh: 25.1,
    bells.elu: 50.1,
    bells.silu: 50.1,
    bells.mish: 50.1,
}

_compiling = threading.Lock()


def address_of(formula: Formula, dtype: np.dtype[Any]) -> int:
    """Where the row function of `formula` is, for `activate_row`."""
    with _compiling:  # two threads must not build two, of which one is then freed while in use
        return int(_row_function(formula, dtype).address)


@cache
def _row_function(formula: Formula, dtype: np.dtype[Any]) -> Any:
    has_q = formula in (splines.repu, splines.spline)

    def row(
        x: Array,
        value: Array,
        slope: Array,
        q_slope: Array,
        count: int,
        scale: float,
        shift: float,
        first: float,
        second: float,
        third: float,
    ) -> None:
        for i in range(0, count, lanes(x)):
            results = formula(scale * load(x, i) + shift, (first, second, third))
            store(value, i, results[0])
            store(slope, i, results[1])
            if has_q:
                store(q_slope, i, results[2])

    pointers = [types.CPointer(numba.from_dtype(dtype))] * 4
    row.__name__ = f"{formula.__module__.rpartition('.')[2]}_{formula.__name__}_{dtype}"
    return callback(row, types.void(*pointers, types.intp, *[types.float64] * 5))


def _call(e: Emitter) -> Any:
    scale, shift = (e.context.cast(e.builder, e.args[i], e.types[i], types.float64) for i in (6, 7))
    pointers = [e.data(i) for i in range(1, 5)]
    arguments = [*pointers, e.args[5], scale, shift, *cgutils.unpack_tuple(e.builder, e.args[8])]
    function = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
    e.builder.call(e.builder.inttoptr(e.args[0], function.as_pointer()), arguments)
    return e.context.get_dummy_value()


@primitive(lambda address, x, value, slope, q_slope, count, scale, shift, shape: types.none, _call)
def activate_row(
    address: int,
    x: Array,
    value: Array,
    slope: Array,
    q_slope: Array,
    count: int,
    scale: float,
    shift: float,
    shape: Shape,
) -> None:
    """Fill `count` entries, in whole vectors, with the activation at scale·x + shift.

    `value` may be `x` itself. `q_slope` is written only by the bells that have a q.
    """

"""Loops written in Python, which Numba compiles. They may call `primitives`, and nothing else.

Their machine code goes into the same cache as all other code. A process that finds it there does
not import Numba, which would take longer than a small run.
"""

from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

from refnet._support.notices import notice
from refnet.kernels.simd.assembly import Routine
from refnet.kernels.simd.cache import Compilable, cached, folder
from refnet.kernels.simd.machine import DType

# The addresses that a routine can take.
Numbers = Annotated[Any, "of the network's dtype"]
Integers = Annotated[Any, "of 64 bits"]


def routine(function: Callable[..., None]) -> Callable[[DType], Routine]:
    """Make a function that plans can call by its address, compiled for a dtype on demand.

    Its annotations give its signature: `int`, or `Numbers` or `Integers`.
    """

    @cached
    @wraps(function)
    def compiled(dtype: DType) -> Compilable:
        always = "in every run: set NUMBA_CACHE_DIR to a writable folder"
        notice(f"compiling kernels for this CPU ({'first use only' if folder() else always})")
        from refnet.kernels.simd.lowering import NumbaFunction

        kinds = {int: None, Integers: "int64", Numbers: dtype.name}
        hints = function.__annotations__
        return NumbaFunction(function, [kinds[hints[name]] for name in hints if name != "return"])

    return compiled

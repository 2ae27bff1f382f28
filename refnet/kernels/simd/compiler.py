"""Compiling with Numba, and keeping what it compiled."""

import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Annotated, Any, TypeVar, cast

import numba
from numba.core import event, types
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

from refnet._support.notices import notice
from refnet.kernels.simd.assembly import Routine
from refnet.kernels.simd.keeping import VERSION, Notices, sealed, unsealed
from refnet.kernels.simd.machine import DType

Function = TypeVar("Function", bound=Callable[..., Any])

# Division by zero gives infinity as in NumPy. Kernels allocate nothing, so Numba's reference
# counting is switched off. There is no `fastmath`, under which NaN would go unseen.
_OPTIONS = {"error_model": "numpy", "_nrt": False}

# The addresses that a routine can take.
Numbers = Annotated[Any, "of the network's dtype"]
Integers = Annotated[Any, "of 64 bits"]


def inline(function: Function) -> Function:
    """Mark a helper of routines. It becomes part of its caller."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))


def routine(function: Callable[..., None]) -> Callable[[DType], Routine]:
    """Make a function that plans can call by its address, compiled for a dtype on demand.

    Its annotations give its signature: `int`, or `Numbers` or `Integers`.
    """

    @cache
    def compiled(dtype: DType) -> Routine:
        kinds = {
            int: types.int64,
            Integers: types.CPointer(types.int64),
            Numbers: types.CPointer(numba.from_dtype(dtype)),
        }
        names = [kind for name, kind in function.__annotations__.items() if name != "return"]
        with global_compiler_lock:
            dispatcher = _cached(function, f"{function.__name__}_{dtype}")
            result = dispatcher.get_compile_result(types.void(*[kinds[name] for name in names]))
        return Routine(types.CompileResultWAP(result).address, dispatcher)

    return compiled


class _CheckedFiles(IndexDataCacheFile):  # type: ignore[misc]
    def save(self, key: Any, data: Any) -> None:
        super().save(key, sealed(repr(key), self._dump(data)))

    def load(self, key: Any) -> Any:
        stored = super().load(key)
        return None if stored is None else pickle.loads(unsealed(repr(key), stored))


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, for which a failure to read or write is only ever a delay."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file.__class__ = _CheckedFiles

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:  # Numba would first set up its compiler, which is most of a short program's time
            return self._load_overload(signature, context)
        except Exception:  # unpickling damaged bytes can raise anything
            Notices.damaged()
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        try:
            super().save_overload(signature, result)
        except Exception:
            notice("cannot write to the kernel cache: set NUMBA_CACHE_DIR to a writable folder")


def _cached(function: Callable[..., Any], name: str) -> Any:
    # Numba would notice a change to the function's own file only, and not to a helper's.
    function.__qualname__ = f"{name}_{VERSION}"
    dispatcher = numba.njit(**_OPTIONS, no_cpython_wrapper=True)(function)
    with suppress(RuntimeError):  # no cache folder is writable
        dispatcher._cache = _Cache(function)
    return dispatcher


class _Announcer(event.Listener):  # type: ignore[misc]
    """Numba reports a compilation only when the cache has missed."""

    def on_start(self, compilation: Any) -> None:
        dispatcher = compilation.data["dispatcher"]
        if dispatcher.py_func.__qualname__.endswith(VERSION):
            unkept = "in every run: set NUMBA_CACHE_DIR to a writable folder"
            when = "first use only" if isinstance(dispatcher._cache, _Cache) else unkept
            Notices.give(f"compiling kernels for this CPU ({when})")

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _Announcer())

"""Compiling with Numba, and keeping what it compiled."""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast

import numba
from numba.core import event, types
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

from refnet._support.notices import notice
from refnet.kernels.simd.assembly import Routine
from refnet.kernels.simd.machine import DType

Function = TypeVar("Function", bound=Callable[..., Any])

# Division by zero gives infinity as in NumPy. Kernels allocate nothing, so Numba's reference
# counting is switched off. There is no `fastmath`, under which NaN would go unseen.
_OPTIONS = {"error_model": "numpy", "_nrt": False}

# Numba's cache notices a change to a function's own file only, and would go stale when a helper
# in another file changes. Putting a hash of all the sources into each name prevents that.
_SOURCES = sorted((Path(__file__).parents[1] / "trainers").glob("*.py"))
_VERSION = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:10]

# The addresses that a routine can take.
Numbers = Annotated[Any, "of the network's dtype"]
Integers = Annotated[Any, "of 64 bits"]


def inline(function: Function) -> Function:
    """Mark a helper of routines. It becomes part of its caller."""
    return cast(Function, register_jitable(inline="always", **_OPTIONS)(function))


def kernel(function: Function) -> Function:
    """Compile at the first call from Python. The result runs without the interpreter lock."""
    return cast(Function, _cached(function, function.__name__, nogil=True))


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
            dispatcher = _cached(function, f"{function.__name__}_{dtype}", no_cpython_wrapper=True)
            result = dispatcher.get_compile_result(types.void(*[kinds[name] for name in names]))
        return Routine(types.CompileResultWAP(result).address, dispatcher)

    return compiled


class _CheckedFiles(IndexDataCacheFile):  # type: ignore[misc]
    """Numba's files, with a checksum on the machine code: a damaged byte there could crash."""

    def save(self, key: Any, data: Any) -> None:
        payload = self._dump(data)
        super().save(key, (hashlib.sha256(repr(key).encode() + payload).digest(), payload))

    def load(self, key: Any) -> Any:
        if (stored := super().load(key)) is None:
            return None
        checksum, payload = stored
        if checksum != hashlib.sha256(repr(key).encode() + payload).digest():
            raise ValueError("wrong checksum")
        return pickle.loads(payload)


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, for which a failure to read or write is only ever a delay."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file.__class__ = _CheckedFiles

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:  # Numba would first set up its compiler, which is most of a short program's time
            return self._load_overload(signature, context)
        except Exception:  # unpickling damaged bytes can raise anything
            notice(f"the kernel cache in {self.cache_path} is damaged, and is being rebuilt")
            _announced.append(True)
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        try:
            super().save_overload(signature, result)
        except Exception:
            notice(f"cannot keep compiled kernels in {self.cache_path}; set NUMBA_CACHE_DIR")


def _cached(function: Callable[..., Any], name: str, **options: Any) -> Any:
    function.__qualname__ = f"{name}_{_VERSION}"
    dispatcher = numba.njit(**_OPTIONS, **options)(function)
    with suppress(RuntimeError):  # no cache folder is writable
        dispatcher._cache = _Cache(function)
    return dispatcher


_announced: list[bool] = []


class _Announcer(event.Listener):  # type: ignore[misc]
    """Numba reports a compilation only when the cache has missed."""

    def on_start(self, compilation: Any) -> None:
        dispatcher = compilation.data["dispatcher"]
        if dispatcher.py_func.__qualname__.endswith(_VERSION) and not _announced:
            unkept = "in every run: set NUMBA_CACHE_DIR to a writable folder"
            when = "first use only" if isinstance(dispatcher._cache, _Cache) else unkept
            notice(f"compiling kernels for this CPU ({when})")

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _Announcer())

"""How kernels are compiled and cached."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.types import CompileResultWAP
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Division by zero gives infinity as in NumPy. Kernels allocate nothing, so Numba's reference
# counting is switched off. There is no `fastmath`, under which NaN would go unseen.
_OPTIONS = {"error_model": "numpy", "_nrt": False}

# Numba's cache notices a change to a function's own file only, and would go stale when a helper
# in another file changes. Putting a hash of all the sources into each name prevents that.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_VERSION = hashlib.sha256(_SOURCES).hexdigest()[:10]


def inline(function: Function) -> Function:
    """Mark a helper of kernels. It becomes part of its caller."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))


def kernel(function: Function) -> Function:
    """Compile at the first call from Python. The result runs without the interpreter lock."""
    return cast(Function, _cached(function, nogil=True))


def callback(function: Callable[..., None], signature: Any) -> Any:
    """Compile now, into a C function that kernels call by its `address`."""
    compiled = _cached(function, no_cpython_wrapper=True).get_compile_result(signature)
    return CompileResultWAP(compiled)


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, without first setting up the compiler: most of a short program's time."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(OSError):
            return self._load_overload(signature, context)


def _cached(function: Callable[..., Any], **options: Any) -> Any:
    function.__qualname__ = f"{function.__name__}_{_VERSION}"
    dispatcher = numba.njit(**_OPTIONS, **options)(function)
    with suppress(RuntimeError):  # no cache folder is writable
        dispatcher._cache = _Cache(function)
    return dispatcher


@cache
def _announce_once(is_kept: bool) -> None:
    when = "first use only" if is_kept else "in every run: set NUMBA_CACHE_DIR to a writable folder"
    logging.getLogger("refnet").warning("refnet: compiling kernels for this CPU (%s)", when)


class _Announcer(event.Listener):  # type: ignore[misc]
    """Numba reports a compilation only when the cache has missed."""

    def on_start(self, compilation: Any) -> None:
        dispatcher = compilation.data["dispatcher"]
        if dispatcher.py_func.__qualname__.endswith(_VERSION):
            _announce_once(isinstance(dispatcher._cache, _Cache))

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _Announcer())

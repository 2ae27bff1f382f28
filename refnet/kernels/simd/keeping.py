"""Keeping machine code between runs. A cache that fails is only ever a delay."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache, wraps
from pathlib import Path
from typing import Any

import llvmlite
from numba.core.caching import FunctionCache

from refnet._support.files import write_atomically
from refnet._support.notices import notice
from refnet.kernels.simd.assembly import Code, Routine, linked
from refnet.kernels.simd.machine import CPU, FEATURES

# Part of every name in the cache, so that no change to the kernels meets older code.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
VERSION = hashlib.sha256(_SOURCES).hexdigest()[:10]

_CHECKSUM_BYTES = 32


def sealed(name: str, payload: bytes) -> bytes:
    """`payload` behind a checksum: one damaged byte of machine code could crash the process."""
    return hashlib.sha256(name.encode() + payload).digest() + payload


def unsealed(name: str, stored: bytes) -> bytes:
    if stored != sealed(name, stored[_CHECKSUM_BYTES:]):
        raise ValueError("wrong checksum")
    return stored[_CHECKSUM_BYTES:]


class Notices:
    """Of the reasons for which compiling takes time, a process gives only the first."""

    is_given = False

    @classmethod
    def give(cls, message: str) -> None:
        if not cls.is_given:
            notice(message)
        cls.is_given = True

    @classmethod
    def damaged(cls) -> None:
        cls.is_given = True
        notice("a file in the kernel cache is damaged, and is being compiled again")


@cache
def _folder() -> Path | None:
    """The folder that Numba chooses for this file's cache, if it finds one to write to."""
    with suppress(RuntimeError):
        return Path(FunctionCache(sealed).cache_path)
    return None


def kept(write: Callable[..., Code]) -> Callable[..., Routine]:
    """Compile the code that `write` makes, once for each set of arguments.

    A formula is such an argument, step by step. So an edited one never meets its old code.
    """

    @lru_cache(maxsize=512)
    @wraps(write)
    def routine(*arguments: Any) -> Routine:
        if (folder := _folder()) is None:
            return linked(write(*arguments).machine_code())
        recipe = repr((write.__name__, arguments, CPU, FEATURES, llvmlite.__version__))
        path = folder / f"{VERSION}-{hashlib.sha256(recipe.encode()).hexdigest()[:32]}.code"
        try:
            return linked(unsealed(path.name, path.read_bytes()))
        except FileNotFoundError:
            pass
        except (OSError, ValueError):
            Notices.damaged()
        code = write(*arguments).machine_code()
        with suppress(OSError, ValueError), write_atomically(path) as file:
            file.write(sealed(path.name, code))
        return linked(code)

    return routine

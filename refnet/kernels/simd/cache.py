"""The cache of machine code on disk. If it fails, the cost is only a delay."""

import hashlib
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache, wraps
from pathlib import Path
from typing import Any, Protocol

import llvmlite

from refnet._support.files import write_atomically
from refnet._support.notices import notice
from refnet._support.threads import COMPILER_LOCK
from refnet._support.version import __version__
from refnet.kernels.simd.assembly import Routine, linked
from refnet.kernels.simd.machine import CPU, FEATURES, TRIPLE

_PACKAGE = Path(__file__).parents[2]
_CHECKSUM_BYTES = 32


class Compilable(Protocol):
    stands_alone: bool  # its machine code needs no library that another process might lack

    def machine_code(self) -> bytes: ...


def cached(write: Callable[..., Compilable]) -> Callable[..., Routine]:
    """Compile the code that `write` makes, once for each set of arguments.

    A formula is such an argument, step by step. So an edited one never meets its old code.
    """

    @lru_cache(maxsize=512)
    @wraps(write)
    def routine(*arguments: Any) -> Routine:
        with COMPILER_LOCK:
            name = file_name(write.__module__, write.__name__, arguments)
            if (code := _read(name)) is None:
                source = write(*arguments)
                code = source.machine_code()
                if source.stands_alone:
                    _write(name, code)
            return linked(code, write.__name__)

    return routine


def file_name(*recipe: Any) -> str:
    """A digest of all that the code depends on: what it is, its compiler and its processor."""
    key = recipe, _sources(), __version__, llvmlite.__version__, TRIPLE, CPU, FEATURES
    return f"{hashlib.sha256(repr(key).encode()).hexdigest()[:40]}.code"


@cache
def _sources() -> str:
    paths = [path for part in ("kernels", "tracing") for path in (_PACKAGE / part).rglob("*.py")]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(paths))).hexdigest()


@cache
def folder() -> Path | None:
    """The first that can be written to of NUMBA_CACHE_DIR, the package and the user's cache."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    for parent in os.environ.get("NUMBA_CACHE_DIR"), _PACKAGE / "__pycache__", home:
        if parent:
            with suppress(OSError):
                (path := Path(parent, "refnet-kernels").absolute()).mkdir(
                    parents=True, exist_ok=True
                )
                tempfile.TemporaryFile(dir=path).close()
                return path
    return None


def _checksum(name: str, code: bytes) -> bytes:
    """One damaged byte of machine code could crash the process."""
    return hashlib.sha256(name.encode() + code).digest()


def _read(name: str) -> bytes | None:
    if (path := folder()) is None:
        return None
    try:
        stored = (path / name).read_bytes()
    except OSError:
        return None
    checksum, code = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
    if checksum == _checksum(name, code):
        return code
    notice("a file in the kernel cache is damaged, and is being compiled again")
    return None


def _write(name: str, code: bytes) -> None:
    if (path := folder()) is None:
        return
    try:
        with write_atomically(path / name) as file:
            file.write(_checksum(name, code) + code)
    except (OSError, ValueError):
        notice("cannot write to the kernel cache: set NUMBA_CACHE_DIR to a writable folder")

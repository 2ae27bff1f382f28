"""The vector registers of the processor that Numba compiles for, and arrays that suit them."""

import math
import os
from typing import Any, TypeAlias

import numpy as np
from llvmlite import binding

from refnet._support.arrays import Array
from refnet._support.threads import available_cores

DType: TypeAlias = np.dtype[Any]
DOUBLE: DType = np.dtype(np.float64)


def _features() -> str:
    if "NUMBA_CPU_FEATURES" in os.environ or CPU == "generic":
        return os.environ.get("NUMBA_CPU_FEATURES", "")
    try:
        return str(binding.get_host_cpu_features().flatten())
    except RuntimeError:  # LLVM cannot list them on every system
        return ""


# Numba's settings are read here as Numba reads them, so that it need not be imported.
TRIPLE: str = binding.get_process_triple()
CPU: str = os.environ.get("NUMBA_CPU_NAME") or binding.get_host_cpu_name()
FEATURES = _features()
IS_X86 = TRIPLE.startswith("x86")
if IS_X86 and "+sse4.1" not in FEATURES:  # NUMBA_CPU_NAME=generic, where rounding would be a call
    FEATURES = f"{FEATURES},+sse4.1".lstrip(",")

HAS_AVX512 = "+avx512f" in FEATURES and "+avx512dq" in FEATURES
REGISTER_BYTES = 64 if HAS_AVX512 else 32 if "+avx" in FEATURES else 16
REGISTERS = 16 if IS_X86 and not HAS_AVX512 else 32
CACHE_LINE = 64


def is_switched_off() -> bool:
    return os.environ.get("NUMBA_DISABLE_JIT", "") not in ("", "0")


def most_threads() -> int:
    """The cores, or fewer if NUMBA_NUM_THREADS says so."""
    return min(int(os.environ.get("NUMBA_NUM_THREADS") or available_cores()), available_cores())


def lane_count(dtype: DType) -> int:
    """The numbers in one register."""
    return int(REGISTER_BYTES // dtype.itemsize)


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def row_length(width: int, dtype: DType) -> int:
    """Rows that are an even number of cache lines apart would crowd into a few of its sets."""
    is_even = width * dtype.itemsize % (2 * CACHE_LINE) == 0
    return width + CACHE_LINE // dtype.itemsize if is_even else width


def aligned_zeros(shape: tuple[int, ...], dtype: DType) -> Array:
    """An array that starts on a cache line, so that no register's worth straddles two."""
    raw = np.zeros(math.prod(shape) * dtype.itemsize + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % CACHE_LINE)

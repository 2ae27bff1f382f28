"""The vector registers of the processor that Numba compiles for, and arrays that suit them."""

import math
import os
from typing import Any, TypeAlias

import numpy as np
from llvmlite import binding
from numba.core import config
from numba.core.codegen import get_host_cpu_features

from refnet._support.arrays import Array
from refnet._support.threads import available_cores

DType: TypeAlias = np.dtype[Any]
DOUBLE: DType = np.dtype(np.float64)

CPU: str = binding.get_host_cpu_name() if config.CPU_NAME is None else config.CPU_NAME
FEATURES: str = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
IS_X86 = binding.get_process_triple().startswith("x86")
if IS_X86 and "+sse4.1" not in FEATURES:  # NUMBA_CPU_NAME=generic, where rounding would be a call
    FEATURES = f"{FEATURES},+sse4.1".lstrip(",")

REGISTER_BYTES = 64 if "+avx512f" in FEATURES else 32 if "+avx" in FEATURES else 16
REGISTERS = 16 if IS_X86 and REGISTER_BYTES < 64 else 32
CACHE_LINE = 64


def most_threads() -> int:
    """The cores, or fewer if NUMBA_NUM_THREADS says so."""
    return min(int(os.environ.get("NUMBA_NUM_THREADS") or available_cores()), available_cores())


def lane_count(dtype: DType) -> int:
    """The numbers in one register."""
    return int(REGISTER_BYTES // dtype.itemsize)


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def aligned_zeros(shape: tuple[int, ...], dtype: DType) -> Array:
    """An array that starts on a cache line, so that no register's worth straddles two."""
    raw = np.zeros(math.prod(shape) * dtype.itemsize + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % CACHE_LINE)

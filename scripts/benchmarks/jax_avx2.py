"""Keeping JAX's matrix products from AVX-512, which no setting does.

XLA's flag governs the code that it compiles. The products are YNNPACK's, which asks the processor
once and keeps the answer in a variable. Here that answer is cut down, in this process's memory.
"""

import ctypes
import subprocess
from pathlib import Path

import jax.numpy as jnp

_LIBRARY, _VARIABLE = "libjax_common.so", "_ZZN3ynn24get_supported_arch_flagsEvE5flags"
_UP_TO_AVX2 = 0b1111111  # a bit for each of SSE2, SSSE3, SSE4.1, AVX, F16C, AVX2 and FMA


def hold_products_to_avx2():
    (jnp.ones((256, 256)) @ jnp.ones((256, 256))).block_until_ready()  # so that it has asked
    maps = Path("/proc/self/maps").read_text().splitlines()
    first = next(line for line in maps if line.endswith(_LIBRARY))
    start, path = int(first.partition("-")[0], 16), first[first.index("/") :]
    symbols = subprocess.run(["nm", path], capture_output=True, text=True, check=True).stdout
    places = [line.split()[0] for line in symbols.splitlines() if line.endswith(f" {_VARIABLE}")]
    flags = ctypes.c_uint64.from_address(start + int(places[0], 16)) if places else None
    if flags is None or flags.value & _UP_TO_AVX2 != _UP_TO_AVX2:
        raise RuntimeError("cannot hold this release of JAX to AVX2")
    flags.value = _UP_TO_AVX2

"""Time refnet against its peers. Needs Linux, and an otherwise idle machine."""

import argparse
import os
import platform
import sys
import time
from importlib.metadata import version
from pathlib import Path

from refnet._support.threads import available_cores
from refnet.kernels.simd.machine import REGISTER_BYTES
from scripts.benchmarks import (
    against_peers,
    alone,
    approximation,
    commands,
    equations,
    least_squares,
    shares,
    small_data,
    tables,
)
from scripts.manual_parts._blocks import replace_block

# Each returns the Markdown for the block of its name in docs/performance.md.
TIMINGS = {
    "commands": commands.commands,
    "start-up": commands.start_up,
    "studies": commands.studies,
    "table-networks": against_peers.table_networks,
    "ten-networks": against_peers.ten_networks,
    "profile": shares.profile,
    "one-model": against_peers.one_model,
    "sweep": against_peers.sweep,
    "trained-q": against_peers.trained_q,
    "mnist": against_peers.mnist,
    "least-squares": least_squares.least_squares,
    "features": alone.features,
    "scaling": alone.scaling,
}
# The others fill pages of their own.
BENCHMARKS = TIMINGS | {
    "tables": tables.tables,
    "development-tables": tables.development_tables,
    "small-data": small_data.small_data,
    "approximation": approximation.approximation,
    "equations": equations.equations,
    "bells-in-equations": equations.bells_in_equations,
}

# What confines each library to AVX2. It must be set before they are imported.
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
}
WITH_AVX2 = "table-networks", "sweep"

_PACKAGES = "numpy", "numba", "jax", "pandas", "scikit-learn"


def _options():
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    choices = f"{', '.join(BENCHMARKS)} (default: all up to scaling, which are the timings)"
    parser.add_argument("names", nargs="*", metavar="NAME", help=choices)
    parser.add_argument("--rounds", type=int, default=3, help="turns for each contestant")
    parser.add_argument("--targets", type=int, default=10, help="of each family, in the sweep")
    parser.add_argument("--mnist", metavar="DIR", help="the MNIST files, else they are downloaded")
    parser.add_argument("--avx2", action="store_true", help="keep every library from AVX-512")
    parser.add_argument("--torch", action="store_true", help="race PyTorch too")
    parser.add_argument("--docs", action="store_true", help="put the results in the manual")
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"unknown benchmark {unknown.pop()!r}; choose from {', '.join(BENCHMARKS)}")
    if options.docs and options.avx2 and not set(options.names or TIMINGS) <= set(WITH_AVX2):
        parser.error(f"the manual has tables with --avx2 only for {', '.join(WITH_AVX2)}")
    if min(options.rounds, options.targets) < 1:
        parser.error("--rounds and --targets must be at least 1")
    return options


def _machine():
    cpu = Path("/proc/cpuinfo").read_text().partition("model name\t: ")[2].partition("\n")[0]
    packages = ", ".join(f"{name} {version(name)}" for name in _PACKAGES)
    hardware = f"{cpu or platform.machine()}, {available_cores()} cores"
    hardware += f" with vectors of {8 * REGISTER_BYTES} bits"
    if forced := os.environ.get("OPENBLAS_CORETYPE"):
        print(f"OPENBLAS_CORETYPE holds BLAS to its {forced} kernels", file=sys.stderr)
    return f"{hardware}; Python {platform.python_version()}, {packages}."


def main():
    options = _options()
    if options.avx2 and not AVX2.items() <= os.environ.items():
        os.execve(sys.executable, sys.orig_argv, os.environ | AVX2)
    sys.stdout.reconfigure(line_buffering=True)
    page = Path(__file__).resolve().parents[2] / "docs" / "performance.md"
    print(_machine())
    for name in options.names or TIMINGS:
        print(f"\n## {BENCHMARKS[name].__doc__}\n")
        start = time.perf_counter()
        result = BENCHMARKS[name](options)
        print(f"\n{result}\n\n{name} took {time.perf_counter() - start:.0f} s")
        if options.docs and options.avx2:
            replace_block(page, f"{name}-avx2", result)
        elif options.docs and name in TIMINGS:
            replace_block(page, "machine", _machine())
            replace_block(page, name, result)
    if against_peers.different_losses:
        return f"The contestants' losses differ in: {'; '.join(against_peers.different_losses)}"
    return 0


if __name__ == "__main__":
    raise SystemExit(main())

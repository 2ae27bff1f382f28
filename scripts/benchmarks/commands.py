"""Whole programs by the clock, from the start of a process to its end."""

import os
import statistics
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scripts.benchmarks.results import duration
from scripts.manual_parts._blocks import table

HERE = Path(__file__).resolve().parent
REFNET, SKLEARN = ("-m", "refnet"), (HERE / "commands_with_sklearn.py",)
FITTED_ROWS, PREDICTED_ROWS, INPUTS = 4900, 200_000, 11

# A child's `ru_maxrss` starts from its parent's size, so a small process stands in between.
_MEASURE = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)
print("\\n", time.perf_counter() - start, usage.ru_maxrss / 1024)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # at the peak


@contextmanager
def _workplace():
    """Yield a folder, and a function that runs Python there with the compiled code in `cache`."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def run(*arguments, cache="warm"):
            caches = dict.fromkeys(["NUMBA_CACHE_DIR", "JAX_COMPILATION_CACHE_DIR"], folder / cache)
            environment = os.environ | caches | {"PYTHONPATH": HERE.parents[1]}
            environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has bytecode
            command = [sys.executable, "-S", "-c", _MEASURE, sys.executable, *arguments]
            done = subprocess.run(
                command, cwd=folder, env=environment, capture_output=True, text=True
            )
            if done.returncode:
                raise RuntimeError(f"{arguments} failed:\n{done.stderr}")
            return Cost(*map(float, done.stdout.split()[-2:]))

        yield folder, run


def _write_table(path, rows, seed):
    """Correlated inputs, and a smooth target whose noise has a standard deviation of 0.5."""
    shape, rng = np.random.default_rng(0), np.random.default_rng(seed)
    x = rng.normal(size=(rows, INPUTS)) @ (np.eye(INPUTS) + 0.2 * shape.normal(size=(INPUTS,) * 2))
    z = x @ shape.normal(0, INPUTS**-0.5, (INPUTS, 5))
    y = np.sin(2 * z[:, 0]) + 0.5 * z[:, 1] * np.tanh(z[:, 2]) + 0.5 * abs(z[:, 3]) + 0.3 * z[:, 4]
    y += rng.normal(0, 0.5, rows)
    header = ",".join([*(f"x{i}" for i in range(INPUTS)), "y"])
    np.savetxt(path, np.c_[x, y], "%.4g", ",", header=header, comments="")
    return y


def _row(work, pairs):
    """Each pair is refnet's cost and the other's, taken one after the other."""
    ours, theirs = (Cost(*np.median(costs, axis=0)) for costs in zip(*pairs, strict=True))
    ratio = statistics.median(other.seconds / own.seconds for own, other in pairs)
    cells = [work, *_cells(ours), *_cells(theirs), f"{ratio:.2f}"]
    print(*cells, sep="; ")
    return cells


def _cells(cost):
    return duration(cost.seconds), f"{cost.megabytes:.0f} MB"


def commands(options):
    """`refnet fit` and `refnet predict` against pandas with scikit-learn's MLP"""
    with _workplace() as (folder, run):

        def fit(name, cache="warm"):
            ours = run(
                *REFNET, "fit", name, "--target", "y", "--out", "m.npz", "--force", cache=cache
            )
            return ours, run(*SKLEARN, "fit", name, "m.pickle")

        def predict(name):
            ours = run(*REFNET, "predict", "m.npz", name, "--out", "ours.csv", "--force")
            return ours, run(*SKLEARN, "predict", "m.pickle", name, "theirs.csv")

        _write_table(folder / "fitted.csv", FITTED_ROWS, 1)
        _write_table(folder / "fitted10.csv", 10 * FITTED_ROWS, 2)
        y = _write_table(folder / "new.csv", PREDICTED_ROWS, 3)
        header, _, body = (folder / "new.csv").read_text().partition("\n")
        (folder / "new10.csv").write_text(f"{header}\n{body * 10}")

        fit("fitted.csv"), predict("fitted.csv")  # these compile
        turns, rows = range(options.rounds), []
        work = f"`fit`, {FITTED_ROWS:,} rows"
        rows.append(_row(work, [fit("fitted.csv") for _ in turns]))
        rows.append(_row(f"{work}, first run", [fit("fitted.csv", f"empty{i}") for i in turns]))
        rows.append(
            _row(f"`predict`, {PREDICTED_ROWS:,} rows", [predict("new.csv") for _ in turns])
        )
        ours, theirs = (
            np.sqrt(np.mean((np.loadtxt(folder / name, delimiter=",", skiprows=1)[:, 1] - y) ** 2))
            for name in ("ours.csv", "theirs.csv")
        )
        rows.append(_row(f"`predict`, {10 * PREDICTED_ROWS:,} rows", [predict("new10.csv")]))
        rows.append(_row(f"`fit`, {10 * FITTED_ROWS:,} rows", [fit("fitted10.csv")]))
    header = "command", "time", "memory", "scikit-learn: time", "memory", "ratio"
    errors = f"On the new rows refnet's error is {ours:.3f} and scikit-learn's {theirs:.3f}"
    return f"{table(header, rows)}\n\n{errors}; the noise alone gives 0.5."


def start_up(options):
    """A new process that trains one small model, against the same in JAX"""
    with _workplace() as (_, run):

        def pair(cache):
            return [run(HERE / "first_model.py", name, cache=cache) for name in ("refnet", "jax")]

        pair("warm")
        rows = [
            _row("first run", [pair(f"empty{i}") for i in range(options.rounds)]),
            _row("later runs", [pair("warm") for _ in range(options.rounds)]),
        ]
    return table(("process", "time", "memory", "JAX: time", "memory", "ratio"), rows)


def studies(options):
    """`refnet reproduce` and `refnet compare`, which have no peer"""
    work = {"`reproduce`, without MNIST": (("reproduce",), ("--targets", "1"))}
    if data := os.environ.get("REFNET_TEST_DATA"):
        for name in "mcycle.csv", "winequality-red.csv":
            command = "compare", Path(data, "tables", name).resolve(), "--target", "-1"
            work[f"`compare {name}`"] = command, ("--epochs", "10", "--repeats", "1")
    rows = []
    with _workplace() as (_, run):
        for i, (label, (command, briefly)) in enumerate(work.items()):
            run(*REFNET, *command, *briefly, "--out", f"brief{i}")  # compiles
            rows.append([label, *_cells(run(*REFNET, *command, "--out", f"whole{i}"))])
            print(*rows[-1], sep="; ")
    return table(("command", "time", "memory"), rows)

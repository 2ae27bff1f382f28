"""Whole commands against those of the released commit, from the start of a process to its end."""

import io
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import numpy as np

from scripts.benchmarks.results import Case, Row

RELEASE = "cacd9d6"
ROOT = Path(__file__).resolve().parents[2]
# What that commit chooses by itself for the red wine table.
ITS_SETTINGS = (
    *("--hidden", "16", "--learning-rates", "0.003", "0.015", "0.075"),
    *("--epochs", "240", "--batch-size", "128", "--dtype", "float64"),
)


def release(options):
    """Whole commands against the released commit"""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        old, (title, path) = _released_code(folder), _wine(folder)

        def seconds(code, cache, command, *flags):
            kernels = folder / f"{cache}-{'old' if code == old else 'new'}"
            return _timed(code, kernels, folder, command, path, "--target", "-1", *flags)

        for code, flags in (old, ()), (ROOT, ()), (ROOT, ITS_SETTINGS):  # these compile
            seconds(code, "warm", "compare", *flags, "--epochs", "1", "--repeats", "1")
        same, plain, first = [], [], []
        for turn in range(options.rounds):
            then = seconds(old, "warm", "compare")
            same.append((then, seconds(ROOT, "warm", "compare", *ITS_SETTINGS)))
            plain.append((then, seconds(ROOT, "warm", "compare")))
            first.append([seconds(c, f"empty{turn}", "fit", "--out", "m.npz") for c in (old, ROOT)])
    return [
        _row(f"`refnet compare` on {title}, same settings", same),
        _row(f"`refnet compare` on {title}, no flags", plain),
        _row(f"the first `refnet fit` on {title}, which compiles", first),
    ]


def _row(work, times):
    then, now = np.transpose(times)
    return Row(work, f"commit {RELEASE}", [Case(np.median(now), np.median(then / now))])


def _released_code(folder):
    archive = subprocess.check_output(["git", "archive", RELEASE, "refnet"], cwd=ROOT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder / "released", filter="data")
    return folder / "released"


def _wine(folder):
    """The red wine table if REFNET_TEST_DATA has it, and else a made-up one of its shape."""
    path = Path(os.environ.get("REFNET_TEST_DATA", folder), "tables", "winequality-red.csv")
    if path.exists():
        return "red wine", path.resolve()
    x = np.random.default_rng(0).normal(size=(1599, 12))
    x[:, -1] = np.clip(np.round(5.6 + 0.5 * np.tanh(x[:, :2].sum(axis=1)) + 0.6 * x[:, -1]), 3, 8)
    np.savetxt(folder / "made-up.csv", x, "%.4g", ",")
    return "a made-up table", folder / "made-up.csv"


def _timed(code, kernels, folder, *arguments):
    environment = os.environ | {"PYTHONPATH": str(code), "NUMBA_CACHE_DIR": str(kernels)}
    command = [sys.executable, "-m", "refnet", *arguments]
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command} failed with the code in {code}:\n{done.stderr}")
    return time.perf_counter() - start

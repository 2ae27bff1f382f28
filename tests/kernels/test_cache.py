"""Compiled code is kept between processes, and its absence is only ever a delay."""

import os
import subprocess
import sys

PROGRAM = """
import refnet
print(refnet.predict(refnet.mlp([1, 2, 1], "b-relu", seed=0), [0.5], "numba")[0, 0])
"""


def start(cache, prelude=""):
    return subprocess.Popen(
        [sys.executable, "-c", prelude + PROGRAM],
        env=os.environ | {"NUMBA_CACHE_DIR": str(cache)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process):
    output, messages = process.communicate()
    assert process.returncode == 0, messages
    return float(output), messages


def test_two_cold_starts_at_once_and_then_a_warm_one(tmp_path):
    (first, said), (second, also_said) = map(finish, [start(tmp_path), start(tmp_path)])
    assert "compiling kernels for this CPU (first use only)" in said + also_said
    assert first == second
    assert finish(start(tmp_path)) == (first, "")
    compiled = " ".join(path.name for path in tmp_path.rglob("*.nbi"))
    assert "bells_relu_float64" in compiled
    assert not any(unused in compiled for unused in ("tanh", "float32", "train"))


def test_with_nowhere_to_write(tmp_path):
    # Permissions do not stop root, so the probe by which Numba tries each folder is made to fail.
    prelude = (
        "import tempfile\n"
        "def refuse(*args, **kwargs): raise PermissionError('read-only')\n"
        "tempfile.TemporaryFile = refuse\n"
    )
    _, said = finish(start(tmp_path, prelude))
    assert said.count("compiling") == 1 and "in every run: set NUMBA_CACHE_DIR" in said
    assert not list(tmp_path.rglob("*.nbi"))

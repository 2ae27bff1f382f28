"""`refnet compare` as a program, whose workers are forked processes."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the workers are threads")

# A class that pickle cannot name, and that notes each process in which it is trained.
MINE = """
import math, multiprocessing, os, pathlib, time
import numpy as np
import refnet

def make():
    class Wave(refnet.Activation):
        def value(self, x):
            if multiprocessing.parent_process():
                pathlib.Path(f"{{os.getpid()}}.worker").touch()
                {in_a_worker}
            return np.vectorize(math.sin)(x)  # which has no kernel
        def slope(self, x):
            return np.cos(x)
    return Wave

Wave = make()
"""
COMMAND = "compare t.csv --target y --activations mine.py:Wave --epochs 4 --repeats 1"


@pytest.fixture
def start(tmp_path):
    rows = np.random.default_rng(0).normal(size=(40, 3))
    np.savetxt(tmp_path / "t.csv", rows, delimiter=",", header="a,b,y", comments="")

    def start(workers, in_a_worker="pass"):
        (tmp_path / "mine.py").write_text(MINE.format(in_a_worker=in_a_worker))
        command = f"{COMMAND} --workers {workers} --out {workers}"
        return subprocess.Popen(
            [sys.executable, "-m", "refnet", *command.split()],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    return start


def errors_of(program):
    """Its workers share its output, so this returns only once they have ended too."""
    return program.communicate(timeout=120)[1]


def test_processes_give_a_threads_results_and_say_each_thing_once(start, tmp_path):
    for workers in 1, 3:
        program = start(workers, "time.sleep(0.001)")
        assert errors_of(program).count("running on NumPy") == 1
        assert program.returncode == 0
    assert len(list(tmp_path.glob("*.worker"))) > 1
    assert (tmp_path / "1/results.json").read_bytes() == (tmp_path / "3/results.json").read_bytes()


@pytest.mark.parametrize(
    ("in_a_worker", "message"),
    [("raise ValueError('no good')", "no good"), ("os.kill(os.getpid(), 9)", "worker was killed")],
)
def test_a_workers_failure_ends_in_one_line(start, in_a_worker, message):
    program = start(2, in_a_worker)
    errors = errors_of(program)
    assert program.returncode == 2 and message in errors and "Traceback" not in errors


@pytest.mark.parametrize(
    ("send", "kind", "status"), [(os.killpg, signal.SIGINT, 130), (os.kill, signal.SIGKILL, -9)]
)
def test_no_worker_outlives_the_command(start, tmp_path, send, kind, status):
    program = start(2, "time.sleep(600)")
    while len(list(tmp_path.glob("*.worker"))) < 2 and program.poll() is None:
        time.sleep(0.05)
    send(program.pid, kind)
    assert "Traceback" not in errors_of(program)
    assert program.returncode == status

"""Sweeps give the same numbers on a real Dask cluster as on threads."""

import json
import socket
import time
from contextlib import contextmanager

import numpy as np
import pytest

from refnet.cli import main
from refnet.model.dataset import Dataset
from refnet.study.executors import run_tasks

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster():
    """Two worker processes that listen on the loopback interface only, with no dashboard."""
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        protocol="tcp://",
        scheduler_port=0,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    ) as local:
        yield local


def on_threads_and_on(cluster, command, folder):
    def tasks_done():
        with distributed.Client(cluster, set_as_default=False) as client:
            return client.run(lambda dask_worker: dask_worker.state.executed_count)

    def run(name, *where):
        assert main([*command, *where, "--out", str(folder / name)]) == 0
        return json.loads((folder / name / "results.json").read_bytes())

    before = tasks_done()
    both = run("threads", "--workers", "2"), run("dask", "--scheduler", cluster.scheduler_address)
    assert [done > before[worker] for worker, done in tasks_done().items()] == [True, True]
    return both


def test_compare(cluster, tmp_path):
    x, noise = np.random.default_rng(0).normal(size=(2, 200))
    table = tmp_path / "data.csv"
    np.savetxt(table, np.column_stack([x, np.sin(2 * x) + 0.1 * noise]), delimiter=",")
    command = ["compare", str(table), "--target", "2", "--activations", "relu", "b-tanh"]
    command += ["--epochs", "10", "--batch-size", "64", "--repeats", "1"]
    threads, dask = on_threads_and_on(cluster, command, tmp_path)
    assert len(threads["ranking"]) == 6
    assert dask == threads


def test_reproduce_regression(cluster, tmp_path):
    command = ["reproduce", "regression", "--targets", "1", "--protocol", "stated"]
    threads, dask = (
        found["parts"]["regression"]["results"]
        for found in on_threads_and_on(cluster, command, tmp_path)
    )
    assert len(threads["models"]) == 3 * 3 * 7
    assert dask == threads


MINE = """
import os
import numpy as np
import refnet
from wave_helpers import cosine

class Wave(refnet.Activation):
    def value(self, x):
        return np.sin(x)
    def slope(self, x):
        return cosine(x)

class Homesick(Wave):
    home = os.getpid()
    def value(self, x):
        return np.sin(x) if os.getpid() == self.home else {}["licence"]
"""


@pytest.fixture
def own(tmp_path):
    """A command for a class in a folder that the workers know nothing of."""
    (tmp_path / "mine.py").write_text(MINE)
    (tmp_path / "wave_helpers.py").write_text("import numpy\ndef cosine(x): return numpy.cos(x)")
    np.savetxt(tmp_path / "t.csv", np.random.default_rng(0).normal(size=(40, 3)), delimiter=",")
    command = ["compare", str(tmp_path / "t.csv"), "--target", "3", "--epochs", "4"]
    command += ["--repeats", "1", "--backend", "numpy", "--activations"]
    return lambda name: [*command, f"{tmp_path / 'mine.py'}:{name}"]


def test_a_users_file_travels_and_the_data_go_once(cluster, own, tmp_path, monkeypatch):
    pickled = []
    monkeypatch.setattr(Dataset, "__getstate__", lambda d: pickled.append(1) or vars(d), False)
    threads, dask = on_threads_and_on(cluster, own("Wave"), tmp_path)
    assert dask == threads
    assert len(pickled) == 1


def test_a_failing_worker_is_one_line(cluster, own, tmp_path, capsys):
    where = ["--scheduler", cluster.scheduler_address, "--out", str(tmp_path / "out")]
    assert main([*own("Homesick"), *where]) == 2
    last = capsys.readouterr().err.splitlines()[-1]
    assert "refnet: error: a Dask worker failed (KeyError: 'licence')" in last


def test_so_is_a_scheduler_that_is_not_there(own, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("refnet.study.cluster.SECONDS_TO_CONNECT", 1)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and never listening
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        assert main([*own("Wave"), "--scheduler", address, "--out", str(tmp_path / "out")]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert f"cannot reach a Dask scheduler at {address}" in line


@contextmanager
def adaptive_cluster():
    address = {"host": "127.0.0.1", "protocol": "tcp://", "scheduler_port": 0}
    quiet = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with distributed.LocalCluster(
        n_workers=0, threads_per_worker=1, processes=False, **address, **quiet
    ) as local:
        local.adapt(minimum=0, maximum=1, interval="50ms", wait_count=2)
        yield local


def test_an_adaptive_cluster_may_have_no_worker_when_a_sweep_starts():
    with adaptive_cluster() as local, distributed.Client(local, set_as_default=False) as client:
        for _ in range(2):
            while client.nthreads():  # until it has let its worker go
                time.sleep(0.05)
            assert run_tasks(np.dot, [2, 3], client, shared=(10,)) == [20, 30]


def test_several_tables_on_an_adaptive_cluster_that_starts_empty(tmp_path):
    command = ["compare", "--activations", "relu", "tanh", "--backend", "numpy", "--epochs", "5"]
    command[1:1] = [f"{tmp_path / name}.csv:y" for name in "ab"]
    command += ["--folds", "2", "--repeats", "1"]
    for seed, name in enumerate("ab"):
        rows = np.random.default_rng(seed).normal(size=(30, 2))
        np.savetxt(tmp_path / f"{name}.csv", rows, delimiter=",", header="x,y", comments="")
    with adaptive_cluster() as local:
        assert not local.workers
        there = ["--scheduler", local.scheduler_address, "--out", str(tmp_path / "dask")]
        assert main([*command, *there]) == 0
    assert main([*command, "--out", str(tmp_path / "threads")]) == 0
    dask, threads = ((tmp_path / name / "results.json").read_text() for name in ("dask", "threads"))
    assert json.loads(dask) == json.loads(threads)

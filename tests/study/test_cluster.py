"""Sweeps give the same numbers on a real Dask cluster as on threads."""

import json

import numpy as np
import pytest

from refnet.cli import main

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

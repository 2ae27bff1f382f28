"""The benchmarks that set refnet against itself. Each returns Markdown."""

import statistics
import time
import tracemalloc
from functools import partial

import numpy as np

import refnet
from refnet.reproduce.nai.sweep import run_sweep
from refnet.study.executors import open_executor
from scripts.benchmarks.race import duration
from scripts.benchmarks.work import PROTOCOL
from scripts.manual_parts._blocks import table


def _in_turns(runs, rounds):
    """Each run's median time, and the median ratio of the last one's time to the first one's."""
    times = np.empty((1 + rounds, len(runs)))
    for turn in np.ndindex(times.shape):
        start = time.perf_counter()
        runs[turn[1]]()
        times[turn] = time.perf_counter() - start
    times = times[1:]  # the first round compiles
    return np.median(times, axis=0), statistics.median(times[:, -1] / times[:, 0])


def _sweep(targets, dtype="float64", workers=None):
    with open_executor(workers) as executor:
        run_sweep(PROTOCOL, targets=targets, dtype=dtype, executor=executor)


def cores(options):
    """The whole sweep on two workers against one"""
    rows = []
    for dtype in "float32", "float64":
        runs = [partial(_sweep, options.targets, dtype, workers) for workers in (2, 1)]
        (two, one), ratio = _in_turns(runs, options.rounds)
        rows.append(
            (
                f"{63 * options.targets} models, {dtype}",
                duration(one),
                duration(two),
                f"**{ratio:.2f}**",
            )
        )
    return table(("work", "one", "two", "ratio"), rows)


def _training(sizes, samples, epochs, batch_size=None):
    rng = np.random.default_rng(0)
    net, x = refnet.mlp(sizes, "b-gelu", seed=rng), rng.normal(size=(samples, sizes[0]))
    y = np.sin(x[:, :1])
    return lambda: refnet.train(net.copy(), x, y, epochs=epochs, batch_size=batch_size, seed=0)


def _peak_bytes(run):
    tracemalloc.start()
    run()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def scaling(options):
    """Ten times the work"""
    cases = {
        "1-10-1, 10⁴ to 10⁵ samples": lambda k: _training([1, 10, 1], 10_000 * k, 200),
        "1-10-1 to 1-100-1": lambda k: _training([1, 10 * k, 1], 1000, 2000),
        "1-100-1 to 1-1000-1": lambda k: _training([1, 100 * k, 1], 1000, 200),
        "10-32-1 in batches, 10⁴ to 10⁵ samples": lambda k: _training(
            [10, 32, 1], 10_000 * k, 20, 128
        ),
        "10-32-1 to 10-320-1": lambda k: _training([10, 32 * k, 1], 2000, 100),
        "784-256-1 to 784-2560-1 in batches": lambda k: _training([784, 256 * k, 1], 5120, 1, 128),
        "the sweep, 315 to 3,150 models": lambda k: partial(_sweep, 5 * k),
    }
    rows = []
    for label, case in cases.items():
        small, large = case(1), case(10)
        times, ratio = _in_turns([small, large], options.rounds)
        memory = _peak_bytes(large) / _peak_bytes(small)
        rows.append((label, *map(duration, times), f"**{ratio:.1f}**", f"{memory:.1f}"))
    return table(("work", "before", "after", "time ratio", "memory ratio"), rows)


def online(options):
    """The barycentric paper's network: 1,000 online epochs on Glass"""
    x, labels = refnet.load_glass()
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    y = np.where(labels[:, None] == np.unique(labels), 0.8, 0.2)

    def run(name, backend, epochs):
        net = refnet.mlp([9, 10, 6], name, output=name, seed=0)
        optimizer = refnet.Momentum(0.3, 0.9)
        refnet.train(
            net, x, y, optimizer=optimizer, epochs=epochs, batch_size=1, backend=backend, seed=0
        )

    rows = []
    for name in "sigmoid", "semilinear", "semiquadratic", "logexp":
        runs = [partial(run, name, "numba", 1000), partial(run, name, "numpy", 10)]
        (seconds, _), ratio = _in_turns(runs, options.rounds)
        rows.append((f"`{name}`", duration(seconds), f"**{100 * ratio:.0f}**"))
    return table(("transfer function", "kernel", "ratio to the NumPy loop, per epoch"), rows)

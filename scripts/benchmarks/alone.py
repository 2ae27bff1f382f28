"""The benchmarks that set refnet against itself."""

import statistics
import time
import tracemalloc
from functools import partial
from itertools import product
from unittest import mock

import numpy as np
from scipy.special import expit

import refnet
from refnet.kernels.formulas import layers, memo, tuned
from refnet.kernels.trainers import base
from refnet.reproduce.nai.sweep import run_sweep
from refnet.study.executors import open_executor
from scripts.benchmarks.against_peers import DTYPES
from scripts.benchmarks.results import Case, Row, duration, summary
from scripts.benchmarks.work import PROTOCOL
from scripts.manual_parts._blocks import table


def _in_turns(options, label, ours, other):
    times = np.empty((1 + options.rounds, 2))
    for turn in np.ndindex(times.shape):
        start = time.perf_counter()
        (ours, other)[turn[1]]()
        times[turn] = time.perf_counter() - start
    times = times[1:]  # the first round compiles
    case = Case(np.median(times[:, 0]), statistics.median(times[:, 1] / times[:, 0]))
    print(f"{label}: {case.ratio:.2f}×; {duration(case.seconds)}")
    return case


def _training(sizes, samples, epochs, batch_size=None, f="b-gelu", dtype="float64", **options):
    rng = np.random.default_rng(0)
    net, x = refnet.mlp(sizes, f, seed=rng, dtype=dtype), rng.normal(size=(samples, sizes[0]))
    x, options = x.astype(dtype), options | {"epochs": epochs, "batch_size": batch_size, "seed": 0}
    return lambda: refnet.train(net.copy(), x, np.sin(x[:, :1]), backend="numba", **options)


# Sizes, samples, epochs and the batch size.
_SMALL_AND_TABLE_SIZED = [
    ([1, 10, 1], 1000, 2000, None),
    ([8, 16, 1], 4096, 100, 32),
    ([20, 64, 1], 4096, 40, 128),
    ([50, 64, 64, 1], 4096, 20, 128),
]


class MySiLU(refnet.Hinge):
    def value(self, x):
        return x * expit(x)

    def slope(self, x):
        s = expit(x)
        return s * (1 + x * (1 - s))


def _own_activation(options):
    """A user's SiLU and its bell against the built-in ones"""
    rows = []
    for mine, name in (MySiLU(), "silu"), (refnet.bell(MySiLU()), "b-silu"):
        cases = []
        for work, dtype in product(_SMALL_AND_TABLE_SIZED, DTYPES):
            runs = (_training(*work, f, dtype) for f in (mine, name))
            cases.append(_in_turns(options, f"{name} {work[0]} {dtype}", *runs))
        rows.append(Row(f"a user's `{name}`", "the built-in", cases))
    return rows


def _settings(options):
    """Row weights, weight decay and the cosine schedule together, against none of them"""
    cases = []
    for work, dtype in product(_SMALL_AND_TABLE_SIZED, DTYPES):
        extras = {
            "sample_weight": np.linspace(1, 2, work[1]),
            "optimizer": refnet.Adam(0.001, weight_decay=0.1),
            "schedule": "cosine",
        }
        runs = _training(*work, "silu", dtype, **extras), _training(*work, "silu", dtype)
        cases.append(_in_turns(options, f"{work[0]} {dtype}", *runs))
    return [Row("weights, decay and schedule", "without", cases)]


def _tuned_formulas(options):
    """Each bell of kernels/formulas/tuned.py against the same bell traced from its class"""

    def traced(run):
        untuned = mock.patch.object(layers, "_fastest_form", layers._fastest_form.__wrapped__)
        with (
            mock.patch.dict(tuned.TUNED, clear=True),
            mock.patch.object(memo, "_memo", {}),
            untuned,
        ):
            run()

    cases = []
    for bell in (f"b-{kind.name}" for kind in tuned.TUNED):
        for dtype in DTYPES:
            run = _training([1, 10, 1], 1000, 5000, f=bell, dtype=dtype)
            cases.append(_in_turns(options, f"{bell} {dtype}", run, partial(traced, run)))
    return [Row("bells tuned by hand", "traced", cases)]


def _sweep(targets, dtype="float64", workers=None):
    with open_executor(workers) as executor:
        run_sweep(PROTOCOL, targets=targets, dtype=dtype, executor=executor)


def _cores(options):
    """The whole sweep on two workers against one"""
    cases = [
        _in_turns(options, dtype, *(partial(_sweep, 5, dtype, n) for n in (2, 1)))
        for dtype in DTYPES
    ]
    return [Row("the sweep on two cores", "one", cases)]


def peak_bytes(run):
    """Of what the run allocates, which is not the data. It may reuse no earlier run's plan."""
    tracemalloc.start()
    with mock.patch.object(base, "_idle", {}):
        run()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def scaling(options):
    """The time and the memory of ten times the work"""
    work = {
        "rows of 1-10-1, from 10,000": lambda k: _training([1, 10, 1], 10_000 * k, 100),
        "units of 1-10-1": lambda k: _training([1, 10 * k, 1], 1000, 1000),
        "rows of 11-64-64-1, from 4,096": lambda k: _training([11, 64, 64, 1], 4096 * k, 5, 128),
        "epochs of 11-32-1, from 200": lambda k: _training([11, 32, 1], 1000, 200 * k, 128),
        "units of 11-32-1": lambda k: _training([11, 32 * k, 1], 4096, 40, 128),
        "units of 11-64-64-1, so 86 times its weights": lambda k: _training(
            [11, 64 * k, 64 * k, 1], 4096, 1, 128
        ),
        "units of 784-256-1": lambda k: _training([784, 256 * k, 1], 2560, 1, 128),
        "models of the sweep, from 63": lambda k: partial(_sweep, k),
    }
    rows = []
    for label, of_size in work.items():
        small, large = of_size(1), of_size(10)
        case = _in_turns(options, label, large, small)
        before, after = (peak_bytes(run) / 2**20 for run in (small, large))
        memory = f"{before:.2f} MB", f"{after:.2f} MB"
        rows.append([label, duration(case.seconds), f"{1 / case.ratio:.1f}", *memory])
    return table(("ten times the", "time", "over the time before", "memory before", "after"), rows)


def _online(options):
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

    cases = []
    for name in "sigmoid", "semilinear", "semiquadratic", "logexp":
        runs = partial(run, name, "numba", 1000), partial(run, name, "numpy", 10)
        case = _in_turns(options, f"{name}, against 10 epochs", *runs)
        cases.append(case._replace(ratio=100 * case.ratio))
    return [Row("Glass, one row a step", "the NumPy loop", cases)]


def features(options):
    """What each feature costs or gains"""
    parts = _own_activation, _settings, _tuned_formulas, _cores, _online
    return summary([row for part in parts for row in part(options)])

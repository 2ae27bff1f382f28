"""The benchmarks that set refnet against JAX, PyTorch and BLAS."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from refnet.activations import PAPER_BELLS
from scripts.benchmarks.race import Entry, race
from scripts.benchmarks.results import Case, Row, duration

DTYPES = ("float32", "float64")

# Layer sizes, the batch size, a plain activation and a bell.
TABLE_NETWORKS = [
    ((8, 16, 1), 32, "relu", "b-tanh"),
    ((11, 32, 1), 64, "silu", "b-relu"),
    ((20, 64, 1), 256, "tanh", "b-gelu"),
    ((30, 64, 10), 128, "gelu", "b-silu"),
    ((100, 128, 1), 256, "relu", "b-tanh"),
    ((12, 24, 24, 3), 32, "tanh", "b-relu"),
    ((50, 64, 64, 1), 128, "relu", "b-gelu"),
    ((100, 128, 128, 10), 64, "gelu", "b-tanh"),
    ((100, 128, 128, 10), 256, "relu", "b-relu"),
]

different_losses = []  # the cases in which the contestants did not do the same work


def _contest(options, label, work, arguments, variants, loss_factor, cores=None, limits=()):
    """Return refnet's case against the faster framework, then one against each of BLAS's limits."""
    peers = [Entry("jax", variant, cores) for variant in variants]
    peers += [] if options.no_torch else [Entry("torch", "", cores)]
    ours, limits = Entry("refnet", "", cores), [Entry("blas", name, cores) for name in limits]
    race(work, arguments, [ours, *peers, *limits], options.rounds)
    share = ours.speedup_over(limits[0]) if limits else None
    others = [Case(ours.median, ours.speedup_over(limit)) for limit in limits[1:]]
    return _judged(label, ours, peers, loss_factor, share), *others


def _judged(label, ours, peers, loss_factor, share=None):
    case = Case(ours.median, ours.speedup_over(min(peers, key=lambda entry: entry.median)), share)
    worst = max((ours.loss / peer.loss for peer in peers), key=lambda ratio: max(ratio, 1 / ratio))
    if not 1 / loss_factor < worst < loss_factor:
        different_losses.append(label)
    times = (
        f"{e.name} {duration(e.median)} (set-up {e.setup:.1f} s"
        + (f", {e.megabytes:.0f} MB)" if e.megabytes else ")")
        for e in (ours, *peers)
    )
    of_blas = "" if share is None else f", {share:.0%} of BLAS"
    print(f"{label}: {case.ratio:.2f}×{of_blas}, loss ratio {worst:.3f}", *times, sep="; ")
    return case


def _over_bells(options, title, work, bells, variants, loss_factor, *arguments, cores=None):
    def case(bell, dtype):
        label, all_arguments = f"{bell} {dtype}", (bell, dtype, *arguments)
        return _contest(options, label, work, all_arguments, variants, loss_factor, cores)[0]

    return [Row(f"{title}, {t}", "JAX", [case(bell, t) for bell in bells]) for t in DTYPES]


# A single run with trained θ is chaotic, and one with trained q more so. The fewer the models,
# the wider the factor within which the losses count as the same.


def table_networks(options):
    """The networks that `fit` trains, in minibatches on one core"""
    rows = []
    for sizes, batch_size, *activations in TABLE_NETWORKS:
        title, cases = f"{'-'.join(map(str, sizes))}, batches of {batch_size}", []
        for name in activations:
            for dtype in DTYPES:
                work = "table_epochs", (sizes, name, batch_size, dtype)
                label = f"{title}, {name} {dtype}"
                cases += _contest(options, label, *work, ("units", "samples"), 1.5, 1, ["peak"])
        rows.append(Row(title, "JAX", cases))
    return [Row("networks for tables, all", "JAX", [c for row in rows for c in row.cases]), *rows]


def sweep(options):
    """The paper's regression sweep, a bell at a time"""
    work = "regression_sweep", PAPER_BELLS, ("map", "vmap"), 1.1, options.targets
    return _over_bells(options, "the sweep", *work)


def one_model(options):
    """One 1-10-1 model on one core, call overhead included"""
    return _over_bells(options, "one 1-10-1 model", "one_model", PAPER_BELLS, ("",), 1.5, cores=1)


def trained_q(options):
    """Training θ and q: ten QBNNs on one core"""
    work = "trained_q", ("b-repu", "b-spline"), ("map", "vmap"), 2.0
    return _over_bells(options, "trained θ and q", *work, cores=1)


def mnist(options):
    """An epoch of the 784-1024-10 network in float32"""
    rows = []
    for dense, title in (False, "an MNIST epoch"), (True, "MNIST on dense inputs"):
        limits, results = ["peak", "own"] * dense, []
        for bell in "b-relu", "b-tanh", "b-gelu":
            work = "mnist_epoch", (bell, options.mnist, dense), ("units", "samples"), 1.02
            results.append(_contest(options, f"{title}, {bell}", *work, limits=limits))
        peers = "JAX", "its products in BLAS"
        rows += [
            Row(title, peer, list(cases))
            for peer, cases in zip(peers, zip(*results, strict=True), strict=False)
        ]
    return rows


def start_up(options):
    """A new process to its first trained model. Set-up is the same with empty caches"""
    entries = [Entry(name) for name in ("refnet", "jax", "torch")[: 3 - options.no_torch]]
    program = Path(__file__).with_name("first_model.py")
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache, "JAX_COMPILATION_CACHE_DIR": cache}
        for _ in range(1 + options.rounds):
            for entry in entries:
                start = time.perf_counter()
                output = subprocess.check_output(
                    [sys.executable, program, entry.library], env=environment
                )
                entry.times.append(time.perf_counter() - start)
                entry.loss = float(output)
    for entry in entries:
        entry.setup = entry.times.pop(0)
    title = "a new process and one model"
    return [Row(title, "JAX", [_judged(title, entries[0], entries[1:], 1.02)])]

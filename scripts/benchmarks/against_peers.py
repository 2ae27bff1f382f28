"""The benchmarks that set refnet against JAX and PyTorch. Each returns Markdown."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from refnet.activations import PAPER_BELLS
from scripts.benchmarks.race import Entry, duration, race
from scripts.manual_parts._blocks import table

DTYPES = ("float32", "float64")
HEADER = ("work", "refnet", "JAX", "PyTorch", "ratio", "loss ratio", "set-up, s", "memory, MB")
DIFFERENT_LOSS = "DIFFERENT"


def _contest(options, label, work, arguments, jax_variants, loss_factor, cores=None):
    """Return refnet's ratio to the faster peer, and a row of the table."""
    peers = [Entry("jax", variant, cores) for variant in jax_variants]
    peers += [] if options.no_torch else [Entry("torch", "", cores)]
    ours = Entry("refnet", "", cores)
    race(work, arguments, [ours, *peers], options.rounds)
    return _row(label, ours, peers, loss_factor)


def _row(label, ours, peers, loss_factor):
    best = {}
    for peer in sorted(peers, key=lambda entry: entry.median):
        best.setdefault(peer.library, peer)
    ratio = ours.speedup_over(next(iter(best.values())))
    losses = [ours.loss / peer.loss for peer in peers]
    same = all(1 / loss_factor < loss < loss_factor for loss in losses)
    shown = [ours, best["jax"], best.get("torch")]
    row = (
        label,
        *(f"{duration(e.median)} {e.variant}".strip() if e else "" for e in shown),
        f"**{ratio:.1f}**",
        f"{max(losses, key=lambda r: max(r, 1 / r)):.3f}" + ("" if same else f" {DIFFERENT_LOSS}"),
        " / ".join(f"{e.setup:.1f}" for e in shown if e),
        " / ".join(f"{e.megabytes:.0f}" for e in shown if e and e.megabytes),
    )
    print(*row, sep=" | ", file=sys.stderr, flush=True)
    return ratio, row


def _over_bells(bells, contest):
    results = {dtype: [contest(f"`{b}` {dtype}", b, dtype) for b in bells] for dtype in DTYPES}
    summaries = []
    for dtype, outcomes in results.items():
        ratios = [ratio for ratio, _ in outcomes]
        mean = statistics.geometric_mean(ratios)
        summaries.append(
            f"In {dtype} the geometric mean is **{mean:.1f}**, the least {min(ratios):.1f}."
        )
    rows = [row for outcomes in results.values() for _, row in outcomes]
    return table(HEADER, rows) + "\n\n" + "\n".join(summaries)


# A single run with trained θ is chaotic, and one with trained q more so. The fewer the models,
# the wider the factor within which the losses count as the same.


def sweep(options):
    """The regression sweep"""

    def contest(label, bell, dtype):
        arguments = bell, dtype, options.targets
        return _contest(options, label, "regression_sweep", arguments, ("map", "vmap"), 1.1)

    return f"{9 * options.targets} models a row.\n\n" + _over_bells(PAPER_BELLS, contest)


def one_model(options):
    """One 1-10-1 model on one core, call overhead included"""

    def contest(label, *arguments):
        return _contest(options, label, "one_model", arguments, ("",), 1.5, cores=1)

    return _over_bells(PAPER_BELLS, contest)


def trained_q(options):
    """Training θ and q: ten QBNNs on one core"""

    def contest(label, *arguments):
        return _contest(options, label, "trained_q", arguments, ("map", "vmap"), 2.0, cores=1)

    return _over_bells(("b-repu", "b-spline"), contest)


def mnist(options):
    """An epoch of the 784-1024-10 network in float32"""
    rows = []
    for dense, inputs in (False, "MNIST"), (True, "dense"):
        for bell in "b-relu", "b-tanh", "b-gelu":
            label, arguments = f"`{bell}` {inputs}", (bell, options.mnist, dense)
            rows.append(
                _contest(options, label, "mnist_epoch", arguments, ("units", "samples"), 1.02)[1]
            )
    return table(HEADER, rows)


def start_up(options):
    """A new process to its first trained model"""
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
    row = _row("caches warm", entries[0], entries[1:], 1.02)[1]
    return table((*HEADER[:-2], "caches empty, s"), [row[:-1]])

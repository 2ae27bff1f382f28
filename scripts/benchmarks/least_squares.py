"""A Levenberg-Marquardt step against the two pieces of linear algebra that it cannot do without."""

import statistics
import time

import numpy as np

import refnet
from scripts.benchmarks.alone import peak_bytes
from scripts.benchmarks.results import duration
from scripts.manual_parts._blocks import table

SIZES = 2, 16, 16, 16, 1  # 609 parameters
ROWS, STEPS = 3000, 40


def _seconds(run):
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def _row(rows, activation, steps, rounds):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (rows, SIZES[0]))
    y = np.sin(3 * x[:, 0]) * np.cos(2 * x[:, 1])
    net = refnet.mlp(SIZES, activation, seed=0)
    a = rng.normal(size=(rows, sum(net.params[key].size for key in net.trained)))

    def fit(steps=steps):
        assert refnet.levenberg_marquardt(net.copy(), x, y, max_steps=steps).steps == steps

    def algebra():
        np.linalg.cholesky(a.T @ a)

    memory = peak_bytes(lambda: fit(2)) / 2**20
    turns = [
        (_seconds(fit) / steps, statistics.median(_seconds(algebra) for _ in range(5)))
        for _ in range(rounds)
    ]
    share = statistics.median(step / least for step, least in turns)
    times = map(duration, np.median(turns, axis=0))
    return [f"{rows:,}", f"`{activation}`", *times, f"{share:.1f}", f"{memory:.0f} MB"]


def least_squares(options):
    """A step of `levenberg_marquardt` against its own AᵀA and Cholesky factorisation"""
    rows = [_row(ROWS, activation, STEPS, options.rounds) for activation in ("tanh", "gelu")]
    rows.append(_row(10 * ROWS, "tanh", STEPS // 2, 1))
    header = "rows", "activation", "a step", "AᵀA and Cholesky", "step over those", "memory"
    return table(header, rows)

"""The barycentric paper's remark on lookup tables: what a table costs, and what it saves."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from refnet._support.arrays import Array
from refnet.activations.tabulated import INTERPOLATIONS, tabulate
from refnet.nn.network import Network
from refnet.reporting import Block, Table, Text
from refnet.reproduce.barycentric.transfer_runs import FUNCTIONS, Run

SIZES = (16, 256, 4096)
TIMED_SIZE, TIMED_VALUES, TIMED_REPEATS = 4096, 16_000, 60
PROBES = np.linspace(-30, 30, 120_001)

# As one would type them, with none of the reference's care for the tails: the form to beat.
TEXTBOOK: dict[str, Callable[[Array], Array]] = {
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "semilinear": lambda x: np.clip((x + 2) / 4, 0, 1),
    "semiquadratic": lambda x: 0.5 + (t := np.clip(x / 4, -1, 1)) * (1 - np.abs(t) / 2),
    "log-exp": lambda x: 1 - np.log((1 + np.exp(1 - x)) / (1 + np.exp(-1 - x))) / 2,
}


def measure_errors(runs: Sequence[Run]) -> list[dict[str, Any]]:
    """Each table's largest error, and how many answers change if a trained network uses it."""
    records = []
    for run in runs:
        f = run.task.variant.transfer
        exact, answers = f(PROBES), run.net(run.x).argmax(axis=1)
        for size in SIZES:
            for interpolation in INTERPOLATIONS:
                table = tabulate(f, size, interpolation=interpolation)
                outputs = Network(run.net.params, [table, table])(run.x)
                record = {
                    "function": run.task.variant.label,
                    "size": size,
                    "interpolation": interpolation,
                    "error": float(np.abs(table(PROBES) - exact).max()),
                    "changed_answers": int(np.sum(outputs.argmax(axis=1) != answers)),
                }
                records.append(record)
    return records


def measure_times() -> dict[str, dict[str, float]]:
    """Nanoseconds per value of each way to compute each function."""
    x = np.random.default_rng(0).normal(0, 3, TIMED_VALUES)
    times = {}
    for variant in FUNCTIONS:
        forms = {"textbook": TEXTBOOK[variant.label]}
        forms["reference"] = variant.transfer
        for how in INTERPOLATIONS:
            forms[how] = tabulate(variant.transfer, TIMED_SIZE, interpolation=how)
        times[variant.label] = _nanoseconds(forms, x)
    return times


def error_table(records: Sequence[dict[str, Any]]) -> Table:
    """The records of `measure_errors`, a row for each function and size."""
    rows = []
    for linear, nearest in zip(records[::2], records[1::2], strict=True):
        name = linear["function"] if linear["size"] == SIZES[0] else ""
        errors = [f"{record['error']:.1e}" for record in (nearest, linear)]
        changes = [str(record["changed_answers"]) for record in (nearest, linear)]
        rows.append([name, f"{linear['size']:,}", *errors, *changes])
    return Table(
        "The error of a lookup table",
        ["function", "entries", "error, nearest", "linear", "changed answers, nearest", "linear"],
        rows,
        note=f"The largest absolute error at {len(PROBES):,} points of [−30, 30], reading the "
        "nearest entry or interpolating linearly; and how many of the 214 answers change when the "
        "first seed's trained network uses the table on both layers.",
    )


def time_blocks(times: dict[str, dict[str, float]]) -> list[Block]:
    """The times, and in words where a table won."""
    columns = ("textbook", "reference", "nearest", "linear")
    table = Table(
        "The time of a lookup table, in nanoseconds per value",
        ["function", "textbook formula", "refnet's reference", "table, nearest", "table, linear"],
        [[name, *(f"{row[column]:.1f}" for column in columns)] for name, row in times.items()],
        note=f"The tables have {TIMED_SIZE:,} entries. Each time is the best of {TIMED_REPEATS} "
        f"calls on {TIMED_VALUES:,} float64 values, and only these numbers differ between "
        "runs. refnet's reference is the formula that keeps every digit in the tails. Its time, "
        "like a table's, includes handling dtypes and NaN, which the textbook formula leaves out.",
    )

    def beaten(direct: str) -> str:
        names = [name for name, row in times.items() if row["nearest"] < 0.9 * row[direct]]
        return ", ".join(names) or "none of the four"

    words = (
        "The paper says that a table speeds up training. In this run, reading the nearest entry "
        f"saved a tenth of the time or more against the textbook formula for: {beaten('textbook')}."
        f" Against the reference it did for: {beaten('reference')}. A network with a table trains "
        "in the NumPy loop, as the compiled loop has no tables."
    )
    return [table, Text(words)]


def _nanoseconds(forms: dict[str, Callable[[Array], Array]], x: Array) -> dict[str, float]:
    """The forms take turns, so that a busy moment of the machine slows them all alike."""
    best = dict.fromkeys(forms, np.inf)
    for _ in range(TIMED_REPEATS):
        for name, form in forms.items():
            start = time.perf_counter()
            form(x)
            best[name] = min(best[name], 1e9 * (time.perf_counter() - start) / len(x))
    return best

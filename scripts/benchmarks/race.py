"""Timing contestants in turns. Each lives in a process of its own, for its memory and threads.

Nothing heavy is imported up here: libraries count the cores when they load, which must be after
the process has been confined to its share.
"""

import importlib
import math
import multiprocessing
import os
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

_SHORTEST_TURN = 0.25  # seconds; quicker work is repeated
_run = None


@dataclass
class Entry:
    """A contestant, and what was measured of it."""

    library: str
    variant: str = ""
    cores: int | None = None
    setup: float = 0.0  # seconds to compile, or to load compiled code
    times: list[float] = field(default_factory=list)
    loss: float = math.nan  # the geometric mean over the models
    megabytes: float = 0.0

    @property
    def name(self):
        return f"{self.library} {self.variant}".strip()

    @property
    def is_framework(self):
        return self.library in ("jax", "torch")

    @property
    def median(self):
        return statistics.median(self.times)

    def speedup_over(self, other):
        """The median ratio of times, each taken within one round."""
        return statistics.median(b / a for a, b in zip(self.times, other.times, strict=False))


def race(work, arguments, entries, rounds):
    """Measure each entry on `work.<work>(*arguments)`. The first entry is refnet."""
    with ExitStack() as stack:
        running = []
        for entry in entries:
            pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
            stack.enter_context(pool)
            entry.setup = pool.submit(_prepare, entry, work, arguments).result()
            running.append((entry, pool))
        for _ in range(rounds):
            for entry, pool in running:
                seconds, entry.loss, entry.megabytes = pool.submit(_take_turn).result()
                entry.times.append(seconds)
            # A peer that is slow and far behind the other will not be the one to beat.
            limit = max(1, 2 * min(entry.median for entry in entries if entry.is_framework))
            running = [(e, pool) for e, pool in running if not e.is_framework or e.median < limit]


def _prepare(entry, work, arguments):
    global _run
    if entry.cores:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: entry.cores])
    library = importlib.import_module(f"{__package__}.with_{entry.library}")
    task = getattr(importlib.import_module(f"{__package__}.work"), work)(*arguments)
    prepare = library.prepare_models if isinstance(task, list) else library.prepare_epoch
    start = time.perf_counter()
    _run = prepare(task, entry.variant)
    return time.perf_counter() - start


def _take_turn():
    start, runs = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < _SHORTEST_TURN:
        losses, runs = _run(), runs + 1
    loss = math.exp(statistics.fmean(math.log(loss) for loss in losses))
    return elapsed / runs, loss, peak_megabytes()


def peak_megabytes():
    """This process's largest resident size so far. `ru_maxrss` would count its parent's."""
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024

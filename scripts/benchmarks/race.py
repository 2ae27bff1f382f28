"""Timing contestants in turns. Each library lives in a process of its own, for its threads.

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
from dataclasses import dataclass, field
from functools import cache

_SHORTEST_TURN = 0.1  # seconds; quicker work is repeated
_runs = {}  # in a contestant's process: the present work, by variant


@dataclass
class Entry:
    """A contestant, and what was measured of it."""

    library: str
    variant: str = ""
    cores: int | None = None
    setup: float = 0.0  # seconds to compile, or to load compiled code
    times: list[float] = field(default_factory=list)
    loss: float = math.nan  # the geometric mean over the models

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

    def in_its_process(self, function, *arguments):
        return _process(self.library, self.cores).submit(function, self, *arguments).result()


@cache
def _process(library, cores):
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _confine, (cores,))


def _confine(cores):
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])


def race(work, arguments, entries, rounds):
    """Measure each entry on `work.<work>(*arguments)`. The first entry is refnet."""
    for entry in entries:
        entry.setup = entry.in_its_process(_prepare, work, arguments)
    running = entries
    for _ in range(rounds):
        for entry in running:
            seconds, entry.loss = entry.in_its_process(_take_turn)
            entry.times.append(seconds)
        # A peer that is far behind another will not be the one to beat.
        limit = 1.5 * min(entry.median for entry in entries if entry.is_framework)
        running = [entry for entry in running if not entry.is_framework or entry.median < limit]
    for entry in entries:
        entry.in_its_process(_forget)


def _prepare(entry, work, arguments):
    library = importlib.import_module(f"{__package__}.with_{entry.library}")
    task = getattr(importlib.import_module(f"{__package__}.work"), work)(*arguments)
    prepare = library.prepare_models if isinstance(task, list) else library.prepare_epochs
    start = time.perf_counter()
    _runs[entry.variant] = prepare(task, entry.variant)
    return time.perf_counter() - start


def _take_turn(entry):
    start, runs = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < _SHORTEST_TURN:
        losses, runs = _runs[entry.variant](), runs + 1
    return elapsed / runs, math.exp(statistics.fmean(math.log(loss) for loss in losses))


def _forget(entry):
    del _runs[entry.variant]

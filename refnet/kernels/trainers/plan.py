"""A training run as a list of calls, and the one compiled loop that makes them.

A trainer lists what must be done for one block of samples: this product, that activation, those
steps. The loop then goes through epochs, batches and blocks without returning to Python.

Calls are grouped into tasks, and tasks into phases. The tasks of a phase may run at the same time
on different threads. Each writes arrays of its own, so no digit depends on who does it.
"""

import ctypes
import os
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np

from refnet._support.arrays import Array
from refnet.kernels.simd.assembly import Routine
from refnet.kernels.simd.compiler import Integers, Numbers, routine
from refnet.kernels.simd.machine import CACHE_LINE, DOUBLE
from refnet.kernels.simd.primitives import (
    ARGUMENTS,
    call,
    fetch_and_add,
    flush_subnormals,
    pointer_like,
)

# A call is made for every block, or only for the last block of a batch, an epoch or a run.
BLOCK, BATCH, EPOCH, RUN = range(4)

# `now` tells a call where the run is. Its first two entries are the span of the block's rows.
ZERO, COUNT, START, BATCH_SIZE, SAMPLES, DONE, LOSS = range(7)
# The rest are addresses: of the data, of the order of its rows, and of a bit generator's parts.
INPUTS, TARGETS, WEIGHTS, ORDER, DRAW, GENERATOR = range(7, 13)

# Python sees Ctrl-C only between calls of the loop. The first gets about so many samples × weights,
# and they double until one takes so many seconds, as waking the threads for each has its cost.
_WORK_PER_CALL, _LONG_ENOUGH = 200_000_000, 0.02

_library = ctypes.CDLL("kernel32" if os.name == "nt" else None)
_YIELD = ctypes.cast(
    _library["SwitchToThread" if os.name == "nt" else "sched_yield"], ctypes.c_void_p
)


class Private(NamedTuple):
    """An array of which each thread has its own, along the first axis."""

    array: Array


class Call(NamedTuple):
    """An array among the arguments is passed as its address, and a list as that of a table."""

    routine: Routine
    arguments: Sequence[Any]
    when: int = BLOCK


Task = list[Call]


class Plan:
    def __init__(self, batch_size: int, block_size: int, weights: int, threads: int = 1) -> None:
        self.batch_size, self.block_size, self.threads = batch_size, block_size, threads
        self.samples, self.samples_per_call = batch_size, max(_WORK_PER_CALL // (weights + 100), 1)
        self.data: dict[int, Array] = {}
        self.phases: list[list[Task]] = []
        self._now = np.zeros((threads, 2 * CACHE_LINE // 8), np.int64)
        self._clock = np.ones((threads, 2 * CACHE_LINE // 8))
        self.now, self.count, self.start = (Private(self._now[:, i:]) for i in (ZERO, COUNT, START))
        # The step's number, counted from 1, and the schedule's factor for it.
        self.step, self.rate = Private(self._clock), Private(self._clock[:, 1:])
        self._counters = np.zeros(2, np.int64)  # of the tasks that are drawn, and finished
        self._tables: list[Array] = []

    def point_at(self, data: dict[int, Array]) -> None:
        """Put the addresses of some arrays into `now`, and keep the arrays alive."""
        self.data = data
        for entry, array in data.items():
            self._now[:, entry] = array.ctypes.data

    def run(
        self, rates: Array, rng: np.random.Generator | None, steps: int = 0, runs: int = 1
    ) -> Array:
        """Each epoch's summed losses in so many runs, which count on from `steps` steps."""
        self._now[:, SAMPLES], self._now[:, DRAW], self._now[:, DONE] = self.samples, 0, 0
        if rng:
            interface = rng.bit_generator.ctypes
            self._now[:, DRAW] = ctypes.cast(interface.next_uint32, ctypes.c_void_p).value or 0
            self._now[:, GENERATOR] = interface.state_address
        rates, losses = np.ascontiguousarray(rates, DOUBLE), np.zeros(runs * len(rates))
        run = rates.ctypes.data, *rates.shape, steps, losses.ctypes.data

        def work(thread: int) -> None:
            self._drive(*self._arguments[thread], *run, until)  # without the interpreter lock

        total, stride = len(losses) * self.samples, self.samples_per_call
        with (
            rng.bit_generator.lock if rng else nullcontext(),
            ThreadPoolExecutor(self.threads) if self.threads > 1 else nullcontext() as pool,
        ):
            while (done := int(self._now[0, DONE])) < total:
                until, self._counters[:] = min(done + stride, total), 0
                started = time.perf_counter()
                list((pool.map if pool else map)(work, range(self.threads)))
                if time.perf_counter() - started < _LONG_ENOUGH:
                    stride *= 2
        return losses

    def assemble(self) -> None:
        """Turn the phases into the tables that the loop reads."""
        self._drive = _drive(DOUBLE)
        calls = [one for phase in self.phases for task in phase for one in task]
        phases = self.phases if self.threads > 1 else [[calls]]
        tasks, stop = [], 0
        for phase in phases:
            for i, task in enumerate(phase):
                tasks.append((i == 0, stop, stop := stop + len(task)))
        self._tables.append(task_table := np.array(tasks, np.int64))
        self._arguments = []
        for thread in range(self.threads):
            self._tables.append(table := np.zeros((len(calls), 2 + ARGUMENTS), np.int64))
            for row, one in zip(table, calls, strict=True):
                arguments = words(one.arguments, thread, self._tables)
                row[: 2 + len(arguments)] = one.when, one.routine.address, *arguments
            own = table, self.now, self.step
            shared = task_table, len(tasks), self._counters, _YIELD.value
            sizes = self.batch_size, self.block_size
            self._arguments.append(words((*own, *shared, *sizes), thread, []))


def words(arguments: Sequence[Any], thread: int, tables: list[Array]) -> list[int]:
    """Arguments as integers. The tables that this makes must be kept while they are in use."""
    integers = []
    for argument in arguments:
        if type(argument) is Private:
            argument = argument.array[thread]
        elif type(argument) is list:
            argument = np.array(words(argument, thread, tables), np.int64)
            tables.append(argument)
        integers.append(argument if type(argument) is int else argument.ctypes.data)
    return integers


def make_now(calls: Sequence[Call]) -> None:
    """Make some calls once, outside a run."""
    tables: list[Array] = []
    for one in calls:
        one.routine(*words(one.arguments, 0, tables))


@routine
def _drive(
    calls: int,
    now: Integers,
    clock: Numbers,
    tasks: Integers,
    task_count: int,
    counters: int,
    pause: int,
    batch_size: int,
    block_size: int,
    rates: Numbers,
    epochs: int,
    batches: int,
    steps: int,
    losses: int,
    until: int,
) -> None:
    """Go on, a block at a time, until at least so many samples are done.

    Every thread counts through all tasks, and does those whose number it has drawn.
    """
    tickets, finished, samples = counters, counters + 8, now[SAMPLES]
    mode = flush_subnormals(-1)
    number, awaited, drawn = 0, 0, fetch_and_add(tickets, 1)
    epoch, start = now[DONE] // samples, now[DONE] % samples
    batch = start // batch_size
    step = epoch % epochs * batches + batch
    while now[DONE] < until:
        end = min((batch + 1) * batch_size, samples)
        clock[0], clock[1] = steps + step + 1, rates[step]
        now[LOSS], now[BATCH_SIZE] = losses + 8 * epoch, end - batch * batch_size
        now[START], now[COUNT] = start, min(block_size, end - start)
        now[DONE] += now[COUNT]
        start += now[COUNT]
        stage = BLOCK if start < end else BATCH if end < samples else EPOCH
        if stage == EPOCH and step + 1 == epochs * batches:
            stage = RUN
        for task in range(task_count):
            if tasks[3 * task]:  # a phase begins, once all before it have ended
                awaited = number
            if number == drawn:
                while fetch_and_add(finished, 0) < awaited:
                    call(pause, calls)
                for i in range(tasks[3 * task + 1], tasks[3 * task + 2]):
                    address = calls + 8 * (2 + ARGUMENTS) * i
                    row = pointer_like(now, address)  # when, the routine, its arguments
                    if row[0] <= stage:
                        call(row[1], address + 16)
                fetch_and_add(finished, 1)
                drawn = fetch_and_add(tickets, 1)
            number += 1
        if stage >= BATCH:
            batch, step = batch + 1, 0 if stage == RUN else step + 1
        if stage >= EPOCH:
            epoch, batch, start = epoch + 1, 0, 0
    flush_subnormals(mode)

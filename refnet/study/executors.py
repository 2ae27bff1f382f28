"""Running a sweep's tasks on threads, or on any other `concurrent.futures.Executor`."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from tqdm import tqdm

from refnet._support.arrays import whole_number

Task = TypeVar("Task")
Result = TypeVar("Result")


def available_cores() -> int:
    """The cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def open_executor(workers: int | None = None, scheduler: str | None = None) -> Iterator[Executor]:
    """A pool of threads, one a core by default, or the Dask cluster at the address `scheduler`.

    Threads are enough because the kernels release the interpreter lock.
    """
    if scheduler is None:
        count = available_cores() if workers is None else whole_number(workers, "workers")
        with ThreadPoolExecutor(count) as pool:
            yield pool
        return
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("a scheduler needs Dask: install refnet with its `dask` extra") from None
    with Client(scheduler, timeout=10, set_as_default=False) as client:
        yield client.get_executor(pure=False)


def progress_bar(total: int, label: str | None, unit: str) -> Any:
    """A bar on standard error, or none without a label. A log file gets few updates."""
    pause = 0.1 if sys.stderr.isatty() else 10
    return tqdm(
        total=total, desc=label, unit=unit, leave=False, disable=not label, mininterval=pause
    )


def run_tasks(
    function: Callable[[Task], Result],
    tasks: Iterable[Task],
    executor: Executor | None = None,
    *,
    progress: str | None = None,
    unit: str = "task",
) -> list[Result]:
    """Return `function(task)` for each task, in order. `progress` labels a progress bar."""
    with ExitStack() as stack:
        pool = executor or stack.enter_context(open_executor())
        futures = [pool.submit(function, task) for task in tasks]
        try:
            with progress_bar(len(futures), progress, unit) as bar:
                for future in as_completed(futures):
                    future.result()  # fail at the first error, not after the whole sweep
                    bar.update()
        finally:
            for future in futures:
                future.cancel()
        return [future.result() for future in futures]

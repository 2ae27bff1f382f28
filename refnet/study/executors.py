"""Running a sweep's tasks on threads, on processes, or on any `concurrent.futures.Executor`."""

import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, TypeVar

from refnet._support.arrays import whole_number
from refnet._support.limits import within_limit
from refnet._support.threads import available_cores
from refnet.study import cluster
from refnet.study.processes import Processes, can_fork

Result = TypeVar("Result")


@contextmanager
def open_executor(
    workers: int | None = None, scheduler: str | None = None, *, fork: bool = False
) -> Iterator[Executor]:
    """A pool of threads, one a core by default, or the Dask cluster at the address `scheduler`.

    Threads are enough for long runs, because the kernels release the interpreter lock. For many
    short ones, `fork` asks for processes wherever that is safe.
    """
    if scheduler is not None:
        with cluster.connected(scheduler) as client:
            yield client.get_executor(pure=False)
        return
    count = available_cores() if workers is None else whole_number(workers, "workers")
    within_limit(count, "threads", "that is", "use one a core")
    if fork and count > 1 and can_fork():
        yield Processes(count)
        return
    pool = ThreadPoolExecutor(count)
    try:
        yield pool
    finally:  # after an error or Ctrl-C, nobody wants to wait for the tasks that are running
        pool.shutdown(wait=False, cancel_futures=True)


def progress_bar(total: int, label: str | None, unit: str) -> Any:
    """A bar on standard error, or none without a label. A log file gets few updates."""
    from tqdm import tqdm

    pause = 0.1 if sys.stderr.isatty() else 10
    return tqdm(
        total=total, desc=label, unit=unit, leave=False, disable=not label, mininterval=pause
    )


def run_tasks(
    function: Callable[..., Result],
    tasks: Iterable[Any],
    executor: Executor | None = None,
    *,
    shared: tuple[Any, ...] = (),
    keep: Callable[[int, Result], None] | None = None,
    progress: str | None = None,
    unit: str = "task",
) -> list[Result]:
    """Return `function(task, *shared)` for each task, in order.

    What is `shared` goes to a cluster once. `keep` gets each task's number and result as soon as
    it is done. `progress` labels a progress bar.
    """
    with ExitStack() as stack:
        pool = executor or stack.enter_context(open_executor())
        started: Iterable[Future[Result]]
        if isinstance(pool, Processes):
            started = stack.enter_context(
                pool.running([partial(function, t, *shared) for t in tasks])
            )
        else:
            started = map(stack.enter_context(cluster.submitter(pool, function, shared)), tasks)
        futures = {}
        for number, future in enumerate(started):
            futures[future] = number
            stack.callback(future.cancel)
        with progress_bar(len(futures), progress, unit) as bar:
            for future in as_completed(futures):
                result = future.result()  # fail at the first error, not after the whole sweep
                if keep:
                    keep(futures[future], result)
                bar.update()
        return [future.result() for future in futures]

"""Running tasks in forked processes, for work whose time goes mostly to Python.

Threads take turns at Python, and on a small table that is most of a fit. A forked process starts
as a copy of this one, so it has the data and the user's code, and only results are pickled.
"""

import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from logging.handlers import QueueHandler, QueueListener
from typing import Any

from refnet._support.notices import notice

_tasks: Sequence[Callable[[], Any]] = ()  # in a worker


def can_fork() -> bool:
    """A copy has only the thread that made it, so it would wait for ever on the others' locks."""
    # These start threads that Python does not count.
    has_framework = "jax" in sys.modules or "torch" in sys.modules
    return sys.platform == "linux" and threading.active_count() == 1 and not has_framework


class Processes(Executor):
    """So many workers, which are forked once their tasks are known."""

    def __init__(self, count: int) -> None:
        self.count = count

    @contextmanager
    def running(self, tasks: Sequence[Callable[[], Any]]) -> Iterator[list[Future[Any]]]:
        context = multiprocessing.get_context("fork")
        notices = context.Queue()
        count = max(min(self.count, len(tasks)), 1)
        pool = ProcessPoolExecutor(count, context, _start, (tasks, notices))
        listener = QueueListener(notices, _Relay())
        try:
            futures = [pool.submit(_run, number) for number in range(len(tasks))]
            listener.start()
            yield futures
            pool.shutdown()
            listener.stop()
        except BrokenExecutor:
            raise OSError("a worker was killed, perhaps for lack of memory; use fewer") from None
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


class _Relay(logging.Handler):
    """Say once what each of the workers says."""

    def emit(self, record: logging.LogRecord) -> None:
        notice(record.getMessage().removeprefix("refnet: "))


def _start(tasks: Sequence[Callable[[], Any]], notices: Any) -> None:
    global _tasks
    _tasks = tasks
    log = logging.getLogger("refnet")
    log.handlers, log.propagate = [QueueHandler(notices)], False
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    threading.Thread(target=_end_with_the_parent, daemon=True).start()


def _end_with_the_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run(number: int) -> Any:
    return _tasks[number]()

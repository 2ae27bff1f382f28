"""What a Dask cluster needs beyond an executor: the data once, a user's code, and short errors."""

import logging
import pickle
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, suppress
from typing import Any

from refnet._support.notices import notice
from refnet._support.user_code import user_modules

SECONDS_TO_CONNECT, SECONDS_IN_SILENCE = 10, 10
SECONDS_FOR_A_WORKER = 900  # an adaptive cluster may have to queue for a machine


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """A client of the scheduler at `address`, once a worker has answered."""
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("a scheduler needs Dask: install refnet with its `dask` extra") from None
    # These would repeat our errors at length, and report each result that we no longer wait for.
    with _silenced("distributed.client"), _silenced("tornado.application"):
        try:
            client = Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
        except Exception as error:
            cause = _first_line(_root_cause(error))
            raise OSError(f"cannot reach a Dask scheduler at {address} ({cause})") from None
        with client:
            # An adaptive cluster starts no worker until it has a task. It then keeps the one that
            # holds the result, which would else be stopped and started again between two tables.
            task = client.submit(int, pure=False)
            _wait_for(task, address)
            yield client


def _wait_for(task: Any, address: str) -> None:
    problem = f"the Dask scheduler at {address} has had no free worker for"
    with suppress(TimeoutError):
        task.result(timeout=SECONDS_IN_SILENCE)
        return
    notice(f"{problem} {SECONDS_IN_SILENCE} seconds; waiting for one to start")
    try:
        task.result(timeout=SECONDS_FOR_A_WORKER)
    except TimeoutError:
        raise OSError(f"{problem} {SECONDS_FOR_A_WORKER} seconds") from None


@contextmanager
def _silenced(name: str) -> Iterator[None]:
    log = logging.getLogger(name)
    was_disabled, log.disabled = log.disabled, True
    try:
        yield
    finally:
        log.disabled = was_disabled


@contextmanager
def submitter(
    executor: Any, function: Callable[..., Any], shared: tuple[Any, ...]
) -> Iterator[Callable[[Any], Future[Any]]]:
    """What starts `function(task, *shared)` on any executor, or on a Dask client."""
    client = getattr(executor, "_client", executor)
    if not hasattr(client, "scatter"):
        yield lambda task: executor.submit(function, task, *shared)
        return
    pool = client.get_executor(pure=False) if client is executor else executor
    try:
        # As a task, the data stay with the scheduler. Scattering them would need a worker now,
        # and would lose them when an adaptive cluster lets its workers go.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            there = client.submit(pickle.loads, _with_its_code(shared), pure=False)
        yield lambda task: pool.submit(_run, function, _with_its_code(task), there)
    except ValueError:
        raise
    except CancelledError:
        raise OSError("the Dask cluster lost its scheduler") from None
    except Exception as error:
        raise OSError(f"a Dask worker failed ({_first_line(error)})") from error


def _with_its_code(task: Any) -> bytes:
    """Pickle names a class by its module, but a worker may not have the user's file."""
    import cloudpickle

    for module in user_modules:
        cloudpickle.register_pickle_by_value(module)
    return bytes(cloudpickle.dumps(task))


def _run(function: Callable[..., Any], task: bytes, shared: tuple[Any, ...]) -> Any:
    return function(pickle.loads(task), *shared)


def _first_line(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".strip().partition("\n")[0]


def _root_cause(error: BaseException) -> BaseException:
    return _root_cause(error.__cause__) if error.__cause__ else error

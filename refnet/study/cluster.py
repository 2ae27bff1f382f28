"""What a Dask cluster needs beyond an executor: the data once, a user's code, and short errors."""

import logging
import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from typing import Any

from refnet._support.user_code import user_modules

SECONDS_TO_CONNECT, SECONDS_FOR_A_WORKER = 10, 30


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
            try:  # a task, since an adaptive cluster starts no worker until it has one
                client.submit(int, pure=False).result(timeout=SECONDS_FOR_A_WORKER)
            except TimeoutError:
                raise OSError(
                    f"the Dask scheduler at {address} had no free worker for "
                    f"{SECONDS_FOR_A_WORKER} seconds"
                ) from None
            yield client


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
        there = client.scatter(list(shared), broadcast=True, hash=False) if shared else []
        yield lambda task: pool.submit(_run, function, _with_its_code(task), *there)
    except ValueError:
        raise
    except CancelledError:
        raise OSError("the Dask cluster lost its scheduler, or the workers with the data") from None
    except Exception as error:
        raise OSError(f"a Dask worker failed ({_first_line(error)})") from error


def _with_its_code(task: Any) -> bytes:
    """Pickle names a class by its module, but a worker may not have the user's file."""
    import cloudpickle

    for module in user_modules:
        cloudpickle.register_pickle_by_value(module)
    return bytes(cloudpickle.dumps(task))


def _run(function: Callable[..., Any], task: bytes, *shared: Any) -> Any:
    return function(pickle.loads(task), *shared)


def _first_line(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".strip().partition("\n")[0]


def _root_cause(error: BaseException) -> BaseException:
    return _root_cause(error.__cause__) if error.__cause__ else error

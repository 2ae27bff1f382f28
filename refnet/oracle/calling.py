"""Calling code that is under test, and so may do anything."""

import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from refnet._support.arrays import Array


class Misbehaviour(Exception):
    """The callable gave nothing that can be judged. The text follows the callable's name."""


@contextmanager
def guarded(stage: str = "") -> Iterator[None]:
    """Turn whatever the code inside raises into a `Misbehaviour`."""
    try:
        # Overflow on the way to a right answer is no fault, and a wrong answer will be seen.
        with np.errstate(all="ignore"):
            yield
    except Misbehaviour:
        raise
    except Exception as error:
        raise Misbehaviour(f"raised {describe(error)}{stage}") from error


def require_unchanged(
    now: Any, before: Array | dict[str, Array], what: str, stage: str = ""
) -> None:
    if not _identical(now, before):
        raise Misbehaviour(f"changed {what} in place{stage}")


def call(function: Callable[[Any], Any], argument: Array | dict[str, Array]) -> Any:
    """Return `function` of a copy of `argument`, which it must leave as it is."""
    copy: Any
    if isinstance(argument, dict):
        copy = {key: array.copy() for key, array in argument.items()}
    else:
        copy = argument.copy()
    with guarded():
        result = function(copy)
    require_unchanged(copy, argument, "its input")
    return result


def describe(error: BaseException) -> str:
    """The type of `error`, the first line of its message, and where it was raised."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    message = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {message} ({Path(frame.filename).name}, line {frame.lineno})"


def real_array(result: Any, shape: tuple[int, ...]) -> Array:
    """Return a copy of `result`, which must hold real numbers in this shape."""
    try:
        array = np.array(np.asarray(result))
    except Exception as error:
        raise Misbehaviour(f"returned something NumPy cannot read: {describe(error)}") from error
    if array.dtype.kind not in "biuf":
        found = array.dtype if isinstance(result, np.ndarray) else type(result).__name__
        raise Misbehaviour(f"returned {found}, not real numbers")
    if array.shape != shape:
        raise Misbehaviour(f"returned shape {array.shape}, not {shape}")
    return array


def require_callable(function: Any, name: str) -> None:
    if not callable(function):
        raise ValueError(f"{name} must be a function, not {type(function).__name__}")


def _identical(copy: Any, original: Array | dict[str, Array]) -> bool:
    if isinstance(original, Mapping):
        return copy.keys() == original.keys() and all(
            _identical(copy[key], array) for key, array in original.items()
        )
    return isinstance(copy, np.ndarray) and (
        np.array_equal(copy, original) or np.array_equal(copy, original, equal_nan=True)
    )

"""Calling code that is under test, and so may do anything."""

import dis
import re
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from refnet._support.arrays import Array

_FRAMEWORK_FILE = re.compile(r"[/\\](numpy|scipy|torch|jax)[/\\]")
# How compiled code and the frameworks word it. Python's "unsupported operand" is a plain mistake.
_UNSUPPORTED = re.compile(
    r"unsupported(?! operand)|not (\w+ )?support(?! item)|only support|not implemented|can't apply"
    r"|use_reentrant=True"
    r"|must be (a )?(contiguous|multiple|divisible|power|aligned|at (least|most)|one of)"
    r"|(expect|require)(s|d|ed) .*(contiguous|dtype|scalar type|retain_graph=False)",
    re.IGNORECASE,
)


class Misbehaviour(Exception):
    """The callable gave nothing that can be judged. The text follows the callable's name."""


class Refusal(Misbehaviour):
    """The callable said that it does not support what it was given."""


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
        kind = Refusal if _is_refusal(error) else Misbehaviour
        raise kind(f"raised {describe(error)}{stage}") from error


def _is_refusal(error: Exception) -> bool:
    """Whether an error comes from a test of the arguments, and is no crash."""
    if isinstance(error, NotImplementedError):
        return True
    frame = traceback.extract_tb(error.__traceback__)[-1]
    if "device-side assert" in str(error) or isinstance(error, LookupError | ArithmeticError):
        return False
    is_own = not _FRAMEWORK_FILE.search(frame.filename)
    if is_own and isinstance(error, AssertionError | ValueError | TypeError) and _was_raised(error):
        return True
    return bool(_UNSUPPORTED.search(str(error).strip().partition("\n")[0]))


def _was_raised(error: Exception) -> bool:
    """Whether it comes from a `raise` or an `assert`, and not from an operation that failed."""
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    return bool(last and dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS")


def call(function: Callable[[Any], Any], argument: Array | dict[str, Array]) -> Any:
    """Return `function` of a copy of `argument`, which it must leave as it is."""
    copy: Any
    if isinstance(argument, dict):
        copy = {key: array.copy() for key, array in argument.items()}
    else:
        copy = argument.copy()
    with guarded():
        result = function(copy)
    if not identical(copy, argument):
        raise Misbehaviour("changed its input in place")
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


def identical(copy: Any, original: Array | dict[str, Array]) -> bool:
    if isinstance(original, Mapping):
        return copy.keys() == original.keys() and all(
            identical(copy[key], array) for key, array in original.items()
        )
    return isinstance(copy, np.ndarray) and (
        np.array_equal(copy, original) or np.array_equal(copy, original, equal_nan=True)
    )

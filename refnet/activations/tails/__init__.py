"""The rearrangements that keep every digit far from the origin.

An activation's methods hold the plain formulas. Where one of them loses digits in floating point,
`computed_as` names the form in this folder that is evaluated in its place. On paper the two are
equal. Kernels compile the plain one, since training needs no digits in the tails.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np

Method = TypeVar("Method", bound=Callable[..., Any])

_is_plain = ContextVar("is_plain", default=False)


def computed_as(exact: Callable[..., Any]) -> Callable[[Method], Method]:
    """Evaluate a function or method by `exact`, which takes the same arguments, `self` too."""

    def decorate(plain: Method) -> Method:
        @wraps(plain)
        def method(*arguments: Any, **keywords: Any) -> Any:
            return (plain if _is_plain.get() else exact)(*arguments, **keywords)

        return cast(Method, method)

    return decorate


@contextmanager
def plain_formulas(wanted: bool = True) -> Iterator[None]:
    """Within this block every method runs as it is written."""
    before = _is_plain.set(wanted)
    try:
        yield
    finally:
        _is_plain.reset(before)


def is_traced(value: object) -> bool:
    """Whether this is a tracer's stand-in for an array, which has no entries to look at."""
    return not isinstance(value, np.ndarray) and hasattr(value, "__array_ufunc__")


def anywhere(condition: Any) -> bool:
    """Whether a condition can hold, so that work for a region without entries may be skipped."""
    return is_traced(condition) or bool(np.any(condition))

"""Making one traced program from another, by following it with traced values."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from refnet.tracing.tracer import OPERATIONS, Program, symbol


def fixed(number: float) -> Any:
    """A number as a traced value."""
    return np.full_like(symbol("x"), number)


def follow(
    program: Program,
    step: Callable[..., Any],
    wrap: Callable[[Any], Any],
    symbols: Mapping[str, Any],
) -> Any:
    """The program's one result, with `step(operation, *values)` and each constant `wrap`ped."""
    operations: dict[str, Any] = {name: partial(step, name) for name in OPERATIONS}
    operations["constant"] = lambda number: wrap(fixed(number))
    return program.evaluate(operations, symbols)[0]

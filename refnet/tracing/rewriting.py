"""Making one program from another, by following it with traced values."""

from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from refnet.activations.primitives import PRIMITIVES
from refnet.tracing.operations import in_numpy
from refnet.tracing.tracer import Program, Traced, apply, constant, record, symbol


def replayed(
    program: Program,
    symbols: Mapping[str, Any] = {},
    step: Callable[..., Any] = apply,
) -> list[Any]:
    """The results as traced values, with some symbols replaced. `step` is for each operation."""
    own = {name: symbol(name) for name in program.symbols}
    return program.follow(step, constant, own | dict(symbols))


def spelt_out(
    program: Program, forms: Mapping[str, Callable[..., Any]] = {}, kept: Collection[str] = ()
) -> Program:
    """The program with each primitive, but for those `kept`, replaced by its form or its body."""

    def step(operation: str, *values: Traced) -> Any:
        if operation not in PRIMITIVES or operation in kept:
            return apply(operation, *values)
        # A body may branch on a constant, such as the order of a derivative.
        arguments = [value.as_number() for value in values]
        if not any(isinstance(argument, Traced) for argument in arguments):
            return constant(in_numpy(operation, *arguments))
        result = forms.get(operation, PRIMITIVES[operation])(*arguments)
        return result if isinstance(result, Traced) else constant(result)

    with np.errstate(all="ignore"):
        while program.operations.intersection(PRIMITIVES).difference(kept):
            program = record(replayed(program, step=step))
    return program


@lru_cache(maxsize=256)
def without_primitives(program: Program) -> Program:
    """The program in the operations that every evaluator knows."""
    return spelt_out(program)

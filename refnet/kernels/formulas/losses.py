"""A loss as a checked program."""

from functools import lru_cache, partial
from typing import Any

import numpy as np

from refnet._support.arrays import Array
from refnet.kernels.formulas.memo import remembered
from refnet.nn.descent import Samples
from refnet.nn.losses import CrossEntropy, Loss
from refnet.tracing.checking import check_trace, evaluate, probes, tolerance_of
from refnet.tracing.rewriting import replayed, without_primitives
from refnet.tracing.tracer import Program, Untraceable, record, symbol, trace

_CHECKED_ENTRIES = 2**16


def loss_program(loss: Loss, samples: Samples, outputs: int, batch_size: int) -> Program | None:
    """weight·∂ℓ/∂output and weight·ℓ, in the symbols "output", "target" and "weight".

    Cross-entropy has none, as it is no function of each entry on its own.
    """
    if type(loss) is CrossEntropy:
        return None
    make = partial(_checked_program, loss, samples, outputs, batch_size)
    return remembered(loss, (loss, samples.x.dtype), make)


def _checked_program(loss: Loss, samples: Samples, outputs: int, batch_size: int) -> Program:
    try:
        if type(loss).__call__ is not Loss.__call__:
            raise Untraceable("the whole batch at once, unlike a refnet.Loss class")
        formulas = loss.slope, loss.value
        program = trace(lambda: [f(symbol("output"), symbol("target")) for f in formulas])
        # A whole batch, and rows from all over the data.
        y = samples.y
        for targets in y[:batch_size], y[:: -(-y.size // _CHECKED_ENTRIES)]:
            _check(loss, program, targets, outputs, samples.x.dtype)
            if len(targets) == len(y):
                break
    except Untraceable as error:
        raise Untraceable(f"the loss {loss}, as it uses {error}") from None
    return _with_weights(program)


@np.errstate(all="ignore")
def _check(loss: Loss, program: Program, targets: Array, units: int, dtype: Any) -> None:
    """Hold the program to the loss, at outputs near these targets and far from them."""
    misses = probes(len(targets), units) * np.resize([0.01, -1, -0.01, 1], (len(targets), 1))
    outputs = (targets + misses).astype(dtype)
    inputs = {"output": outputs, "target": targets.astype(dtype)}
    results = zip(("slope", "value"), evaluate(program, inputs, dtype), strict=True)
    for name, recorded in results:
        own = np.asarray(getattr(loss, name)(outputs.copy(), targets.copy()))
        if own.shape != outputs.shape:
            raise Untraceable(f"a {name} that is not shaped like the outputs")
        size = np.where(np.isfinite(own), np.abs(own, dtype=float), 0)
        allowed = tolerance_of(program, dtype) * (size + np.minimum(size.mean(), 1))
        check_trace(name, recorded, own, allowed, inputs)


@lru_cache(maxsize=64)
def _with_weights(program: Program) -> Program:
    return record(_weighted(*replayed(without_primitives(program))))


def _weighted(*terms: Any) -> list[Any]:
    weight = symbol("weight")
    return [np.where(weight > 0, weight * term, 0) for term in terms]

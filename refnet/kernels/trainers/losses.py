"""The loss as calls of a plan. They turn the outputs, in place, into ∂loss/∂outputs."""

from functools import lru_cache
from typing import Any

import numpy as np

from refnet.nn.losses import LOSSES, CrossEntropy, Loss
from refnet.tracing.tracer import Program, Untraceable, symbol, trace


def loss_program(loss: Loss) -> Program | None:
    """weight·∂ℓ/∂output and weight·ℓ, in the symbols "output", "target" and "weight".

    Cross-entropy has none, as it is no function of each entry on its own.
    """
    if type(loss) is CrossEntropy:
        return None
    return _built_in(loss) if any(loss is known for known in LOSSES.values()) else _traced(loss)


def _weighted(*terms: Any) -> list[Any]:
    weight = symbol("weight")
    return [np.where(weight > 0, weight * term, 0) for term in terms]


def _traced(loss: Loss) -> Program:
    def terms() -> list[Any]:
        if type(loss).__call__ is not Loss.__call__:
            raise Untraceable("the whole batch at once, unlike a refnet.Loss class")
        return _weighted(*(f(symbol("output"), symbol("target")) for f in (loss.slope, loss.value)))

    try:
        return trace(terms)
    except Untraceable as error:
        raise Untraceable(f"the loss {loss}, as it uses {error}") from None


_built_in = lru_cache(_traced)

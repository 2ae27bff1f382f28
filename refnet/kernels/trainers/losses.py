"""The loss as calls of a plan. They turn the outputs, in place, into ∂loss/∂outputs."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from refnet._support.arrays import Array
from refnet.kernels.simd.compiler import Integers, Numbers, routine
from refnet.kernels.simd.elementwise import Shape
from refnet.kernels.simd.machine import lane_count, round_up
from refnet.kernels.trainers.binding import Extent, bind
from refnet.kernels.trainers.intrinsics import doubles_at
from refnet.kernels.trainers.plan import BLOCK, LOSS, Call, Plan
from refnet.kernels.trainers.products import transposition
from refnet.kernels.trainers.samples import fetch_targets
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


def loss_calls(
    plan: Plan, loss: Program | None, outputs: Array, units: int, zeros: Callable[..., Array]
) -> list[Call]:
    """For `outputs` with a row for each sample, of which the first `units` columns are real."""
    if loss is None:
        return _cross_entropy_calls(plan, outputs, units, zeros)
    dtype, lanes = outputs.dtype, lane_count(outputs.dtype)
    (targets, weights), totals = zeros(2, *outputs.shape), zeros(outputs.shape[1])
    arrays = {"output": outputs, "target": targets, "weight": weights, "loss": totals}
    extent = Extent(-(-units // lanes), plan.now, outputs.strides[0])
    return [
        fetch_targets(plan, targets, weights, units),
        *bind(loss, Shape(dtype, ("output",), ("loss",)), arrays, extent),
        Call(tally(dtype), (plan.now, totals, units)),
    ]


@lru_cache(maxsize=1)
def _cross_entropy_passes() -> list[tuple[Program, tuple[str, ...]]]:
    """With e = exp(z − largest z): the loss is ln Σe − ln e[label], its slope e/Σe − onehot."""
    z, largest, total, chosen, inverse = map(symbol, ("z", "largest", "total", "chosen", "inverse"))
    is_label, e = symbol("label") == symbol("class"), np.exp(-abs(z - largest))
    passes: list[dict[str, Any]] = [
        {"largest": -np.inf, "total": 0},
        {"largest": np.maximum(largest, z)},
        {"z": e, "total": total + e, "chosen": np.where(is_label, z - largest, chosen)},
        {"inverse": 1 / total, "loss": _weighted(np.log(total) - chosen)[0]},
        {"z": _weighted(z * inverse - is_label)[0]},
    ]
    return [(trace(results.values), tuple(results)) for results in passes]


def _cross_entropy_calls(
    plan: Plan, outputs: Array, classes: int, zeros: Callable[..., Array]
) -> list[Call]:
    """On the transposed outputs, where a sum over the classes is a sum of vectors."""
    dtype, lanes = outputs.dtype, lane_count(outputs.dtype)
    logits = outputs[:, : round_up(classes, lanes)]
    z, span = zeros(*logits.shape[::-1]), [0, len(outputs) // lanes]
    names = "label", "weight", "largest", "total", "chosen", "inverse", "loss"
    arrays = dict(zip(names, zeros(len(names), len(outputs)), strict=True))
    arrays |= {"z": z, "class": np.arange(classes, dtype=dtype)}
    calls = [
        fetch_targets(plan, arrays["label"][:, None], arrays["weight"][:, None], 1, len(outputs))
    ]
    calls.append(transposition(z, logits, BLOCK))
    for program, results in _cross_entropy_passes():
        sums = ("loss",) * ("loss" in results)
        shape = Shape(dtype, results[: len(results) - len(sums)], sums, ("class",), is_flat=True)
        calls += bind(
            program,
            shape,
            arrays,
            Extent(classes if "z" in program.symbols else 1, span, per_column=("z", "class")),
        )
    return [
        *calls,
        transposition(logits, z, BLOCK),
        Call(tally(dtype), (plan.now, arrays["loss"], 1)),
    ]


@routine
def tally(now: Integers, totals: Numbers, count: int) -> None:
    """Move some sums into the epoch's loss."""
    total = 0.0
    for i in range(count):
        total, totals[i] = total + totals[i], 0
    doubles_at(now[LOSS])[0] += total

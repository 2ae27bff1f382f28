"""The loss as calls of a plan. They turn the outputs, in place, into ∂loss/∂outputs."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from refnet._support.arrays import Array
from refnet.kernels.formulas.tracer import Program, Untraceable, symbol, trace
from refnet.kernels.simd.compiler import Integers, Numbers, routine
from refnet.kernels.simd.elementwise import Shape
from refnet.kernels.simd.machine import aligned_zeros, lane_count, round_up
from refnet.kernels.trainers.binding import Extent, bind
from refnet.kernels.trainers.intrinsics import doubles_at
from refnet.kernels.trainers.plan import BATCH_SIZE, COUNT, LOSS, Call, Plan
from refnet.kernels.trainers.samples import fetch, row_of
from refnet.nn.descent import Samples
from refnet.nn.losses import LOSSES, CrossEntropy, Loss

_EXP = trace(lambda: [np.exp(symbol("output"))])


def weighted_loss(loss: Loss) -> Program:
    """weight·∂ℓ/∂output and weight·ℓ, in the symbols "output", "target" and "weight"."""
    return _built_in(loss) if any(loss is known for known in LOSSES.values()) else _traced(loss)


def _traced(loss: Loss) -> Program:
    def weighted() -> list[Any]:
        if type(loss).__call__ is not Loss.__call__:
            raise Untraceable("a function of the whole batch; a refnet.Loss class is compiled")
        output, target, weight = (symbol(name) for name in ("output", "target", "weight"))
        terms = [formula(output.copy(), target.copy()) for formula in (loss.slope, loss.value)]
        return [np.where(weight > 0, weight * term, 0) for term in terms]

    try:
        return trace(weighted)
    except Untraceable as error:
        raise Untraceable(f"the loss {loss}, as it uses {error}") from None


_built_in = lru_cache(_traced)


def loss_calls(plan: Plan, loss: Loss, samples: Samples, outputs: Array, units: int) -> list[Call]:
    """For `outputs` with a row for each sample, of which the first `units` columns are real."""
    dtype, stride, lanes = outputs.dtype, outputs.shape[1], lane_count(outputs.dtype)
    extent = Extent(round_up(units, lanes) // lanes, plan.now, outputs.strides[0])
    weights = (np.ones(1, dtype), 0) if samples.weights is None else (samples.weights, 1)
    if type(loss) is CrossEntropy:
        rows = (
            plan.now,
            outputs,
            stride,
            units,
            samples.y.astype(np.int64),
            np.empty(len(outputs), dtype),
        )
        return [
            Call(_subtract_largest(dtype), rows),
            *bind(_EXP, Shape(dtype, ("output",)), {"output": outputs}, extent),
            Call(_normalise(dtype), (*rows, *weights)),
        ]
    program = weighted_loss(loss)
    targets, scales = aligned_zeros((2, *outputs.shape), dtype)
    totals = aligned_zeros((stride,), dtype)
    arrays = {"output": outputs, "target": targets, "weight": scales, "loss": totals}
    return [
        fetch(plan, samples.y, targets),
        Call(_weigh(dtype), (plan.now, scales, stride, units, *weights)),
        *bind(program, Shape(dtype, ("output",), ("loss",)), arrays, extent),
        Call(tally(dtype), (plan.now, totals, units)),
    ]


@routine
def tally(now: Integers, totals: Numbers, count: int) -> None:
    """Move some sums into the epoch's loss."""
    for i in range(count):
        doubles_at(now[LOSS])[0] += totals[i]
        totals[i] = 0


@routine
def _weigh(
    now: Integers, out: Numbers, stride: int, units: int, weights: Numbers, step: int
) -> None:
    """Each entry's share of the batch's mean. With a `step` of 0 all have the same weight."""
    share = 1 / (now[BATCH_SIZE] * units)
    for s in range(now[COUNT]):
        weight = share * weights[step * row_of(now, s)]
        for k in range(units):
            out[s * stride + k] = weight


# Cross-entropy sums along a row, so it is no loop over entries. Only its exponential is.


@routine
def _subtract_largest(
    now: Integers, z: Numbers, stride: int, units: int, labels: Integers, chosen: Numbers
) -> None:
    for s in range(now[COUNT]):
        largest = z[s * stride]
        for k in range(1, units):
            largest = z[s * stride + k] if z[s * stride + k] > largest else largest
        for k in range(units):
            z[s * stride + k] -= largest
        chosen[s] = z[s * stride + labels[row_of(now, s)]]


@routine
def _normalise(
    now: Integers,
    e: Numbers,
    stride: int,
    units: int,
    labels: Integers,
    chosen: Numbers,
    weights: Numbers,
    step: int,
) -> None:
    """From e = exp z: the loss ln Σ e − z[label], and its gradient e/Σ e − onehot(label)."""
    share, loss = 1 / now[BATCH_SIZE], 0.0
    for s in range(now[COUNT]):
        row, total = row_of(now, s), e[s * stride]
        for k in range(1, units):
            total += e[s * stride + k]
        weight = share * weights[step * row]
        factor = weight / total
        for k in range(units):
            e[s * stride + k] *= factor
        e[s * stride + labels[row]] -= weight
        loss += weight * (math.log(total) - chosen[s])
    doubles_at(now[LOSS])[0] += loss

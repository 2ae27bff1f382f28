"""The loss as calls of a plan. It sums into the epoch's loss, and leaves ∂loss/∂outputs."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from refnet._support.arrays import Array
from refnet.kernels.simd.assembly import Code
from refnet.kernels.simd.cache import cached
from refnet.kernels.simd.elementwise import Shape
from refnet.kernels.simd.machine import DOUBLE, DType, lane_count
from refnet.kernels.trainers.binding import Extent, bind
from refnet.kernels.trainers.plan import BLOCK, LOSS, Call, Plan
from refnet.tracing.tracer import Program, symbol, trace


@lru_cache(maxsize=1)
def _cross_entropy_passes() -> list[tuple[Program, tuple[str, ...]]]:
    """With e = exp(z − largest z): the loss is ln Σe − ln e[label], its slope e/Σe − onehot."""
    names = "z", "largest", "total", "chosen", "inverse", "weight"
    z, largest, total, chosen, inverse, weight = map(symbol, names)
    is_label, e = symbol("label") == symbol("class"), np.exp(-abs(z - largest))
    passes: list[dict[str, Any]] = [
        {"largest": -np.inf, "total": 0},
        {"largest": np.maximum(largest, z)},
        {"z": e, "total": total + e, "chosen": np.where(is_label, z - largest, chosen)},
        {"inverse": 1 / total, "loss": np.where(weight > 0, weight * (np.log(total) - chosen), 0)},
        {"z": np.where(weight > 0, weight * (z * inverse - is_label), 0)},
    ]
    return [(trace(results.values), tuple(results)) for results in passes]


def cross_entropy_calls(
    plan: Plan, z: Array, labels: Array, shares: Array, zeros: Callable[..., Array]
) -> list[Call]:
    """`z` is (classes, samples), so that a sum over the classes is a sum of vectors."""
    dtype, (classes, samples), calls = z.dtype, z.shape, []
    names = "largest", "total", "chosen", "inverse", "loss"
    arrays = dict(zip(names, zeros(len(names), samples), strict=True))
    arrays |= {"z": z, "label": labels, "weight": shares, "class": np.arange(classes, dtype=dtype)}
    for program, results in _cross_entropy_passes():
        sums = ("loss",) * ("loss" in results)
        shape = Shape(dtype, results[: len(results) - len(sums)], sums, ("class",), is_flat=True)
        columns, span = classes if "z" in program.symbols else 1, [0, samples // lane_count(dtype)]
        calls += bind(program, shape, arrays, Extent(columns, span, per_column=("z", "class")))
    return [*calls, tally(plan, arrays["loss"][:1])]


def tally(plan: Plan, totals: Array, when: int = BLOCK) -> Call:
    """Move some sums into the epoch's loss."""
    return Call(_tally(totals.dtype), (plan.now, totals, len(totals)), when)


@cached
def _tally(dtype: DType) -> Code:
    code = Code(3, dtype, lanes=1)
    now, totals, count = code.arguments
    loss = code.read(now + 8 * LOSS)
    sums = [code.load(loss, DOUBLE)]
    with code.loop(0, count * dtype.itemsize, dtype.itemsize, sums) as offset:
        sums[0] += code.converted(code.load(totals + offset), DOUBLE)
        code.store(totals + offset, code.constant(0))
    code.store(loss, sums[0])
    return code

"""Running a formula under the rules that all activations follow: dtypes, NaN and infinity."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from refnet._support.arrays import Array
from refnet.activations.parameter import Floats
from refnet.activations.parametrised import Parametrised
from refnet.activations.primitives import FAR

Formula = Callable[[Floats], Floats]

# Entries evaluated at a time, so that a formula's temporaries stay in the processor's cache.
_BLOCK = 16384


def evaluate(
    f: Parametrised, formula: Formula, given: ArrayLike, stack: tuple[int, ...] = ()
) -> Array:
    """Apply one of the formulas of `f` in float64, and round once to the dtype of the input.

    `stack` is (n,) for a formula that stacks n results.
    """
    x = np.asarray(given)
    if x.dtype.kind not in "biuf":
        raise ValueError(f"{f.name} takes real numbers, not an array of dtype {x.dtype}")
    dtype = x.dtype.type if x.dtype.type in (np.float16, np.float32) else np.float64
    shape = f.result_shape(x.shape)
    x = np.atleast_1d(x if x.shape == shape else np.broadcast_to(x, shape))
    result = np.empty((*stack, *x.shape), dtype)
    with np.errstate(all="ignore"):
        for rows in [slice(None)] if 0 < x.size <= _BLOCK else _blocks(f, x):
            block = x[rows].astype(np.float64)
            found = formula(block) if np.isfinite(block).all() else _with_limits(formula, block)
            result[(slice(None), rows) if stack else rows] = found
    return result.reshape((*stack, *shape))[()]


def _blocks(f: Parametrised, x: Array) -> list[slice]:
    """The rows of x in small blocks, provided that every row meets the same parameters."""
    if not x.size:
        return []
    if any(np.ndim(value) >= x.ndim for value in f.scalar_params.values()):
        return [slice(None)]
    rows = max(_BLOCK * len(x) // x.size, 1)
    return [slice(start, start + rows) for start in range(0, len(x), rows)]


def _with_limits(formula: Formula, x: Floats) -> Floats:
    """formula(x), but NaN for NaN, and the limit where ±∞ meets a form such as ∞ · 0."""
    result = formula(x)
    undecided = np.isinf(x) & np.isnan(result)
    if undecided.any():
        far = np.array([formula(np.clip(x, -FAR / k, FAR / k)) for k in range(1, 40, 2)])
        far = np.select([np.abs(far) > FAR**0.5, np.abs(far) < FAR**-0.5], [far * np.inf, 0], far)
        has_limit = np.isclose(far, far[0]).all(axis=0)  # a sine still moves out there
        result = np.where(undecided, np.where(has_limit, far[0], np.nan), result)
    return np.where(np.isnan(x), np.nan, result)

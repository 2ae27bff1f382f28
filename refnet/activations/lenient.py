"""Lets a user's formula be written the way that comes first to mind. A reader can skip this.

It may write into x. It may take a parameter for one number, as `self.alpha * x[x < 0]` and
`math.sqrt(self.alpha)` do, although a layer has one for each unit. It may even take x for one.
"""

import copy
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np

from refnet._support.notices import notice
from refnet.activations.parameter import Floats

Method = Callable[[Any, Floats], Floats]

# Each point twice, so that no mask picks as many entries as there are units.
_TRIAL = np.repeat([-2.7, -0.6, 0.4, 2.3], 2)


def lenient(formula: Method) -> Method:
    """`formula` on a copy of x, and in a loop over as few of the last axes as it can do with."""
    looped: dict[Any, int | None] = {}

    @wraps(formula)
    def method(f: Any, x: Any, *others: Any, **keywords: Any) -> Any:
        if others or keywords or not isinstance(x, np.ndarray):
            return formula(f, copy.copy(x), *others, **keywords)
        if (shapes := tuple(map(np.shape, f.scalar_params.values()))) not in looped:
            looped[shapes] = _axes_to_loop_over(formula, f, np.broadcast_shapes(*shapes))
        return _in_a_loop(formula, f, x, looped[shapes])

    return method


def _axes_to_loop_over(formula: Method, f: Any, units: tuple[int, ...]) -> int | None:
    """None stands for all. If nothing works it is 0, so that the formula's own error is seen."""
    x = np.add.outer(_TRIAL, np.zeros(units))
    for axes in dict.fromkeys([0, len(units), None]):
        try:
            with np.errstate(all="ignore"):
                _in_a_loop(formula, f, x, axes)
        except (TypeError, ValueError, IndexError):
            continue
        if axes != 0:
            part, whole = ("entry", "x") if axes is None else ("unit", "a parameter")
            notice(
                f"{type(f).__name__} is evaluated one {part} at a time, which is slow, because a "
                f"formula of it fails when {whole} is an array; use NumPy's functions, and "
                "np.where for a choice"
            )
        return axes
    return 0


def _in_a_loop(formula: Method, f: Any, x: Floats, axes: int | None) -> Floats:
    if axes == 0:
        return formula(f, x.copy())
    x, *columns = np.broadcast_arrays(x, *f.scalar_params.values())
    result = None
    for index in np.ndindex(x.shape[-(axes or 0) :]):
        part = (..., *index)
        params = {
            name: float(c[part].flat[0]) for name, c in zip(f.scalar_params, columns, strict=True)
        }
        found = formula(f.with_unchecked(**params), x[part].copy())
        if isinstance(found, list | tuple):  # the derivative in each entry of a vector
            found = np.array(np.broadcast_arrays(x[part], *found)[1:])
        if result is None:
            entries = np.shape(found)[: max(np.ndim(found) - x[part].ndim, 0)]
            result = np.empty((*entries, *x.shape))
        result[part] = found
    return x.copy() if result is None else result

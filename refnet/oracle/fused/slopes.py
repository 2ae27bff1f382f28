"""What `check_op` gets from differences of the reference.

That is the gradients of a reference with no backward pass, such as a plain NumPy formula; a test of
the backward pass of any other; and all derivatives of the second order.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np

from refnet._support.arrays import Array
from refnet._support.differences import RATIO, derivative, locate_error
from refnet.oracle.formats import Format
from refnet.oracle.frameworks import Call
from refnet.oracle.frameworks.base import renamed
from refnet.oracle.fused.cases import scale_of, size_of
from refnet.oracle.fused.subject import Numbers

Forward: TypeAlias = Callable[[Mapping[str, Array]], Numbers]  # from new values of some tensors

SEARCHES, OTHERS = 2, 6  # the entries of each tensor that are found by halving, and by chance
SAFETY = 4  # a bound on an error is this many times the error seen


class Slopes:
    """Differences at a few telling entries of each argument. `form` is as fine as `forward` is.

    Differences for every entry would take too long. So a random direction through all of them is
    halved until it leads to a bad entry, if there is one.
    """

    def __init__(self, forward: Forward, call: Call, claimed: Numbers, form: Format) -> None:
        self._forward, self._form, self._rng = forward, form, np.random.default_rng(0)
        self._entries = {}
        for name in call.differentiated:
            gradient = claimed.get(f"grad_{name}", np.zeros(call.tensors[name].values.shape))
            self._entries[name] = self._telling(call, name, gradient)

    def at(self, forward: Forward, call: Call, with_doubt: bool) -> tuple[Numbers, Numbers]:
        """Each gradient, NaN but at those entries, and a bound on its error if that is wanted."""
        gradients, doubts, here = {}, {}, forward({})
        for name, entries in self._entries.items():
            values = call.tensors[name].values
            step, found = _step(values, self._form), []
            for entry in entries:
                move = {name: step * (np.arange(values.size) == entry).reshape(values.shape)}
                if with_doubt:
                    found.append(_slope(forward, call, here, move, self._form))
                else:
                    found.append((_central(forward, call, move), 0.0))
            slopes, errors = np.transpose(found) / step
            slope, doubt = np.full(values.shape, np.nan), np.full(values.shape, np.nan)
            slope.flat[entries] = slopes
            doubt.flat[entries] = errors + np.median(np.nan_to_num(errors))
            gradients[f"grad_{name}"], doubts[f"grad_{name}"] = slope, doubt
        return gradients, doubts

    def _telling(self, call: Call, name: str, claimed: Array) -> Array:
        size = claimed.size
        if size <= 2 * (SEARCHES + OTHERS):
            return np.arange(size)
        finite = np.nan_to_num(claimed, posinf=0, neginf=0)
        found = [self._search(call, name, finite) for _ in range(SEARCHES)]
        largest = np.argmax(np.nan_to_num(np.abs(claimed), nan=np.inf))
        return np.unique([*found, largest, size - 1, *self._rng.integers(size, size=OTHERS)])

    def _search(self, call: Call, name: str, claimed: Array) -> int:
        step = _step(call.tensors[name].values, self._form)
        direction = step * self._rng.choice([-1, 1], claimed.size)

        def error(part: slice) -> float:
            move = np.zeros(claimed.shape)
            move.flat[part] = direction[part]
            return _central(self._forward, call, {name: move}) - float(np.vdot(claimed, move))

        return locate_error(error, claimed.size, error(slice(None)))


def contradicted(forward: Forward, call: Call, claimed: Numbers, form: Format) -> dict[str, bool]:
    """The tensors whose claimed gradients differences contradict, and whether those are all 0."""
    rng, here = np.random.default_rng(0), forward({})
    moves, terms = {}, {}
    for name in call.differentiated:
        values, gradient = call.tensors[name].values, claimed[f"grad_{name}"]
        is_free = np.isfinite(gradient) & np.isfinite(values) & (values != 0)  # 0 is often a kink
        moves[name] = _step(values, form) * is_free * rng.uniform(-1, 1, values.shape)
        terms[name] = np.where(is_free, gradient, 0) * moves[name]

    def disagreement(names: list[str]) -> float | None:
        """The slope by differences, unless long or short steps bear the claim out."""
        claim = sum(terms[name].sum() for name in names)
        slack = 1e-5 * min(np.linalg.norm(terms[name]) for name in names)
        for shrink in (1, 1 / 30):
            move = {name: shrink * moves[name] for name in names}
            slope, doubt = _slope(forward, call, here, move, form)
            if not abs(slope / shrink - claim) > slack + doubt / shrink:
                return None
        return slope

    if not moves or disagreement([*moves]) is None:
        return {}
    slopes = {name: disagreement([name]) for name in moves}
    return {name: slope == 0 for name, slope in slopes.items() if slope is not None}


def along_tangents(
    run: Callable[[Call], Numbers], call: Call, form: Format
) -> tuple[Numbers, Numbers]:
    """What a call in forward or double backward mode should give, and a bound on its error.

    The gradient of Σ tangent · gradient is how the gradient itself changes along the tangents, as
    second derivatives are symmetric. Its gradient in the upstream gradient is how the outputs do.
    """
    prefix = "jvp" if call.mode == "forward" else "grad2_upstream"
    names = {label: renamed(label, prefix) for label in call.upstream}
    if call.mode == "forward":
        call = replace(call, upstream={})
    else:
        names |= {f"grad_{name}": f"grad2_{name}" for name in call.differentiated}
    tangents = {name: tangent.values for name, tangent in call.tangents.items()}
    step = min(_step(call.tensors[k].values, form) / (size_of(t) or 1) for k, t in tangents.items())
    runs: dict[float, Numbers] = {}

    def result(name: str, t: float) -> Array:
        if t not in runs:
            values = _moved(call, tangents, t)
            moved = {k: replace(call.tensors[k], values=one) for k, one in values.items()}
            runs[t] = run(call.with_tensors(moved))
        return runs[t][name]

    slopes, doubts = {}, {}
    for name, label in names.items():
        slopes[label], error = derivative(partial(result, name), step)
        size = np.abs(runs[0.0][name]) + size_of(runs[0.0][name])
        doubts[label] = SAFETY * (error + RATIO**2 * form.eps * size / step)
    return slopes, doubts


def _slope(
    forward: Forward, call: Call, here: Numbers, move: Mapping[str, Array], form: Format
) -> tuple[float, float]:
    """The change in Σ upstream · output for each whole `move`, and a bound on its error."""
    sizes = [0.0]

    def change(t: float) -> Array:
        if t == 0:
            return np.zeros(())
        difference, size = _change(call, forward(_moved(call, move, t)), here)
        sizes.append(size)
        return np.array(difference)

    slope, error = derivative(change, 1.0)
    return float(slope), SAFETY * float(error + RATIO**2 * form.eps * max(sizes))


def _central(forward: Forward, call: Call, move: Mapping[str, Array]) -> float:
    """As `_slope`, from its shortest step alone."""
    ahead, behind = (forward(_moved(call, move, sign / RATIO**2)) for sign in (1, -1))
    return _change(call, ahead, behind)[0] * RATIO**2 / 2


def _step(values: Array, form: Format) -> float:
    """The longest step. Large inputs mostly meet functions that bend over a distance of 1."""
    scale = scale_of(values)
    return float(RATIO**2 * form.eps ** (1 / 3) * min(scale, scale ** (1 / 3)))


def _moved(call: Call, move: Mapping[str, Array], t: float) -> dict[str, Array]:
    return {name: call.tensors[name].values + t * one for name, one in move.items()}


def _change(call: Call, after: Numbers, before: Numbers) -> tuple[float, float]:
    """The change in Σ upstream · output, and the size of the terms that took part in it."""
    change = size = 0.0
    for label, upstream in call.upstream.items():
        moved = (after[label] != before[label]) & np.isfinite(before[label])
        weights, new, old = (
            one if moved.all() else one[moved]
            for one in (upstream.values, after[label], before[label])
        )
        change += float(np.vdot(weights, new - old))
        # Where nothing moved, the step may have been too small to be felt.
        size += float(
            np.linalg.norm(weights * old)
            if moved.any()
            else np.abs(upstream.values * np.nan_to_num(before[label], neginf=0)).max()
        )
    return change, size

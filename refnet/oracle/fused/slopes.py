"""Gradients of a reference that has no backward pass, such as a plain NumPy formula.

Differences for every entry would take too long, so they are taken where it matters. Along any
direction, one difference gives the summed error of a claimed gradient. Halving the direction, and
keeping the half with more of that error, leads to a bad entry if there is one.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from refnet._support.arrays import Array
from refnet.oracle.formats import Format
from refnet.oracle.frameworks import Call
from refnet.oracle.fused.cases import scale_of

SEARCHES, OTHERS = 2, 6  # the entries of each tensor that are found by halving, and by chance


class Slopes:
    """Differences at a few telling entries of each argument. `form` is as fine as `forward` is."""

    def __init__(
        self,
        forward: Callable[[Call], dict[str, Array]],
        call: Call,
        claimed: dict[str, Array],
        form: Format,
    ) -> None:
        self._forward, self._eps, self._rng = forward, form.eps, np.random.default_rng(0)
        self._entries = {
            name: self._telling(
                call, name, claimed.get(f"grad_{name}", np.zeros(call.tensors[name].values.shape))
            )
            for name in call.differentiated
        }

    def at(self, call: Call) -> tuple[dict[str, Array], dict[str, Array]]:
        """Each gradient, NaN but at those entries, and a bound on its error."""
        gradients, doubts = {}, {}
        here = self._forward(replace(call, upstream={}))
        for name, entries in self._entries.items():
            slope, doubt = np.full((2, *call.tensors[name].values.shape), np.nan)
            found = np.array([self._slope(call, name, i, here) for i in entries])
            slope, doubt = np.array(slope), np.array(doubt)
            slope.flat[entries] = found[:, 0]
            doubt.flat[entries] = found[:, 1] + np.median(np.nan_to_num(found[:, 1]))
            gradients[f"grad_{name}"], doubts[f"grad_{name}"] = slope, doubt
        return gradients, doubts

    def _telling(self, call: Call, name: str, claimed: Array) -> Array:
        size = claimed.size
        if size <= 2 * (SEARCHES + OTHERS):
            return np.arange(size)
        found = [
            self._search(call, name, np.nan_to_num(claimed, posinf=0, neginf=0))
            for _ in range(SEARCHES)
        ]
        largest = np.argmax(np.nan_to_num(np.abs(claimed), nan=np.inf))
        return np.unique([*found, largest, size - 1, *self._rng.integers(size, size=OTHERS)])

    def _search(self, call: Call, name: str, claimed: Array) -> int:
        direction = self._step(call, name) * self._rng.choice([-1, 1], claimed.size)

        def error(low: int, high: int) -> float:
            move = np.zeros(claimed.size)
            move[low:high] = direction[low:high]
            ahead, behind = (self._moved(call, name, sign * move) for sign in (1, -1))
            return _change(call, ahead, behind)[0] / 2 - float(claimed.ravel() @ move)

        low, high = 0, claimed.size
        whole = error(low, high)
        while high - low > 1:
            middle = (low + high) // 2
            first = error(low, middle)
            low, high, whole = (
                (low, middle, first)
                if abs(first) >= abs(whole - first)
                else (middle, high, whole - first)
            )
        return low

    def _slope(
        self, call: Call, name: str, entry: int, here: dict[str, Array]
    ) -> tuple[float, float]:
        """Extrapolated from two steps, as in `scalar.differences`, which explains odd and even."""
        move = np.zeros(call.tensors[name].values.size)
        move[entry] = step = self._step(call, name)
        changes = [
            [_change(call, self._moved(call, name, s * n * move), here) for s in (1, -1)]
            for n in (1, 2)
        ]
        (up, down), (far_up, far_down) = np.array(changes)[..., 0] / step
        odd, far_odd = (up - down) / 2, (far_up - far_down) / 4
        gap = (up + down) - (far_up + far_down) / 4  # between the two sides of a kink
        rounding = self._eps * np.max(np.array(changes)[..., 1]) / step
        return (4 * odd - far_odd) / 3, 4 * (abs(odd - far_odd) + abs(gap) + rounding)

    def _step(self, call: Call, name: str) -> float:
        """A power of two. Large inputs mostly meet functions that bend over a distance of 1."""
        scale = scale_of(call.tensors[name].values)
        return float(2 ** np.round(np.log2(self._eps ** (1 / 3) * min(scale, scale ** (1 / 3)))))

    def _moved(self, call: Call, name: str, move: Array) -> dict[str, Array]:
        tensor = call.tensors[name]
        moved = replace(tensor, values=tensor.values + move.reshape(tensor.values.shape))
        return self._forward(replace(call.with_tensors({name: moved}), upstream={}))


def _change(call: Call, after: dict[str, Array], before: dict[str, Array]) -> tuple[float, float]:
    """The change in Σ upstream · output, and the size of the terms that took part in it."""
    change = size = 0.0
    for label, upstream in call.upstream.items():
        moved = (after[label] != before[label]) & np.isfinite(before[label])
        weights, new, old = upstream.values[moved], after[label][moved], before[label][moved]
        change += float(weights @ (new - old))
        # Where nothing moved, the step may have been too small to be felt.
        size += float(
            np.linalg.norm(weights * old)
            if moved.any()
            else np.abs(upstream.values * np.nan_to_num(before[label], neginf=0)).max()
        )
    return change, size

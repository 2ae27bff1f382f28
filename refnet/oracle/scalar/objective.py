"""A scalar function of an array or of a dict of arrays, seen as a function of one long vector."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from refnet._support.arrays import Array
from refnet.oracle.calling import Misbehaviour, call, real_array


class Objective:
    """`f` and its claimed gradient around the point `x`, which is kept flat and in float64."""

    def __init__(self, f: Callable[[Any], Any], grad: Callable[[Any], Any], x: Any) -> None:
        self._f, self._grad = f, grad
        self.is_dict = isinstance(x, Mapping)
        named = x if self.is_dict else {"x": x}
        self.arrays = {key: _finite_floats(array, key) for key, array in named.items()}
        sizes = [array.size for array in self.arrays.values()]
        if not sum(sizes):
            raise ValueError("x is empty, so there is nothing to check")
        starts = np.cumsum([0, *sizes])
        self.spans = {key: slice(*starts[i : i + 2]) for i, key in enumerate(self.arrays)}
        self.x = np.concatenate([array.ravel() for array in self.arrays.values()], dtype=float)
        self.x_eps = np.repeat([_eps(array) for array in self.arrays.values()], sizes)
        self.type_eps = self.x_eps.copy()  # `x_eps` may be raised to that of a type used inside
        self.evaluations = 0
        self.value_eps = self.grad_eps = 0.0  # of the types that f and grad have returned
        self.omitted: list[str] = []  # keys of x that grad has no entry for

    def value(self, point: Array) -> float:
        self.evaluations += 1
        try:
            result = call(self._f, self._unflatten(point))
            one_entry = getattr(result, "size", None) == 1
            value = real_array(result, result.shape if one_entry else ())
        except Misbehaviour as fault:
            raise type(fault)(f"f {fault}") from fault.__cause__
        self.value_eps = _eps(value)
        return float(value.item())

    def gradient(self, point: Array) -> Array:
        flat = np.zeros_like(point)
        try:
            named = self._named(call(self._grad, self._unflatten(point)))
            for key, entry in named.items():
                try:
                    array = real_array(entry, self.arrays[key].shape)
                except Misbehaviour as fault:
                    raise Misbehaviour(f"{fault}, for {key}") from None
                flat[self.spans[key]] = array.ravel()
                self.grad_eps = max(self.grad_eps, _eps(array))
        except Misbehaviour as fault:
            raise type(fault)(f"grad {fault}") from fault.__cause__
        self.omitted = [key for key in self.arrays if key not in named]
        return flat

    def rounded(self, values: Array, indices: Array) -> Array:
        """`values` as the entries of x at `indices` can hold them."""
        eps = self.type_eps[indices]
        for dtype in {array.dtype for array in self.arrays.values()} - {np.dtype(float)}:
            values = np.where(eps == np.finfo(dtype).eps, values.astype(dtype), values)
        return values

    def locate(self, index: int) -> tuple[str, tuple[int, ...]]:
        """The array that holds an entry of the long vector, and its place in that array."""
        key, span = next((key, span) for key, span in self.spans.items() if index < span.stop)
        return key, tuple(map(int, np.unravel_index(index - span.start, self.arrays[key].shape)))

    def place_of(self, key: str, index: tuple[int, ...]) -> int:
        """The reverse of `locate`."""
        offset = np.ravel_multi_index(index, self.arrays[key].shape) if index else 0
        return int(self.spans[key].start + offset)

    def _unflatten(self, point: Array) -> Array | dict[str, Array]:
        named = {
            key: point[self.spans[key]].reshape(array.shape).astype(array.dtype, copy=False)
            for key, array in self.arrays.items()
        }
        return named if self.is_dict else named["x"]

    def _named(self, result: Any) -> Mapping[str, Any]:
        if not self.is_dict:
            return {"x": result}
        if not isinstance(result, Mapping):
            raise Misbehaviour(f"returned {type(result).__name__}, but x is a dict")
        if unknown := [key for key in result if key not in self.arrays]:
            raise Misbehaviour(f"returned the key {unknown[0]!r}, which x does not have")
        if not any(self.arrays[key].size for key in result):
            raise Misbehaviour("returned no entries, so there is nothing to check")
        return result


def _finite_floats(values: Any, name: str) -> Array:
    try:
        array = np.array(np.asarray(values))
    except (TypeError, ValueError, RuntimeError) as error:
        raise ValueError(f"{name} must be an array of real numbers: {error}") from None
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must be an array of real numbers, not of {array.dtype}")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite, but holds NaN or infinity")
    return array if array.dtype in (np.float16, np.float32) else array.astype(float)


def _eps(array: Array) -> float:
    return float(np.finfo(array.dtype if array.dtype in (np.float16, np.float32) else float).eps)

"""Ways to hold the same numbers in memory, which a kernel that ignores strides tells apart."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from refnet._support.arrays import Array


@dataclass(frozen=True)
class Layout:
    """`view(memory(x))` equals x. Views are written so that PyTorch can take them too."""

    name: str
    least_axes: int

    def memory(self, x: Array) -> Array:
        return x

    def view(self, memory: Any) -> Any:
        return memory

    def suited_to(self, x: Array) -> "Layout":
        return self if x.ndim >= self.least_axes else CONTIGUOUS


class _Strided(Layout):
    def memory(self, x: Array) -> Array:
        return np.stack([x, _other(x)], axis=-1).reshape(*x.shape[:-1], 2 * x.shape[-1])

    def view(self, memory: Any) -> Any:
        return memory[..., ::2]


class _Chunk(Layout):
    def memory(self, x: Array) -> Array:
        return np.concatenate([_other(x), x], axis=-1)

    def view(self, memory: Any) -> Any:
        return memory[..., memory.shape[-1] // 2 :]


@dataclass(frozen=True)
class _Permuted(Layout):
    order: tuple[int, ...]  # of the last axes, from the longest stride to the shortest

    def memory(self, x: Array) -> Array:
        return x.transpose(self._axes(x.ndim))

    def view(self, memory: Any) -> Any:
        permute = getattr(memory, "permute", memory.transpose)
        return permute(*np.argsort(self._axes(memory.ndim)).tolist())

    def _axes(self, count: int) -> list[int]:
        first = count - len(self.order)
        return [*range(first), *(first + axis for axis in self.order)]


class _Repeated(Layout):
    def memory(self, x: Array) -> Array:
        return np.where(np.arange(x.size).reshape(x.shape) == 0, x, -x)

    def view(self, memory: Any) -> Any:
        first = memory.reshape(-1)[:1].reshape([1] * memory.ndim)
        if isinstance(first, np.ndarray):
            return np.broadcast_to(first, memory.shape)
        return first.expand(memory.shape)


def _other(x: Array) -> Array:
    """What fills the gaps: numbers as valid as those of x, so that a stray label cannot crash."""
    return np.roll(np.flip(x), 1)


CONTIGUOUS = Layout("contiguous", 0)
CHUNK = _Chunk("strided like a half from chunk(2, dim=-1)", 1)
VIEWS = (
    _Strided("strided like x[..., ::2]", 1),
    CHUNK,
    _Permuted("transposed", 2, (1, 0)),
    _Permuted("transposed in the two axes before the last", 3, (1, 0, 2)),
)
REPEATED = _Repeated("one number with strides of 0", 1)  # the upstream gradient of `y.sum()`


def with_axes_ordered_by(strides: tuple[int, ...]) -> Layout:
    """The layout without gaps that is most like an array's own, such as channels last."""
    order = tuple(sorted(range(len(strides)), key=lambda axis: -abs(strides[axis])))
    if 0 in strides or order == tuple(range(len(strides))):
        return CONTIGUOUS
    return _Permuted("as given", len(order), order)

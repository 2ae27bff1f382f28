"""Ways to hold the same numbers in memory, which a kernel that ignores strides tells apart."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from refnet._support.arrays import Array


class Layout(NamedTuple):
    """`view(buffer(x))` equals x. Views are written so that PyTorch can take them too."""

    name: str
    least_axes: int
    buffer: Callable[[Array], Array]
    view: Callable[[Any], Any]

    def suited_to(self, x: Array) -> "Layout":
        return self if x.ndim >= self.least_axes else CONTIGUOUS


def _swapped(name: str, first: int, second: int) -> Layout:
    def swap(x: Any) -> Any:
        return x.swapaxes(first, second)

    return Layout(name, -first, swap, swap)


def _other(x: Array) -> Array:
    """What fills the gaps: numbers as valid as those of x, so that a stray label cannot crash."""
    return np.roll(np.flip(x), 1)


CONTIGUOUS = Layout("contiguous", 0, lambda x: x, lambda buffer: buffer)
STRIDED = Layout(
    "strided like x[..., ::2]",
    1,
    lambda x: np.stack([x, _other(x)], axis=-1).reshape(*x.shape[:-1], 2 * x.shape[-1]),
    lambda buffer: buffer[..., ::2],
)
CHUNK = Layout(
    "strided like a half from chunk(2, dim=-1)",
    1,
    lambda x: np.concatenate([_other(x), x], axis=-1),
    lambda buffer: buffer[..., buffer.shape[-1] // 2 :],
)
TRANSPOSED = _swapped("transposed", -2, -1)
HEADS_SWAPPED = _swapped("transposed in the two axes before the last", -3, -2)
VIEWS = (STRIDED, CHUNK, TRANSPOSED, HEADS_SWAPPED)


def repeated(shape: tuple[int, ...]) -> Layout:
    """One number with strides of 0, which is the upstream gradient of `y.sum()`."""

    def view(buffer: Any) -> Any:
        first = buffer.reshape(-1)[:1].reshape([1] * len(shape))
        return (
            np.broadcast_to(first, shape) if isinstance(first, np.ndarray) else first.expand(shape)
        )

    def buffer(x: Array) -> Array:
        return np.where(np.arange(x.size).reshape(shape) == 0, x, -x)

    return Layout("one number with strides of 0", 1, buffer, view)

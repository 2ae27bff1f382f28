"""What goes into a function and what comes out, held in NumPy whatever the framework."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from refnet._support.arrays import Array
from refnet.oracle.formats import FORMATS
from refnet.oracle.frameworks.layouts import CONTIGUOUS, Layout

Function: TypeAlias = Callable[..., Any]


@dataclass(frozen=True, eq=False)
class Tensor:
    """An array of any framework. Floats of every type are held in float64."""

    values: Array
    dtype: str
    has_gradient: bool = False
    layout: Layout = CONTIGUOUS
    device: Any = None

    @property
    def is_float(self) -> bool:
        return self.dtype in FORMATS

    def holding(self, values: Array) -> Self:
        """With other values, rounded to this tensor's type."""
        return replace(self, values=np.asarray(FORMATS[self.dtype].round(values)))

    def laid_out(self, layout: Layout) -> Self:
        return replace(self, layout=layout.suited_to(self.values))


@dataclass(frozen=True, eq=False)
class Call:
    """Tensors and constants by name, the first `positional` of them passed without it."""

    arguments: dict[str, Any]
    positional: int
    upstream: dict[str, Tensor] = field(default_factory=dict)  # by output; none: no backward pass

    @property
    def tensors(self) -> dict[str, Tensor]:
        return {name: one for name, one in self.arguments.items() if isinstance(one, Tensor)}

    @property
    def differentiated(self) -> list[str]:
        return [name for name, tensor in self.tensors.items() if tensor.has_gradient]

    def with_tensors(self, tensors: Mapping[str, Tensor]) -> Self:
        return replace(self, arguments={**self.arguments, **tensors})

    def with_each(self, change: Callable[[Tensor], Tensor]) -> Self:
        """With `change` made to every tensor of floats, upstream ones included."""
        changed = self.with_tensors({k: change(t) for k, t in self.tensors.items() if t.is_float})
        return replace(changed, upstream={k: change(t) for k, t in self.upstream.items()})

    def widened(self, dtype: str = "float64") -> Self:
        """The same numbers in types that are at least this fine."""
        eps = FORMATS[dtype].eps
        return self.with_each(
            lambda t: replace(t, dtype=dtype) if FORMATS[t.dtype].eps > eps else t
        )

    def contiguous(self) -> Self:
        """The same numbers, with no views among them."""
        plain = self.with_tensors({k: t.laid_out(CONTIGUOUS) for k, t in self.tensors.items()})
        return replace(
            plain, upstream={k: t.laid_out(CONTIGUOUS) for k, t in self.upstream.items()}
        )

    def differentiating(self, names: Collection[str]) -> Self:
        """With gradients asked for these tensors, and no others."""
        return self.with_tensors(
            {k: replace(t, has_gradient=k in names) for k, t in self.tensors.items()}
        )

    def split(self, arguments: Mapping[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """Values for the arguments, as `args` and `kwargs`."""
        items = [(name, arguments[name]) for name in self.arguments]
        return tuple(value for _, value in items[: self.positional]), dict(items[self.positional :])


class Results(NamedTuple):
    outputs: dict[str, Tensor]
    gradients: dict[str, Array]  # by argument; those that the function gave none for are absent

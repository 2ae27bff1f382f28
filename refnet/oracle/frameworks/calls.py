"""What goes into a function and what comes out, held in NumPy whatever the framework."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self, TypeAlias

from refnet._support.arrays import Array
from refnet.oracle.formats import FORMATS
from refnet.oracle.frameworks.layouts import CONTIGUOUS, Layout
from refnet.oracle.frameworks.trees import Leaf, leaves, map_leaves

Function: TypeAlias = Callable[..., Any]

# What a check may do with a tensor:
#   input       scale it, shift it and put zeros in it;
#   table       nothing, as probabilities or cosines have but one scale;
#   mask        nothing, and it has no rounding error either;
#   parameter   vary it if all its entries are equal;
#   buffer      likewise; and its value after the call is a result;
#   constant    nothing, as the reference is not given it.
Role: TypeAlias = Literal["input", "table", "mask", "parameter", "buffer", "constant"]
Mode: TypeAlias = Literal["backward", "second backward", "double backward", "forward"]


@dataclass(frozen=True, eq=False)
class Tensor(Leaf):
    """An array of any framework. Floats of every type are held in float64."""

    values: Array
    dtype: str
    has_gradient: bool = False
    layout: Layout = CONTIGUOUS
    device: Any = None
    role: Role = "input"

    @property
    def is_float(self) -> bool:
        return self.dtype in FORMATS

    def holding(self, values: Array) -> Self:
        """With other values, rounded to this tensor's type."""
        return replace(self, values=FORMATS[self.dtype].round(values))

    def laid_out(self, layout: Layout) -> Self:
        return replace(self, layout=layout.suited_to(self.values))

    def __getstate__(self) -> dict[str, Any]:
        # JAX's devices belong to one process. PyTorch's are held by name.
        return vars(self) | {"device": self.device if isinstance(self.device, str) else None}


@dataclass(frozen=True, eq=False)
class Call:
    """Trees of tensors and constants by name, the first `positional` of them passed without it."""

    arguments: dict[str, Any]
    positional: int
    upstream: dict[str, Tensor] = field(default_factory=dict)  # by output; none: no backward pass
    state: dict[str, Tensor] = field(default_factory=dict)  # a module's parameters and buffers
    mode: Mode = "backward"
    tangents: dict[str, Tensor] = field(default_factory=dict)  # for the last two modes
    between: "Call | None" = None  # a forward pass to make before this call's backward pass
    seed: int | None = 0  # for the global random generators; None leaves them alone
    draw: int = 0  # unless 0, those and the keys among the arguments give other numbers

    @cached_property
    def inputs(self) -> dict[str, Tensor]:
        """The tensors among the arguments."""
        found = (
            pair for name, tree in self.arguments.items() for pair in leaves(tree, name).items()
        )
        return {name: leaf for name, leaf in found if isinstance(leaf, Tensor)}

    @cached_property
    def tensors(self) -> dict[str, Tensor]:
        return self.inputs | self.state

    @cached_property
    def differentiated(self) -> list[str]:
        return [name for name, tensor in self.tensors.items() if tensor.has_gradient]

    @cached_property
    def float_arguments(self) -> list[str]:
        """The arguments that are, or hold, tensors of floats."""
        floats = {name for name, tensor in self.inputs.items() if tensor.is_float}
        return [name for name, tree in self.arguments.items() if floats & leaves(tree, name).keys()]

    def floats(self, *roles: Role) -> list[str]:
        """The tensors of floats that have one of these roles."""
        return [name for name, one in self.tensors.items() if one.is_float and one.role in roles]

    def with_tensors(self, tensors: Mapping[str, Tensor]) -> Self:
        arguments = {k: map_leaves(tensors.get, tree, k) for k, tree in self.arguments.items()}
        state = {name: tensors.get(name, tensor) for name, tensor in self.state.items()}
        return replace(self, arguments=arguments, state=state)

    def with_role(self, names: Collection[str], role: Role) -> Self:
        return self.with_tensors({name: replace(self.tensors[name], role=role) for name in names})

    def with_each(self, change: Callable[[Tensor], Tensor]) -> Self:
        """With `change` made to every tensor of floats, upstream ones and tangents included."""
        return replace(
            self.with_tensors({k: change(t) for k, t in self.tensors.items() if t.is_float}),
            upstream={k: change(t) for k, t in self.upstream.items()},
            tangents={k: change(t) for k, t in self.tangents.items()},
        )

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

    def forward_only(self) -> Self:
        return replace(self, upstream={}, mode="backward", tangents={}, between=None)

    def split(self, change: Callable[[str, Any], Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """`args` and `kwargs`, with `change(name, leaf)` for each leaf."""
        items = [(name, map_leaves(change, tree, name)) for name, tree in self.arguments.items()]
        return tuple(value for _, value in items[: self.positional]), dict(items[self.positional :])


@dataclass
class Results:
    outputs: dict[str, Tensor] = field(default_factory=dict)
    buffers: dict[str, Tensor] = field(default_factory=dict)  # as they are after the forward pass
    # By "grad_x", "grad2_x", "grad2_upstream" or "jvp". Those that the function lacks are absent.
    derivatives: dict[str, Array] = field(default_factory=dict)
    declared: list[str] = field(default_factory=list)  # written to in place, as autograd knows
    overwritten: dict[str, str] = field(default_factory=dict)  # all else that was, with a sentence

"""What every activation shares: the formulas that it writes, and the calls that run them."""

from __future__ import annotations

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import product
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from refnet._support.arrays import Array
from refnet.activations.evaluation import Formula as Formula
from refnet.activations.evaluation import evaluate
from refnet.activations.lenient import lenient
from refnet.activations.parameter import Floats, Number, split_entry
from refnet.activations.parametrised import Parametrised
from refnet.activations.term_sizes import TermSizes, gate_reach

Variables = tuple[str, ...]  # what to differentiate in, one after another: "x", or parameters


class Activation(Parametrised, ABC):
    """A function of one variable, applied to each entry of an array, with its derivatives.

    Callers use `f(x)`, `f.grad(x, wrt)` and `f.grad2(x)`.

    A subclass writes the formulas `value` and `slope`, which are all that training needs.
    It may add `curvature`, `kinks`, and for each `Parameter` p a derivative `d_p`; for a vector
    that is a list, with the derivative in each entry.
    Formulas get float64 arrays, run with NumPy's warnings off, and may ignore NaN.
    At a kink they give the derivative from the left.

    Args:
        params: a value for any of its parameters: a number, or an array that broadcasts against x.

    >>> class Cube(Activation):
    ...     def value(self, x):
    ...         return x**3
    ...
    ...     def slope(self, x):
    ...         return 3 * x**2
    >>> Cube()([1, 2]), Cube().grad([1, 2])
    (array([1., 8.]), array([ 3., 12.]))
    """

    trainable: bool = True  # False where the slope is 0 everywhere
    surrogate: bool = False  # True where `slope` is not meant to be the derivative of `value`
    needs_float64: bool = True  # False where the formulas neither overflow nor cancel in float32
    approximated_by: ClassVar[Mapping[str, str]] = {}  # the names of well-known stand-ins

    # The formulas.

    @abstractmethod
    def value(self, x: Floats) -> Floats:
        """σ(x)."""

    @abstractmethod
    def slope(self, x: Floats) -> Floats:
        """σ′(x)."""

    def curvature(self, x: Floats) -> Floats:
        """σ″(x). Unless a subclass writes it, it is derived from `slope`."""
        return self._derived([("x", "x")])(x)[0]

    def parameter_slope(self, name: str, x: Floats) -> Floats:
        """∂σ/∂p for the parameter p called `name`, from the method `d_p`."""
        name, index = split_entry(name)
        formula: Formula | None = getattr(self, f"d_{name}", None)
        if formula is None:
            raise NotImplementedError(self._missing(name))
        return formula(x) if index is None else formula(x)[index]

    def kinks(self) -> tuple[float, ...]:
        """The points, ascending, where one piece of the definition meets the next."""
        return ()

    # The calls.

    def __call__(self, x: ArrayLike) -> Array:
        """The value at each entry of `x`."""
        return evaluate(self, self.value, x)

    def grad(self, x: ArrayLike, wrt: str = "x") -> Array:
        """The derivative at each entry of `x`, in x or in the parameter named by `wrt`.

        Args:
            x: real numbers, of any shape.
            wrt: "x", or a key of `params`. A vector gives the result a first axis, of its entries.

        >>> from refnet import activation
        >>> activation("prelu").grad([-2, 3], wrt="negative_slope")
        array([-2.,  0.])
        """
        if wrt == "x":
            return evaluate(self, self.slope, x)
        if entries := self._entries(wrt):
            return np.stack([self.grad(x, entry) for entry in entries])
        return evaluate(self, partial(self.parameter_slope, wrt), x)

    def grad2(self, x: ArrayLike) -> Array:
        """The second derivative in x at each entry of `x`."""
        return evaluate(self, self.curvature, x)

    def derivative(self, x: ArrayLike, *wrt: str) -> Array:
        """Any derivative at each entry of `x`. What the class does not write is derived from it.

        Args:
            x: real numbers, of any shape.
            wrt: "x" or a key of `params`, once for each differentiation.

        >>> from refnet import activation
        >>> activation("tanh").derivative([0.0], "x", "x", "x")
        array([-2.])
        """
        return Activation.derivatives(self, x, [wrt])[0]

    def derivatives(self, x: ArrayLike, wanted: Sequence[Sequence[str]]) -> list[Array]:
        """`derivative(x, *wrt)` for each `wrt` in `wanted`. An empty one gives the value."""
        groups = [list(product(*(self._entries(v) or [v] for v in wrt))) for wrt in wanted]
        scalars = [wrt for group in groups for wrt in group]
        found = evaluate(self, self._derived(scalars), x, (len(scalars),))
        results, start = [], 0
        for wrt, group in zip(wanted, groups, strict=True):
            axes = [len(entries) for v in wrt if (entries := self._entries(v))]
            results.append(found[start : start + len(group)].reshape((*axes, *found.shape[1:]))[()])
            start += len(group)
        return results

    # What the rest of refnet asks of an activation. A reader can stop here.

    def require_derivative(self, name: str) -> None:
        """Raise a ValueError unless the parameter `name` has the derivative that training needs."""
        if name == "x":
            raise ValueError(f"cannot train {self.name}'s parameter x: that is the input's name")
        if not self.has_derivative(name):
            raise ValueError(self.underlying._missing(name, "to train it by"))

    @property
    def underlying(self) -> Activation:
        """The activation whose formulas this one runs: itself, unless it is another's bell."""
        return self

    @property
    def unit_of_x(self) -> Number:
        """The unit in which x is measured: 1, or a bell's θ."""
        return 1.0

    def initial_layers(
        self, sizes: Sequence[int], rng: np.random.Generator
    ) -> list[tuple[Array, Array]] | None:
        """Each layer's starting weights and biases in an MLP, if it has a start of its own."""
        return None

    def written_formula(self, wrt: Variables) -> Formula | None:
        """The method that holds this derivative, if the class has one."""
        if len(wrt) == 1 and wrt[0] != "x":
            return partial(self.parameter_slope, wrt[0]) if self.has_derivative(wrt[0]) else None
        if wrt == ("x", "x"):
            is_written = type(self.underlying).curvature is not Activation.curvature
            return self.curvature if is_written else None
        formulas: dict[Variables, Formula] = {(): self.value, ("x",): self.slope}
        return formulas.get(wrt)

    def has_derivative(self, name: str) -> bool:
        """Whether the class writes the derivative in the parameter `name`."""
        is_general = type(self).parameter_slope is not Activation.parameter_slope
        return is_general or hasattr(self, f"d_{split_entry(name)[0]}")

    def term_sizes(self, x: Floats, eps: float) -> TermSizes:
        """The terms that cancel in the usual formula: those of x times a gate, by default."""
        return TermSizes(1 + gate_reach(x, eps))

    def own_error(self, variable: str) -> tuple[float, float]:
        """The error of a derivative that cancels here too: relative, and absolute near a kink."""
        return 0.0, 0.0

    # What was found out about a class's `value` and `slope`, and is void for other ones.
    _findings: ClassVar[tuple[str, ...]] = (
        "curvature",
        "needs_float64",
        "approximated_by",
        "term_sizes",
    )
    # A formula that stacks any derivatives. `refnet.tracing` supplies this method.
    _derived: Callable[[Sequence[Variables]], Formula]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if not cls.__module__.startswith("refnet."):
            for name in ("value", "slope", "curvature", *(f"d_{p}" for p in cls._declared)):
                if inspect.isfunction(formula := vars(cls).get(name)):
                    setattr(cls, name, lenient(formula))
        for parent in cls.__bases__:
            is_a_function = issubclass(parent, Activation) and not inspect.isabstract(parent)
            if is_a_function and _formulas(cls) != _formulas(parent):
                _forget_findings(cls, parent)

    def _entries(self, variable: str) -> list[str]:
        """The names of a vector's entries, and none for any other variable."""
        if variable == "x":
            return []
        if variable in self.declared:
            return [f"{variable}[{i}]" for i in range(sum(self.declared[variable].shape))]
        if variable not in self.scalar_params:
            known = ", ".join(["x", *self.params])
            raise ValueError(f"{self.name} has no derivative in {variable!r}; choose from {known}")
        return []

    def _missing(self, name: str, purpose: str = "") -> str:
        what = f"derivative in {name} {purpose}".strip()
        return f"{self.name} has no {what}: give {type(self).__name__} a method d_{name}(self, x)"


def _formulas(cls: type) -> list[Formula]:
    return [getattr(cls, name) for name in ("value", "slope")]


def _forget_findings(cls: type[Activation], parent: type) -> None:
    """Give `cls` the defaults of its kind, such as `Hinge`, for what it inherits from `parent`."""
    kind = next(ancestor for ancestor in parent.__mro__ if "_findings" in vars(ancestor))
    newer = cls.__mro__[: cls.__mro__.index(parent)]
    for name in cls._findings:
        if hasattr(kind, name) and not any(name in vars(one) for one in newer):
            setattr(cls, name, getattr(kind, name))


def ascending(*points: ArrayLike) -> tuple[float, ...]:
    """The distinct entries of some arrays in order, as `kinks` returns them."""
    return tuple(sorted({float(entry) + 0.0 for array in points for entry in np.ravel(array)}))

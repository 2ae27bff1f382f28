"""What every activation shares: parameters, and the rules for dtypes, NaN and infinity."""

from __future__ import annotations

import copy
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from refnet._support.arrays import Array
from refnet.activations.lenient import lenient
from refnet.activations.parameter import Floats, Number, Parameter, split_entry
from refnet.activations.primitives import FAR
from refnet.activations.term_sizes import TermSizes, gate_reach

Formula = Callable[[Floats], Floats]
Variables = tuple[str, ...]  # what to differentiate in, one after another: "x", or parameters

# Entries evaluated at a time, so that a formula's temporaries stay in the processor's cache.
_BLOCK = 16384


class Activation(ABC):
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

    name: str  # the class's name in lower case, unless the class sets it
    trainable: bool = True  # False where the slope is 0 everywhere
    surrogate: bool = False  # True where `slope` is not meant to be the derivative of `value`
    needs_float64: bool = True  # False where the formulas neither overflow nor cancel in float32
    approximated_by: ClassVar[Mapping[str, str]] = {}  # the names of well-known stand-ins

    def __init__(self, **params: Any) -> None:
        self._assign(params)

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
        return self._evaluate(self.value, x)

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
            return self._evaluate(self.slope, x)
        if entries := self._entries(wrt):
            return np.stack([self.grad(x, entry) for entry in entries])
        return self._evaluate(partial(self.parameter_slope, wrt), x)

    def grad2(self, x: ArrayLike) -> Array:
        """The second derivative in x at each entry of `x`."""
        return self._evaluate(self.curvature, x)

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
        found = self._evaluate(self._derived(scalars), x, (len(scalars),))
        results, start = [], 0
        for wrt, group in zip(wanted, groups, strict=True):
            axes = [len(entries) for v in wrt if (entries := self._entries(v))]
            results.append(found[start : start + len(group)].reshape((*axes, *found.shape[1:]))[()])
            start += len(group)
        return results

    @property
    def params(self) -> dict[str, Any]:
        """Each parameter's value by name: a float, an array for several units, or a vector."""
        return {name: getattr(self, name) for name in self._declared}

    @property
    def scalar_params(self) -> dict[str, Any]:
        """`params` with a vector as its entries "a[0]", "a[1]" …, so each broadcasts against x."""
        scalars, declared = {}, self.declared
        for name, value in self.params.items():
            if declared[name].shape:
                scalars.update({f"{name}[{i}]": entry for i, entry in enumerate(value)})
            else:
                scalars[name] = value
        return scalars

    @property
    def declared(self) -> dict[str, Parameter]:
        """Each parameter's declaration by name: its range, and how it is trained."""
        return self._declared

    def with_params(self, **params: Any) -> Self:
        """A copy with some parameters changed.

        Args:
            params: the new values, which are checked against their ranges.

        >>> from refnet import activation
        >>> activation("sigmoid").with_params(beta=2)
        activation('sigmoid', beta=2.0)
        """
        changed = copy.copy(self)
        changed._assign(self._whole(params))
        return changed

    def with_unchecked(self, **params: Any) -> Self:
        """As `with_params`, for values that are known to be in range."""
        changed = object.__new__(type(self))
        vars(changed).update(vars(self), **self._whole(params))
        return changed

    def require_derivative(self, name: str) -> None:
        """Raise a ValueError unless the parameter `name` has the derivative that training needs."""
        if name == "x":
            raise ValueError(f"cannot train {self.name}'s parameter x: that is the input's name")
        if not self.has_derivative(name):
            raise ValueError(self.underlying._missing(name, "to train it by"))

    # What the rest of refnet asks of an activation. A reader can stop here.

    @property
    def underlying(self) -> Activation:
        """The activation whose formulas this one runs: itself, unless it is another's bell."""
        return self

    @property
    def input_scale(self) -> Number:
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

    _declared: ClassVar[dict[str, Parameter]] = {}
    # What was found out about a class's `value` and `slope`, and is void for other ones.
    _findings: ClassVar[tuple[str, ...]] = ("needs_float64", "approximated_by", "term_sizes")
    # A formula that stacks any derivatives. `refnet.tracing` supplies this method.
    _derived: Callable[[Sequence[Variables]], Formula]

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = cls.__name__.lower()
        # A subclass may fix an inherited parameter to a plain number, and keeps its range.
        cls._declared = cls._declared | {
            name: member
            for parent in reversed(cls.__mro__)
            for name, member in vars(parent).items()
            if isinstance(member, Parameter)
        }
        replaces = {"value", "slope"} & vars(cls).keys()
        if replaces and not all(inspect.isabstract(parent) for parent in cls.__bases__):
            kind = next(parent for parent in cls.__mro__[1:] if _is_kind(parent))
            for name in cls._findings:
                if name not in vars(cls) and hasattr(kind, name):
                    setattr(cls, name, getattr(kind, name))
        if not cls.__module__.startswith("refnet."):
            for name in ("value", "slope", "curvature", *(f"d_{p}" for p in cls._declared)):
                if inspect.isfunction(formula := vars(cls).get(name)):
                    setattr(cls, name, lenient(formula))

    def __repr__(self) -> str:
        settings = "".join(f", {name}={value!r}" for name, value in self._settings().items())
        return f"activation({self.name!r}{settings})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Activation) or type(other) is not type(self):
            return NotImplemented
        mine, theirs = vars(self) | self._settings(), vars(other) | other._settings()
        return mine.keys() == theirs.keys() and all(
            np.array_equal(mine[key], theirs[key]) for key in mine
        )

    def __hash__(self) -> int:
        return hash(self.name)

    def _settings(self) -> dict[str, Any]:
        """Every keyword that `with_params` takes, with its present value."""
        return self.params

    def _assign(self, settings: dict[str, Any]) -> None:
        known = self._settings()
        for name, value in settings.items():
            if name not in known:
                has = f"it has {', '.join(known)}" if known else "it has none"
                raise ValueError(f"{self.name} has no parameter {name!r}; {has}")
            self._set(name, value)
        self._shape_with(())

    def _set(self, name: str, value: Any) -> None:
        setattr(self, name, value)

    def _shape_with(self, x_shape: tuple[int, ...]) -> tuple[int, ...]:
        """The shape of the result for an x of this shape."""
        arrays = {k: p.shape for k, p in self.scalar_params.items() if isinstance(p, np.ndarray)}
        try:
            return np.broadcast_shapes(x_shape, *arrays.values()) if arrays else x_shape
        except ValueError:
            shapes = {"x": x_shape, **arrays} if x_shape else arrays
            listed = ", ".join(f"{name} has shape {shape}" for name, shape in shapes.items())
            raise ValueError(f"{self.name}: shapes do not broadcast: {listed}") from None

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

    def _whole(self, settings: dict[str, Any]) -> dict[str, Any]:
        """`settings`, with any entry such as "a[0]" put into the vector that it belongs to."""
        whole: dict[str, Any] = {}
        for key, value in settings.items():
            if "[" in key and key in self.scalar_params:
                name, index = split_entry(key)
                entries = list(whole.get(name, self.params[name]))
                entries[index or 0] = value
                whole[name] = np.stack(np.broadcast_arrays(*entries))
            else:
                whole[key] = value
        return whole

    def _missing(self, name: str, purpose: str = "") -> str:
        what = f"derivative in {name} {purpose}".strip()
        return f"{self.name} has no {what}: give {type(self).__name__} a method d_{name}(self, x)"

    def _evaluate(self, formula: Formula, given: ArrayLike, stack: tuple[int, ...] = ()) -> Array:
        """Apply a formula in float64, and round once to the dtype of the input."""
        x = np.asarray(given)
        if x.dtype.kind not in "biuf":
            raise ValueError(f"{self.name} takes real numbers, not an array of dtype {x.dtype}")
        dtype = x.dtype.type if x.dtype.type in (np.float16, np.float32) else np.float64
        shape = self._shape_with(x.shape)
        x = np.atleast_1d(x if x.shape == shape else np.broadcast_to(x, shape))
        result = np.empty((*stack, *x.shape), dtype)
        rows = max(len(x), 1)
        if x.size > _BLOCK and all(np.ndim(p) < x.ndim for p in self.scalar_params.values()):
            rows = max(_BLOCK * len(x) // x.size, 1)  # every row meets the same parameters
        with np.errstate(all="ignore"):
            for start in range(0, len(x) if x.size else 0, rows):
                part = slice(start, start + rows)
                block = x[part].astype(np.float64)
                is_finite = np.isfinite(block).all()
                place = (slice(None), part) if stack else part
                result[place] = formula(block) if is_finite else _with_limits(formula, block)
        return result.reshape((*stack, *shape))[()]


def _is_kind(cls: type) -> bool:
    """Whether this is `Activation`, or a kind of it such as `Hinge`, and not one function."""
    return "_findings" in vars(cls)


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


def ascending(*points: ArrayLike) -> tuple[float, ...]:
    """The distinct entries of some arrays in order, as `kinks` returns them."""
    return tuple(sorted({float(entry) + 0.0 for array in points for entry in np.ravel(array)}))

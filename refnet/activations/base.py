"""What every activation shares: parameters, and the rules for dtypes, NaN and infinity."""

from __future__ import annotations

import copy
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from refnet._support.arrays import Array
from refnet.activations.lenient import lenient
from refnet.activations.parameter import Floats, Parameter

Formula = Callable[[Floats], Floats]

# A stand-in for infinity: far enough for any limit, near enough that its cube is finite.
FAR = 2.0**300

# Entries evaluated at a time, so that a formula's temporaries stay in the processor's cache.
_BLOCK = 16384


class Activation(ABC):
    """A function of one variable, applied to each entry of an array, with its derivatives.

    Callers use `f(x)`, `f.grad(x, wrt)` and `f.grad2(x)`.

    A subclass writes the formulas `value` and `slope`, which are all that training needs.
    It may add `curvature`, `kinks`, and for each `Parameter` p a derivative `d_p`.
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
    _declared: ClassVar[dict[str, Parameter]] = {}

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
        if not cls.__module__.startswith("refnet."):
            for name in ("value", "slope", "curvature", *(f"d_{p}" for p in cls._declared)):
                if inspect.isfunction(formula := vars(cls).get(name)):
                    setattr(cls, name, lenient(formula))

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
        """σ″(x)."""
        raise self._missing("curvature", "second derivative")

    def parameter_slope(self, name: str, x: Floats) -> Floats:
        """∂σ/∂p for the parameter p called `name`, from the method `d_p`."""
        formula: Formula | None = getattr(self, f"d_{name}", None)
        if formula is None:
            raise self._missing(f"d_{name}", f"derivative in {name}")
        return formula(x)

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
            wrt: "x", or a key of `params`.

        >>> from refnet import activation
        >>> activation("prelu").grad([-2, 3], wrt="negative_slope")
        array([-2.,  0.])
        """
        if wrt == "x":
            return self._evaluate(self.slope, x)
        if wrt not in self.params:
            known = ", ".join(["x", *self.params])
            raise ValueError(f"{self.name} has no derivative in {wrt!r}; choose from {known}")
        return self._evaluate(partial(self.parameter_slope, wrt), x)

    def grad2(self, x: ArrayLike) -> Array:
        """The second derivative in x at each entry of `x`."""
        return self._evaluate(self.curvature, x)

    @property
    def params(self) -> dict[str, Any]:
        """Each parameter's value by name: a float, or an array that broadcasts against x."""
        return {name: getattr(self, name) for name in self._declared}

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
        changed._assign(params)
        return changed

    def with_unchecked(self, **params: Any) -> Self:
        """As `with_params`, for values that are known to be in range, or are a tracer's symbols."""
        changed = object.__new__(type(self))
        vars(changed).update(vars(self), **params)
        return changed

    def require_derivative(self, name: str) -> None:
        """Raise a ValueError unless the parameter `name` has the derivative that training needs."""
        if name == "x":
            raise ValueError(f"cannot train {self.name}'s parameter x: that is the input's name")
        if type(self).parameter_slope is Activation.parameter_slope and not hasattr(
            self, f"d_{name}"
        ):
            raise ValueError(
                str(self._missing(f"d_{name}", f"derivative in {name} to train it by"))
            )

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
        arrays = {k: p.shape for k, p in self.params.items() if isinstance(p, np.ndarray)}
        try:
            return np.broadcast_shapes(x_shape, *arrays.values()) if arrays else x_shape
        except ValueError:
            shapes = {"x": x_shape, **arrays} if x_shape else arrays
            listed = ", ".join(f"{name} has shape {shape}" for name, shape in shapes.items())
            raise ValueError(f"{self.name}: shapes do not broadcast: {listed}") from None

    def _missing(self, method: str, what: str) -> NotImplementedError:
        return NotImplementedError(
            f"{self.name} has no {what}: give {type(self).__name__} a method {method}(self, x)"
        )

    def _evaluate(self, formula: Formula, given: ArrayLike) -> Array:
        """Apply a formula in float64, and round once to the dtype of the input."""
        x = np.asarray(given)
        if x.dtype.kind not in "biuf":
            raise ValueError(f"{self.name} takes real numbers, not an array of dtype {x.dtype}")
        dtype = x.dtype.type if x.dtype.type in (np.float16, np.float32) else np.float64
        shape = self._shape_with(x.shape)
        x = np.atleast_1d(x if x.shape == shape else np.broadcast_to(x, shape))
        result = np.empty(x.shape, dtype)
        rows = max(len(x), 1)
        if x.size > _BLOCK and all(np.ndim(p) < x.ndim for p in self.params.values()):
            rows = max(_BLOCK * len(x) // x.size, 1)  # every row meets the same parameters
        with np.errstate(all="ignore"):
            for start in range(0, len(x) if x.size else 0, rows):
                block = x[start : start + rows].astype(np.float64)
                result[start : start + rows] = _with_limits(formula, block)
        return result.reshape(shape)[()]


def _with_limits(formula: Formula, x: Floats) -> Floats:
    """formula(x), but NaN for NaN, and the limit where ±∞ meets a form such as ∞ · 0."""
    result = formula(x)
    if np.isfinite(x).all():
        return result
    undecided = np.isinf(x) & np.isnan(result)
    if undecided.any():
        far = formula(np.clip(x, -FAR, FAR))
        limit = np.where(np.abs(far) > FAR**0.5, far * np.inf, far)
        result = np.where(undecided, np.where(np.abs(far) < FAR**-0.5, 0.0, limit), result)
    return np.where(np.isnan(x), np.nan, result)


def ascending(*points: ArrayLike) -> tuple[float, ...]:
    """The distinct entries of some arrays in order, as `kinks` returns them."""
    return tuple(sorted({float(entry) + 0.0 for array in points for entry in np.ravel(array)}))

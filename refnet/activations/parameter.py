"""A numeric setting of an activation, such as the width θ of a bell, and how it is trained."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from refnet._support.arrays import Array

Floats: TypeAlias = NDArray[np.float64]  # what formulas take and return
Number: TypeAlias = float | Floats  # one number, or one for each unit of a layer

# A positive parameter that takes direct steps stops at this share of its default.
FLOOR = 0.001


@dataclass
class Parameter:
    """Declares a parameter in a class body: `beta = Parameter(1.0, positive=True)`.

    On an instance it reads as a float, or as a float64 array if an array was given.
    Every value is checked as it is set, so no formula meets a bad one.

    Args:
        default: its value unless another is given. A sequence makes it a vector, such as the
            coefficients of a polynomial, whose entries lie along the first axis.
        positive, minimum, maximum: its range, which training never leaves.
        log: whether the optimiser steps ln p instead of p. A positive parameter does by default.
        trained: whether a network trains it without being asked to by `train=[...]`.
        per_unit: whether a network holds one for each unit even while it is not trained.
        shared: whether the units of a layer share one value, instead of having one each.

    >>> width = Parameter(1.0, positive=True, maximum=2.0)
    >>> width.stepped(np.ones(3), np.array([-np.log(2), 0, 5]))
    array([0.5, 1. , 2. ])
    """

    default: Any
    positive: bool = False
    minimum: float = -math.inf
    maximum: float = math.inf
    _: KW_ONLY
    log: bool | None = None
    trained: bool = False
    per_unit: bool = False
    shared: bool = False
    name: str = field(default="", init=False)

    def __post_init__(self) -> None:
        default = np.asarray(self.default)
        if default.dtype.kind not in "iufb" or default.ndim > 1 or default.size == 0:
            raise ValueError(f"a default must be a number or a list of them, not {self.default!r}")
        self.default = tuple(map(float, default)) if default.ndim else self.default
        if self.log is None:
            self.log = self.positive
        if self.log and not (self.positive or self.minimum > 0):
            raise ValueError("a parameter that steps in logarithms must be positive")

    @property
    def shape(self) -> tuple[int, ...]:
        """() for a number, and (entries,) for a vector."""
        return (len(self.default),) if isinstance(self.default, tuple) else ()

    def layer_shape(self, units: int) -> tuple[int, ...]:
        """The shape of its array in a layer. The last axis is for the units."""
        return (*self.shape, 1 if self.shared else units)

    def in_layer(self, value: ArrayLike, units: int) -> Array:
        """A value in that shape."""
        array = np.asarray(value)
        array = array[..., None] if array.ndim == len(self.shape) else array
        if array.shape[len(self.shape) :] not in ((1,), self.layer_shape(units)[-1:]):
            has = "the layer's units share one" if self.shared else f"the layer has {units} units"
            raise ValueError(f"{self.name} has shape {np.shape(value)} but {has}")
        return np.broadcast_to(array, self.layer_shape(units))

    # Training.

    @property
    def floor(self) -> float:
        """The least value of a positive parameter that takes direct steps."""
        return FLOOR * float(np.min(self.default))

    def stepping_gradient(self, value: Array, gradient: Array) -> Array:
        """The gradient that the optimiser sees: ∂L/∂ln p = p·∂L/∂p if it works on ln p."""
        return value * gradient if self.log else gradient

    def stepped(self, value: Array, update: Array) -> Array:
        """The value after the optimiser's `update`, held within the range."""
        # Adding to ln p multiplies p, so it cannot change sign; a direct step needs a floor.
        moved: Array = value * np.exp(update) if self.log else value + update
        if self.positive and not self.log:
            moved = np.maximum(moved, self.floor)
        return self.clipped(moved, value.dtype)

    def clipped(self, values: Array, dtype: np.dtype[Any]) -> Array:
        """`values` within the range, and still within it once they are rounded to `dtype`."""
        if (self.minimum, self.maximum) == (-math.inf, math.inf):
            return values
        with np.errstate(over="ignore"):
            low, high = dtype.type(self.minimum), dtype.type(self.maximum)
        inner_low = np.nextafter(low, np.inf) if float(low) < self.minimum else low
        inner_high = np.nextafter(high, -np.inf) if float(high) > self.maximum else high
        return np.clip(values, inner_low, inner_high)

    def problem(self, values: Array) -> str | None:
        """Why these values are out of range, if they are."""
        low, high = float(values.min()), float(values.max())
        if not (math.isfinite(low) and math.isfinite(high)):
            return f"must be finite, not {high if math.isfinite(low) else low}"
        if self.positive and low <= 0:
            return f"must be positive, not {low}"
        if low < self.minimum:
            return f"must be at least {self.minimum:g}, not {low}"
        return f"must be at most {self.maximum:g}, not {high}" if high > self.maximum else None

    # Being an attribute.

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, instance: None, owner: type) -> Self: ...
    @overload
    def __get__(self, instance: object, owner: type) -> Number: ...
    def __get__(self, instance: object, owner: type | None = None) -> Any:
        if instance is None:
            return self
        if self.name in vars(instance):
            return vars(instance)[self.name]
        return np.array(self.default) if self.shape else float(self.default)

    def __set__(self, instance: object, given: ArrayLike) -> None:
        values = np.array(given)
        if values.dtype.kind not in "iuf" or values.size == 0:
            raise ValueError(f"{self.name} must be a number or an array of numbers, not {given!r}")
        if values.shape[: len(self.shape)] != self.shape:
            raise ValueError(f"{self.name} must have {self.shape[0]} entries, not {given!r}")
        values = values.astype(np.float64, copy=False)
        if problem := self.problem(values):
            raise ValueError(f"{self.name} {problem}")
        vars(instance)[self.name] = values if values.ndim else float(values)


def split_entry(name: str) -> tuple[str, int | None]:
    """("a", 2) for the entry "a[2]" of a vector, and ("a", None) for "a"."""
    vector, _, index = name.partition("[")
    return vector, int(index[:-1]) if index else None

"""A numeric setting of an activation, such as the width θ of a bell."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any, Self, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from refnet._support.arrays import Array

Floats: TypeAlias = NDArray[np.float64]  # what formulas take and return
Number: TypeAlias = float | Floats  # one number, or one for each unit of a layer


@dataclass
class Parameter:
    """Declares a parameter in a class body: `beta = Parameter(1.0, positive=True)`.

    On an instance it reads as a float, or as a float64 array if an array was given.
    Every value is checked as it is set, so no formula meets a bad one.
    """

    default: float
    positive: bool = False
    minimum: float = -math.inf
    maximum: float = math.inf
    name: str = field(default="", init=False)

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, instance: None, owner: type) -> Self: ...
    @overload
    def __get__(self, instance: object, owner: type) -> Number: ...
    def __get__(self, instance: object, owner: type | None = None) -> Any:
        if instance is None:
            return self
        return vars(instance).get(self.name, float(self.default))

    def __set__(self, instance: object, given: ArrayLike) -> None:
        values = np.array(given)
        if values.dtype.kind not in "iuf" or values.size == 0:
            raise ValueError(f"{self.name} must be a number or an array of numbers, not {given!r}")
        values = values.astype(np.float64, copy=False)
        self._require(np.isfinite(values), values, "finite")
        if self.positive:
            self._require(values > 0, values, "positive")
        self._require(values >= self.minimum, values, f"at least {self.minimum:g}")
        self._require(values <= self.maximum, values, f"at most {self.maximum:g}")
        vars(instance)[self.name] = values if values.ndim else float(values)

    def _require(self, holds: Array, values: Array, demand: str) -> None:
        if not holds.all():
            raise ValueError(f"{self.name} must be {demand}, not {float(values[~holds][0])}")

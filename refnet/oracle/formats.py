"""The floating-point formats that can be checked. Their numbers are held in float64."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from refnet._support.arrays import Array, choice

_EXPONENT_BITS = np.int64(0x7FF << 52)  # of a float64


@dataclass(frozen=True)
class Format:
    """A binary format: `digits` bits of significand, and normal numbers from 2^`min_exponent`."""

    name: str
    digits: int
    min_exponent: int
    storage: type[np.floating[Any]]  # the narrowest NumPy type that holds every value

    @property
    def eps(self) -> float:
        return 2.0 ** (1 - self.digits)

    @property
    def tiny(self) -> float:
        """The smallest normal number."""
        return 2.0**self.min_exponent

    @property
    def max(self) -> float:
        return (2 - self.eps) * 2.0 ** (1 - self.min_exponent)

    @property
    def is_short(self) -> bool:
        """True for the 16-bit formats."""
        return self.digits < 16

    def ulp(self, x: ArrayLike) -> Array:
        """The spacing of the format's numbers at `x`."""
        size = np.asarray(np.clip(np.abs(x, dtype=float), self.tiny, self.max))
        power_of_two = (size.view(np.int64) & _EXPONENT_BITS).view(float)
        spacing: Array = power_of_two * self.eps
        return spacing

    def round(self, x: ArrayLike) -> Array:
        """The nearest number of the format, with ties to even."""
        if self.digits == 53:
            return np.asarray(x, dtype=float)
        with np.errstate(all="ignore"):
            ulp = self.ulp(x)
            rounded: Array = np.asarray(np.rint(np.asarray(x, dtype=float) / ulp) * ulp)
            rounded[np.abs(rounded) > self.max] *= np.inf
        return rounded

    def show(self, x: float) -> str:
        """`x` with just the digits that tell it from its neighbours in the storage type."""
        with np.errstate(over="ignore"):
            return str(np.float64(x) if self.digits > 24 else np.float32(x)).removesuffix(".0")


FORMATS = {
    "float64": Format("float64", 53, -1022, np.float64),
    "float32": Format("float32", 24, -126, np.float32),
    "float16": Format("float16", 11, -14, np.float16),
    "bfloat16": Format("bfloat16", 8, -126, np.float32),
}
# Tensor cores can also work in TensorFloat-32, in which nothing is stored.
PRECISIONS = FORMATS | {"tf32": Format("tf32", 11, -126, np.float32)}


def find_format(dtype: Any, known: Mapping[str, Format] = FORMATS, what: str = "dtype") -> Format:
    """The format for a name, or for a dtype of NumPy, PyTorch or JAX."""
    try:
        name = np.dtype(dtype).name
    except (TypeError, ValueError):
        name = str(dtype).removeprefix("torch.")
    return known[choice(name, known, what)]


def coarsest(forms: Iterable[Format]) -> Format:
    return max(forms, key=lambda form: form.eps)

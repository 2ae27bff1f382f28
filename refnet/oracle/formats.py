"""The floating-point formats that can be checked. Their numbers are held in float64."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from refnet._support.arrays import Array, choice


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
        _, exponent = np.frexp(np.clip(np.abs(x), self.tiny, self.max))
        spacing: Array = np.ldexp(1.0, exponent - self.digits)
        return spacing

    def round(self, x: ArrayLike) -> Array:
        """The nearest number of the format, with ties to even."""
        with np.errstate(all="ignore"):
            ulp = self.ulp(x)
            rounded: Array = np.rint(np.asarray(x, dtype=float) / ulp) * ulp
            rounded = np.where(np.abs(rounded) > self.max, rounded * np.inf, rounded)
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


def find_format(dtype: Any) -> Format:
    """The format for a name, or for a dtype of NumPy, PyTorch or JAX."""
    try:
        name = np.dtype(dtype).name
    except (TypeError, ValueError):
        name = str(dtype).removeprefix("torch.")
    return FORMATS[choice(name, FORMATS, "dtype")]

"""NumPy, where a backward pass is written by hand."""

from typing import Any

import numpy as np

from refnet.oracle.calling import Misbehaviour
from refnet.oracle.formats import FORMATS
from refnet.oracle.frameworks.base import Framework
from refnet.oracle.frameworks.calls import Tensor


class NumPy(Framework):
    name = "NumPy"

    def owns(self, thing: Any) -> bool:
        return isinstance(thing, np.ndarray | np.generic | float | int)

    def read(self, array: Any) -> Tensor:
        array = np.asarray(array)
        if array.dtype.name in FORMATS:
            return Tensor(array.astype(float), array.dtype.name)
        if array.dtype.kind not in "biu":
            raise Misbehaviour(f"returned {array.dtype}, not real numbers")
        return Tensor(array.copy(), array.dtype.name)

    def make(self, tensor: Tensor) -> Any:
        if tensor.dtype not in np.sctypeDict:  # JAX, once imported, adds bfloat16 to it
            raise ValueError(f"NumPy has no {tensor.dtype}; pass tensors of PyTorch or JAX")
        with np.errstate(over="ignore"):
            return np.array(tensor.values, dtype=tensor.dtype, order="C")

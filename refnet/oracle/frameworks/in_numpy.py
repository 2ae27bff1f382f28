"""NumPy, where a backward pass is written by hand."""

from collections.abc import Callable
from typing import Any

import numpy as np

from refnet.oracle.calling import Misbehaviour, identical
from refnet.oracle.formats import FORMATS
from refnet.oracle.frameworks.base import Framework
from refnet.oracle.frameworks.calls import Tensor
from refnet.oracle.frameworks.layouts import with_axes_ordered_by


class NumPy(Framework):
    name = "NumPy"

    def owns(self, thing: Any) -> bool:
        return isinstance(thing, np.ndarray | np.generic | float | int)

    def read(self, array: Any) -> Tensor:
        array = np.asarray(array)
        layout = with_axes_ordered_by(array.strides)
        if array.dtype.name in FORMATS:
            return Tensor(array.astype(float, order="C"), array.dtype.name, layout=layout)
        if array.dtype.kind not in "biu":
            raise Misbehaviour(f"returned {array.dtype}, not real numbers")
        return Tensor(array.copy(), array.dtype.name)

    def make(self, tensor: Tensor) -> Any:
        if tensor.dtype not in np.sctypeDict:  # JAX, once imported, adds bfloat16 to it
            raise ValueError(f"NumPy has no {tensor.dtype}; pass tensors of PyTorch or JAX")
        with np.errstate(over="ignore"):
            return np.array(tensor.values, dtype=tensor.dtype, order="C")

    def watch(self, array: Any) -> Callable[[], bool]:
        before = np.array(array)
        return lambda: not identical(np.asarray(array), before)

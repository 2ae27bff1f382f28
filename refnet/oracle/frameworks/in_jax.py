"""JAX, with its `vjp`. Its arrays have no strides and cannot be written to."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

import numpy as np

from refnet.oracle.formats import FORMATS
from refnet.oracle.frameworks.base import Framework, PullBack, require
from refnet.oracle.frameworks.calls import Call, Function, Tensor
from refnet.oracle.frameworks.in_numpy import NumPy


class Jax(Framework):
    name = "JAX"
    has_views = False

    def __init__(self) -> None:
        self.jax = require("jax", "pip install jax")

    def owns(self, thing: Any) -> bool:
        return isinstance(thing, self.jax.Array)

    def read(self, array: Any) -> Tensor:
        return replace(NumPy().read(array), device=getattr(array, "sharding", None))

    def make(self, tensor: Tensor) -> Any:
        is_own = isinstance(tensor.device, self.jax.sharding.Sharding)
        return self.jax.device_put(NumPy().make(tensor), tensor.device if is_own else None)

    def scope(self, call: Call) -> AbstractContextManager[Any]:
        is_wide = any(tensor.dtype == "float64" for tensor in call.tensors.values())
        return self.jax.enable_x64(is_wide or self.jax.config.jax_enable_x64)

    def backward_of(self, function: Function) -> Function:
        """As `Torch.backward_of`."""

        def backward(x: Any, upstream: Any, **params: Any) -> Any:
            y, pull_back = self.jax.vjp(lambda x: function(x, **params), x)
            return pull_back(upstream.astype(y.dtype))[0]

        return backward

    def _differentiate(
        self, function: Function, call: Call, arguments: dict[str, Any]
    ) -> tuple[dict[str, Any], list[str], PullBack]:
        labels: list[str] = []  # JAX sorts the keys of a dict

        def forward(varied: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
            args, kwargs = call.split(arguments | varied)
            outputs = self._outputs(function(*args, **kwargs))
            labels[:] = outputs
            return {k: y for k, y in outputs.items() if y.dtype.name in FORMATS}, outputs

        varied = {name: arguments[name] for name in call.differentiated}
        floats, backward, outputs = self.jax.vjp(forward, varied, has_aux=True)

        def pull_back(upstream: dict[str, Any]) -> Mapping[str, Any]:
            zeros = {k: np.zeros(y.shape, y.dtype) for k, y in floats.items()}
            return backward(zeros | upstream)[0]

        return {label: outputs[label] for label in labels}, [*floats] if varied else [], pull_back

"""JAX, with its `vjp`. Its arrays have no strides and cannot be written to."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

import numpy as np

from refnet.oracle.formats import FORMATS
from refnet.oracle.frameworks.base import Arrays, Forward, Framework, invoke, renamed, require
from refnet.oracle.frameworks.calls import Call, Function, Tensor
from refnet.oracle.frameworks.in_numpy import NumPy


class Jax(Framework):
    name = "JAX"
    is_mutable = False

    @property
    def jax(self) -> Any:
        return require("jax", "pip install jax")

    def owns(self, thing: Any) -> bool:
        return isinstance(thing, self.jax.Array)

    def read(self, array: Any) -> Tensor:
        return replace(NumPy().read(array), device=getattr(array, "sharding", None))

    def make(self, tensor: Tensor) -> Any:
        is_own = isinstance(tensor.device, self.jax.sharding.Sharding)
        return self.jax.device_put(NumPy().make(tensor), tensor.device if is_own else None)

    def watch(self, array: Any) -> Callable[[], bool]:
        return lambda: False

    def scope(self, call: Call) -> AbstractContextManager[Any]:
        is_wide = any(tensor.dtype == "float64" for tensor in call.tensors.values())
        return self.jax.enable_x64(is_wide or self.jax.config.jax_enable_x64)

    def _differentiate(self, function: Function, call: Call, arrays: Arrays) -> Forward:
        labels: list[str] = []  # JAX sorts the keys of a dict

        def forward(varied: Arrays) -> tuple[Arrays, Arrays]:
            outputs = self._outputs(invoke(function, call, arrays | varied))
            labels[:] = outputs
            return _floats(outputs), outputs

        if not (varied := {name: arrays[name] for name in call.differentiated}):
            return Forward(forward({})[1], [], lambda upstream: {})
        floats, backward, outputs = self.jax.vjp(forward, varied, has_aux=True)

        def pull_back(upstream: Arrays) -> Mapping[str, Any]:
            zeros = {k: np.zeros(y.shape, y.dtype) for k, y in floats.items()}
            return backward(zeros | upstream)[0]

        return Forward({label: outputs[label] for label in labels}, [*floats], pull_back)

    def _second_order(self, function: Function, call: Call, arrays: Arrays) -> Arrays:
        def forward(varied: Arrays) -> Arrays:
            outputs = self._outputs(invoke(function, call, arrays | varied))
            return {label: outputs[label] for label in call.upstream}

        def gradients(varied: Arrays, upstream: Arrays) -> Arrays:
            outputs, backward = self.jax.vjp(forward, varied)
            return backward({k: upstream[k].astype(y.dtype) for k, y in outputs.items()})[0]

        tangents = self.tensors_for(call.tangents)
        varied = {name: arrays[name] for name in tangents}
        if call.mode == "forward":
            moves = self.jax.jvp(forward, (varied,), (tangents,))[1]
            return {renamed(label, "jvp"): move for label, move in moves.items()}
        _, backward = self.jax.vjp(gradients, varied, self.tensors_for(call.upstream))
        in_tensors, in_upstream = backward(tangents)
        found = {f"grad2_{name}": one for name, one in in_tensors.items()}
        return found | {renamed(label, "grad2_upstream"): one for label, one in in_upstream.items()}


def _floats(outputs: Arrays) -> Arrays:
    return {label: y for label, y in outputs.items() if y.dtype.name in FORMATS}

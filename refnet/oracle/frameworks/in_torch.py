"""PyTorch, with its autograd."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from refnet.oracle.calling import Misbehaviour
from refnet.oracle.frameworks.base import NO_GRADIENT, Framework, PullBack, require
from refnet.oracle.frameworks.calls import Call, Function, Tensor
from refnet.oracle.frameworks.in_numpy import NumPy


class Torch(Framework):
    name = "PyTorch"

    def __init__(self) -> None:
        self.torch = require("torch", "pip install torch")

    def owns(self, thing: Any) -> bool:
        return isinstance(thing, self.torch.Tensor)

    def read(self, array: Any) -> Tensor:
        plain = array.detach().cpu()
        plain = plain.double() if plain.is_floating_point() else plain
        values = NumPy().read(plain.numpy()).values
        dtype = str(array.dtype).removeprefix("torch.")
        return Tensor(values, dtype, array.requires_grad, device=array.device)

    def make(self, tensor: Tensor) -> Any:
        values, dtype = np.array(tensor.values, order="C"), getattr(self.torch, tensor.dtype)
        return self.torch.tensor(
            values,
            dtype=dtype,
            device=tensor.device if isinstance(tensor.device, self.torch.device) else "cpu",
        )

    def device(self, name: Any) -> Any:
        try:
            return self.torch.empty(0, device=name).device
        except (RuntimeError, AssertionError, TypeError, ImportError) as error:
            raise ValueError(f"PyTorch cannot use the device {name!r}: {error}") from None

    @contextmanager
    def scope(self, call: Call) -> Iterator[None]:
        with self.torch.inference_mode(False), self.torch.enable_grad():
            yield

    def tensors_for(self, tensors: Mapping[str, Tensor]) -> dict[str, Any]:
        made = super().tensors_for(tensors)
        return {k: made[k].detach().requires_grad_(t.has_gradient) for k, t in tensors.items()}

    def backward_of(self, function: Function) -> Function:
        """The backward pass as a function of x and the upstream gradient."""

        def backward(x: Any, upstream: Any, **params: Any) -> Any:
            y = self._outputs(function(x, **params))["output"]
            if not y.requires_grad:
                raise Misbehaviour(NO_GRADIENT)
            options = {"create_graph": True, "materialize_grads": True}
            return self.torch.autograd.grad(y, x, upstream.to(y.dtype), **options)[0]

        return backward

    def _differentiate(
        self, function: Function, call: Call, arguments: dict[str, Any]
    ) -> tuple[dict[str, Any], list[str], PullBack]:
        leaves = {name: arguments[name].clone().requires_grad_() for name in call.differentiated}
        for name, leaf in leaves.items():
            # The view keeps its strides, and is no leaf: a function may write to it, and be caught.
            arguments[name].copy_(leaf)
        args, kwargs = call.split(arguments)
        outputs = self._outputs(function(*args, **kwargs))

        def pull_back(upstream: dict[str, Any]) -> Mapping[str, Any]:
            ys, xs = [outputs[label] for label in upstream], [*leaves.values()]
            gradients = self.torch.autograd.grad(ys, xs, [*upstream.values()], allow_unused=True)
            return dict(zip(leaves, gradients, strict=True))

        return outputs, [k for k, y in outputs.items() if leaves and y.requires_grad], pull_back

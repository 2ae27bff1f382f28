"""A PyTorch module as a function of its parameters and buffers too.

The module that runs is the caller's own and no copy, for a copy loses the hooks on its parameters
and what `module.compile()` did. It is lent other values for one call, and then restored.
"""

import copy
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from refnet.oracle.frameworks.calls import Function


def module_of(function: Any) -> Any:
    """The module that `function` is, or is a method of. None if there is none."""
    owner, torch = getattr(function, "__self__", function), sys.modules.get("torch")
    return owner if torch and isinstance(owner, torch.nn.Module) else None


def plain_name(name: str) -> str:
    """Without what `torch.compile` adds to it."""
    return ".".join(part for part in name.split(".") if part != "_orig_mod")


def parameters_of(module: Any) -> dict[str, Any]:
    return {plain_name(name): one for name, one in module.named_parameters()}


def buffers_of(module: Any, remove_duplicate: bool = True) -> dict[str, Any]:
    found = module.named_buffers(remove_duplicate=remove_duplicate)
    return {plain_name(name): one for name, one in found}


@dataclass(frozen=True)
class Stateful:
    """A module, or a method of one. `names` gives the module's name for each tensor of a call."""

    function: Function
    names: Mapping[str, str]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    @property
    def module(self) -> Any:
        return module_of(self.function)

    @contextmanager
    def holding(self, arrays: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
        """Lend the module these values. Gives its parameters, frozen, by the call's names."""
        torch, parameters = sys.modules["torch"], parameters_of(self.module)
        own = parameters | buffers_of(self.module)
        lent = {id(own[self.names[name]]): arrays[name] for name in arrays if name in self.names}
        types = [one.dtype for one in arrays.values() if one.is_floating_point()]
        narrowest = min(types, key=lambda dtype: dtype.itemsize, default=torch.float16)

        def stand_in(tensor: Any) -> Any:
            if id(tensor) in lent:
                return lent[id(tensor)]
            # The module's other tensors, such as a table of cosines, follow into a wider type.
            is_narrower = tensor.is_floating_point() and tensor.itemsize < narrowest.itemsize
            return tensor.detach().to(narrowest if is_narrower else tensor.dtype, copy=True)

        with ExitStack() as stack:
            stack.callback(torch.clear_autocast_cache)
            for one in parameters.values():
                stack.callback(_assign, one, one.data, one.requires_grad, one.grad)
                _assign(one, stand_in(one), False, None)
            for part in self.module.modules():
                stack.enter_context(preserved(part, stand_in))
            torch.clear_autocast_cache()  # which knows parameters by their identity
            yield {name: parameters[own] for name, own in self.names.items() if own in parameters}

    def buffers(self) -> dict[str, Any]:
        """As they are now, by their names in the call."""
        now = buffers_of(self.module, remove_duplicate=False)
        return {name: now[own] for name, own in self.names.items() if own in now}


@contextmanager
def preserved(module: Any, stand_in: Callable[[Any], Any]) -> Iterator[None]:
    """Give one module stand-ins for its buffers and other tensors, and later undo what it did."""
    torch, attributes = sys.modules["torch"], vars(module)
    containers = [attributes, *(one for one in attributes.values() if isinstance(one, dict | list))]
    saved = [(one, copy.copy(one)) for one in containers]
    buffers = dict(module._buffers.items())
    try:
        for holder in (module._buffers, attributes):
            for name, value in list(holder.items()):
                if isinstance(value, torch.Tensor) and not value.requires_grad:
                    holder[name] = stand_in(value)
        yield
    finally:
        for name, buffer in buffers.items():  # a scripted module keeps them in no dict
            module._buffers[name] = buffer
        for container, contents in saved:
            container.clear()
            (container.update if isinstance(container, dict) else container.extend)(contents)


def _assign(parameter: Any, data: Any, requires_grad: bool, grad: Any) -> None:
    parameter.grad = None
    parameter.requires_grad_(False).data = data
    parameter.requires_grad_(requires_grad).grad = grad

"""One forward and one backward pass, with a watch on all that the function is handed."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from refnet._support.arrays import Array
from refnet.oracle.calling import Misbehaviour, guarded, require_unchanged
from refnet.oracle.frameworks.calls import Call, Function, Results, Tensor
from refnet.oracle.frameworks.layouts import CONTIGUOUS

# From an upstream gradient for each output that has one to a gradient, or None, for each argument.
PullBack: TypeAlias = Callable[[dict[str, Any]], Mapping[str, Any]]

BACKWARD = " in the backward pass"
NO_GRADIENT = "returned a tensor that autograd cannot differentiate"


@dataclass(frozen=True)
class ByHand:
    """A forward pass with its `backward(upstream, *args)`, which stands in for autodiff."""

    forward: Function
    backward: Function

    def __call__(self, *args: Any, **kwargs: Any) -> tuple[Any, Function]:
        return self.forward(*args, **kwargs), lambda dy: self.backward(dy, *args, **kwargs)


class Framework(ABC):
    name: str
    has_views = True

    @abstractmethod
    def owns(self, thing: Any) -> bool:
        """Whether `thing` is one of this framework's arrays."""

    @abstractmethod
    def read(self, array: Any) -> Tensor:
        """A copy in NumPy."""

    @abstractmethod
    def make(self, tensor: Tensor) -> Any:
        """A new contiguous array."""

    def scope(self, call: Call) -> AbstractContextManager[Any]:
        """The settings under which this call can be made, whatever the caller's are."""
        return nullcontext()

    def run(self, function: Function, call: Call, may_overwrite: bool = False) -> Results:
        """Make the call. All that can go wrong in it is a `Misbehaviour`."""
        watched: list[tuple[str, Any, Array]] = []

        def hand_over(tensor: Tensor, what: str) -> Any:
            buffer, view = self.lay_out(tensor)
            watched.append((what, buffer, self.read(buffer).values))
            return view

        def look_for_changes(stage: str) -> None:
            for what, buffer, before in () if may_overwrite else watched:
                require_unchanged(self.read(buffer).values, before, what, stage)

        with self.scope(call):
            arguments = dict(call.arguments)
            for name, tensor in call.tensors.items():
                what = "its input" if len(call.tensors) == 1 else f"its input {name}"
                arguments[name] = hand_over(tensor, what)
            forward = self._by_hand if isinstance(function, ByHand) else self._differentiate
            with guarded():
                arrays, moving, pull_back = forward(function, call, arguments)
                outputs = {
                    label: replace(self.read(array), has_gradient=label in moving)
                    for label, array in arrays.items()
                }
                look_for_changes("")
            upstream = {}
            for label in (label for label in call.upstream if label in moving):
                tensor, output = call.upstream[label], outputs[label]
                _require_shape(output.values, tensor.values)
                watched.append(("its output", arrays[label], output.values))
                like_output = replace(tensor, dtype=output.dtype, device=output.device)
                upstream[label] = hand_over(like_output, "the upstream gradient")
            with guarded(BACKWARD):
                gradients = self._read_gradients(pull_back(upstream) if upstream else {}, call)
                look_for_changes(BACKWARD)
        return Results(outputs, gradients)

    def lay_out(self, tensor: Tensor) -> tuple[Any, Any]:
        """New memory for `tensor`, and the view of it that holds the values."""
        layout = tensor.layout if self.has_views else CONTIGUOUS
        buffer = self.make(replace(tensor, values=layout.buffer(tensor.values)))
        return buffer, layout.view(buffer)

    def tensors_for(self, tensors: Mapping[str, Tensor]) -> dict[str, Any]:
        """New arrays for a user to repeat a call with."""
        return {name: self.lay_out(tensor)[1] for name, tensor in tensors.items()}

    def _differentiate(
        self, function: Function, call: Call, arguments: dict[str, Any]
    ) -> tuple[dict[str, Any], list[str], PullBack]:
        """The outputs, the labels of those that take an upstream gradient, and the way back."""
        return self._by_hand(function, call, arguments)

    def _by_hand(
        self, function: Function, call: Call, arguments: dict[str, Any]
    ) -> tuple[dict[str, Any], list[str], PullBack]:
        """For a function that returns `(outputs, backward)`, or else has no backward pass."""
        args, kwargs = call.split(arguments)
        returned = function(*args, **kwargs)
        if not (isinstance(returned, tuple) and returned and callable(returned[-1])):
            return self._outputs(returned), [], lambda upstream: {}
        *rest, backward = returned
        outputs = self._outputs(rest[0] if len(rest) == 1 else rest)

        def pull_back(upstream: dict[str, Any]) -> Mapping[str, Any]:
            given = tuple(upstream.get(label) for label in outputs)
            return _by_argument(backward(given[0] if len(given) == 1 else given), call)

        return outputs, [k for k, y in outputs.items() if self.read(y).is_float], pull_back

    def _outputs(self, returned: Any) -> dict[str, Any]:
        """The arrays in what a function returned, as "output", or "output[0]" and so on."""
        found = dict(_leaves(returned, "output"))
        for thing in found.values() if found else [returned]:
            if not self.owns(thing):
                raise Misbehaviour(f"returned {type(thing).__name__}, not an array of {self.name}")
        return found if len(found) > 1 else {"output": found.popitem()[1]}

    def _read_gradients(self, given: Mapping[str, Any], call: Call) -> dict[str, Array]:
        gradients = {}
        for name in call.differentiated:
            if given.get(name) is not None:
                gradients[name] = self.read(given[name]).values
                _require_shape(gradients[name], call.tensors[name].values, f" as grad_{name}")
        return gradients


def require(module: str, remedy: str) -> Any:
    """Import a package that refnet does not depend on."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ValueError(f"this check needs {module} ({error}); run {remedy}") from None


def _require_shape(got: Array, wanted: Array, where: str = "") -> None:
    if got.shape != wanted.shape:
        raise Misbehaviour(f"returned shape {got.shape}, not {wanted.shape}{where}")


def _leaves(thing: Any, label: str) -> Iterator[tuple[str, Any]]:
    if isinstance(thing, Mapping | tuple | list):
        for key, part in thing.items() if isinstance(thing, Mapping) else enumerate(thing):
            yield from _leaves(part, f"{label}[{key}]")
    elif thing is not None:
        yield label, thing


def _by_argument(gradients: Any, call: Call) -> Mapping[str, Any]:
    """Name what a backward pass returned: one entry for each argument, or for each of floats."""
    if isinstance(gradients, Mapping):
        return gradients
    listed = gradients if isinstance(gradients, Sequence) else [gradients]
    floats = [name for name, tensor in call.tensors.items() if tensor.is_float]
    return dict(zip(floats if len(listed) <= len(floats) else call.arguments, listed, strict=False))

"""One forward and one backward pass, with a watch on all that the function is handed."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from refnet._support.arrays import Array
from refnet.oracle.calling import Misbehaviour, guarded
from refnet.oracle.frameworks.calls import Call, Function, Results, Tensor
from refnet.oracle.frameworks.layouts import CONTIGUOUS
from refnet.oracle.frameworks.modules import Stateful
from refnet.oracle.frameworks.randomness import is_key, renewed, seeded
from refnet.oracle.frameworks.trees import leaves, map_leaves

Arrays: TypeAlias = dict[str, Any]  # a framework's own, by name

BACKWARD = " in the backward pass"
NO_GRADIENT = "returned a tensor that autograd cannot differentiate"


@dataclass(frozen=True)
class ByHand:
    """A forward pass with its `backward(upstream, *args)`, which stands in for autodiff."""

    forward: Function
    backward: Function

    def __call__(self, *args: Any, **kwargs: Any) -> tuple[Any, Function]:
        return self.forward(*args, **kwargs), lambda dy: self.backward(dy, *args, **kwargs)


class Forward(NamedTuple):
    """A forward pass that has been made."""

    outputs: Arrays
    moving: list[str]  # the outputs that take an upstream gradient
    pull_back: Callable[[Arrays], Mapping[str, Any]]  # from those to the tensors' gradients
    declared: Sequence[str] = ()  # the inputs that it wrote to with autodiff's knowledge


class Survey(NamedTuple):
    """What a framework shows of how a function works."""

    precision: str | None = None  # a narrower type that it computes in
    captures_parameters: bool = False  # whether it uses trainable tensors that it is not handed


class Framework(ABC):
    name: str
    is_mutable = True  # whether its arrays have strides and can be written to

    @abstractmethod
    def owns(self, thing: Any) -> bool:
        """Whether `thing` is one of this framework's arrays."""

    @abstractmethod
    def read(self, array: Any) -> Tensor:
        """A copy in NumPy."""

    @abstractmethod
    def make(self, tensor: Tensor) -> Any:
        """A new contiguous array."""

    @abstractmethod
    def watch(self, array: Any) -> Callable[[], bool]:
        """A test of whether `array` has changed since now."""

    def scope(self, call: Call) -> AbstractContextManager[Any]:
        """The settings under which this call can be made, whatever the caller's are."""
        return nullcontext()

    def prepared(self, function: Function, call: Call) -> AbstractContextManager[Survey]:
        """To be entered before the first of many calls of `function`, and left after the last."""
        return nullcontext(Survey())

    def run(self, function: Function, call: Call) -> Results:
        """Make the call. All that can go wrong in it is a `Misbehaviour`."""
        results, watched = Results(), dict[str, tuple[str, Callable[[], bool]]]()

        def hand_over(key: str, what: str, tensor: Tensor) -> Any:
            memory, view = self.lay_out(tensor)
            if tensor.role not in ("buffer", "constant"):
                watched[key] = what, self.watch(memory)
            return view

        def look_for_changes(stage: str) -> None:
            for key, (what, has_changed) in watched.items():
                if key not in results.declared and has_changed():
                    results.overwritten.setdefault(key, f"changed {what} in place{stage}")

        with self.scope(call):
            arrays = {k: hand_over(k, _in_words(k, call), t) for k, t in call.tensors.items()}
        with self.holding(function, call, arrays) as arrays:
            if call.mode in ("double backward", "forward"):
                with guarded(f" in {call.mode} mode"):
                    found = self._second_order(function, call, arrays)
                    return Results(derivatives=self._read_each(found))
            with guarded():
                forward = self._forward(function, call, arrays)
                results.declared += forward.declared
                for label, array in forward.outputs.items():
                    has_gradient = label in forward.moving
                    results.outputs[label] = replace(self.read(array), has_gradient=has_gradient)
                now = arrays | (function.buffers() if isinstance(function, Stateful) else {})
                for name, tensor in call.tensors.items():
                    if tensor.role == "buffer":
                        results.buffers[name] = self.read(now[name])
                look_for_changes("")
            upstream = {}
            for label in (label for label in call.upstream if label in forward.moving):
                tensor, output = call.upstream[label], results.outputs[label]
                _require_shape(output.values, tensor.values)
                like_output = replace(tensor, dtype=output.dtype, device=output.device)
                upstream[label] = hand_over(f"∂{label}", "the upstream gradient", like_output)
            for label, array in forward.outputs.items() if upstream or call.between else ():
                watched[f"={label}"] = "its output", self.watch(array)
            if call.between:
                with guarded(" in a second forward pass"):
                    others = {k: self.lay_out(t)[1] for k, t in call.between.inputs.items()}
                    _pending = self._forward(function, call, arrays | others)
                    look_for_changes(" in a second forward pass")
            if upstream:
                with guarded(BACKWARD):
                    if call.mode == "second backward":
                        forward.pull_back({label: -2 * dy for label, dy in upstream.items()})
                    results.derivatives = self._read_gradients(forward.pull_back(upstream), call)
                    look_for_changes(BACKWARD)
        return results

    def evaluate(
        self, function: Function, call: Call, values: Mapping[str, Array]
    ) -> dict[str, Array]:
        """The outputs, with other `values` for some tensors. It is quicker than `run`."""
        with self.scope(call):
            arrays = {
                name: self.make(Tensor(values.get(name, one.values), one.dtype, device=one.device))
                for name, one in call.tensors.items()
            }
        with self.holding(function, call, arrays) as arrays, guarded():
            return self._read_each(self._forward(function, call, arrays).outputs)

    @contextmanager
    def holding(self, function: Function, call: Call, arrays: Arrays) -> Iterator[Arrays]:
        """Set the stage for a call. Gives `arrays`, with a module's own parameters among them."""
        devices = [tensor.device for tensor in call.tensors.values()]
        lent: AbstractContextManager[dict[str, Any]] = nullcontext({})
        if isinstance(function, Stateful):
            lent = function.holding(arrays)
        generators = nullcontext() if call.seed is None else seeded(call.seed + call.draw, devices)
        with self.scope(call), generators, lent as parameters:
            yield arrays | parameters

    def lay_out(self, tensor: Tensor) -> tuple[Any, Any]:
        """New memory for `tensor`, and the view of it that holds the values."""
        layout = tensor.layout if self.is_mutable else CONTIGUOUS
        memory = self.make(replace(tensor, values=layout.memory(tensor.values)))
        return memory, layout.view(memory)

    def tensors_for(self, tensors: Mapping[str, Tensor]) -> Arrays:
        """New arrays for a user to repeat a call with."""
        return {name: self.lay_out(tensor)[1] for name, tensor in tensors.items()}

    def _forward(self, function: Function, call: Call, arrays: Arrays) -> Forward:
        if isinstance(function, ByHand):
            return self._by_hand(function, call, arrays)
        return self._differentiate(function, call, arrays)

    def _differentiate(self, function: Function, call: Call, arrays: Arrays) -> Forward:
        return self._by_hand(function, call, arrays)

    def _second_order(self, function: Function, call: Call, arrays: Arrays) -> Arrays:
        """The derivatives along the call's tangents, named as in `Results`.

        In forward mode they are those of the outputs. In double backward mode they are the
        gradients of Σ tangent · gradient, in the tensors and in the upstream gradient.
        """
        raise NotImplementedError(f"{self.name} has no autodiff")

    def _by_hand(self, function: Function, call: Call, arrays: Arrays) -> Forward:
        """For a function that returns `(outputs, backward)`, or else has no backward pass."""
        returned = invoke(function, call, arrays)
        if not (isinstance(returned, tuple) and returned and callable(returned[-1])):
            return Forward(self._outputs(returned), [], lambda upstream: {})
        *rest, backward = returned
        tree = rest[0] if len(rest) == 1 else tuple(rest)
        outputs = self._outputs(tree)

        def pull_back(upstream: Arrays) -> Mapping[str, Any]:
            like_outputs = map_leaves(lambda label, _: upstream.get(label), tree, "output")
            return _by_tensor(backward(upstream.get("output", like_outputs)), call)

        floats = [
            label for label, y in outputs.items() if "float" in str(getattr(y, "dtype", type(y)))
        ]
        return Forward(outputs, floats if call.differentiated else [], pull_back)

    def _outputs(self, returned: Any) -> Arrays:
        """The arrays in what a function returned, as "output", or "output[0]" and so on."""
        found = {k: leaf for k, leaf in leaves(returned, "output").items() if leaf is not None}
        found = {label: leaf for label, leaf in found.items() if not is_key(leaf)}
        for thing in found.values() if found else [returned]:
            if not self.owns(thing):
                raise Misbehaviour(f"returned {type(thing).__name__}, not an array of {self.name}")
        found = {label: y for label, y in found.items() if 0 not in np.shape(y)} or found
        return found if len(found) > 1 else {"output": found.popitem()[1]}

    def _read_each(self, arrays: Mapping[str, Any]) -> dict[str, Array]:
        return {name: self.read(one).values for name, one in arrays.items() if one is not None}

    def _read_gradients(self, given: Mapping[str, Any], call: Call) -> dict[str, Array]:
        found = self._read_each({f"grad_{name}": given.get(name) for name in call.differentiated})
        for label, gradient in found.items():
            _require_shape(
                gradient, call.tensors[label.removeprefix("grad_")].values, f" as {label}"
            )
        return found


def invoke(function: Function, call: Call, arrays: Mapping[str, Any]) -> Any:
    args, kwargs = arguments_for(call, arrays)
    return function(*args, **kwargs)


def arguments_for(call: Call, arrays: Mapping[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """`args` and `kwargs`, with these arrays for the call's tensors."""
    return call.split(
        lambda name, leaf: arrays[name] if isinstance(leaf, Tensor) else renewed(leaf, call.draw)
    )


def renamed(label: str, prefix: str) -> str:
    """The name of something that goes with an output: "jvp[1]" for "output[1]"."""
    return prefix + label.removeprefix("output")


def require(module: str, remedy: str) -> Any:
    """Import a package that refnet does not depend on."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ValueError(f"this needs {module} ({error}); run {remedy}") from None


def _in_words(name: str, call: Call) -> str:
    if name in call.state:
        return f"its parameter {name}"
    return "its input" if len(call.inputs) == 1 else f"its input {name}"


def _require_shape(got: Array, wanted: Array, where: str = "") -> None:
    if got.shape != wanted.shape:
        raise Misbehaviour(f"returned shape {got.shape}, not {wanted.shape}{where}")


def _by_tensor(gradients: Any, call: Call) -> Mapping[str, Any]:
    """Name what a backward pass returned: a tree for each argument, or for each that has floats."""
    floats = call.float_arguments
    if len(floats) == 1:  # its tree may come bare
        bare = leaves(gradients, floats[0])
        if bare.keys() <= leaves(call.arguments[floats[0]], floats[0]).keys():
            return bare
    if not isinstance(gradients, Mapping):
        listed = gradients if isinstance(gradients, Sequence) else [gradients]
        names = floats if len(listed) <= len(floats) else call.arguments
        gradients = dict(zip(names, listed, strict=False))
    return {k: one for name, tree in gradients.items() for k, one in leaves(tree, name).items()}

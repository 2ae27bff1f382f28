"""PyTorch, with its autograd."""

import inspect
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from typing import Any

import numpy as np

from refnet.oracle.calling import Misbehaviour, Refusal
from refnet.oracle.frameworks.base import (
    NO_GRADIENT,
    Arrays,
    Forward,
    Framework,
    Survey,
    invoke,
    renamed,
    require,
)
from refnet.oracle.frameworks.calls import Call, Function, Tensor
from refnet.oracle.frameworks.layouts import CONTIGUOUS, with_axes_ordered_by
from refnet.oracle.frameworks.modules import Stateful, preserved

NO_LIMIT = 1_000_000  # on recompiling


class Torch(Framework):
    name = "PyTorch"

    @property
    def torch(self) -> Any:
        return require("torch", "pip install torch")

    def owns(self, thing: Any) -> bool:
        return isinstance(thing, self.torch.Tensor)

    def read(self, array: Any) -> Tensor:
        if array.is_complex():
            raise Misbehaviour(f"returned {array.dtype}, not real numbers")
        plain = array.detach().to_dense().cpu()
        layout = CONTIGUOUS if plain.is_contiguous() else with_axes_ordered_by(plain.stride())
        wide = self.torch.float64 if plain.is_floating_point() else plain.dtype
        values = plain.to(wide, copy=True, memory_format=self.torch.contiguous_format).numpy()
        dtype = str(array.dtype).removeprefix("torch.")
        return Tensor(values, dtype, array.requires_grad, layout, str(array.device))

    def make(self, tensor: Tensor) -> Any:
        values = self.torch.from_numpy(np.require(tensor.values, requirements=["C", "W"]))
        device = tensor.device if isinstance(tensor.device, str) else "cpu"
        made = self.torch.empty(
            values.shape, dtype=getattr(self.torch, tensor.dtype), device=device
        )
        return made.copy_(values)

    def watch(self, array: Any) -> Callable[[], bool]:
        def bits() -> Any:  # as NaN is unequal to itself
            whole = getattr(self.torch, f"int{8 * array.itemsize}")
            return array.detach().to_dense().view(whole)

        before = bits().clone()
        return lambda: not self.torch.equal(bits(), before)

    def device(self, name: Any) -> str:
        try:
            return str(self.torch.empty(0, device=name).device)
        except (RuntimeError, AssertionError, TypeError, ImportError) as error:
            raise ValueError(f"PyTorch cannot use the device {name!r}: {error}") from None

    @contextmanager
    def scope(self, call: Call) -> Iterator[None]:
        with self.torch.inference_mode(False), self.torch.enable_grad():
            yield

    def eagerly(self) -> AbstractContextManager[Any]:
        """Inside, `torch.compile` does nothing."""
        is_loaded = "torch._dynamo" in sys.modules
        return self.torch.compiler.set_stance("force_eager") if is_loaded else nullcontext()

    @contextmanager
    def prepared(self, function: Function, call: Call) -> Iterator[Survey]:
        """One eager call shows autocast, `torch.compile`, and the modules that a closure holds."""
        torch, narrow, compiled = self.torch, set[str](), set[bool]()
        seen = set(function.module.modules()) if isinstance(function, Stateful) else set()

        class Observer(torch.overrides.TorchFunctionMode):  # type: ignore[name-defined,misc]
            def __torch_function__(
                self, op: Any, _: Any, args: Any = (), kwargs: Any = None
            ) -> Any:
                result = op(*args, **(kwargs or {}))
                compiled.add(_is_inside_compile())
                for one in result if isinstance(result, tuple) else [result]:
                    kind = one.device.type if isinstance(one, torch.Tensor) else "meta"
                    if not torch.amp.is_autocast_available(kind):
                        continue
                    is_on = torch.is_autocast_enabled(kind)
                    if is_on and one.dtype == torch.get_autocast_dtype(kind):
                        narrow.add(str(one.dtype).removeprefix("torch."))
                return result

        def preserve(module: Any, args: Any) -> None:
            if module not in seen:
                seen.add(module)
                stack.enter_context(preserved(module, torch.clone))

        with ExitStack() as stack:
            outputs = {}
            hook = torch.nn.modules.module.register_module_forward_pre_hook(preserve)
            with (
                hook,
                self.eagerly(),
                Observer(),
                suppress(Misbehaviour),
                warnings.catch_warnings(),
            ):
                warnings.simplefilter("ignore")  # that a compiled module meets a global hook
                outputs = self.run(function, call.forward_only().differentiating(())).outputs
            if "torch._dynamo" in sys.modules:
                # Each layout and type is compiled anew, and past a limit PyTorch would run eagerly.
                limits = ("cache_size_limit", "accumulated_cache_size_limit")
                stack.enter_context(torch._dynamo.config.patch(dict.fromkeys(limits, NO_LIMIT)))
            if any(compiled):  # the limit may have been reached already, and must not be afterwards
                torch.compiler.reset()
                stack.callback(torch.compiler.reset)
            captures = any(output.has_gradient for output in outputs.values())
            yield Survey(min(narrow, default=None), captures)

    def tensors_for(self, tensors: Mapping[str, Tensor]) -> Arrays:
        made = super().tensors_for(tensors)
        return {k: made[k].detach().requires_grad_(t.has_gradient) for k, t in tensors.items()}

    def _differentiate(self, function: Function, call: Call, arrays: Arrays) -> Forward:
        leaves = self._leaves(call, arrays)
        before = {name: _history(array) for name, array in arrays.items()}
        outputs = self._outputs(invoke(function, call, arrays))
        declared = [name for name, array in arrays.items() if _history(array) != before[name]]

        def pull_back(upstream: Arrays) -> Arrays:
            keep = call.mode == "second backward"
            return self._gradients(outputs, leaves, upstream, retain_graph=keep)

        moving = [label for label, y in outputs.items() if y.requires_grad]
        return Forward(outputs, moving, pull_back, declared)

    def _second_order(self, function: Function, call: Call, arrays: Arrays) -> Arrays:
        tangents = super().tensors_for(call.tangents)
        if call.mode == "forward":
            autodiff = self.torch.autograd.forward_ad
            with autodiff.dual_level():
                duals = {name: autodiff.make_dual(arrays[name], t) for name, t in tangents.items()}
                outputs = self._outputs(invoke(function, call, arrays | duals))
                moves = {k: autodiff.unpack_dual(outputs[k]).tangent for k in call.upstream}
            return {renamed(label, "jvp"): move for label, move in moves.items()}
        leaves = self._leaves(call, arrays)
        outputs = self._outputs(invoke(function, call, arrays))
        if not all(outputs[label].requires_grad for label in call.upstream):
            raise Misbehaviour(NO_GRADIENT)
        upstream = {
            label: dy.to(outputs[label]).requires_grad_()
            for label, dy in super().tensors_for(call.upstream).items()
        }
        first = self._gradients(outputs, leaves, upstream, create_graph=True)
        first = {name: one for name, one in first.items() if one is not None and one.requires_grad}
        if _ends_in_error(one.grad_fn for one in first.values()):
            raise Refusal("is marked as differentiable only once")
        varied = {f"grad2_{name}": leaf for name, leaf in leaves.items()}
        varied |= {renamed(label, "grad2_upstream"): dy for label, dy in upstream.items()}
        return self._gradients(first, varied, {k: tangents[k] for k in first if k in tangents})

    def _leaves(self, call: Call, arrays: Arrays) -> Arrays:
        """Make autograd follow the arrays that are differentiated."""
        leaves = {}
        for name in call.differentiated:
            if name in call.state:
                leaves[name] = arrays[name].requires_grad_()
            else:  # the view keeps its strides, and is no leaf: a function may write to it
                leaves[name] = arrays[name].clone().requires_grad_()
                arrays[name].copy_(leaves[name])
        return leaves

    def _gradients(
        self, outputs: Arrays, leaves: Arrays, upstream: Arrays, **options: bool
    ) -> Arrays:
        if not (upstream and leaves):
            return {}
        ys, dys = [outputs[label] for label in upstream], [*upstream.values()]
        found = self.torch.autograd.grad(ys, [*leaves.values()], dys, allow_unused=True, **options)
        return dict(zip(leaves, found, strict=True))


def _history(array: Any) -> Any:
    """What changes when autograd learns that `array` was written to."""
    return array.grad_fn or array._version


def _is_inside_compile() -> bool:
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__") != "torch._dynamo.eval_frame":
        frame = frame.f_back
    return frame is not None


def _ends_in_error(nodes: Iterable[Any]) -> bool:
    """Whether a graph holds the node of `once_differentiable`, which `autograd.grad` would skip."""
    waiting, seen = [*nodes], set()
    while waiting:
        if (node := waiting.pop()) is not None and node not in seen:
            seen.add(node)
            waiting += [following for following, _ in node.next_functions]
    return any(node.name() == "torch::autograd::Error" for node in seen)

"""PyTorch's operations, and an autograd function whose derivatives are refnet's."""

import math
from functools import partial
from itertools import chain
from typing import Any

import torch

from refnet.bridges.formulas import Formula, program_of, run
from refnet.bridges.pipeline import Pipeline
from refnet.tracing.operations import OPERATIONS

_SPELT_OTHERWISE = {
    "equal": torch.eq,
    "power": torch.pow,
    "rint": torch.round,
    "cbrt": lambda x: torch.copysign(x.abs() ** (1 / 3), x),
    "expit": torch.sigmoid,
    "log_expit": torch.nn.functional.logsigmoid,
    "erfcx": torch.special.erfcx,
    "ndtr": lambda x: torch.erfc(-math.sqrt(0.5) * x) / 2,  # its own cancels on the left
    "to_float32": lambda x: x.float().to(x.dtype),
}
_OPERATIONS = {name: _SPELT_OTHERWISE.get(name) or getattr(torch, name) for name in OPERATIONS}


class _Activate(torch.autograd.Function):  # type: ignore[misc]
    """A `Formula`. Its derivatives are formulas too, so they can be differentiated in turn."""

    generate_vmap_rule = True

    @staticmethod
    def forward(formula: Formula, *inputs: Any) -> Any:
        dtype, device = inputs[0].dtype, inputs[0].device
        full = partial(torch.full, (), dtype=dtype, device=device)
        y = run(program_of(formula), _OPERATIONS, full, torch.finfo(dtype), *inputs)
        if any(formula.wrt):  # in a parameter: x times a subnormal slope may have no digit right
            y = torch.where(y.abs() < torch.finfo(dtype).tiny, 0, y)
        return torch.broadcast_tensors(y, *inputs)[0].clone()

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.formula = inputs[0]
        ctx.save_for_backward(*inputs[1:])
        ctx.save_for_forward(*inputs[1:])

    @staticmethod
    def backward(ctx: Any, upstream: Any) -> tuple[Any, ...]:
        inputs, needed = ctx.saved_tensors, ctx.needs_input_grad[1:]
        return None, *(
            (upstream * _derivative(ctx, i, inputs)).sum_to_size(given.shape) if needed[i] else None
            for i, given in enumerate(inputs)
        )

    @staticmethod
    def jvp(ctx: Any, _: None, *changes: Any) -> Any:
        slopes = (_derivative(ctx, i, ctx.saved_tensors) for i in range(len(changes)))
        return _SumOfProducts.apply(*chain.from_iterable(zip(changes, slopes, strict=True)))


def _derivative(ctx: Any, place: int, inputs: tuple[Any, ...]) -> Any:
    return _Activate.apply(ctx.formula.derivative(place), *inputs)


class _SumOfProducts(torch.autograd.Function):  # type: ignore[misc]
    """a·b + c·d + …

    Within a `jvp`, plain arithmetic is hidden from the levels of forward mode outside it, so that
    a second derivative would come out as 0. A function like this one is not.
    """

    generate_vmap_rule = True

    @staticmethod
    def forward(*factors: Any) -> Any:
        return sum(a * b for a, b in zip(factors[::2], factors[1::2], strict=True))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.save_for_backward(*inputs)
        ctx.save_for_forward(*inputs)

    @staticmethod
    def backward(ctx: Any, upstream: Any) -> tuple[Any, ...]:
        pairs = zip(ctx.saved_tensors, _partners(ctx.saved_tensors), strict=True)
        return tuple((upstream * partner).sum_to_size(factor.shape) for factor, partner in pairs)

    @staticmethod
    def jvp(ctx: Any, *changes: Any) -> Any:
        pairs = zip(changes, _partners(ctx.saved_tensors), strict=True)
        return _SumOfProducts.apply(*chain.from_iterable(pairs))


def _partners(factors: tuple[Any, ...]) -> list[Any]:
    """For each factor, the other one of its product."""
    return [factors[i - 1 if i % 2 else i + 1] for i in range(len(factors))]


# `torch.compile` cannot follow a function that has a `jvp`, and `torch.export` drops its backward
# pass. Both keep an operator whole. This one is composite: a compiler still sees inside, and fuses.
_library = torch.library.Library("refnet", "FRAGMENT")
_library.define("activate(str source, str narrowest, Tensor[] inputs) -> Tensor")


def _operator(source: str, narrowest: str, inputs: list[Any]) -> Any:
    return _Activate.apply(Formula(source, narrowest), *inputs)


_library.impl("activate", _operator, "CompositeImplicitAutograd")
_library.impl("activate", _operator, "FuncTorchDynamicLayerFrontMode")  # under `torch.func`


class _Torch:
    where = staticmethod(torch.where)

    def activate(self, formula: Formula, x: Any, *params: Any) -> Any:
        dtype = torch.promote_types(x.dtype, getattr(torch, formula.narrowest))
        inputs = [value.to(dtype) for value in (x, *params)]
        if torch.compiler.is_compiling():
            return torch.ops.refnet.activate(formula.source, formula.narrowest, inputs)
        return _Activate.apply(formula, *inputs)

    def cast(self, x: Any, like: Any) -> Any:
        return x.to(like.dtype)


class Module(torch.nn.Module):  # type: ignore[misc]
    """What `refnet.to_torch` returns."""

    def __init__(self, pipeline: Pipeline) -> None:
        super().__init__()
        self._pipeline = pipeline
        dtype = None if pipeline.has_own_dtype else torch.get_default_dtype()
        for key, value in pipeline.arrays.items():
            tensor = torch.tensor(value, dtype=dtype)
            if key in pipeline.trained:
                self.register_parameter(key, torch.nn.Parameter(tensor))
            else:
                self.register_buffer(key, tensor)

    def forward(self, x: Any, **params: Any) -> Any:
        """The result, in the type of x. Keywords stand in for parameters during this call."""
        x = torch.as_tensor(self._pipeline.unlabelled(x))
        if x.is_complex():
            raise ValueError(f"{self._pipeline.description} takes real numbers, not {x.dtype}")
        x = x if x.is_floating_point() else x.to(torch.get_default_dtype())
        arrays = {key: getattr(self, key) for key in self._pipeline.arrays}
        if "W0" in arrays:  # .float() and its kin change the arrays' type
            self._pipeline.check_precision(torch.finfo(arrays["W0"].dtype).eps)
        for key, value in params.items():
            arrays[key] = value if torch.is_tensor(value) else x.new_tensor(value)
        return self._pipeline(_Torch(), arrays, x)

    def extra_repr(self) -> str:
        return self._pipeline.description

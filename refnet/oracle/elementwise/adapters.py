"""`check_torch` and `check_jax`: a framework's function, with derivatives by its own autodiff.

A backward pass is given a random upstream gradient, which is then divided out again. With the
usual upstream gradient of ones, a backward pass that forgets to multiply by it would look right.
"""

import importlib
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import Activation
from refnet.oracle.calling import CHANGED_INPUT, Misbehaviour, require_callable
from refnet.oracle.elementwise.checking import DomainLike, Function, check_functions
from refnet.oracle.elementwise.probes import DEFAULT_DOMAIN, as_domain
from refnet.oracle.elementwise.quantities import parameter_quantity, single_activation
from refnet.oracle.elementwise.report import CheckReport
from refnet.oracle.formats import Format, find_format


def check_torch(
    activation: str | Activation,
    function: Callable[..., Any],
    *,
    grad2: bool = False,
    params: Iterable[str] = (),
    dtype: Any = "float64",
    domain: DomainLike = DEFAULT_DOMAIN,
    device: Any = "cpu",
) -> CheckReport:
    """Judge a PyTorch function's value and backward pass, and with `grad2` its double backward.

    Each parameter named in `params` is passed by keyword, as a tensor shaped like x, and the
    derivative in it is judged too.
    """
    adapter = TorchAdapter(function, find_format(dtype), device)
    return adapter.check(single_activation(activation), grad2, params, domain)


def check_jax(
    activation: str | Activation,
    function: Callable[..., Any],
    *,
    grad2: bool = False,
    params: Iterable[str] = (),
    dtype: Any = "float64",
    domain: DomainLike = DEFAULT_DOMAIN,
) -> CheckReport:
    """As `check_torch`, for a JAX function. 64-bit mode is on for the length of a float64 check."""
    adapter = JaxAdapter(function, find_format(dtype))
    return adapter.check(single_activation(activation), grad2, params, domain)


class Adapter:
    """Turns a framework's function into NumPy functions for its value and derivatives."""

    def __init__(self, function: Callable[..., Any], form: Format) -> None:
        require_callable(function, "function")
        self.function, self.form = function, form

    def run(self, inputs: dict[str, Array], wrt: tuple[str, ...], upstream: Array) -> Array:
        """Differentiate in each of `wrt` in turn, the last time against `upstream`."""
        raise NotImplementedError

    def check(
        self, f: Activation, grad2: bool, params: Iterable[str], domain: DomainLike
    ) -> CheckReport:
        names = [params] if isinstance(params, str) else list(params)
        functions = self.functions(f, grad2, names)
        return check_functions(f, functions, self.form, as_domain(domain))

    def functions(self, f: Activation, grad2: bool, params: list[str]) -> dict[str, Function]:
        wanted: dict[str, tuple[str, ...]] = {"value": (), "grad": ("x",)}
        wanted |= {"grad2": ("x", "x")} if grad2 else {}
        wanted |= {parameter_quantity(f, name): (name,) for name in params}
        settings = {name: f.params[name] for name in params}
        return {name: partial(self._evaluate, settings, wrt) for name, wrt in wanted.items()}

    def _evaluate(self, settings: dict[str, float], wrt: tuple[str, ...], x: Array) -> Array:
        inputs = {"x": x, **{name: np.full(x.shape, value) for name, value in settings.items()}}
        ones = np.ones(x.shape)
        if not wrt:
            return self.run(inputs, wrt, ones).astype(self.form.storage)
        rng = np.random.default_rng(0)
        # In 16 bits the product with it would cost a digit that can be ill spared, unless exact.
        size = rng.integers(1, 3, x.shape) if self.form.is_short else rng.uniform(1, 2, x.shape)
        upstream = self.form.round(size * rng.choice([-1, 1], x.shape))
        result = self.run(inputs, wrt, upstream) / upstream
        if not np.isfinite(result).all():  # an overflow must not be the upstream gradient's doing
            result = np.where(np.isfinite(result), result, self.run(inputs, wrt, ones))
        rounded: Array = result.astype(self.form.storage)
        return rounded


class TorchAdapter(Adapter):
    def __init__(self, function: Callable[..., Any], form: Format, device: Any = "cpu") -> None:
        super().__init__(function, form)
        self.torch = _framework("torch")
        try:
            self.device = self.torch.empty(0, device=device).device
        except (RuntimeError, AssertionError, TypeError, ImportError) as error:
            raise ValueError(f"PyTorch cannot use the device {device!r}: {error}") from None

    def run(self, inputs: dict[str, Array], wrt: tuple[str, ...], upstream: Array) -> Array:
        torch = self.torch
        tensor = partial(torch.tensor, dtype=getattr(torch, self.form.name), device=self.device)
        with torch.enable_grad():
            leaves = {name: tensor(array, requires_grad=True) for name, array in inputs.items()}
            # A copy is no leaf, so PyTorch lets an in-place function run and be caught at it.
            x, *params = (leaf.clone() for leaf in leaves.values())
            y = self.function(x, **dict(zip(list(leaves)[1:], params, strict=True)))
            _require_like(y, x, torch.Tensor)
            if wrt and not y.requires_grad:
                raise Misbehaviour("returned a tensor that autograd cannot differentiate")
            for i, name in enumerate(wrt, 1):
                weights = tensor(upstream) if i == len(wrt) else torch.ones_like(y)
                if not y.requires_grad:  # a slope that is constant
                    y = torch.zeros_like(y)
                    break
                options = {"create_graph": i < len(wrt), "materialize_grads": True}
                (y,) = torch.autograd.grad(y, leaves[name], weights.to(y.dtype), **options)
        if not torch.equal(x.nan_to_num(), leaves["x"].nan_to_num()):
            raise Misbehaviour(CHANGED_INPUT)
        return np.asarray(y.detach().cpu().double().numpy())


class JaxAdapter(Adapter):
    def __init__(self, function: Callable[..., Any], form: Format) -> None:
        super().__init__(function, form)
        self.jax = _framework("jax")

    def run(self, inputs: dict[str, Array], wrt: tuple[str, ...], upstream: Array) -> Array:
        jax = self.jax

        def value(arrays: dict[str, Any]) -> Any:
            y = self.function(arrays["x"], **{k: v for k, v in arrays.items() if k != "x"})
            _require_like(y, arrays["x"], jax.Array)
            return y

        def pull_back(inner: Any, name: str, weights: Array, arrays: dict[str, Any]) -> Any:
            y, backward = jax.vjp(lambda one: inner({**arrays, name: one}), arrays[name])
            return backward(jax.numpy.asarray(weights, y.dtype))[0]

        function: Any = value
        for i, name in enumerate(wrt, 1):
            weights = upstream if i == len(wrt) else np.ones_like(upstream)
            function = partial(pull_back, function, name, weights)
        with jax.enable_x64(self.form.name == "float64"):
            dtype = getattr(jax.numpy, self.form.name)
            arrays = {name: jax.numpy.asarray(x.astype(dtype)) for name, x in inputs.items()}
            return np.asarray(function(arrays)).astype(float)


def _require_like(result: Any, x: Any, array_type: type) -> None:
    shape = tuple(getattr(result, "shape", ()))
    if not isinstance(result, array_type):
        raise Misbehaviour(f"returned {type(result).__name__}, not the framework's array")
    if shape != tuple(x.shape):
        raise Misbehaviour(f"returned shape {shape}, not {tuple(x.shape)}")


def _framework(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise ValueError(f"this check needs {name}, which cannot be imported: {error}") from None

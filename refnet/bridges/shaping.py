"""The shaped start, for a multilayer perceptron that was built in PyTorch."""

import copy
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from refnet._support.arrays import Array, Seed
from refnet._support.notices import notice
from refnet.activations import Activation
from refnet.approximation.shaping import BETAS, shaped_layers, shaping

Sequential = TypeVar("Sequential")


def shape_torch(sequential: Sequential, *, seed: Seed = None) -> Sequential:
    """Set the weights and biases of a PyTorch MLP in place, as `mlp(..., init="shaped")` does.

    Whatever stands between two `Linear` layers is taken for an activation. It may be any module
    that acts on each unit alone, your own too, and may differ from layer to layer. What comes
    before the first `Linear` or after the last is left alone. The model is returned.

    Args:
        sequential: a `torch.nn.Sequential`, which may hold others.
        seed: for the weights; by default one is drawn from PyTorch's generator.

    >>> from torch import nn, randn
    >>> blocks = [nn.Sequential(nn.Linear(32, 32), nn.Sigmoid()) for _ in range(30)]
    >>> model = shape_torch(nn.Sequential(*blocks, nn.Linear(32, 32)), seed=0)
    >>> round(model(randn(500, 32)).std(dim=0).mean().item())
    1
    """
    import torch

    if not isinstance(sequential, torch.nn.Sequential):
        raise ValueError(f"expected a torch.nn.Sequential, not {type(sequential).__name__}")
    modules = _flattened(sequential)
    places = [i for i, module in enumerate(modules) if isinstance(module, torch.nn.Linear)]
    linears = [modules[i] for i in places]
    _check_layers(modules, linears)
    sizes = [linears[0].in_features, *(linear.out_features for linear in linears)]

    hidden, known = [], {}
    for (i, j), units in zip(pairwise(places), sizes[1:-1], strict=True):
        f = _Between(torch.nn.Sequential(*modules[i + 1 : j]), units)
        values = f(BETAS[:, None]).tobytes()  # equal activations need only one search
        if values not in known:
            known[values] = shaping(f, len(linears) - 1)
        hidden.append(known[values])

    rng = np.random.default_rng(int(torch.randint(2**62, ())) if seed is None else seed)
    with torch.no_grad():
        for linear, (weights, bias) in zip(linears, shaped_layers(sizes, hidden, rng), strict=True):
            linear.weight.copy_(torch.from_numpy(weights.T))
            linear.bias.copy_(torch.from_numpy(bias))
    return sequential


def _flattened(module: Any) -> list[Any]:
    import torch

    if type(module).forward is not torch.nn.Sequential.forward:
        return [module]
    return [inner for child in module for inner in _flattened(child)]


def _check_layers(modules: list[Any], linears: list[Any]) -> None:
    import torch

    for module in modules:
        if module not in linears and any(isinstance(m, torch.nn.Linear) for m in module.modules()):
            raise ValueError(f"{type(module).__name__} holds a Linear layer, but is no Sequential")
    if not linears:
        raise ValueError("the model has no Linear layer to shape")
    for number, linear in enumerate(linears, 1):
        if linear.bias is None:
            raise ValueError(f"Linear layer {number} has no bias, and a shaped start needs one")
        if type(linear.weight) is not torch.nn.Parameter:
            raise ValueError(f"the weights of Linear layer {number} are lazy or parametrized")
    if len({id(linear.weight) for linear in linears}) < len(linears):
        raise ValueError("two Linear layers share their weights, so they cannot both be set")
    for number, (before, after) in enumerate(pairwise(linears), 1):
        if before.out_features != after.in_features:
            raise ValueError(
                f"Linear layer {number} has {before.out_features} outputs, "
                f"but the next takes {after.in_features} inputs"
            )


class _Between(Activation):
    """The modules between two `Linear` layers, run in float64 and differentiated by PyTorch."""

    def __init__(self, modules: Any, units: int) -> None:
        import torch

        self.name = " then ".join(type(module).__name__ for module in modules) or "Identity"
        self.module = copy.deepcopy(modules).to("cpu", torch.float64).train()
        self.units, self.is_uniform = units, False
        x = np.random.default_rng(0).normal(size=(8, units))
        changed = np.indices(x.shape).sum(axis=0) % 2 == 0  # every other entry, as on a chessboard
        with torch.random.fork_rng(devices=[]):
            before, after = (self._with_seed(0, v) for v in (x, x + changed))
            is_random = not np.array_equal(before, self._with_seed(1, x), equal_nan=True)
        if not np.allclose(before[~changed], after[~changed], 1e-9, 0, equal_nan=True):
            raise ValueError(f"cannot shape {self.name}: it does not act on each unit alone")
        if is_random:
            notice("shape_torch takes no account of dropout, whose noise adds up over many layers")
        self.module.eval()
        values = self.value(BETAS[:, None])
        self.is_uniform = np.allclose(values, values[:, :1], 1e-12, 0, equal_nan=True)

    def value(self, x: Array) -> Array:
        return self._run(x, derivative=False)

    def slope(self, x: Array) -> Array:
        return self._run(x, derivative=True)

    def __call__(self, x: ArrayLike) -> Array:
        return self.value(np.asarray(x))

    def grad(self, x: ArrayLike, wrt: str = "x") -> Array:
        return self.slope(np.asarray(x))

    def _with_seed(self, seed: int, x: Array) -> Array:
        import torch

        torch.default_generator.manual_seed(seed)
        return self.value(x)

    def _run(self, x: Array, derivative: bool) -> Array:
        """The module takes rows as wide as its layer. If all units are alike, x can fill them."""
        import torch

        if not self.is_uniform:
            x = np.broadcast_to(x, (*x.shape[:-1], self.units))
        with torch.enable_grad():
            rows = np.resize(x, (-(-x.size // self.units), self.units))
            inputs = torch.tensor(rows, dtype=torch.float64, requires_grad=True)
            result = self.module(inputs.clone())  # the module may work in place
            if derivative and result.requires_grad:
                (result,) = torch.autograd.grad(result.sum(), inputs)
            elif derivative:
                result = torch.zeros_like(result)
        return np.asarray(result.detach().numpy().ravel()[: x.size].reshape(x.shape))

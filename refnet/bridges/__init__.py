"""Activations, networks and models in PyTorch and JAX, run from the formulas that NumPy runs.

`formulas` traces an activation, `pipeline` lays out the layers, and a file for each framework
supplies its operations and hands it the derivatives.
"""

import importlib
from collections.abc import Iterable
from typing import Any

from refnet.bridges.pipeline import Thing, pipeline_of


def to_torch(thing: Thing, *, train: Iterable[str] = ()) -> Any:
    """A `torch.nn.Module` that computes `thing`, with refnet's hand-written gradients.

    It holds copies of the arrays, under their refnet names: those that are trained as
    `nn.Parameter`s, and the others as buffers. An activation's have PyTorch's default dtype, and
    a network's keep their own.

    Args:
        thing: an activation, its name, a `Network`, a `Model` or a `Solution`. A model takes
            `model.features(rows)` and gives `model.outputs(rows)`. A solution takes a column for
            each variable.
        train: parameters of an activation to train, beside those such as θ that always are.

    >>> import torch
    >>> x = torch.tensor(20.0, requires_grad=True)
    >>> to_torch("tanh")(x).backward()
    >>> x.grad  # torch.tanh gives 0
    tensor(1.6993e-17)
    """
    return _bridge("torch").Module(pipeline_of(thing, train))


def to_jax(thing: Thing, *, train: Iterable[str] = ()) -> Any:
    """A JAX function that computes `thing`, with refnet's hand-written gradients.

    `function(x)` uses the present values. `function.params` is a dict of those that are trained,
    and `function(x, **params)` uses others, so `jax.grad` can train them.

    Args:
        thing, train: as for `to_torch`.

    >>> jax = __import__("pytest").importorskip("jax")
    >>> prelu = to_jax("prelu")
    >>> jax.grad(lambda params: prelu(-3.0, **params))(prelu.params)["negative_slope"].item()
    -3.0
    """
    return _bridge("jax").Function(pipeline_of(thing, train))


def _bridge(framework: str) -> Any:
    try:
        importlib.import_module(framework)
    except ImportError as error:
        raise ImportError(
            f"to_{framework} needs {framework}: install refnet with its `{framework}` extra, "
            f"refnet[{framework}]"
        ) from error
    return importlib.import_module(f"refnet.bridges.in_{framework}")

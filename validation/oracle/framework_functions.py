"""The activations that PyTorch and JAX provide, and the faults that are known in them."""

import functools

import numpy as np

import refnet
from refnet.oracle.verdicts import VERDICTS

NAMES = ("relu", "elu", "gelu", "silu", "mish", "softplus", "tanh", "sigmoid")
DTYPES = ("float64", "float32", "float16", "bfloat16")

# framework, activation, quantity, x: all in float64
KNOWN_FAULTS = [
    ("PyTorch", "tanh", "grad", 20),
    ("JAX", "tanh", "grad", 20),
    ("JAX", "elu", "grad", -40),
    ("PyTorch", "gelu", "value", -10),
    ("PyTorch", "softplus", "value", 25),
]


@functools.cache
def check_builtin(framework, name, dtype, **options):
    if framework == "PyTorch":
        import torch

        return refnet.check_torch(name, getattr(torch.nn.functional, name), dtype=dtype, **options)
    import jax

    function = getattr(jax.nn, name)
    if name == "gelu":  # JAX's default is the tanh approximation
        function = functools.partial(function, approximate=False)
    return refnet.check_jax(name, function, dtype=dtype, **options)


def at_probe(framework, name, quantity, x):
    """The framework's result at one of the probes of a full check, and its verdict there."""
    finding = check_builtin(framework, name, "float64").findings[quantity]
    (i,) = np.flatnonzero(finding.x == x)
    return finding.got[i], VERDICTS[finding.grades[i]]

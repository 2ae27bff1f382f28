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


IN_BOTH = (*NAMES, "leaky-relu", "selu", "celu", "gelu-tanh", "logsigmoid", "softsign", "relu6")
IN_BOTH += ("hardswish", "hardtanh", "hardsigmoid")
CATALOGUE = {
    "PyTorch": (*IN_BOTH, "prelu", "tanhshrink", "softshrink", "hardshrink"),
    "JAX": (*IN_BOTH, "squareplus", "sparse-plus"),
}

# All that is rightly called wrong among their values and slopes, and a part of the report.
TRULY_WRONG = {
    ("PyTorch", "softplus", "float64"): "stands in for the function from |x| = 20",
    ("PyTorch", "hardsigmoid", "float64"): "a constant factor of 1 + 3e-08",  # a float32 1/6
    ("JAX", "gelu-tanh", "float16"): "got nan",
    ("JAX", "squareplus", "float16"): "got inf",
    ("JAX", "softsign", "float16"): "got 0.0039",  # for 1.5e-5, once (1 + |x|)² overflows
}


@functools.cache
def check_builtin(framework, name, dtype, **options):
    if framework == "PyTorch":
        import torch.nn.functional as library

        checker = refnet.check_torch
        special = {
            "gelu-tanh": functools.partial(library.gelu, approximate="tanh"),
            "prelu": lambda x: library.prelu(x, x.new_tensor([0.25])),
        }
    else:
        import jax.nn as library

        checker = refnet.check_jax
        special = {
            "gelu": functools.partial(library.gelu, approximate=False),
            "gelu-tanh": library.gelu,
        }
    spelled = {one.replace("_", ""): one for one in dir(library) if one[0] != "_" != one[-1]}
    function = special.get(name) or getattr(library, spelled[name.replace("-", "")])
    return checker(name, function, dtype=dtype, **options)


def at_probe(framework, name, quantity, x):
    """The framework's result at one of the probes of a full check, and its verdict there."""
    finding = check_builtin(framework, name, "float64").findings[quantity]
    (i,) = np.flatnonzero(finding.x == x)
    return finding.got[i], VERDICTS[finding.grades[i]]

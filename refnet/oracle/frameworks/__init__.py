"""One forward and one backward pass of a function in NumPy, PyTorch or JAX.

The checkers hold all numbers in NumPy. A `Framework` makes fresh arrays of its own from them for
each call, reads the results back, and sees whether the function wrote to what it was handed.
"""

import sys

from refnet.oracle.frameworks.base import NO_GRADIENT, ByHand, Framework, require
from refnet.oracle.frameworks.calls import Call, Function, Results, Tensor
from refnet.oracle.frameworks.in_jax import Jax
from refnet.oracle.frameworks.in_numpy import NumPy
from refnet.oracle.frameworks.in_torch import Torch
from refnet.oracle.frameworks.modules import Stateful

__all__ = [
    "FRAMEWORKS",
    "NO_GRADIENT",
    "ByHand",
    "Call",
    "Framework",
    "Function",
    "Jax",
    "NumPy",
    "Results",
    "Stateful",
    "Tensor",
    "Torch",
    "frameworks_in_use",
    "require",
]

FRAMEWORKS: dict[str, type[Framework]] = {"torch": Torch, "jax": Jax, "numpy": NumPy}


def frameworks_in_use() -> list[Framework]:
    """Those that the program has imported: no other can have made its arrays."""
    return [framework() for module, framework in FRAMEWORKS.items() if sys.modules.get(module)]

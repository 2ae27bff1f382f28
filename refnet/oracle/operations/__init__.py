"""The operations that people fuse, each with its backward pass written by hand in NumPy.

Each returns `(y, backward)`. Given the upstream gradient ∂L/∂y, `backward` returns ∂L/∂a for each
array argument a in order, with None for one that has no gradient. Arguments are named and ordered
as in `torch.nn.functional`.
"""

from refnet.oracle.operations.attending import attention
from refnet.oracle.operations.gates import gated, glu, softcap
from refnet.oracle.operations.norms import layernorm, rmsnorm
from refnet.oracle.operations.probabilities import cross_entropy, log_softmax, softmax

__all__ = [
    "attention",
    "cross_entropy",
    "gated",
    "glu",
    "layernorm",
    "log_softmax",
    "rmsnorm",
    "softcap",
    "softmax",
]

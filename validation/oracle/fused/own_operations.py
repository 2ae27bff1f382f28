"""PyTorch's and JAX's own operations, each with a name for it and the shapes of its arguments."""

from functools import partial

import numpy as np

LABELS = np.array([3, 0, 49, 7, 7, 21, 30, 1])
HEADS = (2, 4, 12, 16)


def of_torch():
    import torch.nn.functional as F

    attention = F.scaled_dot_product_attention
    return {
        "silu(a) * b": (lambda a, b: F.silu(a) * b, "swiglu", [(6, 70), (6, 70)]),
        "gelu(a) * b": (lambda a, b: F.gelu(a) * b, "geglu", [(6, 70), (6, 70)]),
        "tanh gelu": (lambda a, b: F.gelu(a, approximate="tanh") * b, "geglu-tanh", [(6, 70)] * 2),
        "relu(a) * b": (lambda a, b: F.relu(a) * b, "reglu", [(6, 70), (6, 70)]),
        "glu": (F.glu, "glu", [(6, 70)]),
        "soft cap": (lambda x, cap: cap * (x / cap).tanh(), "softcap", [(6, 70), 30.0]),
        "softmax": (F.softmax, "softmax", [(6, 70), -1]),
        "log_softmax": (F.log_softmax, "log-softmax", [(6, 70), -1]),
        "cross_entropy": (F.cross_entropy, "cross-entropy", [(8, 50), LABELS]),
        "rms_norm": (F.rms_norm, "rmsnorm", [(4, 5, 96), [96], (96,)]),
        "layer_norm": (F.layer_norm, "layernorm", [(4, 5, 96), [96], (96,), (96,)]),
        "attention": (attention, "attention", [HEADS] * 3),
        "causal attention": (attention, "attention", [*[HEADS] * 3, None, 0.0, True]),
    }


def of_jax():
    import jax.numpy as jnp
    import optax
    from jax import nn

    loss = optax.softmax_cross_entropy_with_integer_labels
    return {
        "silu(a) * b": (lambda a, b: nn.silu(a) * b, "swiglu", [(6, 70), (6, 70)]),
        "gelu(a) * b": (lambda a, b: nn.gelu(a, False) * b, "geglu", [(6, 70), (6, 70)]),
        "tanh gelu": (lambda a, b: nn.gelu(a) * b, "geglu-tanh", [(6, 70), (6, 70)]),
        "glu": (nn.glu, "glu", [(6, 70)]),
        "soft cap": (lambda x, cap: cap * jnp.tanh(x / cap), "softcap", [(6, 70), 30.0]),
        "softmax": (nn.softmax, "softmax", [(6, 70)]),
        "log_softmax": (nn.log_softmax, "log-softmax", [(6, 70)]),
        "optax's cross-entropy": (loss, "cross-entropy", [(8, 50), LABELS]),
        "standardize": (nn.standardize, "layernorm", [(6, 70)]),
        "causal attention": (
            partial(nn.dot_product_attention, is_causal=True),
            "attention",
            [HEADS] * 3,
        ),
    }


def arguments(kinds, convert, seed=0):
    """Normal numbers for each shape, which is a tuple. `convert` makes a framework's array."""
    rng = np.random.default_rng(seed)
    values = [rng.normal(size=kind) if isinstance(kind, tuple) else kind for kind in kinds]
    return [convert(one) if isinstance(one, np.ndarray) else one for one in values]

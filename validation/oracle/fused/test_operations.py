"""The hand-written passes of `refnet.nn`, against the frameworks' autodiff."""

from functools import partial

import numpy as np
import pytest

from refnet.nn.attention import attention
from refnet.nn.gates import gated, glu, softcap
from refnet.nn.norms import layernorm, rmsnorm
from refnet.nn.softmax import cross_entropy, log_softmax, softmax

torch = pytest.importorskip("torch")
F = torch.nn.functional
sdpa = F.scaled_dot_product_attention

RNG = np.random.default_rng(0)
X, OTHER = RNG.normal(size=(2, 3, 4, 6))
W, BIAS = RNG.normal(size=(2, 6))
LABELS, SHARES = np.array([5, -100, 0, 2]), RNG.dirichlet(np.ones(6), 4)
Q, K, V = RNG.normal(size=(3, 2, 4, 5, 8))
SEEN = np.tri(5, k=-1, dtype=bool)  # the first query sees nothing


def capped_attention(q, k, v):
    return torch.softmax(2 * torch.tanh(q @ k.mT / 8**0.5 / 2), -1) @ v


def alike(ours, theirs, *args, **options):
    return partial(ours, **options), partial(theirs, **options), args


PAIRS = {
    "swiglu": (partial(gated, gate="silu"), lambda a, b: F.silu(a) * b, (X, OTHER)),
    "geglu, broadcast": (partial(gated, gate="gelu"), lambda a, b: F.gelu(a) * b, (X, W)),
    "halves": (partial(gated, gate="relu"), lambda x: x[..., :3].relu() * x[..., 3:], (X,)),
    "glu": alike(glu, F.glu, X, dim=1),
    "softcap": (softcap, lambda x, cap: cap * torch.tanh(x / cap), (X, 2.0)),
    "softmax": alike(softmax, F.softmax, 100 * X, dim=1),
    "log-softmax": alike(log_softmax, F.log_softmax, X, dim=0),
    **{
        f"cross-entropy, {reduction}": alike(
            partial(cross_entropy, weight=W**2),
            partial(F.cross_entropy, weight=torch.tensor(W**2)),
            *(X[0], LABELS),
            reduction=reduction,
            label_smoothing=0.2,
        )
        for reduction in ("mean", "sum", "none")
    },
    "soft targets": alike(cross_entropy, F.cross_entropy, X[0], SHARES, label_smoothing=0.1),
    "classes second": alike(cross_entropy, F.cross_entropy, X, RNG.integers(4, size=(3, 6))),
    "rmsnorm": alike(rmsnorm, F.rms_norm, X, (6,), W, eps=0.1),
    "layernorm": alike(layernorm, F.layer_norm, X, (6,), W, BIAS),
    "layernorm of two axes": alike(layernorm, F.layer_norm, X, (4, 6), OTHER[0]),
    "causal": alike(attention, sdpa, Q[:, :, :3], K, V, is_causal=True, scale=0.7),
    "masked": alike(attention, sdpa, Q, K, V, SEEN),
    "biased": alike(attention, sdpa, Q, K, V, RNG.normal(size=(5, 5))),
    "grouped": (attention, partial(sdpa, enable_gqa=True), (Q, K[:, :2], V[:, :2])),
    "capped": (partial(attention, softcap=2.0), capped_attention, (Q, K, V)),
}


@pytest.mark.parametrize("name", PAIRS)
def test_against_pytorch(name):
    ours, theirs, args = PAIRS[name]
    given = [torch.tensor(a) if isinstance(a, np.ndarray) else a for a in args]
    leaves = [a.requires_grad_() for a in given if torch.is_tensor(a) and a.is_floating_point()]
    (y, backward), expected = ours(*args), theirs(*given)
    dy = np.random.default_rng(1).normal(size=expected.shape)
    gradients = [one for one in backward(dy) if one is not None]
    wanted = [expected.detach(), *torch.autograd.grad(expected, leaves, torch.tensor(dy))]
    for got, want in zip([y, *gradients], wanted, strict=True):
        np.testing.assert_allclose(got, want.numpy(), rtol=1e-12, atol=1e-13, strict=True)


def test_a_window_and_the_other_layout_against_jax():
    jax = pytest.importorskip("jax")
    args = np.float32(Q), np.float32(K[:, :, :1]), np.float32(V[:, :, :1])
    y, backward = attention(*args, window=(1, 2), layout="bshd")
    theirs = jax.jit(partial(jax.nn.dot_product_attention, local_window_size=(1, 2)))
    expected, pull_back = jax.vjp(theirs, *args)
    dy = np.float32(V)
    for got, want in zip([y, *backward(dy)[:3]], [expected, *pull_back(dy)], strict=True):
        np.testing.assert_allclose(got, want, atol=1e-5)  # JAX's softmax there is in float32

"""Scaled dot-product attention."""

import numpy as np

from refnet._support.arrays import Array, choice
from refnet.nn import gates
from refnet.nn.passes import Passes, summed_like
from refnet.nn.softmax import softmax


def attention(
    q: Array,
    k: Array,
    v: Array,
    attn_mask: Array | None = None,
    is_causal: bool = False,
    scale: float | None = None,
    softcap: float | None = None,
    window: tuple[int, int] | None = None,
    layout: str = "bhsd",
) -> Passes:
    """y = P v, where P = softmax(S) and S = scale · q kᵀ + mask.

    Backwards, ∂v = Pᵀ ∂y and ∂P = ∂y vᵀ; softmax turns ∂P into ∂S; and then ∂q = scale · ∂S k and
    ∂k = scale · ∂Sᵀ q. A query that may see no key gives 0.

    Args:
        q: the queries, (..., heads, positions, features).
        k: the keys. With fewer heads than q, each serves a group of neighbouring heads.
        v: the values, one for each key.
        attn_mask: True where a query may see a key, or numbers to add to S.
        is_causal: whether query i sees only the keys up to i.
        scale: by default 1/√features.
        softcap: a soft cap on S, before the mask.
        window: how many keys a query sees before and after its own place; -1 for all.
        layout: "bshd" if positions come before heads, as in JAX and flash-attention.

    >>> attention(np.zeros((2, 1)), np.zeros((2, 1)), np.array([[2.0], [4.0]]), is_causal=True)[0]
    array([[2.],
           [3.]])
    """

    def heads_first(x: Array) -> Array:
        return x.swapaxes(-3, -2) if choice(layout, ("bhsd", "bshd"), "layout") == "bshd" else x

    q, (k, gather_k), (v, gather_v) = (
        heads_first(q),
        *(_for_each_head(heads_first(x), heads_first(q)) for x in (k, v)),
    )
    scale = q.shape[-1] ** -0.5 if scale is None else scale
    scores = scale * q @ k.mT
    scores, through_cap = gates.softcap(scores, softcap) if softcap else (scores, lambda d: (d,))
    bias = _bias(attn_mask, is_causal, window, *scores.shape[-2:])
    is_blind = np.isneginf(bias).all(-1, keepdims=True)
    p, through_softmax = softmax(scores + np.where(is_blind, 0, bias))

    def backward(dy: Array) -> tuple[Array | None, ...]:
        dy = heads_first(dy) * ~is_blind
        (d_scores,) = through_softmax(dy @ v.mT)
        d_product = scale * through_cap(d_scores)[0]
        (dk,), (dv,) = gather_k(d_product.mT @ q), gather_v(p.mT @ dy)
        return *map(heads_first, (d_product @ k, dk, dv)), summed_like(attn_mask, d_scores)

    return heads_first(p @ v * ~is_blind), backward


def _for_each_head(x: Array, q: Array) -> Passes:
    """Keys or values, repeated for each head of q in their group."""
    if x.ndim < 3:
        return x, lambda d: (summed_like(x, d),)
    heads, group = x.shape[-3], q.shape[-3] // x.shape[-3]

    def backward(d: Array) -> tuple[Array | None]:
        return (summed_like(x, d.reshape(*d.shape[:-3], heads, group, *d.shape[-2:]).sum(-3)),)

    return np.repeat(x, group, -3), backward


def _bias(
    mask: Array | None, is_causal: bool, window: tuple[int, int] | None, queries: int, keys: int
) -> Array:
    """All that is added to the scores: −∞ where a query may not see a key."""
    ahead = np.arange(keys) - np.arange(queries)[:, None]
    before, after = (np.inf if reach < 0 else reach for reach in window or (-1, -1))
    seen = (-before <= ahead) & (ahead <= (0 if is_causal else after))
    if mask is not None and mask.dtype.kind == "f":
        return np.where(seen, mask, -np.inf)
    return np.where(seen if mask is None else seen & (mask != 0), 0.0, -np.inf)

"""RMSNorm, and LayerNorm, which is RMSNorm of x less its mean."""

import numpy as np

from refnet._support.arrays import Array
from refnet.nn.passes import Passes, summed_like

Shape = tuple[int, ...]


def rmsnorm(
    x: Array,
    normalized_shape: Shape | None = None,
    weight: Array | None = None,
    eps: float = 1e-6,
    offset: float = 0.0,
) -> Passes:
    """y = n · w, where n = x / r and r = √(mean(x²) + ε).

    Each x moves its own n, and through r all the others: with g = ∂y · w,
    ∂x = (g − n · mean(g · n)) / r. And ∂w = Σ ∂y · n over the rows.

    Args:
        x: the rows.
        normalized_shape: that of the last axes, over which the mean runs. By default the last one.
        weight: w.
        eps: ε.
        offset: added to w. Gemma has 1.

    >>> rmsnorm(np.array([1.0, 7.0]), eps=0.0)[0]
    array([0.2, 1.4])
    """
    axes = _last_axes(normalized_shape)
    r = np.sqrt(np.mean(x**2, axes, keepdims=True) + eps)
    n, w = x / r, 1.0 if weight is None else weight + offset

    def backward(dy: Array) -> tuple[Array, Array | None]:
        g = dy * w
        return (g - n * np.mean(g * n, axes, keepdims=True)) / r, summed_like(weight, dy * n)

    return n * w, backward


def layernorm(
    x: Array,
    normalized_shape: Shape | None = None,
    weight: Array | None = None,
    bias: Array | None = None,
    eps: float = 1e-5,
) -> Passes:
    """y = rmsnorm(x − mean x) + b. Taking away the mean is its own backward pass.

    Args:
        x: the rows.
        normalized_shape: as in `rmsnorm`.
        weight: the factor on each normalised entry.
        bias: b.
        eps: added to the variance.

    >>> layernorm(np.array([1.0, 7.0]), eps=0.0)[0]
    array([-1.,  1.])
    """
    axes = _last_axes(normalized_shape)

    def centred(values: Array) -> Array:
        return values - values.mean(axes, keepdims=True)

    y, through_rmsnorm = rmsnorm(centred(x), normalized_shape, weight, eps)

    def backward(dy: Array) -> tuple[Array, Array | None, Array | None]:
        d_centred, d_weight = through_rmsnorm(dy)
        return centred(d_centred), d_weight, summed_like(bias, dy)

    return y if bias is None else y + bias, backward


def _last_axes(shape: Shape | None) -> Shape:
    return (-1,) if shape is None else tuple(range(-np.size(shape), 0))

"""The series of the nAI paper: a function rebuilt from its samples, with one bell at each."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from refnet._support.arrays import Array
from refnet.activations import Activation, activation


def quadrature_series(
    f: Callable[[Array], ArrayLike],
    x: ArrayLike,
    bell: Activation | str,
    nodes: ArrayLike,
    weights: ArrayLike,
    *,
    normalized: bool = False,
) -> Array:
    """Evaluate Σᵢ qᵢ B(x − yᵢ) f(yᵢ), equation (2.2), with nodes yᵢ and weights qᵢ.

    The sum is a quadrature of the convolution ∫ B(x − y) f(y) dy, which tends to f(x) as the
    bell B narrows. But the nodes must resolve the bell: if θ shrinks as fast as their spacing,
    the computed mass Σᵢ qᵢ B(x − yᵢ) keeps rippling around 1, and the series around f. At the
    ends of the interval half of that mass is missing altogether.

    `normalized` divides by the computed mass, which cures both: the result is then a weighted
    mean of the samples, exact for constants.
    """
    x, nodes, weights = (np.asarray(values, dtype=float) for values in (x, nodes, weights))
    if nodes.ndim != 1 or nodes.size == 0 or weights.shape != nodes.shape:
        raise ValueError(
            "nodes and weights must be 1-D, not empty and of one length; "
            f"their shapes are {nodes.shape} and {weights.shape}"
        )
    samples = np.asarray(f(nodes), dtype=float)
    if samples.shape not in ((), nodes.shape):
        raise ValueError(f"f must give one value a node, not an array of shape {samples.shape}")
    for name, values in {"x": x, "nodes": nodes, "weights": weights, "f(nodes)": samples}.items():
        if not np.isfinite(values).all():
            raise ValueError(f"{name} holds NaN or infinity")

    shares = weights * activation(bell)(x[..., np.newaxis] - nodes)
    series: Array = np.sum(shares * samples, axis=-1)
    if not normalized:
        return series

    mass = np.sum(shares, axis=-1)
    if np.any(mass <= 0):
        worst = np.argmin(mass)
        raise ValueError(
            f"cannot normalise at x = {x.flat[worst]:.4g}, where the weighted bells sum to "
            f"{mass.flat[worst]:.3g}; widen θ (theta) so that the bells cover every x"
        )
    series /= mass
    return series

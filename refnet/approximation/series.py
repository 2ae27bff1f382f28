"""The series of the nAI paper: a function rebuilt from its samples, with one bell at each."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from refnet._support.arrays import Array
from refnet.activations import Activation, activation
from refnet.approximation.products import check_memory, combine_in_blocks


def quadrature_series(
    f: Callable[[Array], ArrayLike],
    x: ArrayLike,
    bell: Activation | str | Sequence[Activation | str],
    nodes: ArrayLike,
    weights: ArrayLike,
    *,
    normalized: bool = False,
) -> Array:
    """Evaluate Σᵢ ωᵢ B(x − tᵢ) f(tᵢ), equation (2.2), with nodes tᵢ and weights ωᵢ.

    The sum is a quadrature of the convolution ∫ B(x − t) f(t) dt, which tends to f(x) as the
    bell B narrows. But the nodes must resolve the bell: if θ shrinks as fast as their spacing,
    the computed mass Σᵢ ωᵢ B(x − tᵢ) keeps rippling around 1, and the series around f. At the
    ends of the interval half of that mass is missing altogether.

    In n dimensions the nodes form a grid, and each ω and B is a product over the axes.

    Args:
        f: gives a value for each node. In n dimensions it gets them as rows, (nodes, n).
        x: where to evaluate the series. In n dimensions its last axis holds the coordinates.
        bell: B, or in n dimensions one for each axis if they differ.
        nodes, weights: a rule's two arrays. In n dimensions each is a list, an array an axis.
        normalized: divide by the computed mass, which cures both faults. The result is then a
            weighted mean of the samples, exact for constants.

    >>> nodes, weights, tent = [0, 1, 2], [1, 1, 1], activation("b-relu")
    >>> quadrature_series(np.square, [0.5, 1.5], tent, nodes, weights)
    array([0.5, 2.5])
    >>> quadrature_series(lambda p: p[:, 0] * p[:, 1], [[0.5, 2]], tent, [nodes] * 2, [weights] * 2)
    array([1.])
    """
    x, is_grid = np.asarray(x, dtype=float), _is_nested(nodes)
    axes, rules = _checked_rules(*((nodes, weights) if is_grid else ([nodes], [weights])))
    points = x if is_grid else x[..., np.newaxis]
    bells = [bell] * len(axes) if isinstance(bell, Activation | str | type) else list(bell)
    if points.shape[-1:] != (len(axes),) or len(bells) != len(axes):
        raise ValueError(
            f"the grid has {len(axes)} axes, so the last axis of x and a list of bells must be as "
            f"long; x has shape {x.shape} and there are {len(bells)} bells"
        )
    samples = _samples(f, axes, is_grid)
    for name, values in {"x": x, "f(nodes)": samples}.items():
        if not np.isfinite(values).all():
            raise ValueError(f"{name} holds NaN or infinity")

    rows = points.reshape(-1, len(axes))
    shares = [rules[k] * activation(b)(rows[:, [k]] - axes[k]) for k, b in enumerate(bells)]
    series = combine_in_blocks(np.hstack(shares), samples)[:, 0]
    if normalized:
        masses = np.array([share.sum(axis=1) for share in shares])
        if np.any(masses <= 0):
            worst = ", ".join(f"{value:.4g}" for value in rows[masses.min(axis=0).argmin()])
            raise ValueError(
                f"cannot normalise at x = {worst}, where the weighted bells sum to "
                f"{masses.min():.3g}; widen θ (theta) so that the bells cover every x"
            )
        series /= masses.prod(axis=0)
    return series.reshape(points.shape[:-1])[()]


def _is_nested(nodes: Any) -> bool:
    return np.iterable(nodes) and any(np.ndim(axis) for axis in nodes)


def _checked_rules(nodes: Any, weights: Any) -> tuple[list[Array], list[Array]]:
    axes, rules = ([np.asarray(a, dtype=float) for a in given] for given in (nodes, weights))
    shapes, others = [axis.shape for axis in axes], [rule.shape for rule in rules]
    if shapes != others or any(axis.ndim != 1 or axis.size == 0 for axis in axes):
        raise ValueError(
            "nodes and weights must be 1-D, not empty and of one length on each axis; "
            f"their shapes are {shapes} and {others}"
        )
    for name, arrays in {"nodes": axes, "weights": rules}.items():
        if not np.isfinite(np.concatenate(arrays)).all():
            raise ValueError(f"{name} holds NaN or infinity")
    return axes, rules


def _samples(f: Callable[[Array], ArrayLike], axes: list[Array], is_grid: bool) -> Array:
    """f at every node, shaped like the grid."""
    shape = [len(axis) for axis in axes]
    count = math.prod(shape)
    check_memory(shape, count * (len(axes) + 1), "its table of samples")
    rows = np.stack(np.meshgrid(*axes, indexing="ij", copy=False), axis=-1).reshape(count, -1)
    samples = np.asarray(f(rows if is_grid else axes[0]), dtype=float)
    if samples.shape not in ((), (count,)):
        raise ValueError(f"f must give one value a node, not an array of shape {samples.shape}")
    return np.broadcast_to(samples, count).reshape(shape)

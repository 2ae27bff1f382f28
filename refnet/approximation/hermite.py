"""Averages over a normal distribution: nodes xᵢ and weights wᵢ with Σ wᵢ g(xᵢ) ≈ E g(X).

Gauss–Hermite quadrature is exact for polynomials, so it suits an activation that is close to one
wherever X is likely to be. ReLU is not: its kink holds 32 nodes to two digits. Nor is a bell that
is much narrower than the distribution, which the nodes may miss altogether. The cure for both is
to cut the line into pieces on which the activation *is* close to a polynomial.
"""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from refnet._support.arrays import Array
from refnet.activations import Activation
from refnet.approximation.quadrature import Rule, legendre

REACH = 12  # standard deviations; the density beyond is below 10⁻³¹
HERMITE_NODES, NODES_ON_A_PIECE = 32, 16
DEGREE, TOLERANCE = 15, 1e-7  # a rule's error is about the square of the polynomial's
MOST_HALVINGS, MOST_PIECES = 40, 256


@cache
def gauss_hermite(n: int) -> Rule:
    """The n-point rule for the standard normal distribution, exact to degree 2n − 1.

    As with Legendre's rule, the nodes are the roots of an orthogonal polynomial. Under the normal
    density these are Hermite's, and scaled to E hₖ(z)² = 1 they satisfy

        z hₖ = √(k + 1) hₖ₊₁ + √k hₖ₋₁.

    Where hₙ(z) = 0, this says that z is an eigenvalue of the matrix with √1 … √(n − 1) beside its
    diagonal (Golub and Welsch, 1969). The weights are 1 / (n hₙ₋₁(z)²).

    >>> nodes, weights = gauss_hermite(3)
    >>> (nodes**2).round(12), (6 * weights).round(12)
    (array([3., 0., 3.]), array([1., 4., 1.]))
    """
    nodes = np.linalg.eigvalsh(np.diag(np.sqrt(np.arange(1, n)), -1))
    before, h = np.zeros(n), np.ones(n)
    for k in range(n - 1):
        before, h = h, (nodes * h - np.sqrt(k) * before) / np.sqrt(k + 1)
    return nodes, 1 / (n * h**2)


def normal_rule(mean: ArrayLike, deviation: ArrayLike, cuts: ArrayLike = ()) -> Rule:
    """The rule for X ~ N(mean, deviation²), split at the points `cuts`.

    With no cuts it is Gauss–Hermite. A piece between cuts is finite, so it gets Legendre's rule,
    with the normal density as a factor in the weights. No piece is longer than three deviations,
    so that the density is close to a polynomial too.

    The nodes run along the first axis. Arrays of means and deviations add their axes after it.

    >>> x, w = normal_rule(0, 1, cuts=[0])
    >>> round(float(w @ np.maximum(x, 0) ** 2), 12)
    0.5
    """
    mean, deviation = np.broadcast_arrays(mean, deviation)
    column = (-1, *[1] * mean.ndim)
    if np.size(cuts) == 0:
        z, w = (array.reshape(column) for array in gauss_hermite(HERMITE_NODES))
        return mean + deviation * z, w
    with np.errstate(all="ignore"):  # a deviation of 0 puts every cut out of reach
        at_cuts = np.nan_to_num((np.reshape(cuts, column) - mean) / deviation)
    regular = np.arange(-REACH, REACH + 1, 3).reshape(column) + np.zeros(mean.shape)
    ends = np.sort(np.concatenate([regular, np.clip(at_cuts, -REACH, REACH)]), axis=0)
    centre, radius = (ends[1:] + ends[:-1]) / 2, (ends[1:] - ends[:-1]) / 2
    t, weights = (array.reshape(*column, 1) for array in _legendre(NODES_ON_A_PIECE))
    z = (centre + radius * t).reshape(-1, *mean.shape)
    w = (radius * weights).reshape(z.shape) * np.exp(-z * z / 2) / np.sqrt(2 * np.pi)
    return mean + deviation * z, w


def rule_for(f: Activation, mean: ArrayLike, deviation: ArrayLike) -> Rule:
    """The rule that averages σ, σ′ and their products over N(mean, deviation²).

    >>> from refnet import activation
    >>> narrow = activation("b-gelu", theta=0.001)  # of mass 1, so its average is the density at 0
    >>> x, w = rule_for(narrow, 0, 1)
    >>> round(float(w @ narrow(x)), 4)
    0.3989
    """
    return normal_rule(mean, deviation, cuts_for(f, mean, deviation))


def cuts_for(f: Activation, mean: ArrayLike, deviation: ArrayLike) -> Array:
    """The kinks within reach, and more points until σ and σ′ are polynomials between them.

    A piece that fails the test is halved. The first reaches equally far on both sides of 0, so
    that a narrow bump there is seen. The halving also finds kinks that `f` does not declare.
    """
    reach = REACH * np.asarray(deviation)
    low, high = float(np.min(mean - reach)), float(np.max(mean + reach))
    kinks = np.array([kink for kink in f.kinks() if low < kink < high])
    cuts = kinks[:: 1 + len(kinks) // MOST_PIECES]
    far = max(-low, high)
    ends = np.unique([-far, *cuts, far])
    left, right, size = ends[:-1], ends[1:], np.zeros((2, 1))
    for _ in range(MOST_HALVINGS):
        within_reach = (right > low) & (left < high)
        left, right = left[within_reach], right[within_reach]
        if len(left) == 0:
            break
        misfit, largest = _distance_from_polynomials(f, left, right)
        size = np.maximum(size, largest)
        rough = (misfit > TOLERANCE * size).any(axis=0)
        if len(cuts) + rough.sum() > MOST_PIECES:
            break
        middle = (left[rough] + right[rough]) / 2
        cuts = np.append(cuts, middle)
        left, right = np.append(left[rough], middle), np.append(middle, right[rough])
    return np.sort(cuts[(cuts > low) & (cuts < high)])


def _distance_from_polynomials(f: Activation, left: Array, right: Array) -> tuple[Array, Array]:
    """For σ and σ′: how far a fitted polynomial misses on each piece, and their largest size."""
    t, residual = _polynomial_test()
    x = ((left + right) / 2)[:, None] + ((right - left) / 2)[:, None] * t
    values = np.stack([f(x[..., None]), f.grad(x[..., None])])  # (2, pieces, points, units)
    with np.errstate(invalid="ignore", over="ignore"):
        misfit = np.abs(residual @ values).max(axis=(2, 3))
    return misfit, np.abs(values).max(axis=(1, 2, 3))[:, None]


@cache
def _polynomial_test() -> tuple[Array, Array]:
    """Points in (−1, 1), and the matrix that takes values there to the residual of their fit."""
    t = (1 - 1e-9) * np.cos(np.linspace(0, np.pi, 2 * DEGREE + 3))  # just inside any kink
    basis = np.polynomial.chebyshev.chebvander(t, DEGREE)
    return t, np.eye(len(t)) - basis @ np.linalg.pinv(basis)


_legendre = cache(legendre)

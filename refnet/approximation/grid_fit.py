"""Fit a grid of bells to scattered data. The heights are solved for, and never searched:

    J = mean (F(x) − y)² + ridge · |heights|² + δ_ridge · |δ|².

A height multiplies a product of unit bells g((x − node)/θ). δ holds how far each bell has been
widened and shifted from its start, and its ridge term keeps the bells from following the noise.
"""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from refnet._support.arrays import Array, float_dtype
from refnet.activations import Activation
from refnet.approximation.evidence import evidence_score, weighted_rows
from refnet.approximation.levenberg_marquardt import (
    EPS,
    Jacobian,
    LevenbergMarquardt,
    Result,
    objective,
)
from refnet.approximation.products import ProductNetwork, check_memory

REACH = 1.2  # the nodes span this much of the data, since bells beyond an edge help at the edge
STARTING_WIDTHS = 6
# The steps that take about this many multiplications, but no fewer and no more than these.
WORK, FEWEST_STEPS, MOST_STEPS = 2 * 10**10, 16, 200
SPREAD = 0.5  # a δ of this size costs as much as one typical sample, and ten times it is the most
# At the start heights may be only so much larger than y: bells that cancel more cannot be moved.
FIRST_CANCELLATION = 1e8
FEW_DIRECTIONS = 1000  # so many are kept even when the rows are fewer


def solve_grid(
    x: Array,
    y: Array,
    shape: Sequence[int],
    bell: Activation,
    *,
    sample_weight: ArrayLike | None = None,
    dtype: DTypeLike = "float64",
) -> Result["GridFit"]:
    """Fit products of bells to y at the rows of x. `fit(solver="projection")` calls this.

    Args:
        x, y: finite arrays of (samples, inputs) and (samples,).
        shape: the number of nodes on each axis.
        bell: its θ, counted in spacings of the nodes, is one of the widths that are tried.
        sample_weight: a weight for each sample.
        dtype: of the network, which limits how large its weights may be.

    >>> from refnet import activation
    >>> x = np.random.default_rng(0).random((300, 2))
    >>> net = solve_grid(x, np.sin(x[:, 0] * x[:, 1]), [8, 8], activation("b-gelu")).fit.network()
    >>> round(net([[0.5, 0.5]]).item(), 6), round(math.sin(0.25), 6)
    (0.247404, 0.247404)
    """
    nodes = math.prod(shape)  # the matrix has a row for each sample, and one for each ridge term
    check_memory(shape, (len(x) + nodes) * nodes, f"its least-squares matrix on {len(x):,} rows")
    x, y, shares = weighted_rows(x, y, sample_weight)
    data = Scatter(x, y, np.sqrt(shares), bell.with_params(theta=1.0), float_dtype(dtype))
    start = _likeliest_start(data, shape, bell.params["theta"])
    steps = int(np.clip(WORK // (len(x) * nodes**2), FEWEST_STEPS, MOST_STEPS))
    # Where steps are cheap it pays to accelerate them, at twice the cost, and to sit out a plateau.
    is_cheap = steps == MOST_STEPS
    tolerance = 0.001 if is_cheap else 0.02
    method = LevenbergMarquardt(steps, round_steps=4, tolerance=tolerance, accelerated=is_cheap)
    return method.minimize(start.retuned())


def _likeliest_start(data: "Scatter", shape: Sequence[int], given: Array | float) -> "GridFit":
    """Evenly spaced nodes. First one width for all axes, then each wider while that helps."""
    low, high = data.x.min(axis=0), data.x.max(axis=0)
    spans = REACH * np.where(high > low, high - low, 1)
    spacings = spans / np.maximum(np.array(shape) - 1, 1)
    nodes = [
        middle + spacing * (np.arange(count) - (count - 1) / 2)
        for middle, spacing, count in zip((low + high) / 2, spacings, shape, strict=True)
    ]

    def fit_with(widths: Sequence[Array | float]) -> GridFit:
        axes = zip(shape, widths, strict=True)
        return GridFit(data, nodes, [np.full(count, width) for count, width in axes])

    widths_to_try = np.geomspace(0.7 * spacings, spans, STARTING_WIDTHS)
    tries = map(fit_with, [[given * spacing for spacing in spacings], *widths_to_try])
    best = min(tries, key=lambda fit: fit.score)
    for k in range(len(shape) if len(shape) > 1 else 0):
        while best.theta[k].max() < 4 * spans[k]:
            wider = fit_with([2 * t if j == k else t for j, t in enumerate(best.theta)])
            if wider.score >= best.score:
                break
            best = wider
    return best


@dataclass(frozen=True)
class Scatter:
    """The data, and the unit bell g. The factor on row i's error is scales[i], and |scales| = 1."""

    x: Array
    y: Array
    scales: Array
    bell: Activation
    dtype: np.dtype[Any]

    def centred(self, values: Array) -> Array:
        """Scaled rows less their mean, which does the work of the best bias."""
        return values - np.multiply.outer(values @ self.scales, self.scales)


class GridFit:
    """The best heights for the given nodes and widths of each axis.

    Wide bells are nearly alike, and normal equations in them would lose every digit. So each
    axis's table of bells is first split as U S Vᵀ. Products of the columns of the U are nearly
    orthogonal. Each has a scale s, the product of its factors' singular values, and it is these
    scales that span many powers of ten. With c = s · height as the unknowns they leave the
    columns, and appear only on the diagonal, in the ridge term Σ (ridge/s²) c².
    """

    def __init__(self, data: Scatter, nodes: list[Array], theta: list[Array]) -> None:
        self.data, self.start = data, (nodes, theta)
        self.delta, self.delta_ridge = np.zeros((2, sum(map(len, nodes)))), 0.0
        self._place_bells()
        self._choose_ridge(FIRST_CANCELLATION)

    def _place_bells(self) -> None:
        data, (nodes, theta) = self.data, self.start
        ends = np.cumsum([len(axis) for axis in nodes])[:-1]
        widened, shifted = (np.split(row, ends) for row in self.delta)
        self.nodes = [n + t * d for n, t, d in zip(nodes, theta, shifted, strict=True)]
        self.theta = [t * np.exp(d) for t, d in zip(theta, widened, strict=True)]
        axes = zip(data.x.T, self.nodes, self.theta, strict=True)
        self.u = [(x[:, None] - n) / t for x, n, t in axes]
        self.tables = [data.bell(u) for u in self.u]

        root = np.sqrt(len(data.y))
        splits = [np.linalg.svd(table / root, full_matrices=False) for table in self.tables]
        s = reduce(np.multiply.outer, [split.S for split in splits])
        count = min(np.sum(s >= EPS * s.max()), max(len(data.y), FEW_DIRECTIONS))
        self.kept = np.unravel_index(np.argsort(-s, axis=None)[:count], s.shape)
        self.s, self.vt = np.maximum(s[self.kept], EPS**2), [split.Vh for split in splits]
        basis = np.tile(data.scales, (count, 1))  # (directions, samples)
        for split, index in zip(splits, self.kept, strict=True):
            basis *= np.ascontiguousarray(root * split.U.T)[index]
        self.basis, self.target = data.centred(basis), data.centred(data.scales * data.y)
        self.gram = self.basis @ self.basis.T

    def _solve(self, ridge: float) -> float:
        """Find the coefficients under this ridge term, and return their score."""
        from scipy.linalg import cho_factor

        # The second term outweighs the rounding of the Gram matrix, which may be singular.
        self.ridge, rounding = ridge, EPS * max(len(self.s), 50)
        self.penalty = ridge / self.s**2 + rounding * self.gram.diagonal()
        normal = self.gram.copy()
        np.fill_diagonal(normal, normal.diagonal() + self.penalty)
        self.factor = cho_factor(normal.T, lower=True, overwrite_a=True, check_finite=False)
        self.coefficients, self.left_over = self._fitted(self.target)
        # By the determinant of the factor, this is Σ ln(1 + s²/ridge) for the whole problem.
        freedom = np.sum(np.log(self.factor[0].diagonal() ** 2 / self.penalty))
        samples = max(len(self.target) - 1, 1)  # the bias uses one up
        self.score = float(evidence_score(objective(self), freedom, samples))
        return self.score

    def _fitted(self, values: Array) -> tuple[Array, Array]:
        """The coefficients that fit `values`, or each of its rows, and the residuals they leave."""
        from scipy.linalg import cho_solve

        c = cho_solve(self.factor, self.basis @ values.T, check_finite=False).T
        # On the grid, the ridge's residuals do not depend on the signs that an SVD happens to pick.
        penalties = self._on_grid(-np.sqrt(self.penalty) * c).reshape(*c.shape[:-1], -1)
        return c, np.hstack([values - c @ self.basis, penalties])

    def _choose_ridge(self, cancellation: float) -> None:
        """The likeliest ridge that keeps the heights within about `cancellation` times y."""
        from scipy.optimize import minimize_scalar

        least = max(1 / cancellation, float(np.finfo(self.data.dtype).eps))  # or rounding shows
        bounds = 2 * np.log(self.s[0] * np.array([least, 100]))
        found = minimize_scalar(
            lambda t: self._solve(np.exp(t)), bounds=bounds, options={"xatol": 2}
        )
        self._solve(np.exp(found.x))

    def heights(self) -> Array:
        """Shaped like the grid."""
        return self._on_grid(self.coefficients / self.s)

    def _on_grid(self, values: Array) -> Array:
        """Turn the last axis, which runs over the kept directions, into the axes of the grid."""
        grid = np.zeros([*values.shape[:-1], *map(len, self.vt)])
        grid.T[self.kept[::-1]] = values.T
        for vt in self.vt:  # each pass turns the grid's first axis and puts it last
            grid = np.tensordot(grid, vt, (values.ndim - 1, 0))
        return grid

    def network(self) -> ProductNetwork:
        data = self.data
        net = ProductNetwork.on_grid(self.nodes, data.bell, self.theta, data.dtype)
        net.params["W1"][...] = self.heights() * reduce(np.multiply.outer, self.theta)
        net.params["b1"][:] = data.scales**2 @ (data.y - net(data.x)[:, 0])
        return net

    # What Levenberg-Marquardt asks of it.

    @property
    def residuals(self) -> Array:
        return np.concatenate([self.left_over, np.sqrt(self.delta_ridge) * self.delta.ravel()])

    def jacobian(self) -> Jacobian:
        """Variable projection: the heights make up for what they can of each bell's move.

        Widening a bell changes g(u) by −u g′, and shifting it by −g′. In F that is multiplied by
        the bell's partners: the other axes' bells, summed with their heights.
        """
        heights, widening, shifting = self.heights(), [], []
        for k, u in enumerate(self.u):
            others = [np.ones((len(u), 1)), *self.tables[:k], *self.tables[k + 1 :]]
            by_bell = np.moveaxis(heights, k, -1).reshape(-1, u.shape[1])
            change = -self.data.bell.grad(u) * (reduce(_products, others) @ by_bell)
            widening.append(u * change)
            shifting.append(change * self.start[1][k] / self.theta[k])
        changes = self.data.centred(np.hstack(widening + shifting).T * self.data.scales)
        return Jacobian(
            -self._fitted(changes)[1].T, np.full(self.delta.size, self.delta_ridge**0.5)
        )

    def moved(self, step: Array) -> Self:
        fit = copy.copy(self)
        fit.delta = np.clip(self.delta + step.reshape(2, -1), -10 * SPREAD, 10 * SPREAD)
        fit._place_bells()
        fit._solve(self.ridge)
        return fit

    def retuned(self) -> Self:
        """The ridge on δ is in proportion to the squared error, so it falls as the fit improves."""
        fit = copy.copy(self)
        fit.delta_ridge = self.left_over @ self.left_over / (len(self.target) * SPREAD**2)
        fit._choose_ridge(np.inf)
        return fit


def _products(a: Array, b: Array) -> Array:
    """Row by row, each entry of a times each entry of b."""
    return (a[:, :, None] * b[:, None, :]).reshape(len(a), -1)

"""A QBNN on scattered nodes, with Gaussian bells and a width θⱼ for each input:

    F(x) = Σₖ vₖ B(x, nodeₖ) + b,      B(x, t) = exp(−Σⱼ (xⱼ − tⱼ)²/θⱼ²).

With a node at each sample, and the heights v = (K + ridge · I)⁻¹ y for Kᵢₖ = B(xᵢ, xₖ), this is
the mean of a Gaussian process whose covariance is B (Rasmussen and Williams, 2006, chapter 2).
Other nodes serve as well, if their bells can be combined into those at the samples.

The data are standardised, so b = 0. Each row has a weight wᵢ, of mean 1, and its noise has the
variance ridge/wᵢ.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import activation
from refnet.approximation.evidence import TINY, evidence_score, ridge_scores
from refnet.nn.network import Network

# For inputs with a standard deviation of 1.
NARROWEST, WIDEST = 0.01, 1e4
LEAST_RIDGE, MOST_RIDGE = 1e-12, 1e3
# A few rows can be explained by one narrow width, by chance. So below the usual, ln θ has a prior.
PRIOR_SPREAD = 2.0
MANY_ROWS = 200  # with more, one search is enough
REACH = 1.1  # the nodes span this much of the data, since bells beyond an edge help at the edge


def bells(x: Array, nodes: Array, widths: Array) -> Array:
    """B(x, node) as (samples, nodes)."""
    from scipy.spatial.distance import cdist

    values: Array = np.exp(-np.minimum(cdist(x / widths, nodes / widths, "sqeuclidean"), 100))
    return values


def evidence(logs: Array, x: Array, y: Array, weights: Array) -> tuple[float, Array]:
    """The score S = ln(yᵀC⁻¹y) + ln|C| / n and its gradient, at `logs` = (ln θ, ln ridge).

    If y is normal with a covariance that is some multiple of C = K + ridge/w, its probability is
    greatest where S is least. A change dC changes S by Σ G ∘ dC, where

        G = C⁻¹/n − vvᵀ / yᵀv,      v = C⁻¹y.
    """
    from scipy.linalg import cho_solve, cholesky, lapack

    widths, noise = np.exp(logs[:-1]), np.exp(logs[-1]) / weights
    k, n = bells(x, x, widths), len(y)
    rounding = n * np.finfo(float).eps  # of K, which a heavy row's noise may not outweigh
    factor = cholesky(k + np.diag(noise + rounding), lower=True, check_finite=False)
    v = cho_solve((factor, True), y, check_finite=False)
    score = evidence_score(y @ v, 2 * np.log(factor.diagonal()).sum(), n)

    half = lapack.dpotri(factor, lower=True)[0]
    g = (half + np.tril(half, -1).T) / n - np.outer(v, v / (y @ v + TINY))
    # ∂Kᵢₖ/∂ln θ = 2 Kᵢₖ (uᵢ − uₖ)² for u = x/θ. Multiplied out, its sum needs no third axis.
    m, u = g * k, x / widths
    by_width = 4 * (m.sum(axis=1) @ u**2 - np.sum(u * (m @ u), axis=0))
    return float(score), np.append(by_width, g.diagonal() @ noise)


def likeliest(x: Array, y: Array, weights: Array, start: Array | None = None) -> Array:
    """The (ln θ, ln ridge) with the best evidence.

    The score has a local minimum that takes all detail for noise. So unless a `start` is given,
    the search sets out from the best of a range of widths, once for much noise and once for little.
    """
    from scipy.optimize import minimize

    n, inputs = x.shape
    usual = np.log(inputs) / 2 + 1

    def score(logs: Array) -> tuple[float, Array]:
        value, gradient = evidence(logs, x, y, weights)
        pull = np.append(np.minimum(logs[:-1] - usual, 0), 0) / PRIOR_SPREAD
        return n / 2 * value + pull @ pull / 2, n / 2 * gradient + pull / PRIOR_SPREAD

    def best_start(ridge: float) -> Array:
        widths = np.geomspace(max(3 * n ** (-1 / inputs), NARROWEST), 8, 7) * np.sqrt(inputs)
        tries = [np.log([*[width] * inputs, ridge]) for width in widths]
        return min(tries, key=lambda logs: score(logs)[0])

    starts = [best_start(0.1), best_start(1e-4)] if start is None else [start]
    if n > MANY_ROWS:
        starts = [min(starts, key=lambda logs: score(logs)[0])]
    bounds = np.log([*[(NARROWEST, WIDEST)] * inputs, (LEAST_RIDGE, MOST_RIDGE)])
    options = {"maxfun": 60, "ftol": 0.01 / n, "gtol": 0.05, "maxls": 8}
    found = [minimize(score, s, jac=True, bounds=bounds, options=options) for s in starts]
    logs: Array = min(found, key=lambda result: result.fun).x
    return logs


def space_filling(x: Array, count: int) -> Array:
    """Sobol's points around the data, which tell nothing of any one sample.

    Half fill its box. Half fill a slanted box with its covariance, as correlated inputs leave
    most of the first empty.
    """
    from scipy.stats import qmc

    points = qmc.Sobol(x.shape[1], seed=0).random_base2(int(np.ceil(np.log2(count))))[:count]
    upright, slanted = np.array_split(REACH * (2 * points - 1), 2)
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(x.T, bias=True)))
    root = axes * np.sqrt(3 * np.maximum(variances, 0)) @ axes.T
    middle = (x.min(axis=0) + x.max(axis=0)) / 2
    return np.vstack([middle + upright * np.ptp(x, axis=0) / 2, x.mean(axis=0) + slanted @ root])


@dataclass(frozen=True)
class ScatteredFit:
    """The heights that minimise Σ wᵢ (F(xᵢ) − yᵢ)² + ridge · vᵀKv, for the K of the nodes.

    With K = LLᵀ and c = Lᵀv this is a ridge regression in c. One singular value decomposition
    U S Vᵀ of its matrix solves it for every ridge, and keeps the digits that K⁻¹ would lose.

    Attributes:
        left_out: for each sample, the F that the other samples would have given it.
    """

    nodes: Array
    widths: Array
    heights: Array
    ridge: float
    left_out: Array

    @classmethod
    def of(
        cls, x: Array, y: Array, weights: Array, nodes: Array, widths: Array, ridges: Array
    ) -> Self:
        """The fit on those of the nodes that add anything, with the likeliest of these ridges."""
        from scipy.linalg import lapack, solve_triangular, svd

        # Pivoting takes next the node whose bell is least like the others, until none differs.
        factor, order, rank, _ = lapack.dpstrf(bells(nodes, nodes, widths), lower=True, tol=1e-14)
        nodes, factor, roots = nodes[order[:rank] - 1], factor[:rank, :rank], np.sqrt(weights)
        basis = solve_triangular(factor, bells(nodes, x, widths), lower=True) * roots
        vectors, s, ut = svd(basis, full_matrices=False)
        along = ut @ (roots * y)
        # What lies outside the span of U, of the targets and of each sample's own direction.
        beyond, own_beyond = roots * y - along @ ut, np.maximum(1 - np.sum(ut**2, axis=0), 1e-14)
        if rank >= len(y):
            beyond, own_beyond = np.zeros((2, len(y)))

        _, scores = ridge_scores(s, along, beyond, ridges, len(y))
        # Of ridges that are about as likely, the largest has the heights that cancel least.
        best = np.argmax(np.where(scores <= scores.min() + 0.2 / len(y), ridges, 0))
        c = vectors @ (along * s / (s**2 + ridges[best]))
        heights = solve_triangular(factor, c, lower=True, trans="T")

        # The errors are M y for a matrix M. Leaving sample i out divides its error by Mᵢᵢ.
        unfitted = ridges[best] / (s**2 + ridges[best])  # the share, of each column of U
        errors = (unfitted * along) @ ut + beyond
        left_out = y - errors / (unfitted @ ut**2 + own_beyond) / roots
        return cls(nodes, widths, heights, float(ridges[best]), left_out)

    def __call__(self, x: Array) -> Array:
        """F at each row of x."""
        return bells(x, self.nodes, self.widths) @ self.heights


def as_network(fits: list[ScatteredFit], dtype: str) -> Network:
    """An ordinary network with an output for each fit: squares, then exponentials, then their sum.

    For any c, (x − t)² = p (x − c)² + (1 − p) (x + c)² + t² − c² with p = (1 + t/c)/2. So two
    squares of each input serve every node, and a square is the sum of two RePUs.
    """
    from scipy.linalg import block_diag

    nodes = np.vstack([fit.nodes for fit in fits])
    sharpness = np.vstack([np.tile(fit.widths**-2, (len(fit.nodes), 1)) for fit in fits])
    c = np.abs(nodes).max(axis=0) + 0.5  # so 0 < p < 1, and nothing cancels far from the data
    p, eye = (1 + nodes / c) / 2, np.eye(len(c))
    params = {
        "W0": np.hstack([eye, -eye, eye, -eye]),
        "b0": np.hstack([-c, c, c, -c]),
        "W1": -np.vstack([(share * sharpness).T for share in (p, p, 1 - p, 1 - p)]),
        "b1": np.sum((c**2 - nodes**2) * sharpness, axis=1),
        "W2": block_diag(*(fit.heights[:, None] for fit in fits)),
        "b2": np.zeros(len(fits)),
    }
    layers = [activation("repu", q=2), activation("exponential"), activation("linear")]
    arrays = {key: np.ascontiguousarray(value, dtype) for key, value in params.items()}
    return Network(arrays, layers, ["W0", "b0", "W1", "b1"])

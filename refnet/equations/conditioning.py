"""Whether the conditions determine the solution.

A small residual says that the estimate solves a nearby problem. It says nothing of other solutions:
u″ = 0 with only u(0) = 0 is solved exactly by u = 0, and by u = x too. So linearise all the
residuals at the estimate, to a map L from a change δ of the unknowns and constants to the change
in the residuals, both relative. The *condition number* is

    κ = max |δ| / |L δ|,

and to first order the error is at most κ times the residual. If a condition is missing, some δ has
L δ = 0. The δ that are tried are polynomials, so that the answer does not depend on the network.
"""

import math
from collections.abc import Callable
from functools import cache, reduce
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from refnet._support.arrays import Array
from refnet.equations.assessment import Assessment, Sample, points_for
from refnet.equations.boundaries import missing_condition
from refnet.equations.domain import Domain
from refnet.equations.problem import Problem
from refnet.nn.input_derivatives import Index

POINTS = 3000  # in the interior
MOST_DEGREE, MOST_FUNCTIONS, MOST_COLUMNS = 160, 500, 1200  # for one unknown, and for all
LOWER_DEGREE = 0.75  # κ is also found up to this share of the degree, to see whether it settles
SINGULAR, SUSPECT, GROWTH = 1e8, 10, 2.5
# A level that is fixed at one point, as a pressure is, can be moved by a δ with a narrow dip there.
# So κ grows with the degree, though slowly, and the problem is still well posed.
SUSPECT_IF_PINNED = 1e4


class Conditioning(NamedTuple):
    """κ, and the reason to think that there are other solutions, if there is one."""

    number: float
    ambiguity: str | None


@np.errstate(all="ignore")
def conditioning(problem: Problem, found: Assessment) -> Conditioning:
    """With [L; I] = [Q₁; Q₂] R, the least singular value c of Q₁ gives κ = √(1 − c²) / c."""
    from scipy.linalg import block_diag

    domain, unknowns, constants = problem.domain, found.unknowns, found.estimate.constants
    degrees = _degrees(len(domain.names), len(unknowns.spread))
    units = np.maximum(np.abs(constants), np.abs(problem.guesses))
    units = np.where(problem.guesses == 0, np.maximum(units, 1), units)

    def rows_of(sample: Sample) -> Array:
        at = sample.at
        basis = _basis(domain, at.points, degrees)
        rows = np.zeros((len(at.r), len(at.points), len(degrees), len(unknowns.spread)))
        for (k, index), slope in at.slopes.entries.items():
            rows[..., k] += unknowns.spread[k] * slope[..., None] * basis(index)
        if not at.residual.is_local:
            rows = rows.sum(axis=1)
        columns = [
            slope.ravel() * unit for slope, unit in zip(at.slopes.constants, units, strict=True)
        ]
        rows = np.column_stack([*columns, rows.reshape(at.r.size, -1)])
        return rows / (sample.scales.reshape(-1, 1) * np.sqrt(at.r.shape[1]))

    samples = [sample.first(points_for(sample.term, POINTS, problem)) for sample in found.samples]
    # Columns go by rising degree, so the first columns of Q belong to the coarser basis.
    linearised = np.vstack([np.linalg.qr(rows_of(sample), "r") for sample in samples])
    interior = samples[0].at.points
    norm = np.linalg.qr(_basis(domain, interior, degrees)(()) / np.sqrt(len(interior)), "r")
    norm = block_diag(np.eye(len(constants)), np.kron(norm, np.eye(len(unknowns.spread))))
    if not np.isfinite(linearised).all():
        return Conditioning(math.inf, "a residual has no finite slope")
    q = np.linalg.qr(np.vstack([linearised, norm]))[0][: len(linearised)]

    def number(share: float) -> float:
        functions = np.sum(degrees.sum(axis=1) <= share * degrees.max())
        part = q[:, : len(constants) + functions * len(unknowns.spread)]
        c = np.linalg.svd(part, compute_uv=False).min() if len(part) >= part.shape[1] else 0.0
        return math.sqrt(max(1 - c * c, 0)) / c if c else math.inf

    # A δ with L δ = 0 is seldom a polynomial, so κ is finite but grows with the degree.
    kappa, ambiguity = number(1), missing_condition(problem, found)
    places = [term.place for term in problem.terms]
    is_pinned = len(domain.names) > 1 and any(p.group == 1 and not p.is_sampled for p in places)
    suspect = SUSPECT_IF_PINNED if is_pinned else SUSPECT
    if not ambiguity and kappa > min(SINGULAR, max(suspect, GROWTH * number(LOWER_DEGREE))):
        ambiguity = (
            "the unknowns can change with hardly any change in the residuals. A condition is "
            "missing, or the problem is ill-posed"
        )
    return Conditioning(kappa, ambiguity)


def _degrees(variables: int, unknowns: int) -> Array:
    """A row for each function, of its degree in each variable, in order of their sum."""
    most = max(min(MOST_FUNCTIONS, MOST_COLUMNS // unknowns), variables + 1)
    top = max(n for n in range(MOST_DEGREE + 1) if math.comb(n + variables, variables) <= most)
    rows = [row for row in product(range(top + 1), repeat=variables) if sum(row) <= top]
    return np.array(sorted(rows, key=sum))


def _basis(domain: Domain, points: Array, degrees: Array) -> Callable[[Index], Array]:
    """For any derivative, its values for each product of polynomials, as (points, functions)."""
    x, n = (points - domain.middle) / domain.half_width, np.arange(degrees.max() + 1)

    @cache
    def along(j: int, order: int) -> Array:
        if domain.periodic[j]:  # 1, sin πx, cos πx, sin 2πx, …; a derivative is a quarter turn on
            frequency = np.pi * ((n + 1) // 2)
            table = frequency**order * np.cos(x[:, [j]] * frequency + (order - n % 2) * np.pi / 2)
        else:
            coefficients = chebyshev.chebder(np.eye(len(n)), order)
            table = chebyshev.chebvander(x[:, j], len(coefficients) - 1) @ coefficients
        return table[:, degrees[:, j]] / domain.half_width[j] ** order

    return lambda index: reduce(np.multiply, [along(j, index.count(j)) for j in range(x.shape[1])])

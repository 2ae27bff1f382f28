"""Missing conditions that can be told from the form of the equation.

Where a condition is missing, the other solutions may differ only in a thin layer or around a small
hole, which `conditioning` cannot resolve. Three textbook rules cover those cases. None applies
where the equation is *singular*, as at r = 0 in polar coordinates: staying finite is the condition.
"""

from collections.abc import Sequence

import numpy as np

from refnet._support.arrays import Array
from refnet.equations.assessment import Assessment
from refnet.equations.collocation import Evaluation
from refnet.equations.domain import Domain
from refnet.equations.problem import Problem

BOUNDARY_POINTS = 500
WIDEST_GAP = 0.35  # from a point of the boundary to the nearest condition, in half-widths
FADED = 0.02  # singular: the highest derivative has less than this share of its usual weight


def missing_condition(problem: Problem, found: Assessment) -> str | None:
    """What is missing, in words, or None."""
    if any(not term.place.fixed and not term.place.is_boundary for term in problem.terms[1:]):
        return None  # a condition that holds everywhere is one more equation
    slopes = found.samples[0].at.slopes.entries
    used = [index for (_, index), slope in slopes.items() if slope.any()]
    orders = [
        max((index.count(j) for index in used), default=0) for j in range(len(problem.domain.names))
    ]
    second = [j for j, order in enumerate(orders) if order == 2]
    missing = _too_few(problem, found, orders)
    if not missing and second and len(problem.names.unknowns) == 1:
        sign = _definite_sign(found.samples[0].at, second)
        if sign:
            missing = _bare_boundary(problem, found, second) or _no_start(
                problem, found, orders, sign
            )
    return missing


def _too_few(problem: Problem, found: Assessment, orders: Sequence[int]) -> str | None:
    """An equation of order n in a variable needs n conditions that fix that variable."""
    domain, (equation, *conditions) = problem.domain, found.samples
    # The rule has exceptions in shapes, in systems and at the first order. In one or two variables
    # `conditioning` is sharp enough to judge those.
    is_plain = domain.inside is None and len(problem.names.unknowns) == 1
    for j, (name, order) in enumerate(zip(domain.names, orders, strict=True)):
        if not order or domain.periodic[j] or (len(orders) < 3 and not (is_plain and order == 2)):
            continue
        weight = _weight(equation.at, (j,) * order, domain)
        along = weight[np.argsort(equation.at.points[:, j])]
        given = sum(np.median(end) < FADED * np.median(along) for end in (along[:9], along[-9:]))
        for sample in conditions:
            place = sample.term.place
            if place.is_boundary and domain.bounded[j]:
                given += 2
            elif j in place.fixed:
                given += len(sample.at.r) * len(np.unique(place.fixed[j]))
        if given < order:
            return f"the equation is of order {order} in {name}, and {given} of them fix {name}"
    return None


def _bare_boundary(problem: Problem, found: Assessment, second: Sequence[int]) -> str | None:
    """An equation that is elliptic in some variables needs a condition on all their boundary."""
    from scipy.spatial import KDTree

    domain, (equation, *conditions) = problem.domain, found.samples
    if len(second) < 2:  # then both conditions may be at one end
        return None
    across = np.isin(range(len(domain.names)), second)
    points = domain.sample_boundary(BOUNDARY_POINTS, np.random.default_rng(0), across)
    for sample in conditions:
        place = sample.term.place
        if place.is_boundary and np.all(domain.bounded | ~across):
            return None
        fixed = np.flatnonzero(domain.bounded) if place.is_boundary else list(place.fixed)
        tree = KDTree(np.unique((sample.at.points / domain.half_width)[:, fixed], axis=0))
        points = points[tree.query((points / domain.half_width)[:, fixed])[0] > WIDEST_GAP]
    if not len(points):
        return None
    at = found.moved(equation, points).at
    is_regular = np.ones(len(points), bool)
    for j in second:
        usual = np.median(_weight(equation.at, (j, j), domain))
        is_regular &= _weight(at, (j, j), domain) > FADED * usual
    if not is_regular.any():
        return None
    pairs = zip(domain.names, points[is_regular][0], strict=True)
    return f"none holds on the boundary near {', '.join(f'{n} = {x:.3g}' for n, x in pairs)}"


def _no_start(problem: Problem, found: Assessment, orders: Sequence[int], sign: int) -> str | None:
    """Diffusion can be followed only forwards in time, from a condition at its start."""
    domain, (equation, *conditions) = problem.domain, found.samples
    if len(orders) < 3 or orders.count(1) != 1:
        return None
    j = orders.index(1)
    rate = sign * equation.at.slopes.entries.get((0, (j,)), np.zeros(1))
    if domain.periodic[j] or not (np.all(rate < 0) or np.all(rate > 0)):
        return None
    start = (domain.low if rate.max() < 0 else domain.high)[j]
    for sample in conditions:
        place = sample.term.place
        gaps = np.abs(place.fixed.get(j, np.inf) - start) / domain.half_width[j]
        if np.min(gaps) < 0.05 or (place.is_boundary and domain.bounded[j]):
            return None
    return f"the equation diffuses from {domain.names[j]} = {start:g}, and none holds there"


def _definite_sign(at: Evaluation, variables: Sequence[int]) -> int:
    """1 or −1 if the second derivatives' coefficients make a matrix of that sign, and else 0."""
    matrix = np.zeros((len(at.points), len(variables), len(variables)))
    for (_, index), slope in at.slopes.entries.items():
        if len(index) == 2 and set(index) <= set(variables):
            matrix[:, variables.index(index[0]), variables.index(index[1])] = slope[0]
    eigenvalues = np.linalg.eigvalsh(matrix + matrix.transpose(0, 2, 1))
    return int(np.all(eigenvalues > 0)) - int(np.all(eigenvalues < 0))


def _weight(at: Evaluation, derivative: tuple[int, ...], domain: Domain) -> Array:
    """At each point, the share that one derivative has of all the equation's coefficients."""
    own, total = np.zeros((2, len(at.points)))
    for (_, index), slope in at.slopes.entries.items():
        size = np.abs(slope).sum(axis=0) / domain.half_width[list(index)].prod()
        total += size
        if index == derivative:
            own += size
    return np.nan_to_num(own / total)

"""Quadrature rules: nodes tᵢ and weights ωᵢ such that Σ ωᵢ f(tᵢ) ≈ ∫ f(t) dt.

Each rule is built on [−1, 1] and then stretched to the interval asked for. The three
polynomial rules work in the angle φ = arccos t. Their nodes crowd towards ±1, where t has few
digits left to tell them apart, but are almost evenly spaced in φ.
"""

from collections.abc import Callable

import numpy as np

from refnet._support.arrays import Array, choice, whole_number
from refnet._support.limits import within_limit

Rule = tuple[Array, Array]

# The first guesses are good to two digits and each step doubles that; the rest is margin.
NEWTON_STEPS = 6


def quadrature_rule(rule: str, n: int, interval: tuple[float, float] = (-1, 1)) -> Rule:
    """Return the n ascending nodes and the weights of a rule on an interval.

    Substituting x = centre + radius · t carries a rule from t in [−1, 1] to the interval, and
    dx = radius · dt scales its weights.

    Args:
        rule: "uniform", "trapezoid", "clenshaw-curtis" (or "chebyshev"), "lobatto" or "legendre".
        n: the number of nodes.
        interval: its lower and upper end.

    >>> quadrature_rule("lobatto", 3, interval=(0, 6))  # Simpson's rule
    (array([0., 3., 6.]), array([1., 4., 1.]))
    """
    choice(rule, RULES, "quadrature rule")
    n = within_limit(whole_number(n, "n"), "points", "n asks for", "use fewer")
    if RULES[rule] not in (uniform, trapezoid):  # the others take n² operations
        within_limit(n, "nodes", "n asks for", "use fewer, or the trapezoid rule")
    low, high = _checked_ends(interval)
    if n == 1 and RULES[rule] not in (clenshaw_curtis, legendre):
        raise ValueError(f"the {rule} rule has a node at each end, so n must be at least 2")

    standard_nodes, weights = RULES[rule](n)
    centre, radius = low / 2 + high / 2, high / 2 - low / 2
    nodes = centre + radius * standard_nodes
    # Rounding must not push an end node out of the interval, where f may be undefined.
    nodes[standard_nodes == -1], nodes[standard_nodes == 1] = low, high
    return nodes, radius * weights


def uniform(n: int) -> Rule:
    """Equally spaced nodes with both ends, each weighted by the spacing h = 2/(n − 1).

    The weights sum to 2 + h, so this Riemann sum is not even exact for constants.
    """
    return np.arange(1 - n, n, 2) / (n - 1), np.full(n, 2 / (n - 1))


def trapezoid(n: int) -> Rule:
    """The integral of the broken line through equally spaced samples; exact to degree 1.

    A panel of width h gives h/2 to each of its two nodes, and only the ends have one panel.
    """
    nodes, weights = uniform(n)
    weights[[0, -1]] /= 2
    return nodes, weights


def clenshaw_curtis(n: int) -> Rule:
    """The integral of the polynomial through the nodes cos φⱼ, φⱼ = jπ/m, with m = n − 1.

    In φ that polynomial is a cosine series. Its odd terms integrate to 0, and
    ∫ cos 2kφ sin φ dφ = −2/(4k² − 1) over [0, π], which gives (Clenshaw and Curtis, 1960)

        ωⱼ = (cⱼ/m) (1 − Σₖ bₖ cos 2kφⱼ),   k = 1 … ⌊m/2⌋,   bₖ = 2/(4k² − 1),

    where cⱼ is 2, but 1 at the ends, and bₖ is halved at k = m/2. Near the ends the bracket
    cancels. With cos 2kφ = 1 − 2 sin² kφ it is (1 − Σ bₖ) + 2 Σ bₖ sin² kφⱼ, all positive, and
    1 − Σ bₖ telescopes to 1/m for odd m and to m/(m² − 1) for even m. Exact to degree n − 1.
    """
    if n == 1:
        return np.zeros(1), np.full(1, 2.0)
    m = n - 1
    angles = np.arange(m // 2 + 1) * np.pi / m
    bracket = np.full_like(angles, 1 / m if m % 2 else m / (m**2 - 1))
    for k in range(1, m // 2 + 1):
        b = (1 if 2 * k == m else 2) / (4 * k**2 - 1)
        bracket += 2 * b * np.sin(k * angles) ** 2
    weights = 2 * bracket / m
    weights[0] /= 2
    return _mirrored(angles, weights, n)


def legendre(n: int) -> Rule:
    """Gauss's rule: the nodes are the roots of the Legendre polynomial Pₙ.

    Divide a polynomial of degree 2n − 1 by Pₙ. The multiple of Pₙ vanishes at the nodes and, by
    orthogonality, integrates to 0; n nodes integrate the remainder exactly. So the rule is exact
    to degree 2n − 1. Its weights are 2 / ((1 − t²) Pₙ′(t)²) = 2 / (dPₙ/dφ)².

    Pₙ(cos φ) oscillates like cos((n + ½)φ − π/4), whose roots start Newton's method.
    """
    angles = (np.arange((n + 1) // 2) + 0.75) * np.pi / (n + 0.5)
    for _ in range(NEWTON_STEPS):
        value, slope = legendre_polynomial(n, angles)
        angles -= value / slope
    _, slope = legendre_polynomial(n, angles)
    return _mirrored(angles, 2 / slope**2, n)


def lobatto(n: int) -> Rule:
    """The Legendre–Gauss–Lobatto rule: both ends, and the extrema of Pₘ with m = n − 1.

    Fixing two nodes costs two degrees of Gauss's rule, so it is exact to degree 2n − 3. Its
    weights are 2 / (n m Pₘ(t)²), and Pₘ(1) = 1.

    Newton's method on dPₘ/dφ = 0 starts from the extrema of cos((m + ½)φ − π/4), and takes the
    second derivative from Legendre's equation, d²Pₘ/dφ² = −cot φ · dPₘ/dφ − n m Pₘ.
    """
    m = n - 1
    angles = (np.arange(1, m // 2 + 1) + 0.25) * np.pi / (m + 0.5)
    for _ in range(NEWTON_STEPS):
        value, slope = legendre_polynomial(m, angles)
        angles -= slope / (-slope / np.tan(angles) - n * m * value)
    value, _ = legendre_polynomial(m, angles)
    return _mirrored(np.append(0.0, angles), 2 / (n * m * np.append(1.0, value) ** 2), n)


def legendre_polynomial(degree: int, angles: Array) -> tuple[Array, Array]:
    """Pₙ(cos φ) and dPₙ/dφ, for 0 < φ ≤ π/2.

    The textbook recurrence (k + 1) Pₖ₊₁ = (2k + 1) t Pₖ − k Pₖ₋₁ needs t = cos φ, and rounding
    that discards the digits of a small φ. In the gap s = 1 − t = 2 sin²(φ/2) and the differences
    Dₖ = Pₖ − Pₖ₋₁ the same recurrence keeps them:

        (k + 1) Dₖ₊₁ = k Dₖ − (2k + 1) s Pₖ,      dPₙ/dφ = n (Dₙ − s Pₙ) / sin φ.
    """
    gap = 2 * np.sin(angles / 2) ** 2
    value, difference = np.ones_like(angles), np.zeros_like(angles)
    for k in range(degree):
        difference = (k * difference - (2 * k + 1) * gap * value) / (k + 1)
        value = value + difference
    return value, degree * (difference - gap * value) / np.sin(angles)


def _mirrored(angles: Array, weights: Array, n: int) -> Rule:
    """Complete a symmetric rule from its half with 0 ≤ φ ≤ π/2, in ascending φ."""
    left, left_weights = -np.cos(angles[: n // 2]), weights[: n // 2]
    middle, middle_weight = np.zeros(n % 2), weights[n // 2 :]
    return (
        np.concatenate([left, middle, -left[::-1]]),
        np.concatenate([left_weights, middle_weight, left_weights[::-1]]),
    )


def _checked_ends(interval: tuple[float, float]) -> tuple[float, float]:
    try:
        low, high = map(float, interval)
    except (TypeError, ValueError):
        raise ValueError(f"interval must be two numbers, not {interval!r}") from None
    if not 0 < high - low < np.inf:
        raise ValueError(f"interval must be finite, with its lower end first, not {interval!r}")
    return low, high


RULES: dict[str, Callable[[int], Rule]] = {
    "uniform": uniform,
    "trapezoid": trapezoid,
    "clenshaw-curtis": clenshaw_curtis,
    "chebyshev": clenshaw_curtis,  # the nAI paper's name for it
    "lobatto": lobatto,
    "legendre": legendre,
}

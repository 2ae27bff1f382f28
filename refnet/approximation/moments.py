"""The few numbers of a bell that decide how well its series does.

Put Taylor's series of f into the convolution that the quadrature series stands for:

    ∫ B(t) f(x − t) dt = m₀ f(x) − m₁ f′(x) + m₂ f″(x)/2 − …,      mₖ = ∫ tᵏ B(t) dt.

As mₖ goes with θᵏ, the first term that should not be there is the leading error. A tail that falls
like |t|⁻ᵖ has no moments from k = p − 1 on, and leaves an error that goes with θᵖ⁻¹.

Everything is measured from the bell's values, so a bell of your own needs nothing more.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from refnet._support.arrays import Array
from refnet.activations import Activation, Bell, activation
from refnet.approximation.quadrature import quadrature_rule

LEVELS = (1e-3, 1e-5, 1e-7)  # shares of the peak. A cancelling formula still has digits there.
FARTHEST = 1e5


class Tail(NamedTuple):
    """How a bell's heavier tail dies away.

    Attributes:
        kind: "compact", "gaussian", "exponential" or "power".
        reach: the distance beyond which the bell stays under 1e-7 of its peak.
        power: the p of a tail like |t|⁻ᵖ, and infinity for any faster one.
    """

    kind: str
    reach: float
    power: float = math.inf


@dataclass(frozen=True)
class Moments:
    """What `bell_moments` returns. A moment that the tail rules out is NaN.

    Attributes:
        mass, first, second: m₀, m₁ and m₂. A bell that dips below 0 can have a negative m₂.
        width: that of a box with the bell's mass and peak.
        tail: its decay.
    """

    mass: float
    first: float
    second: float
    width: float
    tail: Tail

    @property
    def order(self) -> float:
        """The power of θ in the series' error."""
        if abs(self.mass - 1) > 1e-3:
            return 0
        return min(1 if abs(self.first) > 1e-4 * self.width else 2, self.tail.power - 1)

    def series_error(self, value: ArrayLike, slope: ArrayLike, curvature: ArrayLike) -> Array:
        """The series less f, given f, f′ and f″: far from the ends, on nodes that resolve it."""
        factors = np.array([self.mass - 1, -self.first, self.second / 2])
        return np.stack(np.broadcast_arrays(value, slope, curvature), axis=-1) @ factors


def bell_moments(bell: str | Activation) -> Moments:
    """A bell's mass, first and second moment mₖ = ∫ tᵏ B(t) dt, width and tail.

    Args:
        bell: a bell or its name, with one number for each parameter.

    >>> tent = bell_moments(activation("b-relu", theta=3))
    >>> round(tent.mass, 9), round(tent.second, 9), tent.tail.kind, tent.order
    (1.0, 1.5, 'compact', 2)
    """
    f = activation(bell)
    if not isinstance(f, Bell):
        raise ValueError(f"{f.name} is not a bell; refnet.bell makes one of an activation")
    if any(np.ndim(value) for value in f.scalar_params.values()):
        raise ValueError(f"the moments are of one bell, so no parameter may be an array: {f!r}")
    g, theta = f.with_params(theta=1.0), float(f.theta)
    distances = np.append(0, np.geomspace(1e-3, FARTHEST, 20_000))
    heights = np.maximum(np.abs(g(distances)), np.abs(g(-distances)))
    tail = _tail(g, distances, heights / heights.max())
    mass, first, second = (theta**k * moment for k, moment in enumerate(_moments(g, tail)))
    width = theta * mass / float(heights.max())
    return Moments(mass, first, second, width, tail._replace(reach=theta * tail.reach))


def _tail(g: Bell, distances: Array, heights: Array) -> Tail:
    """Each hundredfold drop takes an exponential tail the same distance, others less or more."""
    near, middle, far = (float(distances[heights > level][-1]) for level in LEVELS)
    if far <= max(np.abs(g.kinks()), default=0) or far - middle <= 0.5 * (middle - near):
        kind = "compact"
    else:
        kind = "gaussian" if far - middle < 0.9 * (middle - near) else "exponential"
    if far < FARTHEST and far - middle <= 1.2 * (middle - near) + 1e-2 * far:
        return Tail(kind, far)
    inner, outer = np.interp([far / 2, far], distances, heights)
    return Tail("power", far, round(math.log2(inner / outer), 2))


def _moments(g: Bell, tail: Tail) -> list[float]:
    """Gauss's rule on panels that end at the kinks, and a power's far tail in closed form."""
    is_slow = math.isfinite(tail.power)
    end = tail.reach if is_slow else 2.5 * tail.reach
    side = np.geomspace(1e-2, end, 400)
    edges = np.unique([*-side, 0, *side, *g.kinks()])
    nodes, weights = quadrature_rule("legendre", 8, interval=(0, 1))
    lengths = np.diff(edges)[:, None]
    t = edges[:-1, None] + lengths * nodes
    masses, ends = lengths * weights * g(t), np.array([-end, end])
    moments = []
    for k in range(3):
        excess = tail.power - (k + 1)
        beyond = end * ends**k @ g(ends) / excess if excess > 0.05 else math.nan
        moments.append(float(np.sum(masses * t**k) + beyond))
    return moments

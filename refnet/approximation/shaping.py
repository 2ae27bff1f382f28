"""A start at which any activation trains at any depth, after Martens et al. (2021).

A deep network loses its signal because each layer is too far from linear. So we give each only a
small share of the bending, by using a short stretch of σ:

    σ̂(z) = γ (σ(αz + β) − δ).

β says where the stretch is, and α how long. δ and γ give σ̂(z) mean 0 and variance 1 for a
standard normal z, so that every layer's sums are standard normal again. All four constants fold
into the weights and biases, and the activation stays what it was.

`Stretch.of` computes δ, γ and χ for a given α and β. `_is_gentle` says whether that stretch bends
little enough, and `_longest` finds the largest α at which it does. `_difficulty` chooses β.
"""

import copy
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from refnet._support.arrays import Array, whole_number
from refnet.activations import Activation, activation
from refnet.approximation.hermite import normal_rule, rule_for
from refnet.approximation.quadrature import Rule
from refnet.nn.initializers import orthogonal

GROWTH = 2.0  # χ^depth: what the whole network multiplies a squared gradient by
LARGE_INPUT = 12.0  # a row of so many times the usual length must not blow up

# The βs that are tried, which span the widths that a bell is likely to have.
_SHIFTS = 2.0 ** np.arange(-12, 9.1, 0.25)
BETAS = np.concatenate([[0], _SHIFTS, -_SHIFTS])

NormalRule: TypeAlias = Callable[[ArrayLike, ArrayLike], Rule]  # of a mean and a deviation


class Shaping(NamedTuple):
    """The four constants of σ̂(z) = γ (σ(αz + β) − δ).

    Attributes:
        alpha, beta: α and β, the standard deviation and the mean of a unit's sums.
        gamma, mean: γ and δ, which standardise a unit's outputs. They are arrays if σ has
            parameters for each unit.

    >>> alpha, beta, gamma, mean = shaping("relu", 50)
    >>> round(alpha, 2), round(beta, 2), round(gamma, 2), round(mean, 2)
    (0.95, 2.0, 1.07, 2.01)
    """

    alpha: float
    beta: float
    gamma: float | Array
    mean: float | Array


def shaping(f: str | Activation, depth: int) -> Shaping:
    """The constants that let `depth` hidden layers of `f` carry signals and gradients.

    Args:
        f: an activation or its name.
        depth: the number of hidden layers.

    >>> alpha, beta, gamma, mean = shaping("b-gelu", 50)
    >>> z = np.random.default_rng(0).normal(size=100_000)
    >>> shaped = gamma * (activation("b-gelu")(alpha * z + beta) - mean)
    >>> round(abs(float(shaped.mean())), 2), round(float(shaped.std()), 2)
    (0.0, 1.0)
    """
    f = activation(f)
    # An activation can be edited, so its values are part of what is remembered.
    return _search(copy.copy(f), whole_number(depth, "depth"), f(BETAS[:, None]).tobytes())


def shaped_layers(
    sizes: Sequence[int], hidden: Sequence[Shaping], rng: np.random.Generator
) -> list[tuple[Array, Array]]:
    """Each layer's weights and biases, given the constants of each hidden layer.

    With Q a rotation, a layer's sums are to be α (γ (h − δ)) Q + β. The γ and δ belong to the
    layer before, so the first has none, and the last has no α or β.
    """
    plain, layers = Shaping(1.0, 0.0, 1.0, 0.0), []
    for (inputs, units), (before, own) in zip(
        pairwise(sizes), pairwise([plain, *hidden, plain]), strict=True
    ):
        if np.size(before.gamma) not in (1, inputs):
            raise ValueError(
                f"the activation has parameters for {np.size(before.gamma)} units, "
                f"but a layer has {inputs} units"
            )
        weights = own.alpha * np.reshape(before.gamma, (-1, 1)) * orthogonal(inputs, units, rng)
        layers.append((weights, own.beta - np.broadcast_to(before.mean, inputs) @ weights))
    return layers


class Stretch(NamedTuple):
    """What σ̂ does for some pairs (α, β). If units differ, all but δ and γ are means over them."""

    mean: Array
    gamma: Array
    chi: Array  # E σ̂′(z)², which is 1 for a straight line and more for anything else
    variance_slope: Array  # V′(1) = E z σ̂(z) σ̂′(z); at 1, inputs keep their relative lengths
    jump: Array  # E z σ̂(z) − E σ̂′(z), which by parts is 0 unless σ jumps

    @classmethod
    def of(cls, f: Activation, alpha: ArrayLike, beta: ArrayLike, rule: NormalRule) -> "Stretch":
        x, w = (array[..., None] for array in rule(beta, alpha))  # the last axis is for units
        alpha, beta = np.expand_dims(alpha, -1), np.expand_dims(beta, -1)
        z, values = (x - beta) / alpha, f(x)
        mean = np.sum(w * values, axis=0)
        gamma = np.sum(w * (values - mean) ** 2, axis=0) ** -0.5
        shaped, slope = gamma * (values - mean), gamma * alpha * f.grad(x)
        integrands = (slope**2, z * shaped * slope, z * shaped - slope)
        return cls(mean, gamma, *(np.sum(w * g, axis=0).mean(axis=-1) for g in integrands))


@lru_cache(maxsize=256)
def _search(f: Activation, depth: int, _values: bytes) -> Shaping:
    """Find the longest gentle stretch at each β, and take the one that is easiest to train."""
    # To choose among the βs, a rule that is split only at a few kinks is good enough.
    quick = partial(normal_rule, cuts=f.kinks()[:: 1 + len(f.kinks()) // 12])
    exact = partial(rule_for, f)
    with np.errstate(all="ignore"):  # much of the search is where σ is flat, or overflows
        alphas = _longest(partial(_is_gentle, f, depth, quick), BETAS, 1.0, span=10, halvings=8)
        cost = _difficulty(Stretch.of(f, alphas, BETAS, quick), alphas, depth)
        for best in np.argsort(cost.round(6), kind="stable")[:8]:
            beta = BETAS[[best]]
            if np.isfinite(cost[best]):
                alpha = _longest(partial(_is_gentle, f, depth, exact), beta, alphas[best], 5, 30)
                if np.isfinite(alpha):
                    found = Stretch.of(f, alpha, beta, exact)
                    mean, gamma = (v[0] if v.size > 1 else v.item() for v in found[:2])
                    return Shaping(alpha.item(), beta.item(), gamma, mean)
    raise ValueError(f"{f.name} cannot be shaped: no stretch of it has a slope to carry a signal")


def _is_gentle(f: Activation, depth: int, rule: NormalRule, alpha: Array, beta: Array) -> Array:
    """Whether `depth` layers of σ̂ keep both gradients and large inputs within GROWTH.

    A stretch with a jump is not, since no gradient would know of the jump.
    """
    stretch, most = Stretch.of(f, alpha, beta, rule), GROWTH ** (1 / depth)
    x, w = (array[..., None] for array in rule(beta, LARGE_INPUT * alpha))
    large = stretch.gamma * (f(x) - stretch.mean) / LARGE_INPUT
    growth = np.maximum(stretch.chi, np.sum(w * large**2, axis=0).mean(axis=-1))
    return np.asarray((growth <= most) & (np.abs(stretch.jump) <= (most - 1) / 3))


def _longest(
    is_gentle: Callable[[Array, Array], Array], betas: Array, usual: float, span: int, halvings: int
) -> Array:
    """At each β, the α at which a growing stretch is last gentle; NaN if it never is.

    The αs tried first are `usual` times the powers of 4 up to ± `span`. A straight line is gentle
    at all of them, and gets the one nearest to `usual`.
    """
    powers = np.arange(-span, span + 1)
    gentle = np.array([is_gentle(np.full(len(betas), usual * 4.0**k), betas) for k in powers])
    stops = gentle[:-1] & ~gentle[1:]
    last = len(stops) - 1 - stops[::-1].argmax(axis=0)
    nearest = np.where(gentle, np.abs(powers)[:, None], np.inf).argmin(axis=0)
    low = usual * 4.0 ** powers[np.where(stops.any(axis=0), last, nearest)]
    high = np.where(stops.any(axis=0), 4 * low, low)
    for _ in range(halvings):
        middle = np.sqrt(low * high)
        is_short = is_gentle(middle, betas)
        low, high = np.where(is_short, middle, low), np.where(is_short, high, middle)
    return np.where(gentle.any(axis=0), low, np.nan)


def _difficulty(stretch: Stretch, alpha: Array, depth: int) -> Array:
    """What makes one gentle stretch harder to train than another, on a logarithmic scale.

    Adam moves every weight and bias by about its rate, whatever their size. The factors were set
    by trials on layers of 64 units.
    """
    gain = alpha * stretch.gamma.mean(axis=-1)  # the size of the weights
    offset = np.sqrt(np.mean((stretch.mean * stretch.gamma) ** 2, axis=-1))
    # How far a step throws the sums, against their spread α: through the weights, and the bias.
    disturbance = np.log(np.hypot(1, offset) / gain + 0.06 / alpha)
    odd_sizes = np.abs(np.log(gain)) + np.abs(np.log(alpha)) / 4
    # A network that bends less than it may is little more than a linear model.
    straightness = -np.log(np.clip(depth * np.log(stretch.chi) / np.log(GROWTH), 0.01, 1))
    # Differences in length between inputs should not grow. That they fade does little harm.
    drift = depth * np.log(stretch.variance_slope)
    return np.asarray(
        disturbance + (odd_sizes + straightness) / 2 + np.maximum(drift / 4, -drift / 32)
    )

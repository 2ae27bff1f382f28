"""The few formulas that are written a second time, because the benchmark shows that it pays.

A bell is a difference of σ at u + 1, u and u − 1. Its three terms can share one division, since
1/a = bc/abc, and some bells have a closed form. Each function here gives g(u) and g′(u), and a
property test holds it to the activation's own. So does a check before each use: if the activation
has been edited, its own formula is compiled. `scripts/benchmark features` times the two.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from refnet.activations.gated import GELU, Mish, SiLU
from refnet.activations.hinges import ELU, ReLU
from refnet.activations.sigmoidals import Tanh
from refnet.kernels.formulas.fitting import fitted

E, SINH2, COSH2 = math.e, math.sinh(2), math.cosh(2)


class Unit(NamedTuple):
    """A unit bell g at some u. Beyond |u| = `reach` it is far below the rounding of its peak."""

    value: Any
    slope: Any
    reach: float


def _relu(u: Any, is_single: bool) -> Unit:
    is_on_a_side = (abs(u) < 1) & (u != 0)
    return Unit(np.maximum(1 - abs(u), 0), -np.where(is_on_a_side, np.copysign(1, u), 0), 1.0)


def _tanh(u: Any, is_single: bool) -> Unit:
    """g = e·sinh 2/(1 + 2e·cosh 2 + e²) with e = exp(−2|u|)."""
    e = np.exp(-2 * abs(u))
    inverse = 1 / (1 + e * (2 * COSH2 + e))
    g = e * inverse
    slope = -2 * g * inverse * np.copysign(1 - e * e, u)
    return Unit(SINH2 * g, SINH2 * slope, 12.5 if is_single else 25.0)


def _elu(u: Any, is_single: bool) -> Unit:
    """ELU(x) = ReLU(x) + ELU′(x) − 1 and ELU′ = min(eˣ, 1), so g is the triangle plus g′."""
    e = np.exp(-np.maximum(1 - u, 0))  # ELU′ at u − 1
    slope = np.minimum(e * E**2, 1) + e - 2 * np.minimum(e * E, 1)
    return Unit(np.maximum(1 - abs(u), 0) + slope, slope, 25.0 if is_single else 50.0)


def _inverses(a: Any, b: Any, c: Any) -> tuple[Any, Any, Any]:
    inverse = 1 / (a * b * c)
    return inverse * c * b, inverse * c * a, inverse * (a * b)


def _second_difference(terms: list[tuple[Any, Any]]) -> list[Any]:
    return [above + below - 2 * middle for above, middle, below in zip(*terms, strict=True)]


def _silu(u: Any, is_single: bool) -> Unit:
    """The bell is even, so take x = −|u| and e = eˣ. Over one denominator its terms are e·n/d:

    n = (2 cosh 1 − 2)·x·(1 − e) + 2 sinh 1·(1 + e),    d = (1 + e)(1 + 2e·cosh 1 + e²).
    """
    x, a, b, c = -abs(u), 2 * math.cosh(1) - 2, 2 * math.sinh(1), 2 * math.cosh(1) + 1
    e = np.exp(x)
    inverse = 1 / (((e + c) * e + c) * e + 1)
    n = x * (a - a * e) + (b + b * e)
    n_slope, d_slope = (a - a * e) + e * (b - a * x), ((3 * e + 2 * c) * e + c) * e
    ascent = (e * inverse) * (n * (1 - d_slope * inverse) + n_slope)
    return Unit((e * inverse) * n, np.where(u > 0, -ascent, ascent), 25.0 if is_single else 50.0)


def _mish(u: Any, is_single: bool) -> Unit:
    """Mish = x·n/(n + 2) with n = e(e + 2) and e = eˣ.

    On the right the line x is taken off, as it has no second difference.
    """
    end = 12.0 if is_single else 25.0
    middle = np.where(u > end, 0, np.exp(np.minimum(u, end)))
    powers = middle * E, middle, middle / E
    inverses = _inverses(*(e * (e + 2) + 2 for e in powers))
    terms = []
    for x, e, inverse in zip((u + 1, u, u - 1), powers, inverses, strict=True):
        gate = np.where(middle > 1, -2, e * (e + 2)) * inverse
        terms.append((x * gate, gate + x * (4 * e + 4) * (e * inverse) * inverse))
    value, slope = _second_difference(terms)
    return Unit(value, slope, 2 * end)


def _gelu_factor(square: float, order: int = 0) -> float:
    """g(u)·exp(u²/2), or g′(u)·exp(u²/2)/u, at u = √square."""
    u, total = math.sqrt(square), 0.0
    for weight, x in (1, u + 1), (-2, u), (1, u - 1):
        tail, density = math.erfc(x / 2**0.5) / 2, math.exp(-x * x / 2) / (2 * math.pi) ** 0.5
        total += weight * ((x * density - tail) / u if order else -x * tail)
    return total * math.exp(square / 2)


_GELU_FITS = (
    (_gelu_factor, lambda s: np.exp(-s / 2)),
    (lambda s: _gelu_factor(s, order=1), lambda s: np.exp(-s / 2) * np.sqrt(s)),
)


def _gelu(u: Any, is_single: bool) -> Unit:
    """g is a Gaussian times a power series in u² that converges as fast as cosh u does.

    A short polynomial therefore stands in for all three error functions.
    """
    end, degree = (50.0, 6) if is_single else (100.0, 11)
    square = np.minimum(u * u, end)
    gaussian = np.where(square >= end, 0, np.exp(-0.5 * square))
    value, slope = (np.polyval(fitted(f, (0, 100), degree, w), square) for f, w in _GELU_FITS)
    return Unit(gaussian * value, gaussian * u * slope, end**0.5)


# By the activation that the bell is made from.
TUNED: dict[type, Callable[[Any, bool], Unit]] = {
    ReLU: _relu,
    Tanh: _tanh,
    ELU: _elu,
    SiLU: _silu,
    Mish: _mish,
    GELU: _gelu,
}

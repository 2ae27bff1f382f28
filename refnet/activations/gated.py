"""GELU, SiLU and Mish: hinges of the form σ(x) = x G(x), where the gate G rises from 0 to 1.

The product rule gives σ′ = G + x G′ and σ″ = 2G′ + x G″ for all three. Each dips below zero
left of the origin, so none is monotonic, and their bells go negative.
"""

import math

import numpy as np
from scipy.special import erfcx, ndtr

from refnet.activations.kinds import Hinge
from refnet.activations.logistic import logistic
from refnet.activations.parameter import Floats
from refnet.activations.trough import gate_series, mend_trough
from refnet.arrays import Array

# Beyond this every gate is exactly 0 or 1. Stopping x there keeps ∞ · 0 out of the products.
_FLAT = 800.0


class GELU(Hinge):
    """σ(x) = x Φ(x), with Φ the normal distribution function (Hendrycks and Gimpel, 2016).

    Φ′ is the density φ, and φ′ = −xφ, so σ′ = Φ + xφ and σ″ = (2 − x²)φ.
    The usual Φ = (1 + erf(x/√2))/2 is 0 from x = −8.4 on; `ndtr` uses erfc there.
    """

    end_slopes = (0.0, 1.0)
    centre = 0.0

    def value(self, x: Floats) -> Floats:
        return np.maximum(x, -_FLAT) * _normal_cdf(x)

    def slope(self, x: Floats) -> Floats:
        x = np.clip(x, -_FLAT, _FLAT)
        return _normal_cdf(x) + x * _normal_density(x)

    def curvature(self, x: Floats) -> Floats:
        x = np.clip(x, -_FLAT, _FLAT)
        return (2 - x * x) * _normal_density(x)


def _normal_density(x: Floats) -> Floats:
    return np.exp(-x * x / 2) / math.sqrt(2 * math.pi)


def _normal_cdf(x: Floats) -> Floats:
    cdf: Floats = ndtr(x)
    # ndtr gives 0 where Φ is subnormal, yet Φ still counts in a slope 1,400 times its size.
    deep = x < -37
    cdf[deep] = erfcx(-x[deep] / math.sqrt(2)) / 2 * np.exp(-(x[deep] ** 2) / 2)
    return cdf


class SiLU(Hinge):
    """σ(x) = x s(x), with s the logistic function (Elfwing, Uchibe and Doya, 2017).

    From s′ = s(x) s(−x) and s″ = −s′ tanh(x/2):
    σ′ = s(x) [1 + x s(−x)] and σ″ = s′(x) [2 − x tanh(x/2)].
    """

    end_slopes = (0.0, 1.0)
    centre = 0.0
    _GATE_SERIES = gate_series(numerator=(0, 1), denominator=(1, 1))  # s = eˣ / (1 + eˣ)

    def value(self, x: Floats) -> Floats:
        return _times_logistic(np.maximum(x, -_FLAT), x)

    def slope(self, x: Floats) -> Floats:
        x = np.clip(x, -_FLAT, _FLAT)
        return _times_logistic(1 + x * logistic(-x), x)

    def curvature(self, x: Floats) -> Floats:
        x = -np.minimum(np.abs(x), _FLAT)  # σ″ is even
        return _times_logistic((2 - x * np.tanh(x / 2)) * logistic(-x), x)

    def difference(self, u: Floats, order: int) -> Floats:
        return mend_trough(super().difference(u, order), u, order, self._GATE_SERIES)


def _times_logistic(factor: Floats, x: Floats) -> Floats:
    return _times_exp(factor / (1 + np.exp(-np.abs(x))), np.minimum(x, 0.0))


def _times_exp(factor: Floats, x: Floats) -> Floats:
    """factor · eˣ for x ≤ 0.

    Below x = −708, eˣ is subnormal and short of digits, although the product may not be.
    There the exponential is multiplied in as two parts, each of them normal.
    """
    if np.all(x >= -700):
        return factor * np.exp(x)
    first = np.maximum(x, -700.0)
    return factor * np.exp(first) * np.exp(x - first)


class Mish(Hinge):
    """σ(x) = x G(x) with G = tanh(ln(1 + eˣ)) (Misra, 2019).

    tanh(ln y) = (y² − 1)/(y² + 1), so G is a rational function of eˣ. To keep that from
    overflowing write eˣ = p/r, with p = e^min(x, 0) and r = e^−max(x, 0), both at most 1.
    With D = p² + 2pr + 2r²:

        G  = p (p + 2r) / D           1 − G = 2r² / D
        G′ = 4pr² (p + r) / D²        G″ = G′ [r − 2pG] / (p + r)

    Neither G, 1 − G nor G′ holds a subtraction, so both tails keep their digits.
    """

    end_slopes = (0.0, 1.0)
    _GATE_SERIES = gate_series(numerator=(0, 2, 1), denominator=(2, 2, 1))

    def value(self, x: Floats) -> Floats:
        p, r, d = _mish_parts(x)
        return _times_exp(np.maximum(x, -_FLAT) * ((p + 2 * r) / d), np.minimum(x, 0.0))

    def slope(self, x: Floats) -> Floats:
        x = np.clip(x, -_FLAT, _FLAT)
        p, r, d = _mish_parts(x)
        return _times_exp((p + 2 * r + 4 * x * r * r * (p + r) / d) / d, np.minimum(x, 0.0))

    def curvature(self, x: Floats) -> Floats:
        x = np.clip(x, -_FLAT, _FLAT)
        p, r, d = _mish_parts(x)
        gate = p * (p + 2 * r) / d
        bracket = 2 * (p + r) + x * (r - 2 * p * gate)
        return _times_exp(4 * bracket / (d * d) * r * r, np.minimum(x, 0.0))

    def gap(self, x: Floats, right: Array) -> Floats:
        """x (G − 1) on the right and x G on the left."""
        p, r, d = _mish_parts(x)
        return np.where(
            right, -2 * x / d * r * r, _times_exp(x * ((p + 2 * r) / d), np.minimum(x, 0.0))
        )

    def gap_slope(self, x: Floats, right: Array) -> Floats:
        """(G − 1) + x G′ on the right and G + x G′ on the left."""
        p, r, d = _mish_parts(x)
        pull = 4 * x * (p + r) / d
        return np.where(
            right,
            (p * pull - 2) / d * r * r,
            _times_exp((p + 2 * r + pull * r * r) / d, np.minimum(x, 0.0)),
        )

    def difference(self, u: Floats, order: int) -> Floats:
        return mend_trough(super().difference(u, order), u, order, self._GATE_SERIES)


def _mish_parts(x: Floats) -> tuple[Floats, Floats, Floats]:
    p, r = np.exp(np.minimum(x, 0.0)), np.exp(-np.maximum(x, 0.0))
    return p, r, p * p + 2 * r * (p + r)

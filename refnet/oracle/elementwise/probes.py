"""The inputs at which an implementation is tried: wherever one is likely to break."""

from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import Activation
from refnet.oracle.elementwise.exact.formula import ExactFormula
from refnet.oracle.elementwise.quantities import centre_and_width, quantities_of, reference, rough
from refnet.oracle.elementwise.roots import sign_changes
from refnet.oracle.formats import Format

DEFAULT_DOMAIN = 1e4
GOLDEN = 0.6180339887498949


class Domain(NamedTuple):
    """The inputs that the verdict covers."""

    low: float
    high: float

    def covers(self, x: Array) -> Array:
        inside: Array = np.isfinite(x) & (self.low <= x) & (x <= self.high)
        return inside

    def __str__(self) -> str:
        if self.low == -self.high:
            return f"|x| ≤ {self.high:g}"
        return f"{self.low:g} ≤ x ≤ {self.high:g}"


def as_domain(domain: Any) -> Domain:
    """Read a bound on |x|, or a pair (low, high)."""
    try:
        low, high = (-float(domain), float(domain)) if isinstance(domain, Real) else domain
        if low < high:
            return Domain(float(low), float(high))
    except (TypeError, ValueError):
        pass
    raise ValueError(f"domain must be a positive bound on |x| or (low, high), not {domain!r}")


def probes(f: Activation, form: Format, domain: Domain, *, zeros: bool = True) -> Array:
    """The probes in ascending order, with both zeros, both infinities, and NaN last."""
    if form.is_short:
        x = _every_value(form)
    else:
        centre, width = centre_and_width(f)
        with np.errstate(all="ignore"):
            shape = _dense()
            landmarks = [*f.kinks(), centre, *domain, *_thresholds(form)]
            landmarks += [centre + width * threshold for threshold in _thresholds(form)]
            parts = [_binades(form), shape, centre + width * shape, _around(landmarks, form)]
            parts.append(domain.low + (domain.high - domain.low) * _spread(500))
            if zeros:
                parts.append(_around(_zeros(f, np.sort(centre + width * shape)), form))
        x = form.round(np.concatenate(parts))
    x = np.unique(x[np.isfinite(x) & (x != 0)])
    x = np.concatenate([[-np.inf], x[x < 0], [-0.0, 0.0], x[x > 0], [np.inf, np.nan]])
    if not domain.covers(x).any():
        raise ValueError(f"no {form.name} number lies in the domain {domain}")
    return x


def _every_value(form: Format) -> Array:
    bits = np.arange(2**15, dtype=np.uint32)
    # A bfloat16 is the upper half of a float32.
    pattern = bits.astype(np.uint16) if form.storage is np.float16 else bits << 16
    x = pattern.view(form.storage)
    return _both_signs(x[np.isfinite(x)].astype(float))


def _dense() -> Array:
    """Where a function of unit width does its bending, and the round numbers that code tests."""
    near, far = 8 * _spread(2000), 8 + 120 * _spread(1000)
    octaves = np.ldexp(1 + _spread(24 * 40), np.arange(24 * 40) % 40 - 26)
    return _both_signs(np.concatenate([near, far, octaves, np.arange(0, 64, 0.25)]))


def _binades(form: Format) -> Array:
    """Each power of two, subnormal ones too, and one number between it and the next."""
    exponents = np.arange(form.min_exponent - form.digits + 1, 2 - form.min_exponent)
    between = np.ldexp(1 + _spread(len(exponents)), exponents)
    return _both_signs(np.concatenate([np.ldexp(1.0, exponents), between]))


def _thresholds(form: Format) -> list[float]:
    """Where eˣ, its powers, e^(−x²/2), x² and x³ overflow, underflow or vanish beside 1."""
    limits = np.array([form.max, form.tiny, form.tiny * form.eps, form.eps, form.eps / 2])
    logs = np.abs(np.log(limits))
    sizes = [limits, limits ** (1 / 2), limits ** (1 / 3), 1 / limits[3:], np.sqrt(2 * logs)]
    return list(_both_signs(np.concatenate([*sizes, *(logs / k for k in (1, 2, 3, 4))])))


def _around(points: Any, form: Format) -> Array:
    """Each point, its nearest neighbours, and others at growing distances."""
    centres = form.round(np.unique(points))[:, None]
    distances = _both_signs(np.r_[0, 1, 2, 3, 16.0 ** np.arange(1, form.digits // 4)])
    return np.ravel(centres + form.ulp(centres) * distances)


def _zeros(f: Activation, grid: Array) -> Array:
    """Where the value or a derivative changes sign."""
    grid = grid[::16] if isinstance(f, ExactFormula) else grid  # mpmath is slow
    quantities = [partial(reference, rough(f), quantity) for quantity in quantities_of(f)]
    return np.concatenate([[0.0], *(sign_changes(quantity, grid) for quantity in quantities)])


def _spread(count: int) -> Array:
    """Evenly spread fractions that use every bit: the multiples of the golden ratio, mod 1."""
    return np.arange(1, count + 1) * GOLDEN % 1


def _both_signs(x: Array) -> Array:
    return np.concatenate([-x, x])

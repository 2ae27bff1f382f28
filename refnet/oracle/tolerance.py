"""What counts as accurate, imprecise or wrong at each probe.

One *unit* of error at x is ulp(y) + eps · s · |y′|: the rounding of the result y, plus what the
rounding of the argument does to it. No implementation can be expected to do better than a few.
"""

from dataclasses import dataclass

import numpy as np

from refnet.activations import Activation, Bell
from refnet.arrays import Array
from refnet.oracle.formats import Format
from refnet.oracle.quantities import ORDERS, reference
from refnet.oracle.textbook import term_size

VERDICTS = ("accurate", "imprecise", "wrong")
ACCURATE, IMPRECISE, WRONG = range(3)


@dataclass(frozen=True)
class Tolerance:
    """The reference for one quantity at finite inputs `x`, and how far a result may stray."""

    form: Format
    x: Array
    expected: Array
    low: Array  # with `high`, the range of right answers: one number, except at a kink
    high: Array
    unit: Array
    bound: float  # the units that are still accurate
    rounding: Array  # the error that is still only imprecise

    def error(self, got: Array) -> Array:
        """The distance from the right answers. Overflow counts as the largest number."""
        held = np.clip(got, -self.form.max, self.form.max)
        distance = np.maximum(np.maximum(self.low - held, held - self.high), 0.0)
        return np.where(np.isnan(got), np.inf, distance)

    def units(self, got: Array) -> Array:
        units: Array = self.error(got) / self.unit
        return units

    def grades(self, got: Array) -> Array:
        """ACCURATE, IMPRECISE or WRONG for each result."""
        explained = np.isfinite(got) & (self.error(got) <= self.rounding)
        return np.where(self.units(got) <= self.bound, ACCURATE, WRONG - explained)


def tolerance(f: Activation, quantity: str, form: Format, x: Array) -> Tolerance:
    """Call this, and the methods of its result, with NumPy's warnings off."""
    is_simple = quantity in ("value", "grad") and not isinstance(f, Bell)
    theta = f.theta if isinstance(f, Bell) else 1.0
    scale = np.abs(x) if is_simple else np.maximum(np.abs(x), theta)
    expected = reference(f, quantity, x)
    if np.isnan(expected).any():
        place = x[np.isnan(expected)]
        raise ValueError(f"the reference {quantity} of {f.name} is NaN at x = {place[0]:g}")
    kinks = np.array(f.kinks())
    to_kink = np.abs(x[:, None] - kinks).min(axis=1, initial=np.inf)

    # A kink is placed by sums such as x/θ + 1, which round. And a subnormal x may be read as 0.
    blur = 2 * form.eps * np.abs(kinks).max(initial=0.0) + form.tiny
    at_kink = to_kink <= blur
    low, high = expected.copy(), expected.copy()
    if at_kink.any():
        kink = kinks[np.abs(x[at_kink, None] - kinks).argmin(axis=1)]
        sides = [expected[at_kink], *(reference(f, quantity, kink + s * blur) for s in (-1, 0, 1))]
        low[at_kink], high[at_kink] = np.min(sides, axis=0), np.max(sides, axis=0)

    # Underflow may be flushed to 0, in a bell before the division by θ.
    divisions = 1 + ORDERS.get(quantity, quantity == "grad_theta")
    flushed = np.abs(expected) < form.tiny * max(1.0, theta**-divisions)
    low, high = np.where(flushed, low.clip(max=0), low), np.where(flushed, high.clip(min=0), high)
    low, high = np.clip(low, -form.max, form.max), np.clip(high, -form.max, form.max)

    # |y′| · s by a difference on each side. Next to a kink it is taken a little farther out.
    origin = np.where(at_kink, x + 4 * blur, x)
    centre = expected.copy()
    centre[at_kink] = reference(f, quantity, origin[at_kink])
    step = np.minimum(2.0**-26 * scale, np.where(at_kink, blur, to_kink / 2))
    change = np.fmax(*(np.abs(reference(f, quantity, origin + s * step) - centre) for s in (-1, 1)))
    sensitivity = form.eps * change * (scale / step)
    usable = np.isfinite(sensitivity) & (np.abs(expected) <= form.max)
    unit = form.ulp(np.maximum(-low, high)) + np.where(usable, sensitivity, 0.0)
    unit = np.where(flushed, np.maximum(unit, _underflow_grain(form, theta, divisions)), unit)

    bound = accurate_bound(form, is_simple)
    if f.name == "b-repu" and (quantity == "grad_q" or f.params["q"] % 1):
        # Here the reference itself is a cancelling sum, good to nine or ten digits.
        own_error = 1e-9 * np.abs(expected) + 1e-10 * (to_kink < 2 * theta) / theta**divisions
        unit = unit + np.where(usable, own_error / bound, 0.0)
    terms = np.nan_to_num(term_size(f, quantity, x), nan=np.inf)
    rounding = 2 * bound * unit + (1 if form.is_short else 4) * form.eps * terms
    return Tolerance(form, x, expected, low, high, unit, bound, rounding)


def accurate_bound(form: Format, is_simple: bool) -> float:
    """The units allowed: fewer for the value and slope of a plain activation than for the rest.

    refnet itself is held to 8 and 32. In float64 the reference may be off by as much again.
    In 16 bits, 32 units would be a quarter of the answer.
    """
    return (8.0 if is_simple else 32.0) * {53: 2, 24: 1}.get(form.digits, 1 / 4)


def _underflow_grain(form: Format, theta: float, divisions: int) -> float:
    """The spacing of subnormal numbers, once a bell has divided them by θ."""
    return form.tiny * form.eps * max(1.0, theta**-divisions)

"""What counts as accurate, imprecise or wrong at each probe.

One *unit* of error at x is ulp(y) + eps · s · |y′|: the rounding of the result y, plus what the
rounding of the argument does to it. No implementation can be expected to do better than a few.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import Activation, Bell
from refnet.activations.base import Formula
from refnet.oracle.elementwise.quantities import ORDERS, reference, rough
from refnet.oracle.elementwise.textbook import term_size
from refnet.oracle.formats import Format
from refnet.oracle.verdicts import ACCURATE, IMPRECISE, WRONG, Budget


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
    terms: Callable[[], Array]  # the size of the textbook formula's terms, if it is needed

    @cached_property
    def rounding(self) -> Array:
        """The error that is still only imprecise."""
        # float64 has digits to spare for a library's tanh or erf; 16 bits have none.
        roundings = {53: 16, 24: 4}.get(self.form.digits, 1)
        terms = np.nan_to_num(self.terms(), nan=np.inf)
        allowed: Array = 2 * self.bound * self.unit + roundings * self.form.eps * terms
        return allowed

    def error(self, got: Array) -> Array:
        """The distance from the right answers. Overflow counts as the largest number."""
        held = np.clip(got, -self.form.max, self.form.max)
        distance = np.maximum(np.maximum(self.low - held, held - self.high), 0.0)
        return np.where(np.isnan(got), np.inf, distance)

    def units(self, got: Array) -> Array:
        units: Array = self.error(got) / self.unit
        return units

    def grades(self, got: Array, budget: Budget | None = None) -> Array:
        """ACCURATE, IMPRECISE or WRONG for each result."""
        if budget:
            return np.where(self.error(got) <= budget.allowed(self.expected), ACCURATE, WRONG)
        accurate = self.units(got) <= self.bound
        explained = accurate.all() or np.isfinite(got) & (self.error(got) <= self.rounding)
        return np.where(accurate, ACCURATE, np.where(explained, IMPRECISE, WRONG))


def tolerance(f: Activation, quantity: str, form: Format, x: Array) -> Tolerance:
    """Call this, and the methods of its result, with NumPy's warnings off."""
    exact = partial(reference, f, quantity)
    expected = exact(x)
    if np.isnan(expected).any():
        place = x[np.isnan(expected)][0]
        raise ValueError(f"the reference {quantity} of {f.name} is NaN at x = {place:g}")
    is_simple = quantity in ("value", "grad") and not isinstance(f, Bell)
    theta = np.float64(f.unit_of_x)
    # A bell is the unit bell over a power of θ, which magnifies whatever that one has lost.
    gain = theta ** -(1 + ORDERS.get(quantity, int(quantity == "grad_theta")))

    kinks = _Kinks(np.array(f.kinks()), form, x)
    low, high = kinks.right_answers(exact, expected)
    # JAX reads a subnormal x as 0, which matters at a jump that a user's class does not list.
    read = np.where(np.abs(x) < form.tiny, exact(np.zeros(1)), expected)
    low, high = np.fmin(low, read), np.fmax(high, read)
    # A result that underflows may lose every digit, and so may be flushed to 0.
    flushed = np.abs(expected) < form.tiny * max(gain, 1)
    # A subnormal x may be compared as 0, and so come through the branch of the other sign.
    lost = np.where(flushed, np.maximum(np.abs(expected), np.abs(x) * (np.abs(x) < form.tiny)), 0.0)
    low, high = low - lost, high + lost
    low, high = np.clip(low, -form.max, form.max), np.clip(high, -form.max, form.max)

    scale = np.abs(x) if is_simple else np.maximum(np.abs(x), theta)
    slack = form.eps * kinks.sensitivity(partial(reference, rough(f), quantity), expected, scale)
    bound = accurate_bound(form, is_simple)
    relative, absolute = f.own_error(quantity.removeprefix("grad_"))
    if relative:  # the reference itself is a cancelling sum here
        near_kinks = absolute * gain * (kinks.distance < 2 * theta)
        slack += (relative * np.abs(expected) + near_kinks) / bound
    slack = np.where(np.isfinite(slack) & (np.abs(expected) <= form.max), slack, 0.0)
    unit = form.ulp(np.where(flushed, form.tiny * max(gain, 1), expected)) + slack
    terms = partial(term_size, f, quantity, x, form.eps)
    return Tolerance(form, x, expected, low, high, unit, bound, terms)


def accurate_bound(form: Format, is_simple: bool) -> float:
    """The units allowed: fewer for the value and slope of a plain activation than for the rest.

    refnet itself is held to 8 and 32. In float64 the reference may be off by as much again.
    In 16 bits, 32 units would be a quarter of the answer.
    """
    return (8.0 if is_simple else 32.0) * {53: 2, 24: 1}.get(form.digits, 1 / 4)


class _Kinks:
    """Where the inputs `x` lie among the kinks at `places`."""

    def __init__(self, places: Array, form: Format, x: Array) -> None:
        self.places, self.x = places, x
        self.distance = np.abs(x[:, None] - places).min(axis=1, initial=np.inf)
        # A kink is found by sums such as x/θ + 1, which round. And a subnormal x may be read as 0.
        self.blur = 2 * form.eps * np.abs(places).max(initial=0.0) + form.tiny
        self.on = self.distance <= self.blur

    def right_answers(self, exact: Formula, expected: Array) -> tuple[Array, Array]:
        """The least and the greatest: on a kink, anything between its two sides."""
        low, high = expected.copy(), expected.copy()
        for place in self.places:
            sides = place + np.array([-self.blur, 0, self.blur])
            values = exact(np.r_[sides, np.nextafter(place, [-np.inf, np.inf])])
            near = np.abs(self.x - place) <= self.blur
            low[near] = np.minimum(low[near], values.min())
            high[near] = np.maximum(high[near], values.max())
        return low, high

    def sensitivity(self, exact: Formula, expected: Array, scale: Array) -> Array:
        """s · |y′|, by a difference on each side that never steps across a kink."""
        x, middle = np.where(self.on, self.x + 4 * self.blur, self.x), expected.copy()
        middle[self.on] = exact(x[self.on])
        step = np.minimum(2.0**-26 * scale, np.where(self.on, self.blur, self.distance / 2))
        change = np.fmax(np.abs(exact(x - step) - middle), np.abs(exact(x + step) - middle))
        sensitivity: Array = change * (scale / step)
        return sensitivity

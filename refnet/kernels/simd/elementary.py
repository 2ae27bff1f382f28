"""exp, log, erf and their like, spelt out in the few operations that vectors have.

Each is a polynomial after a change of variable, fitted when it is first needed. Its relative error
is a few roundings of its argument and its result.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from refnet.kernels.formulas.fitting import fitted
from refnet.kernels.simd.machine import HAS_AVX512, DType
from refnet.tracing.tracer import Node, Traced, apply

LN2, SQRT2, PI = math.log(2), math.sqrt(2), math.pi


def _exp2m1_ratio(r: float) -> float:
    """(2ʳ − 1)/r."""
    return math.expm1(r * LN2) / r


def _odd_part(function: Callable[[float], float], square: float) -> float:
    """An odd function is x times a function of x²."""
    return function(math.sqrt(square)) / math.sqrt(square)


_ATANH, _ATAN, _SIN, _ERF = (
    partial(_odd_part, f) for f in (math.atanh, math.atan, math.sin, math.erf)
)


def _scaled_erfcx(t: float) -> float:
    """(x + 3)·exp(x²)·erfc x at t = (x − 3)/(x + 3), which changes slowly for all x ≥ 0."""
    x = 3 * (1 + t) / (1 - t)
    if x < 2:
        return (x + 3) * math.exp(x * x) * math.erfc(x)
    fraction = x
    for k in range(200, 0, -1):  # Laplace's continued fraction
        fraction = x + k / 2 / fraction
    return (x + 3) / (fraction * math.sqrt(PI))


class Elementary:
    """A method for each operation of the tracer that is no single instruction."""

    def __init__(self, dtype: DType) -> None:
        self.is_single, self.info = dtype.itemsize == 4, np.finfo(dtype)
        self.fraction_bits, self.bias = int(self.info.nmant), int(self.info.maxexp) - 1

    def _polynomial(
        self, x: Any, function: Any, interval: tuple[float, float], degrees: tuple[int, int]
    ) -> Any:
        return np.polyval(fitted(function, interval, degrees[not self.is_single]), x)

    def minimum(self, x: Any, y: Any) -> Any:
        return _either(x, y, np.greater)

    def maximum(self, x: Any, y: Any) -> Any:
        return _either(x, y, np.less)

    def _clip(self, x: Any, low: float, high: float) -> Any:
        return self.minimum(self.maximum(x, low), high)

    def sign(self, x: Any) -> Any:
        return np.where(abs(x) > 0, np.copysign(1, x), x)

    def nextafter(self, x: Any, toward: Any) -> Any:
        step = self.maximum(abs(x) * (0.6 * self.info.eps), self.info.tiny)
        return np.where(x < toward, x + step, np.where(x > toward, x - step, x))

    def hypot(self, x: Any, y: Any) -> Any:
        large, small = self.maximum(abs(x), abs(y)), self.minimum(abs(x), abs(y))
        ratio = np.where(small == large, 1, small / large)
        return large * np.sqrt(1 + ratio * ratio)

    # Exponentials.

    def _power_of_two(self, t: Any) -> tuple[Any, Any]:
        """2ⁿ and r, for which 2ᵗ = 2ⁿ·2ʳ with n the integer nearest t.

        Adding 2^(fraction bits) rounds t to n and leaves n in the last bits of the float.
        Shifted up into the exponent field, with its bias, they spell 2ⁿ; and at the ends 0 or ∞.
        """
        rounder = 2.0**self.fraction_bits + self.bias
        rounded = t + rounder
        return apply("bits_left", rounded, self.fraction_bits), t - (rounded - rounder)

    def _exp2(self, t: Any) -> Any:
        if HAS_AVX512:  # it has instructions for r and for the product, which need no clipping
            r = apply("fraction", t)
            return apply("times_power_of_two", self._exp2_near_zero(r), t - r)
        clipped = self.maximum(t, -self.bias)
        if _sign(t.node) >= 0:
            clipped = self.minimum(clipped, self.bias + 1)
        power, r = self._power_of_two(clipped)
        return power * self._exp2_near_zero(r)

    def _exp2_near_zero(self, r: Any) -> Any:
        """Exactly 1 at 0. Otherwise a θ that steps by factors would drift without a gradient."""
        ratio = fitted(_exp2m1_ratio, (-0.5, 0.5), 4 if self.is_single else 9, np.abs)
        return 1 + r * np.polyval(ratio, r)

    def exp(self, x: Any) -> Any:
        rest, factor, shift = _as_line(x)
        if abs(shift) > 4:
            return self._exp2(x * (1 / LN2))
        # The terms of a bell, at u + 1, u and u − 1, then share one eᵘ.
        power = self._exp2(rest * (factor / LN2))
        return power * math.exp(shift) if shift else power

    def _finite_exp2m1(self, t: Any, limit: float) -> Any:
        power, r = self._power_of_two(self._clip(t, -limit, limit))
        ratio = self._polynomial(r, _exp2m1_ratio, (-0.5, 0.5), (5, 10))
        return (power * r) * ratio + (power - 1)

    def expm1(self, x: Any) -> Any:
        t = x * (1 / LN2)
        return np.where(t > self.bias, np.inf, self._finite_exp2m1(t, self.bias))

    def expit(self, x: Any) -> Any:
        return 1 / (1 + self.exp(-x))

    def tanh(self, x: Any) -> Any:
        e = self._finite_exp2m1(x * (2 / LN2), 60)
        return e / (e + 2)

    def sinh(self, x: Any) -> Any:
        e = self.expm1(abs(x))
        return np.copysign(0.5 * e * (1 + 1 / (e + 1)), x)

    def cosh(self, x: Any) -> Any:
        e = self.exp(abs(x))
        return 0.5 * (e + 1 / e)

    def power(self, x: Any, y: Any) -> Any:
        size, is_whole = self.exp(y * self.log(abs(x))), np.rint(y) == y
        signed = np.where(np.rint(y / 2) == y / 2, size, np.copysign(size, x))
        return np.where(y == 0, 1, np.where(is_whole, signed, np.where(x < 0, np.nan, size)))

    def cbrt(self, x: Any) -> Any:
        return np.copysign(self.exp(self.log(abs(x)) * (1 / 3)), x)

    # Logarithms.

    def log(self, x: Any) -> Any:
        """For x = 2ⁿ·m with m within a factor √2 of 1, ln m = 2 atanh((m − 1)/(m + 1))."""
        # The reverse of the trick in `_power_of_two`: the exponent field becomes the last bits.
        field, rounder = apply("bits_right", x * SQRT2, self.fraction_bits), 2.0**self.fraction_bits
        n = apply("bits_or", field, rounder) - (rounder + self.bias)
        power = apply("bits_left", field, self.fraction_bits)
        s = (x - power) / (x + power)
        usual = n * LN2 + (2 * s) * self._polynomial(s * s, _ATANH, (0, 0.0295), (3, 7))
        extreme = np.where(x == 0, -np.inf, np.where(x > 0, np.inf, np.nan))
        return np.where((x > 0) & (x < self.info.max / 2), usual, extreme)

    def log1p(self, x: Any) -> Any:
        u = 1 + x  # what this rounds off is put back, to first order
        return self.log(u) + np.where(abs(x) < 0.5, (x - (u - 1)) / u, 0)

    def _log1p_to_one(self, x: Any) -> Any:
        s = x / (2 + x)
        return (2 * s) * self._polynomial(s * s, _ATANH, (0, 1 / 9), (4, 10))

    def logaddexp(self, x: Any, y: Any) -> Any:
        return self.maximum(x, y) + self._log1p_to_one(self.exp(-abs(x - y)))

    def log_expit(self, x: Any) -> Any:
        return self.minimum(x, 0) - self._log1p_to_one(self.exp(-abs(x)))

    def arctanh(self, x: Any) -> Any:
        return np.copysign(0.5 * self.log1p(2 * abs(x) / (1 - abs(x))), x)

    def arcsinh(self, x: Any) -> Any:
        a = abs(x)
        return np.copysign(self.log1p(a + a * (a / (1 + self.hypot(a, 1)))), x)

    def arccosh(self, x: Any) -> Any:
        return self.log1p((x - 1) + np.sqrt(x - 1) * np.sqrt(x + 1))

    # Angles.

    def _sine_about(self, x: Any, half_turns: Any, n: Any) -> Any:
        """(−1)ⁿ sin(x − π·half_turns). π is taken off in parts, whose products are exact."""
        r, left = x, PI
        for bits in 7, 18, 29:
            part = round(left * 2**bits) / 2**bits
            r, left = r - half_turns * part, left - part
        r = self._clip(r - half_turns * (left + math.sin(PI)), -1.6, 1.6)
        sine = r * self._polynomial(r * r, _SIN, (0, 2.56), (4, 8))
        return np.where(np.rint(n * 0.5) == n * 0.5, sine, -sine)

    def sin(self, x: Any) -> Any:
        n = np.rint(x * (1 / PI))
        return self._sine_about(x, n, n)

    def cos(self, x: Any) -> Any:
        n = np.rint(x * (1 / PI) + 0.5)
        return self._sine_about(x, n - 0.5, n)

    def tan(self, x: Any) -> Any:
        return self.sin(x) / self.cos(x)

    def arctan2(self, y: Any, x: Any) -> Any:
        large, small = self.maximum(abs(x), abs(y)), self.minimum(abs(x), abs(y))
        is_wide = small > (SQRT2 - 1) * large  # then the angle is measured from π/4
        t = np.where(is_wide, small - large, small) / np.where(is_wide, small + large, large)
        angle = t * self._polynomial(t * t, _ATAN, (0, 0.172), (4, 10))
        angle = np.where(large == 0, 0, angle + np.where(is_wide, PI / 4, 0))
        angle = np.where(abs(y) > abs(x), PI / 2 - angle, angle)
        return np.copysign(np.where(x < 0, PI - angle, angle), y)

    def arctan(self, x: Any) -> Any:
        return self.arctan2(x, np.ones_like(x))

    def arcsin(self, x: Any) -> Any:
        return self.arctan2(x, np.sqrt((1 - x) * (1 + x)))

    def arccos(self, x: Any) -> Any:
        return self.arctan2(np.sqrt((1 - x) * (1 + x)), x)

    # The normal distribution.

    def _erfcx_right(self, x: Any) -> Any:
        inverse = 1 / (x + 3)
        return inverse * self._polynomial(1 - 6 * inverse, _scaled_erfcx, (-1, 1), (10, 22))

    def erfcx(self, x: Any) -> Any:
        right = self._erfcx_right(abs(x))
        return np.where(x < 0, 2 * self.exp(x * x) - right, right)

    def erfc(self, x: Any) -> Any:
        right = self._erfcx_right(abs(x)) * self.exp(-(x * x))
        return np.where(x < 0, 2 - right, right)

    def erf(self, x: Any) -> Any:
        near = x * self._polynomial(x * x, _ERF, (0, 0.25), (4, 8))
        right = self._erfcx_right(abs(x)) * self.exp(-(x * x))
        return np.where(abs(x) < 0.5, near, np.copysign(1 - right, x))

    def ndtr(self, x: Any) -> Any:
        tail = self._erfcx_right(abs(x) * (1 / SQRT2)) * 0.5 * self.exp((x * x) * -0.5)
        return np.where(x > 0, 1 - tail, tail)


def _either(x: Any, y: Any, loses: Any) -> Any:
    """y if x loses to it. NaN in either stays NaN, so that divergence is seen."""
    if not isinstance(x, Traced) or x.node.operation == "constant":
        x, y = y, x
    is_constant = not isinstance(y, Traced) or y.node.operation == "constant"
    return np.where(loses(x, y) if is_constant else loses(x, y) | np.isnan(y), y, x)


def _as_line(x: Traced) -> tuple[Traced, float, float]:
    """a, f and c with x = a·f + c, for the constants f and c that are in plain view."""
    operation, arguments = x.node.operation, x.node.arguments
    if operation == "negative":
        rest, factor, shift = _as_line(Traced(arguments[0]))
        return rest, -factor, -shift
    if operation in ("add", "subtract", "multiply") and arguments[1].operation == "constant":
        (number,), (rest, factor, shift) = arguments[1].arguments, _as_line(Traced(arguments[0]))
        if operation == "multiply":
            return rest, factor * number, shift * number
        return rest, factor, shift + (number if operation == "add" else -number)
    return x, 1.0, 0.0


def _sign(node: Node) -> int:
    """1 if a value is plainly never negative, −1 if it is never positive, and otherwise 0."""
    arguments = node.arguments
    match node.operation:
        case "constant":
            return 1 if arguments[0] >= 0 else -1
        case "absolute":
            return 1
        case "maximum":
            return 1 if 1 in map(_sign, arguments) else 0
        case "negative":
            return -_sign(arguments[0])
        case "multiply":
            return 1 if arguments[0] is arguments[1] else _sign(arguments[0]) * _sign(arguments[1])
    return 0

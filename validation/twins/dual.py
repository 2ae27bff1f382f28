"""Forward-mode differentiation over mpmath, with no step size to choose.

A `Dual` is a + bε with ε² = 0, so f(a + ε) = f(a) + f′(a)ε. Its parts may be duals themselves,
which gives higher and mixed derivatives. The module also serves as the `lib` of `definitions`.
"""

from functools import lru_cache

from mpmath import mp


class Dual:
    __slots__ = ("a", "b")

    def __init__(self, a, b):
        self.a, self.b = a, b

    def __add__(self, other):
        if isinstance(other, Dual):
            return Dual(self.a + other.a, self.b + other.b)
        return Dual(self.a + other, self.b)

    def __mul__(self, other):
        if isinstance(other, Dual):
            return Dual(self.a * other.a, self.a * other.b + self.b * other.a)
        return Dual(self.a * other, self.b * other)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self):
        return Dual(-self.a, -self.b)

    def __sub__(self, other):
        return self + -other

    def __rsub__(self, other):
        return -self + other

    def __truediv__(self, other):
        if not isinstance(other, Dual):
            return Dual(self.a / other, self.b / other)
        quotient = self.a / other.a
        return Dual(quotient, (self.b - quotient * other.b) / other.a)

    def __rtruediv__(self, other):
        quotient = other / self.a
        return Dual(quotient, -quotient * self.b / self.a)

    def __pow__(self, power):
        if isinstance(power, Dual):
            return exp(power * log(self))
        return Dual(self.a**power, power * self.a ** (power - 1) * self.b)

    def __gt__(self, other):
        return real(self) > real(other)


def real(x):
    return real(x.a) if isinstance(x, Dual) else x


def variable(value, seeds):
    """`value`, with one ε for each of `seeds`: 1 where we differentiate in it, else 0."""
    if not seeds:
        return mp.mpf(value)
    return Dual(variable(value, seeds[1:]), variable(seeds[0], [0] * len(seeds[1:])))


@lru_cache(maxsize=4096)
def _remembered(function, x, precision):
    """A value and its derivatives need the same few results, at thousands of bits."""
    return function(x)


def exp(x):
    if not isinstance(x, Dual):
        return _remembered(mp.exp, x, mp.prec) if x > -1e4 else mp.zero
    value = exp(x.a)
    return Dual(value, value * x.b)


def log(x):
    return Dual(log(x.a), x.b / x.a) if isinstance(x, Dual) else _remembered(mp.log, x, mp.prec)


def tanh(x):
    if not isinstance(x, Dual):
        return _remembered(mp.tanh, x, mp.prec)
    value = tanh(x.a)
    return Dual(value, (1 - value * value) * x.b)


def sin(x):
    if isinstance(x, Dual):
        return Dual(sin(x.a), cos(x.a) * x.b)
    return _remembered(mp.sin, x, mp.prec)


def cos(x):
    if isinstance(x, Dual):
        return Dual(cos(x.a), (0 - sin(x.a)) * x.b)
    return _remembered(mp.cos, x, mp.prec)


def normal_cdf(x):
    if isinstance(x, Dual):
        density = exp(-x.a * x.a / 2) / mp.sqrt(2 * mp.pi)
        return Dual(normal_cdf(x.a), density * x.b)
    # mpmath's erfc overflows on huge arguments. At 42 the tail is below 1e-380.
    return _remembered(mp.ncdf, x, mp.prec) if abs(x) < 42 else mp.mpf(x > 0)


def number(digits):
    return mp.mpf(digits)


def where(condition, yes, no):
    return yes if condition else no


def floor(x):
    return int(mp.floor(real(x)))


def ceil(x):
    return int(mp.ceil(real(x)))

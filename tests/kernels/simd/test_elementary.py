"""Every operation of the tracer, compiled, against NumPy and SciPy."""

import numpy as np
import pytest
from scipy import special

from refnet.kernels.simd.elementwise import Shape
from refnet.kernels.trainers.binding import Extent, bind
from refnet.kernels.trainers.plan import make_now
from refnet.tracing.operations import COMPARISONS, LOGIC, OPERATIONS
from refnet.tracing.tracer import symbol, trace

RNG = np.random.default_rng(0)
SPECIAL = [0, 1, -1, 2, -2, 3, -3, 0.5, -0.5, 1e-20, -1e-20, 1e15, -1e15, np.nan, 100, -100]
X = np.concatenate([SPECIAL, RNG.normal(size=1008) * 10 ** RNG.uniform(-4, 1.3, 1008)])
Y = np.concatenate([SPECIAL[::-1], RNG.integers(-3, 4, 304), RNG.normal(size=704)])


def compiled(formula, x, y):
    program, out = trace(lambda: [formula(symbol("x"), symbol("y"))]), np.empty_like(x)
    extent = Extent(1, [0, x.nbytes // Extent(1, []).row_stride])
    make_now(bind(program, Shape(x.dtype, ("out",)), {"x": x, "y": y, "out": out}, extent))
    return out


@np.errstate(all="ignore")
def assert_as_numpy(formula, dtype, x=X, y=Y):
    """Within a few roundings of the result, and of the arguments."""
    x, y, info = x.astype(dtype), y.astype(dtype), np.finfo(dtype)
    got, exact = compiled(formula, x, y), formula(x.astype(float), y.astype(float))
    moved = [formula(x.astype(float) * (1 + s * info.eps), y.astype(float)) for s in (-2.0, 2.0)]
    sensitivity = np.nan_to_num(np.abs(moved - exact).max(axis=0))
    # A power goes through its logarithm, whose rounding the exponential magnifies.
    growth = np.maximum(1, np.abs(np.log(np.abs(exact) + info.tiny)) / 4)
    bound = 8 * info.eps * growth * np.abs(exact) + 2 * sensitivity + 4 * info.tiny
    is_right = (np.abs(got - exact) <= bound) | (got == exact.astype(dtype))
    is_right |= np.isnan(got) & np.isnan(exact)
    i = is_right.argmin()
    assert is_right[i], f"at {x[i]!r}, {y[i]!r}: {got[i]!r}, not {exact[i]!r}"


@pytest.mark.parametrize(
    "name", sorted(OPERATIONS - COMPARISONS - LOGIC - {"where", "to_float32", "nextafter"})
)
def test_each_operation(name, dtype):
    ufunc = getattr(np, name, None) or getattr(special, name)
    x = np.clip(X, -100, 100) if name in ("sin", "cos", "tan") else X
    assert_as_numpy(lambda x, y: ufunc(*(x, y)[: ufunc.nin]), dtype, x)


def test_the_exponential_of_a_tiny_step_has_no_bias(dtype):
    x = (np.arange(-8, 8) * np.finfo(dtype).eps / 64).astype(dtype)
    assert (compiled(lambda x, y: np.exp(x), x, x) == 1).all()


def test_nextafter_moves_the_right_way_by_a_rounding_or_two(dtype):
    x = X[~np.isnan(X)][:1008].astype(dtype)
    for toward in -np.inf, np.inf:
        step = compiled(np.nextafter, x, np.full_like(x, toward)) - x
        assert (np.sign(step) == np.sign(toward)).all()
        assert (np.abs(step) <= np.maximum(2 * np.spacing(np.abs(x)), np.finfo(dtype).tiny)).all()


def masked(x, y):
    out = np.zeros_like(x)
    out[x > 0] = np.sqrt(x[x > 0])
    out[(x < -1) & ~(y > 0)] = 7
    alias = out
    alias *= 2
    return out


FORMULAS = [
    masked,
    lambda x, y: x**3 * 2 / 3,
    lambda x, y: abs(x) ** -1.5,
    lambda x, y: (2 * x) ** 2 / (-3 * y),
    lambda x, y: 2.0**x,
    lambda x, y: np.exp(2 * (x - 1)),
    lambda x, y: np.exp(-(x + 1)) + np.exp(1 - x) + np.exp(-x),
    lambda x, y: np.exp(-abs(x) * -2) + np.exp(x * x * -1),
    lambda x, y: 1 / x * (1 / y) * (1 / np.exp(x)),  # more divisions than the divider is given
    lambda x, y: np.sqrt(np.exp(x)),
    lambda x, y: (x > 0) * 1.0 + (y > 0) * (x <= 1) + ((x > 1) + (y < 0)),
    lambda x, y: np.where(x, y, 3) - 0 * np.ones_like(y),
    lambda x, y: np.where((x >= 1) ^ (y != 0), x > 2, y == 1).astype(float),
    lambda x, y: np.clip(x, None, 2) * np.clip(y, -1, None) * x.clip(-2, 2),
    lambda x, y: np.select([x > 1, x > 0], [x, y], -1.0),
    lambda x, y: np.piecewise(x, [x < 1, x < 0], [np.square, 5.0, lambda v: -v]),
    lambda x, y: np.fmax(x, y) * np.fmin(x, y),
    lambda x, y: np.heaviside(x, 0.25) * np.reciprocal(y),
    lambda x, y: np.log2(abs(x)) * np.log10(abs(y)) * np.exp2(x),
    lambda x, y: np.where(np.isfinite(x) & ~np.isinf(y), np.floor_divide(x, 2), 0.0),
    lambda x, y: np.polyval([2, 3, 4], abs(x)),
    lambda x, y: np.exp(x, where=x < 0, out=np.ones_like(x)),
    lambda x, y: x.astype(np.float32).astype(float),
]


@pytest.mark.parametrize("number", range(len(FORMULAS)))
def test_what_the_tracer_and_the_simplifier_rewrite(number, dtype):
    usual = np.where((np.abs(X) > 30) | (np.abs(X) < 1e-10) & (X != 0), 0.25, X)
    assert_as_numpy(FORMULAS[number], dtype, usual, np.where(np.abs(Y) < 50, np.round(Y, 3), 1))

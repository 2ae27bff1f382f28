"""Differential equations whose solutions are known.

So that NumPy and JAX can run the same residual, it takes `lib` for the library, and a derivative
by a name such as `u_xx`.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy import pi
from scipy.optimize import brentq
from scipy.special import ellipj

import refnet


@dataclass(frozen=True)
class Problem:
    """`size` is that of the equation's terms, which a method without scaling needs to be told."""

    equation: Callable
    domain: dict
    conditions: list
    exact: Callable
    size: float = 1.0
    constants: dict = field(default_factory=dict)
    inside: Callable | None = None

    def solve(self, **options):
        return refnet.solve(
            _for_refnet(self.equation),
            self.domain,
            [(where, _for_refnet(residual)) for where, residual in self.conditions],
            constants=self.constants,
            inside=self.inside,
            **options,
        )

    def points(self, count, rng):
        """Uniform in the box, less those that are not inside."""
        drawn = {name: rng.uniform(*ends, count) for name, ends in self.domain.items()}
        kept = self.inside(**drawn) if self.inside else slice(None)
        return {name: values[kept] for name, values in drawn.items()}

    def error(self, points, values):
        """The relative L2 error."""
        exact = self.exact(**points)
        return np.linalg.norm(values - exact) / np.linalg.norm(exact)


def call(residual, derivative, others):
    """`derivative("xt")` gives the argument `u_xt`, and `derivative("")` gives `u`."""
    names = inspect.signature(residual).parameters
    return residual(*(others[name] if name in others else derivative(name[2:]) for name in names))


def _for_refnet(residual):
    return lambda u, **others: call(residual, lambda wrt: u.d(*wrt), others | {"lib": np})


def _bratu(x):
    c = brentq(lambda c: c - np.sqrt(2) * np.cosh(c / 4), 0, 3, xtol=1e-15)
    return -2 * np.log(np.cosh((x - 0.5) * c / 2) / np.cosh(c / 4))


def _pendulum(t):
    _, cn, dn, _ = ellipj(t, np.sin(1) ** 2)
    return 2 * np.arcsin(np.sin(1) * cn / dn)


def on_disc(x, y, lib=np):
    return lib.sin(2 * x) * lib.cos(3 * y) + x * y


def disc_source(x, y, lib=np):
    return -13 * lib.sin(2 * x) * lib.cos(3 * y) - on_disc(x, y, lib) ** 3


def two_modes(x, t, lib=np):
    return sum(lib.exp(-0.1 * (n * pi) ** 2 * t) * lib.sin(n * pi * x) / n for n in (1, 3))


def waves(x, y, lib=np):
    return lib.sin(pi * x) * lib.sin(4 * pi * y)


def _cole_hopf(x, t):
    """Burgers' equation becomes the heat equation, whose integral Gauss-Hermite gives."""
    nodes, weights = np.polynomial.hermite.hermgauss(200)
    y = x[..., None] - 2 * np.sqrt(VISCOSITY * t)[..., None] * nodes
    shares = weights * np.exp(-np.cos(pi * y) / (2 * pi * VISCOSITY))
    return -np.sum(np.sin(pi * y) * shares, axis=-1) / shares.sum(axis=-1)


VISCOSITY, DIFFUSIVITY = 0.01 / pi, 0.1
SQUARE, ROD = {"x": (-1, 1), "y": (-1, 1)}, {"x": (0, 1), "t": (0, 1)}
_ANGLES = np.linspace(0, 2 * pi, 200, endpoint=False)
_rng = np.random.default_rng(0)
MEASURED_AT = {"x": _rng.random(50), "t": _rng.random(50)}
MEASURED = two_modes(**MEASURED_AT) * (1 + 0.01 * _rng.normal(size=50))


def _zero_at(name, *places):
    return [({name: place}, lambda u: u) for place in places]


_HEAT_CONDITIONS = [({"t": 0}, lambda u, x, lib: u - two_modes(x, 0, lib)), *_zero_at("x", 0, 1)]

PROBLEMS = {
    "Bratu": Problem(
        lambda u, u_xx, lib: u_xx + lib.exp(u), {"x": (0, 1)}, _zero_at("x", 0, 1), _bratu
    ),
    "boundary layer": Problem(
        lambda u, u_x, u_xx: 0.02 * u_xx - u * u_x,
        {"x": (0, 1)},
        [*_zero_at("x", 0), ({"x": 1}, lambda u: u + np.tanh(25))],
        lambda x: -np.tanh(25 * x),
    ),
    "pendulum": Problem(
        lambda u, u_tt, lib: u_tt + lib.sin(u),
        {"t": (0, 20)},
        [({"t": 0}, lambda u: u - 2), ({"t": 0}, lambda u_t: u_t)],
        _pendulum,
    ),
    "Poisson": Problem(
        lambda u, u_xx, u_yy, x, y, lib: u_xx + u_yy - u**3 - disc_source(x, y, lib),
        SQUARE,
        [
            (
                {"x": np.cos(_ANGLES), "y": np.sin(_ANGLES)},
                lambda u, x, y, lib: u - on_disc(x, y, lib),
            )
        ],
        on_disc,
        size=13,
        inside=lambda x, y: x**2 + y**2 < 1,
    ),
    "heat": Problem(lambda u_t, u_xx: u_t - DIFFUSIVITY * u_xx, ROD, _HEAT_CONDITIONS, two_modes),
    "Helmholtz": Problem(
        lambda u, u_xx, u_yy, x, y, lib: u_xx + u_yy + u - (1 - 17 * pi**2) * waves(x, y, lib),
        SQUARE,
        [*_zero_at("x", -1, 1), *_zero_at("y", -1, 1)],
        waves,
        size=17 * pi**2,
    ),
    "Burgers": Problem(
        lambda u, u_t, u_x, u_xx: u_t + u * u_x - VISCOSITY * u_xx,
        {"x": (-1, 1), "t": (0, 1)},
        [({"t": 0}, lambda u, x, lib: u + lib.sin(pi * x)), *_zero_at("x", -1, 1)],
        _cole_hopf,
    ),
    "diffusion constant": Problem(
        lambda u_t, u_xx, k: u_t - k * u_xx,
        ROD,
        [*_HEAT_CONDITIONS, (MEASURED_AT, lambda u: u - MEASURED)],
        two_modes,
        constants={"k": 1.0},
    ),
}

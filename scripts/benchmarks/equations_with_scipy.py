"""The same problems by classical methods. Each returns its own nodes, and its values at them."""

import numpy as np
from scipy import sparse
from scipy.integrate import solve_bvp, solve_ivp
from scipy.interpolate import RectBivariateSpline
from scipy.optimize import least_squares
from scipy.sparse.linalg import spsolve

from scripts.benchmarks import equation_problems as known

TIMES = np.linspace(0, 1, 21)


def _two_point(curvature, right):
    """u″ = curvature(u, u′), with u(0) = 0 and u(1) = right."""
    x, fine = np.linspace(0, 1, 50), np.linspace(0, 1, 1001)
    found = solve_bvp(
        lambda _, y: np.array([y[1], curvature(*y)]),
        lambda a, b: np.array([a[0], b[0] - right]),
        x,
        np.array([right * x, np.full_like(x, right)]),
        tol=1e-9,
        max_nodes=10**5,
    )
    return {"x": fine}, found.sol(fine)[0]


def _pendulum():
    t = np.linspace(0, 20, 1001)
    found = solve_ivp(
        lambda _, y: [y[1], -np.sin(y[0])], (0, 20), [2, 0], "DOP853", t, rtol=1e-12, atol=1e-12
    )
    return {"t": t}, found.y[0]


def _differences(low, high, count):
    """The inner nodes, and the first and second differences of a function that is 0 at the ends."""
    x, h = np.linspace(low, high, count + 2, retstep=True)
    first = sparse.diags([-1.0, 1.0], [-1, 1], (count, count)) / (2 * h)
    second = sparse.diags([1.0, -2.0, 1.0], [-1, 0, 1], (count, count)) / h**2
    return x[1:-1], first.tocsr(), second.tocsr()


def _grid(**axes):
    return dict(zip(axes, np.meshgrid(*axes.values(), indexing="ij"), strict=True))


def _in_time(x, start, rate, jacobian):
    """The method of lines: an ordinary equation for the value at each node."""
    found = solve_ivp(rate, (0, 1), start, "BDF", TIMES, jac=jacobian, rtol=1e-8, atol=1e-10)
    return _grid(x=x, t=TIMES), found.y


def _heat(k=known.DIFFUSIVITY, nodes=2000):
    x, _, second = _differences(0, 1, nodes)
    return _in_time(x, known.two_modes(x, 0), lambda _, u: k * (second @ u), k * second)


def _burgers():
    x, first, second = _differences(-1, 1, 8000)
    return _in_time(
        x,
        -np.sin(np.pi * x),
        lambda _, u: known.VISCOSITY * (second @ u) - first @ (u**2 / 2),
        lambda _, u: known.VISCOSITY * second - first @ sparse.diags(u),
    )


def _helmholtz(nodes=300):
    x, _, second = _differences(-1, 1, nodes)
    grid, operator = _grid(x=x, y=x), sparse.kronsum(second, second) + sparse.identity(nodes**2)
    source = (1 - 17 * np.pi**2) * known.waves(**grid)
    return grid, spsolve(operator.tocsc(), source.ravel()).reshape(nodes, nodes)


def _poisson(rings=100, rays=300):
    """Newton's method in polar coordinates. The last ring is the boundary."""
    h, turn = 1 / (rings - 0.5), 2 * np.pi / rays
    r, angle = h * (np.arange(rings) + 0.5), turn * np.arange(rays)
    outward = sparse.diags(
        [1 - h / (2 * r[1:]), -2.0, 1 + h / (2 * r[:-1])], [-1, 0, 1], (rings, rings)
    )
    around = sparse.diags([1.0, 1.0, -2.0, 1.0, 1.0], [1 - rays, -1, 0, 1, rays - 1], (rays, rays))
    laplacian = sparse.kron(outward / h**2, sparse.identity(rays))
    laplacian = (laplacian + sparse.kron(sparse.diags(r**-2), around / turn**2)).tocsr()
    x, y = np.outer(r, np.cos(angle)).ravel(), np.outer(r, np.sin(angle)).ravel()
    u, inner = known.on_disc(x, y), slice(-rays)
    u[inner] = 0
    for _ in range(4):
        residual = laplacian @ u - u**3 - known.disc_source(x, y)
        u[inner] -= spsolve((laplacian - sparse.diags(3 * u**2))[inner, inner], residual[inner])
    return {"x": x, "y": y}, u


def _diffusion_constant():
    """The constant alone, by least squares around the method of lines."""

    def misfit(logarithm):
        grid, u = _heat(np.exp(logarithm.item()), nodes=200)
        spline = RectBivariateSpline(grid["x"][:, 0], TIMES, u, bbox=[0, 1, 0, 1])
        return spline.ev(known.MEASURED_AT["x"], known.MEASURED_AT["t"]) - known.MEASURED

    return np.exp(least_squares(misfit, 0.1, diff_step=1e-3).x.item())


METHODS = {
    "Bratu": ("`solve_bvp`", lambda: _two_point(lambda u, _: -np.exp(u), 0)),
    "boundary layer": (
        "`solve_bvp`",
        lambda: _two_point(lambda u, slope: 50 * u * slope, -np.tanh(25)),
    ),
    "pendulum": ("`solve_ivp`", _pendulum),
    "Poisson": ("100 × 300 polar nodes", _poisson),
    "heat": ("2,000 nodes", _heat),
    "Helmholtz": ("300 × 300 nodes", _helmholtz),
    "Burgers": ("8,000 nodes", _burgers),
    "diffusion constant": ("200 nodes", _diffusion_constant),
}

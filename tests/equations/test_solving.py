"""Well-posed problems converge, and to their exact solutions. No run depends on the clock."""

import numpy as np
import pytest
from numpy import cos, exp, pi, sin
from scipy.integrate import solve_ivp
from scipy.optimize import least_squares
from scipy.special import ellipj, j0

import refnet

UNIT, SQUARE = {"x": (0, 1)}, {"x": (-1, 1), "y": (-1, 1)}


def zero(u):
    return u


def laplacian(u, variables="xy"):
    return sum(u.d(name, name) for name in variables)


def solved(exact, error, equation, domain, conditions=(), **options):
    solution = refnet.solve(equation, domain, conditions, seconds=None, max_steps=400, **options)
    assert solution.converged, solution.message
    rng = np.random.default_rng(1)
    points = {name: rng.uniform(*ends, 1000) for name, ends in domain.items()}
    if "inside" in options:
        kept = options["inside"](**points)
        points = {name: values[kept] for name, values in points.items()}
    found, expected = np.atleast_2d(solution(**points), exact(**points))
    assert np.all((found - expected).std(axis=1) < error * expected.std(axis=1))
    assert np.all(np.abs((found - expected).mean(axis=1)) < error * expected.std(axis=1))
    return solution


def test_a_nonlinear_boundary_layer():
    conditions = [({"x": 0}, zero), ({"x": 1}, lambda u: u + np.tanh(10))]
    solved(
        lambda x: -np.tanh(10 * x),
        1e-7,
        lambda u: 0.05 * u.d("x", "x") - u * u.d("x"),
        UNIT,
        conditions,
    )


@pytest.mark.parametrize("interval", [(0, 10), (-10, 0), (-7, 8)])
def test_an_oscillator_from_any_point_of_its_interval(interval):
    def exact(t):
        _, cn, dn, _ = ellipj(t, sin(1) ** 2)
        return 2 * np.arcsin(sin(1) * cn / dn)

    at_rest = [({"t": 0}, lambda u: (u - 2, u.d("t")))]
    solved(exact, 1e-7, lambda u: u.d("t", "t") + sin(u), {"t": interval}, at_rest)


@pytest.mark.parametrize(
    ("start", "span", "level", "size", "factor"),
    [(0, 1e-9, 0, 1e-12, 1e20), (1e6, 300, 1e4, 7, 1e-15), (-5, 1e7, 0, -1e15, 1)],
)
def test_units_do_not_matter(start, span, level, size, factor):
    solved(
        lambda t: level + size * exp(-3 * (t - start) / span),
        1e-7,
        lambda u: factor * (u.d("t") + 3 / span * (u - level)),
        {"t": (start, start + span)},
        [({"t": start}, lambda u: (u - level - size) / factor)],
    )


def test_a_singular_end_needs_no_condition():
    def bessel(u, x):
        return u.d("x", "x") + u.d("x") / x + u

    solved(lambda x: j0(x), 1e-7, bessel, {"x": (0, 2)}, [({"x": 2}, lambda u: u - j0(2))])


def test_a_system_whose_unknowns_differ_in_size():
    solved(
        lambda x: (1e-5 * x**2 * (10 - x) ** 2, 400 * (100 - 60 * x + 6 * x**2)),
        1e-7,
        lambda u, moment: (2e7 * u.d("x", "x") - moment, moment.d("x", "x") - 4800),
        {"x": (0, 10)},
        [("boundary", lambda u: (u, u.d("x")))],
        unknowns=["u", "moment"],
    )


def test_a_third_order_equation_as_a_system():
    blasius = refnet.solve(
        lambda u, v, w: (u.d("x") - v, v.d("x") - w, w.d("x") + u * w / 2),
        {"x": (0, 12)},
        [({"x": 0}, lambda u, v: (u, v)), ({"x": 12}, lambda v: v - 1)],
        unknowns=["u", "v", "w"],
        seconds=None,
        max_steps=100,
    )
    assert blasius.converged
    assert blasius(x=0)[2] == pytest.approx(0.3320573362, abs=1e-8)


def test_a_periodic_variable():
    def equation(u, x):
        return u.d("x", "x") - u**3 + exp(3 * sin(x)) - (cos(x) ** 2 - sin(x)) * exp(sin(x))

    solution = solved(lambda x: exp(sin(x)), 1e-7, equation, {"x": (0, 2 * pi)}, periodic=["x"])
    assert solution(x=1 + 6 * pi) == pytest.approx(solution(x=1), abs=1e-9)


def test_a_condition_that_combines_points():
    conditions = [({"x": [0, 1]}, lambda u: u[0] + u[1] - 1 - np.e)]
    solved(lambda x: exp(x), 1e-7, lambda u: u.d("x") - u, UNIT, conditions)


def test_a_guess_chooses_between_two_solutions():
    def bratu(u):
        return u.d("x", "x") + exp(u)

    def middle(**options):
        return refnet.solve(bratu, UNIT, [("boundary", zero)], seconds=None, **options)(x=0.5)

    assert middle() == pytest.approx(0.1405392144, abs=1e-8)
    assert middle(guess=lambda x: 4 * sin(pi * x)) == pytest.approx(4.0914672462, abs=1e-8)


def test_an_eigenvalue_as_a_constant():
    solution = solved(
        lambda x: sin(pi * x) / pi,
        1e-7,
        lambda u, k: u.d("x", "x") + k * u,
        UNIT,
        [("boundary", zero), ({"x": 0}, lambda u: u.d("x") - 1)],
        constants={"k": 8},
    )
    assert solution.constants == {"k": pytest.approx(pi**2, rel=1e-8)}


@pytest.mark.parametrize("k", [0.1, 0.5])
def test_a_diffusion_constant_from_noisy_data(k):
    def exact(x, t):
        return exp(-k * pi**2 * t) * sin(pi * x)

    rng = np.random.default_rng(0)
    at = {"x": rng.random(50), "t": rng.random(50)}
    measured = exact(**at) * (1 + 0.01 * rng.normal(size=50))
    solution = solved(
        exact,
        0.01,
        lambda u, k: u.d("t") - k * u.d("x", "x"),
        {"x": (0, 1), "t": (0, 1)},
        [
            ({"t": 0}, lambda u, x: u - sin(pi * x)),
            ({"x": [0, 1]}, zero),
            (at, lambda u: u - measured),
        ],
        constants={"k": 1.0},
        tolerance=1e-4,
    )
    assert solution.constants["k"] == pytest.approx(k, rel=0.02)
    assert "Condition 3 was taken for measurements" in solution.message


def test_constants_of_a_nonlinear_system_are_those_of_least_squares():
    def populations(a, b, *start):
        def rates(_, y):
            return a * y[0] - y[0] * y[1], y[0] * y[1] - b * y[1]

        return solve_ivp(rates, (0, 3), start, "DOP853", t, rtol=1e-11, atol=1e-11).y

    t = np.linspace(0.1, 2.9, 30)
    measured = populations(1.5, 3, 2, 1) + 0.03 * np.random.default_rng(0).normal(size=(2, 30))
    solution = refnet.solve(
        lambda u, v, a, b: (u.d("t") - a * u + u * v, v.d("t") + b * v - u * v),
        {"t": (0, 3)},
        [({"t": t}, lambda u, v: (u - measured[0], v - measured[1]))],
        unknowns=["u", "v"],
        constants={"a": 1, "b": 1},
        seconds=None,
        max_steps=200,
    )
    spread = measured.std(axis=1, keepdims=True)
    best = least_squares(lambda p: np.ravel((populations(*p) - measured) / spread), [1.5, 3, 2, 1])
    assert solution.converged
    np.testing.assert_allclose(list(solution.constants.values()), best.x[:2], rtol=1e-3)


def test_a_nonlinear_equation_on_a_disc():
    b = 3 - np.sqrt(8)
    solved(
        lambda x, y: np.log(8 * b / (1 + b * (x**2 + y**2)) ** 2),
        1e-5,
        lambda u: laplacian(u) + exp(u),
        SQUARE,
        [("boundary", zero)],
        inside=lambda x, y: x**2 + y**2 < 1,
    )


def test_a_mixed_derivative_and_a_condition_on_the_slope():
    def exact(x, y):
        return sin(x + y)

    conditions = [
        ({"x": [-1, 1]}, lambda u, x, y: u - exact(x, y)),
        ({"y": [-1, 1]}, lambda u, x, y: u.d("y") - cos(x + y)),
    ]
    solved(
        exact,
        1e-5,
        lambda u, x, y: laplacian(u) + u.d("y", "x") + 3 * exact(x, y),
        SQUARE,
        conditions,
    )


def test_a_flow_whose_pressure_is_fixed_at_one_point():
    def exact(x, y):
        return exp(x) * sin(y), exp(x) * cos(y), -exp(2 * x) / 2

    def navier_stokes(u, v, p):
        return (
            u * u.d("x") + v * u.d("y") + p.d("x") - laplacian(u),
            u * v.d("x") + v * v.d("y") + p.d("y") - laplacian(v),
            u.d("x") + v.d("y"),
        )

    conditions = [
        ("boundary", lambda u, v, x, y: (u - exact(x, y)[0], v - exact(x, y)[1])),
        ({"x": 0, "y": 0}, lambda p: p + 0.5),
    ]
    box = {"x": (0, 1), "y": (0, 1)}
    solved(exact, 1e-5, navier_stokes, box, conditions, unknowns=["u", "v", "p"])


def test_heat_in_four_variables():
    def exact(x, y, z, t):
        return exp(-0.075 * t) * sin((x + y + z) / 2)

    faces = [{"t": 0}, {"x": [0, 1]}, {"y": [0, 1]}, {"z": [0, 1]}]
    solved(
        exact,
        1e-4,
        lambda u: u.d("t") - 0.1 * laplacian(u, "xyz"),
        dict.fromkeys("xyzt", (0, 1)),
        [(face, lambda u, x, y, z, t: u - exact(x, y, z, t)) for face in faces],
        tolerance=1e-4,
    )


class Wavy(refnet.Activation):
    """It defines no derivative beyond the first."""

    rate = refnet.Parameter(1.0, positive=True, trained=True)

    def value(self, x):
        return np.tanh(x) + 0.3 * np.sin(self.rate * x)

    def slope(self, x):
        return 1 - np.tanh(x) ** 2 + 0.3 * self.rate * np.cos(self.rate * x)

    def d_rate(self, x):
        return 0.3 * x * np.cos(self.rate * x)


@pytest.mark.parametrize("hidden", [None, [6, 6]])
@pytest.mark.parametrize("f", ["b-tanh", "gelu", Wavy()], ids=str)
def test_any_smooth_activation(f, hidden):
    solution = solved(
        lambda x: 4 / (1 + x) ** 2,
        1e-4,
        lambda u: u.d("x", "x") - 1.5 * u**2,
        UNIT,
        [({"x": [0, 1]}, lambda u: u - [4, 1])],
        activation=f,
        hidden=hidden,
        tolerance=1e-4,
    )
    net = solution.network
    if hidden:
        assert list(net.sizes) == [1, *hidden, 1]
        assert all(np.ptp(net.params[key]) > 0 for key in net.unit_keys(0).values())

"""What must never come back as converged, and what the figures behind the verdict mean."""

import numpy as np
import pytest
from numpy import cos, exp, pi, sin

import refnet

UNIT, ROD = {"x": (0, 1)}, {"x": (0, 1), "t": (0, 1)}
ANGLES = np.linspace(0, 2 * pi, 100)


def zero(u):
    return u


def one(u):
    return u - 1


def sine(u, x):
    return u - sin(pi * x)


def solve(*problem, **options):
    return refnet.solve(*problem, **{"seconds": None, "max_steps": 30} | options)


def case(name, *problem, **options):
    return pytest.param(problem, options, id=name)


UNDETERMINED = [
    case("no condition", lambda u: u.d("x") + u, UNIT, []),
    case("one of two", lambda u: u.d("x", "x") + u, UNIT, [({"x": 0}, one)]),
    case("the same twice", lambda u: u.d("x", "x") + u, UNIT, [({"x": 0}, one)] * 2),
    case(
        "only slopes",
        lambda u, x: u.d("x", "x") - cos(pi * x),
        UNIT,
        [("boundary", lambda u: u.d("x"))],
    ),
    case("resonance", lambda u: u.d("x", "x") + pi**2 * u, UNIT, [("boundary", zero)]),
    case("a thin layer", lambda u: 1e-9 * u.d("x", "x") + u.d("x") - 1, UNIT, [({"x": 1}, zero)]),
    case("periodic", lambda u, x: u.d("x", "x") + sin(2 * pi * x), UNIT, [], periodic=["x"]),
    case(
        "a system",
        lambda u, v: (u.d("x") - v, v.d("x") + u),
        UNIT,
        [({"x": 0}, one)],
        unknowns=["u", "v"],
    ),
    case(
        "a product of constants",
        lambda u, a, b: u.d("x") + a * b * u,
        UNIT,
        [({"x": [0, 1]}, lambda u: u - [1, 0.5])],
        constants={"a": 1, "b": 2},
    ),
    case(
        "a free end",
        lambda u: u.d("t") - 1e-5 * u.d("x", "x"),
        ROD,
        [({"t": 0}, sine), ({"x": 0}, zero)],
    ),
    case("no inflow", lambda u: u.d("t") + 0.02 * u.d("x"), ROD, [({"t": 0}, sine)]),
    case(
        "no velocity",
        lambda u: u.d("t", "t") - u.d("x", "x"),
        ROD,
        [({"t": 0}, sine), ({"x": [0, 1]}, zero)],
    ),
    case(
        "backward heat",
        lambda u: u.d("t") + 0.1 * u.d("x", "x"),
        ROD,
        [({"t": 0}, sine), ({"x": [0, 1]}, zero)],
    ),
    case(
        "a bare hole",
        lambda u: u.d("x", "x") + u.d("y", "y") + 1,
        {"x": (-1, 1), "y": (-1, 1)},
        [({"x": cos(ANGLES), "y": sin(ANGLES)}, zero)],
        inside=lambda x, y: (x**2 + y**2 < 1) & (x**2 + y**2 > 0.01),
    ),
    case(
        "backward heat in four variables",
        lambda u: u.d("t") - 0.1 * sum(u.d(name, name) for name in "xyz"),
        dict.fromkeys("xyzt", (0, 1)),
        [({"t": 1}, one), *(({name: [0, 1]}, one) for name in "xyz")],
    ),
]


@pytest.mark.parametrize(("problem", "options"), UNDETERMINED)
def test_too_few_conditions(problem, options):
    solution = solve(*problem, **options)
    assert solution.residual < 1e-6
    assert not solution.converged
    assert "do not determine one solution" in solution.message


TIMES = np.linspace(0, 1, 30)
NOISY_DECAY = exp(-TIMES) + 0.002 * np.random.default_rng(0).normal(size=30)
UNMET = [
    case("contradiction", lambda u: u.d("x"), UNIT, [({"x": 0}, zero), ({"x": 1}, one)]),
    case(
        "a slight one",
        lambda u: u.d("x") + u,
        UNIT,
        [({"x": 0}, one), ({"x": 1}, lambda u: u - 0.3679)],
    ),
    case("no solution", lambda u: u.d("x", "x") + 4 * exp(u), UNIT, [("boundary", zero)]),
    case("blow-up", lambda u: u.d("x") - u**2, {"x": (0, 2)}, [({"x": 0}, one)]),
    case(
        "too fast",
        lambda u: u.d("x", "x") + 1e8 * u,
        UNIT,
        [({"x": 0}, lambda u: (u - 1, u.d("x")))],
    ),
    case(
        "a wrong model",
        lambda u: u.d("x") + 1.2 * u,
        UNIT,
        [({"x": TIMES}, lambda u: u - NOISY_DECAY)],
    ),
    case("too small", lambda u: u.d("x") - 20 * cos(20 * u), UNIT, [({"x": 0}, zero)], hidden=[1]),
]


@pytest.mark.parametrize(("problem", "options"), UNMET)
def test_contradictory_or_unresolved(problem, options):
    solution = solve(*problem, **options)
    assert not solution.converged
    assert solution.message.startswith("Not converged: the residual is")


def test_a_small_residual_that_the_problem_magnifies():
    solution = solve(lambda u: u.d("x") - 30 * (u - 1), UNIT, [({"x": 0}, lambda u: u - 1.001)])
    assert not solution.converged


def test_the_residual_and_condition_number_bound_the_error():
    x = np.linspace(0, 1, 1000)
    solution = solve(lambda u: u.d("x") - 3 * u, UNIT, [({"x": 0}, one)], hidden=[2], max_steps=40)
    error = np.sqrt(np.mean((solution(x=x) - exp(3 * x)) ** 2)) / exp(3 * x).std()
    bound = solution.condition_number * solution.residual
    assert bound / 100 < error < bound
    assert solution.residual == pytest.approx(np.hypot(*solution.residuals.values()))


def test_a_run_without_a_clock_repeats_exactly():
    problem = lambda u: u.d("x") + u**2, UNIT, [({"x": 0}, one)]
    first, again, other = (solve(*problem, hidden=[4], max_steps=5, seed=s) for s in (0, 0, 1))
    assert first.residual == again.residual != other.residual
    assert first.steps == 5
    assert first.message.endswith("it ran out of steps.")


def test_it_stops_when_the_clock_runs_out(monkeypatch):
    ticks = iter(range(10**6))
    monkeypatch.setattr("refnet.equations.progress.monotonic", lambda: next(ticks))
    solution = refnet.solve(
        lambda u: u.d("x"), UNIT, [({"x": 0}, zero), ({"x": 1}, one)], seconds=20
    )
    assert 0 < solution.steps < 20
    assert solution.message.endswith("it ran out of time.")


def test_ctrl_c_keeps_the_best_so_far():
    calls = []

    def decay(u):
        calls.append(None)
        if len(calls) == 400:
            raise KeyboardInterrupt
        return u.d("x") + u

    solution = solve(decay, UNIT, [({"x": 0}, one)], hidden=[6], max_steps=1000, tolerance=1e-14)
    assert solution.message.endswith("it was interrupted.")
    assert not solution.converged
    assert solution(x=1) == pytest.approx(exp(-1), abs=1e-3)

"""The tables of docs/equations.md: `refnet.solve` against its peers, and bells against tanh."""

import time
from pathlib import Path

import numpy as np

from scripts.benchmarks.equation_problems import DIFFUSIVITY, PROBLEMS
from scripts.benchmarks.equations_with_scipy import METHODS
from scripts.manual_parts._blocks import replace_block, table

PAGE = Path(__file__).parents[2] / "docs" / "equations.md"
TEST_POINTS = 20_000
LEAST_SECONDS, USUAL_HIDDEN = 5, (20, 20, 20)  # for JAX
ACTIVATIONS, HIDDEN, STEPS, SEEDS = ("tanh", "b-tanh"), (10, 10), 200, range(3)


def _error(problem, solution, constants):
    """That of the constant, if there is one."""
    if constants:
        return abs(constants["k"] / DIFFUSIVITY - 1)
    points = problem.points(TEST_POINTS, np.random.default_rng(1))
    return problem.error(points, solution(**points))


def _classical(name):
    (label, method), problem = METHODS[name], PROBLEMS[name]
    start = time.perf_counter()
    found = method()
    seconds = time.perf_counter() - start
    error = abs(found / DIFFUSIVITY - 1) if problem.constants else problem.error(*found)
    return f"{error:.0e} in {seconds:.2g} s, {label}"


def _row(name):
    from scripts.benchmarks import equations_with_jax

    problem = PROBLEMS[name]
    solution = problem.solve()
    ours, sizes = _error(problem, solution, solution.constants), solution.network.sizes
    seconds = max(solution.seconds, LEAST_SECONDS)
    theirs = [
        _error(problem, *equations_with_jax.solve(problem, layers, seconds))
        for layers in (sizes, (sizes[0], *USUAL_HIDDEN, 1))
    ]
    row = [
        name if solution.converged else f"{name} (not converged)",
        "-".join(map(str, sizes)),
        f"{ours:.0e} in {solution.seconds:.2g} s",
        *(f"{error:.0e}" for error in theirs),
        f"{min(theirs) / ours:.2g}",
        _classical(name),
    ]
    print(*row, sep="; ")
    return row


def equations(options):
    """The error of `solve` with its defaults, of the usual method in JAX, and of SciPy"""
    PROBLEMS["Bratu"].solve()  # so that no row pays for the imports
    header = (
        "problem",
        "network",
        "`solve`",
        "JAX, same network",
        "JAX, 3 × 20",
        "gain",
        "classical",
    )
    markdown = table(header, map(_row, PROBLEMS))
    if options.docs:
        replace_block(PAGE, "equations", markdown)
    return markdown


def bells_in_equations(options):
    """Bells with a trained θ against tanh, after the same number of steps"""
    rows = []
    for name in "boundary layer", "Poisson", "Burgers":
        problem, cells = PROBLEMS[name], []
        for f in ACTIVATIONS:
            settings = {"hidden": HIDDEN, "max_steps": STEPS, "seconds": None, "tolerance": 1e-14}
            found = [problem.solve(activation=f, seed=seed, **settings) for seed in SEEDS]
            least, median, most = np.quantile([_error(problem, s, {}) for s in found], [0, 0.5, 1])
            cells.append(f"{median:.0e} ({least:.0e} to {most:.0e})")
            print(f"{name}, {f}: {cells[-1]} in {np.mean([s.seconds for s in found]):.2g} s")
        rows.append([name, *cells])
    markdown = table(("problem", *(f"`{f}`" for f in ACTIVATIONS)), rows)
    if options.docs:
        replace_block(PAGE, "bells-in-equations", markdown)
    return markdown

"""The default `refnet.fit` against scikit-learn's Gaussian process, on small computer experiments.

The functions are standard in the literature on emulation. None of them was used to choose a
setting. Each takes rows of the unit cube.
"""

import warnings
from pathlib import Path

import numpy as np

import refnet
from scripts.manual_parts._blocks import replace_block

SIZES, NOISES, TEST_ROWS = (50, 120, 300), (0.0, 0.05), 2000


def _within(unit, low, high):
    return (np.array(low) + unit * (np.array(high) - np.array(low))).T


def six_hump_camel(unit):
    a, b = _within(unit, [-2, -1], [2, 1])
    return (4 - 2.1 * a**2 + a**4 / 3) * a**2 + a * b + (4 * b**2 - 4) * b**2


def currin(unit):
    a, b = unit.T
    ratio = np.polyval([2300, 1900, 2092, 60], a) / np.polyval([100, 500, 4, 20], a)
    return -np.expm1(-0.5 / b) * ratio


def hartmann_3(unit):
    sharpness = np.array([[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]])
    centres = np.array(
        [[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]]
    )
    return -np.exp(-np.sum(sharpness * (unit[:, None] - centres / 1e4) ** 2, 2)) @ [1, 1.2, 3, 3.2]


def park(unit):
    a, b, c, d = unit.T
    return a / 2 * (np.sqrt(1 + (b + c**2) * d / a**2) - 1) + (a + 3 * d) * np.exp(1 + np.sin(c))


def otl_circuit(unit):
    b1, b2, f, c1, c2, gain = _within(
        unit, [50, 25, 0.5, 1.2, 0.25, 50], [150, 70, 3, 2.5, 1.2, 300]
    )
    load = gain * (c2 + 9)
    return ((12 * b2 / (b1 + b2) + 0.74) * load + 11.35 * f + 0.74 * f * load / c1) / (load + f)


def piston(unit):
    low, high = [30, 0.005, 0.002, 1000, 9e4, 290, 340], [60, 0.02, 0.01, 5000, 11e4, 296, 360]
    mass, area, start, spring, pressure, ambient, filling = _within(unit, low, high)
    force, gas = pressure * area + 19.62 * mass - spring * start / area, pressure * start / filling
    volume = area / (2 * spring) * (np.sqrt(force**2 + 4 * spring * gas * ambient) - force)
    return 2 * np.pi * np.sqrt(mass / (spring + area**2 * gas * ambient / volume**2))


def robot_arm(unit):
    return np.abs(np.sum(unit[:, 4:] * np.exp(2j * np.pi * np.cumsum(unit[:, :4], axis=1)), axis=1))


def wing_weight(unit):
    low = [150, 220, 6, -10, 16, 0.5, 0.08, 2.5, 1700, 0.025]
    high = [200, 300, 10, 10, 45, 1, 0.18, 6, 2500, 0.08]
    area, fuel, aspect, sweep, q, taper, thickness, load, gross, paint = _within(unit, low, high)
    cosine = np.cos(np.radians(sweep))
    shape = (aspect / cosine**2) ** 0.6 * taper**0.04 * (100 * thickness / cosine) ** -0.3
    return (
        0.036 * area**0.758 * fuel**0.0035 * q**0.006 * shape * (load * gross) ** 0.49
        + area * paint
    )


FUNCTIONS = {
    six_hump_camel: 2, currin: 2, hartmann_3: 3, park: 4, otl_circuit: 6, piston: 7, robot_arm: 8,
    wing_weight: 10,
}  # fmt: skip


def with_process(x, y, new):
    """A length for each input and a level of noise, from three starts.

    The bounds on the lengths suit the unit cube. With the default ones, its search often ends on
    a flat line.
    """
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

    smooth = ConstantKernel() * RBF(np.full(x.shape[1], 0.5), (0.05, 1e3))
    kernel = smooth + WhiteKernel(1e-2, (1e-12, 1))
    process = GaussianProcessRegressor(
        kernel, n_restarts_optimizer=2, normalize_y=True, random_state=0
    )
    with warnings.catch_warnings(action="ignore"):  # that an idle input's length is at its bound
        return process.fit(x, y).predict(new)


def measure(function, rows, noise):
    """The error over the process's, the stated error over the true, and the coverage."""
    rng = np.random.default_rng([rows, *function.__name__.encode()])
    x, new = np.split(rng.random((rows + TEST_ROWS, FUNCTIONS[function])), [rows])
    truth = function(new)
    y, observed = (function(a) + noise * truth.std() * rng.normal(size=len(a)) for a in (x, new))
    model, theirs = refnet.fit(x, y), with_process(x, y, new)
    ours, (low, high) = model.predict(new), model.interval(new, 0.9)
    ratio = np.linalg.norm(ours - truth) / np.linalg.norm(theirs - truth)
    stated = model.error / np.sqrt(np.mean((ours - observed) ** 2))
    coverage = np.mean((low <= observed) & (observed <= high))
    print(f"{function.__name__:15} {rows:3} {noise:4} {ratio:5.2f} {model.training['solver']}")
    return ratio, stated, coverage


def small_data(options):
    """Test error of the default fit as a share of a Gaussian process's, on test functions"""
    lines = [
        "| rows | noise | of the process's error | worst | stated error over true "
        "| 90% intervals cover |",
        "|---|---|--:|--:|--:|--:|",
    ]
    found = {(n, s): [measure(f, n, s) for f in FUNCTIONS] for n in SIZES for s in NOISES}
    labelled = {f"{rows} | {noise:.0%}": results for (rows, noise), results in found.items()}
    for label, results in (labelled | {"all | both": np.vstack([*found.values()])}).items():
        ratio, stated, _ = np.exp(np.log(results).mean(axis=0))
        worst, coverage = np.max(results, axis=0)[0], np.mean(results, axis=0)[2]
        lines.append(f"| {label} | {ratio:.2f} | {worst:.2f} | {stated:.2f} | {coverage:.1%} |")
    markdown = "\n".join(lines)
    if options.docs:
        replace_block(Path(__file__).parents[2] / "docs" / "defaults.md", "small-data", markdown)
    return markdown

"""The least-squares solvers against SciPy's RBFInterpolator and scikit-learn's L-BFGS."""

import inspect
import os
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from numpy import arctan, cos, cosh, exp, log, sin, sqrt
from scipy.interpolate import RBFInterpolator
from scipy.special import airy, erf, gamma, j1

import refnet
from refnet.data.targets import example_target
from scripts.manual_parts._blocks import replace_block, table

PAGE = Path(__file__).resolve().parents[2] / "docs" / "approximation.md"
ROWS, FRESH_ROWS, UNITS, SEEDS, FOLDS = 2000, 5000, 32, 50, 5

# On the unit cube. No setting of either solver was chosen on these.
CURVES = {
    "Airy": lambda x: airy(4 - 16 * x)[0],
    "gamma": lambda x: gamma(0.2 + 4 * x),
    "ringing": lambda x: exp(-4 * x) * cos(35 * x),
    "front": lambda x: erf(15 * (x - 0.65)) + x**2,
    "two peaks": lambda x: 1 / cosh(18 * (x - 0.25)) + 0.5 / (1 + 90 * (x - 0.7) ** 2),
    "bumps": lambda x: log(1.2 + sin(11 * x + 1)),
}
SURFACES = {
    "saddle": lambda x, y: exp(x * y) * cos(5 * x - 2 * y),
    "bent step": lambda x, y: arctan(5 * (y - x**2 - 0.2)),
    "drum": lambda x, y: j1(9 * sqrt(0.1 + x**2 + y**2)),
    "two charges": lambda x, y: 1 / np.hypot(x + 0.2, y - 0.3) - 1 / np.hypot(x - 0.6, y - 1.3),
    "camel": lambda x, y: log(2 + (4 * x - 2) ** 2 * (y - 0.3) ** 2 + sin(6 * y)),
    "swirl": lambda x, y: sin(7 * x + 2 * sin(5 * y)),
}
SOLIDS = {
    "heat": lambda x, y, t: exp(-((x - 0.3) ** 2 + y**2) / (0.2 + t)) / (0.2 + t),
    "rate law": lambda x, y, z: exp(2 * z) * x * y / (0.5 + x + 2 * y),
    "standing wave": lambda x, y, z: sin(5 * x) * cos(4 * y + z) * (1 + z**2),
    "distance": lambda x, y, z: sqrt(0.2 + (x - 0.4) ** 2 + (y - z) ** 2),
    "soft maximum": lambda x, y, z: log(exp(4 * x) + exp(5 * y) + exp(3 * z + 1)),
    "twist": lambda x, y, z: cos(4 * x * y + 3 * z**2),
}
FOR_NETWORKS = {
    **dict(list(SURFACES.items())[:2]),
    **dict(list(SOLIDS.items())[:2]),
    "impedance": lambda r, w, h, c: np.hypot(1 + r, (1 + w) * (1 + h) - 2 / ((1 + w) * (1 + c))),
    "arm": lambda a, b, c, d: (1 + c) * sin(3 * a) + (1 + d) * sin(3 * a + 2 * b),
    "beam": lambda f, s, e, w, h: (1 + f) * (2 + s) ** 3 / ((2 + e) * (1 + w) * (2 + h) ** 3),
    "mixture": lambda a, b, c, d, e, f: exp(a * b - c) + cos(2 * d + e * f),
}
# The residual standard deviations that NIST certifies for each set's own model.
NOISY = {"Gauss1.dat": "2.33", "Eckerle4.dat": "0.00676", "Hahn1.dat": "0.0818", "mcycle.csv": ""}


# A contestant takes x and y, and returns a function that predicts.


def with_grid(x, y):
    nodes = 40 if x.shape[1] == 1 else None
    return refnet.fit(x, y, solver="projection", hidden=nodes, holdout=0).predict


def with_network(x, y, **options):
    return refnet.fit(x, y, solver="levenberg-marquardt", **options).predict


def with_lbfgs(x, y):
    """The same network on the same standardised data, until L-BFGS finds no more to gain."""
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.neural_network import MLPRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    limits = {"alpha": 0, "tol": 1e-12, "max_iter": 10**6, "max_fun": 10**6}
    mlp = MLPRegressor(
        hidden_layer_sizes=UNITS, activation="tanh", solver="lbfgs", random_state=0, **limits
    )
    mlp = TransformedTargetRegressor(mlp, transformer=StandardScaler())
    with warnings.catch_warnings(action="error"):  # it must converge
        return make_pipeline(StandardScaler(), mlp).fit(x, y).predict


def rmse(found, expected):
    return np.sqrt(np.mean((found - expected) ** 2))


def timed(contestant, x, y):
    start = time.process_time()
    return contestant(x, y), time.process_time() - start


def inputs_of(f):
    return len(inspect.signature(f).parameters)


def race(functions, *contestants):
    """Errors over the target's spread on fresh points, and seconds, as (contestant, function)."""
    results = []
    for name, f in functions.items():
        rng = np.random.default_rng(0)
        x, fresh = (rng.random((rows, inputs_of(f))) for rows in (ROWS, FRESH_ROWS))
        fits, expected = [timed(c, x, f(*x.T)) for c in contestants], f(*fresh.T)
        results.append([(rmse(p(fresh), expected) / expected.std(), s) for p, s in fits])
        print(f"{name:14}", *(f"{error:10.1e} {seconds:5.1f} s" for error, seconds in results[-1]))
    return np.transpose(results)


def grids():
    rows, quintic = [], partial(RBFInterpolator, kernel="quintic")
    for inputs, functions in enumerate([CURVES, SURFACES, SOLIDS], start=1):
        peers = [RBFInterpolator, quintic] if inputs > 1 else []
        (errors, *others), seconds = race(functions, with_grid, *peers)
        gains = [_median_and(min, other / errors, _ratio) for other in others] or ["", ""]
        times = _times(np.median(seconds, axis=1))
        rows.append([inputs, _median_and(max, errors, "{:.0e}".format), *gains, times])
    return table(["inputs", "error", "default", "quintic", "seconds"], rows)


def networks():
    ours = partial(with_network, hidden=UNITS, holdout=0)
    errors, seconds = race(FOR_NETWORKS, ours, with_lbfgs)
    rows = [
        [f"{name} ({inputs_of(f)})", f"{e:.0e}", _ratio(peer / e), _times(s)]
        for (name, f), (e, peer), s in zip(FOR_NETWORKS.items(), errors.T, seconds.T, strict=True)
    ]
    return table(["function (inputs)", "error", "L-BFGS", "seconds"], rows)


def papers_example():
    x, fresh = np.linspace(-1, 1, ROWS), np.random.default_rng(0).uniform(-1, 1, FRESH_ROWS)
    seeds = (partial(with_network, hidden=10, holdout=0, seed=seed) for seed in range(SEEDS))
    fits, seconds = zip(*(timed(seeded, x, example_target(x)) for seeded in seeds), strict=True)
    errors = np.array([rmse(predict(fresh), example_target(fresh)) ** 2 for predict in fits])
    return (
        f"On the nAI paper's example, ten units reach a median MSE of {np.median(errors):.0e} "
        f"in {np.median(seconds):.1f} s. Of {SEEDS} seeds, {np.sum(errors < 1e-7)} end below "
        f"1e-07, and the worst ends at {errors.max():.0e}."
    )


def noisy(folder):
    rows = []
    for name, certified in NOISY.items():
        if certified:
            y, x = np.loadtxt(folder / name, skiprows=60).T
        else:
            x, y = np.loadtxt(folder / name, skiprows=1, delimiter=",").T
        fold, found = x.argsort(kind="stable").argsort() % FOLDS, np.empty_like(y)
        for is_fresh in fold == np.arange(FOLDS)[:, None]:
            found[is_fresh] = with_network(x[~is_fresh], y[~is_fresh])(x[is_fresh])
        errors = rmse(with_network(x, y)(x), y), rmse(found, y)
        rows.append([Path(name).stem, certified, *(f"{error:.3g}" for error in errors)])
    return table(["data", "certified", "fitted", "cross-validated"], rows)


def _median_and(worst, values, show):
    return f"{show(np.median(values))} ({show(worst(values))})"


def _times(seconds):
    return "/".join(f"{s:.1f}" for s in seconds)


def _ratio(value):
    return f"{float(f'{value:.2g}'):,g}"


def approximation(options):
    """Errors of the least-squares solvers, beside SciPy's and scikit-learn's"""
    from threadpoolctl import threadpool_limits

    parts = {"grids": grids, "example": papers_example, "networks": networks}
    if data := os.environ.get("REFNET_TEST_DATA"):
        parts["noisy"] = partial(noisy, Path(data, "tables"))
    else:
        print("REFNET_TEST_DATA is not set, so the noisy data are left out")
    results = []
    with threadpool_limits(1):
        for name, measure in parts.items():
            results.append(measure())
            if options.docs:
                replace_block(PAGE, name, results[-1])
    return "\n\n".join(results)

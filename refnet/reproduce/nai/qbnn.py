"""Figures 4.2, 4.3 and 4.5 and Tables 4.1 and 4.2 of the nAI paper, and a solver beside Adam."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from refnet.plots.experiments import plot_approximations, plot_convergence
from refnet.plots.style import new_figure
from refnet.reporting import Block, Cell, Claim, Figure, Heading, Table, Text
from refnet.reproduce.formatting import mean_with_error, number, quoted
from refnet.reproduce.nai import example, published
from refnet.reproduce.nai.example import FRESH_X, Fit, Recipe, X, Y, fit, series, squared_error
from refnet.reproduce.part import PartReport, Settings, verdict
from refnet.study.executors import run_tasks

STARTS = 10
SIZES = (5, 10, 15, 20, 30, 40)
WEIGHTS, THETA, LOG_THETA = "weights", "weights, θ", "weights, log θ"
LEAST_SQUARES, PROJECTION = "weights by least squares", "θ by variable projection"
REPU, SPLINE, SPLINE_LOG = "b-repu", "b-spline", "b-spline, log θ"
ADAM, SOLVER = "Adam", "solver"

Fits = dict[str, list[Fit]]


def run(settings: Settings, executor: Executor | None) -> PartReport:
    """Fit the QBNNs of sections 4.2 to 4.4, and more of them with a growing number of nodes."""
    groups = recipes(settings)
    wanted = dict.fromkeys(recipe for group in groups.values() for recipe in group)
    trained = [recipe for recipe in wanted if recipe.method == "adam"]
    done = {f.recipe: f for f in run_tasks(fit, trained, executor, progress="qbnn", unit="model")}
    # The solver's linear algebra has threads of its own, which would slow the executor's.
    done |= {recipe: fit(recipe) for recipe in wanted if recipe.method == "solver"}
    fits = {name: [done[recipe] for recipe in group] for name, group in groups.items()}
    by_size = {
        "plain series": [_series_error(n, normalized=False) for n in SIZES],
        "normalised series": [_series_error(n, normalized=True) for n in SIZES],
        "Adam on weights and θ": [f.test_mse for f in fits[ADAM]],
        "variable projection": [f.test_mse for f in fits[SOLVER]],
    }
    blocks: list[Block] = [
        Text(
            "A quadrature-based network (QBNN) keeps a bell at each of ten Lobatto nodes, and "
            "learns their weights, then their widths θ too, then their shapes q. It takes "
            f"{example.EPOCHS} full-batch steps of Adam at {example.LEARNING_RATE}, from θ = 0.1."
        ),
        tanh_table(fits),
        _figure("figure-4.2", "Figure 4.2. Trained weights, with θ = 0.1.", fits, [WEIGHTS]),
        _figure("figure-4.3", "Figure 4.3. Trained weights and θ.", fits, [THETA]),
        _table_4_1(fits[THETA][0]),
        Heading("Training the shape q"),
        shape_table(fits),
        _figure_4_5(fits),
        _table_4_2(fits),
        Heading("Solving in place of training"),
        Text(
            "For given θ the best weights are a linear least-squares problem. Variable projection "
            "solves it at every step, and searches over θ alone."
        ),
        _figure("qbnn-solver", "The same bells after solving.", fits, [LEAST_SQUARES, PROJECTION]),
        _size_figure(by_size),
        Heading("The paper's claims"),
        *_claims(fits),
    ]
    results = {
        "points": X.size,
        "epochs": example.EPOCHS,
        "learning_rate": example.LEARNING_RATE,
        "random_weight_sd": example.RANDOM_WEIGHT_SD,
        "published": published.QBNN_MSE,
        "test_mse_by_size": {"nodes": SIZES, **by_size},
        "models": [_record(f) for f in done.values()],
    }
    return PartReport("Quadrature-based networks", blocks, results)


def recipes(settings: Settings) -> dict[str, list[Recipe]]:
    """Every model of this part, in named groups."""
    adam = Recipe(dtype=settings.dtype or "float64", backend=settings.backend)
    solver = replace(adam, method="solver")
    shaped = [replace(adam, train_q=True, seed=STARTS * settings.seed + i) for i in range(STARTS)]
    return {
        WEIGHTS: [replace(adam, train_theta=False)],
        THETA: [adam],
        LOG_THETA: [replace(adam, theta_update="log")],
        LEAST_SQUARES: [replace(solver, train_theta=False)],
        PROJECTION: [solver],
        REPU: [replace(recipe, bell="b-repu") for recipe in shaped],
        SPLINE: [replace(recipe, bell="b-spline") for recipe in shaped],
        SPLINE_LOG: [replace(recipe, bell="b-spline", theta_update="log") for recipe in shaped],
        ADAM: [replace(adam, nodes=n) for n in SIZES],
        SOLVER: [replace(solver, nodes=n) for n in SIZES],
    }


def tanh_table(fits: Fits) -> Table:
    """The errors of sections 4.2 and 4.3, and of the solver on the same network."""
    rows: list[list[str | Cell]] = []
    for name in (WEIGHTS, THETA, LOG_THETA, LEAST_SQUARES, PROJECTION):
        (f,) = fits[name]
        rows.append(
            [name, quoted(published.QBNN_MSE.get(name)), _error(f, 6), number(f.test_mse, 6)]
        )
    note = "Weights start at 0. The test points lie midway between the training points."
    header = ["fitted", "paper", "ours", "test"]
    return Table("Sections 4.2 and 4.3. MSE of ten Tanh bells", header, rows, note, main=True)


def shape_table(fits: Fits) -> Table:
    """The errors of section 4.4 over several random starts."""
    rows: list[list[str | Cell]] = [
        [
            name,
            quoted(published.QBNN_MSE["weights, θ, q"] if name == REPU else None),
            *map(_error, _best_median_worst(fits[name])),
            mean_with_error(np.array([f.mse for f in fits[name]]), 4),
            mean_with_error(np.array([f.test_mse for f in fits[name]]), 4),
            str(sum(f.diverged_at is not None for f in fits[name])),
        ]
        for name in (REPU, SPLINE, SPLINE_LOG)
    ]
    return Table(
        f"Section 4.4. MSE with weights, θ and q trained, from {STARTS} random starts",
        ["bell", "paper", "best", "median", "worst", "mean", "test", "diverged"],
        rows,
        "The paper gives one run. b-repu jumps as q passes a whole number, and b-spline does not.",
        main=True,
    )


def _best_median_worst(starts: Sequence[Fit]) -> tuple[Fit, Fit, Fit]:
    """The median is a real run, so that it can be drawn: the better of the middle two."""
    ranked = [starts[i] for i in np.argsort([f.mse for f in starts])]  # NaN sorts last
    return ranked[0], ranked[(len(ranked) - 1) // 2], ranked[-1]


def _error(f: Fit, places: int = 4) -> str:
    return f"diverged at epoch {f.diverged_at}" if f.diverged_at else number(f.mse, places)


def _series_error(n: int, *, normalized: bool) -> float:
    return squared_error(series("lobatto", n, FRESH_X, normalized=normalized), FRESH_X)


def _node_table(caption: str, f: Fit, rows: list[list[str | Cell]], note: str = "") -> Table:
    return Table(caption, ["node", *(number(-b, 3) for b in f.params["b0"])], rows, note)


def _table_4_1(f: Fit) -> Table:
    rows: list[list[str | Cell]] = [
        ["θ, paper", *map(quoted, published.TABLE_4_1_THETA)],
        ["θ, ours", *map(number, f.params["theta0"])],
    ]
    return _node_table("Table 4.1. The trained width of each Tanh bell", f, rows)


def _table_4_2(fits: Fits) -> Table:
    medians = {name: _best_median_worst(fits[name])[1] for name in (REPU, SPLINE)}
    rows: list[list[str | Cell]] = []
    for symbol, key, theirs, places in (
        ("θ", "theta0", published.TABLE_4_2_THETA, 4),
        ("q", "q0", published.TABLE_4_2_Q, 3),
    ):
        rows.append([f"{symbol}, paper", *(quoted(value, places) for value in theirs)])
        for name, f in medians.items():
            rows.append([f"{symbol}, {name}", *(number(v, places) for v in f.params[key])])
    caption = "Table 4.2. The trained width and shape of each bell"
    return _node_table(caption, medians[REPU], rows, "Ours are from the median start.")


def _figure(name: str, caption: str, fits: Fits, shown: list[str]) -> Figure:
    figure, (ax,) = new_figure(size=(7, 3.4))
    plot_approximations(ax, X, Y, {label: fits[label][0].values for label in shown})
    if theirs := published.QBNN_MSE.get(shown[0]):
        caption += f" The paper's MSE is {number(theirs)}."
    return Figure.of(name, caption, figure)


def _figure_4_5(fits: Fits) -> Figure:
    figure, axes = new_figure(1, 2, size=(10, 3.9), sharey=True)
    for ax, name in zip(axes, (REPU, SPLINE), strict=True):
        runs = zip(("best", "median", "worst"), _best_median_worst(fits[name]), strict=True)
        plot_approximations(ax, X, Y, {label: f.values for label, f in runs}).set_title(name)
    return Figure.of("figure-4.5", "Figure 4.5. Trained weights, θ and q.", figure)


def _size_figure(errors: dict[str, list[float]]) -> Figure:
    figure, (ax,) = new_figure(size=(7, 4))
    plot_convergence(ax, SIZES, errors).set_ylabel("MSE on the test points")
    caption = "Error against the number of Lobatto nodes. Every method starts from θ = 1/N."
    return Figure.of("qbnn-error-against-nodes", caption, figure)


def _claims(fits: Fits) -> list[Claim]:
    untrained = squared_error(series("lobatto", 10))
    (weights,), (theta,) = fits[WEIGHTS], fits[THETA]
    widths = theta.params["theta0"]
    left, right = widths[:5].mean(), widths[5:].mean()
    accurate = [f.mse < 2 * theta.mse for f in fits[REPU]]
    return [
        Claim(
            "Trained weights beat the series.",
            verdict(weights.mse < untrained),
            f"The MSE goes from {number(untrained)} to {_error(weights)}.",
        ),
        Claim(
            "Training θ lowers the error again.",
            verdict(theta.mse < weights.mse),
            f"It goes from {_error(weights)} to {_error(theta)}.",
        ),
        Claim(
            "The trained bells narrow toward x = 1.",
            verdict(right < left),
            f"The mean θ is {left:.3f} left of 0 and {right:.3f} right of it.",
        ),
        Claim(
            "The RePU bell with trained q is about as accurate as the Tanh bell.",
            verdict(*accurate),
            f"{sum(accurate)} of {STARTS} starts end below twice the Tanh bell's error.",
        ),
    ]


def _record(f: Fit) -> dict[str, Any]:
    scores = {"train_mse": f.mse, "test_mse": f.test_mse, "diverged_at": f.diverged_at}
    return {**asdict(f.recipe), **scores, "params": f.params}

"""Figure 4.1 of the nAI paper: the series (2.2) under three rules, and whether it converges."""

from concurrent.futures import Executor

import numpy as np

from refnet.plots.experiments import plot_approximations, plot_convergence
from refnet.plots.style import new_figure
from refnet.reporting import Block, Cell, Claim, Figure, Heading, Table, Text
from refnet.reproduce.formatting import number
from refnet.reproduce.nai import published
from refnet.reproduce.nai.example import X, Y, series, squared_error
from refnet.reproduce.part import PartReport, Settings, verdict

RULES = ("uniform", "chebyshev", "lobatto")
SIZES = (10, 20, 40, 80, 160, 320, 640)
INTERIOR = np.abs(X) < 0.8
PLAIN, WIDER, NORMALISED = "θ = 1/N", "θ = 1/√(10N)", "θ = 1/N, normalised"

Errors = dict[str, list[float]]  # for each variant of the series, the MSE at each of the SIZES


def run(settings: Settings, executor: Executor | None) -> PartReport:
    """Sum the series. Nothing here is random or trained."""
    curves = {n: {rule: series(rule, n) for rule in RULES} for n in published.SERIES_MSE}
    errors = {n: {rule: squared_error(v) for rule, v in curves[n].items()} for n in curves}
    whole, interior = convergence()

    figure, axes = new_figure(1, 2, size=(10, 3.9), sharey=True)
    for ax, n in zip(axes, curves, strict=True):
        plot_approximations(ax, X, Y, curves[n]).set_title(f"N = {n}")
    blocks: list[Block] = [
        Text(
            "With no training at all, a bell at each node of a quadrature rule rebuilds a function "
            "from its samples. The example is f(x) = sin(3.25πx) exp(2.59x), with N Tanh bells "
            f"of width θ = 1/N. Errors are over {X.size:,} evenly spaced points."
        ),
        Figure.of("figure-4.1", "Figure 4.1. The series (2.2) with each rule.", figure),
        series_table(errors),
        _convergence_figure(whole, interior),
        Heading("The paper's claims"),
        *_claims(errors, interior),
    ]
    results = {
        "points": X.size,
        "published": published.SERIES_MSE,
        "mse": errors,
        "convergence": {"nodes": SIZES, "mse": whole, "interior_mse": interior},
    }
    return PartReport("The quadrature series", blocks, results)


def convergence() -> tuple[Errors, Errors]:
    """The errors of three variants of the Lobatto series, on [−1, 1] and away from its ends."""
    variants = {
        PLAIN: [series("lobatto", n) for n in SIZES],
        WIDER: [series("lobatto", n, theta=(10 * n) ** -0.5) for n in SIZES],
        NORMALISED: [series("lobatto", n, normalized=True) for n in SIZES],
    }
    whole = {name: [squared_error(v) for v in curves] for name, curves in variants.items()}
    interior = {
        name: [squared_error(v[INTERIOR], X[INTERIOR]) for v in curves]
        for name, curves in variants.items()
    }
    return whole, interior


def series_table(errors: dict[int, dict[str, float]]) -> Table:
    """The errors of section 4.1, for which the paper gives only a range."""
    rows: list[list[str | Cell]] = [
        [str(n), Cell(f"{low:.4f} to {high:.4f}", "muted"), *map(number, errors[n].values())]
        for n, (low, high) in published.SERIES_MSE.items()
    ]
    note = "The paper does not define its rules in full. These are the nearest reading we found."
    return Table("Section 4.1. MSE of the series", ["N", "paper", *RULES], rows, note, main=True)


def _convergence_figure(whole: Errors, interior: Errors) -> Figure:
    figure, (left, right) = new_figure(1, 2, size=(10, 3.7), sharey=True)
    plot_convergence(left, SIZES, whole).set_title("on all of [−1, 1]")
    plot_convergence(right, SIZES, interior).set(title="on |x| < 0.8", ylabel="")
    caption = (
        "The Lobatto series beyond N = 20: with the paper's θ, with a θ that shrinks more slowly "
        "than the gaps between nodes, and divided by the sum of the weighted bells."
    )
    return Figure.of("series-convergence", caption, figure)


def _claims(errors: dict[int, dict[str, float]], interior: Errors) -> list[Claim]:
    gains = [errors[10][rule] / errors[20][rule] for rule in RULES]
    best = {n: min(by_rule, key=by_rule.__getitem__) for n, by_rule in errors.items()}
    middle = SIZES.index(80)
    plain, normalised = interior[PLAIN], interior[NORMALISED]
    return [
        Claim(
            "Twenty nodes do better than ten, whatever the rule.",
            verdict(*(gain > 1 for gain in gains)),
            f"The error at ten is {min(gains):.1f} to {max(gains):.1f} times that at twenty.",
        ),
        Claim(
            "Lobatto is the best of the three rules.",
            verdict(*(rule == "lobatto" for rule in best.values())),
            f"The lowest error: {', '.join(f'{rule} at N = {n}' for n, rule in best.items())}.",
        ),
        Claim(
            "With θ = 1/N the series converges.",
            verdict(plain[-1] < plain[middle] / 2),
            f"From N = {SIZES[middle]} to {SIZES[-1]} the error on |x| < 0.8 should at least "
            f"halve. It goes from {number(plain[middle])} to {number(plain[-1])}; normalised, "
            f"from {number(normalised[middle])} to {number(normalised[-1])}.",
        ),
    ]

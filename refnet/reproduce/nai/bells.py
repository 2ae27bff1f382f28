"""Figures 2.1, 3.1 and 4.4 of the nAI paper: what the bells look like, and whether they are nAI."""

from concurrent.futures import Executor

import numpy as np
from scipy import integrate

from refnet._support.arrays import Array
from refnet.activations import PAPER_BELLS, Activation, activation, bell
from refnet.plots.experiments import plot_curves
from refnet.plots.style import new_figure
from refnet.reporting import Block, Claim, Figure, Heading, Table, Text
from refnet.reproduce.formatting import number, quoted
from refnet.reproduce.part import PartReport, Settings, verdict

GRID = np.linspace(-8, 8, 3201)  # for measuring
X = np.linspace(-4, 4, 1601)  # for the figures
FRACTIONAL_Q = (1.5, 2.5)
MASS_TOLERANCE = 1e-4


def run(settings: Settings, executor: Executor | None) -> PartReport:
    """Draw the bells, and integrate each. Nothing here is random or trained."""
    facts = {name: _measure(name) for name in PAPER_BELLS}
    fractional = {q: mass(activation("b-repu", q=q)) for q in FRACTIONAL_Q}
    distances = {q: distances_to_limits(q) for q in (2, 4, 8)}
    blocks: list[Block] = [
        Text(
            "A few shifted copies of an activation add up to a bell. If it has mass 1, and narrows "
            "to a spike as its width θ falls, the paper calls it a neural network approximate "
            "identity (nAI)."
        ),
        _figure_2_1(),
        _figure_3_1(),
        _mass_table(facts),
        _figure_4_4(),
        Heading("The paper's claims"),
        *_claims(facts, fractional, distances),
    ]
    results = {"bells": facts, "repu_mass_by_q": fractional, "repu_distance_by_q": distances}
    return PartReport("Bells", blocks, results)


def mass(f: Activation) -> float:
    """The integral of f over the real line, taken piece by piece between its kinks."""
    edges = np.unique([-np.inf, 0, *f.kinks(), np.inf])
    return float(integrate.tanhsinh(f, edges[:-1], edges[1:], atol=1e-10).integral.sum())


def distances_to_limits(q: int) -> dict[str, float]:
    """∫ |b-repu − density|, for the Gaussian and the uniform density of the bell's variance."""
    values, variance = activation("b-repu", q=q)(GRID), (q + 1) / 12
    half_width = np.sqrt(3 * variance)
    densities = {
        "gaussian": _gaussian(GRID, variance),
        "uniform": (np.abs(GRID) < half_width) / (2 * half_width),
    }
    return {name: float(np.trapezoid(abs(values - d), GRID)) for name, d in densities.items()}


def _gaussian(x: Array, variance: float) -> Array:
    return np.asarray(np.exp(-(x**2) / (2 * variance)) / np.sqrt(2 * np.pi * variance))


def _measure(name: str) -> dict[str, float]:
    plain = name.removeprefix("b-")
    values = activation(name)(GRID)
    return {
        "mass": mass(activation(name)),
        "printed_mass": mass(bell(plain, normalization="printed")),
        "peak": float(values.max()),
        "lowest": float(values.min()),
        "lowest_slope_of_activation": float(activation(plain).grad(GRID).min()),
    }


def _mass_table(facts: dict[str, dict[str, float]]) -> Table:
    keys = ("printed_mass", "mass", "peak", "lowest")
    return Table(
        "The bells at θ = 1",
        ["bell", "mass in the paper", "as printed", "in refnet", "peak", "lowest value"],
        [
            [name, quoted(1, 3), *(number(round(fact[key], 3), 3) for key in keys)]
            for name, fact in facts.items()
        ],
        "“As printed” integrates equations (3.2) to (3.4). refnet rescales them to mass 1.",
        main=True,
    )


def _claims(
    facts: dict[str, dict[str, float]],
    fractional: dict[float, float],
    distances: dict[int, dict[str, float]],
) -> list[Claim]:
    unit = [abs(fact["printed_mass"] - 1) < MASS_TOLERANCE for fact in facts.values()]
    falling = [
        n.removeprefix("b-") for n, f in facts.items() if f["lowest_slope_of_activation"] < 0
    ]
    masses = " and ".join(f"{abs(m):.3f} at q = {q}" for q, m in fractional.items())
    gaussian, uniform = ([d[name] for d in distances.values()] for name in ("gaussian", "uniform"))
    return [
        Claim(
            "The bells of equations (3.2) to (3.4) have mass 1.",
            verdict(all(unit)),
            f"{sum(unit)} of the {len(unit)} do as printed.",
        ),
        Claim(
            "Hinge and sigmoidal activations are increasing.",
            verdict(not falling),
            f"With a negative slope somewhere: {', '.join(falling) or 'none'}.",
        ),
        Claim(
            "The RePU bell extends to fractional q.",
            verdict(*(abs(m - 1) < MASS_TOLERANCE for m in fractional.values())),
            f"An nAI has mass 1; this one has {masses}.",
        ),
        Claim(
            "As q grows, the RePU bell tends to a uniform density.",
            verdict(uniform[-1] < min(uniform[0], gaussian[-1])),
            f"From q = {min(distances)} to {max(distances)} the area between the two goes from "
            f"{uniform[0]:.3f} to {uniform[-1]:.3f}; for a Gaussian, from {gaussian[0]:.3f} to "
            f"{gaussian[-1]:.3f}.",
        ),
    ]


def _figure_2_1() -> Figure:
    figure, (ax,) = new_figure(size=(7, 3.4))
    curves = {f"θ = {t:g}": activation("b-tanh", theta=t)(X) for t in (1, 0.5, 0.25, 0.1)}
    plot_curves(ax, X, curves).set_ylabel("B(x)")
    return Figure.of("figure-2.1", "Figure 2.1. The Tanh bell narrows as θ falls.", figure)


def _figure_3_1() -> Figure:
    figure, (unit, printed) = new_figure(1, 2, size=(10, 3.8), sharey=True)
    plot_curves(unit, X, {name: activation(name)(X) for name in PAPER_BELLS})
    as_printed = {n: bell(n.removeprefix("b-"), normalization="printed") for n in PAPER_BELLS}
    plot_curves(printed, X, {name: f(X) for name, f in as_printed.items()})
    unit.set(title="with mass 1", ylabel="B(x)")
    printed.set_title("as the equations are printed")
    return Figure.of("figure-3.1", "Figure 3.1. The seven bells at θ = 1.", figure)


def _figure_4_4() -> Figure:
    figure, (whole, repu, spline) = new_figure(1, 3, size=(10, 3.6), sharey=True)
    curves = {f"q = {q}": activation("b-repu", q=q)(X) for q in (1, 2, 4, 8)}
    plot_curves(whole, X, curves, reference=("Gaussian", _gaussian(X, (8 + 1) / 12)))
    whole.set(title="b-repu, whole q", ylabel="B(x)")
    for ax, name in ((repu, "b-repu"), (spline, "b-spline")):
        plot_curves(ax, X, {f"q = {q}": activation(name, q=q)(X) for q in (2, 2.1, 2.5, 3)})
        ax.set_title(f"{name}, q from 2 to 3")
    caption = (
        "Figure 4.4. The RePU bell at θ = 1. Left: whole q, with the Gaussian that has the "
        "variance of q = 8. Middle: fractional q, as the paper defines it. Right: refnet's "
        "b-spline, which blends the two nearest whole q."
    )
    return Figure.of("figure-4.4", caption, figure)

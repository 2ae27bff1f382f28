"""Why one bell beats another: its moments in the series, and its width in the regression.

This goes beyond the nAI paper, which ranks its bells at one θ and gives no reason.
"""

import math
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import PAPER_BELLS, activation
from refnet.approximation.moments import Moments, bell_moments
from refnet.approximation.quadrature import quadrature_rule
from refnet.approximation.series import quadrature_series
from refnet.data.targets import FAMILIES, example_target
from refnet.plots.style import INK, MARKERS, color, new_figure
from refnet.reporting import Block, Claim, Figure, Heading, Table, Text
from refnet.reproduce.nai.evidence import LEVEL, pairwise_p_values
from refnet.reproduce.nai.regression import PAIRS, TITLES
from refnet.reproduce.nai.sweep import ARCHITECTURES, make_problem, score_models
from refnet.reproduce.part import PartReport, Settings, verdict
from refnet.reproduce.protocols import PROTOCOLS, Protocol

THETAS = 1 / np.array([40, 80, 160, 320, 640])
NODES_PER_THETA = 20  # so many that the quadrature's own error does not show
X = np.linspace(-0.5, 0.5, 41)
RATE = 2.59 + 3.25j * np.pi  # the example is the imaginary part of exp(RATE · x)


@dataclass(frozen=True)
class Ranking:
    """ln of the training MSE, as (bell, target), with every bell at one θ and at one width."""

    protocol: str
    network: str
    same_theta: Array
    same_width: Array

    def levels(self) -> Array:
        """Each bell's geometric mean error, as (2, bell)."""
        return np.asarray(np.exp([self.same_theta.mean(axis=1), self.same_width.mean(axis=1)]))

    def spreads(self) -> Array:
        """The standard deviation of ln level over the bells, at one θ and at one width."""
        return np.asarray(np.log(self.levels()).std(axis=1))

    def pairs(self) -> tuple[int, int]:
        """How many pairs of bells differ at one θ, and how many still do, and the same way."""
        before, after = (
            (pairwise_p_values(errors) < LEVEL) & (level[:, None] < level)
            for errors, level in zip((self.same_theta, self.same_width), self.levels(), strict=True)
        )
        return int(before.sum()), int((before & after).sum())


def run(
    settings: Settings, executor: Executor | None, regression: Mapping[str, Any] | None = None
) -> PartReport:
    """Measure the series against its prediction, and run the sweep at one θ and at one width.

    The part `regression` has the models at one θ too. Given its results, they need no training.
    """
    moments = {name: bell_moments(name) for name in PAPER_BELLS}
    widths = np.array([m.width for m in moments.values()])
    errors = {name: np.array([series_errors(name, t) for t in THETAS]).T for name in PAPER_BELLS}
    targets = list(product(FAMILIES, range(math.ceil(settings.targets / 2))))
    rankings = [
        ranking
        for name in settings.protocols
        for ranking in rank(name, targets, widths, settings, executor, regression)
    ]
    blocks: list[Block] = [
        Text(
            "The paper ranks its bells at one θ and does not say why they differ. By Taylor's "
            "theorem the series misses f by −m₁f′ + m₂f″/2, where mₖ is the bell's k-th moment."
        ),
        moments_table(moments, errors),
        _convergence_figure(errors),
        Text(
            f"At one θ the widest bell is {widths.max() / widths.min():.1f} times as wide as the "
            f"narrowest. So the regression is run twice on {len(targets)} targets, of all three "
            "families: as it stands, and with each bell's θ scaled to the bells' mean width."
        ),
        ranking_figure(rankings, widths),
        ranking_table(rankings, len(targets)),
        Heading("Our findings"),
        *_claims(errors, rankings),
    ]
    series = {name: {"measured": e[0], "predicted": e[1]} for name, e in errors.items()}
    results = {"moments": moments, "thetas": THETAS, "series_rmse": series, "log_mse": rankings}
    return PartReport("Why one bell beats another", blocks, results)


def series_errors(name: str, theta: float) -> tuple[float, float]:
    """The RMSE of the series of the paper's example, far from the ends: measured and predicted."""
    bell = activation(name, theta=theta)
    rule = quadrature_rule("trapezoid", round(2 * NODES_PER_THETA / theta) + 1)
    measured = quadrature_series(example_target, X, bell, *rule) - example_target(X)
    predicted = bell_moments(bell).series_error(
        *((RATE**k * np.exp(RATE * X)).imag for k in range(3))
    )
    return math.sqrt(np.mean(measured**2)), math.sqrt(np.mean(predicted**2))


def rank(
    name: str,
    targets: Sequence[tuple[str, int]],
    widths: Array,
    settings: Settings,
    executor: Executor | None,
    regression: Mapping[str, Any] | None,
) -> list[Ranking]:
    """For each architecture, the targets on which no model diverged, under one protocol."""
    protocol, backend, dtype = PROTOCOLS[name], settings.backend, settings.dtype or "float64"
    problems = [make_problem(settings.seed, family, i, dtype) for family, i in targets]

    def errors(protocol: Protocol, *bells: str) -> Array:
        return score_models(problems, protocol, bells, backend, executor, f"widths, {name}")[..., 0]

    thetas = protocol.theta * np.exp(np.log(widths).mean()) / widths
    scaled = [
        errors(replace(protocol, theta=theta), bell)
        for bell, theta in zip(PAPER_BELLS, thetas, strict=True)
    ]
    plain = _recorded(regression, name, targets) if regression else errors(protocol, *PAPER_BELLS)
    both = np.log(np.stack([plain, np.hstack(scaled)], axis=1))
    return [
        Ranking(name, title, *logs[..., np.isfinite(logs).all(axis=(0, 1))])
        for title, logs in zip(TITLES, both, strict=True)
    ]


def _recorded(
    regression: Mapping[str, Any], protocol: str, targets: Sequence[tuple[str, int]]
) -> Array:
    """The regression's training errors, as (architecture, bell, target)."""
    errors = {
        (m["architecture"], m["bell"], (m["family"], m["target"])): m["train_mse"]
        for m in regression["models"]
        if m["protocol"] == protocol
    }
    models = product(ARCHITECTURES, PAPER_BELLS, targets)
    return np.reshape([errors[model] for model in models], (len(ARCHITECTURES), -1, len(targets)))


def moments_table(moments: dict[str, Moments], errors: dict[str, Array]) -> Table:
    rows = [
        [
            name,
            *(f"{round(value, 3) + 0:.3f}" for value in (m.mass, m.first, m.second, m.width)),
            m.tail.kind,
            f"{m.order:g}",
            f"{math.log2(errors[name][0, -2] / errors[name][0, -1]):.2f}",
        ]
        for name, m in moments.items()
    ]
    header = ["bell", "mass", "m₁", "m₂", "mass / peak", "tail", "order", "measured"]
    note = (
        "The width is the mass divided by the peak. The series' error is proportional to a power "
        "of θ: “order” is the power that the moments predict, and “measured” the one that is seen."
    )
    return Table("The bells at θ = 1", header, rows, note, main=True)


def ranking_table(rankings: Sequence[Ranking], targets: int) -> Table:
    rows = [
        [
            r.protocol,
            r.network,
            *(f"{spread:.1%}" for spread in r.spreads()),
            *map(str, r.pairs()),
            *(PAPER_BELLS[level.argmin()] for level in r.levels()),
        ]
        for r in rankings
    ]
    header = ["protocol", "network", "spread", "at one width", "pairs", "left"]
    header += ["best", "at one width"]
    note = (
        "The spread is the standard deviation of ln MSE over the bells. “Pairs” counts those, of "
        f"{PAIRS}, that a paired t test on ln MSE tells apart at one θ, with Holm's correction. "
        "“Left” counts those that it still tells apart, in the same order, at one width."
    )
    if lost := sum(targets - r.same_theta.shape[1] for r in rankings):
        note += f" In {lost} cases a model diverged, and its target is left out of that row."
    return Table("How much of the ranking is width", header, rows, note, labels=2, main=True)


def _convergence_figure(errors: dict[str, Array]) -> Figure:
    figure, (ax,) = new_figure(size=(7.6, 4))
    for i, (name, (measured, predicted)) in enumerate(errors.items()):
        ax.loglog(THETAS, predicted, color=color(i), linewidth=1)
        ax.loglog(THETAS, measured, MARKERS[i], color=color(i), markersize=5, label=name)
    ax.set_xticks(THETAS, [f"1/{1 / theta:.0f}" for theta in THETAS])
    ax.minorticks_off()
    ax.set(xlabel="θ", ylabel="RMSE on |x| ≤ 0.5")
    figure.legend(loc="outside right center", frameon=False)
    caption = "The series of the paper's example. Marks are measured; lines come from the moments."
    return Figure.of("series-moments", caption, figure)


def ranking_figure(rankings: Sequence[Ranking], widths: Array) -> Figure:
    rows = len(rankings) // len(TITLES)
    figure, axes = new_figure(rows, len(TITLES), size=(10, 0.6 + 2.8 * rows), sharex=True)
    order = widths.argsort()
    names = [f"{PAPER_BELLS[b]} {widths[b]:.1f}" for b in order]
    for ax, r in zip(axes, rankings, strict=True):
        same_theta, same_width = r.levels()[:, order]
        ax.plot(names, same_theta, "o-", color=INK, markersize=5, label="at one θ")
        ax.plot(names, same_width, "s--", color=color(1), markersize=5, label="at one width")
        ax.set_xticks(names, names, rotation=40, ha="right", rotation_mode="anchor")
        ax.set_ylim(0, 1.1 * r.levels().max())
        ax.set_title(f"{r.network}, {r.protocol} protocol", fontsize=10)
    figure.supylabel("training MSE, geometric mean", fontsize=10)
    keys = axes[0].get_legend_handles_labels()
    figure.legend(*keys, loc="outside upper center", ncols=2, frameon=False)
    caption = "The regression's errors. The bells stand in the order of their widths at θ = 1."
    return Figure.of("equal-widths", caption, figure)


def _claims(errors: dict[str, Array], rankings: Sequence[Ranking]) -> list[Claim]:
    misses = [abs(measured[-1] / predicted[-1] - 1) for measured, predicted in errors.values()]
    left = [r.spreads()[1] / r.spreads()[0] for r in rankings]
    before, after = np.sum([r.pairs() for r in rankings], axis=0)
    return [
        Claim(
            "Our prediction from the moments gives the series' error.",
            verdict(*(miss < 0.05 for miss in misses)),
            f"At θ = 1/{1 / THETAS[-1]:.0f} it should be within 5% for every bell. "
            f"The worst is off by {max(misses):.1%}.",
        ),
        Claim(
            "Our guess is that the regression ranks the bells mostly by their width.",
            verdict(*(share < 0.5 for share in left)),
            "Giving the bells one width should leave less than half of the spread. It leaves "
            f"{min(left):.0%} to {max(left):.0%}, and of {before} pairs of bells that differed, "
            f"{after} still do.",
        ),
    ]

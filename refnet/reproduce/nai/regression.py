"""Tables 5.1 to 5.3 of the nAI paper: seven bells on random regression targets."""

from concurrent.futures import Executor
from typing import Any

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import PAPER_BELLS
from refnet.data.targets import FAMILIES
from refnet.plots.experiments import plot_means
from refnet.plots.style import new_figure
from refnet.reporting import Block, Cell, Figure, Heading, Table, Text
from refnet.reproduce.formatting import (
    finished_mean,
    mean_with_error,
    median_error,
    number,
    quoted,
)
from refnet.reproduce.nai import published, sweep
from refnet.reproduce.nai.evidence import LEVEL, pairwise_p_values, separated_pairs, winner
from refnet.reproduce.nai.regression_claims import PUBLISHED, claims, typical_error
from refnet.reproduce.nai.sweep import ARCHITECTURES, Sweep, run_sweep
from refnet.reproduce.part import PartReport, Settings
from refnet.reproduce.protocols import PROTOCOLS
from refnet.study.statistics import standard_error

TITLES = ("fixed θ", "trained θ", "QBNN")  # of the ARCHITECTURES
PAIRS = len(PAPER_BELLS) * (len(PAPER_BELLS) - 1) // 2


def run(settings: Settings, executor: Executor | None) -> PartReport:
    """Run the sweep under each protocol, and set its errors beside the paper's."""
    dtype = settings.dtype or "float64"
    sweeps = {
        name: run_sweep(
            PROTOCOLS[name],
            seed=settings.seed,
            targets=settings.targets,
            dtype=dtype,
            backend=settings.backend,
            executor=executor,
            progress=f"regression, {name}",
        )
        for name in settings.protocols
    }
    blocks: list[Block] = [
        *_introduction(sweeps, settings.targets),
        overview(sweeps),
        summary_table(sweeps),
        Heading("The tables"),
        _reading_guide(),
        *(error_table(sweeps, a) for a in range(len(ARCHITECTURES))),
    ]
    for name, scores in sweeps.items():
        blocks += [Heading(f"The paper's claims, {name} protocol"), *claims(scores, name)]
    return PartReport("Regression on random targets", blocks, _results(sweeps, dtype))


def error_table(sweeps: dict[str, Sweep], architecture: int) -> Table:
    """Table 5.1, 5.2 or 5.3, with a row for each family and bell."""
    header = ["targets", "bell", "paper"]
    columns: list[list[str | Cell]] = []
    notes = []
    for name, scores in sweeps.items():
        train_mse, test_mse = scores.train_mse[architecture], scores.test_mse[architecture]
        by_row = train_mse.reshape(-1, train_mse.shape[-1])
        header += [f"{name}: mean", "median", "test"]
        columns += [
            [cell for errors in train_mse for cell in _mean_cells(errors)],
            [number(median_error(errors), 3) for errors in by_row],
            [number(finished_mean(errors), 3) for family in test_mse for errors in family],
        ]
        if np.isnan(by_row).any():
            header.append("diverged")
            columns.append([str(count) for count in np.isnan(by_row).sum(axis=1)])
        notes.append(_test_note(name, train_mse))
    labels: list[list[str | Cell]] = [
        [family if b == 0 else "", bell, quoted(PUBLISHED[architecture, f, b])]
        for f, family in enumerate(FAMILIES)
        for b, bell in enumerate(PAPER_BELLS)
    ]
    rows = [[*start, *rest] for start, *rest in zip(labels, *columns, strict=True)]
    caption = f"Table 5.{architecture + 1}. MSE over the targets: {TITLES[architecture]}"
    return Table(caption, header, rows, " ".join(notes), labels=2, main=True)


def summary_table(sweeps: dict[str, Sweep]) -> Table:
    """The level of the errors under each protocol, and how its order of bells fits the paper's."""
    header = ["network", "targets", "paper", *sweeps, *(f"order, {name}" for name in sweeps)]
    rows = []
    for a, f in np.ndindex(PUBLISHED.shape[:2]):
        means = [np.array([finished_mean(e) for e in s.train_mse[a, f]]) for s in sweeps.values()]
        row: list[str | Cell] = [TITLES[a] if f == 0 else "", FAMILIES[f]]
        row.append(quoted(float(typical_error(PUBLISHED[a, f])), 3))
        row += [number(float(typical_error(m)), 3) for m in means]
        row += [_same_order(m, PUBLISHED[a, f]) for m in means]
        rows.append(row)
    note = (
        "Errors are geometric means over all bells except b-elu, an outlier in the paper. "
        f"“Order” counts the pairs of bells, of {PAIRS}, that rank as in the paper; chance gives "
        "half."
    )
    return Table("How near each protocol comes to the paper", header, rows, note, labels=2)


def _same_order(ours: Array, theirs: Array) -> str:
    agree = (ours[:, np.newaxis] < ours) & (theirs[:, np.newaxis] < theirs)
    return str(agree.sum())


def _test_note(protocol: str, train_mse: Array) -> str:
    winners = [
        f"{PAPER_BELLS[best]} wins on {family} targets"
        for family, errors in zip(FAMILIES, train_mse, strict=True)
        if (best := winner(errors)) is not None
    ]
    return (
        f"{protocol.capitalize()}: {', '.join(winners) or 'no clear winner'}; a paired test tells "
        f"apart {sum(map(separated_pairs, train_mse))} of {len(FAMILIES) * PAIRS} pairs of bells."
    )


def _mean_cells(errors: Array) -> list[Cell]:
    best = winner(errors)
    return [
        Cell(mean_with_error(row), "winner" if b == best else "plain")
        for b, row in enumerate(errors)
    ]


def _introduction(sweeps: dict[str, Sweep], targets: int) -> list[Block]:
    blocks: list[Block] = [
        Text(
            f"Three networks of {sweep.UNITS} bells each learn {targets} random targets from each "
            f"of three families. The data are {sweep.POINTS:,} points with noise of variance "
            f"{sweep.NOISE_VARIANCE}, which is the least test error that a model can expect. "
            f"Training is {sweep.EPOCHS} full-batch steps of Adam at {sweep.LEARNING_RATE}. The "
            "paper gives θ = 0.1 and no initial weights. The “stated” protocol keeps that θ; the "
            "“inferred” one is our guess, from its tables, at what it ran."
        )
    ]
    for name, scores in sweeps.items():
        protocol, epochs = PROTOCOLS[name], scores.diverged_at[scores.diverged_at > 0]
        when = f", the first at epoch {epochs.min()}" if epochs.size else ""
        line = (
            f"Protocol {name}: θ starts at {protocol.theta:g}, weights with standard deviation "
            f"{protocol.weight_sd:g}, {protocol.theta_update} updates of θ. "
            f"Of {scores.diverged_at.size:,} models, {epochs.size or 'none'} diverged{when}."
        )
        blocks.append(Text(line, main=True))
    return blocks


def _reading_guide() -> Text:
    return Text(
        "“Mean” is the training MSE, which the paper appears to give, ± its standard error over "
        f"the targets. “Test” is the mean MSE on {sweep.POINTS:,} fresh points. A bell is marked "
        "as the winner only if it beats each of the others in a paired t test at the "
        f"{LEVEL:.0%} level, with Holm's correction for {PAIRS} pairs. Models that diverge are "
        "counted in a column of their own, and as the worst in the median; the means are then "
        "over the rest, and no winner is named."
    )


def overview(sweeps: dict[str, Sweep]) -> Figure:
    """Every mean of the three tables in one picture."""
    figure, axes = new_figure(3, 3, size=(10, 7.6), sharex=True, sharey="col")
    for ax, (a, f) in zip(axes, np.ndindex(3, 3), strict=True):
        ours = {
            name: (
                [finished_mean(row) for row in scores.train_mse[a, f]],
                [standard_error(row[np.isfinite(row)]) for row in scores.train_mse[a, f]],
            )
            for name, scores in sweeps.items()
        }
        plot_means(ax, PAPER_BELLS, PUBLISHED[a, f], ours)
        ax.set_title(f"{TITLES[a]}, {FAMILIES[f]}", fontsize=10)
    for ax in axes[:3]:
        ax.set_ylim(bottom=0)
    figure.supylabel("mean training MSE", fontsize=10)
    keys = axes[0].get_legend_handles_labels()
    figure.legend(*keys, loc="outside lower center", ncols=3, frameon=False)
    caption = "Tables 5.1 to 5.3 at a glance. A bar reaches one standard error each way."
    return Figure.of("tables-5.1-to-5.3", caption, figure)


def _results(sweeps: dict[str, Sweep], dtype: str) -> dict[str, Any]:
    models = [
        {
            "protocol": name,
            "architecture": ARCHITECTURES[a],
            "family": FAMILIES[f],
            "bell": PAPER_BELLS[b],
            "target": t,
            "train_mse": scores.train_mse[a, f, b, t],
            "test_mse": scores.test_mse[a, f, b, t],
            "diverged_at": scores.diverged_at[a, f, b, t] or None,
        }
        for name, scores in sweeps.items()
        for a, f, b, t in np.ndindex(scores.train_mse.shape)
    ]
    tests = [
        {
            "protocol": name,
            "architecture": ARCHITECTURES[a],
            "family": FAMILIES[f],
            "p_values": pairwise_p_values(scores.train_mse[a, f]),
        }
        for name, scores in sweeps.items()
        for a, f in np.ndindex(PUBLISHED.shape[:2])
    ]
    return {
        "dtype": dtype,
        "bells": PAPER_BELLS,
        "units": sweep.UNITS,
        "points": sweep.POINTS,
        "degree": sweep.DEGREE,
        "noise_variance": sweep.NOISE_VARIANCE,
        "epochs": sweep.EPOCHS,
        "learning_rate": sweep.LEARNING_RATE,
        "protocols": {name: PROTOCOLS[name] for name in sweeps},
        "published": published.REGRESSION_MSE,
        "paired_tests": tests,
        "models": models,
    }

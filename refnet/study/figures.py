"""The figures of a comparison's page."""

import math

import numpy as np

from refnet.nn.losses import softmax
from refnet.plots.comparison import (
    plot_fitted_curves,
    plot_gaps,
    plot_learning_curve,
    plot_predictions,
)
from refnet.plots.style import new_figure
from refnet.reporting import Figure
from refnet.study.ranking import leader
from refnet.study.record import Record


def gaps_figure(record: Record) -> Figure:
    """Each candidate's distance from the leader."""
    entries = record.ranking
    gaps, margins = np.array([[entry.gap, entry.gap_margin] for entry in entries]).T
    # A baseline far behind would squeeze the networks, which are the point, into one dot.
    is_network = [entry.name in record.designs for entry in entries]
    reach = 2 * float(np.median((gaps + margins)[is_network]) + gaps[is_network].max()) or math.inf
    figure, (ax,) = new_figure(size=(7.2, 1.3 + 0.27 * len(entries)))
    plot_gaps(ax, [e.name for e in entries], gaps, margins, [e.standing for e in entries], reach)
    ax.set_xlabel(f"test {record.metric} less the leader's")
    caption = (
        "The gap to the leader on the same folds, with its 95% interval, widened for multiple "
        "comparisons. An interval that crosses 0 is a tie."
    )
    return Figure.of("gaps", caption, figure)


def curves_figure(record: Record) -> Figure | None:
    """A panel of learning curves for each network that trained."""
    curves = {e.name: curve for e in record.ranking if (curve := record.learning_curve(e.name))}
    if not curves:
        return None
    columns = min(len(curves), 4)
    rows = math.ceil(len(curves) / columns)
    width, height = max(4.5, 2.1 * columns), 0.9 + 1.7 * rows
    # Fixed margins, as measuring the text of every panel takes longer than drawing it.
    grid = {"left": 0.8 / width, "right": 0.98, "bottom": 0.55 / height, "top": 1 - 0.6 / height}
    grid |= {"wspace": 0.1, "hspace": 0.4}
    figure, axes = new_figure(rows, columns, size=(width, height), sharey=True, gridspec_kw=grid)
    figure.set_layout_engine("none")
    for ax, (name, curve) in zip(axes, curves.items(), strict=False):
        plot_learning_curve(ax, name, **curve).locator_params(nbins=4)
    for ax in axes[len(curves) :]:
        ax.remove()
    # Overfitting can run far past the level of interest, and an exact fit far below it.
    best = [curve["holdout_loss"].min() for curve in curves.values()]
    if 0 < min(best) < 0.01:
        axes[0].set_yscale("log")
    else:
        axes[0].set_ylim(0, min(axes[0].get_ylim()[1], 2.5 * max(best)) or 1)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="upper center", ncols=2, frameon=False)
    figure.supxlabel("epoch", fontsize=10)
    figure.supylabel("log loss" if record.data.classes else "MSE / var(target)", fontsize=10)
    caption = (
        "The loss with the chosen weight decay, as the median over the first repeat's folds. If "
        "the held-out loss still falls steeply at the end, more epochs may change the ranking."
    )
    return Figure.of("curves", caption, figure)


def fit_figure(record: Record) -> Figure | None:
    """The leader's barycentric plot, fitted curves, or predictions against the truth."""
    data, name, grid = record.data, leader(record.ranking).name, record.trial.grid
    rows, outputs = record.unseen_outputs(name)
    if not len(rows):
        return None
    which = "Each row" if len(rows) == len(data) else f"Each of {len(rows):,} rows"
    caption = f"{which} as predicted by {name} when it was trained without that row."
    if data.classes is not None:
        from refnet.plots.barycentric import plot_barycentric

        figure, (ax,) = new_figure(size=(6.2, 5.6))
        labels, classes = [data.classes[index] for index in data.y[rows]], data.classes
        plot_barycentric(ax, softmax(outputs), labels, targets=(0, 1), classes=classes, sigma=0.5)
        caption += " The surer the network is of a class, the nearer to that corner."
    elif grid is not None:
        figure, (ax,) = new_figure(size=(7.2, 4.2))
        curves, names = list(outputs.reshape(-1, len(grid))), (data.inputs[0], data.target)
        plot_fitted_curves(ax, data.x[:, 0], data.y, grid, curves, names)
        caption = (
            f"The data, and {name} as fitted on each of {record.folds} training folds. "
            "Where the curves part, the data do not settle the fit."
        )
    else:
        figure, (ax,) = new_figure(size=(5.6, 5.0))
        plot_predictions(ax, data.y[rows], outputs[:, 0], data.target)
    return Figure.of("fit", caption, figure)

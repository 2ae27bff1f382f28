"""The plots of a comparison: gaps with their intervals, learning curves, and fits."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes

from refnet._support.arrays import Array
from refnet.plots.style import INK, color, plain_text

_GREY = "#8b93a1"
_STANDINGS = {
    "leader": ("leader", INK, "D"),
    "tied": ("tied with it", color(0), "o"),
    "worse": ("clearly worse", _GREY, "s"),
    "better": ("clearly better", color(2), "^"),
}


def plot_gaps(
    ax: Axes,
    names: Sequence[str],
    gaps: Array,
    margins: Array,
    standings: Sequence[str],
    reach: float,
) -> Axes:
    """A row for each name with its gap ± margin. A gap beyond `reach` is written at the edge."""
    rows = np.arange(len(names))
    for standing, (label, ink, marker) in _STANDINGS.items():
        if (chosen := np.array(standings) == standing).any():
            ax.errorbar(
                gaps[chosen], rows[chosen], xerr=margins[chosen], label=label,
                color=ink, marker=marker, markersize=5, linestyle="none", linewidth=1.6,
            )  # fmt: skip
    shown = gaps <= reach
    low, high = (gaps - margins)[shown].min(), (gaps + margins)[shown].max()
    pad = 0.05 * (high - low) or 1.0
    ax.set_xlim(low - pad, high + pad)
    for row in rows[~shown]:
        ax.annotate(
            f"{gaps[row]:+.3g} →", (high + pad, row), ha="right", va="center", fontsize=9,
            color=INK, backgroundcolor="white",
        )  # fmt: skip
    ax.axvline(0, color=INK, linewidth=0.8)
    ax.set_yticks(rows, [_label(name) for name in names])
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, frameon=False, fontsize=9)
    return ax


def plot_critical_difference(ax: Axes, mean_ranks: Mapping[str, float], critical: float) -> Axes:
    """Demšar's diagram of mean ranks, best first. A bar joins those closer than `critical`."""
    ranks, count = np.array(list(mean_ranks.values())), len(mean_ranks)
    last_tied = np.searchsorted(ranks, ranks + critical - 1e-9) - 1
    bars = [(i, j) for i, j in enumerate(last_tied) if j > i and (i == 0 or j > last_tied[i - 1])]
    for level, (i, j) in enumerate(bars):
        ax.plot(ranks[[i, j]], [0.6 * (level + 1)] * 2, color=color(0), linewidth=4, zorder=3)
    first_row, pad = 0.6 * len(bars) + 1, 0.04 * (count - 1)
    for i, (name, rank) in enumerate(mean_ranks.items()):
        is_left = i < count / 2  # the better half is named on the left, so that no lines cross
        row = first_row + (i if is_left else count - 1 - i)
        edge = 1 - pad if is_left else count + pad
        ax.plot([rank, rank, edge], [0, row, row], color=INK, linewidth=0.9, clip_on=False)
        ax.annotate(
            f"{_label(name)} ({rank:.2f})", (edge, row), (-4 if is_left else 4, 0), fontsize=9,
            textcoords="offset points", ha="right" if is_left else "left", va="center",
            annotation_clip=False,
        )  # fmt: skip
    bottom = first_row + (count - 1) // 2 + 1.2
    if critical < np.inf:
        ax.plot([1, 1 + critical], [bottom] * 2, "|-", color=color(2), clip_on=False)
    text = f"{critical:.2f}" if critical < np.inf else "none, with so few tables"
    ax.annotate(
        f"critical difference: {text}", (1, bottom), (0, -7), textcoords="offset points",
        va="top", fontsize=9, color=color(2),
    )  # fmt: skip
    ax.set(xlim=(1 - pad, count + pad), ylim=(bottom + 0.5, 0), yticks=[], xlabel="mean rank")
    ax.set_xticks(range(1, count + 1, 1 + count // 20))
    ax.xaxis.set(ticks_position="top", label_position="top")
    ax.spines[["left", "bottom"]].set_visible(False)
    ax.spines["top"].set_visible(True)
    ax.grid(False)
    return ax


def plot_learning_curve(
    ax: Axes, name: str, epochs: Array, training_loss: Array, holdout_loss: Array
) -> Axes:
    """The loss on the rows trained on, and on those held out."""
    ax.plot(epochs, holdout_loss, color=color(0), marker=".", markersize=4, label="held out")
    ax.plot(epochs, training_loss, color=_GREY, linestyle="--", label="trained on")
    ax.set_title(_label(name), fontsize=10, y=1)  # a given height need not be measured
    return ax


def plot_fitted_curves(
    ax: Axes, x: Array, y: Array, grid: Array, curves: Sequence[Array], names: tuple[str, str]
) -> Axes:
    """The data, and several models' predictions along `grid`. `names` are those of x and y."""
    _scatter(ax, x, y, _GREY)
    for curve in curves:
        ax.plot(grid, curve, color=color(0), linewidth=1.3, alpha=0.8)
    pad = 0.15 * np.ptp(y)
    ax.set(xlabel=_label(names[0]), ylabel=_label(names[1]), ylim=(y.min() - pad, y.max() + pad))
    return ax


def plot_predictions(ax: Axes, actual: Array, predicted: Array, target: str) -> Axes:
    """Predicted against actual values, with the diagonal that a perfect model would follow."""
    _scatter(ax, actual, predicted, color(0))
    ends = [actual.min(), actual.max()]
    ax.plot(ends, ends, color=INK, linewidth=0.9)
    ax.set(xlabel=f"actual {_label(target)}", ylabel=f"predicted {_label(target)}")
    return ax


def _scatter(ax: Axes, x: Array, y: Array, ink: str) -> None:
    crowding = float(np.clip((400 / len(x)) ** 0.4, 0.2, 1))
    ax.scatter(x, y, s=18 * crowding, color=ink, alpha=0.7 * crowding, linewidths=0)


def _label(text: str) -> str:
    return plain_text(text if len(text) <= 44 else f"{text[:43]}…")

"""The plots of one fitted model: its held-out residuals or classes, and an input's effect."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from refnet._support.arrays import Array
from refnet.plots.style import INK, MARKERS, color, line_style, plain_text


def plot_against(ax: Axes, x: Array, y: Array, names: tuple[str, str], slope: float) -> Axes:
    """A dot for each row, and the line of this slope through 0 on which perfect ones would lie."""
    crowding = float(np.clip((400 / len(x)) ** 0.4, 0.2, 1))
    ax.scatter(x, y, s=18 * crowding, color=color(0), alpha=0.7 * crowding, linewidths=0)
    ends = np.array([x.min(), x.max()])
    ax.plot(ends, slope * ends, color=INK, linewidth=0.9)
    ax.set(xlabel=_label(names[0]), ylabel=_label(names[1]))
    return ax


def plot_confusion(ax: Axes, counts: Array, classes: Sequence[object]) -> Axes:
    """How many rows of each observed class got each prediction."""
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    ax.grid(False)
    ax.set(xlabel="predicted", ylabel="observed")
    if len(classes) <= 12:
        labels = [_label(label, 14) for label in classes]
        ax.set_xticks(range(len(labels)), labels, rotation=30, ha="right")
        ax.set_yticks(range(len(labels)), labels)
        for (i, j), count in np.ndenumerate(counts):
            ink = "white" if shares[i, j] > 0.6 else INK
            ax.text(j, i, f"{count:,}", ha="center", va="center", color=ink, fontsize=8)
    return ax


def plot_calibration(ax: Axes, confidence: Array, is_right: Array) -> Axes:
    """The share of right answers against their stated probability, in groups of equal size."""
    groups = np.array_split(np.argsort(confidence), int(np.clip(len(confidence) // 20, 1, 10)))
    stated, found = ([values[rows].mean() for rows in groups] for values in (confidence, is_right))
    ends = [min(*stated, *found), 1]
    ax.plot(ends, ends, color=INK, linewidth=0.9)
    ax.plot(stated, found, color=color(0), marker="o", markersize=4)
    ax.set(xlabel="probability of the predicted class", ylabel="share that is right")
    return ax


def plot_effect(
    ax: Axes, name: str, values: Array | Sequence[str], curves: Array, labels: Sequence[object]
) -> Axes:
    """A curve for each of `labels` along an input's values, or dots if those are levels."""
    for k, (curve, label) in enumerate(zip(curves.T, labels, strict=True)):
        if isinstance(values, np.ndarray):
            ax.plot(values, curve, color=color(k), linestyle=line_style(k), label=_label(label))
        else:
            marker = MARKERS[k % len(MARKERS)]
            ax.plot(curve, color=color(k), linestyle="none", marker=marker, label=_label(label))
            ticks = [_label(level or "(gap)", 12) for level in values]
            ax.set_xticks(range(len(ticks)), ticks, rotation=40, ha="right")
            ax.set_xlim(-0.5, len(ticks) - 0.5)
    ax.set_title(_label(name, 28), fontsize=10)
    return ax


def _label(text: object, most: int = 44) -> str:
    whole = str(text)
    return plain_text(whole if len(whole) <= most else f"{whole[: most - 1]}…")

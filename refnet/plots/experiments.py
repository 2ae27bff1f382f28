"""The plots of the nAI paper's experiments: curves, errors against N, and noisy means."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from refnet._support.arrays import Array
from refnet.plots.style import INK, MARKERS, color, line_style


def plot_curves(
    ax: Axes,
    x: Array,
    curves: Mapping[str, Array],
    *,
    reference: tuple[str, Array] | None = None,
    legend_at: Literal["upper right", "lower left"] = "upper right",
) -> Axes:
    """Labelled curves over x. A `reference` is a thin dark line, and the others are then dashed."""
    if reference:
        ax.plot(x, reference[1], color=INK, linewidth=1, label=reference[0], zorder=3)
    for i, (label, values) in enumerate(curves.items()):
        style = line_style(i + 1 if reference else i)
        ax.plot(x, values, color=color(i), linestyle=style, linewidth=1.9, label=label)
    ax.set(xlabel="x", xlim=(x[0], x[-1]))
    ax.legend(frameon=False, fontsize=9, loc=legend_at)
    return ax


def plot_approximations(ax: Axes, x: Array, target: Array, curves: Mapping[str, Array]) -> Axes:
    """A target function and approximations of it, each labelled with its MSE."""
    labelled = {}
    for name, values in curves.items():
        error = np.mean((values - target) ** 2)
        labelled[f"{name}: diverged" if np.isnan(error) else f"{name}: MSE {error:.4f}"] = values
    return plot_curves(ax, x, labelled, reference=("f(x)", target), legend_at="lower left")


def plot_convergence(ax: Axes, sizes: Sequence[int], errors: Mapping[str, Sequence[float]]) -> Axes:
    """The error of each method against the number of nodes, on logarithmic axes."""
    for i, (name, values) in enumerate(errors.items()):
        ax.loglog(sizes, values, color=color(i), marker=MARKERS[i], markersize=5, label=name)
    ax.set_xticks(sizes, [str(n) for n in sizes])
    ax.minorticks_off()
    ax.set(xlabel="nodes N", ylabel="MSE")
    ax.legend(frameon=False, fontsize=9, loc="lower left")
    return ax


def plot_losses(ax: Axes, losses: Mapping[str, Array]) -> Axes:
    """The loss of each model in each epoch that it finished, on a logarithmic axis."""
    for i, (name, loss) in enumerate(losses.items()):
        epochs = np.arange(1, len(loss) + 1)
        ax.semilogy(epochs, loss, color=color(i), linestyle=line_style(i), label=name)
    ax.set_xlabel("epoch")
    return ax


def plot_means(
    ax: Axes,
    names: Sequence[str],
    published: Array,
    ours: Mapping[str, tuple[ArrayLike, ArrayLike]],
) -> Axes:
    """For each name, a dash at the published value and each of our (means, standard errors)."""
    places = np.arange(len(names))
    ax.plot(places, published, "_", color=INK, markersize=20, markeredgewidth=1.8, label="paper")
    for i, (label, (means, errors)) in enumerate(ours.items()):
        beside = places + 0.3 * (i - (len(ours) - 1) / 2)
        ax.errorbar(beside, means, errors, fmt=MARKERS[i], color=color(i), ms=5, label=label)
    ax.set_xticks(places, names, rotation=40, ha="right", rotation_mode="anchor")
    return ax

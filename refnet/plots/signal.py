"""A signal's way through the layers, and the diagram of order and chaos."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from refnet.activations import Activation
from refnet.approximation.signal import gradient_growth
from refnet.approximation.signal_statistics import LayerStatistics
from refnet.plots.style import INK, color, plain_text
from refnet.plots.window import figure_to_show

_TITLES = {
    "spread": "spread of the sums",
    "saturated": "saturated sums",
    "dead": "dead units",
    "gradient": "size of the gradient",
}
_DECADES = 30  # shown on each side of 1; float32 ends not far beyond


def signal_figure(measured: LayerStatistics, predicted: LayerStatistics) -> Figure:
    """The four statistics of one network."""
    figure, axes = figure_to_show(4, size=(13, 3.4))
    plot_signals(axes, {"": (measured, predicted)})
    return figure


def plot_signals(
    axes: Sequence[Axes], networks: Mapping[str, tuple[LayerStatistics, LayerStatistics]]
) -> None:
    """On four axes, each labelled network's measured statistics as dots, and predicted as lines."""
    for ax, (name, title) in zip(axes, _TITLES.items(), strict=True):
        is_share = name in ("saturated", "dead")
        for index, pair in enumerate(networks.values()):
            for statistics, style in zip(pair, (".", "-"), strict=True):
                values = getattr(statistics, name)
                if not is_share:
                    shown = (values > 10.0**-_DECADES) & (values < 10.0**_DECADES)
                    values = np.where(shown, values, np.nan)
                layers = np.arange(len(values))
                ax.plot(layers, values, style, color=color(index), linewidth=1.2, markersize=5)
        ax.set(title=title, xlabel="layer")
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        if is_share:
            ax.set_ylim(-0.03, 1.03)
            ax.yaxis.set_major_formatter(PercentFormatter(1))
        else:
            ax.update_datalim([(0, 0.1), (0, 10)])  # so that a level line looks level
            ax.set_yscale("log")
    handles = [
        Line2D([], [], color=color(index), linewidth=4, label=plain_text(label))
        for index, label in enumerate(networks)
        if label
    ]
    ink = INK if handles else color(0)
    handles.append(Line2D([], [], color=ink, marker=".", linestyle="", label="measured"))
    handles.append(Line2D([], [], color=ink, linewidth=1.2, label="predicted"))
    axes[2].legend(handles=handles, frameon=False, fontsize=9, loc="best")


def plot_order_and_chaos(ax: Axes, f: Activation, depth: int) -> Axes:
    """What `depth` layers do to a gradient, for each variance of the weights and of the biases."""
    # The edge lies near σ_w² = 1/σ′², so the range follows the steepest slope.
    x = np.geomspace(1e-6, 2, 200)
    steepest = np.abs(f.grad(np.append(x, -x))).max() or 1.0
    weights = np.geomspace(min(0.3, 0.1 / steepest**2), max(30 / steepest**2, 10), 150)
    biases = np.linspace(0, 1, 80) ** 2
    growth = gradient_growth(f, depth, weights, biases[:, None])
    limit = max(depth // 10, 1) * 2
    image = ax.pcolormesh(
        weights, biases, growth, cmap="RdBu_r", vmin=-limit, vmax=limit, rasterized=True
    )
    if growth.min() < 0 < growth.max():
        ax.contour(weights, biases, growth, [0], colors=INK, linewidths=1.2)
    for name, variance in (("lecun", 1), ("he", 2)):
        ax.plot(variance, 0, "o", color="white", markeredgecolor=INK, clip_on=False, zorder=3)
        ax.annotate(
            name, (variance, 0), (0, 9), textcoords="offset points", ha="center", fontsize=8,
            rotation=90, bbox={"facecolor": "white", "edgecolor": "none", "pad": 1},
        )  # fmt: skip
    ax.set(xscale="log", ylim=(0, 1), title="order (blue) and chaos (red)")
    ax.set(xlabel="variance of the weights × inputs", ylabel="variance of the biases")
    ax.grid(False)
    bar = ax.figure.colorbar(image, ax=ax, extend="both")
    bar.set_label(f"log₁₀ of a gradient's growth in {depth} layers", fontsize=9)
    return ax

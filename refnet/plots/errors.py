"""The error of an implementation against x."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import SymmetricalLogLocator

from refnet._support.arrays import Array
from refnet.plots.style import INK, color, plain_text
from refnet.plots.window import figure_to_show

FLOOR = 0.01  # exact results are drawn here, as a logarithmic axis has no 0
WRONG_COLOR = color(2)


class ErrorSeries(NamedTuple):
    name: str
    x: Array
    units: Array
    is_wrong: Array
    bound: float


def plot_errors(ax: Axes | None, series: Sequence[ErrorSeries], title: str) -> Axes:
    """A dot for each probe, a ring around the wrong ones, and a line at each accurate bound."""
    if ax is None:
        _, (ax,) = figure_to_show(1, size=(7.2, 4.0))
    largest = max((one.units[np.isfinite(one.units)].max(initial=0) for one in series), default=0)
    ceiling = min(max(float(largest), 100.0), 1e18) * 3  # NaN and worse are drawn at the top
    heights = [np.clip(one.units, FLOOR, ceiling) for one in series]
    for index, (one, height) in enumerate(zip(series, heights, strict=True)):
        shade = color(index + (index >= 2))  # the third colour is kept for what is wrong
        ax.plot(one.x, height, ".", ms=1.5, c=shade, rasterized=True, label=plain_text(one.name))
    if any(one.is_wrong.any() for one in series):
        x = np.concatenate([one.x[one.is_wrong] for one in series])
        y = np.concatenate([h[one.is_wrong] for one, h in zip(series, heights, strict=True)])
        ax.plot(x, y, "o", ms=4.5, c=WRONG_COLOR, zorder=1.6, rasterized=True, label="wrong")
    for bound in sorted({one.bound for one in series}):
        ax.axhline(bound, color=INK, linewidth=0.8, linestyle="--", label=f"{bound:g} units")
    ax.set_xscale("symlog", linthresh=1, linscale=0.7)
    locator = SymmetricalLogLocator(linthresh=1, base=10)
    locator.set_params(numticks=13)
    ax.xaxis.set_major_locator(locator)
    ax.set(yscale="log", ylim=(FLOOR / 2, ceiling * 3), xlabel="x", ylabel="error in units")
    ax.set_title(plain_text(title), fontsize=11)
    if series:
        legend = ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)
        for line in legend.get_lines():
            line.set_markersize(8)
    return ax

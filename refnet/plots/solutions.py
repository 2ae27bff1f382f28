"""The solution of a differential equation, in one variable or two."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from refnet._support.arrays import Array
from refnet.plots.style import color, line_style, new_figure, plain_text


def plot_curves(
    ax: Axes | None, grid: Mapping[str, Array], unknowns: Mapping[str, Array], title: str
) -> Axes:
    """A line for each unknown."""
    if ax is None:
        _, (ax,) = new_figure()
    ((variable, x),) = grid.items()
    for index, (name, values) in enumerate(unknowns.items()):
        style = {"color": color(index), "linestyle": line_style(index)} if len(unknowns) > 1 else {}
        ax.plot(x, values, label=plain_text(name), **style)
    ax.set(xlabel=plain_text(variable), ylabel=plain_text(", ".join(unknowns)))
    ax.set_title(plain_text(title), fontsize=11)
    if len(unknowns) > 1:
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax


def plot_maps(
    ax: Axes | None, grid: Mapping[str, Array], unknowns: Mapping[str, Array], title: str
) -> Axes | list[Axes]:
    """A colour map for each unknown. One that changes sign is white at 0."""
    if ax is None:
        _, panels = new_figure(1, len(unknowns), size=(5.2 * len(unknowns), 4.0))
    elif len(unknowns) == 1:
        panels = [ax]
    else:
        raise ValueError(f"one axes holds one map: choose from {', '.join(unknowns)} by unknown=")
    (across, x), (up, y) = grid.items()
    for panel, (name, values) in zip(panels, unknowns.items(), strict=True):
        low, high = np.nanmin(values), np.nanmax(values)
        reach = max(-low, high)
        is_signed = min(-low, high) > 0.01 * reach
        colors, ends = ("RdBu_r", (-reach, reach)) if is_signed else ("viridis", (low, high))
        panel.grid(False)
        mesh = panel.pcolormesh(x, y, values.T, cmap=colors, clim=ends, rasterized=True)
        panel.figure.colorbar(mesh, ax=panel, label=plain_text(name))
        panel.set(xlabel=plain_text(across), ylabel=plain_text(up))
        panel.set_title(plain_text(title), fontsize=11)
    return panels[0] if len(panels) == 1 else panels

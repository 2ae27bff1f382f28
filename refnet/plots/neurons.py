"""Small networks at work: a neuron's value over the plane, and the losses of many runs."""

from collections.abc import Callable, Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from refnet._support.arrays import Array
from refnet.plots.style import INK, MARKERS, color

LIGHTNESS = LinearSegmentedColormap.from_list("lightness", ["#3d434f", "white"])


def plot_neuron(
    ax: Axes,
    neuron: Callable[[Array], Array],
    x: Array,
    labels: Array,
    ends: tuple[float, float] = (-1.6, 1.6),
    border: Callable[[Array], Array] | None = None,
) -> Axes:
    """A neuron's value as lightness, under points of the classes 0 and 1.

    A line marks where the neuron is ½, or where `border` is if the neuron is a step.
    """
    ticks = np.linspace(*ends, 161)
    plane = np.stack(np.meshgrid(ticks, ticks), axis=-1)
    values, levels = (
        f(plane.reshape(-1, 2)).reshape(plane.shape[:2]) for f in (neuron, border or neuron)
    )
    ax.imshow(values, LIGHTNESS, vmin=0, vmax=1, origin="lower", extent=(*ends, *ends))
    if levels.min() < 0.5 < levels.max():
        ax.contour(ticks, ticks, levels, [0.5], colors=color(2), linewidths=1.8)
    look = {"markersize": 10 if len(x) < 10 else 5.5, "markeredgewidth": 0.6}
    for label in (0, 1):
        (points,) = ax.plot(*x[labels == label].T, MARKERS[label], color=color(label))
        points.set(markeredgecolor=INK, **look)
    ax.locator_params(integer=True)
    ax.grid(False)
    ax.spines[:].set_visible(True)
    ax.set(xlabel="x₁", ylabel="x₂", xlim=ends, ylim=ends)
    return ax


def plot_losses(ax: Axes, groups: Mapping[str, Array]) -> Axes:
    """A thin line for each run, and a colour for each group of (runs, epochs) losses."""
    for index, (label, losses) in enumerate(groups.items()):
        epochs = 1 + np.arange(losses.shape[1])
        ax.plot(epochs, losses.T, color=color(2 * index), linewidth=0.6)[0].set_label(label)
    ax.set(xlabel="epoch", ylabel="MSE", ylim=(0, 1.15 * ax.get_ylim()[1]), box_aspect=0.8)
    for line in ax.legend(loc="upper right", ncols=len(groups)).get_lines():
        line.set_linewidth(2)
    return ax

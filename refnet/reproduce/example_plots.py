"""The two kinds of picture of the example function: approximations, and errors against N."""

from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes

from refnet.arrays import Array
from refnet.data.targets import example_target
from refnet.plots.style import INK, MARKERS, color, line_style
from refnet.reproduce.example import X, squared_error
from refnet.reproduce.formatting import number


def plot_approximations(ax: Axes, curves: Mapping[str, Array]) -> Axes:
    """The example function and each approximation of it on X, labelled with its MSE."""
    ax.plot(X, example_target(X), color=INK, linewidth=1.1, label="f(x)")
    for i, (name, values) in enumerate(curves.items()):
        label = f"{name}: MSE {number(squared_error(values))}"
        ax.plot(X, values, color=color(i), linestyle=line_style(i + 1), linewidth=1.9, label=label)
    ax.set(xlabel="x", xlim=(-1, 1))
    ax.legend(frameon=False, fontsize=9, loc="lower left")
    return ax


def plot_convergence(ax: Axes, sizes: Sequence[int], errors: Mapping[str, Sequence[float]]) -> Axes:
    """The error of each method against the number of nodes, on logarithmic axes."""
    for i, (name, values) in enumerate(errors.items()):
        ax.loglog(sizes, values, color=color(i), marker=MARKERS[i], markersize=5, label=name)
    ax.set_xticks(sizes, [str(n) for n in sizes])
    ax.minorticks_off()
    ax.set(xlabel="nodes N", ylabel="MSE")
    ax.legend(frameon=False, fontsize=9, loc="lower left")
    return ax

"""Curves of activations and of their derivatives."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from refnet._support.arrays import Array
from refnet.activations import Activation
from refnet.activations.tabulated import active_interval, is_bounded
from refnet.plots.style import LINE_STYLES, color, plain_text

_SYMBOLS = {"theta": "θ", "beta": "β", "delta": "Δ"}


def plot_activations(
    ax: Axes,
    activations: Mapping[str, Activation],
    show: str = "value",
    interval: tuple[float, float] | None = None,
) -> Axes:
    """Draw a labelled curve for each activation.

    `show` is "value", "slope", "curvature", or the name of a parameter for the derivative in it.
    """
    low, high = interval or common_interval(list(activations.values()))
    for index, (label, f) in enumerate(activations.items()):
        formula, name = _formula(f, show)
        x = _sample_points(f, low, high)
        style = LINE_STYLES[index % len(LINE_STYLES)]
        ax.plot(x, formula(x), style, color=color(index), linewidth=2, label=plain_text(label))
        ax.set_title(name)
    ax.set(xlabel="x", xlim=(low, high))
    return ax


def common_interval(activations: Sequence[Activation]) -> tuple[float, float]:
    """An interval that shows each activation bend and level off."""
    lows, highs = zip(*map(_own_interval, activations), strict=True)
    return min(lows), max(highs)


def _own_interval(f: Activation) -> tuple[float, float]:
    if not (is_bounded(f) and (f.trainable or len(f.kinks()) > 1)):  # a lone step has no width
        return -4, 4
    low, high = active_interval(f, 0.05)
    margin = 0.25 * (high - low)
    return low - margin, high + margin


def _formula(f: Activation, show: str) -> tuple[Callable[[Array], Array], str]:
    in_x: dict[str, tuple[Callable[[Array], Array], str]] = {
        "value": (f, "f(x)"),
        "slope": (f.grad, "f′(x)"),
        "curvature": (f.grad2, "f″(x)"),
    }
    return in_x.get(show, (partial(f.grad, wrt=show), f"∂f/∂{_SYMBOLS.get(show, show)}"))


def _sample_points(f: Activation, low: float, high: float) -> Array:
    """Dense where f moves, however narrow that is, and on both sides of each kink."""
    kinks = np.array(f.kinks())
    nudge = 1e-9 * (high - low)
    grids = np.linspace(low, high, 801), np.linspace(*_own_interval(f), 401)
    x = np.unique(np.concatenate([*grids, kinks - nudge, kinks + nudge]))
    return x[(x >= low) & (x <= high)]

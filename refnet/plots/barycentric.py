"""The barycentric plot: every sample of a classifier as a dot in the polygon of its classes."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb, to_rgba
from matplotlib.patches import Polygon
from matplotlib.patheffects import withStroke
from numpy.typing import ArrayLike
from scipy.spatial import ConvexHull, QhullError

from refnet._support.arrays import Array
from refnet._support.labels import in_row_order
from refnet.plots.barycentric_map import Layout, layout
from refnet.plots.polygon import class_shape, draw_legend, draw_polygon
from refnet.plots.style import INK, color

# The order of drawing, from the back to the front.
HULLS, PILES, TRAILS, DOTS, MISTAKES, CROSSES, RINGS = range(2, 9)

# This many dots of one class in a square of this side hide each other.
PILE_COUNT, PILE_SIDE = 100, 0.05


def plot_barycentric(
    ax: Axes,
    outputs: ArrayLike,
    labels: Iterable[Any],
    *,
    sigma: float = 0.35,
    scaling: str = "fixed",
    targets: tuple[float, float] | None = None,
    classes: Iterable[Any] | None = None,
    hulls: bool = False,
    previous: ArrayLike | None = None,
    legend: bool = True,
) -> Axes:
    """Draw the points of `refnet.barycentric` on `ax`, and return it.

    A dot has the colour and the shape of its true class. A mistake carries a cross in the colour
    of the predicted class. A ring shows where a perfect output would land, and each corner says
    how many samples of its class are right. Where many dots coincide, the area of a pale disc
    shows how many. With two classes only the height of a dot has meaning.

    Args:
        ax: the Matplotlib axes.
        outputs, labels, sigma, scaling, targets, classes: as for `refnet.barycentric`.
        hulls: outline the convex hull of each class.
        previous: earlier outputs for the same samples; each dot gets a trail from there.
        legend: explain the marks below the plot.

    >>> from matplotlib.figure import Figure
    >>> ax = plot_barycentric(Figure().subplots(), np.eye(3), "abc")
    >>> ax.figure.get_axes() == [ax]
    True
    """
    settings: dict[str, Any] = {"sigma": sigma, "scaling": scaling}
    now = _fan_out(layout(outputs, labels, targets=targets, classes=classes, **settings))
    if previous is not None:
        try:
            earlier = in_row_order(previous, outputs, "previous", "outputs")
            true = [now.classes[column] for column in now.true]
            before = layout(earlier, true, targets=now.targets, classes=now.classes, **settings)
        except ValueError as error:
            raise ValueError(f"in previous, {error}") from None
        _draw_trails(ax, _fan_out(before).points, now)
    draw_polygon(ax, now)
    if hulls:
        _draw_hulls(ax, now)
    _draw_samples(ax, now)
    piles = _draw_piles(ax, now)
    if legend:
        draw_legend(ax, now, trails=previous is not None, piles=piles)
    return ax


def convex_hull(points: Array) -> Array:
    """The corners of the hull in order; the two ends if the points lie on a line or coincide."""
    try:
        return np.asarray(points[ConvexHull(points).vertices])
    except QhullError:
        along = points[:, np.ptp(points, axis=0).argmax()]
        return points[[along.argmin(), along.argmax()]]


def _fan_out(plot: Layout) -> Layout:
    """Two classes make a line, on which the dots would hide each other: give each class a lane."""
    if len(plot.classes) > 2:
        return plot
    # Multiples of the golden ratio fill a lane evenly, and a sample keeps its place in every frame.
    across = 0.06 + 0.5 * (np.arange(len(plot.true)) * (np.sqrt(5) - 1) / 2 % 1)
    sideways = np.where(plot.true == 0, -across, across)
    return replace(plot, points=np.column_stack([sideways, plot.points[:, 1]]))


def _draw_hulls(ax: Axes, plot: Layout) -> None:
    for column in np.unique(plot.true):
        hull = Polygon(
            convex_hull(plot.points[plot.true == column]),
            facecolor=to_rgba(color(column), min(0.1, 2 / len(plot.classes) ** 2)),  # they add up
            edgecolor=to_rgba(color(column), 0.8),
            linewidth=1,
            zorder=HULLS,
            gid="hull",
        )
        ax.add_patch(hull)


def _draw_trails(ax: Axes, starts: Array, plot: Layout) -> None:
    trails = LineCollection(
        list(np.stack([starts, plot.points], axis=1)),
        colors=[color(column) for column in plot.true],
        linewidths=_mark_scale(len(starts)),
        alpha=0.55 * _mark_scale(len(starts)),
        zorder=TRAILS,
        gid="trails",
    )
    ax.add_collection(trails)


def _draw_samples(ax: Axes, plot: Layout) -> None:
    """Mistakes are what one looks for, so they are larger than the rest and lie on top."""
    wrong = plot.predicted != plot.true
    small, large = _mark_scale(len(wrong)), _mark_scale(6 * wrong.sum())
    for column in np.unique(plot.true):
        members, (marker, size) = plot.true == column, class_shape(column)
        rim = tuple(0.7 * part for part in to_rgb(color(column)))  # so that pale colours show
        dot = {"color": color(column), "marker": marker, "edgecolors": rim, "gid": "dots"}
        right, mistaken = plot.points[members & ~wrong], plot.points[members & wrong]
        _mark(ax, right, 5.5 * size * small, DOTS, linewidths=0.3 * small, alpha=0.85, **dot)
        _mark(ax, mistaken, 10.5 * size * large, MISTAKES, linewidths=0.5 * large, **dot)

    # A white edge keeps the cross apart from the dot, whatever the two colours are.
    edge = withStroke(linewidth=2.7 * large, foreground="white")
    cross = {"marker": "x", "linewidths": 1.6 * large, "path_effects": [edge], "gid": "crosses"}
    answers = [color(column) for column in plot.predicted[wrong]]
    _mark(ax, plot.points[wrong], 5 * large, CROSSES, c=answers, **cross)
    ring = {"facecolors": "none", "edgecolors": INK, "linewidths": 0.9, "gid": "perfect"}
    _mark(ax, plot.perfect, 14, RINGS, **ring)


def _draw_piles(ax: Axes, plot: Layout) -> bool:
    """A good classifier puts most samples on one spot. Show their number as the area of a disc."""
    squares = np.column_stack([plot.true, np.round(plot.points / PILE_SIDE)]).astype(int)
    _, first, counts = np.unique(squares, axis=0, return_index=True, return_counts=True)
    first, counts = first[counts >= PILE_COUNT], counts[counts >= PILE_COUNT]
    widths = 26 * np.sqrt(counts / np.bincount(plot.true).max())
    colors = [color(column) for column in plot.true[first]]
    _mark(ax, plot.points[first], widths, PILES, c=colors, alpha=0.4, linewidths=0, gid="piles")
    return len(first) > 0


def _mark(ax: Axes, points: Array, width: float | Array, layer: int, **look: Any) -> None:
    """A mark at each point, `width` typographic points across."""
    ax.scatter(points[:, 0], points[:, 1], s=np.square(width), zorder=layer, **look)


def _mark_scale(count: int) -> float:
    """1 for a few hundred marks, falling to 0.55 for many thousands."""
    return float(np.clip((300 / max(count, 1)) ** 0.25, 0.55, 1))

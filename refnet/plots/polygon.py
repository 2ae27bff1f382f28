"""What surrounds the dots of a barycentric plot: the polygon, its labels and the legend."""

from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from matplotlib.transforms import offset_copy

from refnet._support.arrays import Array
from refnet.plots.barycentric_map import Layout, corners
from refnet.plots.style import FAINT, INK, MARKERS, color, plain_text

BACKGROUND = "#f8f8fc"
GREY = "#667085"
BADGE_RADIUS = 1.13
LINE_HEIGHT = 13  # points
_SMALL: dict[str, Any] = {"fontsize": 9, "color": GREY}

# At one nominal size these shapes differ in area by a factor of three. This evens them out.
_EVEN_SIZE = {"s": 0.9, "D": 0.88, "^": 1.25, "v": 1.25, "<": 1.25, ">": 1.25, "P": 1.2, "*": 1.6}


def class_shape(column: int) -> tuple[str, float]:
    """A class's marker and relative size. Where the colours start again, the shapes move on."""
    lap, place = divmod(column, len(MARKERS))
    marker = MARKERS[(place + lap) % len(MARKERS)]
    return marker, _EVEN_SIZE.get(marker, 1)


def draw_polygon(ax: Axes, plot: Layout) -> None:
    """The outline, the borders between the corners' regions, and the name of each corner."""
    vertices = corners(len(plot.classes)).round(12)
    ax.add_patch(
        Polygon(vertices, facecolor=BACKGROUND, edgecolor="#9aa1ad", linewidth=1, zorder=0)
    )
    ends = (vertices + np.roll(vertices, 1, axis=0)) / 2
    if len(vertices) == 2:
        ends = np.array([[-0.65, 0], [0.65, 0]])
        ax.text(0.7, 0, "dots are spread\nsideways only to\nkeep them apart", **_SMALL, va="center")
    spokes = [[(0, 0), end] for end in ends]
    ax.add_collection(LineCollection(spokes, colors=FAINT, linewidths=1, zorder=1))
    for column, vertex in enumerate(vertices):
        _label_corner(ax, plot, column, vertex)
    ax.set(xlim=(-1.45, 1.45), ylim=(vertices[:, 1].min() - 0.45, 1.52), aspect="equal")
    ax.set_axis_off()


def draw_legend(ax: Axes, plot: Layout, trails: bool, piles: bool) -> None:
    """One line below the lowest label that says what the marks mean."""
    entries = {
        "true class": Line2D([], [], marker="o", markersize=5, color=GREY, linestyle=""),
        "mistaken for": Line2D([], [], marker="x", markeredgewidth=1.6, color=GREY, linestyle=""),
        "perfect output": Line2D(
            [], [], marker="o", markersize=10, markerfacecolor="none", color=INK, linestyle=""
        ),
    }
    if trails:
        entries["trail"] = Line2D([], [], color=GREY, linewidth=1)
    if piles:
        entries["many dots"] = Line2D([], [], marker="o", markersize=11, color=FAINT, linestyle="")
    count = len(plot.classes)
    lines_below = 1 if count % 2 else 1.3 + len(_name(plot, count // 2).splitlines())
    lowered = offset_copy(
        ax.transData, ax.figure.figure, y=-4 - LINE_HEIGHT * lines_below, units="points"
    )
    ax.legend(
        entries.values(), entries.keys(), ncols=len(entries), frameon=False, loc="upper center",
        bbox_to_anchor=(0, BADGE_RADIUS * corners(count)[:, 1].min()), bbox_transform=lowered,
        fontsize=9, labelcolor=GREY, handlelength=1.2, handletextpad=0.4, columnspacing=1.2,
    )  # fmt: skip


def _name(plot: Layout, column: int) -> str:
    return fill(str(plot.classes[column]), 12, max_lines=3, placeholder="…")


def _label_corner(ax: Axes, plot: Layout, column: int, vertex: Array) -> None:
    """The class's mark, its name, and under that how many of its samples are right."""
    marker, size = class_shape(column)
    x, y = BADGE_RADIUS * vertex
    ax.plot(x, y, marker=marker, markersize=8 * size, color=color(column), markeredgewidth=0)

    name = _name(plot, column)
    # The name stands on a line that the tally hangs from; `rise` is that line's height in points.
    rise = 0 if x else 8 + LINE_HEIGHT if y > 0 else -7 - LINE_HEIGHT * len(name.splitlines())
    place: dict[str, Any] = {
        "xy": (x, y),
        "xytext": (9 * np.sign(x), rise),
        "textcoords": "offset points",
        "ha": "left" if x > 0 else "right" if x < 0 else "center",
    }
    if len(plot.classes) > 16:  # too little room for two lines
        place["xytext"] = 12 * vertex
        ax.annotate(plain_text(name), va="center", fontsize=8, color=INK, **place)
        return
    members = plot.true == column
    tally = f"{np.sum(plot.predicted[members] == column):,}/{members.sum():,}"
    ax.annotate(plain_text(name), va="bottom", fontsize=10.5, weight="bold", color=INK, **place)
    place["xytext"] = (9 * np.sign(x), rise - 2)
    ax.annotate(tally, va="top", **_SMALL, **place)

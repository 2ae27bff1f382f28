"""A picture with controls, as HTML for the site and as a still for GitHub and the notebooks.

Python computes a frame for every setting of the controls. In the browser, `slider.js` only looks
up the frame and shows it, so no formula is written a second time.
"""

import json
from collections.abc import Callable, Sequence
from functools import partial
from html import escape
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator

from refnet.plots.style import new_figure

SIDE = 2000  # a panel's width and height in the units of its SVG, which are whole numbers
LOOKS = {
    "solid": {"linewidth": 2},
    "dashed": {"linewidth": 1.5, "linestyle": "--"},
    "thin": {"linewidth": 0.8},
    "dots": {"linestyle": "", "marker": "o", "markersize": 4},
}


class Control(NamedTuple):
    """A menu if its values are names, and a slider if they are numbers."""

    label: str
    values: Sequence[Any]
    start: Any


class Line(NamedTuple):
    label: str  # lines without one are left out of the legend
    color: str
    look: str = "solid"


class Panel(NamedTuple):
    x_label: str
    y_label: str
    x_range: tuple[float, float]
    y_range: tuple[float, float]
    lines: Sequence[Line]


class Frame(NamedTuple):
    """A caption, and the (x, y) of each line of each panel in turn. NaN makes a gap in a line."""

    caption: str
    curves: Sequence[tuple[Any, Any]]


class Slider(NamedTuple):
    """`frame` takes a value for each control."""

    controls: Sequence[Control]
    panels: Sequence[Panel]
    frame: Callable[..., Frame]


def still(slider: Slider) -> Figure:
    """The frame that the site starts with."""
    frame = slider.frame(*(control.start for control in slider.controls))
    figure, axes = new_figure(1, len(slider.panels), size=(7.4, 3.9))
    curves = iter(frame.curves)
    for ax, panel in zip(axes, slider.panels, strict=True):
        for line in panel.lines:
            ax.plot(*next(curves), color=line.color, label=line.label, **LOOKS[line.look])
        ax.set(xlabel=panel.x_label, ylabel=panel.y_label, xlim=panel.x_range, ylim=panel.y_range)
    figure.legend(
        *axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False
    )
    shown = [control for control in slider.controls if _has_effect(control, slider, frame)]
    settings = ", ".join(f"{control.label} = {_text(control.start)}" for control in shown)
    figure.suptitle(f"{settings}\n{frame.caption}", fontsize=10)
    return figure


def _has_effect(control: Control, slider: Slider, start: Frame) -> bool:
    for value in control.values:
        frame = slider.frame(*(value if c is control else c.start for c in slider.controls))
        if not all(map(partial(np.array_equal, equal_nan=True), frame.curves, start.curves)):
            return True
    return False


def html(slider: Slider, description: str) -> str:
    """The panels, the controls and every frame."""
    panels = [panel for panel in slider.panels for _ in panel.lines]
    lines = [line for panel in slider.panels for line in panel.lines]
    texts: dict[str, int] = {}  # frames share most of their curves, and each is stored once
    frames = {}
    for places in product(*(range(len(control.values)) for control in slider.controls)):
        values = [c.values[place] for c, place in zip(slider.controls, places, strict=True)]
        frame = slider.frame(*values)
        paths = map(svg_path, frame.curves, panels, lines)
        numbers = [texts.setdefault(text, len(texts)) for text in (frame.caption, *paths)]
        frames[",".join(map(str, places))] = numbers
    data = json.dumps({"texts": list(texts), "frames": frames}, separators=(",", ":"))
    legend = [
        f'<span><i class="{line.look}" style="color:{line.color}"></i>{escape(line.label)}</span>'
        for line in slider.panels[0].lines
        if line.label
    ]
    return "\n".join([
        f'<form class="slider" aria-label="{escape(description)}" autocomplete="off">',
        f'<div class="panels">{"".join(map(_panel, slider.panels))}</div>',
        f'<div class="legend">{"".join(legend)}</div>',
        *map(_control, slider.controls),
        '<p class="reading" aria-live="polite"></p>',
        f'<script type="application/json">{data}</script>',
        "</form>",
    ])  # fmt: skip


def svg_path(curve: tuple[Any, Any], panel: Panel, line: Line) -> str:
    """The curve in a panel's units, cut to the panel and without the points that no one can see."""
    x, y = (np.asarray(values, dtype=float) for values in curve)
    points = SIDE * np.column_stack([_share(x, panel.x_range), 1 - _share(y, panel.y_range)])
    if line.look == "dots":
        inside = points[(np.abs(points - SIDE / 2) <= SIDE / 2).all(axis=1)]
        return "".join(f"M{a:.0f} {b:.0f}h.1" for a, b in inside)
    path = Path(points)
    path.simplify_threshold = 0.5
    path = path.cleaned(remove_nans=True, clip=(0, 0, SIDE, SIDE), simplify=path.should_simplify)
    letters = {Path.MOVETO: "M", Path.LINETO: "L"}
    steps = zip(path.codes.tolist(), path.vertices.tolist(), strict=True)
    return "".join(f"{letters[code]}{a:.0f} {b:.0f}" for code, (a, b) in steps if code in letters)


def _panel(panel: Panel) -> str:
    """The labels are HTML and not SVG, so that they keep their size on a narrow screen."""
    labels, grid = [], ""
    for tick in _ticks(panel.x_range):
        share = _share(tick, panel.x_range)
        labels.append(f'<span class="x" style="left:{share:.2%}">{_text(tick)}</span>')
        grid += f"M{SIDE * share:.0f} 0V{SIDE}"
    for tick in _ticks(panel.y_range):
        share = 1 - _share(tick, panel.y_range)
        labels.append(f'<span class="y" style="top:{share:.2%}">{_text(tick)}</span>')
        grid += f"M0 {SIDE * share:.0f}H{SIDE}"
    lines = [f'<path class="line {line.look}" stroke="{line.color}"/>' for line in panel.lines]
    return (
        f'<div class="panel"><div>{escape(panel.y_label)}</div><div class="axes">'
        f'<svg viewBox="0 0 {SIDE} {SIDE}" preserveAspectRatio="none" aria-hidden="true">'
        f'<path class="grid" d="{grid}"/>{"".join(lines)}</svg>{"".join(labels)}</div>'
        f'<div class="x-label">{escape(panel.x_label)}</div></div>'
    )


def _control(control: Control) -> str:
    name, start = f"<span>{escape(control.label)}</span>", control.values.index(control.start)
    if isinstance(control.start, str):
        options = [
            f'<option value="{i}"{" selected" if i == start else ""}>{escape(value)}</option>'
            for i, value in enumerate(control.values)
        ]
        return f"<label>{name}<select>{''.join(options)}</select></label>"
    return (
        f'<label>{name}<input type="range" max="{len(control.values) - 1}" value="{start}" '
        f'data-values="{" ".join(map(_text, control.values))}"><output></output></label>'
    )


def _ticks(ends: tuple[float, float]) -> list[float]:
    ticks = MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(*ends).round(9)
    return [tick for tick in ticks if ends[0] <= tick <= ends[1]]


def _share(values: Any, ends: tuple[float, float]) -> Any:
    return (values - ends[0]) / (ends[1] - ends[0])


def _text(value: Any) -> str:
    return value if isinstance(value, str) else f"{value + 0:g}".replace("-", "−")

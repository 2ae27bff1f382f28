"""One look for every figure, made without pyplot and without touching Matplotlib's settings."""

import io
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from refnet._support.files import write_atomically

# Ten colours that stay apart under colour-vision deficiency: M. A. Petroff, "Accessible Color
# Sequences for Data Visualization" (2021).
PALETTE = (
    "#3f90da", "#ffa90e", "#bd1f01", "#94a4a2", "#832db6",
    "#a96b59", "#e76300", "#b9ac70", "#717581", "#92dadd",
)  # fmt: skip
LINE_STYLES = ("-", "--", "-.", ":")
MARKERS = ("o", "s", "^", "D", "v", "P", "<", "h", ">", "*")
INK = "#1f2430"
FAINT = "#e4e7ec"
DPI = 130
# In a picture's metadata, so that a command can tell its own files from the user's.
SIGNATURE = "Made by refnet"
_SIGNATURE_KEYS = {"png": "Software"} | dict.fromkeys(("svg", "pdf", "ps", "eps"), "Creator")


def color(index: int) -> str:
    """The colour of the series or class with this index; the palette repeats after ten."""
    return PALETTE[index % len(PALETTE)]


def line_style(index: int) -> Any:
    """A dash pattern to go with `color(index)`, so that lines differ in more than colour."""
    patterns = (*LINE_STYLES, (0, (8, 1.5)), (0, (4, 1, 1, 1, 1, 1)), (0, (2, 2)))
    return patterns[index % len(patterns)]


def new_figure(
    rows: int = 1, columns: int = 1, *, size: tuple[float, float] = (6.4, 4.0), **options: Any
) -> tuple[Figure, list[Axes]]:
    """A figure of `size` inches and its axes, row by row. `options` go to `Figure.subplots`."""
    figure = Figure(figsize=size, dpi=DPI, layout="constrained", facecolor="white")
    FigureCanvasAgg(figure)
    grid = figure.subplots(rows, columns, squeeze=False, **options)
    return figure, [style_axes(ax) for ax in grid.flat]


def style_axes(ax: Axes) -> Axes:
    """Give `ax` the palette, a faint grid and no box."""
    ax.set_prop_cycle(color=PALETTE)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color=FAINT, linewidth=0.7)
    ax.set_axisbelow(True)
    ax.tick_params(labelsize=9)
    return ax


def plain_text(text: object) -> str:
    """A user's text in a form that Matplotlib shows as it is.

    Matplotlib reads "$...$" as a formula, and leaves a label that starts with "_" out of the
    legend. So dollars are escaped, and a zero-width space goes before a leading underscore.
    """
    escaped = str(text).replace("$", r"\$")
    return "\N{ZERO WIDTH SPACE}" + escaped if escaped.startswith("_") else escaped


def render(figure: Figure, file_format: str = "png", dpi: float = DPI) -> bytes:
    """The bytes of the figure's image file."""
    buffer = io.BytesIO()
    key = _SIGNATURE_KEYS.get(file_format.lower())
    signed: dict[str, Any] = {"metadata": {key: SIGNATURE}} if key else {}
    if file_format.lower() in ("jpg", "jpeg"):
        signed = {"pil_kwargs": {"comment": SIGNATURE}}
    figure.savefig(buffer, format=file_format, dpi=dpi, **signed)
    return buffer.getvalue()


def save(figure: Figure, path: str | Path, dpi: float = DPI) -> None:
    """Write the figure atomically, in the format that the suffix of `path` names."""
    image = render(figure, Path(path).suffix.removeprefix(".") or "png", dpi)
    with write_atomically(path) as file:
        file.write(image)

"""Showing a figure in a window or a notebook. This is the only module that uses pyplot."""

import sys
from importlib import import_module
from typing import Any

from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.backends.registry import backend_registry
from matplotlib.figure import Figure

from refnet.plots.style import new_figure, render, style_axes


def in_notebook() -> bool:
    """Whether this process is a Jupyter kernel."""
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def require_display(advice: str) -> None:
    """Raise a ValueError that ends with `advice` unless Matplotlib can open a window."""
    try:
        backend = pyplot.get_backend()
        toolkit = backend_registry.resolve_backend(backend)[1]  # type: ignore[no-untyped-call]
        if toolkit:
            pyplot.switch_backend(backend)
    except ImportError:  # the user's settings ask for a toolkit that cannot start
        toolkit = None
    if not toolkit:
        raise ValueError(
            f"cannot open a window: there is no display, or no GUI toolkit for Matplotlib; {advice}"
        )


class Window:
    """A figure in a window that is redrawn while the program runs."""

    def __init__(self, size: tuple[float, float]) -> None:
        self.figure = pyplot.figure(figsize=size, facecolor="white")
        self.figure.show()

    def is_open(self) -> bool:
        """False once the user has closed the window."""
        manager = self.figure.canvas.manager
        return manager is not None and pyplot.fignum_exists(manager.num)

    def refresh(self) -> None:
        """Draw the figure, and let its window answer the user for a moment."""
        self.figure.canvas.draw_idle()
        self.figure.canvas.start_event_loop(0.05)


class NotebookOutput:
    """What stands for a window in a notebook: a picture below the cell that is replaced."""

    def __init__(self, size: tuple[float, float]) -> None:
        self.figure = Figure(figsize=size, facecolor="white")
        self._output: Any = None

    def is_open(self) -> bool:
        return True

    def refresh(self) -> None:
        picture = {"image/png": render(self.figure, dpi=80), "text/plain": "a barycentric plot"}
        if self._output is None:
            display = import_module("IPython.display").display
            self._output = display(picture, raw=True, display_id=True)
        else:
            self._output.update(picture, raw=True)


def open_window(size: tuple[float, float], advice: str) -> Window | NotebookOutput:
    """An empty figure that the user can see."""
    if in_notebook():
        return NotebookOutput(size)
    require_display(advice)
    return Window(size)


class _NotebookFigure(Figure):
    def _repr_mimebundle_(self, **_: Any) -> dict[str, bytes]:
        pyplot.close(self)  # or it would be shown a second time when the cell ends
        return {"image/png": render(self)}


def figure_to_show(columns: int, size: tuple[float, float]) -> tuple[Figure, list[Axes]]:
    """A figure and its axes for a `plot()` method.

    A notebook shows it once: as the value of the cell, or else when the cell ends.
    """
    if not in_notebook():
        return new_figure(1, columns, size=size)
    look: dict[str, Any] = {"figsize": size, "layout": "constrained", "facecolor": "white"}
    figure = pyplot.figure(FigureClass=_NotebookFigure, **look)
    return figure, [style_axes(ax) for ax in figure.subplots(1, columns, squeeze=False).flat]


def wait_until_closed() -> None:
    """Keep the windows on the screen until the user closes them."""
    pyplot.show(block=True)

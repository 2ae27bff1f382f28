"""A window on the screen. This is the only module that uses pyplot."""

from matplotlib import pyplot
from matplotlib.backends.registry import backend_registry
from matplotlib.figure import Figure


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


def open_window(size: tuple[float, float], advice: str) -> Figure:
    """An empty figure that can be shown."""
    require_display(advice)
    return pyplot.figure(figsize=size, facecolor="white")


def is_open(figure: Figure) -> bool:
    """False once the user has closed the window."""
    return figure.canvas.manager is not None and pyplot.fignum_exists(figure.canvas.manager.num)


def refresh(figure: Figure, seconds: float) -> None:
    """Draw the figure, and let its window answer the user for a moment."""
    figure.canvas.draw_idle()
    figure.canvas.start_event_loop(seconds)


def wait_until_closed() -> None:
    """Keep the windows on the screen until the user closes them."""
    pyplot.show(block=True)

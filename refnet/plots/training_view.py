"""One frame of a training run: the barycentric plot beside the curves of MSE and accuracy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from refnet._support.arrays import Array
from refnet.plots.barycentric import plot_barycentric
from refnet.plots.style import INK, plain_text, style_axes

SIZE = (10.24, 5.76)  # inches, in the proportions of a slide
DPI = 100


@dataclass(frozen=True)
class Snapshot:
    """What a classifier gave after some epochs, and how good that was."""

    epoch: int
    outputs: Array
    mse: float
    accuracy: float

    @property
    def caption(self) -> str:
        return f"epoch {self.epoch:,}  ·  MSE {self.mse:#.3g}  ·  accuracy {self.accuracy:.1%}"


class TrainingView:
    """The axes of an animation. Their places are fixed, so nothing shifts between frames."""

    def __init__(self, figure: Figure, title: str, trails: bool, **plot_options: Any) -> None:
        figure.set_layout_engine("none")
        self.figure = figure
        self._trails = trails
        self._plot_options = plot_options
        figure.text(0.5, 0.95, plain_text(title), fontsize=14, color=INK, ha="center")
        self._polygon = figure.add_axes((0.01, 0.05, 0.6, 0.9))
        self._caption = figure.text(0.67, 0.84, "", fontsize=17, color=INK, weight="bold")
        self._mse = _Curve(figure, (0.67, 0.51, 0.3, 0.24))
        self._accuracy = _Curve(figure, (0.67, 0.12, 0.3, 0.24))
        self._accuracy.ax.yaxis.set_major_formatter(PercentFormatter(1))
        self._accuracy.ax.set_xlabel("epoch")

    def draw(self, snapshots: Sequence[Snapshot], index: int) -> None:
        """Show snapshot number `index` of a run."""
        now = snapshots[index]
        previous = snapshots[max(index - 1, 0)].outputs if self._trails else None
        self._polygon.clear()
        plot_barycentric(self._polygon, now.outputs, previous=previous, **self._plot_options)
        self._caption.set_text(f"epoch {now.epoch:,}")

        epochs = [snapshot.epoch for snapshot in snapshots]
        errors = [snapshot.mse for snapshot in snapshots]
        accuracies = [snapshot.accuracy for snapshot in snapshots]
        self._mse.draw(epochs, errors, index, f"MSE {now.mse:#.3g}", top=max(errors) or 1)
        self._accuracy.draw(epochs, accuracies, index, f"accuracy {now.accuracy:.1%}", top=1)


class _Curve:
    """A measure against the epoch: dark up to the present, and faint for what is still to come."""

    def __init__(self, figure: Figure, place: tuple[float, float, float, float]) -> None:
        self.ax = style_axes(figure.add_axes(place))
        self.ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        (self._whole,) = self.ax.plot([], [], color="#c5cad3", linewidth=1.2)
        (self._past,) = self.ax.plot([], [], color=INK, marker="o", markevery=[-1], clip_on=False)

    def draw(
        self, epochs: list[int], values: list[float], index: int, title: str, top: float
    ) -> None:
        self._whole.set_data(epochs, values)
        self._past.set_data(np.array(epochs[: index + 1]), np.array(values[: index + 1]))
        self.ax.set(xlim=(0, max(epochs[-1], 1)), ylim=(0, 1.05 * top))
        self.ax.set_title(title, loc="left", fontsize=13, color=INK, y=1.02)

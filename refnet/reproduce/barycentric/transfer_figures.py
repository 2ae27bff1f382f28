"""Figures 3 to 10 of the barycentric paper: each transfer function, and its barycentric plot."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from refnet.data.glass import GLASS_TYPES, load_glass
from refnet.plots.activations import plot_activations
from refnet.plots.barycentric import plot_barycentric
from refnet.plots.barycentric_map import PAPER_TARGETS
from refnet.plots.neurons import plot_losses
from refnet.plots.style import new_figure
from refnet.reporting import Figure
from refnet.reproduce.barycentric.transfer_runs import (
    JUMP_EPOCHS,
    JUMPING,
    SMALL_STEPS,
    Run,
    Runs,
    Variant,
)

if TYPE_CHECKING:
    import matplotlib.figure
    from matplotlib.axes import Axes

# Figure 4 shows the second epoch of each pair, with trails from the first.
EARLY_EPOCHS = ((1, 2), (5, 10), (40, 50))


def function_figure(number: int, variant: Variant, remark: str) -> Figure:
    """A transfer function beside its derivative."""
    drawing, axes = new_figure(1, 2, size=(8.4, 2.6))
    for ax, show in zip(axes, ("value", "slope"), strict=True):
        plot_activations(ax, {variant.label: variant.transfer}, show, (-7, 7))
    caption = f"Figure {number}. The {variant.label} function and its derivative. {remark}"
    return Figure.of(f"transfer-{variant.transfer.name}", caption, drawing)


def early_figure(early: Run, final: Run) -> Figure:
    """Four moments of one run, as frames of its animation."""
    drawing, axes = _four_panels()
    for ax, (before, now) in zip(axes, EARLY_EPOCHS, strict=False):
        draw_glass(ax, early, f"trails from epoch {before}", now, previous=early.outputs[before])
    draw_glass(axes[-1], final, "the end")
    return Figure.of(
        "transfer-sigmoid-glass",
        "Figure 4. A sigmoid network from early training to the end. The dots start in one group, "
        "and the classes leave it for their corners one after another.",
        drawing,
    )


def hull_figure(run: Run, caption: str) -> Figure:
    """The end of a run, with the convex hull of each class."""
    drawing, (ax,) = new_figure(size=(6.8, 6.4))
    draw_glass(ax, run, run.task.variant.label, hulls=True)
    return Figure.of(f"transfer-{run.task.variant.transfer.name}-glass", caption, drawing)


def jumping_figure(starts: Runs, whole: Runs) -> Figure:
    """One early epoch's moves at three settings, and the learning curves of the two with Δ = 1."""
    drawing, axes = _four_panels()
    # Some seeds are stuck by now. Like the paper, show the run that displays the effect best.
    moves = [run.outputs[JUMP_EPOCHS] - run.outputs[JUMP_EPOCHS - 1] for run in starts[JUMPING]]
    most_moved = np.abs(moves).mean(axis=(1, 2)).argmax()
    for ax, runs in zip(axes, starts.values(), strict=False):
        run = runs[most_moved]
        variant, last = run.task.variant, run.task.epochs
        title = f"Δ = {variant.transfer.params['delta']:g}, rate {variant.rate:g}"
        draw_glass(ax, run, title, previous=run.outputs[last - 1])
    losses = {
        f"rate {v.rate:g}": np.array([r.loss for r in whole[v]]) for v in (SMALL_STEPS, JUMPING)
    }
    plot_losses(axes[3], losses).set_title("Δ = 1, every seed")
    return Figure.of(
        "transfer-jumping",
        "Figure 8. The semiquadratic's jumping. Each trail is the move of one dot in one "
        "epoch. A narrow function is steep, so its steps overshoot; a smaller rate or a wider "
        "function takes smaller ones. The polygons are of the seed that moves most at Δ = 1; "
        "the curves and the table are of all seeds.",
        drawing,
    )


def scaling_figure(run: Run) -> Figure:
    """One set of outputs under equations (1), (2) and (3)."""
    drawing, axes = _four_panels()
    choices = (("fixed", 0.35), ("fixed", 0.2), ("max", 0.5), ("avg", 1.2))
    for ax, (scaling, sigma) in zip(axes, choices, strict=True):
        draw_glass(ax, run, "", sigma=sigma, scaling=scaling)
        ax.set_title(f"{scaling} scaling, σ₀ = {sigma:g}")
    return Figure.of(
        "transfer-scalings",
        "The same outputs four times. A smaller σ sends the clear cases to the corners and leaves "
        "the doubtful ones in view. With max or avg scaling each class has its own σ, and a badly "
        "learnt class draws dots from further away.",
        drawing,
    )


def _four_panels() -> tuple[matplotlib.figure.Figure, list[Axes]]:
    return new_figure(2, 2, size=(11.8, 11), gridspec_kw={"hspace": 0.06})


def draw_glass(ax: Axes, run: Run, title: str, epoch: int | None = None, **options: Any) -> None:
    """The barycentric plot of a run on all of Glass, by default at its end."""
    epoch = run.task.epochs if epoch is None else epoch
    names = np.array([GLASS_TYPES[label] for label in load_glass()[1]])
    outputs, classes = run.outputs[epoch], list(GLASS_TYPES.values())
    plot_barycentric(ax, outputs, names, targets=PAPER_TARGETS, classes=classes, **options)
    accuracy = np.mean(np.take(classes, outputs.argmax(axis=1)) == names)
    ax.set_title(f"epoch {epoch:,}, {title}\n{accuracy:.0%} of the training rows are right")

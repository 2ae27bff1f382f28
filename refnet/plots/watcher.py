"""Watch a classifier learn: a training callback that feeds a window, a GIF or a web page."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from PIL.Image import Image
from tqdm import tqdm

from refnet._support.arrays import Array, as_columns
from refnet._support.files import write_atomically
from refnet._support.labels import class_columns
from refnet.nn.losses import mse, softmax
from refnet.nn.network import Network
from refnet.plots import animation, window
from refnet.plots.barycentric_map import PAPER_TARGETS, barycentric, target_vectors
from refnet.plots.stage import DPI, SIZE, Snapshot, Stage
from refnet.training import predict


class Watcher:
    """A callback for `refnet.train` that takes a snapshot of the outputs at `x` on each call.

        watcher = Watcher(x, labels)
        train(net, x, watcher.y, callback=watcher, every=10)
        watcher.save("training.gif")

    Args:
        x, labels: the samples to follow. They need not be the ones that are trained on.
        live: show each snapshot in a window at once. Closing the window stops the training.
        logits: the network gives logits, as for cross-entropy; show their softmax.
        targets: by default (0.2, 0.8), or (0, 1) with `logits`.
        trails: join each dot to where it was in the snapshot before.
        backend: how the outputs are computed, as in `refnet.train`.

    The other arguments are those of `refnet.plot_barycentric`.

    Attributes:
        y: the target vector of each sample, to train on with the MSE.
        snapshots: one for each call, with its `epoch`, `outputs`, `mse` and `accuracy`.
    """

    def __init__(
        self,
        x: ArrayLike,
        labels: Iterable[Any],
        *,
        live: bool = False,
        title: str = "",
        logits: bool = False,
        sigma: float = 0.35,
        scaling: str = "fixed",
        targets: tuple[float, float] | None = None,
        classes: Iterable[Any] | None = None,
        hulls: bool = False,
        trails: bool = True,
        backend: str = "auto",
    ) -> None:
        if targets is None:
            targets = (0, 1) if logits else PAPER_TARGETS
        names, self._columns = class_columns(labels, classes)
        self._x = as_columns(x, "x")
        if len(self._x) != len(self._columns):
            raise ValueError(f"x has {len(self._x)} rows but there are {len(self._columns)} labels")
        if len(names) < 2:
            raise ValueError(f"a classifier needs two or more classes, but there is only {names}")
        self.y: Array = target_vectors(len(names), targets)[self._columns]
        self.snapshots: list[Snapshot] = []

        self._title, self._logits, self._backend = title, logits, backend
        self._projection: dict[str, Any] = {
            "labels": [names[column] for column in self._columns],
            "sigma": sigma,
            "scaling": scaling,
            "targets": targets,
            "classes": names,
        }
        barycentric(self.y, **self._projection)  # refuse bad settings now, not after the training
        self._look = {"hulls": hulls, "trails": trails}
        self._window: Stage | None = None
        if live:
            advice = 'leave out live=True and call watcher.save("training.gif") after training'
            self._window = self._stage(window.open_window(SIZE, advice))
            self._window.figure.show()

    def __call__(self, epoch: int, net: Network) -> bool:
        """Take a snapshot. True, which stops `train`, once the live window has been closed."""
        if self.snapshots and epoch <= self.snapshots[-1].epoch:
            raise ValueError(
                f"epoch {epoch} comes after epoch {self.snapshots[-1].epoch}: "
                "a Watcher follows one run, so make a new one for the next"
            )
        outputs = predict(net, self._x, backend=self._backend)
        if self._logits:
            outputs = softmax(outputs)
        barycentric(outputs, **self._projection)  # likewise a network that cannot be plotted
        accuracy = float(np.mean(outputs.argmax(axis=1) == self._columns))
        self.snapshots.append(Snapshot(epoch, outputs, float(mse(outputs, self.y)[0]), accuracy))

        if self._window is None:
            return False
        if window.is_open(self._window.figure):
            self._window.draw(self.snapshots, len(self.snapshots) - 1)
            window.refresh(self._window.figure, seconds=0.05)
        return not window.is_open(self._window.figure)

    def save(self, *paths: str | Path) -> None:
        """Write the animation to each path: a .gif, or an .html player with a slider."""
        formats = [animation.animation_format(path) for path in paths]
        if not paths:
            raise ValueError("save needs the name of a .gif or .html file")
        if not self.snapshots:
            raise ValueError("there is nothing to save yet: pass the watcher as train's callback")
        with ExitStack() as stack:
            opened = [stack.enter_context(write_atomically(path)) for path in paths]
            frames = self._frames()
            captions = [snapshot.caption for snapshot in self.snapshots]
            for file, file_format in zip(opened, formats, strict=True):
                if file_format == "gif":
                    file.write(animation.gif(frames))
                else:
                    page = animation.player(frames, captions, self._title or "Training")
                    file.write(page.encode())

    def _frames(self) -> list[Image]:
        figure = Figure(figsize=SIZE, dpi=DPI, facecolor="white")
        stage = self._stage(figure)
        frames = []
        indices = range(len(self.snapshots))
        for index in tqdm(indices, "drawing", unit="frame", leave=False, disable=None):
            stage.draw(self.snapshots, index)
            frames.append(animation.capture(figure))
        return frames

    def _stage(self, figure: Figure) -> Stage:
        return Stage(figure, self._title, **self._look, **self._projection)

"""Watch a classifier learn: a callback that feeds a window, a GIF or a web page."""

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
from refnet._support.labels import class_columns, in_row_order
from refnet._support.notices import notice
from refnet.nn.losses import mse, softmax
from refnet.nn.network import Network
from refnet.plots import animation, window
from refnet.plots.barycentric_map import (
    PAPER_TARGETS,
    PROBABILITY_TARGETS,
    barycentric,
    default_targets,
    in_columns,
    in_unit_interval,
    target_vectors,
)
from refnet.plots.training_view import DPI, SIZE, Snapshot, TrainingView
from refnet.training import predict


class Watcher:
    """Follows any classifier as it learns: each call takes a snapshot of its outputs.

    For a refnet network, give the samples `x` and pass the watcher as `train`'s callback. For
    PyTorch, JAX or scikit-learn, leave `x` out and call `watcher(epoch, outputs)` in your loop.

    Args:
        x: the samples to run a refnet network on. They need not be the ones that are trained on.
        labels: the true class of each sample.
        live: show each snapshot at once, in a window or below a notebook's cell. Closing the
            window stops the training.
        title: stands above the plot.
        logits: the outputs are logits, as for cross-entropy; show their softmax.
        targets: (low, high), as for `refnet.barycentric`. The default is (0, 1) with `logits`,
            without `x`, or if the first call is given probabilities. Otherwise it is (0.2, 0.8).
        trails: join each dot to where it was in the snapshot before.
        backend: how a network's outputs are computed, as in `refnet.train`.
        sigma, scaling, classes, hulls: as for `refnet.plot_barycentric`.

    Attributes:
        y: the target vector of each sample, to train on with the MSE.
        snapshots: one for each call, with its `epoch`, `outputs`, `mse` and `accuracy`.

    >>> watcher = Watcher(labels=["cat", "dog"])
    >>> watcher(1, {"dog": [0.1, 0.4], "cat": [0.9, 0.6]})
    False
    >>> watcher.snapshots[0].accuracy
    0.5
    """

    def __init__(
        self,
        x: ArrayLike | None = None,
        labels: Iterable[Any] | None = None,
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
        if labels is None:
            raise ValueError("a Watcher needs the true class of each sample: pass labels=...")
        self._infer_targets = targets is None and x is not None and not logits
        if targets is None:
            targets = PAPER_TARGETS if self._infer_targets else PROBABILITY_TARGETS
        self._labels = in_row_order(labels, x, "labels")
        names, self._columns = class_columns(self._labels, classes)
        self._x = None if x is None else as_columns(x, "x")
        if self._x is not None and len(self._x) != len(self._columns):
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
        self._window: window.Window | window.NotebookOutput | None = None
        self._live_view: TrainingView | None = (
            None  # made by the first call, which settles the targets
        )
        if live:
            advice = 'leave out live=True and call watcher.save("training.gif") after training'
            self._window = window.open_window(SIZE, advice)

    def __call__(self, epoch: int, outputs: Network | ArrayLike) -> bool:
        """Take a snapshot. True, which stops `train`, once the live window has been closed.

        Args:
            epoch: how far training has come. It must grow from call to call.
            outputs: a refnet network, or (samples, classes) in an array, a tensor or a data frame.
                With two classes, one probability or logit of the second will do.
        """
        if self.snapshots and epoch <= self.snapshots[-1].epoch:
            raise ValueError(
                f"epoch {epoch} comes after epoch {self.snapshots[-1].epoch}: "
                "a Watcher follows one run, so make a new one for the next"
            )
        scores = self._scores(outputs)
        barycentric(scores, **self._projection)  # likewise outputs that cannot be plotted
        if self._infer_targets and not self.snapshots and not isinstance(outputs, Network):
            self._projection["targets"] = targets = default_targets(scores)
            self.y = target_vectors(scores.shape[1], targets)[self._columns]
        expects_probabilities = tuple(self._projection["targets"]) == PROBABILITY_TARGETS
        if self._x is None and expects_probabilities and not in_unit_interval(scores):
            notice("the watched outputs lie outside [0, 1]; if they are logits, pass logits=True")
        accuracy = float(np.mean(scores.argmax(axis=1) == self._columns))
        self.snapshots.append(Snapshot(epoch, scores, float(mse(scores, self.y)[0]), accuracy))

        if self._window is None:
            return False
        if self._window.is_open():
            if not self._live_view:
                self._live_view = self._view(self._window.figure)
            self._live_view.draw(self.snapshots, len(self.snapshots) - 1)
            self._window.refresh()
        return not self._window.is_open()

    def save(self, *paths: str | Path) -> None:
        """Write the animation, a frame for each snapshot.

        Args:
            paths: each a .gif, or an .html player with a slider that works offline.

        >>> import tempfile
        >>> watcher = Watcher(labels="ab")
        >>> _ = watcher(1, [0.3, 0.8])
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     watcher.save(Path(folder, "run.gif"))
        ...     Path(folder, "run.gif").read_bytes()[:3]
        b'GIF'
        """
        formats = [animation.animation_format(path) for path in paths]
        if not paths:
            raise ValueError("save needs the name of a .gif or .html file")
        if not self.snapshots:
            raise ValueError("there is nothing to save yet: the watcher has not been called")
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

    def _scores(self, outputs: Any) -> Array:
        """A column for each class, in an array that the training loop cannot change."""
        if isinstance(outputs, Network) and self._x is not None:
            outputs = predict(outputs, self._x, backend=self._backend)
        elif callable(outputs) or hasattr(outputs, "predict"):
            raise ValueError(
                "pass the classifier's outputs, such as model(x) or model.predict_proba(x); "
                "only a refnet Network is run for you, by a Watcher that was given x"
            )
        classes = self._projection["classes"]
        scores = in_columns(
            in_row_order(outputs, self._labels, "outputs", "labels"), classes
        ).copy()
        if scores.shape[1] == 1 and len(classes) == 2:
            first = 0 * scores if self._logits else sum(self._projection["targets"]) - scores
            scores = np.hstack([first, scores])
        return softmax(scores) if self._logits else scores

    def _frames(self) -> list[Image]:
        figure = Figure(figsize=SIZE, dpi=DPI, facecolor="white")
        view = self._view(figure)
        frames = []
        indices = range(len(self.snapshots))
        for index in tqdm(indices, "drawing", unit="frame", leave=False, disable=None):
            view.draw(self.snapshots, index)
            frames.append(animation.capture(figure))
        return frames

    def _view(self, figure: Figure) -> TrainingView:
        return TrainingView(figure, self._title, **self._look, **self._projection)

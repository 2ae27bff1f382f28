"""A table's inputs and target, checked and named, and whether to regress or classify on them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from refnet._support.arrays import Array, as_columns, choice
from refnet._support.labels import class_columns

TASKS = ("regression", "classification")

# A target of whole numbers is taken for class labels if it has at most this many values.
MOST_INFERRED_CLASSES = 10


@dataclass(frozen=True)
class Dataset:
    """`x` is (rows, inputs). `y` is a number for each row, or its index into `classes`."""

    x: Array
    y: Array
    inputs: tuple[str, ...]
    target: str
    classes: tuple[Any, ...] | None

    def __len__(self) -> int:
        return len(self.y)

    @property
    def task(self) -> str:
        return "regression" if self.classes is None else "classification"

    @property
    def loss(self) -> str:
        return "mse" if self.classes is None else "cross-entropy"

    @property
    def outputs(self) -> int:
        return 1 if self.classes is None else len(self.classes)

    def constant_outputs(self) -> Array:
        """The outputs of a model that ignores the inputs: the mean, or the classes' logits.

        Half a row is added to each class, so that one missing from these rows is not impossible.
        """
        if self.classes is None:
            return np.array([self.y.mean()])
        logits: Array = np.log(np.bincount(self.y, minlength=self.outputs) + 0.5)
        return logits

    def take(self, rows: Array) -> Self:
        """Some of the rows. Every class keeps its index, even if none of its rows is among them."""
        return replace(self, x=self.x[rows], y=self.y[rows])

    def shuffled_rows(self, rng: np.random.Generator) -> Array:
        """The row indices in random order, class by class if there are classes.

        Dealing these out like cards gives each hand its fair share of every class.
        """
        order = rng.permutation(len(self))
        return order if self.classes is None else order[np.argsort(self.y[order], kind="stable")]

    def split(self, count: int, rng: np.random.Generator) -> tuple[Self, Self]:
        """All but `count` random rows, and those rows, with each class in proportion."""
        evenly_spaced = (2 * np.arange(count) + 1) * len(self) // (2 * count)
        return self.without(self.shuffled_rows(rng)[evenly_spaced])

    def without(self, rows: Array) -> tuple[Self, Self]:
        """The other rows, and these rows."""
        return self.take(np.delete(np.arange(len(self)), rows)), self.take(rows)


def make_dataset(
    x: ArrayLike,
    y: ArrayLike,
    task: str | None = None,
    inputs: Sequence[str] | None = None,
    target: str | None = None,
) -> Dataset:
    """Check a caller's arrays. Names default to those of a data frame and a series."""
    columns, values = as_columns(x, "x"), _one_column(y)
    if len(values) != len(columns):
        raise ValueError(f"x has {len(columns)} rows but y has {len(values)}")
    names = _input_names(column_names(x) if inputs is None else inputs, columns.shape[1])
    if target is None:
        target = name if isinstance(name := getattr(y, "name", None), str) else "y"
    if (infer_task(values) if task is None else choice(task, TASKS, "task")) == "regression":
        if values.dtype.kind == "U":
            raise ValueError(
                f"regression needs numbers, but the target {target!r} holds text, "
                f"such as {values[0].item()!r}"
            )
        return Dataset(columns, as_columns(values, "y")[:, 0], names, target, None)
    classes, indices = class_columns(values.astype(np.int64) if _whole(values) else values)
    if len(classes) < 2:
        raise ValueError(f"the target {target!r} has only one class, {classes[0]!r}")
    if task is None and len(classes) > max(MOST_INFERRED_CLASSES, len(values) / 2):
        raise ValueError(
            f"the target {target!r} is text with {len(classes)} different values in {len(values)} "
            f"rows, such as {classes[0]!r}: too many for classes. Is it the right column?"
        )
    return Dataset(columns, indices, names, target, tuple(classes))


def infer_task(y: Array) -> str:
    """Classification for text, truth values, or a few whole numbers that recur; else regression."""
    if y.dtype.kind in "Ub":
        return "classification"
    few = min(MOST_INFERRED_CLASSES, len(y) / 2)
    return "classification" if _whole(y) and 2 <= len(np.unique(y)) <= few else "regression"


def column_names(x: Any) -> list[str] | None:
    """The names of a data frame's columns; None for an array, or for columns that are numbered."""
    names = list(getattr(x, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def numbered_names(count: int) -> tuple[str, ...]:
    """What inputs without names are called."""
    return tuple(f"x{i + 1}" for i in range(count))


def _input_names(names: Sequence[str] | None, count: int) -> tuple[str, ...]:
    if names is None:
        return numbered_names(count)
    names = [names] if isinstance(names, str) else [str(name) for name in names]
    if len(names) != count:
        raise ValueError(f"x has {count} columns but inputs has {len(names)} names")
    name, times = Counter(names).most_common(1)[0]
    if times > 1:
        raise ValueError(f"{times} inputs are called {name!r}; each needs a name of its own")
    return tuple(names)


def _one_column(y: ArrayLike) -> Array:
    """`y` as a 1-D array of text, truth values or finite numbers."""
    values = np.asarray(y)
    if values.ndim == 0 or values.shape[1:] not in ((), (1,)):
        raise ValueError(f"y must be one column, but has shape {values.shape}")
    values = values.ravel()
    if values.dtype.kind in "OT":  # as from a data frame, where a gap among words is None or NaN
        is_text = np.array([isinstance(value, str) for value in values])
        if is_text.any() and not is_text.all():
            row = int(is_text.argmin())
            raise ValueError(f"y is text, but holds {values[row]!r} at row {row}")
        values = np.array(values.tolist())
    if values.dtype.kind == "S":
        return values.astype(str)
    return values if values.dtype.kind in "Ubiu" else as_columns(values, "y")[:, 0]


def _whole(y: Array) -> bool:
    if y.dtype.kind == "f":
        return bool(np.all((y == np.round(y)) & (np.abs(y) < 2**53)))
    return y.dtype.kind in "iu"

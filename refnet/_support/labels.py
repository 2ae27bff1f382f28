"""Match class labels of any type to the output columns of a classifier."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from refnet._support.arrays import Array


def class_columns(
    labels: Iterable[Any], classes: Iterable[Any] | None = None
) -> tuple[list[Any], Array]:
    """The class of each column, and the column of each label.

    Without `classes` the columns are the distinct labels in sorted order, as in scikit-learn.
    """
    labels = _as_list(labels, "labels")
    if classes is None:
        try:
            classes = sorted(set(labels))
        except TypeError:
            raise ValueError(
                "the labels cannot be sorted; pass classes=[...] to name the class of each column"
            ) from None
    classes = _as_list(classes, "classes")
    column_of = {name: column for column, name in enumerate(classes)}
    if len(column_of) < len(classes):
        raise ValueError(f"classes names a class twice: {classes}")
    for label in labels:
        if label not in column_of:
            raise ValueError(f"the label {label!r} is not among the classes {classes}")
    return classes, np.array([column_of[label] for label in labels])


def _as_list(values: Any, name: str) -> list[Any]:
    """Plain Python values: the elements of a tensor would compare by identity."""
    values = values.tolist() if hasattr(values, "tolist") else values
    if not isinstance(values, Iterable):
        raise ValueError(f"{name} must be a sequence, got {values!r}")
    items = [item.tolist() if hasattr(item, "tolist") else item for item in values]
    if not items:
        raise ValueError(f"{name} is empty")
    if any(isinstance(item, list) for item in items):
        raise ValueError(f"{name} must be one-dimensional: one class each, not a row of numbers")
    if any(isinstance(item, float) and np.isnan(item) for item in items):
        raise ValueError(f"{name} contains NaN")
    return items

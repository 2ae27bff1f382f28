"""Match class labels of any type to the output columns of a classifier."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from refnet._support.arrays import Array, unmasked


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


def labels_of(table: Any) -> list[Any] | None:
    """The labels of a table's columns, or of the entries of one row; None if it has none.

    Data frames, series, dicts and structured arrays carry labels.
    """
    if isinstance(table, Mapping):
        return list(table)
    for name in ("column_names", "columns", "index"):
        labels = getattr(table, name, None)
        if isinstance(labels, Iterable):
            return [label.item() if isinstance(label, np.generic) else label for label in labels]
    names = getattr(getattr(table, "dtype", None), "names", None)
    return list(names) if names else None


def match_labels(given: Sequence[Any], wanted: Sequence[Any], what: str) -> list[int]:
    """For each wanted label, its place among the given ones, which must be the same set.

    Labels match as they are; failing that, as text; failing that, without the differences
    that saving and loading bring: letter case, padding, 1 for 1.0, and "p(cat)" for "cat".
    """
    for key in (lambda label: label, str, loosely):
        places = {key(label): place for place, label in enumerate(given)}
        keys = [key(label) for label in wanted]
        if len(places) == len(given) == len(keys) and places.keys() == set(keys):
            return [places[k] for k in keys]
    raise ValueError(
        f"{what} has the labels {_some(given)}, which do not match {_some(wanted)}; "
        "rename them, or pass a plain array in that order"
    )


def in_class_order(table: Any, classes: Sequence[Any], what: str = "probabilities") -> Array:
    """A table with a column for each class, as an array whose columns follow `classes`.

    Labelled columns are matched by label, or refused. Only a plain array goes by position.
    """
    if isinstance(table, list | tuple) and table and labels_of(table[0]) is not None:
        return np.array([in_class_order(row, classes, what) for row in table])
    labels = labels_of(table)
    if labels is None:
        return unmasked(table)
    places = match_labels(labels, classes, what)
    if isinstance(table, Mapping | np.ndarray):
        return np.stack([unmasked(table[labels[place]]) for place in places], axis=-1)
    return unmasked(table)[..., places]


def loosely(label: Any) -> str | float:
    """A label without its type, letter case and padding."""
    text = " ".join(str(label).casefold().split())
    text = re.sub(r"^p\((.*)\)$", r"\1", text)
    try:
        return float({"true": "1", "false": "0"}.get(text, text))
    except ValueError:
        return text


def _some(labels: Sequence[Any], most: int = 10) -> str:
    return f"[{', '.join(map(repr, labels[:most]))}{', …' * (len(labels) > most)}]"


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
    if any(item is None or (isinstance(item, float) and np.isnan(item)) for item in items):
        raise ValueError(f"{name} contains NaN, None or a masked value")
    return items

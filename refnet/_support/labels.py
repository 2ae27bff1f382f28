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


def label_array(labels: Sequence[Any]) -> Array:
    """The labels as an array; of objects if one is long, or each would get the room of that one."""
    is_long = any(isinstance(label, str) and len(label) > 50 for label in labels)
    return np.array(labels, dtype=object if is_long else None)


def labels_of(table: Any) -> list[Any] | None:
    """The labels of a table's columns, or of the entries of one row; None if it has none.

    Data frames, series, dicts, named tuples and structured arrays carry labels.
    """
    if isinstance(table, Mapping):
        return list(table)
    if isinstance(table, np.ndarray | np.generic):
        return list(table.dtype.names or ()) or None
    for name in ("column_names", "columns", "_fields", "index"):
        labels = getattr(table, name, None)
        if isinstance(labels, Iterable):
            return [label.item() if isinstance(label, np.generic) else label for label in labels]
    return None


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
    is_numbered = labels == list(range(len(labels))) and not isinstance(table, Mapping)
    if is_numbered and set(map(loosely, classes)) != set(labels):
        return unmasked(table)  # what a frame has when it was given no labels
    places = match_labels(labels, classes, what)
    if isinstance(table, Mapping | np.ndarray | np.void):
        return np.stack([unmasked(table[labels[place]]) for place in places], axis=-1)
    return unmasked(table)[..., places]


def classes_of(table: Any, labels: Iterable[Any]) -> list[Any]:
    """The distinct labels, sorted; or the table's own, if some of its classes have no sample."""
    found, named = class_columns(labels)[0], labels_of(table) or []
    spelling = {loosely(label): label for label in found}
    if len(named) > len(found) == len(spelling) and spelling.keys() <= set(map(loosely, named)):
        return [spelling.get(loosely(name), name) for name in named]
    return found


def in_row_order(values: Any, like: Any, what: str, of: str = "x") -> Any:
    """`values` in the order of the rows of `like`, if both are pandas objects with an index.

    The index 0, 1, 2, … may be labels, or what a result got when it was wrapped anew. Beside other
    labels it can only be the second. Beside the same in another order it could be either.
    """
    if not (hasattr(values, "reindex") and hasattr(like, "reindex")):
        return values
    given, wanted = values.index, like.index
    if given.equals(wanted):
        return values
    is_counted = any(list(index) == list(range(len(index))) for index in (given, wanted))
    is_same_set = given.is_unique and wanted.is_unique and set(given) == set(wanted)
    if is_same_set != is_counted:
        return values.reindex(wanted) if is_same_set else values
    raise ValueError(
        f"the index of {what} differs from that of {of}; pass its .loc[{of}.index] to match the "
        "rows by label, or its .to_numpy() if they are in the same order"
    )


def loosely(label: Any) -> str | float:
    """A label without its type, letter case and padding."""
    text = " ".join(str(label).casefold().split())
    text = re.sub(r"^p\((.*)\)$", r"\1", text)
    try:
        return float({"true": "1", "false": "0"}.get(text, text))
    except ValueError:
        return text


def _some(labels: Sequence[Any], most: int = 10) -> str:
    more = ", …" if len(labels) > most else ""
    return f"[{', '.join(map(repr, labels[:most]))}{more}]"


def _as_list(values: Any, name: str) -> list[Any]:
    """Plain Python values: the elements of a tensor would compare by identity."""
    if np.ma.isMaskedArray(values) and np.ma.is_masked(values):
        raise ValueError(f"{name} has a masked entry")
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

"""A caller's `y` as numbers or classes, and the weights of the classes."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from refnet._support.arrays import Array, as_columns, choice
from refnet._support.labels import class_columns, label_array, loosely
from refnet._support.limits import within_limit
from refnet._support.wording import listed, quoted
from refnet.data.columns import kinds
from refnet.data.columns.cells import CATEGORY, Conventions, declaration_of
from refnet.data.table.options import TASKS
from refnet.model.columns import cells_of, is_gap

# A target of whole numbers is taken for class labels if it has at most this many values.
MOST_INFERRED_CLASSES = 10
MOST_DOUBTFUL_CLASSES = 30  # up to here the other reading is pointed out

ClassWeight: TypeAlias = str | Mapping[Any, float] | None


class Target(NamedTuple):
    """The `values` that are there, as text, truth values or finite numbers, and their rows."""

    values: Array
    present: Array
    notices: tuple[str, ...] = ()


def read_target(name: str, column: Any, array: Array, task: str | None) -> Target:
    """The target in a `column` whose entries are `array`."""
    is_declared = declaration_of(column) == CATEGORY and task != "regression"
    entries = array.tolist() if array.dtype.kind in "OSUT" else []
    if is_declared and entries:
        present = np.array([not is_gap(cell) and cell != "" for cell in entries])
        target = Target(label_array(array[present].tolist()), present)
    elif any(isinstance(cell, str | bytes) for cell in entries):
        target = _from_text(name, array, task)
    else:
        present = np.array([not is_gap(c) for c in entries] or np.ones(len(array), bool))
        values = np.array(array[present].tolist()) if entries else array
        if values.dtype.kind not in "biu":
            numbers = kinds.read_quantities(cells_of(name, None, array), Conventions())
            if numbers.notation.unit:
                raise ValueError(f"{name} must hold numbers or labels, but its type is a time")
            values, present = numbers.values[~numbers.gaps], ~numbers.gaps
        target = Target(values, present)
    if not target.present.any():
        raise ValueError("y is NaN, None or empty in every row, so there is nothing to fit")
    return target


def _from_text(name: str, array: Array, task: str | None) -> Target:
    """As from a file; but digits that the caller made text, and that recur, are labels."""
    cells, entries = cells_of(name, None, array), array.tolist()
    texts = cells.texts()
    distinct = set(texts) - {""}
    is_all_text = all(isinstance(cell, str | bytes) or is_gap(cell) for cell in entries)
    are_digits = all(map(str.isdecimal, distinct)) and 2 * len(distinct) <= len(texts)
    if is_all_text and (task == "classification" or (task is None and are_digits)):
        column = kinds.read_labels(cells, Conventions())
    else:
        column = kinds.read_target(cells, Conventions(), task)
    present = ~column.gaps
    if column.levels is None:
        return Target(column.values[present], present)
    if not is_all_text:
        row = next(i for i, c in enumerate(entries) if not (isinstance(c, str) or is_gap(c)))
        raise ValueError(f"{name} is text, but holds {entries[row]!r} at row {row}")
    written = {text: c for text, c in zip(texts, entries, strict=True) if isinstance(c, str)}
    labels = label_array([written.get(level, level) for level in column.levels])
    return Target(labels[column.values[present]], present, column.notices)


def infer_task(y: Array) -> str:
    """Classification for text, truth values, or a few whole numbers that recur; else regression."""
    if y.dtype.kind in "OUb":
        return "classification"
    few = min(MOST_INFERRED_CLASSES, len(y) / 2)
    return "classification" if _whole(y) and 2 <= len(np.unique(y)) <= few else "regression"


def task_notices(y: Array, name: str) -> list[str]:
    """Where whole numbers could be counts or classes: which `infer_task` chose."""
    if y.dtype.kind == "U" and all(map(str.isdecimal, y)):
        count = len(np.unique(y))
    elif not _whole(y) or (count := len(np.unique(y))) > min(MOST_DOUBTFUL_CLASSES, len(y) / 2):
        return []
    if count <= 2:
        return []
    chosen, other, task = "classes", "counts or ratings", "regression"
    if infer_task(y) == "regression":
        chosen, other, task = "quantities", "classes", "classification"
    return [
        f"The {count} whole numbers of {name} are taken for {chosen}; if they are {other}, "
        f"set the task to {task} (--task {task})"
    ]


def numbers_or_classes(
    values: Array, name: str, task: str | None
) -> tuple[Array, tuple[Any, ...] | None]:
    """The numbers and None, or each row's class and the classes."""
    if (infer_task(values) if task is None else choice(task, TASKS, "task")) == "regression":
        return values.astype(np.float64), None
    classes, indices = class_columns(values.astype(np.int64) if _whole(values) else values)
    if len(classes) < 2:
        raise ValueError(f"the target {name!r} has only one class, {classes[0]!r}")
    if task is None and len(classes) > max(MOST_INFERRED_CLASSES, len(values) / 2):
        raise ValueError(
            f"the target {name!r} is text with {len(classes)} different values in {len(values)} "
            f"rows, such as {quoted(str(classes[0]))}: too many for classes. Is it the right "
            "column? If it is, set the task to classification"
        )
    advice = "if it is a quantity, set the task to regression"
    within_limit(len(classes), "classes", f"the target {name!r} has", advice)
    return indices, tuple(classes)


def class_weights(
    given: ClassWeight, y: Array, classes: tuple[Any, ...] | None, weights: Array
) -> Array:
    """The factor on each row's weight. A class that is not named has the factor 1."""
    if given is None:
        return np.ones(len(y))
    if classes is None:
        raise ValueError("class_weight is for classification, and this is a regression")
    if isinstance(given, str):
        choice(given, ["balanced"], "class_weight")
        totals = np.bincount(y, weights, len(classes))
        factors = np.divide(1, totals, out=np.zeros(len(classes)), where=totals > 0)
    elif hasattr(given, "items"):
        factors = np.ones(len(classes))
        places = [_class_named(label, classes) for label, _ in given.items()]
        if len(set(places)) < len(places):
            raise ValueError("class_weight names a class twice")
        if places:
            factors[places] = as_columns([w for _, w in given.items()], "class_weight")[:, 0]
        if factors.min() < 0:
            raise ValueError(f"class_weight is negative for {classes[factors.argmin()]!r}")
    else:
        raise ValueError(f"class_weight must be 'balanced' or a dict by label, not {given!r}")
    per_row: Array = factors[y] / (factors.max() or 1)
    return per_row


def _class_named(label: Any, classes: Sequence[Any]) -> int:
    if label in classes:
        return classes.index(label)
    alike = [place for place, name in enumerate(classes) if loosely(name) == loosely(label)]
    if len(alike) != 1:
        known = listed([repr(name) for name in classes])
        raise ValueError(f"class_weight names {label!r}, but the classes are {known}")
    return alike[0]


def _whole(y: Array) -> bool:
    if y.dtype.kind == "f":
        return bool(np.all((y == np.round(y)) & (np.abs(y) < 2**53)))
    return y.dtype.kind in "iu"

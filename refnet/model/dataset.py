"""From a caller's arguments to a `Dataset`: which columns, which rows, and which task."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from refnet._support.arrays import Array, as_columns, choice
from refnet._support.labels import class_columns, in_row_order, labels_of, loosely
from refnet._support.limits import within_limit
from refnet._support.wording import counted, listed
from refnet.model import screening
from refnet.model.columns import as_levels, as_numbers, coded, holds_text, is_gap, number_of
from refnet.model.frames import (
    TableLike,
    columns_of,
    distinct_names,
    input_cells,
    numbered_names,
    one_column,
)
from refnet.model.rows import Dataset
from refnet.nn.losses import relative_weights

__all__ = ["ClassWeight", "Dataset", "infer_task", "make_dataset"]

TASKS = ("regression", "classification")

# A target of whole numbers is taken for class labels if it has at most this many values.
MOST_INFERRED_CLASSES = 10

ClassWeight: TypeAlias = str | Mapping[Any, float] | None


def make_dataset(
    x: TableLike,
    y: ArrayLike,
    task: str | None = None,
    inputs: Sequence[str] | None = None,
    target: str | Sequence[str] | None = None,
    *,
    categories: Iterable[str | int] | None = None,
    sample_weight: ArrayLike | None = None,
    class_weight: ClassWeight = None,
    groups: ArrayLike | None = None,
) -> Dataset:
    """Check the arguments that `refnet.fit` describes, and leave out what cannot be learnt from."""
    given, raw = columns_of(x)
    names, raw = _named(given, raw, inputs)
    cells = input_cells(names, raw)
    rows = len(cells[0])

    def aligned(values: Any, what: str) -> Array:
        return one_column(in_row_order(values, raw[0], what), what, rows)

    targets = (_name_of(y) if target is None else str(target),)
    if (labels_of(y) and not hasattr(y, "to_frame") and len(labels_of(y) or ()) > 1) or np.shape(y)[
        1:
    ] > (1,):
        own, ys = columns_of(y)
        targets = tuple(target or own or (f"y{k + 1}" for k in range(len(ys))))
        labels = np.column_stack([as_numbers(aligned(c, "y"), "y") for c in ys])
        has_target, task = ~np.isnan(labels).any(axis=1), "regression"
        labels = labels[has_target]
    else:
        if task is None and _is_declared_category(y):
            task = "classification"
        labels, has_target = target_cells(aligned(y, "y"), task)
    target = ", ".join(targets)
    notices = _left_out(~has_target, f"without a value of {target!r}")
    weights = np.ones(rows)
    if sample_weight is not None:
        weights = as_columns(aligned(sample_weight, "sample_weight"), "sample_weight")[:, 0]
        relative_weights(weights, rows, np.float64)  # for its checks
    values, classes = _target(labels, target, task)
    weights = weights[has_target] / 2.0 ** np.frexp(weights.max())[1]  # no sum can overflow
    weights *= _class_weights(class_weight, values, classes, weights)
    if not weights.any():
        raise ValueError("every row with a target has a weight of zero, so there is nothing to fit")
    notices += _left_out(weights == 0, "of weight 0")
    used, counts = np.flatnonzero(has_target)[weights > 0], weights > 0

    named = set() if categories is None else _places(categories, names)
    text = {j for j, c in enumerate(raw) if j in named or _is_category(c, cells[j], names[j])}
    table, levels = coded(cells, names, text)
    data = Dataset(
        table[used] if len(used) < rows else table,
        values[counts],
        names,
        target,
        classes,
        levels,
        weights[counts] if np.ptp(weights[counts]) else None,
        None if groups is None else _group_numbers(aligned(groups, "groups")[used]),
        names if given or inputs is not None else (),
        targets=targets,
    )
    notices += screening.merged_spellings(data, cells)
    useless = screening.useless_columns(data, named, numbers=given is not None and inputs is None)
    data = _without_columns(data, useless)
    notices += [f"Left out {names[j]}: {why}" for j, why in useless.items()]
    for j, own in data.levels.items():
        within_limit(len(own), "levels", f"{data.inputs[j]!r} has", "leave it out, or coarsen it")
    notices += screening.quantities_as_levels(data, {names[j] for j in named})
    notices += [*screening.doubtful_classes(data), *screening.leaks(data)]
    return replace(data, notices=tuple(notices))


def infer_task(y: Array) -> str:
    """Classification for text, truth values, or a few whole numbers that recur; else regression."""
    if y.dtype.kind in "Ub":
        return "classification"
    few = min(MOST_INFERRED_CLASSES, len(y) / 2)
    return "classification" if _whole(y) and 2 <= len(np.unique(y)) <= few else "regression"


def _named(
    given: tuple[str, ...] | None, columns: list[Any], inputs: Sequence[str] | None
) -> tuple[tuple[str, ...], list[Any]]:
    """`inputs` picks among the columns if it holds their names, and else gives them new ones."""
    if inputs is None:
        return given or numbered_names(len(columns)), columns
    names = distinct_names([inputs] if isinstance(inputs, str) else list(inputs))
    found = dict(zip(given or (), columns, strict=False))
    if names and found.keys() >= set(names):
        return names, [found[name] for name in names]
    if len(names) != len(columns):
        raise ValueError(f"x has {len(columns)} columns but inputs has {len(names)} names")
    if any(new != old and new in found for new, old in zip(names, found, strict=False)):
        absent = [repr(name) for name in names if name not in found]
        raise ValueError(f"x has no column {listed(absent)}; it has {listed(tuple(found))}")
    return names, columns


def _places(categories: Iterable[str | int], names: Sequence[str]) -> set[int]:
    """A category is given by its name; failing that, a number is its place, counted from 0."""
    places = set()
    for item in [categories] if isinstance(categories, str | int) else categories:
        is_place = isinstance(item, int | np.integer) and 0 <= item < len(names)
        if str(item) in names:
            places.add(names.index(str(item)))
        elif is_place and not isinstance(item, bool) and not any(map(str.isdecimal, names)):
            places.add(int(item))
        else:
            raise ValueError(
                f"categories names {item!r}, but the inputs are {listed(tuple(names))}"
            )
    return places


def _is_category(column: Any, cells: Array, name: str) -> bool:
    return _is_declared_category(column) or holds_text(cells, name)


def _is_declared_category(column: Any) -> bool:
    return hasattr(getattr(column, "dtype", None), "categories")


def _without_columns(data: Dataset, useless: Mapping[int, str]) -> Dataset:
    kept = [j for j in range(len(data.inputs)) if j not in useless]
    if not kept:
        reasons = [f"{data.inputs[j]}: {why}" for j, why in useless.items()]
        raise ValueError(f"no column is left as an input ({listed(reasons)})")
    if not useless:
        return data
    return replace(
        data,
        x=data.x[:, kept],
        inputs=tuple(data.inputs[j] for j in kept),
        levels={new: data.levels[j] for new, j in enumerate(kept) if j in data.levels},
        columns=data.columns or data.inputs,
    )


def _name_of(y: Any) -> str:
    names = labels_of(y) if getattr(y, "ndim", 1) == 2 else [getattr(y, "name", None)]
    return names[0] if names and isinstance(names[0], str) and names[0] else "y"


def target_cells(cells: Array, task: str | None) -> tuple[Array, Array]:
    """The targets that are there, as text, truth values or finite numbers, and their rows."""
    if task == "regression" and cells.dtype.kind in "OSUT" and None not in map(number_of, cells):
        cells = as_numbers(cells, "y")  # as in a frame where a "?" has made text of the column
    if cells.dtype.kind in "OT":
        present = np.array([not is_gap(cell) for cell in cells.tolist()])
        is_text = np.array([isinstance(cell, str | bytes) for cell in cells.tolist()])
        if is_text.any() and (present & ~is_text).any():
            row = (present & ~is_text).argmax()
            raise ValueError(f"y is text, but holds {cells[row]!r} at row {row}")
        values = np.array(cells[present].tolist())
    else:
        values, present = cells, np.ones(len(cells), bool)
    if values.dtype.kind in "SU":
        values = values.astype(str)
        there = np.char.strip(values) != ""
    elif values.dtype.kind in "mM":
        raise ValueError(f"y must hold numbers or labels, but its type is {values.dtype}")
    else:
        values = values if values.dtype.kind in "biu" else as_numbers(values, "y")
        there = ~np.isnan(values)
    present[present] = there
    if not present.any():
        raise ValueError("y is NaN, None or empty in every row, so there is nothing to fit")
    return values[there], present


def _target(values: Array, name: str, task: str | None) -> tuple[Array, tuple[Any, ...] | None]:
    """The numbers and None, or each row's class and the classes."""
    if (infer_task(values) if task is None else choice(task, TASKS, "task")) == "regression":
        if values.dtype.kind == "U":
            raise ValueError(
                f"regression needs numbers, but the target {name!r} holds text, "
                f"such as {values[0].item()!r}"
            )
        return values.astype(np.float64), None
    classes, indices = class_columns(values.astype(np.int64) if _whole(values) else values)
    if len(classes) < 2:
        raise ValueError(f"the target {name!r} has only one class, {classes[0]!r}")
    if task is None and len(classes) > max(MOST_INFERRED_CLASSES, len(values) / 2):
        raise ValueError(
            f"the target {name!r} is text with {len(classes)} different values in {len(values)} "
            f"rows, such as {classes[0]!r}: too many for classes. Is it the right column? "
            "If it holds numbers, set the task to regression"
        )
    advice = "if it is a quantity, set the task to regression"
    within_limit(len(classes), "classes", f"the target {name!r} has", advice)
    return indices, tuple(classes)


def _class_weights(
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


def _group_numbers(cells: Array) -> Array:
    numbers, levels = as_levels(cells)
    if "" in levels:
        gaps = counted(int(np.sum(numbers == 0)), "row")
        raise ValueError(f"groups has a gap in {gaps}; each row needs its group")
    if len(levels) < 2:
        raise ValueError("groups puts every row in one group, so none could be held out")
    return numbers


def _left_out(rows: Array, why: str) -> list[str]:
    return [f"Left out {counted(int(rows.sum()), 'row')} {why}"] if rows.any() else []


def _whole(y: Array) -> bool:
    if y.dtype.kind == "f":
        return bool(np.all((y == np.round(y)) & (np.abs(y) < 2**53)))
    return y.dtype.kind in "iu"

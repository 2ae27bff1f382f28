"""From a caller's arguments to a `Dataset`: which columns, which rows, and which task."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from refnet._support.arrays import Array, as_columns
from refnet._support.labels import in_row_order, labels_of
from refnet._support.wording import counted, listed
from refnet.data.columns import kinds
from refnet.data.columns.cells import CATEGORY, Conventions, Notation, declaration_of
from refnet.data.columns.kinds import Column
from refnet.data.columns.levels import level_names
from refnet.data.table.reading import Inputs
from refnet.model import targets
from refnet.model.columns import cells_of
from refnet.model.frames import (
    TableLike,
    as_cells,
    columns_of,
    distinct_names,
    input_cells,
    numbered_names,
    one_column,
)
from refnet.model.grouping import copies_of, row_groups
from refnet.model.leaks import leaks
from refnet.model.rows import Dataset, Levels
from refnet.model.targets import ClassWeight, Target
from refnet.nn.losses import relative_weights

__all__ = ["ClassWeight", "Dataset", "make_dataset"]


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
    given, everything = columns_of(x)
    names, raw = _named(given, everything, inputs)
    # Names that the caller made up, or listed, are no sign of an identifier.
    columns = _read_inputs(names, raw, categories, are_chosen=inputs is not None or not given)
    kept = [column for column in columns if not column.left_out]
    reasons = [f"{column.name}: {column.left_out}" for column in columns if column.left_out]
    if not kept:
        raise ValueError(f"no column is left as an input ({listed(reasons)})")
    rows = len(kept[0].values)

    def aligned(values: Any, what: str) -> Array:
        return one_column(in_row_order(values, raw[0], what), what, rows)

    target_names, ys = _target_columns(y, target)
    target, is_inferred = ", ".join(target_names), task is None
    if len(ys) > 1:
        if task not in (None, "regression"):
            raise ValueError(f"y must be one column for a {task}, but has {len(ys)}")
        task, is_inferred = "regression", False
    elif task is None and _is_categorical(ys[0]):
        task, is_inferred = "classification", False
    each = zip(target_names, ys, strict=True)
    found = _side_by_side([targets.read_target(n, c, aligned(c, "y"), task) for n, c in each])
    values, classes = targets.numbers_or_classes(found.values, target, task)

    weights = np.ones(rows)
    if sample_weight is not None:
        weights = as_columns(aligned(sample_weight, "sample_weight"), "sample_weight")[:, 0]
        relative_weights(weights, rows, np.float64)  # for its checks
    weights = weights[found.present] / 2.0 ** np.frexp(weights.max())[1]  # no sum can overflow
    weights *= targets.class_weights(class_weight, values, classes, weights)
    if not (counts := weights > 0).any():
        raise ValueError("every row with a target has a weight of zero, so there is nothing to fit")
    used = np.flatnonzero(found.present)[counts]

    table, levels = _table(kept, used)
    others = [(n, c) for n, c in zip(given or (), everything, strict=False) if n not in names]
    identities = _identities(x, columns, others if len(names) < len(everything) else [])
    group_numbers, about_groups = row_groups(
        None if groups is None else _group_numbers(aligned(groups, "groups")[used]),
        {name: key[used] for name, key in identities.items() if len(key) == rows},
        copies_of(table, values[counts], levels),
    )
    data = Dataset(
        x=table,
        y=values[counts],
        inputs=tuple(column.name for column in kept),
        target=target,
        classes=classes,
        levels=levels,
        weights=weights[counts] if np.ptp(weights[counts]) else None,
        groups=group_numbers,
        columns=names if given or inputs is not None or reasons else (),
        targets=target_names,
        notations={j: c.notation for j, c in enumerate(kept) if c.notation != Notation()},
    )
    notices = [
        *_left_out(~found.present, f"without a value of {target!r}"),
        *_left_out(~counts, "of weight 0"),
        *(f"Left out {reason}" for reason in reasons),
        *(text for column in kept for text in column.notices),
        *found.notices,
        *(targets.task_notices(found.values, target) if is_inferred else ()),
        *about_groups,
        *leaks(data),
    ]
    if data.classes and data.outputs > max(20, len(data) / 2):
        notices.append(
            f"Warning: {target} has {data.outputs} classes in {len(data)} rows; if it is a "
            "quantity, set the task to regression"
        )
    return replace(data, notices=tuple(notices))


def _read_inputs(
    names: Sequence[str], raw: list[Any], categories: Iterable[str | int] | None, are_chosen: bool
) -> list[Column]:
    named = set() if categories is None else _places(categories, names)
    cells = [
        replace(
            cells_of(names[j], raw[j], array, as_levels=j in named),
            named_in="categories" if j in named else "inputs" if are_chosen else "",
        )
        for j, array in enumerate(input_cells(names, raw))
    ]
    conventions = kinds.table_conventions(cells, Conventions())
    return [kinds.read_input(column, conventions) for column in cells]


def _table(columns: list[Column], rows: Array) -> tuple[Array, dict[int, Levels]]:
    """Some rows as a `Dataset` has them, and the levels of each category in sorted order."""
    table, levels = np.empty((len(rows), len(columns))), {}
    for j, column in enumerate(columns):
        table[:, j] = column.values[rows]
        if column.levels is not None:
            names = level_names(column.levels)
            levels[j] = tuple(sorted(names))
            place = {name: k for k, name in enumerate(levels[j])}
            table[:, j] = np.array([place[name] for name in names])[column.values[rows]]
    return table, levels


def _identities(x: Any, columns: list[Column], others: list[tuple[str, Any]]) -> dict[str, Array]:
    """Those of the identifiers: that `read_table` met, among the `columns`, or among `others`."""
    unread = [(name, c, as_cells(c)) for name, c in others]
    found = [
        kinds.read_identifier(cells_of(name, column, array), Conventions())
        for name, column, array in unread
        if array.ndim == 1 and array.dtype.kind in "iufOSUT"
    ]
    own = {c.name: key for c in (*columns, *found) if c and (key := c.identities) is not None}
    return (x.identities if isinstance(x, Inputs) else {}) | own


def _target_columns(y: Any, names: str | Sequence[str] | None) -> tuple[tuple[str, ...], list[Any]]:
    """The names and the columns of one target, or of several."""
    is_table = isinstance(y, Mapping) or (getattr(y, "ndim", 0) == 2 and labels_of(y) is not None)
    if not is_table and not isinstance(y, str):
        shape = y.shape if hasattr(y, "shape") else as_cells(y).shape
        is_table = len(shape) == 2 and shape[1] > 1
    own, columns = columns_of(y) if is_table else (None, [y])
    if names is not None:
        own = distinct_names([names] if isinstance(names, str) else list(names))
    elif len(columns) == 1:
        name = own[0] if own else getattr(y, "name", None)
        own = (name if isinstance(name, str) and name else "y",)
    own = own or tuple(f"y{k + 1}" for k in range(len(columns)))
    if len(own) != len(columns):
        raise ValueError(f"y has {counted(len(columns), 'column')} but target names {len(own)}")
    return own, columns


def _is_categorical(column: Any) -> bool:
    return declaration_of(column) == CATEGORY


def _side_by_side(columns: list[Target]) -> Target:
    """Several targets as one, in the rows that have them all."""
    if len(columns) == 1:
        return columns[0]
    if not (present := np.all([column.present for column in columns], axis=0)).any():
        raise ValueError("no row has a value of every target, so there is nothing to fit")
    return Target(np.column_stack([c.values[present[c.present]] for c in columns]), present)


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


def _group_numbers(array: Array) -> Array:
    cells, conventions = cells_of("groups", array, array, as_levels=True), Conventions()
    column = kinds.read_levels(cells, conventions, conventions.level_gaps)
    if gaps := int(column.gaps.sum()):
        raise ValueError(f"groups has a gap in {counted(gaps, 'row')}; each row needs its group")
    if not column.values.any():
        raise ValueError("groups puts every row in one group, so none could be held out")
    return column.values


def _left_out(rows: Array, why: str) -> list[str]:
    return [f"Left out {counted(int(rows.sum()), 'row')} {why}"] if rows.any() else []

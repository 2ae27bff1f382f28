"""Taking a caller's table apart. What carries labels goes by its labels, never by position."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from refnet._support.arrays import Array, unmasked
from refnet._support.labels import in_row_order, labels_of
from refnet._support.wording import listed

TableLike: TypeAlias = ArrayLike | Mapping[Any, ArrayLike]


def numbered_names(count: int) -> tuple[str, ...]:
    """What inputs without names are called."""
    return tuple(f"x{i + 1}" for i in range(count))


def columns_of(x: Any) -> tuple[tuple[str, ...] | None, list[Any]]:
    """The names, if there are any, and the columns of a frame, dict, array or list of records.

    The labels 0, 1, 2, … in that order are what a frame has when it was given none.

    >>> columns_of([{"a": 1, 7: 2}, {7: 4, "a": 3}])
    (('a', '7'), [[1, 3], [2, 4]])
    """
    x = x._asdict() if hasattr(x, "_asdict") else x
    if isinstance(x, list | tuple) and x and labels_of(x[0]) is not None:
        records = [dict(zip(*_entries(row), strict=True)) for row in x]
        labels = dict.fromkeys(label for record in records for label in record)
        x = {label: [record.get(label) for record in records] for label in labels}
    elif hasattr(x, "to_frame") and getattr(x, "name", None) not in (None, ""):
        x = x.to_frame()
    if hasattr(x, "to_frame") or (labels := labels_of(x)) is None:  # type: ignore[assignment]
        return None, list(_two_dimensional(x).T)
    names = distinct_names(list(labels))
    is_default = all(isinstance(label, int) and label == i for i, label in enumerate(labels))
    columns = [x[label] for label in labels]
    if not columns:
        raise ValueError("x has no columns")
    columns = [
        in_row_order(c, columns[0], f"column {n!r}") for n, c in zip(names, columns, strict=True)
    ]
    return None if is_default else names, columns


def distinct_names(labels: Sequence[Any]) -> tuple[str, ...]:
    """Labels of any type as text, no two alike."""
    names = tuple(map(str, labels))
    for name, times in Counter(names).most_common(1):
        if times > 1:
            raise ValueError(f"{times} inputs are called {name!r}; each needs a name of its own")
    return names


def find_inputs(x: Any, inputs: Sequence[str], fitted_on: Sequence[str]) -> list[Any]:
    """The columns of `x` that are a model's `inputs`. It was `fitted_on` these named columns."""
    names, columns = columns_of([x] if _is_one_record(x, inputs) else x)
    is_numbered = tuple(inputs) == numbered_names(len(inputs))
    if names is None and hasattr(x, "columns") and any(map(str.isdecimal, fitted_on)):
        names = tuple(map(str, range(len(columns))))  # to this model 0, 1, 2, … are real labels
    elif names is None and len(columns) == len(fitted_on):
        names = tuple(fitted_on)
    elif names and is_numbered and not fitted_on:  # the model has no names of its own
        if any(name in map(str, range(len(inputs))) for name in names):
            names = tuple(f"x{int(name) + 1}" if name.isdecimal() else name for name in names)
        elif not set(names) & set(inputs):
            names = None
    if names is None:
        if len(columns) != len(inputs):
            raise ValueError(
                f"the model takes rows of {len(inputs)} inputs ({listed(tuple(inputs))}), "
                f"but x has shape {as_cells(x).shape or len(columns)}"
            )
        return columns
    found = dict(zip(names, columns, strict=True))
    if missing := [repr(name) for name in inputs if name not in found]:
        raise ValueError(f"x lacks the model's input {listed(missing)}; it has {listed(names)}")
    return [found[name] for name in inputs]


def as_cells(values: Any) -> Array:
    """An array, in which a list that mixes numbers and text keeps its numbers."""
    if not (isinstance(values, list | tuple) and _has_text(values)):
        return unmasked(values)
    cells = np.array(values, dtype=object)  # as text, each would take the room of the longest
    if any(isinstance(cell, list | tuple) for cell in cells.flat):
        raise ValueError("some entries are sequences of another length than the rest")
    return cells


def _has_text(values: Sequence[Any]) -> bool:
    types = set(map(type, values))
    if any(issubclass(kind, list | tuple) for kind in types):
        rows = (row for row in values if isinstance(row, list | tuple))
        types |= set(map(type, chain.from_iterable(rows)))
    return any(issubclass(kind, str | bytes) for kind in types)


def one_column(values: Any, what: str, rows: int | None = None) -> Array:
    """`values` as a 1-D array, with so many `rows` if that is given."""
    if isinstance(values, str):
        raise ValueError(f"{what} must hold a value for each row, not the name {values!r}")
    cells = as_cells(values)
    if cells.ndim == 0 or cells.shape[1:] not in ((), (1,)):
        raise ValueError(f"{what} must be one column, but has shape {cells.shape}")
    if rows is not None and len(cells) != rows:
        raise ValueError(f"x has {rows} rows but {what} has {len(cells)}")
    return cells.reshape(-1)


def input_cells(names: Sequence[str], columns: Sequence[Any]) -> list[Array]:
    """The columns as 1-D arrays of one length."""
    cells: list[Array] = []
    for name, column in zip(names, columns, strict=True):
        cells.append(one_column(column, f"the input {name!r}", len(cells[0]) if cells else None))
    if not len(cells[0]):
        raise ValueError("x has no rows")
    return cells


def _is_one_record(x: Any, inputs: Sequence[str]) -> bool:
    """Whether `x` is one row with names for its cells, such as `frame.iloc[0]`."""
    if isinstance(x, np.ndarray) or getattr(x, "ndim", 1) > 1 or not (labels := labels_of(x)):
        return False
    if hasattr(x, "to_frame") and len(inputs) == 1 and not isinstance(labels[0], str):
        return False  # a column, whose index is no list of names
    cells = x.values() if isinstance(x, Mapping) else x
    return set(inputs) <= set(map(str, labels)) and all(np.ndim(cell) == 0 for cell in cells)


def _entries(row: Any) -> tuple[list[Any], list[Any]]:
    if (labels := labels_of(row)) is None:
        raise ValueError("some rows of x have names for their cells, and some have none")
    return labels, list(row.values() if isinstance(row, Mapping) else row)


def _two_dimensional(x: Any) -> Array:
    if hasattr(x, "toarray"):
        raise ValueError("x is a sparse matrix; pass its .toarray()")
    try:
        cells = as_cells(x)
    except ValueError as error:
        raise ValueError(f"the rows of x are not all of one length: {error}") from None
    if cells.ndim not in (1, 2) or cells.size == 0:
        raise ValueError(
            f"x must be a non-empty (samples, columns) array, but has shape {cells.shape}"
        )
    return cells.reshape(len(cells), -1)

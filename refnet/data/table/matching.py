"""`read_columns`: the inputs of a fitted model, found again in a file of new rows."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from refnet._support.wording import counted, listed, quoted
from refnet.data.table.grid import Grid, naming_the_file, unnamed
from refnet.data.table.numbers import read_numbers
from refnet.data.table.options import Options, as_words
from refnet.data.table.roles import read_categories


def read_columns(
    path: str | os.PathLike[str],
    names: Sequence[str],
    *,
    columns: Sequence[str] = (),
    target: str | None = None,
    inputs: Iterable[str | int] | None = None,
    notify: Callable[[str], None] | None = None,
    text: Mapping[str, Collection[str]] | None = None,
    **options: Any,
) -> Any:
    """The named columns as (rows, names), with NaN for what is missing. No data row is dropped.

    Where this file or the one that the model was fitted on has no header, columns go by position.
    This file must then hold the inputs alone, or all the `columns` of that one, with or without
    its `target`. Otherwise `inputs` says which columns to take, in the order of `names`.
    `notify` is told of lines that were passed over. With `text`, the levels of each category, the
    result is a dict as in a mixed table. The `options` are those of `read_table`.
    """
    chosen = None if inputs is None else as_words(inputs)
    known = {name: set(map(str, levels)) for name, levels in (text or {}).items()}
    words = frozenset(level.casefold() for levels in known.values() for level in levels)
    settings = Options(**options, mixed=text is not None, levels=words)
    with naming_the_file(path):
        grid = Grid(path, settings, wanted=chosen or list(names))
        notices = grid.notices()
        if chosen is not None:
            found = grid.find_all(chosen, "--inputs")
            if len(found) != len(names):
                raise ValueError(f"--inputs must name the model's {len(names)}: {listed(names)}")
        elif grid.header and (not columns or any(n != unnamed(j) for j, n in enumerate(columns))):
            found = _by_name(grid, names)
        else:
            found = _by_position(grid, names, columns, target)
            numbers = listed([str(column + 1) for column in found])
            notices.append(f"Took the inputs by position, from columns {numbers}")
        places = dict(zip(names, found, strict=True))
        for name, j in places.items() if text is not None else ():  # a frame's truth values
            if all(c.lower() in ("true", "false") or c in settings.gaps for c in grid.cells(j)):
                known.setdefault(name, set())
        x = {n: read_categories(grid, places[n], known[n]) for n in names if n in known}
        numeric = [name for name in names if name not in known]
        x |= zip(numeric, read_numbers(grid, [places[name] for name in numeric]).T, strict=True)
    if notify and notices:
        notify("\n".join(notices))

    # A row with no value at all keeps its place, unless it is mere padding below the table.
    empty = np.searchsorted(grid.lines, [n for n in grid.empty_lines if n < grid.lines[-1]])
    x = {name: np.insert(x[name], empty, "" if name in known else np.nan) for name in names}
    return np.column_stack(list(x.values())) if text is None else x


def _by_name(grid: Grid, names: Sequence[str]) -> list[int]:
    # An exact match comes first, so that a column "X" cannot stand in for both "X" and "x".
    found = {name: grid.named(name) for name in names}
    absent = [
        quoted(name)
        for name, column in found.items()
        if column is None or (grid.names[column] != name and grid.names[column] in found)
    ]
    if absent:
        raise ValueError(
            f"there is no column {listed(absent)} among {listed(grid.names)} ({grid.layout()}); "
            "if the inputs have other names here, list them with --inputs"
        )
    return [column for column in found.values() if column is not None]


def _by_position(
    grid: Grid, names: Sequence[str], columns: Sequence[str], target: str | None
) -> list[int]:
    layouts = [
        list(columns),
        [name for name in columns if name != target],
        [name for name in columns if name in names] or list(names),
    ]
    for layout in layouts:
        if len(layout) == len(grid.names) and set(names) <= set(layout):
            return [layout.index(name) for name in names]
    raise ValueError(
        f"it has {counted(len(grid.names), 'column')} ({grid.layout()}), which cannot be matched "
        f"to the model's inputs, {listed(names)}; give their numbers here with --inputs"
    )

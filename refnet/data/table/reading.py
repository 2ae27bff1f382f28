"""`read_table`: inputs and a target from a file, and an account of how it was read."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from refnet._support.arrays import Array, choice
from refnet._support.labels import label_array
from refnet._support.wording import counted, listed, quoted
from refnet.data.columns import identifiers, kinds
from refnet.data.columns.cells import CATEGORY, Cells, Conventions, with_declaration
from refnet.data.columns.kinds import Column
from refnet.data.table.footer import check_for_totals
from refnet.data.table.grid import Grid, naming_the_file
from refnet.data.table.options import TASKS, Options, as_words
from refnet.data.table.source import Source


class Inputs(dict[str, Array]):
    """The inputs of a mixed table by name.

    `identities` has a number for each row from each identifier that was left out, so that `fit`
    and `compare` can still keep together the rows that share one.
    """

    identities: dict[str, Array]


@dataclass(frozen=True, eq=False)
class Table:
    """What `read_table` returns.

    Attributes:
        x: (rows, inputs); in a mixed table, a dict of columns with NaN or "" for a gap.
            Dates are days since 1970.
        y, weights, groups: an entry for each row. `y` holds floats, or labels as strings; with
            several `targets` it has a column for each.
        inputs, target, targets, categories, columns: names; the last are all those of the file.
        dropped_rows, notices: the count of rows with a gap, and a line for each thing left out.

    >>> import refnet
    >>> read_table(refnet.__path__[0] + "/data/glass.csv", target=-1).x.shape
    (214, 9)
    """

    x: Any = field(repr=False)
    y: Array = field(repr=False)
    inputs: tuple[str, ...]
    target: str
    columns: tuple[str, ...]
    dropped_rows: int
    notices: tuple[str, ...]
    _source: str = field(repr=False)
    categories: tuple[str, ...] = ()
    weights: Array | None = field(default=None, repr=False)
    groups: Array | None = field(default=None, repr=False)
    targets: tuple[str, ...] = ()

    def summary(self) -> str:
        """How the file was read, in a few lines."""
        rows = counted(len(self.y) + self.dropped_rows, "row")
        if self.y.dtype.kind == "f":
            holds = f"numbers from {self.y.min():g} to {self.y.max():g}"
        else:
            labels = [quoted(label) for label in np.unique(self.y).tolist()]
            holds = f"{counted(len(labels), 'label')}: {listed(labels, most=8)}"
        some = f"{len(self.y):,} of " if self.dropped_rows else ""
        lines = [
            f"Read {some}{rows} from {self._source}",
            f"Target: {self.target} ({holds})",
            f"Inputs ({len(self.inputs):,}): {listed(self.inputs)}",
        ]
        return "\n".join([*lines, *self.notices])


def read_table(
    path: str | os.PathLike[str],
    *,
    target: str | int | Sequence[str | int],
    inputs: Iterable[str | int] | None = None,
    task: str | None = None,
    mixed: bool = False,
    categories: Iterable[str | int] = (),
    weights: str | int | None = None,
    groups: str | int | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    skip_rows: int = 0,
    skip_footer: int | None = None,
    comment: str | None = None,
    missing: Iterable[str | float] | None = None,
    encoding: str = "utf-8",
    quote: str | None = None,
    dates: str | None = None,
) -> Table:
    """Read a table from a text file, working out its layout or naming the flag that settles it.

    Args:
        path: the file, which may be compressed as .gz, .bz2, .xz or .zip.
        target: a column's name, in any letter case, or its number counted from 1; or several.
        inputs: by default all the other columns, except row numbers and ids.
        task: "regression" or "classification": whether the target may hold words.
        mixed: keep text columns and rows with a gap, as `refnet fit` does. Otherwise only
            complete rows of numbers are read.
        categories: columns of a mixed table to keep as text, though they hold numbers.
        weights, groups: the columns, which are then no inputs, of each row's weight and group.
        delimiter, quote, comment, encoding: how the file is written, as the flags of those names
            say it. None leaves it to the file, here and below.
        header, skip_rows, skip_footer: which lines are no data.
        decimal, dates, missing: how numbers, dates and gaps are written.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = (path := pathlib.Path(folder, "t.csv")).write_text("dose;site;y\\n0,5;a;3\\n?;b;5")
    ...     read_table(path, target="y", mixed=True).x
    {'dose': array([0.5, nan]), 'site': array(['a', 'b'], dtype='<U1')}
    """
    categories, chosen = as_words(categories), None if inputs is None else as_words(inputs)
    layout = (delimiter, decimal, header, skip_rows, skip_footer, comment, missing, encoding)
    options = Options(*layout, quote, dates, mixed=mixed or bool(categories))
    if task is not None:
        choice(task, TASKS, "task")
    given = {"--target": target, "--weights": weights, "--groups": groups}
    names = {flag: as_words(() if name is None else name) for flag, name in given.items()}
    with naming_the_file(path):
        wanted = [name for some in (*names.values(), chosen or (), categories) for name in some]
        grid = Grid(path, options, wanted)
        source = grid.source
        cells = [source.cells(grid.block, j) for j in range(len(source.names))]
        conventions = kinds.table_conventions(cells, source.conventions)
        roles = _Roles(source, names, chosen, categories)

        ys = _targets([cells[j] for j in roles.targets], conventions, task)
        xs = _inputs(source, cells, roles, conventions, options.mixed)
        w = _weights(grid, roles, conventions)
        g = [kinds.read_levels(cells[j], conventions, conventions.level_gaps) for j in roles.groups]
        used = [x for x in xs if not x.left_out]
        reasons = [f"{x.name}: {x.left_out}" for x in xs if x.left_out]
        if not used:
            why = listed(reasons) or ("--inputs names no column" if chosen == [] else "it has one")
            raise ValueError(f"no column is left as an input ({why}); see --inputs and --delimiter")
        numbers = [column.values for column in (*used, *ys, *w) if column.levels is None]
        if numbers and options.skip_footer is None:
            check_for_totals(np.column_stack(numbers), grid.lines[-1])

        needed = ys if options.mixed else [*used, *ys]
        complete = ~np.any([column.gaps for column in needed], axis=0)
        if not complete.any():
            raise ValueError(f"every row has a missing value: {_gap_list(grid, needed)}")
        for flag, places, columns in (
            ("--weights", roles.weights, w),
            ("--groups", roles.groups, g),
        ):
            for j, column in zip(places, columns, strict=False):
                for row in np.flatnonzero(column.gaps & complete)[:1]:
                    raise ValueError(f"{grid.place(row, j)} has a gap, but {flag} needs every row")

    notices = [f"Left out {reason}" for reason in reasons]
    if dropped := int(np.sum(~complete)):
        lost = f"{counted(dropped, 'row')} with a missing value: {_gap_list(grid, needed)}"
        notices.append(f"Left out {lost}")
    notices += [*source.notices(), *(text for c in (*used, *ys) for text in c.notices)]
    x = Inputs({column.name: _array(column, complete) for column in used})
    unread = _identifiers_among([cells[j] for j in roles.unused], conventions)
    x.identities = {c.name: i[complete] for c in (*xs, *unread) if (i := c.identities) is not None}
    y = [_array(column, complete) for column in ys]
    return Table(
        x=x if options.mixed else np.column_stack(list(x.values())),
        y=y[0] if len(y) == 1 else np.column_stack(y),
        inputs=tuple(x),
        target=", ".join(column.name for column in ys),
        targets=tuple(column.name for column in ys),
        columns=tuple(source.names),
        dropped_rows=dropped,
        notices=tuple(notices),
        _source=f"{os.path.basename(path)} ({source.layout()})",
        categories=tuple(source.names[j] for j in roles.categories),
        weights=_array(w[0], complete) if w else None,
        groups=_array(g[0], complete) if g else None,
    )


class _Roles:
    """The places of the columns that the flags name, of the inputs, and of those `unused`."""

    def __init__(
        self,
        source: Source,
        names: dict[str, list[str]],
        chosen: list[str] | None,
        categories: list[str],
    ) -> None:
        aside = {flag: [source.find(name, flag) for name in some] for flag, some in names.items()}
        self.targets, self.weights, self.groups = aside.values()
        if not self.targets:
            raise ValueError("--target names no column")
        taken = [j for places in aside.values() for j in places]
        others = [j for j in range(len(source.names)) if j not in taken]
        self.are_chosen = chosen is not None
        self.inputs = others if chosen is None else source.find_all(chosen, "--inputs")
        self.categories = source.find_all(categories, "--categories")
        self.unused = sorted(set(others) - set(self.inputs))
        for flag, places in aside.items():
            for j in places:
                if j in self.inputs or j in self.categories or taken.count(j) > 1:
                    name = quoted(source.names[j])
                    raise ValueError(f"{name} is the {flag[2:]}, so has no other role")
        for j in sorted(set(self.categories) - set(self.inputs)):
            name = quoted(source.names[j])
            raise ValueError(f"--categories names {name}, which --inputs does not")


def _targets(columns: list[Cells], conventions: Conventions, task: str | None) -> list[Column]:
    if len(columns) > 1:
        if task == "classification":
            raise ValueError("a classification has one --target")
        return [kinds.read_quantities(cells, conventions) for cells in columns]
    (cells,) = columns
    column = kinds.read_target(cells, conventions, task)
    if "NA" in (column.levels or ()) and conventions.missing is None and not cells.declared:
        other = next(level for level in column.levels or () if level not in ("", "NA"))
        raise cells.fault(
            "NA",
            f"could be a missing value (--missing NA) or a label like {quoted(other)} "
            "(--missing '')",
        )
    return [column]


def _inputs(
    source: Source, cells: list[Cells], roles: _Roles, conventions: Conventions, mixed: bool
) -> list[Column]:
    columns = []
    for j in roles.inputs:
        named_in = "categories" if j in roles.categories else "inputs" if roles.are_chosen else ""
        own = replace(cells[j], named_in=named_in)
        if j == 0 and source.header_line and not source.given_names[0]:
            own = replace(own, name="#")  # where pandas and R write the rows' numbers
        if named_in and not mixed:
            column = kinds.read_quantities(own, conventions)
        else:
            column = replace(kinds.read_input(own, conventions), name=cells[j].name)
        columns.append(column)
    has_others = any(not column.left_out for column in columns[1:])
    if has_others and not source.header_line and not roles.are_chosen and roles.inputs[0] == 0:
        columns[0] = _nameless_first(columns[0])
    if mixed:
        return columns
    return [replace(c, left_out=c.left_out or kinds.TEXT) if c.levels else c for c in columns]


def _nameless_first(column: Column) -> Column:
    """The first column of a file without a header is where an id would stand."""
    if column.levels is not None or column.left_out or column.notation.unit:
        return column
    if identifiers.counts_rows(column.values):
        raise ValueError(
            "column 1 counts upward, so it could be the rows' numbers or an input such as a dose; "
            "list the inputs, with or without it, as in --inputs 2-5"
        )
    is_id = identifiers.looks_like_ids(column.values)
    return replace(column, left_out="looks like ids") if is_id else column


def _identifiers_among(columns: list[Cells], conventions: Conventions) -> list[Column]:
    return [column for cells in columns if (column := kinds.read_identifier(cells, conventions))]


def _weights(grid: Grid, roles: _Roles, conventions: Conventions) -> list[Column]:
    """The rows' weights, if a column or the format gives any. If both do, they multiply."""
    source = grid.source
    places = roles.weights if source.weights is None else [*roles.weights, source.weights]
    columns = [kinds.read_quantities(source.cells(grid.block, j), conventions) for j in places]
    values = np.prod([column.values for column in columns], axis=0)
    return [Column("weight", values)] if roles.weights or np.any(values != 1) else []


def _array(column: Column, rows: Array) -> Array:
    """Some rows of a column, with the declaration that keeps `fit` from judging it anew."""
    if column.levels is None:
        return with_declaration(column.values[rows], column.notation)
    return with_declaration(label_array(column.levels), CATEGORY)[column.values[rows]]


def _gap_list(grid: Grid, columns: list[Column]) -> str:
    worst_first = sorted((c for c in columns if c.gaps.any()), key=lambda c: -c.gaps.sum())
    places = [
        f"{c.gaps.sum():,} in {c.name} (first on line {grid.lines[c.gaps.argmax()]})"
        for c in worst_first
    ]
    return listed(places, most=5)

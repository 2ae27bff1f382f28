"""`read_table`: inputs and a target from a file, and an account of how it was read."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from refnet._support.arrays import Array, choice
from refnet._support.wording import counted, listed, quoted
from refnet.data.identifiers import identifiers
from refnet.data.table import roles
from refnet.data.table.cells import folded
from refnet.data.table.footer import check_for_totals
from refnet.data.table.grid import Grid, naming_the_file
from refnet.data.table.numbers import read_numbers
from refnet.data.table.options import TASKS, Options, as_words


@dataclass(frozen=True, eq=False)
class Table:
    """What `read_table` returns.

    Attributes:
        x: (rows, inputs); in a mixed table, a dict of columns with NaN or "" for a gap.
        y, weights, groups: an entry for each row. `y` holds floats, or labels as strings.
        inputs, target, categories, columns: names; the last are all those of the file.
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

    def summary(self) -> str:
        """How the file was read, in a few lines."""
        rows = counted(len(self.y) + self.dropped_rows, "row")
        if self.y.dtype.kind == "f":
            holds = f"numbers from {self.y.min():g} to {self.y.max():g}"
        else:
            labels = [quoted(label) for label in np.unique(self.y).tolist()]
            holds = f"{counted(len(labels), 'label')}: {listed(labels, most=8)}"
        lines = [
            f"Read {f'{len(self.y):,} of ' * bool(self.dropped_rows)}{rows} from {self._source}",
            f"Target: {self.target} ({holds})",
            f"Inputs ({len(self.inputs):,}): {listed(self.inputs)}",
        ]
        return "\n".join([*lines, *self.notices])


def read_table(
    path: str | os.PathLike[str],
    *,
    target: str | int,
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
) -> Table:
    """Read a table from a text file, working out its layout or naming the flag that settles it.

    Args:
        path: the file.
        target: a column's name, in any letter case, or its number counted from 1.
        inputs: by default all the other columns, except row numbers and ids.
        task: "regression" or "classification": whether the target may hold words.
        mixed: keep text columns and rows with a gap, as `refnet fit` does. Otherwise only
            complete rows of numbers are read.
        categories: columns of a mixed table to keep as text, though they hold numbers.
        weights, groups: the columns, which are then no inputs, of each row's weight and group.
        delimiter, decimal, header, skip_rows, skip_footer, comment, missing, encoding: as the
            flags of those names. None leaves it to the file.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = (path := pathlib.Path(folder, "t.csv")).write_text("dose;site;y\\n0,5;a;3\\n?;b;5")
    ...     read_table(path, target="y", mixed=True).x
    {'dose': array([0.5, nan]), 'site': array(['a', 'b'], dtype='<U1')}
    """
    categories, chosen = as_words(categories), None if inputs is None else as_words(inputs)
    layout = (delimiter, decimal, header, skip_rows, skip_footer, comment, missing, encoding)
    settings = Options(*layout, mixed=mixed or bool(categories))
    if task is not None:
        choice(task, TASKS, "task")
    given = {"--target": target, "--weights": weights, "--groups": groups}
    names = {flag: str(name).strip() for flag, name in given.items() if name is not None}
    with naming_the_file(path):
        grid = Grid(path, settings, wanted=[*names.values(), *(chosen or ()), *categories])
        aside = {flag: grid.find(name, flag) for flag, name in names.items()}
        y, w, g = aside["--target"], aside.get("--weights"), aside.get("--groups")
        forced = grid.find_all(categories, "--categories")
        used, text, left_out = _input_columns(grid, aside, chosen, forced)

        values = {j: roles.read_categories(grid, j) for j in [*text, g] if j is not None}
        if roles.holds_labels(grid, y, task):
            values[y] = roles.read_labels(grid, y)
        numeric = [j for j in [*used, y, w] if j is not None and j not in values]
        numbers = read_numbers(grid, numeric)
        if settings.skip_footer is None:
            check_for_totals(numbers, grid.lines[-1])
        values |= zip(numeric, numbers.T, strict=True)

        if chosen is None:
            written = dict(zip(grid.names, grid.given_names, strict=True)) if grid.header else None
            nameless = "" if grid.given_names[0] else grid.names[0]
            left_out |= identifiers({grid.names[j]: values[j] for j in used}, written, nameless)
        used = [j for j in used if grid.names[j] not in left_out]
        reasons = [f"{name}: {left_out[name]}" for name in grid.names if name in left_out]
        if not used:
            why = listed(reasons) or ("--inputs names no column" if chosen == [] else "it has one")
            raise ValueError(f"no column is left as an input ({why}); see --inputs and --delimiter")

        gaps = {j: v == "" if v.dtype.kind != "f" else np.isnan(v) for j, v in values.items()}
        needed = {j: gaps[j] for j in ([y] if settings.mixed else [*used, y])}
        complete = ~np.any(list(needed.values()), axis=0)
        if not complete.any():
            raise ValueError(f"every row has a missing value: {_gap_list(grid, needed)}")
        for flag, j in aside.items():
            for row in np.flatnonzero(gaps[j] & complete)[:1]:
                raise ValueError(f"{grid.place(row, j)} has a gap, but {flag} needs every row")

    notices = [f"Left out {reason}" for reason in reasons]
    if dropped := int(np.sum(~complete)):
        lost = f"{counted(dropped, 'row')} with a missing value: {_gap_list(grid, needed)}"
        notices.append(f"Left out {lost}")
    notices += [*grid.notices(), *_lookalikes(grid.cells(y), values[y], task)]
    for j in [*text, y] if settings.mixed else []:
        notices += roles.doubts(grid, j, values[j]) if values[j].dtype.kind != "f" else ()
    x = {grid.names[j]: values[j][complete] for j in used}
    return Table(
        x if settings.mixed else np.column_stack(list(x.values())),
        values[y][complete], tuple(x), grid.names[y], tuple(grid.names), dropped, tuple(notices),
        f"{os.path.basename(path)} ({grid.layout()})", tuple(grid.names[j] for j in forced),
        *(None if j is None else values[j][complete] for j in (w, g)),
    )  # fmt: skip


def _input_columns(
    grid: Grid, aside: dict[str, int], chosen: list[str] | None, forced: list[int]
) -> tuple[list[int], list[int], dict[str, str]]:
    """The columns to read as inputs, those of them that are text, and why the others are not."""
    others = [j for j in range(len(grid.names)) if j not in aside.values()]
    columns = others if chosen is None else grid.find_all(chosen, "--inputs")
    for flag, j in aside.items():
        if j in [*columns, *forced] or list(aside.values()).count(j) > 1:
            raise ValueError(f"{quoted(grid.names[j])} is the {flag[2:]}, so has no other role")
    for j in sorted(set(forced) - set(columns)):
        raise ValueError(f"--categories names {quoted(grid.names[j])}, which --inputs does not")
    mixed = grid.options.mixed
    text = [j for j in columns if mixed and (j in forced or roles.holds_categories(grid, j))]
    judged = [j for j in columns if j not in text and chosen is None]
    left_out = {grid.names[j]: why for j in judged if (why := roles.why_not_numbers(grid, j))}
    return [j for j in columns if grid.names[j] not in left_out], text, left_out


def _gap_list(grid: Grid, gaps: dict[int, Array]) -> str:
    worst_first = sorted((j for j in gaps if gaps[j].any()), key=lambda j: -gaps[j].sum())
    places = [
        f"{gaps[j].sum():,} in {grid.names[j]} (first on line {grid.lines[gaps[j].argmax()]})"
        for j in worst_first
    ]
    return listed(places, most=5)


def _lookalikes(cells: list[str], y: Array, task: str | None) -> Iterator[str]:
    """Two labels that differ in letter case alone, or two spellings of one class's number."""
    is_text, spelling = y.dtype.kind != "f", dict[Any, str]()
    pairs = set(zip(cells, y.tolist(), strict=True)) if is_text or task == "classification" else ()
    for cell, label in sorted(pair for pair in pairs if pair[1] != ""):
        if (other := spelling.setdefault(folded(label) if is_text else label, cell)) != cell:
            count = "different labels" if is_text else "one label"
            yield f"Note that {quoted(other)} and {quoted(cell)} count as {count}"
            return

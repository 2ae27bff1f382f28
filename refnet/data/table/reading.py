"""`read_table`: inputs and a target from a file, and an account of how it was read."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from refnet._support.arrays import Array, choice
from refnet.data.table.cells import counted, folded, listed, quoted
from refnet.data.table.footer import check_for_totals
from refnet.data.table.grid import Grid, naming_the_file
from refnet.data.table.numbers import read_numbers
from refnet.data.table.options import TASKS, Options, as_words
from refnet.data.table.roles import holds_labels, identifiers, read_labels, why_not_numbers


@dataclass(frozen=True, eq=False)
class Table:
    """The complete rows of a file: `x` is (rows, inputs); `y` holds floats, or labels as strings.

    `inputs` and `target` name their columns, and `columns` all those of the file. `notices` say
    what was left out and why.
    """

    x: Array = field(repr=False)
    y: Array = field(repr=False)
    inputs: tuple[str, ...]
    target: str
    columns: tuple[str, ...]
    dropped_rows: int
    notices: tuple[str, ...]
    _source: str = field(repr=False)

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
    delimiter: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    skip_rows: int = 0,
    skip_footer: int | None = None,
    comment: str | None = None,
    missing: Iterable[str | float] | None = None,
    encoding: str = "utf-8",
) -> Table:
    """Read a table from a text file. Rows with a missing value are dropped and counted.

    `target` and `inputs` are names, in any letter case, or numbers counted from 1. By default the
    inputs are all other columns of numbers, except row numbers and ids.

    The rest is worked out from the file. Where that is not possible, a ValueError names the flag
    that settles it, and each flag is a keyword here:

        task         "regression" or "classification": whether the target may hold words
        delimiter    "comma", "semicolon", "tab", "space" or "bar", or the character
        decimal      "point" or "comma", or the character
        header       whether a row of names stands above the data
        skip_rows    lines to pass over at the top
        skip_footer  rows to leave out at the bottom
        comment      what starts a comment line, if not "#"; "" for nothing
        missing      further words or numbers that stand for a missing value
    """
    options = Options(
        delimiter, decimal, header, skip_rows, skip_footer, comment, missing, encoding
    )
    if task is not None:
        choice(task, TASKS, "task")
    target, chosen = str(target).strip(), None if inputs is None else as_words(inputs)
    with naming_the_file(path):
        grid = Grid(path, options, wanted=[target, *(chosen or ())])
        y_column = grid.find(target, "--target")
        x_columns, left_out = _input_columns(grid, y_column, chosen)

        has_labels = holds_labels(grid, y_column, task)
        values = read_numbers(grid, x_columns if has_labels else [*x_columns, y_column])
        if skip_footer is None:
            check_for_totals(values, grid.lines[-1])
        x = values[:, : len(x_columns)]
        y = read_labels(grid, y_column) if has_labels else values[:, -1]

        if chosen is None:
            left_out |= identifiers(grid, x_columns, x)
        kept = [place for place, column in enumerate(x_columns) if column not in left_out]
        if not kept:
            reasons = [f"{grid.names[j]}: {why}" for j, why in left_out.items()]
            raise ValueError(
                f"no column is left as an input ({listed(reasons) or 'there is only one'}); "
                "see --inputs and --delimiter"
            )

        gaps = {x_columns[place]: np.isnan(x[:, place]) for place in kept}
        gaps[y_column] = y == "" if has_labels else np.isnan(y)
        complete = ~np.any(list(gaps.values()), axis=0)
        if not complete.any():
            raise ValueError(f"every row has a missing value: {_gap_list(grid, gaps)}")

    y, dropped = y[complete], int(np.sum(~complete))
    notices = [f"Left out {grid.names[j]}: {why}" for j, why in sorted(left_out.items())]
    if dropped:
        notices.append(
            f"Left out {counted(dropped, 'row')} with a missing value: {_gap_list(grid, gaps)}"
        )
    notices += grid.notices()
    if has_labels:
        notices += _lookalike_labels(y)
    return Table(
        x[np.ix_(complete, kept)],
        y,
        inputs=tuple(grid.names[x_columns[place]] for place in kept),
        target=grid.names[y_column],
        columns=tuple(grid.names),
        dropped_rows=dropped,
        notices=tuple(notices),
        _source=f"{os.path.basename(path)} ({grid.layout()})",
    )


def _input_columns(
    grid: Grid, target: int, chosen: list[str] | None
) -> tuple[list[int], dict[int, str]]:
    """The columns to read as inputs, and for each of the others the reason why not."""
    if chosen is not None:
        columns = grid.find_all(chosen)
        if target in columns:
            raise ValueError(f"{quoted(grid.names[target])} is the target, so not one of --inputs")
        return columns, {}
    reasons = {j: why_not_numbers(grid, j) for j in range(len(grid.names)) if j != target}
    left_out = {j: why for j, why in reasons.items() if why}
    return [j for j in reasons if j not in left_out], left_out


def _gap_list(grid: Grid, gaps: dict[int, Array]) -> str:
    worst_first = sorted((j for j in gaps if gaps[j].any()), key=lambda j: -gaps[j].sum())
    places = [
        f"{gaps[j].sum():,} in {grid.names[j]} (first on line {grid.lines[gaps[j].argmax()]})"
        for j in worst_first
    ]
    return listed(places, most=5)


def _lookalike_labels(labels: Array) -> Iterator[str]:
    spelling: dict[str, str] = {}
    for label in np.unique(labels).tolist():
        if (other := spelling.setdefault(folded(label), label)) != label:
            yield f"Note that {quoted(other)} and {quoted(label)} count as different labels"
            return

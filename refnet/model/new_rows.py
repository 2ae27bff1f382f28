"""New rows, read as a model's training rows were."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from refnet._support.arrays import Array
from refnet._support.notices import notice
from refnet._support.wording import listed, quoted
from refnet.data.columns import kinds
from refnet.data.columns.cells import DATE, DAY, Cells, Conventions, Notation
from refnet.data.columns.numbers import is_currency
from refnet.model.columns import cells_of
from refnet.model.encoding import Encoding
from refnet.model.frames import find_inputs, input_cells
from refnet.model.rows import Dataset


def read_rows(
    x: Any, inputs: Sequence[str], fitted_on: Sequence[str], encoding: Encoding | None
) -> Dataset:
    """A caller's table for a model with these `inputs`, which was `fitted_on` these columns."""
    reader, columns = RowReader(inputs, encoding), find_inputs(x, inputs, fitted_on)
    arrays = input_cells(inputs, columns)
    cells = [
        cells_of(name, columns[j], arrays[j], as_levels=j in reader.encoding.categories)
        for j, name in enumerate(inputs)
    ]
    rows = reader.read(cells, kinds.table_conventions(cells, Conventions()))
    for text in reader.notices():
        notice(text)
    return rows


class RowReader:
    """Reads one table, perhaps a block at a time, and notes what training did not meet."""

    def __init__(self, inputs: Sequence[str], encoding: Encoding | None) -> None:
        self.inputs, self.encoding = tuple(inputs), encoding or Encoding({}, ())
        self._so_far: dict[int, Notation] = {}  # how the earlier blocks were written
        self._new_gaps: set[int] = set()
        self._new_levels: dict[int, str] = {}

    def read(self, columns: Sequence[Cells], conventions: Conventions) -> Dataset:
        """The rows of a column for each input. Their targets are not known."""
        values, levels = [], {}
        for j, cells in enumerate(columns):
            if category := self.encoding.categories.get(j):
                column = kinds.read_as_written(cells, conventions)
                levels[j] = column.levels or ()
                for k in np.flatnonzero(category.rows(levels[j]) == len(category.levels))[-1:]:
                    self._new_levels.setdefault(j, levels[j][k])
                values.append(column.values)
            else:
                values.append(self._quantities(j, cells, conventions))
        x = np.column_stack(values).astype(np.float64, copy=False)
        self._new_gaps |= set(np.flatnonzero(np.isnan(x).any(axis=0)).tolist())
        return Dataset(x, np.full(len(x), np.nan), self.inputs, "", None, levels)

    def notices(self) -> Iterator[str]:
        if gaps := [self.inputs[j] for j in sorted(self._new_gaps - set(self.encoding.flagged))]:
            yield f"gaps in {listed(gaps)}, where training met none, are filled with the mean"
        examples = [
            f"{quoted(level) if level else 'a gap'} in {self.inputs[j]}"
            for j, level in self._new_levels.items()
        ]
        if examples:
            yield (
                "levels that were rare or absent in training count as one other level, "
                f"such as {listed(examples)}"
            )

    def _quantities(self, j: int, cells: Cells, conventions: Conventions) -> Array:
        fitted = self.encoding.notations.get(j, Notation())
        before = self._so_far.get(j, fitted)
        is_time = isinstance(cells.declared, Notation) and cells.declared.unit in (DATE, DAY)
        cells = cells if is_time else replace(cells, declared=before)
        column = kinds.read_quantities(cells, conventions)
        now = column.notation
        if column.gaps.all():
            return column.values
        first = cells.place(int(column.gaps.argmin()))
        # For a model of plain numbers $5 is 5, but 5% might be 5 or 0.05.
        if now.unit not in ("", fitted.unit) and (
            fitted.unit or not (is_time or is_currency(now.unit))
        ):
            raise ValueError(
                f"{first}: the unit is {now.unit}, but the model was fitted to "
                f"{fitted.unit or 'plain numbers'}; write the column as it was then"
            )
        if j in self._so_far and now.order and before.order and now.order != before.order:
            raise ValueError(
                f"{first}: dates below are {now.order}, unlike those above; see --dates"
            )
        self._so_far[j] = Notation(
            fitted.unit,
            now.decimal or before.decimal,
            now.thousands if now.decimal else before.thousands,
            now.order or before.order,
        )
        return column.values

"""Notes and totals below the data."""

import re

import numpy as np

from refnet._support.arrays import Array
from refnet.data.columns.words import is_number
from refnet.data.table.header import Sample
from refnet.data.table.records import Record

# A footer longer than this is not looked for, and must be named with --skip-footer.
LONGEST_FOOTER = 20

_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average|median)\W*", re.IGNORECASE)


def split_footer(last_rows: list[Record], sample: Sample) -> tuple[list[Record], list[Record]]:
    """Divide the last rows of a file into data and footer."""
    filled = [row for row in map(Record.tidied, last_rows) if any(row.cells)]
    end = len(filled)
    if sample.options.skip_footer is not None:
        end = max(end - sample.options.skip_footer, 0)
    else:
        while end > 1 and _is_footer(filled[end - 1], filled[:end][-LONGEST_FOOTER:-1], sample):
            end -= 1
    footer = filled[end:]
    return [row for row in last_rows if not footer or row.line < footer[0].line], footer


def _is_footer(row: Record, before: list[Record], sample: Sample) -> bool:
    filled = [cell for cell in row.cells if cell]
    if _SUMMARY.fullmatch(filled[0]):
        column = row.cells.index(filled[0])
        if column in sample.numeric:
            return True
        if sample.options.every_row:  # an answer too many does no harm
            return not sample.fits(row)
        # In a column of text the word may be a label. Then it recurs, or the row is not alone.
        labels = [other.cells[column : column + 1] for other in [*sample.rows, *before]]
        return labels.count([filled[0]]) <= (row in sample.rows)
    if any(map(is_number, filled)):
        return False
    return not sample.fits(row) or (len(filled) == 1 < sample.width and bool(sample.words(row)))


def check_for_totals(values: Array, last_line: int) -> None:
    """Refuse a last row that is the sum of the others, though no word says so."""
    if len(values) < 5:
        return
    above, last = values[:-1], values[-1]
    with np.errstate(over="ignore", invalid="ignore"):
        is_sum = np.isclose(last, np.nansum(above, axis=0), rtol=1e-3, atol=0)
    is_sum &= np.abs(last) > np.abs(np.nan_to_num(above)).max(axis=0)
    if is_sum.sum() >= max(2, np.isfinite(last).sum() / 2):
        raise ValueError(
            f"line {last_line} holds the sums of the columns above it; "
            "leave it out with --skip-footer 1, or keep it with --skip-footer 0"
        )

"""Where the column names stand and where the data begins, judged from the top of a file."""

import re
from collections.abc import Iterable
from itertools import pairwise
from statistics import median

from refnet._support.wording import counted, quoted
from refnet.data.columns.words import is_number, is_word
from refnet.data.table.options import Options
from refnet.data.table.records import Record
from refnet.data.table.source import folded_name

_YEAR = re.compile(r"(19|20)\d\d")
_SAY_WHICH = "say which with --no-header or --header"


class Sample:
    """The first rows of a file, and which of their columns hold mostly numbers."""

    def __init__(self, records: list[Record], width: int, by_numbers: bool, options: Options):
        self.records, self.width, self.options = records, width, options
        self.rows = [row for row in records if any(row.cells) and not row.is_comment]
        full = [row.cells for row in self.rows if len(row.cells) == width]
        self.typical = [cells for cells in full if not by_numbers or any(map(is_number, cells))]
        self.numeric = [
            j
            for j, cells in enumerate(zip(*self.typical, strict=True))
            if sum(map(is_number, cells)) >= max(sum(is_word(c, options.gaps) for c in cells), 1)
        ]
        self.ends_empty = not all(cells[-1] for cells in self.typical)

    def words(self, row: Record) -> list[int]:
        """The numeric columns in which this row has a word."""
        gaps = self.options.gaps
        return [j for j in self.numeric if j < len(row.cells) and is_word(row.cells[j], gaps)]

    def numbers(self, row: Record) -> list[int]:
        """The numeric columns in which this row has a number."""
        return [j for j in self.numeric if j < len(row.cells) and is_number(row.cells[j])]

    def fits(self, row: Record) -> bool:
        """Whether the row has a cell for each column, give or take separators at its end."""
        if len(row.cells) >= self.width:
            return not any(row.cells[self.width :])
        return not any(any(cells[len(row.cells) :]) for cells in self.typical)

    def first_full_row(self) -> Record:
        """The first row that is plainly data; failing that, the first that has a number."""
        rows = [row for row in self.rows if self.fits(row) and any(map(is_number, row.cells))]
        if not rows:
            raise ValueError("it has no rows of numbers")
        full = (
            r for r in rows if 2 * len(self.numbers(r)) > len(self.numeric) and not self.words(r)
        )
        return next(full, rows[0])


def find_top_of_text(sample: Sample, wanted: Iterable[str]) -> tuple[Record | None, int]:
    """As `find_top`, with no numbers to go by. Names, unlike levels, do not recur below."""
    rows = [_lined_up(row, sample) for row in sample.rows]
    rows = [row for row in rows if sample.fits(row) and not _is_title(sample, row)] or rows
    names = {folded_name(name) for name in wanted if is_word(name)}
    named = next((row for row in rows[:10] if names & set(map(folded_name, row.cells))), None)
    top, is_header = named or rows[0], sample.options.header
    below = [row.cells for row in rows if row.line > top.line]
    recurs = any(a == b != "" for cells in below for a, b in zip(top.cells, cells, strict=False))
    if is_header is None and not (named or recurs or len(below) >= 10):
        raise ValueError(f"line {top.line} could be data or the column names; {_SAY_WHICH}")
    is_header = bool(named or not recurs) if is_header is None else is_header
    return (top, top.line + 1) if is_header else (None, rows[0].line)


def find_top(sample: Sample, wanted: Iterable[str]) -> tuple[Record | None, int]:
    """The header, if any, and the first line of data. `wanted` are names that point to it."""
    first = sample.first_full_row()
    above = [row for row in sample.rows if row.line < first.line]
    header = None
    if sample.options.header is not False:
        header = _row_with_names(sample, above, first, wanted) or _row_of_words(sample, above)
    if header is None and sample.options.header:
        header = next((r for r in above if sample.fits(r) and not _is_title(sample, r)), first)
    if header is None:
        return None, _start_without_header(sample, above, first)

    below = next((row for row in sample.rows if row.line > header.line), None)
    return header, (below if below and _is_units(sample, below) else header).line + 1


def _row_with_names(
    sample: Sample, above: list[Record], first: Record, wanted: Iterable[str]
) -> Record | None:
    """The row with most of the wanted names. NumPy writes it as a comment just above the data."""
    names = {folded_name(name) for name in wanted if is_word(name)}
    # A word that also stands in the rows below is a label, not a name.
    below = {cell for row in sample.rows if row.line > first.line for cell in row.cells}
    labels = set(map(folded_name, below)) if names & set(map(folded_name, first.cells)) else set()
    lines = range(above[-1].line if above else 0, first.line)
    comments = [row for row in sample.records if row.is_comment and row.line in lines]
    candidates = [*above, *(_uncommented(row, sample) for row in comments), first]
    found = {
        row.line: (names - labels if row is first else names) & set(map(folded_name, row.cells))
        for row in candidates
    }
    named = [_lined_up(row, sample) for row in candidates if found[row.line]]
    if fitting := list(filter(sample.fits, named)):
        best = max(fitting, key=lambda row: (len(found[row.line]), *_merit(row), row.line))
        return best if _only_table_between(sample, best, first) else None
    return None


def _row_of_words(sample: Sample, above: list[Record]) -> Record | None:
    """The last row of words above the data, or the one before if the last gives the units."""
    rows = [_lined_up(row, sample) for row in above]
    wordy = [row for row in rows if len(sample.words(row)) > len(sample.numbers(row))]
    while rows and sample.fits(rows[-1]) and rows[-1] not in wordy:
        rows.pop()
    if not rows or not sample.fits(rows[-1]) or _is_title(sample, rows[-1]):
        return None
    return max((row for row in rows[-2:] if sample.fits(row) and row in wordy), key=_merit)


def _merit(row: Record) -> tuple[bool, int]:
    """Names are all different, unlike units and group titles, and seldom in brackets."""
    return not row.is_comment, len({cell for cell in row.cells if cell and cell[0] not in "(["})


def _is_title(sample: Sample, row: Record) -> bool:
    """One cell of text, perhaps padded with separators by a spreadsheet."""
    return not any(row.cells[1:]) and sample.width > 1 and is_word(row.cells[0])


def _is_units(sample: Sample, row: Record) -> bool:
    """Such as "s, m/s", "kg, -" or "(mm)". One bare word is more likely a mistake in the data."""
    words = [row.cells[j] for j in sample.words(row)]
    if not words or not sample.fits(row) or sample.numbers(row):
        return False
    return len(words) > 1 or "-" in row.cells or words[0][0] in "(["


def _only_table_between(sample: Sample, header: Record, first: Record) -> bool:
    """False for a line of prose that happens to hold a name and as many words as a row."""
    between = [row for row in sample.rows if header.line < row.line < first.line]
    return all(sample.fits(row) or not sample.words(row) for row in between)


def _uncommented(row: Record, sample: Sample) -> Record:
    first, *rest = row.cells
    bare = first.removeprefix(sample.options.comment_mark).strip()
    # A mark on its own is the name of a column of row numbers, if it is needed as one.
    cells = [bare or first, *rest] if bare or len(row.cells) == sample.width else rest
    return row._replace(cells=cells)


def _lined_up(row: Record, sample: Sample) -> Record:
    """A possible header, mended if it is one cell off in a known way."""
    if len(row.cells) == sample.width + 1 and row.cells[0].endswith(":"):  # "Data:  y  x"
        return row._replace(cells=row.cells[1:])
    # R's write.table puts a row's number first, and gives that column no header cell.
    numbers = [cells[0] for cells in sample.typical]
    counts = numbers == [str(i + 1) for i in range(len(numbers))] and len(numbers) > 2
    if counts and len(row.cells) == sample.width - 1 > 1 and not sample.fits(row):
        return row._replace(cells=["", *row.cells])
    return row


def _start_without_header(sample: Sample, above: list[Record], first: Record) -> int:
    """The first line of data in a file that seems to have no header, unless that is in doubt."""
    while above and sample.fits(above[-1]) and not _is_title(sample, above[-1]):
        *above, first = above
    if above and sum(map(bool, above[-1].cells)) > 1:
        stray = above[-1]
        raise ValueError(
            f"line {stray.line} has {counted(len(stray.cells), 'cell')}, but the rows below it "
            f"have {sample.width}. If it is their header, give every line as many cells, even "
            f"empty ones. If it is not, pass over it with --skip-rows {stray.line}"
        )
    if sample.options.header is None and (doubt := _looks_like_names(sample, first)):
        raise ValueError(f"line {first.line} could be data or the names ({doubt}); {_SAY_WHICH}")
    return first.line


def _looks_like_names(sample: Sample, row: Record) -> str | None:
    """Why a first row that is mostly numbers might be a header all the same, if it might."""
    rest = [cells for cells in sample.typical if cells is not row.cells]
    if words := sample.words(row):
        return f"column {words[0] + 1} has {quoted(row.cells[words[0]])} above numbers"
    for j in sorted(set(range(min(sample.width, len(row.cells)))) - set(sample.numeric)):
        labels = {cells[j] for cells in rest}
        if is_word(row.cells[j]) and row.cells[j] not in labels and 5 * len(labels) <= len(rest):
            return f"{quoted(row.cells[j])} in column {j + 1} is not among the labels below it"

    columns = sample.numbers(row)
    if len(columns) < 2 or not rest:
        return None
    numbers, below = [row.cells[j] for j in columns], [c[j] for c in rest for j in columns]
    # Among a few columns of whole numbers, a full row that counts upward is no rarity.
    is_common = len(columns) < 4 and all(row.cells) and all(map(str.isdecimal, below))
    if _counts_up(numbers) and not is_common:
        return "its cells count upward"
    if all(map(_YEAR.fullmatch, numbers)) and not any(map(_YEAR.fullmatch, below[: len(columns)])):
        return "its numbers look like years"
    if len(rest) >= 10 and all(_is_far(row.cells[j], [c[j] for c in rest]) for j in columns):
        return "each of its numbers is far from those below it"
    return None


def _counts_up(cells: list[str]) -> bool:
    """0, 1, 2 as pandas names its columns, or wavelengths such as 400, 410, 420."""
    if len(cells) < 3 or not all(cell.isdecimal() and len(cell) < 10 for cell in cells):
        return cells == ["0", "1"]
    steps = {int(b) - int(a) for a, b in pairwise(cells)}
    return len(steps) == 1 and min(steps) > 0


def _is_far(cell: str, others: list[str]) -> bool:
    try:
        value = float(cell)
        values = [float(other) for other in others if is_number(other)]
    except ValueError:  # decimal commas
        return False
    return bool(values) and abs(value - median(values)) > 3 * (max(values) - min(values))

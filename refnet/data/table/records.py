"""From lines to rows of cells. Quoting is the `csv` module's job."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat
from typing import NamedTuple

from refnet.data.columns.words import SPREADSHEET_ERRORS, tidied
from refnet.data.table.lines import LONGEST_LINE, Line

_RULER = re.compile(r"```\w*|(?=[-=+|:,;\s]+$).*(?:---|===).*")


class Record(NamedTuple):
    """A row of cells, of which a blank line has none, and the line on which it starts.

    If a quoted cell runs over several lines, they are in `spanned` as they were written.
    """

    line: int
    cells: list[str]
    is_comment: bool = False
    spanned: Sequence[str] = ()

    def tidied(self) -> "Record":
        return self._replace(cells=[tidied(cell) for cell in self.cells])


class Dialect(NamedTuple):
    """What separates cells, what quotes them, and what starts a comment; "" for nothing."""

    delimiter: str
    quote: str
    comment: str


class UnclosedQuote(ValueError):
    def __init__(self, line: int, cause: Exception) -> None:
        super().__init__(
            f"line {line} has a quoted cell that does not end ({cause}); close the quote, read "
            f"quotes as text with --quote none, or pass over a title with --skip-rows {line}"
        )
        self.line = line


def is_comment(line: str, mark: str) -> bool:
    """Whether a line is a comment, or decoration such as a row of dashes."""
    line = line.strip()
    if mark and line.startswith(mark):
        return not line.startswith(SPREADSHEET_ERRORS)
    return _RULER.fullmatch(line) is not None


def read_records(lines: Iterator[Line], dialect: Dialect) -> Iterator[Record]:
    """Split each line into cells, which keep their padding, and mark the comments."""
    delimiter, quote, mark = dialect
    separator = None if delimiter == " " else delimiter
    for number, line in lines:
        comment = is_comment(line, mark)
        if not quote or quote not in line:
            is_blank = delimiter not in line and not line.strip()
            yield Record(number, [] if is_blank else line.split(separator), comment)
            continue
        try:
            cells, spanned = parse([line], dialect), list[str]()
            if cells[-1].endswith("\n") and quote == "'":  # an apostrophe, as in '90s
                cells = line.split(separator)
            elif cells[-1].endswith("\n") and not comment:
                # Strictly, or a stray quote would swallow the following rows unnoticed.
                following = chain([line], (more for _, more in lines))
                cells = parse(_noting(following, spanned), dialect, strict=True)
        except csv.Error as error:
            raise UnclosedQuote(number, error) from None
        record = Record(number, cells, comment, spanned)
        yield record.tidied() if spanned else record


def cells_in_rows(lines: Sequence[str], dialect: Dialect, width: int) -> list[str] | None:
    """The cells of all the lines in one list, if each line is a whole row of `width` cells."""
    delimiter, text = dialect.delimiter, dialect.delimiter.join(lines)
    if delimiter != " " and not (dialect.quote and dialect.quote in text):
        is_regular = set(map(str.count, lines, repeat(delimiter))) == {width - 1}
        return text.split(delimiter) if is_regular else None
    try:
        rows = list(_csv_rows(lines, dialect))
    except csv.Error:
        return None
    is_regular = len(rows) == len(lines) and set(map(len, rows)) == {width}
    return list(chain.from_iterable(rows)) if is_regular and "\n" not in rows[-1][-1] else None


def parse(lines: Iterable[str], dialect: Dialect, strict: bool = False) -> list[str]:
    """The cells of the first row in `lines`."""
    return next(_csv_rows(lines, dialect, strict))


def _csv_rows(lines: Iterable[str], dialect: Dialect, strict: bool = False) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))  # its default is 131,072
    if dialect.delimiter == " ":
        lines = map(tidied, lines)
    if dialect.quote == "'":  # Weka and SQL dumps write \' for the '' of the csv module
        lines = (line.replace("\\'", "''") for line in lines)
    return csv.reader(
        map("{}\n".format, lines),
        delimiter=dialect.delimiter,
        quotechar=dialect.quote or None,
        quoting=csv.QUOTE_MINIMAL if dialect.quote else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=strict,
    )


def _noting(lines: Iterable[str], seen: list[str]) -> Iterator[str]:
    for line in lines:
        seen.append(line)
        yield line

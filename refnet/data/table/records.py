"""From lines to rows of cells. Quoting is the `csv` module's job."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from refnet.data.columns.words import SPREADSHEET_ERRORS, tidied
from refnet.data.table.lines import Line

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
    return ("---" in line or "===" in line or "```" in line) and bool(_RULER.fullmatch(line))


def read_records(lines: Iterator[Line], dialect: Dialect) -> Iterator[Record]:
    """Split each line into cells, which keep their padding, and mark the comments."""
    delimiter, quote, mark = dialect
    separator = None if delimiter == " " else delimiter
    for number, line in lines:
        comment = is_comment(line, mark)
        if not quote or quote not in line:  # as csv would split it, but faster
            is_blank = delimiter not in line and not line.strip()
            yield Record(number, [] if is_blank else line.split(separator), comment)
            continue
        try:
            cells, spanned = parse([line], dialect), []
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


def parse(lines: Iterable[str], dialect: Dialect, strict: bool = False) -> list[str]:
    """The cells of the first row in `lines`."""
    if dialect.delimiter == " ":
        lines = map(tidied, lines)
    if dialect.quote == "'":  # Weka and SQL dumps write \' for the '' of the csv module
        lines = (line.replace("\\'", "''") for line in lines)
    reader = csv.reader(
        (line + "\n" for line in lines),
        delimiter=dialect.delimiter,
        quotechar=dialect.quote,
        skipinitialspace=True,
        strict=strict,
    )
    return next(reader)


def _noting(lines: Iterable[str], seen: list[str]) -> Iterator[str]:
    for line in lines:
        seen.append(line)
        yield line

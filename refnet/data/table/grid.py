"""The cells of a file as named columns of text."""

import os
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import takewhile

from refnet._support.wording import counted, listed, quoted
from refnet.data.table.cells import folded, is_number
from refnet.data.table.delimiter import find_delimiter
from refnet.data.table.footer import LONGEST_FOOTER, split_footer
from refnet.data.table.header import Sample, find_top, find_top_of_text
from refnet.data.table.options import DELIMITERS, Options
from refnet.data.table.records import Record, is_comment, numbered_lines, read_records, read_text

# The layout is judged from the top of the file: so many lines, or fewer if they are long.
SAMPLE_LINES = 1000
SAMPLE_CHARACTERS = 200_000
BATCH_CELLS = 10_000


@contextmanager
def naming_the_file(path: str | os.PathLike[str]) -> Iterator[None]:
    """Put the path in front of the message of any ValueError."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def unnamed(column: int) -> str:
    """The name of a column that has none. People count from 1."""
    return f"column {column + 1}"


class Grid:
    """A table without its title, header, comments and footer.

    A column is kept as long strings with one cell a line. That takes about as much memory as
    the file, where a Python string for each cell would take ten times as much.
    """

    def __init__(self, path: str | os.PathLike[str], options: Options, wanted: list[str]) -> None:
        self.options = options
        text = read_text(path, options.encoding)
        top_lines = _top_lines(text, options)
        self.delimiter, width, by_numbers = find_delimiter([line for _, line in top_lines], options)

        def records() -> Iterator[Record]:
            return read_records(numbered_lines(text, options.skip_rows), self.delimiter, options)

        top = list(takewhile(lambda row: row.line <= top_lines[-1][0], records()))
        self._sample = Sample(top, width, by_numbers, options)
        find = find_top if by_numbers else find_top_of_text
        self.header, data_line = find(self._sample, wanted)
        self.given_names = [*(self.header.cells if self.header else ()), *[""] * width][:width]
        self.names = _distinct(self.given_names)

        self.lines = array("q")  # of the rows
        self.empty_lines: list[int] = []  # rows of bare separators, which a prediction must keep
        self._skipped: dict[str, list[int]] = defaultdict(list)  # lines, by the reason
        self._blocks: list[list[str]] = [[] for _ in range(width)]
        self._fill(self._rows(records(), data_line))
        if not self.lines:
            raise ValueError("it has no rows of data")
        while not self.given_names[-1] and not self.text(-1).strip():  # trailing separators
            del self.names[-1], self.given_names[-1], self._blocks[-1]

    def text(self, column: int) -> str:
        """A column's cells, one a line."""
        return "\n".join(self._blocks[column])

    def cells(self, column: int) -> list[str]:
        return self.text(column).split("\n")

    def gaps_among_numbers(self) -> frozenset[str]:
        """How the top of the file spells a gap in its columns of numbers."""
        rows = [row.cells for row in self._sample.rows if row.line >= self.lines[0]]
        cells = {cell for row in rows for j in self._sample.numeric for cell in row[j : j + 1]}
        return self.options.gaps & cells

    def place(self, row: int, column: int) -> str:
        """Where a cell is, for a message."""
        name = self.given_names[column]
        return f"line {self.lines[row]}, {unnamed(column)}" + (f" ({name})" if name else "")

    def layout(self) -> str:
        separator = next(name for name, mark in DELIMITERS.items() if mark == self.delimiter)
        header = f"names on line {self.header.line}" if self.header else "no header"
        return f"separated by {separator}s, {header}"

    def notices(self) -> list[str]:
        """A sentence for each kind of line that was passed over."""
        return [
            f"Left out line{'s' * (len(lines) > 1)} {listed([*map(str, lines)], most=5)}: {reason}"
            for reason, lines in self._skipped.items()
        ]

    def named(self, name: str) -> int | None:
        """The column with this name, in another letter case if none has it exactly."""
        name = " ".join(name.split())
        if name in self.names:
            return self.names.index(name)
        found = [j for j, given in enumerate(self.given_names) if folded(given) == folded(name)]
        if len(found) > 1 and self.header:
            raise ValueError(
                f"line {self.header.line} has the name {quoted(name)} in columns "
                f"{listed([str(j + 1) for j in found])}; choose one by number (--target, --inputs)"
            )
        return found[0] if found and name else None

    def find(self, name: str, flag: str) -> int:
        """The column with this name or number; -1 is the last."""
        if (column := self.named(name)) is not None:
            return column
        width = len(self.names)
        if re.fullmatch(r"-?\d+", name) and 1 <= abs(int(name)) <= width:
            return int(name) - 1 if int(name) > 0 else width + int(name)
        known = f"among {listed(self.names)}" if self.header else "(see --header, --delimiter)"
        raise ValueError(
            f"there is no column {quoted(name)} {known}; the file was read as {self.layout()}, "
            f"and {flag} takes a name or a number from 1 to {width}"
        )

    def find_all(self, names: Iterable[str], flag: str) -> list[int]:
        """The columns that a flag chooses: names, numbers, and ranges such as 2-10."""
        columns: list[int] = []
        for name in names:
            if self.named(name) is None and (ends := re.fullmatch(r"(\d+)-(\d+)", name)):
                first, last = sorted(self.find(end, flag) for end in ends.groups())
                columns += range(first, last + 1)
            else:
                columns.append(self.find(name, flag))
        for column, count in Counter(columns).items():
            if count > 1:
                raise ValueError(f"{flag} names {quoted(self.names[column])} twice")
        return columns

    def _rows(self, records: Iterator[Record], data_line: int) -> Iterator[Record]:
        """The rows of data and of the footer. All else is noted and passed over."""
        header_line, names = (self.header.line, self.header.cells) if self.header else (0, None)
        for row in records:
            if row.line == header_line:
                continue
            if row.is_comment:
                if row.line > header_line:
                    self._check_comment(row)
                self._skipped["comment"].append(row.line)
            elif not any(row.cells):
                if row.line >= data_line and (len(row.cells) > 1 or self._sample.width == 1):
                    self.empty_lines.append(row.line)
            elif row.line < data_line:
                self._skipped["units" if 0 < header_line < row.line else "title"].append(row.line)
            elif row.cells == names and not all(map(is_number, row.cells)):
                self._skipped["repeated header"].append(row.line)
            else:
                yield row

    def _fill(self, rows: Iterator[Record]) -> None:
        held_back = self.options.skip_footer or LONGEST_FOOTER
        batch_rows = held_back + BATCH_CELLS // self._sample.width + 1
        batch: list[Record] = []
        for row in rows:
            batch.append(row)
            if len(batch) == batch_rows:
                self._append(batch[:-held_back])
                del batch[:-held_back]
        data, footer = split_footer(batch, self._sample)
        self._append(data)
        for row in footer:
            self._skipped["footer"].append(row.line)

    def _append(self, rows: list[Record]) -> None:
        sample, width = self._sample, self._sample.width
        for row in (row for row in rows if len(row.cells) != width):
            # A spare separator is harmless, unless the row could have slid over an empty cell.
            if not sample.fits(row) or (len(row.cells) > width and sample.ends_empty):
                raise ValueError(
                    f"line {row.line} has {counted(len(row.cells), 'cell')}, but the table has "
                    f"{counted(width, 'column')} ({self.layout()}); correct the line, "
                    "or see --delimiter, --skip-rows and --skip-footer"
                )
            row.cells[:] = [*row.cells, *[""] * width][:width]
        self.lines.extend(row.line for row in rows)
        columns = zip(*(row.cells for row in rows), strict=True)
        for blocks, cells in zip(self._blocks, columns, strict=False):
            blocks.append("\n".join(cells))

    def _check_comment(self, row: Record) -> None:
        """Refuse "#12,5.1,3.5" in a table whose first column is text."""
        sample, is_glued = self._sample, re.match(r"#\S", row.cells[0])
        is_row = sample.fits(row) and (sample.numbers(row) or not sample.numeric)
        if self.options.comment is None and is_glued and is_row and 0 not in sample.numeric:
            raise ValueError(
                f"line {row.line}, column 1: {quoted(row.cells[0])} could start a comment or a "
                "row; say which with --comment '#' or --comment ''"
            )


def _top_lines(text: str, options: Options) -> list[tuple[int, str]]:
    """The first lines that are neither blank nor comments."""
    top: list[tuple[int, str]] = []
    characters = 0
    for number, line in numbered_lines(text, options.skip_rows):
        if line.strip() and not is_comment(line, options.comment_mark):
            top.append((number, line))
            characters += len(line)
        if len(top) == SAMPLE_LINES or (characters > SAMPLE_CHARACTERS and len(top) >= 30):
            break
    if not top and text.strip():
        raise ValueError("every line is a comment or is skipped; see --comment and --skip-rows")
    if not top:
        raise ValueError("it is empty")
    return top


def _distinct(names: list[str]) -> list[str]:
    uses = Counter(names)
    return [
        unnamed(j) if not name else name if uses[name] == 1 else f"{name} ({unnamed(j)})"
        for j, name in enumerate(names)
    ]

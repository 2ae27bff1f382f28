"""CSV and its relatives: the rows of data, without title, header, comments and footer."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, repeat

from refnet._support.wording import counted, quoted
from refnet.data.columns.words import column_text, is_word, tidied
from refnet.data.table.dialect import Fit, find_dialect
from refnet.data.table.footer import LONGEST_FOOTER, split_footer
from refnet.data.table.header import Sample, find_top, find_top_of_text
from refnet.data.table.lines import Line
from refnet.data.table.options import DELIMITERS, Options
from refnet.data.table.records import Dialect, Record, cells_in_rows, is_comment, read_records
from refnet.data.table.source import Block, Source, folded_name

# The layout is judged from the top of the file: so many lines, or fewer if they are long.
SAMPLE_LINES = 1000
SAMPLE_CHARACTERS = 200_000


class Delimited(Source):
    """The table in `lines`. `wanted` are names that point to its header."""

    def __init__(self, lines: Iterator[Line], options: Options, wanted: list[str]) -> None:
        self.options = options
        top_lines, filled = _top(islice(lines, options.skip_rows, None), options)
        fit = _fit_by_names(filled, options, wanted) or find_dialect(filled, options)
        self.dialect, self._lines = fit.dialect, lines
        self._top = [row.tidied() for row in self._records(top_lines)]
        self._sample = Sample(self._top, fit.width, fit.by_numbers, options)
        self._blanks: list[Record] = []  # in a single column they are gaps, unless they end it
        find = find_top if fit.by_numbers else find_top_of_text
        self._header, self._data_line = find(self._sample, wanted)
        names = [*(self._header.cells if self._header else ()), *[""] * fit.width][: fit.width]
        # Semicolons are what spreadsheets use where the decimal mark is a comma.
        usual = "" if fit.dialect.delimiter == ";" else "."
        conventions = replace(options.conventions, usual_decimal=usual)
        super().__init__(names, self._header.line if self._header else 0, conventions)

    def layout(self) -> str:
        separator = next(n for n, mark in DELIMITERS.items() if mark == self.dialect.delimiter)
        header = f"names on line {self.header_line}" if self.header_line else "no header"
        return f"separated by {separator}s, {header}"

    def blocks(self) -> Iterator[Block]:
        """The last rows so far are always held back, as they may turn out to be the footer."""
        held_back = LONGEST_FOOTER + (self.options.skip_footer or 0)
        rows = list(self._rows(self._top))
        while lines := list(islice(self._lines, self.block_rows)):
            if cells := self._regular_cells([text for _, text in lines]):
                numbers = [*(row.line for row in rows), *range(lines[0][0], lines[-1][0] + 1)]
                cells[:0] = chain.from_iterable(self._padded(rows))
                kept, width = max(len(numbers) - held_back, 0), self._sample.width
                rows = [
                    Record(numbers[i], cells[i * width : (i + 1) * width])
                    for i in range(kept, len(numbers))
                ]
                if kept:
                    columns = (cells[j : kept * width : width] for j in range(width))
                    yield Block(numbers[:kept], list(map(column_text, columns)))
            else:
                rows += self._rows(self._records(lines))
                if len(rows) > held_back:
                    yield self._block(rows[:-held_back])
                    del rows[:-held_back]
        data, footer = split_footer(rows, self._sample)
        for row in footer:
            self._skipped["footer"].append(row.line)
        if data:
            yield self._block(data)

    def _regular_cells(self, lines: Sequence[str]) -> list[str] | None:
        """The cells of all the lines at once, row after row, if each is plainly a row of data."""
        width, mark = self._sample.width, self.dialect.comment
        has_empty = not all(map(str.strip, lines, repeat("\"' \t,;|-=+:")))  # or a row of dashes
        has_comment = mark and mark in "".join(lines) and any(is_comment(t, mark) for t in lines)
        if width == 1 or has_empty or has_comment:
            return None
        cells = cells_in_rows(lines, self.dialect, width)
        if cells and self._header and self._header.cells[0] in map(str.strip, cells[::width]):
            return None
        return cells

    def _records(self, lines: list[Line]) -> Iterator[Record]:
        """The records that start on these lines. A quoted cell may take further ones."""
        for row in read_records(chain(lines, self._lines), self.dialect):
            yield row
            if row.line + max(len(row.spanned), 1) > lines[-1][0]:
                return

    def _rows(self, records: Iterable[Record]) -> Iterator[Record]:
        """The rows of data and of the footer. All else is noted and passed over."""
        width, header_line, data_line = self._sample.width, self.header_line, self._data_line
        names, blanks = self._header.cells if self._header else [None], self._blanks
        for row in records:
            line, cells, comment, spanned = row
            if spanned:
                self._check_quotes(row)
            if line == header_line:
                continue
            if comment:
                if line > header_line:
                    self._check_comment(row.tidied())
                self._skipped["comment"].append(line)
            elif not cells:
                if self.options.every_row and width == 1 and line >= data_line:
                    blanks.append(Record(line, [""]))
            elif not (first := cells[0].strip()) and not "".join(cells).strip():
                if self.options.every_row and (line >= data_line or not header_line):
                    yield from blanks
                    blanks.clear()
                    yield Record(line, [""] * width)
            elif line < data_line:
                self._skipped["units" if 0 < header_line < line else "title"].append(line)
            elif first == names[0] and self._is_header(row):
                self._skipped["repeated header"].append(line)
            else:
                yield from blanks
                blanks.clear()
                yield row

    def _is_header(self, row: Record) -> bool:
        cells = row.tidied().cells
        if self.options.every_row and len(cells) == 1:  # a level may be spelt as its column is
            return False
        return bool(self._header and cells == self._header.cells and any(map(is_word, cells)))

    def _block(self, rows: list[Record]) -> Block:
        return Block.of([row.line for row in rows], self._padded(rows))

    def _padded(self, rows: list[Record]) -> list[list[str]]:
        """The cells of the rows, one for each column."""
        sample, width = self._sample, self._sample.width
        for row in [row for row in rows if len(row.cells) != width]:
            # A spare separator is harmless, unless the row could have slid over an empty cell.
            if not sample.fits(row.tidied()) or (len(row.cells) > width and sample.ends_empty):
                raise ValueError(
                    f"line {row.line} has {counted(len(row.cells), 'cell')}, but the table has "
                    f"{counted(width, 'column')} ({self.layout()}); correct the line, "
                    "or see --delimiter, --skip-rows and --skip-footer"
                )
            row.cells[:] = [*row.cells, *[""] * width][:width]
        return [row.cells for row in rows]

    def _check_comment(self, row: Record) -> None:
        """Refuse "#12,5.1,3.5" in a table whose first column is text."""
        sample, is_glued = self._sample, re.match(r"#\S", row.cells[0])
        is_row = sample.fits(row) and (sample.numbers(row) or not sample.numeric)
        if self.options.comment is None and is_glued and is_row and 0 not in sample.numeric:
            raise ValueError(
                f"line {row.line}, column 1: {quoted(row.cells[0])} could start a comment or a "
                "row; say which with --comment '#' or --comment ''"
            )

    def _check_quotes(self, row: Record) -> None:
        """Refuse a quoted cell whose lines, with quotes taken for text, are rows of the table."""
        sample, lines = self._sample, enumerate(row.spanned, row.line)
        apart = [r.tidied() for r in read_records(lines, self.dialect._replace(quote=""))]
        are_rows = [
            len(r.cells) == sample.width > 1 and not sample.words(r) for r in apart if any(r.cells)
        ]
        if self.options.quote is None and sum(are_rows) >= max(0.75 * len(are_rows), 2):
            raise ValueError(
                f"a quote on line {row.line} and one on line {apart[-1].line} would make one cell "
                "of what look like rows; read quotes as text with --quote none, or keep that cell "
                "with --quote double"
            )


def _top(lines: Iterator[Line], options: Options) -> tuple[list[Line], list[Line]]:
    """The first lines, and those of them that are neither blank nor comments."""
    top, filled, characters, quotes = [], [], 0, 0
    for line in lines:
        top.append(line)
        if line[1].strip() and not is_comment(line[1], options.comment_mark):
            filled.append(line)
            characters += len(line[1])
            quotes += line[1].count('"')
        room = 5 if quotes % 2 else 1  # to reach the end of a quoted cell
        if len(filled) >= room * SAMPLE_LINES or (
            characters > room * SAMPLE_CHARACTERS and len(filled) >= 30
        ):
            break
    if not filled and (options.skip_rows or any(line.strip() for _, line in top)):
        raise ValueError("every line is a comment or is skipped; see --comment and --skip-rows")
    if not filled:
        raise ValueError("it is empty")
    return top, filled


def _fit_by_names(lines: list[Line], options: Options, wanted: list[str]) -> Fit | None:
    """New rows may be too few to judge by, but a line of the model's names shows the delimiter."""
    if options.delimiter or not options.every_row:
        return None
    for delimiter in "\t;,":
        names = [folded_name(tidied(name).strip('"')) for name in lines[0][1].split(delimiter)]
        if set(map(folded_name, wanted)) <= set(names):
            if len(names) > 1:
                return find_dialect(lines, replace(options, delimiter=delimiter))
            quote = '"' if options.quote is None else options.quote
            return Fit(len(lines), Dialect(delimiter, quote, options.comment_mark), 1, False)
    return None

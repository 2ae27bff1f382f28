"""From a file's bytes to numbered lines, and from those to rows of cells."""

import csv
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from refnet.data.table.cells import SPREADSHEET_ERRORS
from refnet.data.table.options import Options

MAX_BYTES = 500_000_000

_LINE = re.compile(r"(?!\Z)([^\r\n]*)(?:\r\n?|\n)?")
_RULER = re.compile(r"```\w*|(?=[-=+|:,;\s]+$).*(?:---|===).*")

Line = tuple[int, str]


class Record(NamedTuple):
    """A row of cells and the line on which it starts."""

    line: int
    cells: list[str]
    is_comment: bool = False


def read_text(path: str | os.PathLike[str], encoding: str) -> str:
    """The whole text of a file that is within the size limit."""
    with Path(path).expanduser().open("rb") as file:
        size = os.fstat(file.fileno()).st_size  # 0 for a pipe, which must be read to be measured
        if size > MAX_BYTES or len(data := file.read(size or MAX_BYTES + 1)) > MAX_BYTES:
            raise ValueError(f"it is over the limit of {MAX_BYTES // 10**6} MB; use fewer rows")
    advice = "name its encoding with --encoding (cp1252, utf-16, …); save a spreadsheet as CSV"
    try:
        text = data.decode(encoding)
    except LookupError:
        raise ValueError(f"unknown --encoding {encoding!r}") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line} is not {encoding} text; {advice}") from None
    if "\0" in text:
        raise ValueError(f"it holds zero bytes, so it is not {encoding} text; {advice}")
    text = unicodedata.normalize("NFC", text.removeprefix("\ufeff"))  # one spelling for each é
    return _from_arff(text) if re.match(r"(?i)(\s*%.*\n)*\s*@relation\s", text) else text


def _from_arff(text: str) -> str:
    """Weka's ARFF as CSV with the same line numbers: its names stand in place of @data."""
    names = re.findall(r"""(?im)^[ \t]*@attribute\s+(['"]?)(.+?)\1[\s{]""", text)
    if re.search(r"(?m)^[ \t]*\{\s*\d+\s", text):
        raise ValueError("it is sparse ARFF, which is not read; save it as CSV")
    header = ",".join(f'"{name}"' for _, name in names)
    text = re.sub(r"(?im)^[ \t]*@data\b.*", lambda _: header, text, count=1)
    return re.sub(r"(?m)^[ \t]*[%@].*", "", text)


def numbered_lines(text: str, skip_rows: int) -> Iterator[Line]:
    """The lines below the first `skip_rows`, one at a time, numbered as in an editor."""
    return islice(enumerate((match[1] for match in _LINE.finditer(text)), 1), skip_rows, None)


def is_comment(line: str, mark: str) -> bool:
    """Whether a line is a comment, or decoration such as a row of dashes."""
    line = line.strip()
    if mark and line.startswith(mark):
        return not line.startswith(SPREADSHEET_ERRORS)
    return _RULER.fullmatch(line) is not None


def split_line(line: str, delimiter: str, following: Iterable[Line] | None = None) -> list[str]:
    """The cells of a line, trimmed. A quoted cell may run on into the `following` lines."""
    if "'" in line and re.search(rf"(^|[{delimiter}])\s*'(\\'|[^'])*'\s*([{delimiter}]|$)", line):
        quote = '"' if re.search(rf'(^|[{delimiter}])\s*"', line) else "'"
        cells = _parse([line], delimiter, quote)
        if not cells[-1].endswith("\n"):
            return _tidied([re.sub(r"^\s*'([^']*)'\s*$", r"\1", cell) for cell in cells])
    if '"' not in line:  # as csv would split it, but several times faster
        cells = line.split(None if delimiter == " " else delimiter)
        is_tidy = " " not in line and line.replace(delimiter, "").isprintable()
        return cells if is_tidy or delimiter == " " else _tidied(cells)
    cells = _parse([line], delimiter)
    if following is not None and cells[-1].endswith("\n"):
        # Strictly, or a stray quote would swallow the following rows unnoticed.
        cells = _parse(chain([line], (more for _, more in following)), delimiter, strict=True)
    return _tidied(cells)


def read_records(lines: Iterator[Line], delimiter: str, options: Options) -> Iterator[Record]:
    """Split each line into cells, and mark the comments."""
    for number, line in lines:
        comment = is_comment(line, options.comment_mark)
        try:
            yield Record(number, split_line(line, delimiter, None if comment else lines), comment)
        except csv.Error as error:
            raise ValueError(
                f"line {number} has a quoted cell that does not end ({error}); "
                f"close the quote, or pass over a title with --skip-rows {number}"
            ) from None


def _parse(lines: Iterable[str], mark: str, quote: str = '"', strict: bool = False) -> list[str]:
    ended = ((" ".join(line.split()) if mark == " " else line) + "\n" for line in lines)
    style: Any = {
        "delimiter": mark,
        "quotechar": quote,
        "escapechar": "\\" * (quote == "'") or None,
    }
    return next(csv.reader(ended, **style, skipinitialspace=True, strict=strict))


def _tidied(cells: list[str]) -> list[str]:
    """Each cell on one line, with single spaces between its words and none around them."""
    return [" ".join(cell.split()) for cell in cells]

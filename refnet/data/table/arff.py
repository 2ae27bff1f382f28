"""ARFF, the format of Weka, whose header declares the type of each column."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from itertools import islice

from refnet._support.wording import counted, quoted
from refnet.data.columns.cells import CATEGORY, DATE, Notation
from refnet.data.columns.words import tidied
from refnet.data.table.lines import Line
from refnet.data.table.options import Options
from refnet.data.table.source import Block, Source

# Commas and white space both separate, either quote serves, and % starts a comment anywhere.
_TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|%.*|[{}]|[^\s,{}%]+""")
# The fields of Java's SimpleDateFormat, as `strptime` has them.
_DATE_FIELDS = {
    "yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d",
    "d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S", "SSS": "%f",
    "a": "%p", "EEE": "%a", "Z": "%z", "XXX": "%z", "X": "%z",
}  # fmt: skip


class Arff(Source):
    """The table in `lines`, dense or sparse. Its rows' weights follow the declared columns."""

    def __init__(self, lines: Iterator[Line], options: Options) -> None:
        self._lines = ((n, tokens) for n, line in lines if (tokens := _tokens(line)))
        attributes = []
        for number, (keyword, *rest) in self._lines:
            if keyword.lower() == "@data":
                break
            if keyword.lower() == "@attribute" and len(rest) > 1:
                attributes.append((number, _value(rest[0]), rest[1].lower(), rest[2:]))
            elif keyword.lower() != "@relation":
                raise ValueError(f"line {number} is no ARFF declaration, and stands above @data")
        if not attributes:
            raise ValueError("it is ARFF, but declares no @attribute")
        names = [name for _, name, _, _ in attributes]
        super().__init__(names, attributes[0][0], replace(options.conventions, decimal="."))
        self.weights = len(names)
        self._levels: dict[int, set[str]] = {}
        self._date_formats: dict[int, str] = {}
        self._omitted = ["0"] * len(names)  # what a sparse row leaves out
        for j, (number, _, kind, details) in enumerate(attributes):
            self._declare(j, number, kind, [_value(token) for token in details])

    def _declare(self, j: int, line: int, kind: str, details: list[str]) -> None:
        if kind == "{" and details[1:] and details[-1] == "}":
            self.declared[j], self._levels[j] = CATEGORY, {"", *details[:-1]}
            self._omitted[j] = details[0]
        elif kind in ("numeric", "real", "integer"):
            self.declared[j] = Notation()
        elif kind == "date":
            self.declared[j], self._omitted[j] = Notation(DATE), ""
            self._date_formats[j] = _date_format(details[0] if details else "yyyy-MM-dd'T'HH:mm:ss")
        elif kind == "string":
            self._omitted[j] = ""
        else:
            raise ValueError(f"line {line}: an ARFF attribute of type {quoted(kind)} is not read")

    def layout(self) -> str:
        return "ARFF"

    def blocks(self) -> Iterator[Block]:
        while lines := dict(islice(self._lines, self.block_rows)):
            yield Block.of(list(lines), [self._row(*line) for line in lines.items()])

    def _row(self, line: int, tokens: list[str]) -> list[str]:
        weight = "1"
        if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
            *tokens, _, weight, _ = tokens
        cells = self._dense(line, tokens) if tokens[0] == "{" else list(map(_value, tokens))
        if len(cells) != len(self.names):
            raise ValueError(
                f"line {line} has {counted(len(cells), 'value')}, but the ARFF header declares "
                f"{counted(len(self.names), 'attribute')}"
            )
        for j, levels in self._levels.items():
            if cells[j] not in levels:
                raise ValueError(f"{self.place(line, j)}: {quoted(cells[j])} is not declared")
        for j, form in self._date_formats.items():
            try:
                cells[j] = cells[j] and datetime.strptime(cells[j], form).isoformat()
            except ValueError as error:
                raise ValueError(f"{self.place(line, j)}: {error}") from None
        return [*cells, weight]

    def _dense(self, line: int, tokens: list[str]) -> list[str]:
        """The cells of a sparse row: {place value, place value, …}."""
        cells, places, values = self._omitted.copy(), tokens[1:-1:2], tokens[2:-1:2]
        are_places = all(place.isdecimal() and int(place) < len(cells) for place in places)
        if tokens[-1] != "}" or len(places) != len(values) or not are_places:
            raise ValueError(f"line {line} is no sparse ARFF row, such as {{0 1.5, 3 yes}}")
        for place, value in zip(places, values, strict=True):
            cells[int(place)] = _value(value)
        return cells


def _tokens(line: str) -> list[str]:
    tokens = _TOKEN.findall(line)
    return tokens[:-1] if tokens and tokens[-1].startswith("%") else tokens


def _value(token: str) -> str:
    """A token without its quotes and escapes. Only a bare ? is a gap."""
    if len(token) > 1 and token[0] == token[-1] in "'\"":
        return tidied(re.sub(r"\\(.)", lambda m: " " if m[1] in "nrt" else m[1], token[1:-1]))
    return "" if token == "?" else token


def _date_format(java: str) -> str:
    def field(match: re.Match[str]) -> str:
        if match[0].startswith("'"):
            return match[0].strip("'")
        if match[0] not in _DATE_FIELDS:
            raise ValueError(f"the field {match[0]} of the ARFF date format {java!r} is not read")
        return _DATE_FIELDS[match[0]]

    return re.sub(r"'[^']*'|([A-Za-z])\1*", field, java)

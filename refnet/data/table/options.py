"""What a user can say about a file. Whatever is left at None is worked out from the file."""

from collections.abc import Iterable
from dataclasses import dataclass

from refnet._support.arrays import choice, whole_number
from refnet.data.columns.cells import Conventions
from refnet.data.columns.dates import ORDERS

# In order of preference. "space" stands for any run of spaces and tabs.
DELIMITERS = {"tab": "\t", "semicolon": ";", "comma": ",", "bar": "|", "space": " "}
DECIMAL_MARKS = {"point": ".", "comma": ","}
QUOTES = {"double": '"', "single": "'", "none": ""}
TASKS = ("regression", "classification")


@dataclass
class Options:
    """The keywords of `read_table` that say how the file is written."""

    delimiter: str | None = None
    decimal: str | None = None
    header: bool | None = None
    skip_rows: int = 0
    skip_footer: int | None = None
    comment: str | None = None
    missing: Iterable[str | float] | None = None
    encoding: str = "utf-8"
    quote: str | None = None
    dates: str | None = None
    mixed: bool = False  # the table need have no numbers
    every_row: bool = False  # for predictions: a row of gaps, or a shop called Median, is a row

    def __post_init__(self) -> None:
        delimiter = "\t" if self.delimiter == "\\t" else self.delimiter  # as a shell passes it on
        self.delimiter = _character(delimiter, DELIMITERS, "delimiter")
        self.decimal = _character(self.decimal, DECIMAL_MARKS, "decimal mark")
        self.quote = _character(self.quote, QUOTES, "quote")
        if self.dates is not None:
            choice(self.dates, ORDERS, "order of dates")
        if self.header is not None and not isinstance(self.header, bool):
            raise ValueError(f"header must be True, False or None, not {self.header!r}")
        whole_number(self.skip_rows, "--skip-rows", minimum=0)
        if self.skip_footer is not None:
            whole_number(self.skip_footer, "--skip-footer", minimum=0)
        missing = None if self.missing is None else frozenset(as_words(self.missing))
        self.conventions = Conventions(missing, self.decimal, self.dates)
        self.gaps = self.conventions.number_gaps
        self.comment_mark = "#" if self.comment is None else self.comment


def as_words(values: str | float | Iterable[str | float]) -> list[str]:
    """One name or number, or several, as a list of strings."""
    several = isinstance(values, Iterable) and not isinstance(values, str)
    return [str(value).strip() for value in (values if several else [values])]  # type: ignore[union-attr]


def _character(value: str | None, by_name: dict[str, str], what: str) -> str | None:
    if value is None or value in by_name.values():
        return value
    return by_name[choice(value, by_name, what)]

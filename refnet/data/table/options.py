"""What a user can say about a file. Whatever is left at None is worked out from the file."""

from collections.abc import Iterable
from dataclasses import dataclass

from refnet._support.arrays import choice, whole_number
from refnet.data.table.cells import GAP_OR_WORD, GAPS, MISSING_LABELS, MISSING_NUMBERS

# In order of preference. "space" stands for any run of spaces and tabs.
DELIMITERS = {"tab": "\t", "semicolon": ";", "comma": ",", "bar": "|", "space": " "}
DECIMAL_MARKS = {"point": ".", "comma": ","}
TASKS = ("regression", "classification")


@dataclass
class Options:
    """The keywords that `read_table` and `read_columns` share."""

    delimiter: str | None = None
    decimal: str | None = None
    header: bool | None = None
    skip_rows: int = 0
    skip_footer: int | None = None
    comment: str | None = None
    missing: Iterable[str | float] | None = None
    encoding: str = "utf-8"
    mixed: bool = False
    levels: frozenset[str] = frozenset()  # words that a model knows to be data

    def __post_init__(self) -> None:
        delimiter = "\t" if self.delimiter == "\\t" else self.delimiter  # as a shell passes it on
        self.delimiter = _character(delimiter, DELIMITERS, "delimiter")
        self.decimal = _character(self.decimal, DECIMAL_MARKS, "decimal mark")
        if self.header is not None and not isinstance(self.header, bool):
            raise ValueError(f"header must be True, False or None, not {self.header!r}")
        whole_number(self.skip_rows, "--skip-rows", minimum=0)
        if self.skip_footer is not None:
            whole_number(self.skip_footer, "--skip-footer", minimum=0)
        self.missing_words = frozenset(() if self.missing is None else as_words(self.missing))
        sure = GAPS if self.mixed else MISSING_LABELS
        self.label_gaps = sure if self.missing is None else self.missing_words | {"", "?"}
        self.gaps = MISSING_NUMBERS | self.missing_words  # among numbers
        self.gaps |= GAPS | GAP_OR_WORD if self.mixed else set()
        self.comment_mark = "#" if self.comment is None else self.comment


def as_words(values: str | float | Iterable[str | float]) -> list[str]:
    """One name or number, or several, as a list of strings."""
    several = isinstance(values, Iterable) and not isinstance(values, str)
    return [str(value).strip() for value in (values if several else [values])]  # type: ignore[union-attr]


def _character(value: str | None, by_name: dict[str, str], what: str) -> str | None:
    if value is None or value in by_name.values():
        return value
    return by_name[choice(value, by_name, what)]

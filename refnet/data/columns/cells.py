"""A column as its source hands it over, and what is known about how such cells are written."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from refnet._support.arrays import Array
from refnet._support.wording import quoted
from refnet.data.columns.words import GAP_OR_WORD, GAPS

DATE, DAY = "date", "day"  # the units of dates and of durations, which both count in days
CATEGORY: Literal["category"] = "category"


@dataclass(frozen=True)
class Notation:
    """How a column's quantities are written. A model keeps it, to read new rows the same way.

    Attributes:
        unit: such as "$", "%", "kg" or `DATE`.
        decimal: the decimal mark, if it is a comma or if `thousands` are grouped by the other.
        order: of day and month in a date, if it is written in a way that needs one.
    """

    unit: str = ""
    decimal: str = ""
    thousands: bool = False
    order: str = ""


@dataclass(frozen=True, eq=False)
class Cells:
    """One column, not yet read.

    Attributes:
        content: numbers, or one string with a cell on each line. That takes as much memory as
            the text, where an array would give every cell the room of the longest.
        place: says where the cell of a row is, for a message.
        declared: the type that the source gives it, if any.
        named_in: "inputs" or "categories", if the user has asked for the column there.
    """

    name: str
    content: str | Array
    place: Callable[[int], str]
    declared: Notation | Literal["category"] | None = None
    named_in: str = ""
    in_file: bool = False

    def texts(self) -> list[str]:
        """Each cell as text."""
        if isinstance(self.content, str):
            return self.content.split("\n")
        values, codes = np.unique(self.content, return_inverse=True)
        return np.array([number_text(value) for value in values], object)[codes].tolist()

    def fault(self, cell: str, problem: str, flags: str = "") -> ValueError:
        """An error about the first cell with this text. `flags` says what settles it in a file."""
        advice = flags if self.in_file else "correct it, convert the column, or make it a category"
        message = f"{self.place(self.texts().index(cell))}: {quoted(cell)} {problem}"
        return ValueError(f"{message}; {advice}" if advice else message)


@dataclass(frozen=True)
class Conventions:
    """What holds for all the columns of a table.

    Attributes:
        missing, decimal, dates: as the user gave them, or None.
        usual_decimal: the mark that the table's other columns show; "" if they leave it open.
        gap_words: words such as "None" or "-" that stand among its numbers.
    """

    missing: frozenset[str] | None = None
    decimal: str | None = None
    dates: str | None = None
    usual_decimal: str = "."
    gap_words: frozenset[str] = frozenset()

    @cached_property
    def number_gaps(self) -> frozenset[str]:
        return GAPS | GAP_OR_WORD | (self.missing or frozenset())

    @cached_property
    def label_gaps(self) -> frozenset[str]:
        return GAPS if self.missing is None else self.missing | {"", "?"}

    @cached_property
    def level_gaps(self) -> frozenset[str]:
        return self.label_gaps | self.gap_words if self.missing is None else self.label_gaps


def number_text(value: Any) -> str:
    """A number as a level: 1.0 is "1", float32's 0.1 is "0.1", and NaN is a gap."""
    if not isinstance(value, float | np.floating):
        return str(value)
    if np.isnan(value):
        return ""
    return str(int(value)) if float(value).is_integer() else f"{float(str(value)):.15g}"


def counted_cells(texts: Iterable[str], gaps: Iterable[str]) -> Counter[str]:
    """How often each text occurs that is no gap, in the order of their first rows."""
    counts = Counter(texts)
    for gap in gaps:
        counts.pop(gap, None)
    return counts


def with_declaration(values: Array, declared: Notation | Literal["category"]) -> Array:
    """The array with a note in its dtype of how it was read, which any choice of rows keeps."""
    if declared == Notation():
        return values
    return values.astype(np.dtype(values.dtype, metadata={"refnet": declared}))


def declaration_of(column: Any) -> Notation | Literal["category"] | None:
    """What `with_declaration` noted, or `CATEGORY` for a categorical of pandas."""
    dtype = getattr(column, "dtype", None)
    if hasattr(dtype, "categories"):
        return CATEGORY
    return (getattr(dtype, "metadata", None) or {}).get("refnet")

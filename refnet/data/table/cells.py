"""What a single cell can be: a number, a missing value, or a word."""

import re
import unicodedata

SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!")
MISSING_LABELS = frozenset({"", "?", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NULL", "#N/A"})
# Among numbers there is less doubt: "None" and "-" could be classes, but not measurements.
MISSING_NUMBERS = MISSING_LABELS | {"na", "NAN", "-nan", "null", "None", "none", "-", "."}

OTHER_MARK = {".": ",", ",": "."}
GROUP_SEPARATORS = " '’"


def number_pattern(decimal: str) -> str:
    """A regular expression for a number with this decimal mark, thousands grouped or not."""
    separator = f"[{OTHER_MARK[decimal]}{GROUP_SEPARATORS}]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{separator}\d{{3}})+)"
    return rf"[-+−]?(?:{whole}(?:[{decimal}]\d+|\.)?|[{decimal}]\d+)(?:[eEdD][-+−]?\d+)?"


_ANY_NUMBER = re.compile(f"{number_pattern('.')}|{number_pattern(',')}|[-+]?(?i:inf(inity)?)")


def is_number(cell: str) -> bool:
    """Whether the cell is a number with either decimal mark."""
    return _ANY_NUMBER.fullmatch(cell) is not None


def is_word(cell: str, also_missing: frozenset[str] = frozenset()) -> bool:
    """Whether the cell is neither a number nor a missing value."""
    return not (cell in MISSING_NUMBERS or cell in also_missing or is_number(cell))


def folded(name: str) -> str:
    """A name without the differences that nobody means, such as letter case."""
    return unicodedata.normalize("NFKC", name).casefold().replace("_", " ").rstrip(".")


def quoted(cell: str) -> str:
    """A cell as a message shows it."""
    return repr(cell if len(cell) <= 40 else cell[:39] + "…")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: list[str] | tuple[str, ...], most: int = 15) -> str:
    """Some names, cut short if they are many."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest

"""What a single cell can be: a number, a missing value, or a word."""

import re
import unicodedata

SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!")
MISSING_LABELS = frozenset({"", "?", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NULL", "#N/A"})
# Among numbers there is less doubt: "None" and "-" could be classes, but not measurements.
MISSING_NUMBERS = MISSING_LABELS | {"na", "NAN", "-nan", "null", "None", "none", "-", "."}

# A mixed table knows more spellings, in any letter case. The second kind can be levels too.
GAPS, GAP_OR_WORD = (
    frozenset(case(word) for word in words for case in (str, str.lower, str.upper, str.title))
    for words in (
        MISSING_LABELS | {"n.a.", "NaT", "\\N", "(null)"},
        {"NA", "None", "missing", "nil", "-", "--", "–", "—", "."},
    )
)

OTHER_MARK = {".": ",", ",": "."}
GROUP_SEPARATORS = " '’"


def number_pattern(decimal: str) -> str:
    """A regular expression for a number with this decimal mark, thousands grouped or not."""
    separator = f"[{OTHER_MARK[decimal]}{GROUP_SEPARATORS}]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{separator}\d{{3}})+)"
    usual = rf"(?:{whole}(?:[{decimal}]\d+|\.)?|[{decimal}]\d+)(?:[eEdDqQ][-+−]\d+|[eEdD]\d+)?"
    fortran = rf"\d?[{decimal}]\d\d+[-+][1-9]\d\d"  # no room for the E in 0.4312-107
    return f"[-+−]?(?:{usual}|{fortran})"


_ANY_NUMBER = re.compile(f"{number_pattern('.')}|{number_pattern(',')}|[-+]?(?i:inf(inity)?)")


def is_number(cell: str) -> bool:
    """Whether the cell is a number with either decimal mark."""
    return _ANY_NUMBER.fullmatch(cell) is not None


def is_gap(text: str) -> bool:
    """Whether a text, such as "N/A", is sure to stand for a missing value."""
    return text.strip() in GAPS


def is_word(cell: str, gaps: frozenset[str] = MISSING_NUMBERS) -> bool:
    """Whether the cell is neither a number nor a missing value."""
    return not (cell in gaps or is_number(cell))


def folded(name: str) -> str:
    """A name without the differences that nobody means, such as letter case."""
    return unicodedata.normalize("NFKC", name).casefold().replace("_", " ").rstrip(".").strip("'")

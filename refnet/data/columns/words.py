"""What a single cell can be: a number, an amount, a missing value, or a word."""

import re
from collections.abc import Sequence

SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!")


def _in_any_case(*words: str) -> frozenset[str]:
    return frozenset(case(w) for w in words for case in (str, str.lower, str.upper, str.title))


# The second kind is a gap among numbers, but can be a level among words. Na is sodium.
GAPS = _in_any_case(
    *("", "?", "NA", "N/A", "n.a.", "<NA>", "NaN", "NaT", "NULL", "(null)", "\\N", "#N/A")
) - {"Na", "Nan", "Nat"}
GAP_OR_WORD = _in_any_case("NA", "None", "missing", "nil", "-", "--", "–", "—", ".")

OTHER_MARK = {".": ",", ",": "."}
GROUP_SEPARATORS = " '’"

CURRENCY = (
    r"[A-Z]{0,2}[$€£¥￥₹₩₽₺₪₫฿₦₱円元]|kr\.?|zł|Rs\.?|Rp"
    "|USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|NZD|INR|BRL|MXN|SEK|NOK|DKK|PLN|CZK|ZAR|HKD|SGD|KRW|AED"
)
# Units that make a cell an amount even on its own, without the rest of its column to go by.
UNIT = rf"{CURRENCY}|[%‰]|°[CF]?|[kmµμ]?g|[kcmµμn]?m|[mµμn]s|m[lL]|lbs?|oz|min|[kMG]?Hz|[kMGT]B"


def number_pattern(decimal: str) -> str:
    """A regular expression for a number with this decimal mark, thousands grouped or not."""
    separator = f"[{OTHER_MARK[decimal]}{GROUP_SEPARATORS}]"
    whole = rf"\d+|[1-9]\d{{0,2}}(?:{separator}\d{{3}})+"
    if decimal == ".":
        whole += r"|[1-9]\d?(?:,\d\d)+,\d{3}"  # 12,34,567 in India
    usual = rf"(?:(?:{whole})(?:[{decimal}]\d+|\.)?|[{decimal}]\d+)(?:[eEdDqQ][-+−]\d+|[eEdD]\d+)?"
    fortran = rf"\d?[{decimal}]\d\d+[-+][1-9]\d\d"  # no room for the E in 0.4312-107
    return f"[-+−]?(?:{usual}|{fortran})"


NUMBER = f"(?:{number_pattern('.')}|{number_pattern(',')}|[-+]?(?i:inf(?:inity)?))"
_NUMBER_OR_AMOUNT = re.compile(f"(?:[-−]?(?:{CURRENCY}) ?)?{NUMBER}(?: ?(?:{UNIT}))?")


def is_number(cell: str) -> bool:
    """Whether the cell is a number with either decimal mark, or an amount such as $5 or 12%."""
    return _NUMBER_OR_AMOUNT.fullmatch(cell) is not None


def is_word(cell: str, gaps: frozenset[str] = GAPS | GAP_OR_WORD) -> bool:
    """Whether the cell is neither a number nor a missing value."""
    return not (cell in gaps or is_number(cell))


def tidied(cell: str) -> str:
    """On one line, with single spaces between its words and none around them."""
    return " ".join(cell.split())


def column_text(cells: Sequence[str]) -> str:
    """The cells, `tidied`, with one on each line."""
    text = "\n".join(cells)
    has_no_space = text.isascii() and not any(space in text for space in " \t\r\v\f")
    if has_no_space and text.count("\n") < len(cells):
        return text
    tidy = {cell: tidied(cell) for cell in set(cells)}
    return "\n".join(map(tidy.__getitem__, cells))

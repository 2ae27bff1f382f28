"""Columns that only say whose row it is. A network would learn from them the order of the file.

A reason never quotes a cell: it is stored with the model and the results, which people pass on.
"""

import re
from collections import Counter
from itertools import islice

import numpy as np

from refnet._support.arrays import Array

FEWEST_ROWS = 10  # in fewer, a column without repeats may be chance
FREE_TEXT = "free text"

_PERSON = "patient|subject|participant|respondent|person|member|customer|client|employee|user"
_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid)|id[\W_].*|ssn|mrn|passport|(tele)?phone"
    rf"|({_PERSON}|student|account|passport|phone)[\W_]*(id|no\.?|nr\.?|number|code|key|name|#))"
    r"|.*[a-z]I[dD]"
)
_ONE_PERSON = re.compile("patient|subject|participant|respondent", re.IGNORECASE)
_ROW_NUMBER_NAME = re.compile(
    r"#|unnamed: 0(\.\d)?|rownames|.*(row|serial|code).?(no\.?|number)", re.IGNORECASE
)
# These also name real inputs, such as a gas or a price index.
_COUNTER_NAME = re.compile(r"index|idx|obs|row|case|record|(s[lr]?\.? ?)?n[or]\.?", re.IGNORECASE)
_ADDRESS = re.compile(r"[^@\s]+@[^@\s]+\.\w+")


def why_numbers_identify(name: str, values: Array) -> str:
    """Why these numbers are no input, or "". Counting upward is not enough: so may a dose."""
    is_id = _ID_NAME.fullmatch(name) or _ONE_PERSON.fullmatch(name)
    if not (is_id or _ROW_NUMBER_NAME.fullmatch(name) or _COUNTER_NAME.fullmatch(name)):
        return ""
    values = values[~np.isnan(values)]
    if np.any(values % 1):
        return ""
    distinct = len(np.unique(values))
    if is_id:  # unless it is a yes or no, as under "phone" or "patient"
        is_flag = len(values) > FEWEST_ROWS and np.isin(values, (0, 1)).all()
        return "" if is_flag else "ids, by its name"
    is_in_order = np.all(np.diff(values) > 0) or np.ptp(values) + 1 == distinct
    if distinct >= 0.9 * len(values) and (is_in_order or _ROW_NUMBER_NAME.fullmatch(name)):
        return "row numbers"
    return ""


def has_id_name(name: str, counts: Counter[str]) -> bool:
    """Whether its name marks text as ids. A few that recur, as under site_id, are levels."""
    is_coded = all(re.search(r"\d", text) for text in islice(counts, 100))
    if name.lower() == "subject":  # of a study, or at school
        return is_coded
    if _ID_NAME.fullmatch(name) or _ONE_PERSON.fullmatch(name):
        is_many = len(counts) >= min(FEWEST_ROWS, counts.total() / 2)
        return is_many or (is_coded and re.search(_PERSON, name, re.IGNORECASE) is not None)
    return False


def why_text_identifies(name: str, counts: Counter[str], by_name: bool) -> str:
    """Why a column with these `counts` of its texts is no category, or ""."""
    rows, some = counts.total(), list(islice(counts, 100))
    if by_name and has_id_name(name, counts):
        return "ids, by its name"
    if 2 * sum(_ADDRESS.fullmatch(text[:300]) is not None for text in some) > len(some):
        return "e-mail addresses"
    seen_once = list(counts.values()).count(1) / rows
    is_prose = np.median([text.count(" ") for text in counts]) >= 4
    if rows < FEWEST_ROWS or seen_once <= (0.2 if is_prose else 0.5):
        return ""
    return FREE_TEXT if is_prose else "names or identifiers, many seen only once"


def looks_like_ids(values: Array) -> bool:
    """Whether these are large whole numbers that hardly recur."""
    values = values[~np.isnan(values)]
    distinct = len(np.unique(values))
    is_key = distinct >= max(0.9 * len(values), 5) and not np.any(values % 1)
    return bool(is_key and np.median(values) >= 10_000)


def counts_rows(values: Array) -> bool:
    """Whether these are 0, 1, 2, … or 1, 2, 3, …."""
    return bool(len(values) >= 5 and values[0] in (0, 1) and np.all(np.diff(values) == 1))

"""Dates as days since 1970, and durations and times of day as days."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from refnet.data.columns.cells import DATE, DAY, Cells, Conventions, Notation

# The fields of a date that is all numbers and does not start with a year of four digits.
ORDERS = {"day-first": "%d %m %Y", "month-first": "%m %d %Y", "year-first": "%Y %m %d"}
# The other dates, by their shape: Y is a year of four digits, b a month's name and n a number.
_FORMATS = {
    "Ynn": "%Y %m %d", "Yn": "%Y %m", "nY": "%m %Y", "Ybn": "%Y %b %d", "bY": "%b %Y",
    "nbY": "%d %b %Y", "nbn": "%d %b %y", "bnY": "%b %d %Y", "bnn": "%b %d %y", "bn": "%b %y",
}  # fmt: skip

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}[.]?"
_DAY, _YEAR, _FULL_YEAR = r"\d\d?(?:st|nd|rd|th|[.])?", r"(?:\d{4}|\d\d)", r"(?:19|20)\d\d"
_CLOCK = r"(?P<h>\d{1,9}):(?P<m>[0-5]\d)(?::(?P<s>\d\d(?:[.,]\d+)?))?(?: ?(?P<half>[ap])m)?"
_ZONE = r"(?: ?(?:z|utc|[a-z]{2,3}t))?(?: ?(?P<east>[-+])(?P<zh>\d\d):?(?P<zm>\d\d)?)?"
_DATE = re.compile(
    rf"""(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?[ ])?(?P<date>
      \d{{4}}[-/.年]\d\d?[-/.月]\d\d?日? | \d{{4}}[- ]{_MONTH}[- ]\d\d?      # 2024-03-15
    | \d\d?[-/]\d\d?[-/]{_YEAR} | \d\d?[.][ ]?\d\d?[.][ ]?\d{{4}}           # 15/3/24, 15.3.2024
    | \d\d[.]\d\d[.]\d\d                                                   # 1.2.10 is a version
    | (?:{_DAY}[-/ ]?{_MONTH},?[-/ ]? | {_MONTH}[-/ ]{_DAY},?[-/ ]){_YEAR}  # 15mar2024
    | {_MONTH}[ ]\d\d?(?=[ ][\d:]{{8}}[ a-z]+\d{{4}}$)                      # the year comes last
    | {_FULL_YEAR}[-/]\d\d | \d\d?/{_FULL_YEAR} | {_MONTH}(?:[- ]{_FULL_YEAR}|-\d\d)  # a month
    | {_FULL_YEAR}[- ]?q[1-4] | q[1-4][- ]{_FULL_YEAR}                      # a quarter
    )(?:(?:t|,?[ ]|(?<=\d{{4}}):)(?-x:{_CLOCK}{_ZONE})(?P<year>[ ]\d{{4}})?)?""",
    re.IGNORECASE | re.VERBOSE,
)
_DURATION = re.compile(rf"(?:(?P<days>-?\d{{1,6}}) days?,? [+]?)?{_CLOCK}", re.IGNORECASE)
_EPOCH, _ONE_DAY = datetime(1970, 1, 1), timedelta(days=1)


def find_times(
    cells: Cells, texts: Collection[str], conventions: Conventions
) -> tuple[dict[str, float], Notation]:
    """The days of those `texts` that are dates, or else of those that are durations."""
    with suppress(ValueError):  # ISO 8601 throughout, as programs write it
        return {text: _days(datetime.fromisoformat(text)) for text in texts}, Notation(DATE)
    found = {text: match for text in texts if (match := _DATE.fullmatch(text))}
    if not found:
        spans = {text: match for text in texts if (match := _DURATION.fullmatch(text))}
        days = {t: timedelta(int(m["days"] or 0)) + _time(m) for t, m in spans.items()}
        return {text: span / _ONE_DAY for text, span in days.items()}, Notation(DAY)
    order = _order(cells, {_date(match): text for text, match in found.items()}, conventions)
    times = {}
    for text, match in found.items():
        if midnight := _midnight(_date(match), order):
            east = timedelta(hours=int(match["zh"] or 0), minutes=int(match["zm"] or 0))
            local = midnight - _EPOCH + _time(match)
            times[text] = (local + east if match["east"] == "-" else local - east) / _ONE_DAY
    return times, Notation(DATE, order=order)


def _days(time: datetime) -> float:
    return (time - (_EPOCH.replace(tzinfo=UTC) if time.tzinfo else _EPOCH)) / _ONE_DAY


def _date(match: re.Match[str]) -> str:
    return match["date"] + (match["year"] or "")


def _time(match: re.Match[str]) -> timedelta:
    hours = int(match["h"] or 0)
    if match["half"]:
        hours = hours % 12 + (12 if match["half"] in "pP" else 0)
    seconds = float((match["s"] or "0").replace(",", "."))
    return timedelta(hours=hours, minutes=int(match["m"] or 0), seconds=seconds)


def _order(cells: Cells, dates: dict[str, str], conventions: Conventions) -> str:
    """The order in which most of the dates exist, if it matters. Each comes with its cell."""
    open_dates = [date for date in dates if _fields(date)[0] not in _FORMATS]
    if not open_dates or conventions.dates:
        return conventions.dates or ""
    orders = ["day-first", "month-first"]
    if all(re.fullmatch(r"\d\d-\d\d-\d\d", date) for date in open_dates):
        orders.append("year-first")
    readings = {order: [_midnight(date, order) for date in open_dates] for order in orders}
    fewest_faults = min(reading.count(None) for reading in readings.values())
    best = [order for order in orders if readings[order].count(None) == fewest_faults]
    if isinstance(cells.declared, Notation) and cells.declared.order in best:
        return cells.declared.order
    for date in open_dates:
        days = {order: day for order in best if (day := _midnight(date, order))}
        if len(set(days.values())) > 1:
            choices = [f"{day.day} {day:%B %Y} (--dates {order})" for order, day in days.items()]
            raise cells.fault(dates[date], f"could be {' or '.join(choices)}")
    return best[0] if len(best) == 1 else ""


@lru_cache(maxsize=20_000)
def _fields(date: str) -> tuple[str, str]:
    """The shape of a date, and its fields between spaces."""
    date = re.sub("q([1-4])", lambda quarter: f" {3 * int(quarter[1]) - 2}", date.lower())
    fields = re.findall(r"\d+|(?<![a-z])[a-z]{3}", date)
    shape = "".join("b" if f.isalpha() else "Y" if len(f) == 4 else "n" for f in fields)
    return shape, " ".join(fields)


@lru_cache(maxsize=20_000)  # many rows share a day, and `strptime` is slow
def _midnight(date: str, order: str) -> datetime | None:
    shape, fields = _fields(date)
    form = _FORMATS.get(shape) or ORDERS[order or "day-first"]
    try:
        return datetime.strptime(fields, form if "Y" in shape else form.replace("%Y", "%y"))
    except ValueError:
        return None

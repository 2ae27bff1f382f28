"""The one place that decides what a column is: quantities, a category, or no input at all."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import filterfalse, islice, repeat

import numpy as np

from refnet._support.arrays import Array
from refnet._support.limits import within_limit
from refnet._support.wording import listed, quoted
from refnet.data.columns import identifiers
from refnet.data.columns.cells import (
    CATEGORY,
    DATE,
    DAY,
    Cells,
    Conventions,
    Notation,
    counted_cells,
)
from refnet.data.columns.dates import find_times
from refnet.data.columns.levels import plain, usual_spellings
from refnet.data.columns.numbers import FEW, Numerals, find_numerals, proven_mark, read_numbers
from refnet.data.columns.words import GAP_OR_WORD, is_number, is_word

TEXT = "text"  # why a table of numbers leaves a category out

_TRUTH = {"false": 0.0, "true": 1.0}
_ZERO_PADDED = re.compile(r"\n0\d+(?=\n|$)")
# Labels that would not come back from a number as they went in: 2.10, 1E5, or 16 digits.
_CODE = re.compile(r"^-?(\d*[.,]\d*[1-9]0+|\d+[eEdD]\d+|\d{16,}|0\d+)$", re.MULTILINE)
_MISTYPED = re.compile(r"[\dOolI]{0,20}\D? ?[\dOolI]{0,20}")  # 7O, <5, 81?
_TOP = 20_000  # characters of each column from which a table's conventions are judged


@dataclass(frozen=True, eq=False)
class Column:
    """A column that has been read.

    Attributes:
        values: numbers with NaN for a gap; or, if there are `levels`, indices into those.
        levels: each in its commonest spelling, and "" for a gap.
        left_out: why it is no input, if it is none.
        notices: what was decided that its owner might have meant otherwise.
    """

    name: str
    values: Array
    levels: tuple[str, ...] | None = None
    notation: Notation = field(default_factory=Notation)
    left_out: str = ""
    notices: tuple[str, ...] = ()

    @property
    def gaps(self) -> Array:
        if self.levels is None:
            return np.isnan(self.values)
        return np.array([not level for level in self.levels])[self.values]

    @property
    def identities(self) -> Array | None:
        """If it was left out as an identifier: a number for each row's, and NaN for a gap."""
        if self.left_out in ("", TEXT, identifiers.FREE_TEXT):
            return None
        return self.values


def table_conventions(columns: Iterable[Cells], given: Conventions) -> Conventions:
    """`given`, with the decimal mark and the gaps that the columns of numbers show."""
    marks, gap_words = set[str](), set[str]()
    for cells in columns:
        if isinstance(cells.content, str) and cells.declared != CATEGORY:
            top = cells.content[:_TOP].split("\n")
            some = list(islice(filterfalse(given.number_gaps.__contains__, top), 30))
            if 2 * sum(map(is_number, some)) > len(some):
                marks.add(proven_mark("\n".join(top[:-1] if len(cells.content) > _TOP else top)))
                gap_words |= GAP_OR_WORD.intersection(top)
    marks.discard("")
    usual = "" if len(marks) > 1 else marks.pop() if marks else given.usual_decimal
    return replace(given, usual_decimal=usual, gap_words=frozenset(gap_words))


def read_input(cells: Cells, conventions: Conventions) -> Column:
    """Decide what a column is, and read it so."""
    if cells.named_in == "categories":
        return _read_category(cells, conventions)
    if column := _read_if_quantities(cells, conventions):
        if column.gaps.all():
            return replace(column, left_out="no values")
        is_bare = not (cells.named_in or column.notation.unit)
        why = identifiers.why_numbers_identify(cells.name, column.values) if is_bare else ""
        return _left_out(cells, conventions, why) if why else column

    counts = Counter[str]()
    gaps = [""] if cells.declared else conventions.level_gaps
    for text, count in counted_cells(cells.texts(), gaps).items():
        counts[text.casefold()] += count
    if not counts:
        return _left_out(cells, conventions, "no values")
    why = identifiers.why_text_identifies(cells.name, counts, by_name=not cells.named_in)
    if why and cells.named_in and all(map(str.isdecimal, counts)):
        return read_quantities(cells, conventions)  # 001, 002, …, and asked for
    return _left_out(cells, conventions, why) if why else _read_category(cells, conventions)


def _left_out(cells: Cells, conventions: Conventions, why: str) -> Column:
    """Its values only number the texts: as floats, two ids of twenty digits can be equal."""
    texts, numbers = cells.texts(), dict[str, int]()
    codes = {
        text: numbers.setdefault(text.casefold().removesuffix(".0"), len(numbers))
        for text in counted_cells(texts, conventions.number_gaps)
    }
    return Column(
        cells.name, np.fromiter(map(codes.get, texts, repeat(np.nan)), float), left_out=why
    )


def _read_category(cells: Cells, conventions: Conventions) -> Column:
    is_text = isinstance(cells.content, str)
    count = len(set(cells.texts()) if is_text else np.unique(cells.content))
    within_limit(count, "levels", f"{cells.name!r} has", "leave it out, or coarsen it")
    return read_levels(cells, conventions, conventions.level_gaps)


def read_identifier(cells: Cells, conventions: Conventions) -> Column | None:
    """A column that is not among the chosen inputs, if it is one of identifiers."""
    with suppress(ValueError):  # it is not to be used, so its faults do not matter
        column = read_input(cells, conventions)
        return None if column.identities is None else column
    return None


def _read_if_quantities(cells: Cells, conventions: Conventions) -> Column | None:
    """The column as quantities, or None if it is text. A few words among quantities are refused."""
    if cells.declared == CATEGORY:
        return None
    if not isinstance(cells.content, str) or cells.declared:
        return read_quantities(cells, conventions)
    numerals = find_numerals(cells.content, conventions)
    if not numerals.words:
        is_coded = _holds_codes(cells.content, numerals)
        return None if is_coded else _numbers(cells, numerals, conventions)

    counts = counted_cells(cells.texts(), conventions.number_gaps)
    if all(text.lower() in _TRUTH for text in counts):
        return read_quantities(cells, conventions)
    times, notation = find_times(cells, counts, conventions)
    if len(times) == len(counts):
        return _looked_up(cells, times, notation)
    if len(times) > max(FEW, len(counts) / 2):
        raise _stray(cells, next(text for text in counts if text not in times), "a date or time")
    if _holds_words(numerals, counts):
        return None
    if not cells.named_in and identifiers.has_id_name(cells.name, counts):
        return None
    raise _stray(cells, next(iter(numerals.words)), _a_number(numerals))


def _holds_codes(text: str, numerals: Numerals) -> bool:
    """Digits alone, with a leading zero here or there: 007 is not 7."""
    is_padded = _ZERO_PADDED.search(f"\n{text}") is not None
    return is_padded and numerals.text.replace("\n", "").isdecimal()


def _holds_words(numerals: Numerals, counts: Counter[str]) -> bool:
    """True for words, and for levels such as 1, 2 and "more"; not for slips among numbers."""
    words, rows = numerals.words, counts.total()
    numbers = [text for text in counts if text not in words]
    are_whole = not re.search("[.,]", numerals.text)
    if len(counts) <= FEW and (numerals.unit or (are_whole and words.total() > 2 * len(words))):
        return True
    units = [unit for unit in numerals.units if not (unit.istitle() and len(unit) > 2)]  # 12 Oak
    if len(units) <= FEW and sum(numerals.units[unit] for unit in units) > 0.9 * rows:
        return False  # 5 kg and 300 g
    if 2 * words.total() > rows and len(words) >= len(numbers):
        return True
    are_codes = 2 * sum(_MISTYPED.fullmatch(word) is not None for word in words) < len(words)
    return len(words) > FEW and are_whole and 10 * words.total() > rows and are_codes  # PC 17599


def read_quantities(cells: Cells, conventions: Conventions) -> Column:
    """A column that must hold numbers, amounts, truth values or times."""
    known = cells.declared if isinstance(cells.declared, Notation) else Notation()
    if not isinstance(cells.content, str):
        values = cells.content.astype(np.float64)
        for row in np.flatnonzero(np.isinf(values))[:1]:
            raise ValueError(f"{cells.place(row)} is infinite; it must be finite, or a gap")
        return Column(cells.name, values, notation=known)
    if known.unit in (DATE, DAY):
        return _read_times(cells, conventions, known.unit)
    numerals = find_numerals(cells.content, conventions)
    if not numerals.words:
        return _numbers(cells, numerals, conventions)
    counts = counted_cells(cells.texts(), conventions.number_gaps)
    if all(text.lower() in _TRUTH for text in counts):
        return _looked_up(cells, {text: _TRUTH[text.lower()] for text in counts}, known)
    raise _stray(cells, next(iter(numerals.words)), _a_number(numerals))


def _read_times(cells: Cells, conventions: Conventions, unit: str) -> Column:
    counts = counted_cells(cells.texts(), conventions.number_gaps)
    times, notation = find_times(cells, counts, conventions)
    for text in counts:
        if text not in times or notation.unit != unit:
            raise _stray(cells, text, "a date" if unit == DATE else "a duration")
    return _looked_up(cells, times, notation)


def _numbers(cells: Cells, numerals: Numerals, conventions: Conventions) -> Column:
    values, notation = read_numbers(cells, numerals, conventions)
    return Column(cells.name, values, notation=notation)


def _looked_up(cells: Cells, values: Mapping[str, float], notation: Notation) -> Column:
    found = np.fromiter(map(values.get, cells.texts(), repeat(np.nan)), float)
    return Column(cells.name, found, notation=notation)


def _a_number(numerals: Numerals) -> str:
    return f"a number in {numerals.unit}" if numerals.unit else "a number"


def _stray(cells: Cells, word: str, wanted: str, otherwise: str = "") -> ValueError:
    """The error for a word among quantities, with what a user can do about it."""
    texts = cells.texts()
    row, ways = texts.index(word), ["correct it", f"make it a gap (--missing={quoted(word)})"]
    if len(texts) - row <= min(row, 3):
        ways.append("end the table above it (--skip-footer)")
    otherwise = otherwise or "fit with the column among the --categories, or not among the --inputs"
    return cells.fault(word, f"is not {wanted}", f"{listed(ways)}, or {otherwise}")


def read_levels(cells: Cells, conventions: Conventions, gaps: frozenset[str]) -> Column:
    """A column as a category. Declared levels are believed; in the others slips are mended."""
    if cells.declared == CATEGORY:
        return read_as_written(cells, conventions)
    texts = cells.texts()
    counts = counted_cells(texts, gaps)
    spellings = usual_spellings({text: n for text, n in counts.items() if plain(text) not in gaps})
    column = _coded(cells.name, texts, spellings)
    return replace(column, notices=tuple(_doubts(cells, texts, spellings, conventions)))


def read_as_written(cells: Cells, conventions: Conventions) -> Column:
    """A column with a level for each different text."""
    texts = cells.texts()
    levels = set(texts) - (conventions.missing or set())
    return _coded(cells.name, texts, {text: text for text in levels})


def _coded(name: str, texts: list[str], spellings: Mapping[str, str]) -> Column:
    levels = sorted({spellings.get(text, "") for text in set(texts)})
    index = {level: i for i, level in enumerate(levels)}
    codes = {text: index[level] for text, level in spellings.items()}
    return Column(name, np.fromiter(map(codes.get, texts, repeat(0)), int), tuple(levels))


def _doubts(
    cells: Cells, texts: list[str], spellings: Mapping[str, str], conventions: Conventions
) -> Iterator[str]:
    name = cells.name
    for text in islice((text for text in spellings if spellings[text] != text), 1):
        both = f"{quoted(text)} and {quoted(spellings[text])}"
        yield f"In {name}, spellings such as {both} count as one level"
    first: dict[str, str] = {}
    for level in sorted(set(spellings.values())):
        if first.setdefault(level.casefold(), level) != level:
            both = f"{quoted(first[level.casefold()])} and {quoted(level)}"
            yield f"In {name}, letter case matters, so that {both} differ"
            break
    for word in sorted(GAP_OR_WORD.intersection(texts) - (conventions.missing or set())):
        if word in spellings:
            yield f"In {name}, {word!r} is a value; if it marks a gap, pass --missing={word!r}"
        else:
            yield f"In {name}, {word!r} is a gap; if it is a value, pass --missing ''"
    words = list(islice(filter(is_word, spellings), FEW))
    if 0 < len(words) < min(len(spellings) - len(GAP_OR_WORD.intersection(spellings)), FEW):
        yield f"{name} is text, as it has {quoted(words[0])} among numbers (see --missing)"


def read_target(cells: Cells, conventions: Conventions, task: str | None) -> Column:
    """A target as numbers, or as labels. Whole numbers may yet be taken for classes."""
    if task == "regression" or not isinstance(cells.content, str):
        return read_quantities(cells, conventions)
    if cells.declared == CATEGORY:
        return read_labels(cells, conventions)
    numerals = find_numerals(cells.content, conventions)
    are_names = " " not in cells.content and not is_number(f"1{numerals.unit}")  # 2wd, not 2kg
    if task == "classification" or (are_names and len(set(cells.texts())) <= FEW):
        has_words = numerals.words or (GAP_OR_WORD - conventions.label_gaps) & {*cells.texts()}
        if has_words or numerals.unit or _CODE.search(cells.content):
            return read_labels(cells, conventions)
    if not numerals.words:
        if _holds_codes(cells.content, numerals):
            return read_levels(cells, conventions, conventions.number_gaps)
        return _numbers(cells, numerals, conventions)

    counts, word = counted_cells(cells.texts(), conventions.number_gaps), next(iter(numerals.words))
    otherwise = "read all as labels (--task classification)"
    if not _holds_words(numerals, counts):
        raise _stray(cells, word, f"{_a_number(numerals)}, as most of the target is", otherwise)
    if counts.total() >= identifiers.FEWEST_ROWS and len(counts) > 0.9 * counts.total():
        raise cells.fault(
            word,
            "is not a number, and hardly any value of the target occurs twice",
            f"choose another target, or {otherwise}",
        )
    return read_labels(cells, conventions)


def read_labels(cells: Cells, conventions: Conventions) -> Column:
    """A target as class labels. Among codes such as EU and AS, NA is one more."""
    gaps = conventions.label_gaps
    if conventions.missing is None and _has_na_among_codes(cells):
        gaps -= {"NA"}
    return read_levels(cells, conventions, gaps)


def _has_na_among_codes(cells: Cells) -> bool:
    texts = set(cells.texts())
    others = texts - Conventions().label_gaps
    return "NA" in texts and bool(others) and all(re.fullmatch("[A-Z]{2,4}", t) for t in others)

"""Which spellings are one level of a category, or one class of a target."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from refnet.data.columns.words import tidied

_WHOLE = re.compile(r"(-?\d+)\.0+")
_GENOTYPE = re.compile(r"(?:([a-z])[/|]?\1[ ,;]?)+", re.IGNORECASE)  # Aa, RrYy, B/b
_SHORT_ANSWERS = ({"y", "n"}, {"m", "f"}, {"t", "f"})


def plain(text: str) -> str:
    """Without the differences that saving brings: padding, quotes, a full stop, 1.0 for 1."""
    text = unicodedata.normalize("NFKC", text).replace("’", "'").strip()
    if len(text) > 1 and text[0] == text[-1] in "'\"":
        text = text[1:-1]
    text = tidied(text)
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text.rstrip(".") or text


def folded(text: str) -> str:
    """As `plain`, and without letter case."""
    return plain(text).casefold()


def usual_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """For each text, the commonest of those that mean the same.

    >>> usual_spellings({"Male": 1, "male": 9})
    {'male': 'male', 'Male': 'male'}
    >>> list(usual_spellings({"AA": 9, "Aa": 4, "aa": 1}).values())
    ['AA', 'Aa', 'aa']
    """
    bare = {text: plain(text) for text in counts}
    by_letters: dict[str, Counter[str]] = defaultdict(Counter)
    for text, count in counts.items():
        by_letters[bare[text].casefold()][bare[text]] += count
    are_answers = any(by_letters.keys() <= answers for answers in _SHORT_ANSWERS)
    usual: dict[str, str] = {}
    spellings = {}
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        cases = by_letters[level := bare[text].casefold()]
        if len(cases) > 1 and not are_answers:
            level = bare[text] if _case_matters(bare[text], cases) else cases.most_common(1)[0][0]
        spellings[text] = usual.setdefault(level, text)
    return spellings


def _case_matters(text: str, cases: Counter[str]) -> bool:
    """Whether a spelling is a level of its own beside the other `cases` of the same letters.

    A word means the same in any case. A symbol need not, as mM and MM do not, so there only a
    rare spelling is taken for a slip. Alleles differ by case however rare they are.
    """
    if _GENOTYPE.fullmatch(text) and any(not (c.isupper() or c.islower()) for c in cases):
        return True
    is_short = sum(map(str.isalpha, text)) <= 2 and text.casefold() not in ("no", "ok")
    is_symbol = is_short or (len(text) <= 4 and not all(map(_is_cased_as_a_word, cases)))
    return is_symbol and 4 * cases[text] >= max(cases.values())


def _is_cased_as_a_word(text: str) -> bool:
    return text in (text.lower(), text.upper(), text.title(), text.capitalize())


def level_names(spellings: Iterable[str]) -> list[str]:
    """What a model calls these levels: each `folded`, unless two would then be one."""
    names = {text: folded(text) for text in spellings}
    uses = Counter(names.values())
    return [name if uses[name] == 1 else text for text, name in names.items()]

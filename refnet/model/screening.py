"""Columns that teach nothing, such as identifiers, and columns that give the target away."""

import re
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from refnet._support.arrays import Array
from refnet._support.wording import quoted
from refnet.data.identifiers import identifiers
from refnet.model.columns import level_of, number_of
from refnet.model.rows import Dataset

FEWEST_ROWS = 20  # in fewer, a perfect match or a column without repeats may be chance
# What a leak leaves unexplained at most: a share of the mistakes, or of the target's spread.
MOST_MISTAKES, MOST_SCATTER = 0.01, 0.03

# Quantities that were saved as text: as levels they lose their order.
_WRITTEN_AS_TEXT = {
    "dates": re.compile(r"(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4})([ t]\d.*)?"),
    "numbers with units or marks": re.compile(r"[-+]?[$€£¥]? ?[-+]?\d[\d.,' ]*([%€]| [^\d ]+)?"),
}


def useless_columns(data: Dataset, named: Collection[int], numbers: bool) -> dict[int, str]:
    """Why to leave a column out, by its place. The categories that the user `named` all stay.

    Identifiers are looked for among the text, and if `numbers` among the numbers too.
    """
    reasons = {}
    for j in range(len(data.inputs)):
        if j not in data.levels:
            if np.isnan(data.x[:, j]).all():
                reasons[j] = "no values"
        elif j not in named and (why := _why_no_category(data.x[:, j], data.levels[j])):
            reasons[j] = why
    if numbers:
        columns = {n: data.x[:, j] for j, n in enumerate(data.inputs) if j not in data.levels}
        reasons |= {data.inputs.index(name): why for name, why in identifiers(columns).items()}
    return dict(sorted(reasons.items()))


def _why_no_category(codes: Array, levels: Sequence[str]) -> str | None:
    counts = np.bincount(codes.astype(int), minlength=len(levels))[levels[0] == "" :]
    present = [level for level in levels if level]
    if not counts.any():
        return "no values"
    once = np.sum(counts == 1) / counts.sum()
    is_prose = np.mean([level.count(" ") for level in present]) >= 4
    if counts.sum() < FEWEST_ROWS / 2 or once <= (0.2 if is_prose else 0.5):
        return None
    if kind := _quantities_in(present):
        return f"{kind}, such as {quoted(present[0])}; write them as plain numbers to use them"
    kind = "free text" if is_prose else "names or identifiers"
    return f"{kind}, such as {quoted(present[0])}, many seen only once"


def _quantities_in(levels: Sequence[str]) -> str | None:
    if None not in map(number_of, levels):  # plain numbers are levels only if the user says so
        return None
    for kind, pattern in _WRITTEN_AS_TEXT.items():
        if len(levels) >= FEWEST_ROWS / 2 and all(map(pattern.fullmatch, levels)):
            return kind
    return None


def quantities_as_levels(data: Dataset, named: Collection[str]) -> Iterator[str]:
    """A warning for each category, but for the `named`, whose levels look like quantities."""
    for j, levels in data.levels.items():
        present = [level for level in levels if level]
        if data.inputs[j] not in named and (kind := _quantities_in(present)):
            yield (
                f"Warning: {data.inputs[j]} holds {kind}, such as {quoted(present[0])}, which "
                "count as levels in no order; write them as plain numbers if they are quantities"
            )


def doubtful_classes(data: Dataset) -> Iterator[str]:
    """Labels stay as they are written, so a class that may be a slip is pointed out."""
    first: dict[str, str] = {}
    for label in data.classes or ():
        if not isinstance(label, str):
            break
        if not (level := level_of(label)):
            yield f"Warning: {label!r} is a class of {data.target}; if it is a gap, make it empty"
        elif first.setdefault(level, label) != label:
            both = f"{first[level]!r} and {label!r}"
            yield f"Warning: spellings such as {both} are different classes of {data.target}"
            break
    if data.outputs > max(FEWEST_ROWS, len(data) / 2):
        yield (
            f"Warning: {data.target} has {data.outputs} classes in {len(data)} rows; if it is a "
            "quantity, set the task to regression"
        )


def merged_spellings(data: Dataset, cells: Sequence[Array]) -> Iterator[str]:
    """For each category in which two spellings were taken for one level, an example."""
    for j in data.levels:
        first: dict[str, str] = {}
        for text in sorted({cell for cell in cells[j].tolist() if isinstance(cell, str)}):
            if (level := level_of(text)) and first.setdefault(level, text) != text:
                both = f"{quoted(first[level])} and {quoted(text)}"
                yield f"In {data.inputs[j]}, spellings such as {both} count as one level"
                break


def leaks(data: Dataset) -> Iterator[str]:
    """A warning for each input that by itself all but settles the target.

    The rows are sorted by the input, and each row's target is guessed to be its neighbour's.
    """
    order = np.random.default_rng(0).permutation(len(data))[:5000]  # ties must fall at random
    x, y = data.x[order], data.y[order]
    if len(y) < FEWEST_ROWS or len(data.inputs) < 2 or y.ndim > 1 or not np.ptp(y):
        return
    if data.classes is None:
        y = np.searchsorted(np.sort(y), y)  # ranks, which see through a logarithm
        by_chance, unavoidable = 2 * y.var(), 0
    else:
        shares = np.unique(y, return_counts=True)[1] / len(y)
        by_chance, unavoidable = 1 - shares @ shares, len(shares) - 1
    if by_chance * len(y) < FEWEST_ROWS / 2:
        return
    for j, name in enumerate(data.inputs):
        rows = np.argsort(x[:, j], kind="stable")
        if data.classes is None:  # a gap may settle a class, but hardly a number
            rows = rows[~np.isnan(x[rows, j])]
        steps = np.diff(y[rows])
        if j in data.levels:  # levels have no order, so only rows of one level are neighbours
            steps = steps[np.diff(x[rows, j]) == 0]
        if len(steps) < max(len(y) / (2 if j in data.levels else 4), FEWEST_ROWS / 2):
            continue
        if data.classes is None:
            missed = np.sqrt(np.mean(steps**2.0) / by_chance) - 2.5 / len(rows)
        else:
            missed = (
                (np.count_nonzero(steps) - unavoidable * (j not in data.levels))
                / len(steps)
                / by_chance
            )
        if missed <= (MOST_MISTAKES if data.classes else MOST_SCATTER):
            yield (
                f"Warning: {name} alone gives {data.target} away. If it will not be known for "
                "new rows, leave it out of the inputs"
            )

"""Columns that teach nothing, such as identifiers, and columns that give the target away."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from refnet._support.arrays import Array
from refnet._support.wording import quoted
from refnet.data.identifiers import identifiers
from refnet.model.columns import level_of
from refnet.model.rows import Dataset

FEWEST_ROWS = 20  # in fewer, a perfect match or a column without repeats may be chance
GIVEN_AWAY = 0.99  # the share of the target that a leak explains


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
    if counts.sum() >= FEWEST_ROWS / 2 and once > 0.5:
        kind = "free text" if is_prose else "names or identifiers"
        return f"{kind}, such as {quoted(present[0])}, mostly seen only once"
    return None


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
    if len(y) < FEWEST_ROWS or len(data.inputs) < 2 or not np.ptp(y):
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
        steps = np.diff(y[rows])
        if j in data.levels:  # levels have no order, so only rows of one level are neighbours
            steps = steps[np.diff(x[rows, j]) == 0]
        if len(steps) < len(y) / 2:
            continue
        if data.classes is None:
            missed = np.sqrt(np.mean(steps**2.0) / by_chance) - 2.5 / len(y)
        else:
            missed = (
                (np.count_nonzero(steps) - unavoidable * (j not in data.levels))
                / len(steps)
                / by_chance
            )
        if missed <= 1 - GIVEN_AWAY:
            yield (
                f"Warning: {name} alone gives {data.target} away. If it will not be known for "
                "new rows, leave it out of the inputs"
            )

"""Rows that must be held out together, or a network would be judged on what it has seen."""

from collections.abc import Collection, Mapping

import numpy as np

from refnet._support.arrays import Array
from refnet._support.wording import counted

# Groups that the user did not ask for must leave something to hold out.
FEWEST_GROUPS, LARGEST_SHARE = 5, 1 / 3


def row_groups(
    given: Array | None, identities: Mapping[str, Array], copies: Array | None
) -> tuple[Array | None, list[str]]:
    """A number for each row's group, or None if each is alone; and notices.

    Rows are in one group if they are so in the `given` groups, or are `copies`. Without given
    groups, also if they share one of the `identities`, in which NaN is shared with no row.
    """
    groups, notices = given, []
    keys = {name: _alone_if_gap(key) for name, key in identities.items() if given is None}
    for name in sorted(keys, key=lambda name: -keys[name].max()):  # patients before hospitals
        if keys[name].max() + 1 == len(keys[name]):
            continue
        if _can_be_divided(joined := _joined(groups, keys[name])):
            groups = joined
            notices.append(f"Rows that share a value of {name} are held out together")
        elif groups is None:
            notices.append(
                f"{name} has too few values to hold any out, so the error is that of new rows "
                "with these same values; to hold them out all the same, make it the groups"
            )
    if copies is not None and _can_be_divided(joined := _joined(groups, copies)):
        groups, repeats = joined, len(copies) - int(copies.max()) - 1
        if repeats > len(copies) / 20:
            notices.append(f"Copies of a row are held out with it ({counted(repeats, 'row')})")
    return groups, notices


def copies_of(x: Array, y: Array, categories: Collection[int]) -> Array | None:
    """A number for each row, the same for identical ones; None unless there are such copies.

    Where the columns allow hardly more combinations than occur, as a few categories do, rows are
    equal by chance. Each is then evidence of its own, and new rows will be equal to them too.
    The same holds for a row that is far commoner than the rest, such as one of zeros.
    """
    inputs, targets = list(x.T), list(y.reshape(len(y), -1).T)
    same = same_rows([*inputs, *targets])
    _, first, sizes = np.unique(same, return_index=True, return_counts=True)
    is_common = (sizes > max(10 * np.median(sizes), len(same) / 50))[same]
    same = _alone_if_gap(np.where(is_common, np.nan, same))
    if same.max() + 1 == len(same):
        return None
    inputs = [column[first] for column in inputs]
    if same_rows(inputs).max() + 1 < 0.9 * len(first):  # equal inputs leave the target open
        inputs += [column[first] for column in targets]
    elif any(_is_measured(c, sizes.mean()) for j, c in enumerate(inputs) if j not in categories):
        return same
    return same if _combinations(inputs) > 1.5 * len(first) else None


def _is_measured(values: Array, copies: float) -> bool:
    """Whether new rows would have new values. Twelve months in many `copies` are all there are."""
    distinct = np.unique(values[~np.isnan(values)])
    has_fractions = bool(np.any(distinct % 1))
    return len(distinct) >= FEWEST_GROUPS and (has_fractions or len(distinct) >= 2 * copies)


def same_rows(columns: list[Array]) -> Array:
    """A number from 0 for each row, the same for rows that are equal in all the columns."""
    key = np.zeros(len(columns[0]), np.int64)
    tied = np.arange(len(key))  # the rows that no column so far has told from all others
    for column in columns:
        pairs = _numbered(key[tied]) * len(tied) + _numbered(column[tied])
        _, first, own, counts = np.unique(pairs, True, True, True)
        key[tied] = tied[first][own]
        if not len(tied := tied[counts[own] > 1]):
            break
    return _numbered(key)


def _combinations(columns: list[Array]) -> float:
    """About how many different rows the columns allow, but for those that others determine."""
    codes = sorted(map(_numbered, columns), key=lambda code: -code.max())
    key, total = np.zeros(len(codes[0]), np.int64), 1.0
    for code in codes:
        finer = _numbered(key * len(key) + code)
        if finer.max() > key.max():
            key, total = finer, total / float(np.sum((np.bincount(code) / len(code)) ** 2))
    return total


def _numbered(values: Array) -> Array:
    return np.unique(values, return_inverse=True)[1]


def _alone_if_gap(key: Array) -> Array:
    return _numbered(np.where(np.isnan(key), -1 - np.arange(len(key)), key))


def _joined(groups: Array | None, key: Array) -> Array:
    """Groups within which rows are linked, through any others, by `groups` or by `key`."""
    if groups is None:
        return key
    from scipy.sparse import coo_array, csgraph

    size = int(groups.max() + key.max()) + 2
    links = coo_array((np.ones(len(key)), (groups, key + groups.max() + 1)), (size, size))
    return _numbered(csgraph.connected_components(links, directed=False)[1][groups])


def _can_be_divided(groups: Array) -> bool:
    sizes = np.bincount(groups)
    return bool(len(sizes) >= FEWEST_GROUPS and sizes.max() <= LARGEST_SHARE * len(groups))

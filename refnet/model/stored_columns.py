"""The part of a model file that says how the columns become features."""

from collections import Counter
from collections.abc import Mapping, MutableMapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from refnet._support.arrays import Array
from refnet.data.columns.cells import Notation
from refnet.data.columns.dates import ORDERS
from refnet.model.encoding import Category, Encoding


def describe(
    encoding: Encoding | None, inputs: Sequence[str]
) -> tuple[dict[str, Any], dict[str, Array]]:
    """Keys for the header's `table`, and the arrays that go with them."""
    if encoding is None:
        return {}, {}
    table = {
        "categories": {inputs[j]: c.levels for j, c in encoding.categories.items()},
        "flagged": [inputs[j] for j in encoding.flagged],
        "notations": {inputs[j]: asdict(n) for j, n in encoding.notations.items()},
    }
    return table, {f"x_levels_{j}": c.table for j, c in encoding.categories.items()}


def read(
    table: Mapping[str, Any], inputs: Sequence[str], arrays: MutableMapping[str, Array]
) -> Encoding | None:
    """The encoding that `describe` described. The arrays that it uses are taken out."""
    named, written = table.get("categories", {}), table.get("notations", {})
    flagged = distinct(table.get("flagged", []), "flagged")
    place = {name: j for j, name in enumerate(inputs)}
    for name in (*named, *flagged, *written):
        if name not in place or (name in named and (name in flagged or name in written)):
            raise ValueError(f"it encodes {name!r} twice, or though that is none of its inputs")
    categories = {}
    for name, listed in named.items():
        levels, rows = distinct(listed, f"levels of {name}"), arrays.pop(f"x_levels_{place[name]}")
        fits = rows.ndim == 2 and rows.size and len(rows) == len(levels) + 1
        if not (fits and np.isfinite(rows).all() and all(isinstance(v, str) for v in levels)):
            raise ValueError(f"the levels of {name} do not match the array x_levels_{place[name]}")
        categories[place[name]] = Category(levels, rows)
    if not (named or flagged or written):
        return None
    notations = {place[name]: _notation(name, entry) for name, entry in written.items()}
    return Encoding(categories, tuple(place[name] for name in flagged), notations)


def distinct(items: Any, what: str) -> tuple[Any, ...]:
    """A header's list, if it is one of names or labels and none stands twice."""
    if not isinstance(items, list) or any(isinstance(item, list | dict) for item in items):
        raise ValueError(f"its {what} are not a list of names: {items!r}")
    for item, times in Counter(items).most_common(1):
        if times > 1:
            raise ValueError(f"its {what} hold {item!r} {times} times")
    return tuple(items)


def _notation(name: str, entry: Mapping[str, Any]) -> Notation:
    unit, decimal, order = entry["unit"], entry["decimal"], entry["order"]
    if not isinstance(unit, str) or decimal not in ("", ".", ",") or order not in ("", *ORDERS):
        raise ValueError(f"the notation of {name} is {entry}")
    return Notation(unit, decimal, bool(entry["thousands"]), order)

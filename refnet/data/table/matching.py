"""The inputs of a fitted model, found again in a file of new rows."""

from collections.abc import Collection, Sequence

from refnet._support.wording import counted, listed, quoted
from refnet.data.table.source import Block, Source, unnamed


def find_columns(
    source: Source,
    first: Block,
    names: Sequence[str],
    columns: Sequence[str],
    targets: Collection[str],
    chosen: list[str] | None,
) -> tuple[list[int], list[str]]:
    """The place of each of `names`, and any notices. `first` is the first block of rows.

    Where this file or the one that the model was fitted on has no header, columns go by position.
    This file must then hold the inputs alone, or all the `columns` of that one, with or without
    its `targets`. Otherwise `chosen` says which columns to take, in the order of `names`.
    """
    if chosen is not None:
        found = source.find_all(chosen, "--inputs")
        if len(found) != len(names):
            raise ValueError(f"--inputs must name the model's {len(names)}: {listed(names)}")
        return found, []
    if source.header_line and (not columns or any(n != unnamed(j) for j, n in enumerate(columns))):
        return _by_name(source, names), []
    layouts = [
        list(columns),
        [name for name in columns if name not in targets],
        [name for name in columns if name in names] or list(names),
    ]
    for width in range(source.width_in_use(first), len(source.names) + 1):
        for layout in layouts:
            if len(layout) == width and set(names) <= set(layout):
                found = [layout.index(name) for name in names]
                numbers = listed([str(column + 1) for column in found])
                return found, [f"Took the inputs by position, from columns {numbers}"]
    raise ValueError(
        f"it has {counted(source.width_in_use(first), 'column')} ({source.layout()}), which cannot "
        f"be matched to the model's inputs, {listed(names)}; give their numbers here with --inputs"
    )


def _by_name(source: Source, names: Sequence[str]) -> list[int]:
    # An exact match comes first, so that a column "X" cannot stand in for both "X" and "x".
    found = {name: source.named(name) for name in names}
    absent = [
        quoted(name)
        for name, column in found.items()
        if column is None or (source.names[column] != name and source.names[column] in found)
    ]
    if absent:
        raise ValueError(
            f"there is no column {listed(absent)} among {listed(source.names)} "
            f"({source.layout()}); if the inputs have other names here, list them with --inputs"
        )
    return [column for column in found.values() if column is not None]

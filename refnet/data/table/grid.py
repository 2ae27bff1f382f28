"""Opening a table of either format, and holding all its cells as columns of text."""

import os
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain

from refnet.data.table.arff import Arff
from refnet.data.table.delimited import Delimited
from refnet.data.table.lines import numbered_lines
from refnet.data.table.options import Options
from refnet.data.table.source import Block, Source


@contextmanager
def naming_the_file(path: str | os.PathLike[str]) -> Iterator[None]:
    """Put the path in front of the message of any ValueError."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def open_table(
    path: str | os.PathLike[str], options: Options, wanted: list[str], whole: bool = False
) -> Source:
    """The table in a file. `wanted` are names that point to its header."""
    lines, top = numbered_lines(path, options.encoding, whole), []
    for number, line in lines:
        top.append((number, line))
        if line.strip() and not line.lstrip().startswith("%"):
            break
    if top and top[-1][1].lower().split()[:1] == ["@relation"]:
        return Arff(chain(top, lines), options)
    return Delimited(chain(top, lines), options, wanted)


class Grid:
    """All the rows of a table, as one `block` of its `source`."""

    def __init__(self, path: str | os.PathLike[str], options: Options, wanted: list[str]) -> None:
        self.source = source = open_table(path, options, wanted, whole=True)
        self.lines, parts = array("q"), []
        for block in source.blocks():
            self.lines.extend(block.lines)
            parts.append(block.texts)
        if not parts:
            raise ValueError("it has no rows of data")
        self.block = Block(self.lines, ["\n".join(texts) for texts in zip(*parts, strict=True)])
        width = source.width_in_use(self.block)
        del source.names[width:], source.given_names[width:]
        self.names, self.given_names, self.named = source.names, source.given_names, source.named

    def cells(self, column: int) -> list[str]:
        return self.block.texts[column].split("\n")

    def place(self, row: int, column: int) -> str:
        """Where a cell is, for a message."""
        return self.source.place(self.lines[row], column)

"""A table in a file: its columns by name, and its rows a block at a time."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from refnet._support.wording import listed, quoted
from refnet.data.columns.cells import Cells, Conventions, Notation
from refnet.data.columns.words import column_text, tidied

BLOCK_CELLS, BLOCK_ROWS = 100_000, 8192


def unnamed(column: int) -> str:
    """The name of a column that has none. People count from 1."""
    return f"column {column + 1}"


def folded_name(name: str) -> str:
    """A name without the differences that nobody means, such as letter case."""
    return unicodedata.normalize("NFKC", name).casefold().replace("_", " ").rstrip(".").strip("'")


class Block(NamedTuple):
    """Some rows: the line of each, and each column's text with a cell on each line."""

    lines: Sequence[int]
    texts: list[str]

    @classmethod
    def of(cls, lines: Sequence[int], rows: Iterable[Sequence[str]]) -> "Block":
        return cls(lines, [column_text(column) for column in zip(*rows, strict=True)])


class Source(ABC):
    """What the formats have in common.

    Attributes:
        names, given_names: the columns' names, all different; and as the file has them.
        header_line: where those stand, or 0.
        declared: the types that the file gives its columns, by their place.
        weights: the place of a further column, with weights that the file gives its rows.
    """

    weights: int | None = None

    def __init__(self, given_names: list[str], header_line: int, conventions: Conventions) -> None:
        self.given_names, self.header_line, self.conventions = given_names, header_line, conventions
        uses = Counter(given_names)
        self.names = [
            unnamed(j) if not name else name if uses[name] == 1 else f"{name} ({unnamed(j)})"
            for j, name in enumerate(given_names)
        ]
        self.declared: dict[int, Notation | Literal["category"]] = {}
        self._skipped: dict[str, list[int]] = defaultdict(list)  # lines, by the reason

    @abstractmethod
    def blocks(self) -> Iterator[Block]:
        """The rows of data. They can be read once."""

    @abstractmethod
    def layout(self) -> str:
        """How the file is read, in a few words."""

    @property
    def block_rows(self) -> int:
        return min(BLOCK_CELLS // len(self.names) + 1, BLOCK_ROWS)

    def cells(self, block: Block, column: int) -> Cells:
        def place(row: int) -> str:
            return self.place(block.lines[row], column)

        name = self.names[column] if column < len(self.names) else "weight"
        return Cells(name, block.texts[column], place, self.declared.get(column), in_file=True)

    def place(self, line: int, column: int) -> str:
        """Where a cell is, for a message."""
        name = self.given_names[column] if column < len(self.names) else "weight"
        return f"line {line}, {unnamed(column)}" + (f" ({name})" if name else "")

    def notices(self) -> list[str]:
        """A sentence for each kind of line that was passed over."""
        return [
            f"Left out {'line' if len(lines) == 1 else 'lines'} "
            f"{listed([*map(str, lines)], most=5)}: {reason}"
            for reason, lines in self._skipped.items()
        ]

    def named(self, name: str) -> int | None:
        """The column with this name, in another letter case if none has it exactly."""
        name = tidied(name)
        if name in self.names:
            return self.names.index(name)
        wanted = folded_name(name)
        found = [j for j, given in enumerate(self.given_names) if folded_name(given) == wanted]
        if len(found) > 1 and self.header_line:
            raise ValueError(
                f"line {self.header_line} has the name {quoted(name)} in columns "
                f"{listed([str(j + 1) for j in found])}; choose one by number (--target, --inputs)"
            )
        return found[0] if found and name else None

    def find(self, name: str, flag: str) -> int:
        """The column with this name or number; -1 is the last."""
        if (column := self.named(name)) is not None:
            return column
        width = len(self.names)
        if re.fullmatch(r"-?\d+", name) and 1 <= abs(int(name)) <= width:
            return int(name) - 1 if int(name) > 0 else width + int(name)
        known = f"among {listed(self.names)}" if self.header_line else "(see --header, --delimiter)"
        raise ValueError(
            f"there is no column {quoted(name)} {known}; the file was read as {self.layout()}, "
            f"and {flag} takes a name or a number from 1 to {width}"
        )

    def find_all(self, names: Iterable[str], flag: str) -> list[int]:
        """The columns that a flag chooses: names, numbers, and ranges such as 2-10."""
        columns: list[int] = []
        for name in names:
            if self.named(name) is None and (ends := re.fullmatch(r"(\d+)-(\d+)", name)):
                first, last = sorted(self.find(end, flag) for end in ends.groups())
                columns += range(first, last + 1)
            else:
                columns.append(self.find(name, flag))
        for column, count in Counter(columns).items():
            if count > 1:
                raise ValueError(f"{flag} names {quoted(self.names[column])} twice")
        return columns

    def width_in_use(self, block: Block) -> int:
        """The number of columns without those that are only separators at the end of each line."""
        width = len(self.names)
        while width > 1 and not self.given_names[width - 1] and not block.texts[width - 1].strip():
            width -= 1
        return width

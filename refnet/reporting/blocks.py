"""What a report is made of. All text is plain: each way of showing it does its own escaping."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Self

if TYPE_CHECKING:
    import matplotlib.figure

Verdict = Literal["held", "partly held", "not shown", "did not hold"]


@dataclass(frozen=True)
class Heading:
    """A title within a section."""

    text: str


@dataclass(frozen=True)
class Text:
    """A paragraph. A `main` one is set off on the page, and printed in the terminal too."""

    text: str
    main: bool = False


@dataclass(frozen=True)
class Claim:
    """A statement put to the test, what this run says of it, and the numbers that say so."""

    statement: str
    verdict: Verdict
    evidence: str


@dataclass(frozen=True)
class Cell:
    """A table cell that is marked as a winner, or muted as quoted or secondary."""

    text: str
    style: Literal["plain", "winner", "muted"] = "plain"


@dataclass(frozen=True)
class Table:
    """Rows under a header. The first `labels` columns hold words, and the others numbers.

    An empty first cell continues the group of rows above. A `main` table is printed in the
    terminal too.
    """

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]
    note: str = ""
    labels: int = 1
    main: bool = False

    def __post_init__(self) -> None:
        if any(len(row) != len(self.header) for row in self.rows):
            raise ValueError(f"each row of {self.caption!r} needs {len(self.header)} cells")

    def cells(self) -> list[list[Cell]]:
        """The rows, with every entry as a Cell."""
        return [[c if isinstance(c, Cell) else Cell(c) for c in row] for row in self.rows]


@dataclass(frozen=True)
class Figure:
    """A picture. It is embedded in the page, and saved as figures/NAME.FILE_FORMAT."""

    name: str
    caption: str
    image: bytes
    file_format: Literal["png", "gif"] = "png"

    @classmethod
    def of(cls, name: str, caption: str, drawing: "matplotlib.figure.Figure") -> Self:
        """The picture of a Matplotlib figure."""
        from refnet.plots.style import render

        return cls(name, caption, render(drawing))


@dataclass(frozen=True)
class Card:
    """A section at a glance, linked to it by its `name`. A figure is (what, theirs, ours)."""

    name: str
    title: str
    figures: Sequence[tuple[str, str, str]]
    claims: Sequence[Claim]


@dataclass(frozen=True)
class Cards:
    """Cards, side by side where there is room."""

    cards: Sequence[Card]


Block = Heading | Text | Claim | Table | Figure | Cards


@dataclass(frozen=True)
class Section:
    """Blocks under a title. `name` is the section's anchor in the page, such as "ranking"."""

    name: str
    title: str
    blocks: Sequence[Block]

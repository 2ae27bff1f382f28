"""Why one bell beats another: the table of bells.md and the picture of results.md."""

from pathlib import Path

from refnet.reporting import Claim, Figure, Table
from refnet.reproduce.nai import widths
from refnet.reproduce.part import Settings

from ._blocks import replace_block
from .results import markdown, save_small


def generate(docs: Path) -> None:
    blocks = widths.run(Settings(), None).blocks
    (moments, ranking), (_, picture), claims = (
        [block for block in blocks if isinstance(block, kind)] for kind in (Table, Figure, Claim)
    )
    replace_block(docs / "bells.md", "moments", markdown(moments.header, moments.rows))
    save_small(picture, docs / "figures" / "results-widths.png")
    print("For the text of results.md:", markdown(ranking.header, ranking.rows), *claims, sep="\n")

"""The one table of docs/performance.md. A run renews the rows and the columns that it measured."""

import statistics
from typing import NamedTuple

from scripts.manual_parts._blocks import replace_block, table

HEADER = ("work", "against", "time", "ratio", "least", "of BLAS", "AVX2: ratio", "least", "of BLAS")


class Case(NamedTuple):
    seconds: float  # that refnet took
    ratio: float  # the other's time over that
    share: float | None = None  # of the rate that BLAS reaches on the same cores


class Row(NamedTuple):
    work: str
    against: str
    cases: list[Case]

    def cells(self):
        seconds, ratios, shares = zip(*self.cases, strict=True)
        mean = statistics.geometric_mean
        figures = f"**{mean(ratios):.2f}**", f"{min(ratios):.2f}" * (len(ratios) > 1)
        share = "" if None in shares else f"{mean(shares):.0%}"
        return [self.work, self.against, duration(mean(seconds)), *figures, share]


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def summary(rows):
    return table(HEADER[:6], [row.cells() for row in rows])


def record(page, rows, is_avx2):
    block = page.read_text(encoding="utf-8").partition("<!-- generated: speed -->")[2]
    lines = block.partition("<!-- end")[0].strip().splitlines()[2:]
    known = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]
    known = {tuple(cells[:2]): cells for cells in known}
    for row in rows:
        cells = known.setdefault(row[:2], [*row[:2], *[""] * (len(HEADER) - 2)])
        if is_avx2:
            cells[6:] = row.cells()[3:]
        else:
            cells[:6] = row.cells()
    replace_block(page, "speed", table(HEADER, known.values()))

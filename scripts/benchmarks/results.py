"""The tables of docs/performance.md. Each benchmark fills the block that has its name."""

import statistics
from typing import NamedTuple

from scripts.manual_parts._blocks import table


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
        least = f"{min(ratios):.2f}" if len(ratios) > 1 else ""
        share = "" if None in shares else f"{mean(shares):.0%}"
        return [
            self.work,
            self.against,
            duration(mean(seconds)),
            f"{mean(ratios):.2f}",
            least,
            share,
        ]


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def summary(rows):
    """A table of rows, without the columns that none of them fills."""
    header = "work", "against", "time", "ratio", "least", "of BLAS"
    columns = [c for c in zip(header, *(row.cells() for row in rows), strict=True) if any(c[1:])]
    header, *lines = zip(*columns, strict=True)
    return table(header, lines)

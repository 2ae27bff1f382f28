"""What `gradcheck` returns."""

import math
from dataclasses import dataclass, field

from refnet.oracle.verdicts import Report


@dataclass(frozen=True)
class Entry:
    """One entry of the gradient: `got` from grad, `expected` ± `error` from differences."""

    key: str  # in the dict, or "x" for a bare array
    index: tuple[int, ...]
    got: float
    expected: float
    error: float
    name: str = field(init=False)  # such as "W0[2, 5]"

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", f"{self.key}{list(self.index) if self.index else ''}")


@dataclass(frozen=True, repr=False)
class GradcheckReport(Report):
    """The verdict, "accurate", "wrong" or "inconclusive", with its reason and the worst entry."""

    verdict: str
    reason: str
    worst: Entry | None = None
    notes: tuple[str, ...] = ()

    @property
    def subject(self) -> str:
        return self.reason

    def _details(self) -> list[str]:
        if not (worst := self.worst) or not math.isfinite(worst.error):
            return []
        return [
            f"worst entry {worst.name}: got {worst.got:.12g},"
            f" differences give {worst.expected:.12g} ± {worst.error:.1g}"
        ]

"""What `gradcheck` returns."""

import math
from dataclasses import asdict, dataclass
from typing import Any

from refnet.oracle.verdicts import Report


@dataclass(frozen=True)
class Entry:
    """One entry of the gradient: `got` from grad, `expected` ± `error` from differences."""

    key: str  # in the dict, or "x" for a bare array
    index: tuple[int, ...]
    got: float
    expected: float
    error: float

    @property
    def name(self) -> str:
        """Such as "W0[2, 5]"."""
        return f"{self.key}{list(self.index) if self.index else ''}"


@dataclass(frozen=True, repr=False)
class GradcheckReport(Report):
    """The verdict, "accurate", "wrong" or "inconclusive", with its reason and the worst entry."""

    verdict: str
    reason: str
    worst: Entry | None = None
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        lines = [f"{self.verdict}: {self.reason}"]
        if (worst := self.worst) and math.isfinite(worst.error):
            lines.append(
                f"  worst entry {worst.name}: got {worst.got:.12g},"
                f" differences give {worst.expected:.12g} ± {worst.error:.1g}"
            )
        return "\n".join([*lines, *(f"  note: {note}" for note in self.notes)])

    def _content(self) -> dict[str, Any]:
        worst = {"name": self.worst.name, **asdict(self.worst)} if self.worst else None
        return {"reason": self.reason, "worst": worst, "notes": self.notes}

"""What the checkers' verdicts mean, and what their reports have in common."""

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from refnet._support.arrays import Array
from refnet.reporting import as_json

VERDICTS = ("accurate", "imprecise", "inconclusive", "wrong")  # from the best to the worst
ACCURATE, IMPRECISE, INCONCLUSIVE, WRONG = range(4)
CANCELLATION = "cancellation: a small result is taken as the difference of larger terms"


def factor_text(factor: float) -> str:
    """As the likely cause of a failure."""
    if abs(factor + 1) < 1e-3:
        return "a flipped sign"
    if abs(factor - 1) < 1e-3:
        return f"a constant factor of 1 {'+' if factor > 1 else '−'} {abs(factor - 1):.2g}"
    return f"a constant factor of {factor:.4g}"


def margin_text(units: float, bound: float) -> str:
    """How close an accurate result came to not being so."""
    if units > bound:
        return f"within the budget, though up to {units:.2g} units off"
    return f"at most {units:.2g} of the {bound:g} units allowed"


@dataclass(frozen=True)
class Budget:
    """The user's own tolerance, atol + rtol · |expected|. With one, nothing is "imprecise"."""

    rtol: float
    atol: float

    def allowed(self, expected: Array) -> Array:
        allowed: Array = self.atol + self.rtol * np.nan_to_num(np.abs(expected), posinf=0.0)
        return allowed

    def __str__(self) -> str:
        return f"a budget of rtol={self.rtol:g}, atol={self.atol:g}"


def as_budget(rtol: Any, atol: Any) -> Budget | None:
    """None unless one of the two is given; the other is then 0."""
    for name, value in (("rtol", rtol), ("atol", atol)):
        if not (value is None or (isinstance(value, Real) and 0 <= float(value) < math.inf)):
            raise ValueError(f"{name} must be a finite number of at least 0, not {value!r}")
    return None if rtol is None and atol is None else Budget(float(rtol or 0), float(atol or 0))


class Report(ABC):
    """A verdict with its evidence. It prints as text, and is true only if "accurate"."""

    verdict: str
    notes: tuple[str, ...]

    @property
    @abstractmethod
    def subject(self) -> str:
        """What follows the verdict on the first line."""

    @abstractmethod
    def _details(self) -> list[str]:
        """The lines between that one and the notes."""

    def __str__(self) -> str:
        notes = [f"note: {note}" for note in self.notes]
        return "\n  ".join([f"{self.verdict}: {self.subject}", *self._details(), *notes])

    def __repr__(self) -> str:
        return str(self)

    def __bool__(self) -> bool:
        # Otherwise `assert refnet.check(...)` would pass whatever the verdict.
        return self.verdict == "accurate"

    def to_json(self) -> str:
        """The report as strict JSON, in which NaN and infinities are null."""
        document = {"verdict": self.verdict, **_shown(self)}
        return json.dumps(as_json(document), indent=1, allow_nan=False)

    def assert_accurate(self) -> None:
        """Raise an AssertionError that shows this report unless the verdict is "accurate"."""
        __tracebackhide__ = True  # pytest then points at the caller
        if self.verdict != "accurate":
            raise AssertionError(str(self))

    def assert_not_wrong(self) -> None:
        """Raise an AssertionError that shows this report if the verdict is "wrong"."""
        __tracebackhide__ = True
        if self.verdict == "wrong":
            raise AssertionError(str(self))


@dataclass(frozen=True, repr=False)
class FindingsReport(Report):
    """A finding for each quantity that was judged. The verdict is that of the worst."""

    verdict: str = field(init=False)
    notes: tuple[str, ...] = field(default=(), kw_only=True)

    if TYPE_CHECKING:  # fields of each subclass

        @property
        def findings(self) -> Mapping[str, Any]: ...
        @property
        def budget(self) -> Budget | None: ...

    def __post_init__(self) -> None:
        worst = max((finding.verdict for finding in self.findings.values()), key=VERDICTS.index)
        object.__setattr__(self, "verdict", worst)

    def _details(self) -> list[str]:
        lines = [f"held to {self.budget}"] if self.budget else []
        for name, finding in self.findings.items():
            first, *rest = finding.describe()
            lines += [f"{name}: {first}", *(f"  {line}" for line in rest)]
        return lines


def _shown(thing: Any) -> Any:
    """A dataclass as a dict, less the bulky fields that its repr leaves out too."""
    if is_dataclass(thing):
        return {one.name: _shown(getattr(thing, one.name)) for one in fields(thing) if one.repr}
    if isinstance(thing, Mapping):
        return {key: _shown(part) for key, part in thing.items()}
    return [_shown(part) for part in thing] if isinstance(thing, tuple) else thing

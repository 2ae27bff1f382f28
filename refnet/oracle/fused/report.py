"""What `check_op` returns: a finding for each output and gradient, from its cases."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from refnet.oracle.frameworks import Call, Framework
from refnet.oracle.verdicts import VERDICTS, Budget, FindingsReport, margin_text

LISTED = 3  # of the other cases that fail


class Inputs(NamedTuple):
    """What repeats a case: `function(*args, **kwargs)`, then `upstream` sent back through it."""

    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    upstream: Any  # one tensor, or a tuple with one for each output that has a gradient


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """How one result fared in one case, and its worst entry. `index` is None if the call failed."""

    case: str
    verdict: str
    cause: str | None = None
    index: tuple[int, ...] | None = None
    got: float = np.nan
    expected: float = np.nan
    units: float = np.nan  # of honest rounding
    bound: float = np.nan  # the units that count as accurate
    failures: int = 0
    entries: int = 0  # those that were judged
    region: tuple[tuple[int, int], ...] = ()  # for each axis, the slice that holds the failures
    call: Call = field(repr=False)
    framework: Framework = field(repr=False)

    @property
    def inputs(self) -> Inputs:
        """New tensors with this case's values, types, strides and device."""
        made = self.framework.tensors_for
        with self.framework.scope(self.call):
            upstream = tuple(made(self.call.upstream).values())
            args, kwargs = self.call.split(self.call.arguments | made(self.call.tensors))
        return Inputs(args, kwargs, upstream[0] if len(upstream) == 1 else upstream)

    def describe(self) -> list[str]:
        if self.index is None:
            return [f"with {self.case}: it {self.cause}"]
        where, worst = "", f"got {self.got:.9g}, expected {self.expected:.9g}"
        if self.region:
            region = ", ".join(f"{low}:{high}" for low, high in self.region)
            where = f": {self.failures:,} of {self.entries:,} entries, within [{region}]"
            worst = f"at {list(self.index)} {worst}"
        if np.isfinite([self.got, self.units]).all():
            worst += f" ({self.units:.3g} units of rounding; {self.bound:g} are accurate)"
        return [f"with {self.case}{where}", f"worst: {worst}", f"likely cause: {self.cause}"]


@dataclass(frozen=True)
class OpFinding:
    """One output or gradient over all cases. `worst` is the first case to earn the verdict."""

    verdict: str
    worst: Outcome
    outcomes: tuple[Outcome, ...]

    @classmethod
    def of(cls, outcomes: list[Outcome]) -> "OpFinding":
        worst = max(outcomes, key=lambda outcome: VERDICTS.index(outcome.verdict))
        if worst.verdict == "accurate":
            worst = max(outcomes, key=lambda outcome: outcome.units)
        return cls(worst.verdict, worst, tuple(outcomes))

    def describe(self) -> list[str]:
        worst, count = self.worst, len(self.outcomes)
        if self.verdict == "accurate":
            return [f"accurate in {count} cases, {margin_text(worst.units, worst.bound)}"]
        others = [
            one.case for one in self.outcomes if one.verdict == self.verdict and one is not worst
        ]
        more = f"; and {len(others) - LISTED} more" if len(others) > LISTED else ""
        also = [f"also with {'; '.join(others[:LISTED])}{more}"] if others else []
        share = (
            f"{len(others) + 1} of {count} cases"
            if worst.index is not None
            else f"{count} case{'s' * (count > 1)}"
        )
        return [f"{self.verdict} in {share}", *worst.describe(), *also]


@dataclass(frozen=True, repr=False)
class OpReport(FindingsReport):
    """The verdict, "accurate", "imprecise" or "wrong", is that of the worst finding."""

    function: str
    reference: str
    dtype: str
    # By "output" or "output[0]", and "grad_x". Under "call" are the cases in which the function
    # raised or wrote to what it was handed.
    findings: dict[str, OpFinding]
    budget: Budget | None = None

    @property
    def subject(self) -> str:
        return f"{self.function} in {self.dtype}, against {self.reference}"

    @property
    def worst(self) -> Outcome:
        """The outcome behind the verdict. Its `inputs` repeat it."""
        return next(one.worst for one in self.findings.values() if one.verdict == self.verdict)

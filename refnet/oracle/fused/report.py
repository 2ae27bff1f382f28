"""What `check_op` returns: a finding for each output and gradient, from its cases."""

import os
import pickle
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from refnet.oracle.frameworks import Call, Framework, Function, Tensor
from refnet.oracle.frameworks.base import arguments_for
from refnet.oracle.verdicts import VERDICTS, Budget, FindingsReport, margin_text

LISTED = 3  # of the other cases that fail; a result that is wrong in so many is tried in no more


class Inputs(NamedTuple):
    """What repeats a case: `function(*args, **kwargs)`, then `upstream` sent back through it."""

    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    upstream: Any  # one tensor, or a tuple with one for each output that has a gradient


@dataclass(frozen=True, kw_only=True)
class CaseResult:
    """How one result fared in one case, and its worst entry. `index` is None if the call failed."""

    case: str
    kind: str = ""  # of the case, as in `skip`
    verdict: str
    cause: str | None = None
    index: tuple[int, ...] | None = None
    got: float = np.nan
    expected: float = np.nan
    units: float = np.nan  # of honest rounding
    bound: float = np.nan  # the units that count as accurate
    allowed: float = np.nan  # that as an error, at this entry
    failures: int = 0
    entries: int = 0  # those that were judged
    region: tuple[tuple[int, int], ...] = ()  # for each axis, the slice that holds the failures
    rejects_zeros: bool = False  # whether zeros, and so a flipped sign, would have failed
    call: Call | None = field(default=None, repr=False)
    framework: Framework | None = field(default=None, repr=False)

    @property
    def inputs(self) -> Inputs:
        """New tensors with this case's values, types, strides and device."""
        if not (self.call and self.framework):
            raise ValueError("the inputs are kept only for the worst case of each finding")
        made = self.framework.tensors_for
        with self.framework.scope(self.call):
            upstream = tuple(made(self.call.upstream).values())
            args, kwargs = arguments_for(self.call, made(self.call.inputs))
        return Inputs(args, kwargs, upstream[0] if len(upstream) == 1 else upstream)

    def __getstate__(self) -> dict[str, Any]:
        try:
            if self.call:
                pickle.dumps(self.call.split(lambda _, x: None if isinstance(x, Tensor) else x))
        except (pickle.PicklingError, AttributeError, TypeError):  # a lambda among the arguments
            return vars(self) | {"call": None}
        return vars(self)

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
    worst: CaseResult
    cases: tuple[CaseResult, ...]

    @classmethod
    def of(cls, cases: list[CaseResult]) -> "OpFinding":
        worst = max(cases, key=lambda result: VERDICTS.index(result.verdict))
        if worst.verdict == "accurate":
            worst = max(cases, key=lambda result: (result.call is not None, result.units))
        light = (one if one is worst else replace(one, call=None) for one in cases)
        return cls(worst.verdict, worst, tuple(light))

    def describe(self) -> list[str]:
        worst, count = self.worst, len(self.cases)
        if self.verdict == "accurate":
            return [f"accurate in {count} cases, {margin_text(worst.units, worst.bound)}"]
        if self.verdict == "inconclusive":
            return [f"inconclusive: {worst.cause}"]
        others = [
            one.case for one in self.cases if one.verdict == self.verdict and one is not worst
        ]
        more = f"; and {len(others) - LISTED} more" if len(others) > LISTED else ""
        also = [f"also with {'; '.join(others[:LISTED])}{more}"] if others else []
        if worst.index is None:  # only the calls that failed are counted
            share = "1 case" if count == 1 else f"{count} cases"
        elif self.verdict == "wrong" and len(others) == LISTED:
            share = f"{LISTED + 1} of the first {count} cases"
        else:
            share = f"{len(others) + 1} of {count} cases"
        return [f"{self.verdict} in {share}", *worst.describe(), *also]


@dataclass(frozen=True, repr=False)
class OpReport(FindingsReport):
    """The verdict, "accurate", "imprecise", "inconclusive" or "wrong", is the worst finding's."""

    function: str
    reference: str
    dtype: str
    # By "output" or "output[0]", "buffer_running_mean", "grad_x", "grad2_x" and "jvp". Under "call"
    # are the cases in which the function raised or wrote to what it was handed.
    findings: dict[str, OpFinding]
    budget: Budget | None = None
    precision: str | None = None  # a narrower type that it computes in
    submodule: str | None = None  # of a wrong model, the first that is wrong by itself
    callable: Function | None = field(default=None, repr=False)  # which a pickle leaves out

    @property
    def subject(self) -> str:
        inside = f" with steps in {self.precision}" if self.precision else ""
        return f"{self.function} in {self.dtype}{inside}, against {self.reference}"

    @property
    def worst(self) -> CaseResult:
        """The result behind the verdict. Its `inputs` repeat it."""
        return self.findings[self.worst_name].worst

    @property
    def worst_name(self) -> str:
        """The name of the finding behind the verdict."""
        return next(name for name, one in self.findings.items() if one.verdict == self.verdict)

    def write_script(self, path: str | os.PathLike[str]) -> None:
        """Write a script that repeats the failure without refnet, and a .pkl file beside it.

        That file holds the function and its inputs. Writing it needs the package cloudpickle.
        """
        from refnet.oracle.fused.script import write_script

        write_script(self, path)

    def _details(self) -> list[str]:
        where = [f"the first wrong submodule is {self.submodule}"] if self.submodule else []
        return where + super()._details()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"callable": None}

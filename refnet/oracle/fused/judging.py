"""From the results in one case to verdicts: which errors are rounding, and which are not.

Size settles most of it. For the rest there is a test: rounding errors are noise, which comes out
differently when the inputs move a little, whereas a wrong formula makes the same error again.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from refnet._support.arrays import Array
from refnet.oracle.calling import Misbehaviour
from refnet.oracle.formats import FORMATS, Format
from refnet.oracle.fused.cases import Case, nudged, size_of
from refnet.oracle.fused.reference import Reference
from refnet.oracle.fused.report import Outcome
from refnet.oracle.fused.rounding import Rounding
from refnet.oracle.fused.subject import Numbers, Runner
from refnet.oracle.verdicts import (
    ACCURATE,
    CANCELLATION,
    IMPRECISE,
    VERDICTS,
    WRONG,
    Budget,
    factor_text,
)

FLOAT32 = FORMATS["float32"]
NUDGES = 3
VISIBLE = 1 / 16  # of a unit in 16 bits: a formula that is off by less is a fair approximation


class Unjudged(Exception):
    """The reference has no answer in this case. The text says why."""


@dataclass(frozen=True)
class Judge:
    """Holds `function` to `reference`, within the rounding of `form` or else the `budget`."""

    function: Runner
    reference: Reference
    form: Format
    usual: dict[str, float]  # the size of each result in the ordinary case
    budget: Budget | None = None

    def trial(self, case: Case) -> "Trial":
        """Run both sides. What the function does amiss is a `Misbehaviour`."""
        try:  # the reference goes first: inputs that it refuses are not the function's fault
            self.reference.require_answer(case.call)
        except Misbehaviour as fault:
            raise Unjudged(f"the reference {fault}") from None
        got = self.function(case.call)
        try:
            rounding = Rounding(case, self.form, self.reference.near(case.call, got), self.usual)
        except Misbehaviour as fault:
            raise Unjudged(f"the reference {fault}") from None
        shapes = {name: values.shape for name, values in rounding.expected.items()}
        if {name: values.shape for name, values in got.items()} != shapes:
            raise Misbehaviour("returned other shapes than the reference")
        return Trial(self, case, got, rounding)


@dataclass(frozen=True)
class Trial:
    """The function's results in one case, beside the reference's."""

    judge: Judge
    case: Case
    got: Numbers
    rounding: Rounding

    def outcome(self, name: str) -> Outcome:
        outcome = self._by_rounding(name)
        return self._by_budget(name, self.judge.budget, outcome) if self.judge.budget else outcome

    def rounds_like(self, form: Format) -> list[str]:
        """The results whose errors are too large for the judge's type, but are `form`'s noise."""
        coarse = Rounding(self.case, form, self.rounding.truth, self.judge.usual)
        return [
            name
            for name in self.got
            if (failing := self._units(name) > self.rounding.bound).any()
            and (self._error(name) <= coarse.outer_limit(name)).all()
            and not self._repeats(name, failing, form)
        ]

    def is_misrounded(self, name: str) -> bool:
        """Whether it is not what the right formula gives in float32, rounded once."""
        half_ulp = 0.55 * self.judge.form.ulp(self.rounding.expected[name])
        return bool(np.any(self._error(name) > half_ulp + 16 * self.rounding.inner_unit(name)))

    def in_float32(self) -> "Trial":
        """The same numbers, handed over in a type where 16-bit rounding hides nothing."""
        name, call = f"{self.case.name}, handed over as float32", self.case.call.widened("float32")
        return replace(self.judge, form=FLOAT32).trial(replace(self.case, name=name, call=call))

    def confirmed_by(self, wide: "Trial", name: str) -> Outcome | None:
        """A "wrong" outcome, if the error here is one that the function also makes in float32."""
        visible = wide._error(name) > VISIBLE * self.rounding.least_unit(name)
        if not visible.any() or (outcome := wide.outcome(name)).verdict != "wrong":
            return None
        from_wide = size_of((self.got[name] - wide.got[name])[visible])
        from_truth = size_of((self.got[name] - wide.rounding.expected[name])[visible])
        both_break = np.any(visible & ~np.isfinite(self.got[name]) & ~np.isfinite(wide.got[name]))
        if both_break or (from_wide < from_truth and wide._repeats(name, visible, self.judge.form)):
            return replace(outcome, cause=f"{outcome.cause}, in {self.judge.form.name} as well")
        return None

    def _by_rounding(self, name: str) -> Outcome:
        units, bound = self._units(name), self.rounding.bound
        if self._is_biased(name):
            return self._outcome(name, WRONG, self._cause(name, units > 0.5), units, 2 * units)
        if units.max() > bound and np.isfinite(plain := self._plain_units(name)):
            # Twice what the user's own formula loses in this type is always allowed.
            units = units / max(2 * plain / bound, 1)
        grade, cause = self._grade(name, units > bound)
        return self._outcome(name, grade, cause, units, units / bound)

    def _grade(self, name: str, beyond: Array) -> tuple[int, str | None]:
        if not beyond.any():
            return ACCURATE, None
        error, form = self._error(name), self.judge.form
        failing = beyond & (error > self.rounding.cancellation(name))
        if not failing.any() or self.case.kind == "offset":
            return IMPRECISE, CANCELLATION
        if form.name == "float16" and self.case.strains_float16:
            return IMPRECISE, "a step leaves the narrow range of float16; compute it in float32"
        if not np.isfinite(self._plain_units(name)):
            return IMPRECISE, "overflow, which the reference also suffers in this type"
        is_gross = np.any(failing & (error > self.rounding.outer_limit(name)))
        if is_gross or self._repeats(name, failing, form):
            return WRONG, self._cause(name, failing)
        return IMPRECISE, "rounding errors pile up, as in a long sum without a wider accumulator"

    def _by_budget(self, name: str, budget: Budget, unbudgeted: Outcome) -> Outcome:
        expected, tiny = self.rounding.expected[name], self.judge.form.tiny
        excused = self.rounding.doubt(name) + tiny * (np.abs(expected) < tiny)
        if self.case.is_extreme:
            # The budget was set with the user's inputs in mind. Here rounding is allowed too.
            growth = size_of(expected) / (self.judge.usual[name] or np.inf)
            budget = replace(budget, atol=budget.atol * max(1, growth, *self.case.growth.values()))
            units = self.rounding.bound if unbudgeted.verdict == "wrong" else np.inf
            excused = units * self.rounding.unit(name)
        excess = np.nan_to_num(self._error(name) / (budget.allowed(expected) + excused))
        grade = WRONG if excess.max() > 1 else ACCURATE
        cause = (unbudgeted.cause or "the budget is tighter than rounding") if grade else None
        return self._outcome(name, grade, cause, self._units(name), excess)

    def _is_biased(self, name: str) -> bool:
        """Whether a 16-bit result is off as a whole, though no one entry need stand out."""
        form, known = self.judge.form, np.isfinite(self.rounding.expected[name])
        if not (form.is_short and self.case.kind == "ordinary"):
            return False
        typical = size_of(self._error(name)[known]) / size_of(self.rounding.least_unit(name)[known])
        return typical > 1.2 and self._repeats(name, known, form)

    def _repeats(self, name: str, where: Array, form: Format) -> bool:
        """Whether the errors at these entries stay when the inputs move by more than rounding."""
        weights = 1 / self.rounding.least_unit(name)[where]
        errors = (self.got[name] - self.rounding.expected[name])[where] * weights
        for seed in range(NUDGES):
            call = nudged(self.case.call, [*self.case.growth], max(4 * form.eps, 2.0**-12), seed)
            try:
                again = self.judge.function(call)[name] - self.rounding.truth(call).expected[name]
            except Misbehaviour:
                return False
            if not np.linalg.norm(again[where] * weights - errors) < np.linalg.norm(errors) / 3:
                return False
        return True

    def _error(self, name: str) -> Array:
        return self.rounding.error(name, self.got[name])

    def _units(self, name: str) -> Array:
        return self.rounding.units(name, self.got[name])

    @cached_property
    def _plain(self) -> Numbers:
        return self.judge.reference.rounded_as(self.judge.form, self.case.call)

    def _plain_units(self, name: str) -> float:
        """The worst error of the user's formula when it is itself run in the types under test."""
        if name not in self._plain:
            return 0.0
        units = self.rounding.units(name, self._plain[name])
        overflows = ~np.isfinite(self._plain[name]) & (units > self.rounding.bound)
        return np.inf if overflows.any() else float(units.max())

    def _cause(self, name: str, failing: Array) -> str:
        got, expected = self.got[name][failing], self.rounding.expected[name][failing]
        if not np.isfinite(got).all():
            return "overflow, or an undefined step such as 0/0 or 0·∞"
        if not got.any():
            return "the result is 0 where the true one is not"
        factor = float(np.median(got / expected))
        if len(got) < 4 or not size_of(got - factor * expected) < size_of(got - expected) / 4:
            return "the formula differs from the reference"
        sent = [one.values for one in self.case.call.upstream.values()]
        is_unused = len(sent) == 1 == sent[0].size and abs(factor * sent[0].item() - 1) < 0.02
        return "the upstream gradient is not used" if is_unused else factor_text(factor)

    def _outcome(
        self, name: str, grade: int, cause: str | None, units: Array, excess: Array
    ) -> Outcome:
        """`excess` is each entry's error over what it is allowed."""
        expected = self.rounding.expected[name]
        index = tuple(map(int, np.unravel_index(np.argmax(excess), excess.shape)))
        failing = np.argwhere(excess > 1)
        return Outcome(
            case=self.case.name,
            verdict=VERDICTS[grade],
            cause=cause,
            index=index,
            got=float(self.got[name][index]),
            expected=float(expected[index]),
            units=float(units[index]),
            bound=self.rounding.bound,
            failures=len(failing),
            entries=int(np.sum(~np.isnan(expected))),
            region=tuple((int(axis.min()), int(axis.max()) + 1) for axis in failing.T if axis.size),
            call=self.case.call,
            framework=self.judge.function.framework,
        )

"""From the results in one case to verdicts: which errors are rounding, and which are not.

Size settles most of it. For the rest there is a test: rounding errors are noise, which comes out
differently when the inputs move a little, whereas a wrong formula makes the same error again.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from refnet._support.arrays import Array
from refnet.oracle.calling import Misbehaviour
from refnet.oracle.formats import FORMATS, Format
from refnet.oracle.frameworks import Call, Results
from refnet.oracle.fused.cases import Case, nudged, size_of
from refnet.oracle.fused.reference import Reference, Truth
from refnet.oracle.fused.report import CaseResult
from refnet.oracle.fused.rounding import Rounding
from refnet.oracle.fused.subject import Numbers, Runner, as_numbers, is_derivative
from refnet.oracle.fused.ties import Neighbourhood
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
NARROW_RANGE = "a step leaves the narrow range of float16; compute it in float32"
OVERFLOW = "overflow, which the reference also suffers in this type"
LONG_SUM = "rounding errors pile up, as in a long sum without a wider accumulator"
NARROWER_STEP = "a step in a narrower type; if that is meant, name it, as in precision='bfloat16'"
ABSORBED = "the formula itself loses such tiny inputs in a sum"
NUDGES = 3
VISIBLE = 1 / 16  # of a unit in 16 bits: a formula that is off by less is a fair approximation


class NotTried(Exception):
    """Nothing can be compared in this case. The text says why."""


@dataclass(frozen=True)
class Criteria:
    """`function` is held to `reference`, within the rounding of `form` or else the `budget`."""

    function: Runner
    reference: Reference
    form: Format
    usual: dict[str, float]  # the size of each result in the ordinary case
    budget: Budget | None = None

    def run(self, case: Case) -> Results:
        """The function's side. Inputs that the reference refuses too are not its fault."""
        try:
            return self.function.results(case.call)
        except Misbehaviour as fault:
            self._truth(case, {})
            if case.kind != "given" and self.reference.fails_alike(case.call, fault):
                raise NotTried(f"both {fault}") from None
            raise

    def compare(
        self, case: Case, results: Results | None = None, like: "Comparison | None" = None
    ) -> "Comparison":
        """Run both sides, or take the function's `results` and the truth of a `like` case.

        What the function does amiss is a `Misbehaviour`.
        """
        results = results or self.run(case)
        got = as_numbers(results, case.call)
        if like and not self.reference.is_differenced:
            near, truth = like.rounding.truth, like.rounding.here
        else:
            near, truth = self._truth(case, got)
        if any(k not in truth.expected or truth.expected[k].shape != got[k].shape for k in got):
            raise Misbehaviour("returned other shapes than the reference")
        if any(label not in got for label in truth.expected if label.startswith("output")):
            raise Misbehaviour("returned fewer outputs than the reference")
        rounding = Rounding(case, self.form, near, truth, self.usual)
        return Comparison(self, case, results, got, rounding)

    def _truth(self, case: Case, got: Numbers) -> tuple[Callable[[Call], Truth], Truth]:
        try:
            near = self.reference.near(case.call, got)
            truth = near(case.call)
        except Misbehaviour as fault:
            raise NotTried(f"the reference {fault}") from None
        if case.kind not in ("masks", "shapes") and self.reference.has_more_gaps(truth.expected):
            raise NotTried("the reference is not finite")
        return near, truth


@dataclass(frozen=True)
class Comparison:
    """The function's results in one case, beside the reference's."""

    criteria: Criteria
    case: Case
    results: Results
    got: Numbers
    rounding: Rounding
    _errors: Numbers = field(default_factory=dict)
    _nearby: dict[tuple[float, int], Numbers] = field(default_factory=dict)

    def result(self, name: str) -> CaseResult:
        """The verdict on one result. It is "inconclusive" if this case cannot judge it."""
        outputs, buffers = self.results.outputs, self.results.buffers
        tensor = outputs.get(name) or buffers.get(name.removeprefix("buffer_"))
        has_integers = tensor is not None and not tensor.is_float
        result = self._of_integers(name) if has_integers else self._by_rounding(name)
        may_jump = has_integers or is_derivative(name)
        if result.verdict == "wrong" and may_jump and self._is_absorbed(name):
            return replace(result, verdict="inconclusive", cause=ABSORBED)
        if self.criteria.budget and not has_integers:
            return self._by_budget(name, self.criteria.budget, result)
        return result

    def rounds_like(self, form: Format) -> list[str]:
        """The results whose errors are too large for this type, but are the noise of `form`."""
        own = self.rounding
        coarse = Rounding(self.case, form, own.truth, own.here, self.criteria.usual)
        return [
            name
            for name in self.got
            if (failing := self._error(name) > own.allowed(name, self._error(name))).any()
            and (self._error(name) <= coarse.outer_limit(name)).all()
            and not self._repeats(name, failing, form)
        ]

    def is_misrounded(self, name: str) -> bool:
        """Whether it is not what the right formula gives in float32, rounded once."""
        half_ulp = 0.55 * self.criteria.form.ulp(self.rounding.expected[name])
        return bool(np.any(self._error(name) > half_ulp + 16 * self.rounding.inner_unit(name)))

    def in_float32(self) -> "Comparison":
        """The same numbers, handed over in a type where 16-bit rounding hides nothing."""
        name, call = f"{self.case.name}, handed over as float32", self.case.call.widened("float32")
        case = replace(self.case, name=name, call=call)
        return replace(self.criteria, form=FLOAT32).compare(case, like=self)

    def confirmed_by(self, wide: "Comparison", name: str) -> CaseResult | None:
        """A "wrong" result, if the error here is one that the function also makes in float32."""
        visible = wide._error(name) > VISIBLE * self.rounding.least_unit(name)
        if not visible.any() or (result := wide.result(name)).verdict != "wrong":
            return None
        from_wide = size_of((self.got[name] - wide.got[name])[visible])
        from_truth = size_of((self.got[name] - wide.rounding.expected[name])[visible])
        both_break = np.any(visible & ~np.isfinite(self.got[name]) & ~np.isfinite(wide.got[name]))
        if both_break or (
            from_wide < from_truth and wide._repeats(name, visible, self.criteria.form)
        ):
            return replace(result, cause=f"{result.cause}, in {self.criteria.form.name} as well")
        return None

    def _of_integers(self, name: str) -> CaseResult:
        expected = self.rounding.expected[name]
        is_valid, is_tied = self.got[name] == expected, np.zeros(expected.shape, bool)
        if not is_valid.all():
            is_valid, is_tied = self._neighbourhood.choices(name, self.got[name])
            is_valid |= self.got[name] == self._own.get(name, expected)
        allowed = np.where(is_tied, np.inf, 0.5)
        grade, cause = (ACCURATE, None) if is_valid.all() else (WRONG, "it is no valid choice")
        if grade and self.criteria.form.name == "float16" and self.case.strains_float16:
            grade, cause = IMPRECISE, NARROW_RANGE
        return replace(self._result(name, grade, cause, 2.0 * ~is_valid, allowed), units=0.0)

    def _by_rounding(self, name: str) -> CaseResult:
        error, rounding = self._error(name), self.rounding
        cause: str | None
        if self._is_biased(name):
            half = rounding.least_unit(name) / 2
            cause = self._cause(name, error > half)
            return self._result(name, WRONG, cause, error / half, 2 * rounding.bound * half)
        allowed = rounding.allowed(name, error)
        if name.removeprefix("grad_") in self.case.ties and name.startswith("grad_"):
            miscounted = self._neighbourhood.miscounted(name, self.got[name])
            if miscounted.any():
                cause = "the gradients of tied entries do not add up to the right one"
                least = rounding.bound * rounding.least_unit(name)
                return self._result(name, WRONG, cause, miscounted * (2 + error), least)
        if np.any(error > allowed):
            # Twice what the user's own formula loses in this type is always allowed.
            allowed = allowed * max(2 * self._own_excess(name, allowed), 1)
        grade, cause, allowed = self._grade(name, allowed)
        return self._result(name, grade, cause, error / allowed, allowed)

    def _grade(self, name: str, allowed: Array) -> tuple[int, str | None, Array]:
        """The grade, its likely cause, and what each entry was allowed in the end."""
        error, form, rounding = self._error(name), self.criteria.form, self.rounding
        if not (beyond := error > allowed).any():
            return ACCURATE, None, allowed
        # A copy of the reference is not blamed for where the reference breaks on made-up inputs.
        if self.criteria.reference.is_copy and self._overflows_too(name):
            return IMPRECISE, OVERFLOW, allowed
        if np.any(beyond & np.isnan(self.got[name])):
            return WRONG, self._cause(name, beyond), allowed
        failing = beyond & (error > rounding.cancellation(name))
        is_excused = self.case.kind == "offset" or not failing.any()
        if not is_excused and form.name == "float16" and self.case.strains_float16:
            return IMPRECISE, NARROW_RANGE, allowed
        if np.any(beyond & np.isinf(self.got[name])) and self._overflows_too(name):
            return IMPRECISE, OVERFLOW, allowed
        if not is_excused and self._repeats(name, failing, form):
            return WRONG, self._cause(name, failing), allowed
        if failing.any() and np.isfinite(self.got[name][failing]).all():
            signed = np.where(failing, self.got[name] - rounding.expected[name], 0)
            jump = 2 * self._neighbourhood.jump(name, signed)
            rest = failing & (error > allowed + jump)
            if rest.any() and not is_excused and self._repeats(name, rest, form):
                return WRONG, self._cause(name, rest), allowed
            # Of very many tied entries, not all have been seen to jump.
            if size_of(np.where(rest, error, 0)) < size_of(signed) / 3:
                return ACCURATE, None, np.where(beyond, error, 0) + allowed + jump
            failing = rest
        if is_excused:
            return IMPRECISE, CANCELLATION, allowed
        if np.any(failing & (error > rounding.outer_limit(name))):
            return WRONG, self._cause(name, failing, is_noise=True), allowed
        return IMPRECISE, LONG_SUM, allowed

    def _by_budget(self, name: str, budget: Budget, unbudgeted: CaseResult) -> CaseResult:
        rounding, error = self.rounding, self._error(name)
        expected, tiny = rounding.expected[name], self.criteria.form.tiny
        excused = rounding.doubt(name) + tiny * (np.abs(expected) < tiny)
        if self.case.is_extreme:
            # The budget was set with the user's inputs in mind. Here rounding is allowed too.
            growth = size_of(expected) / (self.criteria.usual.get(name) or np.inf)
            budget = replace(budget, atol=budget.atol * max(1, growth, *self.case.growth.values()))
            is_wrong = unbudgeted.verdict == "wrong"
            excused = rounding.bound * rounding.unit(name) if is_wrong else error
        allowed = budget.allowed(expected) + excused
        if np.any(error > allowed) and unbudgeted.verdict == "accurate":  # at a tie, say
            signed = np.where(error > allowed, self.got[name] - expected, 0)
            jump = self._neighbourhood.jump(name, signed)
            is_jump = jump > rounding.bound * rounding.least_unit(name)
            allowed = allowed + np.where(is_jump, 2 * jump, 0)
        excess = np.nan_to_num(error / allowed)
        grade = WRONG if excess.max() > 1 else ACCURATE
        cause = (unbudgeted.cause or "the budget is tighter than rounding") if grade else None
        result = self._result(name, grade, cause, excess, allowed)
        units = error[result.index] / rounding.least_unit(name)[result.index]
        return replace(result, units=float(units))

    def _is_absorbed(self, name: str) -> bool:
        """Whether the formula itself loses tiny inputs in a sum, and this result with them.

        In max(x + 1), a tiny x leaves nothing but ties, which the reference in float64 cannot see.
        """
        call, form, reference = self.case.call, self.criteria.form, self.criteria.reference
        if self.case.kind != "tiny" or not reference.is_at_home or np.isnan(self.got[name]).any():
            return False
        tiny = {k: call.tensors[k] for k, growth in self.case.growth.items() if growth < 1}
        for factor in (1, math.sqrt(form.eps), form.eps):
            smaller = call.with_tensors({k: t.holding(t.values * factor) for k, t in tiny.items()})
            with suppress(Misbehaviour, KeyError):
                own, exact = reference.rounded_as(form, smaller)[name], reference.run(smaller)[name]
                if size_of(own - exact) > size_of(exact) / 4 + form.tiny:
                    return True
        return False

    def _is_biased(self, name: str) -> bool:
        """Whether a 16-bit result is off as a whole, though no one entry need stand out."""
        if not (self.criteria.form.is_short and self.case.kind == "ordinary"):
            return False
        known = np.isfinite(self.rounding.expected[name])
        error = size_of(self._error(name)[known])
        unit = size_of(self.rounding.least_unit(name)[known])
        if not (error > 1.2 * unit and self._repeats(name, known, self.criteria.form)):
            return False
        if name not in self._own:
            return True
        return error > 2 * size_of(self.rounding.error(name, self._own[name])[known])

    def _repeats(self, name: str, where: Array, form: Format) -> bool:
        """Whether the errors at these entries stay when the inputs move by more than rounding."""
        weights = 1 / self.rounding.least_unit(name)[where]
        errors = (self.got[name] - self.rounding.expected[name])[where] * weights
        for seed in range(NUDGES):
            if (again := self._errors_nearby(max(4 * form.eps, 2.0**-12), seed).get(name)) is None:
                return False
            if not np.linalg.norm(again[where] * weights - errors) < np.linalg.norm(errors) / 3:
                return False
        return True

    def _errors_nearby(self, size: float, seed: int) -> Numbers:
        if (size, seed) not in self._nearby:
            call = self.case.call
            call = nudged(call, call.floats("input", "parameter"), size, seed, at_zero=size)
            try:
                got, expected = self.criteria.function(call), self.rounding.truth(call).expected
                self._nearby[size, seed] = {
                    k: got[k] - expected[k]
                    for k in got
                    if got[k].shape == self.got[k].shape == expected[k].shape
                }
            except Misbehaviour:
                self._nearby[size, seed] = {}
        return self._nearby[size, seed]

    def _error(self, name: str) -> Array:
        if name not in self._errors:
            self._errors[name] = self.rounding.error(name, self.got[name])
        return self._errors[name]

    @cached_property
    def _neighbourhood(self) -> Neighbourhood:
        return Neighbourhood(self.rounding)

    @cached_property
    def _own(self) -> Numbers:
        """The results of the user's formula when it is itself run in the types under test."""
        own = self.criteria.reference.rounded_as(self.criteria.form, self.case.call)
        return {
            k: one for k, one in own.items() if k in self.got and one.shape == self.got[k].shape
        }

    def _own_excess(self, name: str, allowed: Array) -> float:
        if name not in self._own:
            return 0.0
        excess = self.rounding.error(name, self._own[name]) / allowed
        return float(np.max(excess, where=np.isfinite(self._own[name]), initial=0.0))

    def _overflows_too(self, name: str) -> bool:
        """Whether the case is extreme, and the user's formula breaks on it in this type."""
        return self.case.is_extreme and not np.isfinite(self._own.get(name, 0.0)).all()

    def _cause(self, name: str, failing: Array, is_noise: bool = False) -> str:
        got, expected = self.got[name][failing], self.rounding.expected[name][failing]
        if not np.isfinite(got).all():
            return "overflow, or an undefined step such as 0/0 or 0·∞"
        if name.startswith("grad_") and name not in self.results.derivatives:
            return "no gradient is returned; if none is meant, name the others in wrt"
        if not got.any():
            return "the result is 0 where the true one is not"
        is_small = size_of(got - expected) < size_of(self.rounding.expected[name]) / 30
        if is_noise and is_small and not self.criteria.form.is_short:
            return NARROWER_STEP
        factor = float(np.median(got / expected))
        if len(got) < 4 or not size_of(got - factor * expected) < size_of(got - expected) / 4:
            return "the formula differs from the reference"
        sent = [one.values for one in self.case.call.upstream.values()]
        is_unused = len(sent) == 1 == sent[0].size and abs(factor * sent[0].item() - 1) < 0.02
        return "the upstream gradient is not used" if is_unused else factor_text(factor)

    def _result(
        self, name: str, grade: int, cause: str | None, excess: Array, allowed: Array
    ) -> CaseResult:
        """`excess` is above 1 at the entries that fail, and largest at the worst."""
        expected, error = self.rounding.expected[name], self._error(name)
        index = tuple(map(int, np.unravel_index(np.argmax(excess), np.shape(excess))))
        failing = np.argwhere(excess > 1) if grade else np.empty((0, 0))
        # Zeros are off by the size of the true result, and a flipped sign by more.
        passing = np.maximum(allowed, 2 * error.max()) if grade == IMPRECISE else allowed
        sizes, here = np.abs(expected), float(np.broadcast_to(allowed, error.shape)[index])
        return CaseResult(
            case=self.case.name,
            kind=self.case.kind,
            verdict=VERDICTS[grade],
            cause=cause,
            index=index,
            got=float(self.got[name][index]),
            expected=float(expected[index]),
            units=float(self.rounding.bound * error[index] / here),
            allowed=here if np.isfinite(here) else 0.0,
            bound=self.rounding.bound,
            failures=len(failing),
            entries=int(np.count_nonzero(~np.isnan(expected))),
            region=tuple((int(axis.min()), int(axis.max()) + 1) for axis in failing.T if axis.size),
            rejects_zeros=bool(np.any((sizes > passing) & (sizes < np.inf))),
            call=self.case.call,
            framework=self.criteria.function.framework,
        )

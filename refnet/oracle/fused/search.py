"""Going through the cases, with the type that the function turns out to work in."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from refnet.oracle.calling import Misbehaviour, Refusal, identical
from refnet.oracle.formats import coarsest
from refnet.oracle.frameworks import Call, Tensor
from refnet.oracle.fused.cases import SECOND_ORDER, Case, Cases, scale_of, size_of
from refnet.oracle.fused.comparison import FLOAT32, Comparison, Criteria, NotTried
from refnet.oracle.fused.logits import logit_cases
from refnet.oracle.fused.reference import Reference
from refnet.oracle.fused.report import LISTED, CaseResult
from refnet.oracle.fused.subject import Subject, as_numbers
from refnet.oracle.fused.ties import tie_cases
from refnet.oracle.verdicts import Budget

OTHER_DRAWS = "the two draw different random numbers"


class Search:
    """Gathers each result's verdict in each case, under its name, in `results`."""

    def __init__(
        self,
        subject: Subject,
        reference: Reference,
        cases: Cases,
        budget: Budget | None,
        skip: Collection[str],
    ) -> None:
        self.subject, self.reference, self.cases, self.skip = subject, reference, cases, skip
        self.results: dict[str, list[CaseResult]] = defaultdict(list)
        self.not_tried: dict[str, list[str]] = defaultdict(list)  # cases, by the reason
        self.ordinary: Comparison | None = None
        form = coarsest([cases.form, reference.form])
        if form != cases.form:
            subject.notes.append(f"held to {form.name} only, as the reference works in that type")
        self.criteria = Criteria(
            subject.runner, reference, form, usual_sizes(reference, cases), budget
        )
        if form.name == "float64":
            self._allow_for_float32()

    def run(self, order: int) -> None:
        cases, reference = self.cases, self.reference
        self._try([cases.given, cases.ordinary])
        if self.subject.runner.framework.is_mutable:
            self._try(cases.views())
        # What a backward pass may overwrite, it cannot use again.
        is_spent = bool(self.subject.may_overwrite)
        self._try(one for one in cases.orders() if not is_spent or one.call.between)
        self._try(cases.frozen())
        self._try(cases.extremes())
        if {"masks", "confident"} - set(self.skip):
            self._try(logit_cases(cases, reference, self.ordinary.got if self.ordinary else {}))
        if "ties" not in self.skip:
            self._try(tie_cases(cases, reference))
        # Behind a dead unit or a gate near 0, nothing has been compared yet.
        if cases.plain.floats("parameter") and self.unproven():
            self._try([cases.other_parameters()])
        for kind in SECOND_ORDER if order == 2 else ():
            some = list(cases.second_order(kind, with_huge="huge" not in self.skip))
            usual = self.criteria.usual | (
                _second_order_sizes(self.criteria, some[0]) if some else {}
            )
            self._try(some, replace(self.criteria, usual=usual))

    def unproven(self) -> list[str]:
        """The results for which zeros would have passed in every case so far."""
        return [
            name
            for name, some in self.results.items()
            if name != "call" and not any(one.rejects_zeros for one in some)
        ]

    def try_shape(self, n: int, call: Call) -> None:
        """`call` is like the subject's, but of another size."""
        name, reference = f"n = {n}", self.reference
        try:
            shapes = reference.outputs_at(call)
        except Misbehaviour as fault:
            self.not_tried[f"the reference {fault}"].append(name)
            return
        outputs = {
            k: replace(y, values=shapes[k]) for k, y in self.cases.outputs.items() if k in shapes
        }
        cases = Cases(call, outputs, self.cases.form, self.cases.rng)
        usual = usual_sizes(reference, cases)
        # Over one or two entries, a norm's gradient cancels to almost nothing. Its terms do not.
        if n <= 3:
            usual |= {
                k: size for k, size in self.criteria.usual.items() if usual.get(k, 0) < size / 4
            }
        self._try(
            [replace(cases.ordinary, name=name, kind="shapes")], replace(self.criteria, usual=usual)
        )

    def _try(self, cases: Iterable[Case], criteria: Criteria | None = None) -> None:
        for case in (one for one in cases if one.kind not in self.skip):
            is_settled = self.ordinary and all(map(self._is_settled, self.ordinary.got))
            if is_settled and not case.call.tangents:
                return
            try:
                found = self._compare(case, criteria or self.criteria)
            except (Refusal, NotTried) as why:
                if case.kind == "given" and str(why).startswith("the reference"):
                    raise ValueError(f"with {case.name}, {why}") from None
                reason = f"the function {why}" if isinstance(why, Refusal) else str(why)
                self.not_tried[reason].append(case.name)
                # These were asked for by name.
                if case.kind == "given" or (case.kind == "double-backward" and not case.is_extreme):
                    label = "call" if case.kind == "given" else "grad2"
                    self.subject.doubts[label] = f"{reason}; {_REMEDIES[case.kind]}"
            except Misbehaviour as fault:
                self.results["call"].append(self.subject.failure(case, str(fault)))
            else:
                for name, result in found:
                    if result.verdict == "inconclusive":
                        self.not_tried[str(result.cause)].append(f"{name} with {case.name}")
                    # Where the true result is still 0, the size of its terms is not known.
                    elif case.kind != "parameters" or result.rejects_zeros:
                        self.results[name].append(result)

    def _compare(self, case: Case, criteria: Criteria) -> list[tuple[str, CaseResult]]:
        like, same = self.ordinary if case.is_variant else None, []
        results = criteria.run(case) if like else None
        if like and results:  # a result that does not depend on the variation has passed
            got = as_numbers(results, case.call)
            same = [k for k in got if k in like.got and identical(got[k], like.got[k])]
        comparison = criteria.compare(case, results, like)
        found = {
            name: comparison.result(name)
            for name in comparison.got
            if name not in same and not self._is_settled(name)
        }
        is_wrong = any(result.verdict == "wrong" for result in found.values())
        if is_wrong and self._draws_differ(case):
            raise NotTried(OTHER_DRAWS)
        if case.kind == "ordinary":
            self.ordinary = comparison
        if case.kind == "given":
            self._look_for_gaps(comparison)
        if criteria.form == self.subject.form and criteria.form.is_short and not criteria.budget:
            found |= self._second_opinion(comparison, found)
        passed = CaseResult(
            case=case.name, verdict="accurate", units=0.0, bound=comparison.rounding.bound
        )
        faults = [
            self.subject.failure(case, text)
            for name, text in comparison.results.overwritten.items()
            if name not in self.subject.may_overwrite
            and not (name.startswith("=") and self.subject.may_overwrite)
        ]
        return [
            *found.items(),
            *((k, passed) for k in same if not self._is_settled(k)),
            *(("call", one) for one in faults[:1]),
        ]

    def _draws_differ(self, case: Case) -> bool:
        reference = self.reference
        call = case.call
        # Dropout behind a weight or a gate of 0 changes no output, but it changes a gradient.
        with suppress(Misbehaviour):
            if not (reference.is_random or reference.varies_with_the_draw(call)):
                call = call.with_tensors(self._other_parameters)
                if not (self._other_parameters and reference.varies_with_the_draw(call)):
                    return False
            return not reference.draws_like(self.subject.runner, call)
        return False

    @cached_property
    def _other_parameters(self) -> dict[str, Tensor]:
        call = self.cases.other_parameters().call
        return {name: call.tensors[name] for name in call.floats("parameter")}

    def _is_settled(self, name: str) -> bool:
        return sum(one.verdict == "wrong" for one in self.results.get(name, ())) > LISTED

    def _look_for_gaps(self, given: Comparison) -> None:
        for name, got in given.got.items() if not self.reference.is_differenced else ():
            if gaps := np.count_nonzero(np.isnan(given.rounding.expected[name]) & ~np.isnan(got)):
                self.subject.doubts[name] = (
                    f"the reference gives NaN at {gaps:,} of {got.size:,} entries for the inputs as"
                    " given; use a formula or inputs for which it is finite"
                )

    def _second_opinion(
        self, short: Comparison, found: dict[str, CaseResult]
    ) -> dict[str, CaseResult]:
        """16 bits can hide a slip in a formula among their rounding errors. float32 cannot."""
        suspects = [
            name
            for name, result in found.items()
            if all(one.verdict != "wrong" for one in (result, *self.results.get(name, ())))
            and short.is_misrounded(name)
        ]
        if not suspects or short.case.kind == "views":
            return {}
        with suppress(Misbehaviour, NotTried):  # a kernel need not take float32
            wide = short.in_float32()
            confirmed = {k: result for k in suspects if (result := short.confirmed_by(wide, k))}
            if confirmed and not self._draws_differ(wide.case):
                # One that works in 16 bits whatever it is given has no second opinion to offer.
                ordinary = self.criteria.compare(self.cases.ordinary).in_float32()
                narrow = ordinary.rounds_like(self.criteria.form)
                return {name: one for name, one in confirmed.items() if name not in narrow}
        return {}

    def _allow_for_float32(self) -> None:
        """A function that works in float32 inside is imprecise, and is then held to float32."""
        with suppress(Misbehaviour, NotTried):  # these are met again, and reported
            comparison = replace(self.criteria, budget=None).compare(self.cases.ordinary)
            if names := comparison.rounds_like(FLOAT32):
                self.criteria = replace(self.criteria, form=FLOAT32)
            for name in () if self.criteria.budget else names:
                cause = "a step is computed in float32"
                self.results[name].append(
                    replace(comparison.result(name), verdict="imprecise", cause=cause)
                )


_REMEDIES = {
    "given": "check it on inputs and in a type that it takes",
    "double-backward": "without a double backward pass, leave out order=2",
}


def usual_sizes(reference: Reference, cases: Cases) -> dict[str, float]:
    """The size of each result for inputs of ordinary size, where nothing saturates."""
    sizes: dict[str, float] = {}
    with suppress(Misbehaviour):
        call = cases.ordinary.call
        expected = reference.near(call, {})(call).expected
        sizes = {name: size_of(values) for name, values in expected.items()}
        # A gradient may cancel to nothing, like that of q when there is one key. Its terms do not.
        outputs = math.hypot(*(sizes[k] * math.sqrt(expected[k].size) for k in call.upstream))
        for name in call.differentiated if call.upstream else ():
            values = call.tensors[name].values
            terms = outputs / math.sqrt(values.size) / scale_of(values)
            if sizes[f"grad_{name}"] < 1e-5 * terms:
                sizes[f"grad_{name}"] = terms
    return sizes


def _second_order_sizes(criteria: Criteria, case: Case) -> dict[str, float]:
    """A second derivative may cancel to nothing too. Its terms are about as large as the first."""
    try:
        expected = criteria.reference.near(case.call, {})(case.call).expected
    except Misbehaviour:
        return {}
    first = {name: criteria.usual.get(name.replace("grad2", "grad", 1), 0.0) for name in expected}
    return {name: max(size_of(values), first[name]) for name, values in expected.items()}

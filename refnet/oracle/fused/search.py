"""Going through the cases, with the type that the function turns out to work in."""

import math
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

import numpy as np

from refnet.oracle.calling import Misbehaviour
from refnet.oracle.frameworks import Call
from refnet.oracle.fused.cases import Case, Cases, scale_of, size_of
from refnet.oracle.fused.judging import FLOAT32, Judge, Trial, Unjudged
from refnet.oracle.fused.reference import Reference
from refnet.oracle.fused.report import Outcome
from refnet.oracle.fused.subject import Runner, Subject
from refnet.oracle.verdicts import Budget


def failed_call(case: str, call: Call, runner: Runner, fault: Misbehaviour) -> Outcome:
    return Outcome(
        case=case, verdict="wrong", cause=str(fault), call=call, framework=runner.framework
    )


class Search:
    def __init__(
        self, subject: Subject, reference: Reference, cases: Cases, budget: Budget | None
    ) -> None:
        self.cases, self.notes = cases, subject.notes
        self.outcomes: dict[str, list[Outcome]] = defaultdict(list)
        form = max(subject.form, reference.form, key=lambda form: form.eps)
        if form != subject.form:
            self.notes.append(f"held to {form.name} only, as the reference has a step in that type")
        if reference.is_differenced and cases.given.call.upstream:
            self.notes.append(
                "the reference's gradients come from differences, at the most suspect entries"
            )
        self.judge = Judge(subject.runner, reference, form, _usual_sizes(reference, cases), budget)

    def run(self, skip: list[str]) -> dict[str, list[Outcome]]:
        """Each result's outcome in each case."""
        if self.judge.form.name == "float64":
            self._allow_for_float32()
        unjudged: dict[str, list[str]] = defaultdict(list)
        for case in (self.cases.given, self.cases.ordinary, *self.cases.awkward()):
            try:
                if case.kind not in skip:
                    self._try(case)
            except Misbehaviour as fault:
                self.outcomes["call"].append(
                    failed_call(case.name, case.call, self.judge.function, fault)
                )
            except Unjudged as why:
                if case.kind == "given":
                    raise ValueError(f"with {case.name}, {why}") from None
                unjudged[str(why)].append(case.name)
        self.notes += [
            f"not tried, as {why}: {'; '.join(names)}" for why, names in unjudged.items()
        ]
        return self.outcomes

    def _try(self, case: Case) -> None:
        trial = self.judge.trial(case)
        outcomes = {name: trial.outcome(name) for name in trial.got}
        if case.kind == "views" and any(one.verdict != "accurate" for one in outcomes.values()):
            # This case is about the layout. A result that does not depend on it has passed.
            plain = self.judge.function(case.call.contiguous())
            for name in (name for name in plain if np.array_equal(plain[name], trial.got[name])):
                outcomes[name] = replace(outcomes[name], verdict="accurate", cause=None, units=0.0)
        if self.judge.form.is_short and not self.judge.budget and case.kind != "views":
            suspects = [
                name
                for name, outcome in outcomes.items()
                if all(one.verdict != "wrong" for one in (outcome, *self.outcomes[name]))
                and trial.is_misrounded(name)
            ]
            outcomes |= self._second_opinion(trial, suspects) if suspects else {}
        for name, outcome in outcomes.items():
            self.outcomes[name].append(outcome)

    def _second_opinion(self, trial: Trial, names: list[str]) -> dict[str, Outcome]:
        """16 bits can hide a slip in a formula among their rounding errors. float32 cannot."""
        with suppress(Misbehaviour, Unjudged):  # a kernel need not take float32
            wide = trial.in_float32()
            if found := {k: outcome for k in names if (outcome := trial.confirmed_by(wide, k))}:
                # One that works in 16 bits whatever it is given has no second opinion to offer.
                ordinary = self.judge.trial(self.cases.ordinary).in_float32()
                return {k: found[k] for k in found.keys() - ordinary.rounds_like(self.judge.form)}
        return {}

    def _allow_for_float32(self) -> None:
        """A function that works in float32 inside is imprecise, and is then held to float32."""
        with suppress(Misbehaviour, Unjudged):  # these are met again, and reported
            trial = replace(self.judge, budget=None).trial(self.cases.ordinary)
            if names := trial.rounds_like(FLOAT32):
                self.judge = replace(self.judge, form=FLOAT32)
            for name in () if self.judge.budget else names:
                outcome = replace(
                    trial.outcome(name), verdict="imprecise", cause="a step is computed in float32"
                )
                self.outcomes[name].append(outcome)


def _usual_sizes(reference: Reference, cases: Cases) -> dict[str, float]:
    """The size of each result for inputs of ordinary size, where nothing saturates."""
    sizes: dict[str, float] = defaultdict(float)
    with suppress(Misbehaviour):
        call = cases.ordinary.call
        expected = reference.near(call, {})(call).expected
        sizes |= {name: size_of(values) for name, values in expected.items()}
        # A gradient may cancel to nothing, like that of q when there is one key. Its terms do not.
        outputs = math.hypot(*(sizes[k] * math.sqrt(expected[k].size) for k in call.upstream))
        for name in call.differentiated:
            values = call.tensors[name].values
            terms = outputs / math.sqrt(values.size) / scale_of(values)
            if sizes[f"grad_{name}"] < 1e-5 * terms:
                sizes[f"grad_{name}"] = terms
    return sizes

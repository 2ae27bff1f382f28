"""The reference, run in float64 on contiguous copies: a formula, a module or a named operation."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from refnet._support.arrays import Array
from refnet.oracle.calling import Misbehaviour
from refnet.oracle.formats import FORMATS, Format, coarsest
from refnet.oracle.frameworks import Call, NumPy, Stateful, Tensor
from refnet.oracle.frameworks.modules import plain_name
from refnet.oracle.fused.cases import nudged, sampled, scale_of, size_of, upstream_for
from refnet.oracle.fused.named import Named
from refnet.oracle.fused.pairing import TakingParameters, parameters_as_keywords
from refnet.oracle.fused.slopes import Forward, Slopes, along_tangents
from refnet.oracle.fused.subject import Numbers, Runner, Subject

DRAWS = 8  # of random numbers, to see whether two functions use the same


class Truth(NamedTuple):
    """What the reference gives, NaN where it is not known, and how far off that itself may be."""

    expected: Numbers
    doubt: Numbers


def find_reference(function: Any, subject: Subject) -> "Reference":
    """In float64, unless only a narrower type runs, or draws the random numbers of the subject."""
    usable, faults = [], []
    for width in ("float64", "float32", None):
        try:
            usable.append(reference := Reference(function, subject, width))
        except Misbehaviour as fault:
            faults.append(fault)
            continue
        if not reference.is_random or reference.draws_like(subject.runner, subject.call):
            return reference
    if not usable:
        raise ValueError(f"the reference cannot be run in float64: {faults[0]}")
    return usable[0]


class Reference:
    """`function` in types of at least this `width`. A ValueError if it does not fit `subject`."""

    def __init__(self, function: Any, subject: Subject, width: str | None) -> None:
        self.function, home = function, subject.runner.framework
        given = subject.call.widened(width) if width else subject.call
        self._types = {name: tensor.dtype for name, tensor in given.tensors.items()}
        call = self._prepared(given)
        if isinstance(function, Named):
            runner = Runner(function, NumPy())
        else:
            runner = Runner(function, home).in_its_framework(call)
        self.without_gradient = runner.refused(call)
        call = call.differentiating(set(call.differentiated) - set(self.without_gradient))
        first = runner.results(call)
        if all(np.isnan(y.values).all() for y in first.outputs.values()):
            raise ValueError("the reference gives nothing but NaN for these arguments")
        if isinstance(function, Named):
            upstream = upstream_for(first.outputs, np.random.default_rng(0))
            offered = runner.results(replace(call, upstream=upstream)).derivatives
            self.without_gradient = [k for k in call.differentiated if f"grad_{k}" not in offered]
        labels = _matched(first.outputs, subject.first.outputs)
        self._runner = replace(runner, labels=labels)
        self.outputs = {labels[label]: y for label, y in first.outputs.items()}
        self.updated = [
            name for name in (*first.declared, *first.overwritten) if name in call.inputs
        ]
        self.is_at_home = runner.framework.name == home.name and not isinstance(function, Named)
        self.is_copy = _code_of(function) == _code_of(subject.runner.function)
        self.is_differenced = not any(y.has_gradient for y in first.outputs.values())

        values = {label: np.asarray(y.values, float) for label, y in self.outputs.items()}
        self._gaps = _count_gaps(values)
        types = [
            one.dtype for one in (*call.tensors.values(), *first.outputs.values()) if one.is_float
        ]
        self.form = coarsest(FORMATS[name] for name in types)
        if isinstance(function, Named):
            self.is_repeatable, self.is_random = True, False
            return
        self.is_repeatable = self.agree(values, self.outputs_at(given))
        self.is_random = self.varies_with_the_draw(given, values)
        if self.form.name == "float64" and self.is_repeatable and self._has_float32_step(given):
            self.form = FORMATS["float32"]

    def run(self, call: Call) -> Numbers:
        """One forward pass and one backward pass, whatever else the call asks for."""
        return self._runner(self._prepared(call))

    def outputs_at(self, call: Call) -> Numbers:
        return self.forward_near(call)({})

    def forward_near(self, call: Call) -> Forward:
        """The outputs as a function of other values for some of the call's tensors."""
        runner, labels = self._runner, self._runner.labels or {}
        call = self._prepared(call.forward_only().differentiating(()))

        def forward(values: Mapping[str, Array]) -> Numbers:
            outputs = runner.framework.evaluate(runner.function, call, values)
            return {labels.get(k, k): np.asarray(y, float) for k, y in outputs.items()}

        return forward

    def has_more_gaps(self, numbers: Numbers) -> bool:
        """Whether the outputs are less finite than for the user's own inputs."""
        return _count_gaps({k: numbers[k] for k in self.outputs if k in numbers}) > self._gaps

    def near(self, call: Call, claimed: Numbers) -> Callable[[Call], Truth]:
        """The reference for calls close to this one. `claimed` guides where differences look."""
        if call.tangents:
            return lambda call: Truth(*along_tangents(self.run, call, self.form))
        if not (self.is_differenced and call.upstream):
            return lambda call: Truth(self.run(call), {})
        slopes = Slopes(self.forward_near(call), call, claimed, self.form)

        def truth(near: Call) -> Truth:
            gradients, doubt = slopes.at(self.forward_near(near), near, with_doubt=near is call)
            return Truth(self.run(near.forward_only()) | gradients, doubt)

        return truth

    def rounded_as(self, form: Format, call: Call) -> Numbers:
        """What the formula itself gives with the rounding of the type under test, if known."""
        call = call.forward_only() if self.is_differenced else replace(call, between=None)
        call = call.contiguous()
        with suppress(Misbehaviour):
            if self.is_at_home:
                if form.name in FORMATS:  # it is narrower than the call's types under autocast
                    call = call.with_each(lambda t: _no_finer_than(form, t))
                return self._runner(self._with_its_state(call))
            if isinstance(self.function, Named) and not call.tangents:
                # NumPy lacks bfloat16, but a formula loses as many digits in any type.
                single = call.with_each(lambda t: replace(t, dtype="float32").holding(t.values))
                rounded = self._runner(self._with_its_state(single))
                exact, wide = self.run(call), self.run(single)
                lost = {k: np.nan_to_num(rounded[k] - wide[k], posinf=0, neginf=0) for k in exact}
                return {k: exact[k] + lost[k] * form.eps / FORMATS["float32"].eps for k in exact}
        return {}

    def fails_alike(self, call: Call, fault: Misbehaviour) -> bool:
        """Whether it raises the same error for this very call, with its types and strides."""
        try:
            if self.is_at_home:
                self._runner(self._with_its_state(call))
        except Misbehaviour as own:
            return str(own) == str(fault)
        return False

    def agree(self, some: Numbers, others: Numbers) -> bool:
        """Whether two runs differ by no more than sums in another order would."""
        slack = min(1000 * self.form.eps, 0.02)
        return all(
            np.array_equal(one, others[label])
            or (
                one.shape == others[label].shape
                and np.allclose(one, others[label], slack, slack * size_of(one), equal_nan=True)
            )
            for label, one in some.items()
        )

    def varies_with_the_draw(self, call: Call, outputs: Numbers | None = None) -> bool:
        """Whether other random numbers change this call's `outputs`, which may be known already."""
        if isinstance(self.function, Named):
            return False
        first = outputs or self.outputs_at(call)
        return not all(self.agree(first, self.outputs_at(replace(call, draw=n))) for n in (1, 2))

    def draws_like(self, function: Runner, call: Call) -> bool:
        """Whether other random numbers change the outputs of both in the same way."""
        changes: list[list[Any]] = [[], []]
        runners: list[Callable[[Call], Numbers]] = [self.outputs_at, function]
        for side, run in zip(changes, runners, strict=True):
            try:
                runs = [run(replace(call.forward_only(), draw=draw)) for draw in range(DRAWS)]
            except Misbehaviour:
                return False
            side += [(one[k] - runs[0][k]).ravel() for one in runs[1:] for k in self.outputs]
        ours, theirs = (np.nan_to_num(np.concatenate(side), posinf=0, neginf=0) for side in changes)
        if ours.shape != theirs.shape or not (ours.any() and theirs.any()):
            return not (ours.any() or theirs.any())
        return bool(np.mean(ours / size_of(ours) * theirs / size_of(theirs)) > 0.99)

    def _prepared(self, call: Call) -> Call:
        seed = None if isinstance(self.function, Named) else call.seed  # seeding takes a while
        call = replace(call, mode="backward", tangents={}, between=None, seed=seed).contiguous()
        typed = {name: replace(one, dtype=self._types[name]) for name, one in call.tensors.items()}
        return self._with_its_state(call.with_tensors(typed))

    def _with_its_state(self, call: Call) -> Call:
        return call if isinstance(self.function, Stateful) else parameters_as_keywords(call)

    def _has_float32_step(self, call: Call) -> bool:
        """Whether a step such as `x.float()` shows in the outputs' digits or noise."""
        names = call.floats("input", "parameter")
        with suppress(Misbehaviour):
            # Off ties, and off numbers that float32 holds.
            start = nudged(call.widened(), names, 2.0**-12, 0)
            runs = [self.outputs_at(nudged(start, names, n * 2.0**-21, 1)) for n in (-1, 0, 1)]
            for label in runs[1]:
                behind, middle, ahead = (sampled(one[label]) for one in runs)
                bend = np.nan_to_num(np.abs(behind - 2 * middle + ahead))
                is_noisy = np.quantile(bend, 0.9) > 1e-9 * max(size_of(middle), scale_of(middle))
                is_short = (middle == middle.astype(np.float32)).all() and (middle % 1).any()
                if is_noisy or is_short:
                    return True
        return False


def _code_of(function: Any) -> Any:
    """The classes of a module and its submodules, or else the function itself."""
    if isinstance(function, Stateful):
        return {plain_name(name): type(part) for name, part in function.module.named_modules()}
    return function.formula if isinstance(function, TakingParameters) else function


def _no_finer_than(form: Format, tensor: Tensor) -> Tensor:
    return replace(tensor, dtype=coarsest([FORMATS[tensor.dtype], form]).name)


def _count_gaps(outputs: Numbers) -> int:
    return sum(int(np.count_nonzero(~np.isfinite(values))) for values in outputs.values())


def _matched(own: dict[str, Tensor], theirs: dict[str, Tensor]) -> dict[str, str]:
    """For each of the reference's outputs, the function's: by name, or else in order."""
    if len(own) != len(theirs):
        raise ValueError(
            f"the function returns {len(theirs)} outputs, but the reference {len(own)}"
        )
    labels = dict(zip(own, own if own.keys() == theirs.keys() else theirs, strict=True))
    for mine, label in labels.items():
        if (shape := theirs[label].values.shape) != own[mine].values.shape:
            raise ValueError(
                f"the shapes disagree: the function's {label} has shape {shape},"
                f" but the reference's has shape {own[mine].values.shape}"
            )
    return labels

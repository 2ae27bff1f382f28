"""The reference, run in float64 on contiguous copies: a user's formula, or a named operation."""

import copy
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from refnet.oracle.calling import Misbehaviour
from refnet.oracle.formats import FORMATS, Format
from refnet.oracle.frameworks import Call, NumPy, Tensor
from refnet.oracle.fused.arguments import is_table
from refnet.oracle.fused.cases import nudged, scale_of, size_of
from refnet.oracle.fused.named import Named
from refnet.oracle.fused.slopes import Slopes
from refnet.oracle.fused.subject import Numbers, Runner, Subject


class Truth(NamedTuple):
    """What the reference gives, NaN where it is not known, and how far off that itself may be."""

    expected: Numbers
    doubt: Numbers


class Reference:
    """It is a ValueError if `function` cannot serve as the reference for `subject`."""

    def __init__(self, function: Any, subject: Subject) -> None:
        is_named, home = isinstance(function, Named), subject.runner.framework
        is_module = hasattr(function, "parameters") and hasattr(function, "double")
        wide = copy.deepcopy(function).double() if is_module else function
        runner = Runner(wide, NumPy() if is_named else home, may_overwrite=True)
        call = subject.call.contiguous().widened()
        try:
            runner = runner if is_named else runner.in_its_framework(call)
            self.without_gradient = runner.refused(call)
            call = call.differentiating(set(call.differentiated) - set(self.without_gradient))
            outputs = runner.results(call).outputs
        except Misbehaviour as fault:
            raise ValueError(f"the reference cannot be run in float64: {fault}") from None
        if all(np.isnan(y.values).all() for y in outputs.values()):
            raise ValueError("the reference gives nothing but NaN for these arguments")
        if is_named and (given := runner.offered(call, outputs)) is not None:
            self.without_gradient = [name for name in call.differentiated if name not in given]
        self._runner = replace(runner, labels=_matched(outputs, subject.outputs))
        is_at_home = not is_named and runner.framework.name == home.name
        self._as_given = replace(self._runner, function=function) if is_at_home else None
        self._gaps = _count_gaps(self.outputs_at(call))
        self.is_differenced = not any(y.has_gradient for y in outputs.values())
        self.form = self._precision(call, outputs)

    def outputs_at(self, call: Call) -> Numbers:
        return self._run(replace(call, upstream={}).differentiating(()))

    def require_answer(self, call: Call) -> None:
        """A `Misbehaviour` unless it is as finite as for the user's own inputs."""
        if _count_gaps(self.outputs_at(call)) > self._gaps:
            raise Misbehaviour("is not finite")

    def near(self, call: Call, claimed: Numbers) -> Callable[[Call], Truth]:
        """The reference for calls close to this one. `claimed` guides where differences look."""
        if not (self.is_differenced and call.upstream):
            return lambda call: Truth(self._run(call), {})
        slopes = Slopes(self._run, call.widened(), claimed, self.form)

        def truth(call: Call) -> Truth:
            gradients, doubt = slopes.at(call.widened())
            return Truth(self.outputs_at(call) | gradients, doubt)

        return truth

    def rounded_as(self, form: Format, call: Call) -> Numbers:
        """What the formula itself gives with the rounding of the type under test, if known."""
        call = (replace(call, upstream={}) if self.is_differenced else call).contiguous()
        with suppress(Misbehaviour):
            if self._as_given:
                return self._as_given(call)
            if isinstance(self._runner.function, Named):
                # NumPy lacks bfloat16, but a formula loses as many digits in any type.
                single = call.with_each(lambda t: replace(t, dtype="float32").holding(t.values))
                exact, rounded, wide = self._run(call), self._runner(single), self._run(single)
                lost = {k: np.nan_to_num(rounded[k] - wide[k], posinf=0, neginf=0) for k in exact}
                return {k: exact[k] + lost[k] * form.eps / FORMATS["float32"].eps for k in exact}
        return {}

    def _run(self, call: Call) -> Numbers:
        return self._runner(call.contiguous().widened())

    def _precision(self, call: Call, outputs: dict[str, Tensor]) -> Format:
        """float64, unless a step such as `x.float()` shows in an output's type or noise."""
        forms = [FORMATS[y.dtype] for y in outputs.values() if y.is_float]
        names = [k for k, one in call.tensors.items() if one.is_float and not is_table(call, k)]
        with suppress(Misbehaviour):
            start = nudged(call, names, 2.0**-12, 0)  # off ties, and off numbers that float32 holds
            runs = [self.outputs_at(nudged(start, names, n * 2.0**-21, 1)) for n in (-1, 0, 1)]
            for label, middle in runs[1].items():
                bend = np.abs(runs[0][label] - 2 * middle + runs[2][label])
                size = max(size_of(middle), scale_of(middle))
                is_noisy = np.quantile(np.nan_to_num(bend), 0.9) > 1e-9 * size
                is_short = (middle == middle.astype(np.float32)).all() and (middle % 1).any()
                forms += [FORMATS["float32"]] * bool(is_noisy or is_short)
        return max([FORMATS["float64"], *forms], key=lambda form: form.eps)


def _count_gaps(outputs: Numbers) -> int:
    return sum(int(np.sum(~np.isfinite(values))) for values in outputs.values())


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

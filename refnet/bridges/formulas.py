"""An activation and its derivatives of every order, as programs that a framework can run."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from refnet.activations import Activation, Parameter, is_builtin
from refnet.activations.bells import DifferenceBell
from refnet.activations.kinds import FAR_IN_FLOAT32
from refnet.activations.parameter import FLOOR
from refnet.bridges.differentiation import differentiate
from refnet.bridges.rewriting import follow
from refnet.tracing.tracer import (
    Program,
    Untraceable,
    apply,
    record,
    symbol,
    trace_activation,
)


class Formula:
    """σ or one of its derivatives, as a function of x and of the parameters in `names`.

    Args:
        f: the activation. Its other parameters are constants.
        names: the parameters that are inputs.
        wrt: the inputs to differentiate in, by place and in ascending order: x is 0.

    Attributes:
        program: what computes it. Its symbols are named by place too.
        narrowest: the narrowest type that it may be computed in.
    """

    def __init__(self, f: Activation, names: Sequence[str], wrt: tuple[int, ...] = ()) -> None:
        self.f, self.names, self.wrt = f, tuple(names), wrt
        self._symbols = ["x", *(f"self.{name}" for name in names)]
        self._derivatives: dict[int, Formula] = {}
        # A user's formula was written for float64, and may overflow or cancel in less.
        source = f.base if isinstance(f, DifferenceBell) else f
        is_wide = getattr(source, "needs_float64", not is_builtin(f))
        self.narrowest = "float64" if is_wide else "float32"
        self.program = record([self._guarded()])

    def derivative(self, place: int) -> "Formula":
        """The derivative in one of the inputs."""
        if place not in self._derivatives:
            self._derivatives[place] = Formula(self.f, self.names, (*sorted((*self.wrt, place)),))
        return self._derivatives[place]

    def _by_hand(self, wrt: tuple[int, ...]) -> str | None:
        """The method that would hold this derivative."""
        if len(wrt) == 1 and wrt[0]:
            return f"d_{self.names[wrt[0] - 1]}"
        return {(): "value", (0,): "slope", (0, 0): "curvature"}.get(wrt)

    def _traced(self, wrt: tuple[int, ...]) -> Program:
        with suppress(NotImplementedError):
            if method := self._by_hand(wrt):
                try:
                    return trace_activation(self.f, [method], self.names)
                except Untraceable as call:
                    raise ValueError(
                        f"{self.f.name} cannot leave NumPy: its {method} uses {call}"
                    ) from None
        return differentiate(self._traced(wrt[:-1]), self._symbols[wrt[-1]])

    def _guarded(self) -> Any:
        """The formula under the rules of `Activation`: parameters in range, NaN, and ±∞."""
        x = symbol("0")
        inputs = {
            self._symbols[place]: _in_range(symbol(str(place)), self.f.declared[name])
            for place, name in enumerate(self.names, 1)
        }
        at = partial(follow, self._traced(self.wrt), apply, lambda constant: constant)
        if self._reaches_its_limits():
            y = at(inputs | {"x": x})
        else:
            far = at(inputs | {"x": np.where(np.isinf(x), np.sign(x) * FAR_IN_FLOAT32, x)})
            size = np.log(abs(far)) / math.log(FAR_IN_FLOAT32)
            limit = np.select([size > 0.5, size < -0.5], [far * np.inf, 0], far)
            y = np.where(np.isinf(x), limit, far)
        return np.where(np.isnan(x), x, y)

    def _reaches_its_limits(self) -> bool:
        """False if ±∞ may meet a form such as ∞ · 0."""
        method, f = self._by_hand(self.wrt), self.f
        shape = np.broadcast_shapes((1,), *map(np.shape, f.params.values()))
        with suppress(NotImplementedError), np.errstate(all="ignore"):
            if method:
                formula = getattr(f, method, partial(f.parameter_slope, method[2:]))
                return not any(
                    np.isnan(formula(np.full(shape, x))).any() for x in (-np.inf, np.inf)
                )
        return False


def run(
    program: Program,
    operations: Mapping[str, Any],
    full: Callable[..., Any],
    info: Any,
    *inputs: Any,
) -> Any:
    """A formula's result, by a framework's operations, `full(number)` and the type's `finfo`."""

    def constant(number: float) -> Any:
        # Formulas guard the ends of float64's range. Those of a narrower type take their place.
        if number and math.isfinite(number):
            size = min(max(abs(number), float(info.tiny)), float(info.max))
            number = math.copysign(size, number)
        return full(number)

    symbols = {str(place): value for place, value in enumerate(inputs)}
    return program.evaluate({**operations, "constant": constant}, symbols)[0]


def _in_range(value: Any, rule: Parameter) -> Any:
    """Another's optimiser knows no range. The gradient passes, so it can lead the value back."""
    value = np.where(value > 0, value, FLOOR * rule.default) if rule.positive else value
    value = np.maximum(value, rule.minimum) if rule.minimum > -math.inf else value
    return np.minimum(value, rule.maximum) if rule.maximum < math.inf else value

"""A plain NumPy function of x, as an activation whose results are right to the last digit."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import Activation
from refnet.activations.base import ascending
from refnet.oracle.elementwise.exact.in_float64 import EPS, in_float64, switches
from refnet.oracle.elementwise.exact.in_mpmath import in_mpmath, mpmath
from refnet.oracle.elementwise.roots import sign_changes
from refnet.tracing.checking import check_trace, evaluate, probes, tolerance_of
from refnet.tracing.differentiation import differentiate
from refnet.tracing.rewriting import without_primitives
from refnet.tracing.tracer import Untraceable, symbol, trace

ROUGH = 2.0**-36  # a relative error that is nothing beside float32's


class ExactFormula(Activation):
    """The formula as mathematics reads it. Its constants are the floats that it holds."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        mpmath()
        self.name = str(getattr(function, "__name__", "<lambda>")).replace(
            "<lambda>", "the formula"
        )
        self._function = function
        try:
            value = trace(lambda: [function(symbol("x"))])
        except Untraceable as error:
            raise self._refusal(error) from None
        slope = differentiate(value, "x")
        self._programs = [*map(without_primitives, (value, slope, differentiate(slope, "x")))]
        self._check(probes(512)[:, 0])
        self._known: list[dict[float, float]] = [{}, {}, {}]
        self._allowed_error = 0.0
        self._kinks = self._find_kinks()

    def value(self, x: Array) -> Array:
        self._check(x)
        return self._exactly(0, x)

    def slope(self, x: Array) -> Array:
        self._check(x)
        return self._exactly(1, x)

    def curvature(self, x: Array) -> Array:
        self._check(x)
        return self._exactly(2, x)

    def kinks(self) -> tuple[float, ...]:
        return self._kinks

    def rough(self) -> Self:
        """A quicker twin, which needs mpmath only where float64 leaves fewer than eleven digits."""
        twin = copy.copy(self)
        twin._allowed_error = ROUGH
        return twin

    def terms(self, order: int, x: Array) -> Array:
        """The error of this derivative when it is computed as written, over eps."""
        (rounded,) = in_float64(self._programs[order], x)
        return np.nan_to_num(rounded.terms + np.zeros(x.shape), posinf=0.0)

    @np.errstate(all="ignore")
    def _check(self, x: Array) -> None:
        """Hold the recorded formula to the function itself, wherever float64 can tell."""
        program = self._programs[0]
        ((_, terms, lost),) = in_float64(program, x)
        own = np.broadcast_to(self._function(x.copy()), x.shape).astype(float)
        allowed = tolerance_of(program, np.float64) * np.abs(own) + 64 * EPS * np.nan_to_num(terms)
        try:
            recorded = evaluate(program, {"x": x})[0]
            check_trace("value", np.where(lost, own, recorded), own, allowed, {"x": x})
        except Untraceable as error:
            raise self._refusal(error) from None

    def _refusal(self, error: Untraceable) -> ValueError:
        return ValueError(
            f"cannot follow {self.name} as a reference, because of {error}. Write it with"
            " arithmetic, np.where and the elementwise functions of NumPy or scipy.special"
        )

    def _exactly(self, order: int, x: Array) -> Array:
        program, known = self._programs[order], self._known[order]
        ((value, terms, lost),) = in_float64(program, x)
        is_open = np.isfinite(x) & (lost | ~(EPS * terms <= self._allowed_error * np.abs(value)))
        wanted = x[is_open].tolist()
        if new := list(set(wanted) - known.keys()):
            known.update(zip(new, in_mpmath(program, np.array(new)).tolist(), strict=True))
        result = np.array(value, dtype=float)
        result[is_open] = [known[one] for one in wanted]
        return result

    def _find_kinks(self) -> tuple[float, ...]:
        program = switches(self._programs[0])
        sizes = np.geomspace(1e-12, 1e12, 4001)
        grid = np.r_[-sizes[::-1], 0.0, sizes]

        def switch(i: int, x: Array) -> Array:
            return np.asarray(in_float64(program, x)[i].value)

        return ascending(
            *(sign_changes(partial(switch, i), grid) for i in range(len(program.results)))
        )

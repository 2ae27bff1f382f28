"""An activation and its derivatives of every order, as programs that a framework can run."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np

from refnet.activations import Activation, Parameter
from refnet.activations.base import Variables
from refnet.activations.parameter import split_entry
from refnet.activations.primitives import FAR
from refnet.tracing.activations import checked_program, derivative_from, symbol_of
from refnet.tracing.rewriting import replayed, without_primitives
from refnet.tracing.tracer import Program, Untraceable, record, symbol

# A stand-in for infinity whose square is still finite in float32.
_FAR_IN_FLOAT32 = 2.0**63


@dataclass(frozen=True)
class Formula:
    """σ or one of its derivatives, as a function of x and of some parameters.

    It is plain data, so that a compiler can file its code under it, and an exported graph hold it.

    Attributes:
        source: as JSON, the checked programs of the methods that the activation writes.
        narrowest: the narrowest type that it may be computed in.
        wrt: the inputs to differentiate in, by place and in ascending order: x is 0.
    """

    source: str
    narrowest: str
    wrt: tuple[int, ...] = ()

    def derivative(self, place: int) -> "Formula":
        """The derivative in one of the inputs."""
        return Formula(self.source, self.narrowest, (*sorted((*self.wrt, place)),))


def formula_of(f: Activation, names: Sequence[str]) -> Formula:
    """The value of `f`, with the parameters in `names` as inputs and the others as constants."""
    written = []
    for wrt in (), ("x",), ("x", "x"), *((name,) for name in names):
        if f.written_formula(wrt) is None:
            continue
        try:
            written.append((wrt, checked_program(f, wrt, names), _reaches_its_limits(f, wrt)))
        except Untraceable as cause:
            if wrt != ("x", "x"):  # the slope can stand in for that one
                raise ValueError(f"{f.name} cannot leave NumPy: {cause}") from None
    ranges = {name: _range(f.declared[split_entry(name)[0]]) for name in names}
    narrowest = "float64" if f.underlying.needs_float64 else "float32"
    return Formula(json.dumps({"ranges": ranges, "written": written}), narrowest)


def _reaches_its_limits(f: Activation, wrt: Variables) -> bool:
    """False if ±∞ may meet a form such as ∞ · 0, although there is a limit."""
    formula: Any = f.written_formula(wrt)
    shape = np.broadcast_shapes((1,), *map(np.shape, f.scalar_params.values()))
    with np.errstate(all="ignore"):
        for x in np.full(shape, -np.inf), np.full(shape, np.inf):
            if np.any(np.isnan(formula(x)) & ~np.isnan(Activation.derivative(f, x, *wrt))):
                return False
    return True


def _range(rule: Parameter) -> list[float | None]:
    """What stands in for a value that is not positive, if it must be; the least; the greatest."""
    return [rule.floor if rule.positive else None, rule.minimum, rule.maximum]


@lru_cache(maxsize=512)
def program_of(formula: Formula) -> Program:
    """The formula under the rules of `Activation`: parameters in range, NaN, and ±∞.

    Its symbols are named by place.
    """
    source, x = json.loads(formula.source), symbol("0")
    programs = {
        tuple(wrt): Program(tuple(map(tuple, steps)), tuple(results))
        for wrt, (steps, results), _ in source["written"]
    }
    inputs = {
        symbol_of(name): _in_range(symbol(str(place)), *limits)
        for place, (name, limits) in enumerate(source["ranges"].items(), 1)
    }
    wrt = [["x", *source["ranges"]][place] for place in formula.wrt]
    at = partial(replayed, derivative_from(programs.get, tuple(wrt)))
    if any(given == wrt and has_limits for given, _, has_limits in source["written"]):
        (y,) = at(inputs | {"x": x})
    else:
        (far,) = at(inputs | {"x": np.where(np.isinf(x), np.sign(x) * _FAR_IN_FLOAT32, x)})
        large = _FAR_IN_FLOAT32**0.5
        limit = np.select([abs(far) > large, abs(far) < 1 / large], [far * np.inf, 0], far)
        y = np.where(np.isinf(x), limit, far)
    return without_primitives(record([np.where(np.isnan(x), x, y)]))


def _in_range(value: Any, floor: float | None, minimum: float, maximum: float) -> Any:
    """Another's optimiser knows no range. The gradient passes, so it can lead the value back."""
    value = value if floor is None else np.where(value > 0, value, floor)
    value = np.maximum(value, minimum) if minimum > -math.inf else value
    return np.minimum(value, maximum) if maximum < math.inf else value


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
        if abs(number) == FAR > float(info.max):
            return full(math.copysign(_FAR_IN_FLOAT32, number))
        if number and math.isfinite(number):
            size = min(max(abs(number), float(info.tiny)), float(info.max))
            number = math.copysign(size, number)
        return full(number)

    symbols = {str(place): value for place, value in enumerate(inputs)}
    return program.follow(lambda name, *values: operations[name](*values), constant, symbols)[0]

"""An activation's formulas as checked programs, and those that its class leaves to be derived.

A program takes the symbol "x", and "self.NAME" for each parameter that is not a constant in it.
Here each entry of a vector is a parameter of its own, with a name such as "a[0]".
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import Activation
from refnet.activations.base import Formula, Variables
from refnet.activations.parameter import split_entry
from refnet.tracing.checking import allowance, check_trace, evaluate, probes, tolerance_of
from refnet.tracing.conversions import see_through_conversions
from refnet.tracing.differentiation import differentiate
from refnet.tracing.operations import DERIVATIVES
from refnet.tracing.rewriting import replayed, spelt_out
from refnet.tracing.tracer import Program, Untraceable, record, symbol, trace

_PROBES, _FEWEST_PER_UNIT = 1024, 32


def symbol_of(variable: str) -> str:
    """What a program calls x or a parameter."""
    return "x" if variable == "x" else f"self.{variable}"


def method_name(wrt: Variables) -> str:
    """What a class calls the method for a derivative that it can write."""
    return ("value", "slope", "curvature")[len(wrt)] if set(wrt) <= {"x"} else f"d_{wrt[0]}"


def trace_activation(
    f: Activation, wanted: Sequence[Variables], symbolic: Collection[str] = ()
) -> Program:
    """Some of the derivatives that `f` writes, with the parameters in `symbolic` as symbols.

    The others must be the same in every unit. The program is not yet checked.
    """
    g = with_symbols(f, symbolic)
    see_through_conversions(g.underlying)
    return trace(lambda: [_written(g, wrt)(symbol("x")) for wrt in wanted])


def with_symbols(f: Activation, symbolic: Collection[str]) -> Activation:
    """A copy of `f` whose parameters are symbols or single numbers."""
    params: dict[str, Any] = {}
    for name, value in f.scalar_params.items():
        given = symbol(symbol_of(name)) if name in symbolic else float(np.ravel(value)[0])
        whole, index = split_entry(name)
        if index is None:
            params[name] = given
        else:
            kind = object if whole in {split_entry(one)[0] for one in symbolic} else float
            params.setdefault(whole, np.empty(f.declared[whole].shape, kind))[index] = given
    return f.with_unchecked(**params)


def symbol_values(f: Activation) -> dict[str, Any]:
    """The present value of each parameter's symbol."""
    return {
        symbol_of(name): np.asarray(value, np.float64) for name, value in f.scalar_params.items()
    }


def check_activation(
    f: Activation,
    wanted: Sequence[Variables],
    run: Callable[[Mapping[str, Any]], list[Array]],
    tolerance: float,
    dtype: Any = np.float64,
) -> None:
    """Hold `run(symbols)` to the formulas of `f`, in every unit and with x in `dtype`."""
    units = np.broadcast_shapes((1,), *map(np.shape, f.scalar_params.values()))
    count = int(np.prod(units))
    points = probes(max(_PROBES // count, _FEWEST_PER_UNIT), count).reshape(-1, *units)
    with np.errstate(all="ignore"):
        x = (points * f.unit_of_x).astype(dtype)
        results = run(symbol_values(f) | {"x": x})
        for wrt, recorded in zip(wanted, results, strict=True):
            own = np.broadcast_to(_written(f, wrt)(x.astype(np.float64)), x.shape).astype(float)
            # A parameter's derivative sums larger terms, such as g + u·g′.
            share = tolerance if set(wrt) <= {"x"} else 30 * tolerance
            allowed = allowance(own, points, share)
            check_trace(method_name(wrt), recorded, own, allowed, {"x": x, **f.scalar_params})


class Snapshot:
    """An activation as it is now. Two are equal only if a check of one holds for the other."""

    def __init__(self, f: Activation) -> None:
        self.f, self._key = f, (*_state(f),)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Snapshot) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)


def _state(thing: Any) -> Iterator[Any]:
    if isinstance(thing, Activation):
        yield type(thing)
        for name, value in vars(thing).items():
            yield name
            yield from _state(value)
    elif isinstance(thing, np.ndarray):
        yield thing.shape, thing.tobytes()
    else:
        yield thing if isinstance(thing, str | float | int | None) else id(thing)


def checked_program(f: Activation, wrt: Variables, symbolic: Collection[str]) -> Program:
    """One derivative that `f` writes. Raises `Untraceable`, naming the method and the cause."""
    try:
        program = trace_activation(f, [wrt], symbolic)
        _check_once(Snapshot(f), wrt, program)
    except Untraceable as cause:
        raise Untraceable(f"its {method_name(wrt)} uses {cause}") from None
    return program


@lru_cache(maxsize=256)
def _check_once(snapshot: Snapshot, wrt: Variables, program: Program) -> None:
    run = partial(evaluate, program)
    check_activation(snapshot.f, [wrt], run, tolerance_of(program, np.float64))


def derivative_from(written: Callable[[Variables], Program | None], wrt: Variables) -> Program:
    """Any derivative, from the highest one on the way to it that `written` has a program for."""
    wrt = tuple(sorted(wrt, key=lambda variable: (variable != "x", variable)))
    if (program := written(wrt)) is not None:
        return program
    return differentiate(derivative_from(written, wrt[:-1]), symbol_of(wrt[-1]))


def derivatives_formula(f: Activation, wanted: Sequence[Variables]) -> Formula:
    """One formula for several derivatives, stacked. What they have in common is done once."""
    known: dict[Variables, Program] = {}
    moving = {name for wrt in wanted for name in wrt}
    symbolic = [name for name, v in f.scalar_params.items() if name in moving or np.ndim(v)]

    def written(wrt: Variables) -> Program | None:
        if wrt not in known and f.written_formula(wrt):
            known[wrt] = checked_program(f, wrt, symbolic)
        return known.get(wrt)

    methods: dict[Variables, Formula] = {}
    programs: dict[Variables, Program] = {}
    for wrt in wanted:
        method = f.written_formula(wrt)
        if method and len(wanted) == 1:
            methods[wrt] = method
            continue
        try:
            programs[wrt] = derivative_from(written, wrt)
        except Untraceable as cause:
            if method is None:
                raise NotImplementedError(_underivable(f, wrt, cause)) from None
            methods[wrt] = method
    program, symbols = _joined(tuple(programs.values())), symbol_values(f)

    def formula(x: Array) -> Array:
        found = dict(zip(programs, evaluate(program, symbols | {"x": x}), strict=True))
        found |= {wrt: method(x) for wrt, method in methods.items()}
        return np.array(np.broadcast_arrays(x, *(found[wrt] for wrt in wanted))[1:], float)

    return formula


@lru_cache(maxsize=256)
def _joined(programs: tuple[Program, ...]) -> Program:
    together = record(result for program in programs for result in replayed(program))
    return spelt_out(together, kept=DERIVATIVES)


def _underivable(f: Activation, wrt: Variables, cause: Untraceable) -> str:
    if wrt == ("x", "x"):
        advice = f"give {type(f.underlying).__name__} a method curvature(self, x)"
        return f"{f.name} has no second derivative, and none can be derived, as {cause}; {advice}"
    return f"the derivative of {f.name} in {', '.join(wrt)} cannot be derived, as {cause}"


def _written(f: Activation, wrt: Variables) -> Formula:
    formula = f.written_formula(wrt)
    assert formula is not None
    return formula

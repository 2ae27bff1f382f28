"""Making a program cheaper, and taking out of its loop what is the same for every sample.

A formula is written to be read, so it may divide by θ three times over. Here all of a product's
*fixed* factors, those that depend on a unit's parameters alone, are gathered into one.
"""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from refnet.tracing.operations import COMPARISONS
from refnet.tracing.rewriting import replayed
from refnet.tracing.tracer import Node, Program, Traced, apply, record, symbol

_NEVER_REACHED = 1e80  # a bound this far out only serves the limits at ±∞
_BRANCHES = ("only_if", "item")
_CHEAP = COMPARISONS | {
    "add",
    "multiply",
    "negative",
    "absolute",
    "minimum",
    "maximum",
    "sign",
    "where",
}
_WORTH_KEEPING = 12  # cheap operations that cost as much as a store and a load


def only_if(test: Any, *values: Any) -> list[Any]:
    """`values`; or zeros, at no cost, for a whole vector in none of whose lanes `test` holds."""
    branch = _again("only_if", test, *map(_traced, values))
    return [apply("item", branch, i) for i in range(len(values))]


def _again(operation: str, *values: Any) -> Traced:
    if operation == "only_if":
        test, *results = values
        return Traced(Node(operation, test.astype(bool).node, *(value.node for value in results)))
    return apply(operation, *values)


def retraced(program: Program, symbols: Mapping[str, Any], spelling: object = None) -> list[Any]:
    """A program's results as `Traced` values, with some symbols replaced.

    Where `spelling` has a method of an operation's name, that method stands in for it.
    """

    def step(operation: str, *values: Any) -> Any:
        return getattr(spelling, operation, partial(_again, operation))(*values)

    return replayed(program, symbols, step)


class _Product(NamedTuple):
    """factor · varying. The factor is a number or fixed, and `varying` may be absent."""

    factor: Any
    varying: Traced | None = None

    def equals(self, number: float) -> bool:
        return self.varying is None and _is(self.factor, number)

    def whole(self) -> Any:
        if self.varying is None:
            return self.factor
        if _is(self.factor, 1) or _is(self.factor, -1):
            return self.varying if self.factor == 1 else -self.varying
        return self.varying * self.factor


def _is(value: Any, number: float) -> bool:
    return not isinstance(value, Traced) and bool(value == number)


def _general(operation: str, *parts: _Product) -> _Product:
    values = [part.whole() for part in parts]
    if operation in _BRANCHES:
        return _Product(1.0, _again(operation, *(_traced(value) for value in values)))
    if operation == "where" and not isinstance(values[0], Traced):
        return parts[1 if values[0] else 2]
    if any(part.varying is not None for part in parts):
        return _Product(1.0, apply(operation, *values))
    if hasattr(np, operation):  # on numbers alone, NumPy gives a number
        return _Product(getattr(np, operation)(*values))
    return _Product(apply(operation, *values))


def _traced(value: Any) -> Traced:
    if isinstance(value, Traced):
        return value
    constant = Traced(Node("constant", float(value)))
    return constant != 0 if isinstance(value, np.bool_) else constant


def _multiply(a: _Product, b: _Product) -> _Product:
    if a.equals(0) or b.equals(0):
        return _Product(0.0)
    factor = b.factor if _is(a.factor, 1) else a.factor if _is(b.factor, 1) else a.factor * b.factor
    if a.varying is None or b.varying is None:
        return _Product(factor, b.varying if a.varying is None else a.varying)
    return _Product(factor, a.varying * b.varying)


def _divide(a: _Product, b: _Product) -> _Product:
    if b.varying is None and a.varying is None:
        return _general("divide", a, b)
    factor = a.factor if _is(b.factor, 1) else np.divide(a.factor, b.factor)
    if b.varying is None:
        return _Product(factor, a.varying)
    # As a product, it shares its division with any other by the same number.
    inverse = 1 / b.varying
    return _Product(factor, inverse if a.varying is None else a.varying * inverse)


def _add(a: _Product, b: _Product) -> _Product:
    if a.equals(0) or b.equals(0):
        return b if a.equals(0) else a
    return _general("add", *((b, a) if a.varying is None else (a, b)))


def _negative(a: _Product) -> _Product:
    return _multiply(a, _Product(-1.0))


def _power(base: _Product, exponent: _Product) -> _Product:
    n = exponent.whole()
    if base.varying is None or isinstance(n, Traced) or abs(n) > 16 or 2 * n != round(2 * n):
        return _general("power", base, exponent)
    result = _general("sqrt", base) if n % 1 else _Product(1.0)
    for _ in range(int(abs(n))):
        result = _multiply(result, base)
    return _divide(_Product(1.0), result) if n < 0 else result


def _bound(operation: str, side: int, a: _Product, b: _Product) -> _Product:
    if b.varying is None and not isinstance(b.factor, Traced) and side * b.factor > _NEVER_REACHED:
        return a
    return _general(operation, a, b)


_RULES: dict[str, Callable[..., _Product]] = {
    "multiply": _multiply,
    "divide": _divide,
    "add": _add,
    "subtract": lambda a, b: _add(a, _negative(b)),
    "negative": _negative,
    "power": _power,
    "minimum": partial(_bound, "minimum", 1),
    "maximum": partial(_bound, "maximum", -1),
}


def _simplify(operation: str, *parts: _Product) -> _Product:
    return _RULES[operation](*parts) if operation in _RULES else _general(operation, *parts)


@np.errstate(all="ignore")
def simplified(program: Program, fixed: Collection[str]) -> Program:
    """The same results, up to rounding, with fewer operations for each sample."""
    symbols = {
        name: _Product(symbol(name)) if name in fixed else _Product(1.0, symbol(name))
        for name in program.symbols
    }
    return record(part.whole() for part in program.follow(_simplify, _Product, symbols))


def varying_steps(program: Program, fixed: Collection[str]) -> set[int]:
    """The numbers of the steps that differ from sample to sample."""
    varying: set[int] = set()
    for i, (operation, *arguments) in enumerate(program.steps):
        if operation == "symbol":
            if arguments[0] not in fixed:
                varying.add(i)
        elif operation in _BRANCHES or (operation != "constant" and varying & {*arguments}):
            varying.add(i)
    return varying


def cut(program: Program, names: Mapping[int, str]) -> tuple[Program, Program]:
    """A program for the steps in `names`, and one that takes them as symbols of those names."""
    steps = tuple(("symbol", names[i]) if i in names else s for i, s in enumerate(program.steps))
    parts = Program(program.steps, tuple(names)), Program(steps, program.results)
    before, after = (record(retraced(part, {})) for part in parts)
    return before, after


def hoisted(program: Program, fixed: Collection[str]) -> tuple[Program, Program]:
    """The fixed values that the loop needs, and the loop, which calls them "0", "1" and so on."""
    varying = varying_steps(program, fixed)
    loop = [program.steps[i] for i in sorted(varying) if program.steps[i][0] != "symbol"]
    used = dict.fromkeys([*(i for step in loop for i in step[1:]), *program.results])
    leaves = {i for i, step in enumerate(program.steps) if step[0] in ("symbol", "constant")}
    # A comparison would have to be stored as a number, and compared again.
    tests = {
        i for i in used if program.steps[i][0] in COMPARISONS and leaves >= {*program.steps[i][1:]}
    }
    computed = [i for i in used if i not in varying | leaves | tests]
    return cut(program, {i: str(number) for number, i in enumerate(computed)})


def worth_keeping(program: Program, fixed: Collection[str]) -> list[int]:
    """The steps that a later loop should read from memory. It can cheaply redo all else."""
    varying, kept = varying_steps(program, fixed), []
    for step in program.results:
        operation, *arguments = program.steps[step]
        if operation in ("multiply", "negative") and len(inner := varying & {*arguments}) == 1:
            step = step if arguments[0] == arguments[-1] and arguments[1:] else inner.pop()
        needed, cost = {step}, 0
        for i in range(step, -1, -1):
            operation, *arguments = program.steps[i]
            if i in needed and i in varying and i not in kept and operation != "symbol":
                needed.update(arguments)
                cost += 1 if operation in _CHEAP else _WORTH_KEEPING
        if cost >= _WORTH_KEEPING:
            kept.append(step)
    return kept

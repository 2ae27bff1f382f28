"""Recording what a NumPy formula does, by handing it a stand-in for an array.

NumPy passes every operation on a `Traced` back to it, and it answers with another `Traced` that
remembers the operation. `record` then lists the operations as a `Program`, which anything can
evaluate that knows those in `operations`: NumPy, the kernels, PyTorch, JAX or mpmath.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from refnet.activations.primitives import PRIMITIVES
from refnet.tracing.conversions import ShapeOf, vector
from refnet.tracing.operations import COMPARISONS, LOGIC, OPERATIONS


class Untraceable(TypeError):
    """A formula did something that is no operation on each entry. The message names it."""


class Node:
    """An operation on other nodes; or a "symbol" with its name, or a "constant" with its float."""

    __slots__ = ("arguments", "operation")

    def __init__(self, operation: str, *arguments: Any) -> None:
        self.operation, self.arguments = operation, arguments


class Traced(NDArrayOperatorsMixin):
    """Stands for an array of any shape. Like one, it can be changed in place."""

    def __init__(self, node: Node, dtype: Any = np.float64) -> None:
        self.node, self._dtype = node, np.dtype(dtype)

    @property
    def is_mask(self) -> bool:
        return self.node.operation in COMPARISONS or self.node.operation in LOGIC

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(bool) if self.is_mask else self._dtype

    @property
    def shape(self) -> ShapeOf:
        return _Shape(self)

    def __array_ufunc__(
        self, ufunc: Any, method: str, *inputs: Any, out: Any = None, **options: Any
    ) -> Any:
        name, chosen = ufunc.__name__, options.pop("where", None)
        if method != "__call__" or options.keys() - {"dtype", "casting"}:
            _refuse(f"np.{name}.{method}" if method != "__call__" else f"{name} with {[*options]}")
        if out is None and chosen is None and any(map(_is_vector, inputs)):
            count = max(len(value) for value in inputs if _is_vector(value))
            columns = [value if _is_vector(value) else [value] * count for value in inputs]
            return vector(ufunc(*row, **options) for row in zip(*columns, strict=True))
        if name in _ON_MASKS and all(_is_mask(value) for value in inputs):
            name = _ON_MASKS[name]
        if name not in OPERATIONS and name not in _REWRITTEN:
            _refuse(f"np.{name}" if hasattr(np, name) else name)
        result: Traced = apply(name, *inputs) if name in OPERATIONS else _REWRITTEN[name](*inputs)
        result = result.astype(options["dtype"]) if options.get("dtype") else result
        if out is None:
            return result
        if not isinstance(out[0], Traced):
            _refuse(f"{name} into an existing array")
        out[0].node = (result if chosen is None else apply("where", chosen, result, out[0])).node
        return out[0]

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function.__name__ not in _FUNCTIONS:
            if getattr(function, "__wrapped__", None) is PRIMITIVES.get(function.__name__, ()):
                return apply(function.__name__, *args)
            _refuse(f"np.{function.__name__}")
        try:
            return _FUNCTIONS[function.__name__](*args, **kwargs)
        except TypeError as error:
            _refuse(str(error) if isinstance(error, Untraceable) else f"np.{function.__name__}")

    def astype(self, dtype: Any, copy: bool = True) -> Traced:
        kind = np.dtype(dtype)
        if kind.kind == "b":
            return Traced(_mask(self))
        if kind == np.float64 or (self.is_mask and kind.kind in "iuf"):
            return Traced(_number(self), self._dtype)
        if kind.kind == "i" or kind == np.float32:
            return apply("trunc" if kind.kind == "i" else "to_float32", self)
        _refuse(f"astype({kind})")

    def as_number(self) -> Any:
        """The number that it is, if it is a constant, and otherwise itself."""
        return np.float64(self.node.arguments[0]) if self.node.operation == "constant" else self

    def copy(self) -> Traced:
        return Traced(self.node, self._dtype)

    def clip(self, min: Any = None, max: Any = None) -> Traced:
        return _clip(self, min, max)

    def round(self, decimals: int = 0) -> Any:
        return np.rint(self * 10.0**decimals) / 10.0**decimals

    # `y[mask] = f(x[mask])` is `y = where(mask, f(x), y)`, as f treats each entry on its own.

    def __getitem__(self, mask: Any) -> Traced:
        if not (isinstance(mask, Traced) and mask.is_mask):
            _refuse("indexing by anything but a condition")
        return self.copy()

    def __setitem__(self, mask: Any, value: Any) -> None:
        self.node = apply("where", mask, value, self[mask]).node

    def __bool__(self) -> bool:
        _refuse("a Python `if`, `and`, `or`, `min` or `max` on an array")

    def __float__(self) -> float:
        _refuse("float(), or a function of the math module")

    def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
        _refuse("np.asarray, or a function that calls it")

    def __iter__(self) -> NoReturn:
        _refuse("a loop over the entries")

    def __len__(self) -> int:
        _refuse("len()")

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        _refuse(f"the array's .{name}")


class _Shape(ShapeOf):
    def _looked_at(self, *_: Any) -> NoReturn:
        _refuse("the array's .shape")

    __len__ = __getitem__ = __index__ = __eq__ = _looked_at


def symbol(name: str, dtype: Any = np.float64) -> Any:
    """An input of a program. It passes for an array."""
    return Traced(Node("symbol", name), dtype)


def constant(number: Any) -> Traced:
    """A number as a traced value."""
    return Traced(_number(number))


def apply(operation: str, *values: Any) -> Traced:
    """The record of an operation on numbers and `Traced` values."""
    if operation in LOGIC:
        return Traced(Node(operation, *map(_mask, values)))
    if operation == "where":
        if all(_is_mask(value) for value in values[1:]):
            test, yes, no = (Traced(_mask(value)) for value in values)
            return (test & yes) | (~test & no)
        if not isinstance(values[0], Traced):
            return Traced(_number(values[1 if _constant(values[0]) else 2]))
        return Traced(Node(operation, _mask(values[0]), *map(_number, values[1:])))
    return Traced(Node(operation, *map(_number, values)))


def _refuse(call: str) -> NoReturn:
    raise Untraceable(call)


def _constant(value: Any) -> float:
    if isinstance(value, float | int):
        return float(value)
    array = np.asarray(value)
    if array.size != 1 or array.dtype.kind not in "biuf":
        _refuse(f"an array of shape {array.shape} and type {array.dtype} that is no Parameter")
    return float(array.item())


def _is_vector(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype == object and value.ndim == 1


def _is_mask(value: Any) -> bool:
    return value.is_mask if isinstance(value, Traced) else isinstance(value, bool | np.bool_)


def _number(value: Any) -> Node:
    if not isinstance(value, Traced):
        return Node("constant", _constant(value))
    return Node("where", value.node, _number(1), _number(0)) if value.is_mask else value.node


def _mask(value: Any) -> Node:
    if isinstance(value, Traced) and value.is_mask:
        return value.node
    return Node("not_equal", _number(value), _number(0))


def _clip(x: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    x = x if low is None else apply("maximum", x, low)
    return x if high is None else apply("minimum", x, high)


def _filled(like: Any, fill_value: Any, dtype: Any = None) -> Traced:
    return Traced(_number(fill_value)).astype(dtype or like.dtype)


def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    for test, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = apply("where", test, choice, default)
    return default


def _piecewise(x: Any, condlist: Any, funclist: Any) -> Any:
    tests = [condlist] if isinstance(condlist, Traced) else condlist
    pieces = [piece(x.copy()) if callable(piece) else piece for piece in funclist]
    return _select(tests[::-1], pieces[: len(tests)][::-1], *pieces[len(tests) :])


def _is_nan(x: Any) -> Traced:
    return apply("not_equal", x, x)


def _nan_to_num(x: Any, *, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    largest = np.finfo(x.dtype).max
    high, low = largest if posinf is None else posinf, -largest if neginf is None else neginf
    return _select([_is_nan(x), x == np.inf, x == -np.inf], [nan, high, low], x)


# What NumPy's arithmetic means on truth values.
_ON_MASKS = {
    **dict.fromkeys(("bitwise_and", "multiply", "minimum"), "logical_and"),
    **dict.fromkeys(("bitwise_or", "add", "maximum"), "logical_or"),
    "bitwise_xor": "logical_xor",
    "invert": "logical_not",
}

# Ufuncs that are spelt out, so that an evaluator has fewer to know.
_REWRITTEN: dict[str, Callable[..., Any]] = {
    "positive": lambda x: x.copy(),
    "square": lambda x: x * x,
    "reciprocal": lambda x: 1 / x,
    "fabs": abs,
    "float_power": lambda x, y: apply("power", x, y),
    "clip": _clip,
    "fmin": lambda x, y: np.where(_is_nan(y) | (x < y), x, y),
    "fmax": lambda x, y: np.where(_is_nan(y) | (x > y), x, y),
    "floor_divide": lambda x, y: np.floor(x / y),
    "remainder": lambda x, y: x - y * np.floor(x / y),
    "heaviside": lambda x, at_0: np.where(apply("equal", x, 0), at_0, (np.sign(x) + 1) / 2),
    "exp2": lambda x: apply("power", 2, x),
    "log2": lambda x: np.log(x) / np.log(2),
    "log10": lambda x: np.log(x) / np.log(10),
    "logaddexp2": lambda x, y: np.logaddexp(x * np.log(2), y * np.log(2)) / np.log(2),
    "signbit": lambda x: np.copysign(1, x) < 0,
    "xlogy": lambda x, y: np.where(apply("equal", x, 0), 0, x * np.log(y)),
    "logit": lambda x: np.log(x / (1 - x)),
    "isnan": _is_nan,
    "isinf": lambda x: abs(x) == np.inf,
    "isfinite": lambda x: abs(x) < np.inf,
}

_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "where": lambda test, yes, no: apply("where", test, yes, no),
    "clip": _clip,
    "select": _select,
    "piecewise": _piecewise,
    "copy": lambda x: x.copy(),
    "atleast_1d": lambda x: x,
    "shape": lambda x: x.shape,
    "round": Traced.round,
    "around": Traced.round,
    "isclose": lambda a, b, rtol=1e-5, atol=1e-8: (a == b) | (abs(a - b) <= atol + rtol * abs(b)),
    "nan_to_num": _nan_to_num,
    "astype": Traced.astype,
    "full_like": _filled,
    "empty_like": lambda x, dtype=None: _filled(x, 0, dtype),
    "zeros_like": lambda x, dtype=None: _filled(x, 0, dtype),
    "ones_like": lambda x, dtype=None: _filled(x, 1, dtype),
    "polyval": lambda p, x: _horner(p, x),
    "stack": lambda arrays: vector(arrays),
    "anywhere": lambda condition: True,
    "entry": lambda table, place: _entry(table, place),
    "sinc": lambda x: np.where(x == 0, 1, np.sin(np.pi * x) / (np.pi * x)),
}


def _entry(table: Any, place: Traced) -> Any:
    """A program cannot index a table, so it compares with each place."""
    used = np.flatnonzero(table)
    return _select([place == j for j in used], table[used], 0.0)


def _horner(highest_first: Any, x: Any) -> Any:
    total = _filled(x, highest_first[0])
    for coefficient in highest_first[1:]:
        total = total * x + coefficient
    return total


class Program(NamedTuple):
    """Steps in an order that can be followed, none of them twice. Equal formulas give equal ones.

    A step is ("symbol", name), ("constant", float.hex()), or an operation with the numbers of the
    earlier steps that it takes. `results` numbers the steps that were asked for.
    """

    steps: tuple[tuple[Any, ...], ...]
    results: tuple[int, ...]

    @property
    def symbols(self) -> list[str]:
        return [step[1] for step in self.steps if step[0] == "symbol"]

    @property
    def operations(self) -> set[str]:
        return {step[0] for step in self.steps} - {"symbol", "constant"}

    def follow(
        self, step: Callable[..., Any], constant: Callable[[float], Any], symbols: Mapping[str, Any]
    ) -> list[Any]:
        """The results, with `step(operation, *values)` for each step and `constant` for a float."""
        values: list[Any] = []
        last_use = {i: place for place, step in enumerate(self.steps) for i in step[1:]}
        last_use |= dict.fromkeys(self.results, len(self.steps))
        for place, (operation, *arguments) in enumerate(self.steps):
            if operation == "symbol":
                values.append(symbols[arguments[0]])
            elif operation == "constant":
                values.append(constant(float.fromhex(arguments[0])))
            else:
                values.append(step(operation, *[values[i] for i in arguments]))
                for i in arguments:  # a value may be a large array
                    values[i] = None if last_use[i] == place else values[i]
        return [values[i] for i in self.results]


def record(results: Iterable[Any]) -> Program:
    """The program that computes some `Traced` values or numbers."""
    steps: dict[tuple[Any, ...], int] = {}
    numbers: dict[Node, int] = {}
    roots = [_number(result) for result in results]
    step: tuple[Any, ...]
    pending = roots[::-1]
    while pending:  # depth first, without recursion: a long polynomial is a deep expression
        node = pending.pop()
        if node in numbers:
            continue
        if node.operation in ("symbol", "constant"):
            (leaf,) = node.arguments
            step = (node.operation, leaf if isinstance(leaf, str) else leaf.hex())
        elif missing := [argument for argument in node.arguments if argument not in numbers]:
            pending += [node, *missing[::-1]]
            continue
        else:
            step = (node.operation, *[numbers[argument] for argument in node.arguments])
        numbers[node] = steps.setdefault(step, len(steps))
    return Program(tuple(steps), tuple(numbers[root] for root in roots))


def trace(formulas: Callable[[], Iterable[Any]]) -> Program:
    """Record what `formulas` returns. However it fails, the error is `Untraceable`."""
    try:
        with np.errstate(all="ignore"):
            return record(formulas())
    except (Untraceable, NotImplementedError):
        raise
    except Exception as error:
        raise Untraceable(f"{type(error).__name__}: {error}") from error

"""A layer's activation as a program: its value, its slope and what its trained parameters need.

Of the ways to compute the activation's record, the fastest is taken that agrees with the activation
at the layer's own parameters.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import Activation, Bell
from refnet.activations.base import Variables
from refnet.activations.parameter import split_entry
from refnet.kernels.formulas.fast_forms import cancels_in_float32, with_fast_forms
from refnet.kernels.formulas.memo import remembered
from refnet.kernels.formulas.simplifying import hoisted, simplified
from refnet.kernels.formulas.tuned import TUNED
from refnet.nn.network import Network, unit_key
from refnet.tracing.activations import (
    Snapshot,
    check_activation,
    method_name,
    symbol_of,
    trace_activation,
    with_symbols,
)
from refnet.tracing.checking import evaluate, tolerance_of
from refnet.tracing.operations import in_numpy
from refnet.tracing.rewriting import without_primitives
from refnet.tracing.tracer import Program, Untraceable, record, symbol


class Trained(NamedTuple):
    """A trained parameter, or one entry of a vector: `net.params[key][entry]` has its units."""

    symbol: str
    key: str
    entry: tuple[int, ...] = ()
    is_shared: bool = False  # by the units, so that there is only one


class LayerFormula(NamedTuple):
    program: Program  # in the symbol "x", and those of `symbols`
    quantities: tuple[str, ...]  # what its results are
    symbols: tuple[str, ...]  # "self.NAME" for each parameter that differs between units or steps
    trained: tuple[Trained, ...]  # in the results' order
    reach: Program | None = None  # the |x| from which on it may be taken for 0
    is_precise: bool = False  # it must be computed in float64
    is_scaled: bool = False  # it is g(x/θ)/θ


class _Form(NamedTuple):
    """One way to compute a layer's record."""

    program: Program
    reach: Program | None
    is_precise: bool


def layer_formula(net: Network, i: int, derivatives: bool = True) -> LayerFormula:
    """Layer i's formula with its precision settled. Raises `Untraceable`, naming the activation."""
    f, units = net.layer_activation(i), net.params[f"W{i}"].shape[1]
    trained = {}
    for name in f.scalar_params:
        key, entry = _place(name, i)
        if key in net.params and key not in net.frozen:
            trained[name] = Trained(symbol_of(name), key, entry, net.params[key].shape[-1] < units)
    wanted: list[Variables] = [()]
    if derivatives:
        wanted += [("x",), *((name,) for name in trained)]
    try:
        symbolic = _symbolic(f, trained, units)
        use = tuple(wanted), symbolic, net.dtype
        form = remembered(
            f,
            (Snapshot(_at_unit_width(f, symbolic)), *use),
            lambda: _fastest_form(Snapshot(f), trace_activation(f, wanted, symbolic), *use),
        )
    except Untraceable as error:
        raise Untraceable(f"the activation {f.name}, as it uses {error}") from None
    return LayerFormula(
        form.program,
        tuple(map(method_name, wanted)),
        tuple(map(symbol_of, symbolic)),
        tuple(trained.values()) if derivatives else (),
        form.reach,
        form.is_precise,
        isinstance(f, Bell),
    )


def fill_row(row: Array, net: Network, i: int, symbol: str) -> None:
    """Put a symbol's value for each unit into a longer row. The padding must be in range too."""
    name = symbol.removeprefix("self.")
    key, entry = _place(name, i)
    is_held = key in net.params
    values = np.ravel(net.params[key][entry] if is_held else net.activations[i].scalar_params[name])
    row[: len(values)], row[len(values) :] = values, values[0]


def _place(name: str, i: int) -> tuple[str, tuple[int, ...]]:
    """The key and the index at which a network would hold one of layer i's `scalar_params`."""
    vector, index = split_entry(name)
    return unit_key(vector, i), () if index is None else (index,)


def _at_unit_width(f: Activation, symbolic: tuple[str, ...]) -> Activation:
    """A bell is checked at multiples of θ. Unless 1/θ² may overflow, one θ is like another."""
    if isinstance(f, Bell) and "theta" in symbolic:
        theta = np.asarray(f.theta)
        if theta.min() > 1e-6 and theta.max() < 1e6:
            return f.with_unchecked(theta=1.0)
    return f


def _symbolic(f: Activation, trained: Collection[str], units: int) -> tuple[str, ...]:
    """A constant may simplify the formula, as q = 2 does. But each value is compiled anew."""
    names = []
    for name, setting in f.scalar_params.items():
        value = np.asarray(setting)
        if value.shape not in ((), (1,), (units,)):
            raise Untraceable(f"an array of shape {value.shape} for {name}")
        rule = f.declared[split_entry(name)[0]]
        if name in trained or rule.trained or (value != value.flat[0]).any():
            names.append(name)
    return tuple(names)


@lru_cache(maxsize=512)
def _fastest_form(
    snapshot: Snapshot,
    traced: Program,
    wanted: tuple[Variables, ...],
    symbolic: tuple[str, ...],
    dtype: np.dtype[Any],
) -> _Form:
    f, fixed = snapshot.f, tuple(map(symbol_of, symbolic))
    for form in _forms(f, traced, wanted, symbolic, dtype == np.float32):
        run = partial(_as_a_kernel_would, form, fixed)
        try:
            is_narrow = dtype == np.float32 and not form.is_precise
            for g in [f, *_as_training_may_leave(f, wanted)] if is_narrow else [f]:
                check_activation(g, wanted, run, tolerance_of(traced, dtype), dtype)
        except Untraceable as error:
            failure = error
        else:
            return form
    raise failure


def _as_training_may_leave(f: Activation, wanted: tuple[Variables, ...]) -> Iterator[Activation]:
    """`f` with each trained parameter far smaller and far larger, unless float32 is known safe."""
    own = f.underlying.scalar_params if f.underlying.needs_float64 else {}
    for name in own:
        rule = f.declared[split_entry(name)[0]]
        for factor in (1e-3, 30) if (name,) in wanted else ():
            with suppress(ValueError):  # there it has no bell
                yield f.with_params(
                    **{name: rule.clipped(np.array(own[name] * factor), np.dtype(float))}
                )


def _forms(
    f: Activation,
    traced: Program,
    wanted: tuple[Variables, ...],
    symbolic: tuple[str, ...],
    is_single: bool,
) -> Iterator[_Form]:
    """From the fastest to the safest.

    NumPy evaluates every activation in float64. A formula such as ln(1 + eˣ) may rely on that, and
    overflow or cancel in float32; the kernels then compute it in float64 too.
    """
    reach = None
    if isinstance(f, Bell):
        bell: Any = with_symbols(f, symbolic)
        if type(f.underlying) in TUNED:
            yield _tuned(type(f.underlying), float(bell.mass), len(wanted), is_single)
        if (support := bell.unit_support(symbolic)) is not None:
            reach = record([support * bell.theta])
    fast = _fast(traced, is_single)
    if not (is_single and cancels_in_float32(traced)):
        yield _Form(fast, reach, False)
    if is_single:
        yield _Form(fast, reach, True)
    yield _Form(without_primitives(traced), reach, is_single)


_fast = lru_cache(maxsize=256)(with_fast_forms)


@lru_cache(maxsize=256)
def _tuned(kind: type, mass: float, count: int, is_single: bool) -> _Form:
    """The first `count` of B, B′ and ∂B/∂θ, from a unit bell that was tuned by hand."""
    theta = symbol(symbol_of("theta"))
    u = symbol("x") / theta
    g, slope, reach = TUNED[kind](u, is_single)
    results = [
        mass * g / theta,
        mass * slope / theta / theta,
        -mass * (g + u * slope) / theta / theta,
    ]
    return _Form(record(results[:count]), record([reach * theta]), False)


def _as_a_kernel_would(
    form: _Form, fixed: tuple[str, ...], symbols: Mapping[str, Any]
) -> list[Array]:
    """The form by NumPy, with each step in the type that a kernel gives it."""
    dtype = symbols["x"].dtype
    precision = np.dtype(np.float64) if form.is_precise else dtype
    before, after = _split(form.program, fixed)
    known = {str(i): value for i, value in enumerate(evaluate(before, symbols))} | dict(symbols)
    inputs = {name: np.asarray(value, precision) for name, value in known.items()}

    def step(operation: str, *values: Any) -> Any:
        if operation == "only_if":  # skipping work changes no result that is used
            return values[1:]
        return values[0][int(values[1])] if operation == "item" else in_numpy(operation, *values)

    return [np.asarray(y, dtype) for y in after.follow(step, precision.type, inputs)]


@lru_cache(maxsize=256)
def _split(program: Program, fixed: tuple[str, ...]) -> tuple[Program, Program]:
    return hoisted(simplified(program, fixed), fixed)

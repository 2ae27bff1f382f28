"""A layer's activation as a program: its value, its slope and what its trained parameters need."""

from typing import Any, NamedTuple

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import Activation, Bell, is_builtin
from refnet.activations.bells import DifferenceBell
from refnet.kernels.formulas.tuned import Unit, tuned_unit
from refnet.nn.network import Network, unit_key
from refnet.tracing.tracer import Program, Untraceable, symbol, trace, trace_activation


class LayerFormula(NamedTuple):
    program: Program  # in the symbol "x", and those of `symbols`
    quantities: tuple[str, ...]  # what its results are
    symbols: tuple[str, ...]  # "self.NAME" for each parameter that differs between units or steps
    trained: tuple[tuple[str, str], ...]  # each trained symbol and its key, in the results' order
    reach: Program | None = None  # the |x| from which on it may be taken for 0
    is_precise: bool = False  # it must be computed in float64
    is_tested: bool = False  # so that it need not be tried out first
    is_scaled: bool = False  # it is g(x/θ)/θ


_built_in: dict[Any, LayerFormula] = {}


def layer_formula(
    net: Network, i: int, derivatives: bool = True
) -> tuple[LayerFormula, Activation]:
    """Layer i's formula, and the activation of its first unit.

    A user's activation is traced anew each time, as it may have been edited.
    """
    f, keys, units = net.activations[i], net.unit_keys(i), net.params[f"W{i}"].shape[1]
    trained = {name: key for name, key in keys.items() if key not in net.frozen}
    symbolic, first = [], {}
    for name, setting in f.params.items():
        value = np.asarray(net.params[keys[name]] if name in keys else setting)
        if value.shape not in ((), (1,), (units,)):
            raise Untraceable(f"an array of shape {value.shape} for {name}")
        first[name] = float(value.flat[0])
        # A constant may simplify the formula, as q = 2 does. But each value is compiled anew.
        if name in trained or f.declared[name].trained or (value != first[name]).any():
            symbolic.append(name)
    g, wanted = f.with_unchecked(**first), tuple(trained.items()) if derivatives else None
    arguments = tuple(symbolic), wanted, net.dtype == np.float32
    if not is_builtin(f):
        return _traced(g, *arguments), g
    constants = [(name, value) for name, value in g._settings().items() if name not in symbolic]
    if (known := (f.name, *constants, arguments)) not in _built_in:
        _built_in[known] = _traced(g, *arguments)
    return _built_in[known], g


def fill_row(row: Array, net: Network, i: int, symbol: str) -> None:
    """Put a symbol's value for each unit into a longer row. The padding must be in range too."""
    name = symbol.removeprefix("self.")
    key = unit_key(name, i)
    values = np.ravel(net.params[key] if key in net.params else net.activations[i].params[name])
    row[: len(values)], row[len(values) :] = values, values[0]


def _traced(
    f: Activation,
    symbolic: tuple[str, ...],
    trained: tuple[tuple[str, str], ...] | None,
    is_single: bool,
) -> LayerFormula:
    quantities = (
        ("value",) if trained is None else ("value", "slope", *(f"d_{n}" for n, _ in trained))
    )
    symbols = tuple(f"self.{name}" for name in symbolic)
    about = quantities, symbols, tuple((f"self.{name}", key) for name, key in trained or ())
    if (tuned := tuned_unit(f)) is None:
        program = trace_activation(f, quantities, symbolic, plain=True)
        is_tested = is_builtin(f) and not isinstance(f, Bell)
        return LayerFormula(
            program, *about, is_tested=is_tested, is_scaled=type(f) is DifferenceBell
        )
    bell: Any = f.with_unchecked(**dict(zip(symbolic, map(symbol, symbols), strict=True)))

    def unit(u: Any) -> Unit:
        return tuned(bell, u, is_single)

    # The chain rule in θ stays the bell's own.
    fast = bell.with_unchecked()
    vars(fast).update(
        unit_value=lambda u: unit(u).value,
        unit_slope=lambda u: unit(u).slope,
        unit_stretch=lambda u: unit(u).value + u * unit(u).slope,
        unit_parameter_slope=lambda name, u: unit(u).parameter_slope,
    )
    _, _, reach, _, is_precise = unit(symbol("u"))
    window = None if reach is None else trace(lambda: [reach * bell.theta])
    program = trace_activation(fast, quantities, plain=True)
    return LayerFormula(program, *about, window, bool(is_precise), is_tested=True, is_scaled=True)

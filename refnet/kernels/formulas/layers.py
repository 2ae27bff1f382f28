"""A layer's activation as a program: its value, its slope and what its trained parameters need."""

from typing import Any, NamedTuple

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import Activation, is_builtin
from refnet.kernels.formulas.tracer import Program, Untraceable, symbol, trace, trace_activation
from refnet.kernels.formulas.tuned import Unit, tuned_unit
from refnet.nn.network import Network


class Formula(NamedTuple):
    program: Program  # in the symbols "x" and "self.NAME"
    reach: Program | None = None  # the |x| from which on it may be taken for 0
    is_precise: bool | None = None  # whether it needs float64; None if that is not known


class LayerFormula(NamedTuple):
    formula: Formula
    activation: Activation  # with the values of the layer's first unit
    quantities: tuple[str, ...]  # what the program's results are
    per_unit: dict[str, Array]  # the value of each symbol but "x"
    trained: dict[str, str]  # each trained symbol's key in the network, in the results' order


_built_in: dict[Any, Formula] = {}


def layer_formula(net: Network, i: int, derivatives: bool = True) -> LayerFormula:
    """Trace layer i's activation. A user's is traced anew each time, as it may have been edited."""
    f, keys, units = net.activations[i], net.unit_keys(i), net.params[f"W{i}"].shape[1]
    values = f.params | {name: net.params[key] for name, key in keys.items()}
    trained = [name for name, key in keys.items() if key not in net.frozen]
    per_unit, first = {}, {}
    for name, value in values.items():
        if np.shape(value) not in ((), (1,), (units,)):
            raise Untraceable(f"an array of shape {np.shape(value)} for {name}")
        first[name] = float(np.ravel(value)[0])
        # What is constant may simplify the formula, as q = 2 does. But each value is compiled anew.
        is_variable = name in trained or (name in keys and f.declared[name].trained)
        if is_variable or (np.ndim(value) and (value != first[name]).any()):
            per_unit[name] = value
    g = f.with_unchecked(**first)
    quantities = (
        ("value", "slope", *(f"d_{name}" for name in trained)) if derivatives else ("value",)
    )
    arguments = quantities, tuple(per_unit), net.dtype == np.float32
    if is_builtin(f):
        constants = [(name, value) for name, value in g._settings().items() if name not in per_unit]
        if (key := (f.name, *constants, arguments)) not in _built_in:
            _built_in[key] = _traced(g, *arguments)
        formula = _built_in[key]
    else:
        formula = _traced(g, *arguments)
    symbols = {f"self.{name}": value for name, value in per_unit.items()}
    return LayerFormula(formula, g, quantities, symbols, {f"self.{n}": keys[n] for n in trained})


def _traced(
    f: Activation, quantities: tuple[str, ...], symbolic: tuple[str, ...], is_single: bool
) -> Formula:
    if (tuned := tuned_unit(f)) is None:
        is_known = is_builtin(f) and not hasattr(f, "base")
        return Formula(
            trace_activation(f, quantities, symbolic, plain=True), None, False if is_known else None
        )
    bell: Any = f.with_unchecked(**{name: symbol(f"self.{name}") for name in symbolic})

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
    return Formula(trace_activation(fast, quantities, plain=True), window, bool(is_precise))

"""Every built-in activation's compiled formula against the reference."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import refnet
from refnet.activations import BUILT_IN_NAMES, PAPER_BELLS, built_in
from refnet.kernels.formulas import tuned
from refnet.kernels.formulas.layers import layer_formula
from refnet.kernels.simd.elementwise import Shape
from refnet.kernels.simd.machine import aligned_zeros, lane_count
from refnet.kernels.trainers.binding import Extent, bind
from refnet.kernels.trainers.plan import make_now
from refnet.tracing.checking import evaluate

TOLERANCE = {"float64": 1e-13, "float32": 1e-5}
GRID = np.concatenate([np.linspace(-12, 12, 1537), np.linspace(-60, 60, 481), [-1e4, 1e4]])
TUNED = [*sorted(f"b-{kind.name}" for kind in tuned.TUNED), "b-repu", "b-spline"]


def compiled(f, dtype, train=()):
    net = refnet.mlp([1, 1], "linear", output=f, dtype=dtype, train=train)
    return layer_formula(net, 0), net.layer_activation(0)


def evaluated(layer, f, x):
    """(quantities, samples): the compiled formula at `x`, with the parameters of `f`."""
    lanes = lane_count(x.dtype)
    rows, names = -(-len(x) // lanes), layer.quantities
    streams = aligned_zeros((1 + len(names), rows * lanes), x.dtype)
    streams[0, : len(x)] = x
    arrays = {s: np.full(lanes, f.params[s.removeprefix("self.")], x.dtype) for s in layer.symbols}
    arrays |= dict(zip(("x", *names), streams, strict=True))
    shape = Shape(x.dtype, names, fixed=layer.symbols, is_precise=layer.is_precise)
    make_now(bind(layer.program, shape, arrays, Extent(1, [0, rows])))
    return streams[1:, : len(x)]


def assert_close(f, x, train=()):
    layer, f = compiled(f, x.dtype, train)
    formulas = {"value": f, "slope": f.grad, "d_q": lambda u: f.grad(u, "q")}
    for quantity, got in zip(layer.quantities, evaluated(layer, f, x), strict=True):
        formula = formulas.get(quantity, lambda u, name=quantity[2:]: f.grad(u, name))
        expected, peak = formula(x.astype(float)), np.abs(formula(np.linspace(-3, 3, 601))).max()
        bound = TOLERANCE[x.dtype.name] * np.maximum(peak, np.abs(expected))
        if quantity not in formulas:  # such as g + u·g′, whose error grows with u
            bound *= 30
        if f.name == "b-repu":  # its powers cancel, in the reference too
            bound = np.maximum(bound, 1e-10)
        fits = np.abs(expected) < np.finfo(x.dtype).max / 4
        with np.errstate(invalid="ignore"):
            excess = np.where(fits, np.abs(got - expected) - bound, 0)
        worst = np.argmax(np.nan_to_num(excess, nan=np.inf))
        assert excess[worst] <= 0, f"{quantity}({x[worst]!r}) = {got[worst]}, not {expected[worst]}"


def clear_of_kinks(f, x):
    """Next to a kink, rounding decides the side."""
    return x[np.abs(x[:, None] - np.array([*f.kinks(), math.inf])).min(axis=1) > 1e-5]


@pytest.mark.parametrize("name", sorted(BUILT_IN_NAMES))
def test_on_a_grid_that_holds_every_kink(name, dtype):
    assert_close(built_in(name), GRID.astype(dtype))


@pytest.mark.parametrize(
    "name", sorted(n for n in BUILT_IN_NAMES if built_in(n).params.keys() - {"theta"})
)
def test_the_derivative_in_every_parameter(name):
    f = built_in(name)
    f = f.with_params(**{key: 1.1 * value + 0.05 for key, value in f.params.items()})
    assert_close(f, clear_of_kinks(f, GRID[:-2]), train=f.params)


@pytest.mark.parametrize("name", TUNED)
@settings(max_examples=15)
@given(data=st.data())
def test_a_tuned_formula_at_any_parameters(name, data):
    dtype, ranges = data.draw(st.sampled_from(list(TOLERANCE))), {"q": (1, 8), "theta": (0.5, 2)}
    names = [key for key in built_in(name).params if key in ranges]
    f = built_in(name, **{key: data.draw(st.floats(*ranges[key], width=32)) for key in names})
    drawn = data.draw(st.lists(st.floats(-100, 100, width=32), max_size=20))
    assert_close(f, clear_of_kinks(f, np.concatenate([GRID[::3], drawn]).astype(dtype)), names)


@pytest.mark.parametrize("name", ["b-repu", "b-spline"])
@pytest.mark.parametrize(
    ("q", "train"), [(1, ["q"]), (3, ["q"]), (8, ["q"]), (1, []), (5, []), (2.5, [])]
)
def test_q_on_its_knots(name, q, train, dtype):
    assert_close(built_in(name, q=q), GRID.astype(dtype), train)


@pytest.mark.parametrize(
    "name", [*TUNED, "relu", "elu", "gelu", "silu", "mish", "softplus", "tanh"]
)
def test_nan_comes_through_and_huge_inputs_make_none(name, dtype):
    x = np.array([np.nan, -1e18, 1e18, -1e30], dtype)
    results = evaluated(*compiled(built_in(name), dtype), x)
    assert np.isnan(results[0, 0])
    assert np.isfinite(results[:, 1:]).all()


@pytest.mark.parametrize("name", [*PAPER_BELLS, "b-spline"])
def test_nothing_is_lost_outside_a_window(name, dtype):
    f = built_in(name, theta=0.5, **({"q": 7.5} if name == "b-spline" else {}))
    (reach,) = evaluate(compiled(f, dtype)[0].reach, {"self.theta": 0.5})
    outside = GRID[np.abs(GRID) >= reach]
    assert len(outside) > 50
    assert np.abs([f(outside), f.grad(outside)]).max() < TOLERANCE[dtype.name] / 100


def test_the_small_difference_of_the_highest_splines():
    assert_close(built_in("b-spline", q=7, theta=1.5), GRID[::3], ["theta", "q"])

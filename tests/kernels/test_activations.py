"""Every activation's kernel against the reference."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import refnet
from refnet.activations import PAPER_BELLS, is_builtin
from refnet.kernels import layered
from refnet.kernels.packing import row_function
from refnet.kernels.rows import FORMULAS

TOLERANCE = {"float64": 1e-13, "float32": 1e-5}
GRID = np.concatenate([np.linspace(-12, 12, 1537), np.linspace(-60, 60, 481), [-1e4, 1e4]])
RANGES = {"q": (1, 8), "a": (-2, 2), "theta": (1, 1)}

every_kernel = pytest.mark.parametrize("name", FORMULAS)
both_dtypes = pytest.mark.parametrize("dtype", TOLERANCE)


def single_unit(f, dtype):
    has_q = f.name in ("b-repu", "b-spline")
    net = refnet.mlp([1, 1], "linear", output=f, dtype=dtype, train_q=has_q and f.params["q"] != 2)
    net.params["W0"][...] = 1
    return net


def from_kernel(net, x):
    """Value, slope and ∂/∂q at θ = 1."""
    layer = layered.apply_layer(net, net.params, 0, layered.padded_rows(x[:, None]))
    return [row[0, : len(x)] for row in (layer.h, layer.slope, layer.q_slope)]


def assert_close(net, x):
    f, exact = net.layer_activation(0), x.astype(np.float64)
    formulas = [f, f.grad] + ([lambda u: f.grad(u, "q")] if "q0" in net.trained else [])
    for formula, got in zip(formulas, from_kernel(net, x), strict=False):
        expected, peak = formula(exact), np.abs(formula(np.linspace(-3, 3, 601))).max()
        bound = TOLERANCE[net.dtype.name] * np.maximum(peak, np.abs(expected))
        if f.name == "b-repu":  # its powers cancel, in the reference too
            bound = np.maximum(bound, 1e-10)
        worst = np.argmax(np.abs(got - expected) - bound)
        assert abs(got[worst] - expected[worst]) <= bound[worst], f"x = {x[worst]!r}"


def test_every_built_in_activation_has_a_kernel():
    built_in = {n for n in refnet.activation_names() if is_builtin(refnet.activation(n))}
    assert built_in - {"b-threshold"} == set(FORMULAS)


@every_kernel
@both_dtypes
def test_on_a_grid_that_holds_every_kink(name, dtype):
    assert_close(single_unit(refnet.activation(name), dtype), GRID.astype(dtype))


@every_kernel
@both_dtypes
@settings(max_examples=15)
@given(data=st.data())
def test_at_any_parameters(name, dtype, data):
    params = {
        key: data.draw(st.floats(*RANGES.get(key, (0.5, 4)), width=32), label=key)
        for key in refnet.activation(name).params
    }
    f = refnet.activation(name, **params)
    drawn = data.draw(st.lists(st.floats(-100, 100, width=32), max_size=20))
    x = np.concatenate([GRID[::3], drawn]).astype(dtype)
    # Next to a kink, rounding decides the side.
    clear = np.abs(x[:, None] - np.array([*f.kinks(), math.inf])).min(axis=1) > 1e-5
    assert_close(single_unit(f, dtype), x[clear])


@pytest.mark.parametrize("name", ["b-repu", "b-spline"])
@pytest.mark.parametrize("q", [1, 3, 8])
@both_dtypes
def test_whole_q_on_its_knots(name, q, dtype):
    assert_close(single_unit(refnet.activation(name, q=q), dtype), GRID.astype(dtype))


@every_kernel
@both_dtypes
def test_nan_comes_through_and_huge_inputs_make_none(name, dtype):
    net = single_unit(refnet.activation(name), dtype)
    value, slope, _ = from_kernel(net, np.array([np.nan, -1e18, 1e18, -1e30], dtype))
    assert np.isnan(value[0])
    assert np.isfinite([value[1:], slope[1:]]).all()


@pytest.mark.parametrize("name", [*PAPER_BELLS, "b-spline"])
@both_dtypes
def test_nothing_is_lost_outside_a_window(name, dtype):
    net = single_unit(refnet.activation(name, **({"q": 8} if name == "b-spline" else {})), dtype)
    outside = GRID[np.abs(GRID) >= row_function(net, 0).reach].astype(dtype)
    value, slope, _ = from_kernel(net, outside)
    assert len(outside) > 50
    assert not np.any([value, slope])

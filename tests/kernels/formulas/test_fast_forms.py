"""The fast forms, which the kernels compile, are the same functions as the primitives."""

import subprocess
import sys

import numpy as np
import pytest

import refnet
from refnet import activation, activation_names, bell
from refnet.activations.gated import GELU
from refnet.kernels.formulas import tuned
from refnet.kernels.formulas.fast_forms import with_fast_forms
from refnet.kernels.formulas.layers import _as_a_kernel_would, _Form, layer_formula
from refnet.tracing.activations import symbol_values, trace_activation
from tests.activations.test_subclassing import Leaky, TallTanh

EVERY = [activation(name) for name in activation_names() if name not in ("b-repu", "b-spline")]
NEAR = np.linspace(-20, 20, 1601) + 0.003  # clear of the kinks
FAR = np.geomspace(20, 1e30, 300)


def derivatives(f):
    return [(), ("x",), *((name,) for name in f.params)]


def fast(f, wrt, x):
    """The formula with its parameters as symbols, and each step in a kernel's type."""
    program = with_fast_forms(trace_activation(f, [wrt], f.params), x.dtype == np.float32)
    symbols, form = symbol_values(f), _Form(program, None, False)
    with np.errstate(all="ignore"):
        return _as_a_kernel_would(form, tuple(symbols), symbols | {"x": x})[0]


def moved(f):
    return f.with_params(**{name: 1.25 * value + 0.125 for name, value in f.params.items()})


@pytest.mark.parametrize("f", EVERY + [moved(f) for f in EVERY if f.params], ids=repr)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_fast_is_exact_but_for_rounding_at_the_size_of_the_peak(f, dtype):
    is_periodic = f.name in ("sine", "snake")  # far out, the rounding of x is many turns
    x = (NEAR if is_periodic else np.concatenate([NEAR, FAR, -FAR])).astype(dtype)
    for wrt in derivatives(f):
        true, got = f.derivative(x, *wrt), fast(f, wrt, x)
        # A second difference adds four terms of the size of x, out to where the gate is 1.
        rounding = 64 * np.finfo(dtype).eps
        peak = max(np.abs(true[np.abs(x) < 4]).max(), np.abs(f(x[np.abs(x) < 4])).max())
        np.testing.assert_allclose(got, true, rounding, rounding * peak, err_msg=str(wrt))


@pytest.mark.parametrize("f", [bell(Leaky()), bell(TallTanh())], ids=repr)
def test_asymptotes_that_depend_on_a_symbol_are_found_in_float32(f):
    x = np.linspace(-4, 4, 33, dtype=np.float32)
    for wrt in derivatives(f):
        np.testing.assert_allclose(fast(f, wrt, x), f.derivative(x, *wrt), atol=3e-6)


def test_tracing_gelu_does_not_wait_for_scipy():
    code = (
        "import sys, refnet; from refnet.tracing.activations import trace_activation;"
        "trace_activation(refnet.activation('b-gelu'), [(), ('x',)], ['theta']);"
        "sys.exit('scipy.special' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("name", activation_names())
@pytest.mark.parametrize("units", [1, 100])
def test_every_built_in_passes_its_check_in_its_fastest_form(name, units, dtype):
    f = activation(name)
    net = refnet.mlp([1, units], "linear", output=f, dtype=dtype)
    if "theta0" in net.params:
        net.params["theta0"][:] = np.geomspace(0.03, 20, units)
    formula = layer_formula(net, 0)
    assert not formula.is_precise
    assert "to_float32" not in formula.program.operations
    assert (formula.reach is not None) == (
        name in ("b-repu", "b-spline") or (name[:2] == "b-" and type(f.underlying) in tuned.TUNED)
    )


@pytest.mark.parametrize("name", ["gelu", "b-gelu"])
def test_an_edit_to_a_built_in_formula_reaches_numpy_and_the_kernels(name, monkeypatch):
    x = np.linspace(-2, 2, 9)

    def results(backend):
        net = refnet.mlp([1, 3, 1], name, seed=0)
        refnet.train(net, x, x * x, optimizer=refnet.Momentum(0.1), epochs=2, backend=backend)
        return net.params["W0"]

    before, slope, written = results("numba"), activation(name).grad(x), GELU.slope
    monkeypatch.setattr(GELU, "slope", lambda self, x: 1.001 * written(self, x))
    monkeypatch.setattr(GELU, "surrogate", True)
    np.testing.assert_allclose(activation(name).grad(x), 1.001 * slope, atol=1e-15)
    np.testing.assert_allclose(results("numba"), results("numpy"), atol=1e-12)
    assert np.abs(results("numba") - before).max() > 1e-6

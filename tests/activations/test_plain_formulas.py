"""The plain formulas, which the kernels compile, are the same functions as the exact ones."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import special

from refnet import activation, activation_names, bell
from refnet.activations.tails import plain_formulas
from refnet.tracing.tracer import OPERATIONS, trace_activation
from tests.activations.test_subclassing import Leaky, TallTanh

EVERY = [activation(name) for name in activation_names() if name not in ("b-repu", "b-spline")]
NEAR = np.linspace(-20, 20, 1601) + 0.003  # clear of the kinks
FAR = np.geomspace(20, 1e30, 300)


def quantities(f):
    return {"value": f, "slope": f.grad, "curvature": f.grad2} | {
        f"d_{name}": lambda x, name=name: f.grad(x, name) for name in f.params
    }


def traced(f, quantity, x, plain):
    """The formula with its parameters as symbols, and every step of it in the type of x."""
    operations = {name: getattr(np, name, getattr(special, name, None)) for name in OPERATIONS}
    operations["constant"] = x.dtype.type
    operations["to_float32"] = lambda x: x.astype(np.float32).astype(x.dtype)
    symbols = {f"self.{name}": x.dtype.type(value) for name, value in f.params.items()}
    program = trace_activation(f, [quantity], f.params, plain=plain)
    with np.errstate(all="ignore"):
        return program.evaluate(operations, symbols | {"x": x})[0]


def moved(f):
    return f.with_params(**{name: 1.25 * value + 0.125 for name, value in f.params.items()})


@pytest.mark.parametrize("f", EVERY + [moved(f) for f in EVERY if f.params], ids=repr)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_plain_is_exact_but_for_rounding_at_the_size_of_the_peak(f, dtype):
    x = np.concatenate([NEAR, FAR, -FAR]).astype(dtype)
    for quantity, exact in quantities(f).items():
        true, got = exact(x), traced(f, quantity, x, plain=True)
        # A second difference adds four terms of the size of x, out to where the gate is 1.
        rounding = 64 * np.finfo(dtype).eps
        peak = max(np.abs(true[np.abs(x) < 4]).max(), np.abs(f(x[np.abs(x) < 4])).max())
        np.testing.assert_allclose(got, true, rounding, rounding * peak, err_msg=quantity)


@pytest.mark.parametrize("f", [bell(Leaky()), bell(TallTanh())], ids=repr)
def test_asymptotes_that_depend_on_a_symbol_are_found_in_float32(f):
    x = np.linspace(-4, 4, 33, dtype=np.float32)
    for quantity, exact in quantities(f).items():
        if quantity != "curvature":
            np.testing.assert_allclose(traced(f, quantity, x, plain=True), exact(x), atol=3e-6)


def test_tracing_gelu_does_not_wait_for_scipy():
    code = (
        "import sys, refnet; from refnet.tracing.tracer import trace_activation;"
        "trace_activation(refnet.activation('b-gelu'), ['value', 'slope'], ['theta'], plain=True);"
        "sys.exit('scipy.special' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("name", ["b-repu", "b-spline"])
def test_the_sums_of_powers_are_the_exact_bells_but_for_their_cancellation(name):
    f, x = activation(name, q=[1, 2, 2.5, 4.25]), np.linspace(-4, 6, 41)[:, None] + 0.1
    for quantity, formula in quantities(f).items():
        with plain_formulas():
            plain = formula(x)
        assert not np.array_equal(plain, formula(x))
        np.testing.assert_allclose(plain, formula(x), atol=1e-10, err_msg=quantity)

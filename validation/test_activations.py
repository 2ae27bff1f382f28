"""Every value and derivative in the registry against mpmath, at the bounds the manual states."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import refnet
from validation import accuracy
from validation.twins import definitions
from validation.twins.in_mpmath import exact, units_of_error

NAMES = refnet.activation_names()
SEEDS = st.integers(0, 2**32 - 1)
WIDTHS = st.floats(-3, 3).map(lambda e: 10**e) | st.floats(-100, 100).map(lambda e: 10**e)
POWERS = st.integers(1, 8) | st.floats(1, 8)


def assert_within_bounds(f, x):
    for quantity in accuracy.quantities(f):
        if not accuracy.has_own_bound(f, quantity):
            units = accuracy.errors(f, quantity, x)
            assert units.max() <= accuracy.bound(f, quantity), (f, quantity, x[units.argmax()])


def test_the_twin_has_the_same_defaults():
    for name in NAMES:
        assert refnet.activation(name).params == definitions.defaults(name)


def test_the_measure_sees_lost_digits_and_nan():
    x = np.array([0.5, 10.0, 1.0])
    textbook = 1 - np.tanh(x) ** 2
    textbook[2] = np.nan
    near, far, broken = units_of_error("tanh", "grad", x, textbook)
    assert near < 2
    assert 1e4 < far < broken == np.inf


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@settings(max_examples=4)
@given(data=st.data(), seed=SEEDS)
def test_within_bounds_anywhere(name, dtype, data, seed):
    f = refnet.activation(name)
    if "theta" in f.params:
        f = f.with_params(theta=data.draw(WIDTHS))
    if "q" in f.params:
        f = f.with_params(q=data.draw(st.integers(1, 8) if name == "b-repu" else POWERS))
    any_float = st.floats(allow_nan=False, allow_infinity=False, width=np.finfo(dtype).bits)
    x = accuracy.probes(f, dtype, 7, np.random.default_rng(seed))
    assert_within_bounds(f, np.append(x, dtype(data.draw(any_float))))


@pytest.mark.parametrize("name", [name for name in NAMES if refnet.activation(name).kinks()])
def test_on_the_kinks(name):
    f = refnet.activation(name)
    kinks = np.array(f.kinks())
    for quantity in accuracy.quantities(f):
        true = [float(exact(name, quantity, x)) for x in kinks]
        got = accuracy.compute(f, quantity, kinks)
        np.testing.assert_allclose(got, true, rtol=0, atol=1e-14, err_msg=quantity)


@pytest.mark.parametrize(
    ("name", "centres"),
    [
        ("b-silu", [3.6, 4.58, 5.17, 5.57]),  # the flat bottoms of troughs
        ("b-mish", [-3.43, -4.42, -5.03, -5.41, 2.95, 3.52]),
        ("mish", [-2.26]),
        ("logexp", [0.01, 1.45]),
        ("gelu", [-37.7, -1.414]),  # Φ is subnormal while the slope is not
        ("b-gelu", [38.7]),
        ("silu", [-712.0]),  # eˣ is subnormal while x eˣ is not
        ("b-silu", [718.0]),
        ("b-mish", [-718.0, 359.0]),
    ],
)
def test_where_digits_are_hardest_to_keep(name, centres):
    x = np.add.outer(centres, np.linspace(-0.02, 0.02, 9)).ravel()
    assert_within_bounds(refnet.activation(name), x)


@settings(max_examples=15)
@given(
    q=POWERS | st.sampled_from([1 + 1e-9, 2 - 1e-9, 2 + 1e-9, 7 + 1e-9, 8 - 1e-9]),
    u=st.tuples(st.floats(-5, 8), st.floats(0.5, 3).map(lambda e: 10**e), st.floats(8, 1e20)),
)
@example(q=1.5, u=(1e200,))  # g′ underflows, but u g′ does not
def test_repu_bell_at_any_power(q, u):
    for quantity in ("value", "grad", "grad2", "theta", "q"):
        assert accuracy.repu_bell_errors(q, quantity, np.array(u)).max() <= 1, quantity


@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=3)
@given(seed=SEEDS)
def test_other_parameters_and_the_printed_normalization(name, seed):
    rng = np.random.default_rng(seed)
    params = {key: 10 ** rng.uniform(-1, 1) for key in definitions.defaults(name)}
    if "q" in params:
        params["q"] = rng.uniform(1, 8)
    if name.startswith("b-"):
        params["normalization"] = "printed"
    f, x = refnet.activation(name, **params), rng.normal(0, 2 * params.get("theta", 1), 3)
    for quantity in accuracy.quantities(f):
        true = [float(exact(name, quantity, point, **params)) for point in x]
        got = accuracy.compute(f, quantity, x)
        np.testing.assert_allclose(got, true, rtol=1e-9, atol=1e-12, err_msg=quantity)

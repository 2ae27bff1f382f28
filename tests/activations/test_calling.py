"""The rules that every activation follows: dtypes, shapes, NaN, infinity and bad input."""

import pickle
from math import inf

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from refnet import activation, activation_names, bell
from refnet.activations import PAPER_BELLS

NAMES = activation_names()
EVERY = [activation(name) for name in NAMES] + [
    activation(name, q=q) for name in ("repu", "b-repu", "b-spline") for q in (1, 1.5, 7.5, 8)
]
every_activation = pytest.mark.parametrize("f", EVERY, ids=repr)


def everything(f, x):
    return {"value": f(x), "x": f.grad(x), "xx": f.grad2(x)} | {p: f.grad(x, p) for p in f.params}


def test_the_registry():
    plain = {name for name in NAMES if not name.startswith("b-")}
    assert len(plain) == 35
    without = {"linear", "tanhshrink", "softshrink", "hardshrink", "gaussian", "exponential"}
    without |= {"sine", "snake"}
    assert set(NAMES) - plain == {f"b-{name}" for name in plain - without} | {"b-spline"}
    assert set(PAPER_BELLS) < set(NAMES)
    assert all(activation(name).name == name for name in NAMES)
    assert [name for name in NAMES if not activation(name).trainable] == [
        "threshold",
        "b-threshold",
    ]


@every_activation
def test_dtypes_and_shapes(f):
    for x, dtype in [
        (np.ones((2, 3), np.float32), np.float32),
        (np.float32(1), np.float32),
        (np.ones(2, np.float16), np.float16),
        (np.arange(3, dtype=np.int8), np.float64),
        ([[1, 2.5]], np.float64),
        (1, np.float64),
        (np.empty((0, 3)), np.float64),
        (np.empty((3, 0)), np.float64),
    ]:
        for result in everything(f, x).values():
            assert (result.dtype, result.shape) == (dtype, np.shape(x))


@every_activation
def test_the_input_is_neither_changed_nor_shared(f):
    x = np.linspace(-4, 4, 9)
    x.flags.writeable = False
    assert not any(np.shares_memory(x, result) for result in everything(f, x).values())


@every_activation
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_only_nan_gives_nan(f, dtype):
    info = np.finfo(dtype)
    sizes = np.ldexp(dtype(1), np.arange(info.minexp - info.nmant, info.maxexp, 3))
    x = np.concatenate([sizes, np.array([0, info.max, np.inf, np.nan], dtype)])
    x = np.concatenate([x, -x])
    variants = [f] + [
        f.with_params(**{name: extreme})
        for name in f.params.keys() - {"q"}
        for extreme in ((1e-300, 0.1, 1e300) if name == "theta" else (1e-6, 1e6))
    ]
    with np.errstate(all="raise"):
        for g in variants:
            for quantity, result in everything(g, x).items():
                judged = ~np.isinf(x) | (f.name not in ("sine", "snake"))  # they have no limits
                assert np.array_equal(np.isnan(result[judged]), np.isnan(x[judged])), (g, quantity)


LINE = {"value": [-inf, inf], "x": [1, 1]}
NO_LIMIT = (np.nan, np.nan)
STEPS = ("sigmoid", "semilinear", "semiquadratic", "logexp", "threshold", "hardsigmoid")
ENDS = {  # of all that do not end as ReLU does
    **{name: {"value": [0, 1]} for name in STEPS},
    **{name: {"value": [-1, 1]} for name in ("tanh", "hardtanh", "softsign")},
    **dict.fromkeys(("linear", "tanhshrink", "hardshrink"), LINE),
    "softshrink": LINE | {"lambd": [1, -1]},
    "relu6": {"value": [0, 6]},
    "elu": {"value": [-1, inf], "x": [0, 1]},
    "celu": {"value": [-1, inf], "x": [0, 1], "alpha": [-1, 0]},
    "selu": {"value": [-1.7580993408473768, inf], "x": [0, 1.0507009873554805]},
    "leaky-relu": LINE | {"x": [0.01, 1], "negative_slope": [-inf, 0]},
    "prelu": LINE | {"x": [0.25, 1], "negative_slope": [-inf, 0]},
    "logsigmoid": {"value": [-inf, 0], "x": [1, 0]},
    "gaussian": {},
    "sine": dict.fromkeys(("value", "x", "xx", "omega"), NO_LIMIT),
    "snake": {"value": [-inf, inf]} | dict.fromkeys(("x", "xx", "alpha"), NO_LIMIT),
    "exponential": {"value": [0, inf], "x": [0, inf], "xx": [0, inf]},
}


@every_activation
def test_limits_at_infinity(f):
    found = everything(f, [-inf, inf])
    expected = {quantity: [0, 0] for quantity in found}
    if f.name in ENDS:
        expected |= ENDS[f.name]
    elif f.name == "repu":
        slope, curvature = {1: (1, 0), 1.5: (inf, 0), 2: (inf, 2)}.get(f.q, (inf, inf))
        expected = {"value": [0, inf], "x": [0, slope], "xx": [0, curvature], "q": [0, inf]}
    elif not f.name.startswith("b-"):
        expected |= {"value": [0, inf], "x": [0, 1]}
    assert found.keys() == expected.keys()
    for quantity, result in found.items():
        np.testing.assert_array_equal(result, expected[quantity], err_msg=quantity)


@pytest.mark.parametrize("name", [name for name in NAMES if activation(name).params])
@settings(max_examples=4)
@given(columns=st.lists(st.sampled_from([1.0, 1.5, 2.0, 3.25, 8.0]), min_size=2, max_size=3))
def test_array_parameters_act_like_one_activation_a_column(name, columns):
    x = np.linspace(-9, 30, 27)
    for parameter in activation(name).params:
        if parameter == "negative_slope":  # at 1 the hinge is a line, and has no bell
            columns = [value - 1.25 for value in columns]
        f = activation(name, **{parameter: columns})
        singles = [activation(name, **{parameter: value}) for value in columns]
        together = everything(f, x[:, None])
        for j, single in enumerate(singles):
            for quantity, result in everything(single, x).items():
                np.testing.assert_allclose(together[quantity][:, j], result, rtol=1e-9, atol=1e-10)
        assert f.kinks() == tuple(sorted({k for single in singles for k in single.kinks()}))
        assert f(0.5).shape == (len(columns),)


@pytest.mark.parametrize("shape", [(), (150,), (300, 1), (300, 150)])
def test_large_arrays_give_the_same_as_small_ones(shape):
    rng = np.random.default_rng(0)
    x, theta = rng.normal(size=(300, 150)), rng.uniform(0.5, 2, shape)
    tent = np.maximum(1 - np.abs(x / theta), 0) / theta
    np.testing.assert_allclose(activation("b-relu", theta=theta)(x), tent, atol=1e-15)


def test_kinks_that_meet_at_zero_are_one_without_a_sign():
    assert repr(activation("softshrink", lambd=0).kinks()) == "(0.0,)"


def test_parameters_are_copied_and_instances_left_alone():
    theta = np.array([1.0, 2.0])
    f = activation("b-sigmoid", theta=theta, beta=2)
    g = f.with_params(beta=3, normalization="printed")
    theta[:] = -1
    assert list(f.params["theta"]) == [1, 2]
    assert (f.params["beta"], f.normalization) == (2, "unit")
    assert (g.params["beta"], g.normalization) == (3, "printed")
    assert activation(f) is f
    assert activation(f, beta=3, normalization="printed") == g != f


@every_activation
def test_pickle_and_repr_round_trip(f):
    assert pickle.loads(pickle.dumps(f)) == f == eval(repr(f))
    assert hash(eval(repr(f))) == hash(f)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: activation("swish"), "unknown activation 'swish'; choose from relu"),
        (lambda: activation("b-linear"), "unknown activation"),
        (lambda: activation(np.tanh), "expected an activation or its name"),
        (lambda: activation(type(activation("relu"))), r"pass an instance, ReLU\(\)"),
        (lambda: activation("relu", theta=1), "relu has no parameter 'theta'; it has none"),
        (lambda: activation("b-tanh", q=2), "no parameter 'q'; it has theta, normalization"),
        (lambda: activation("b-tanh", theta=0), "theta must be positive, not 0"),
        (lambda: activation("b-tanh", theta=[1, -2]), "theta must be positive, not -2"),
        (lambda: activation("b-tanh", theta=np.nan), "theta must be finite"),
        (lambda: activation("b-tanh", theta="1"), "theta must be a number"),
        (lambda: activation("b-tanh", theta=None), "theta must be a number"),
        (lambda: activation("b-tanh", theta=[]), "theta must be a number"),
        (lambda: activation("b-tanh", normalization="paper"), "unknown normalization"),
        (lambda: activation("repu", q=0.5), "q must be at least 1"),
        (lambda: activation("b-repu", q=8.5), "q must be at most 8"),
        (lambda: activation("b-spline", q=0.9), "q must be at least 1"),
        (lambda: activation("b-sigmoid", beta=0), "beta must be positive"),
        (lambda: activation("semilinear", delta=-1), "delta must be positive"),
        (lambda: activation("logexp", b=0), "b must be positive"),
        (lambda: activation("logexp", c=0), "c must be positive"),
        (lambda: activation("logexp", a=[1, 2], b=[1, 2, 3]), "do not broadcast"),
        (lambda: activation("b-elu", theta=[1, 2])(np.ones(3)), r"x has shape \(3,\), theta has"),
        (lambda: activation("tanh").grad(1, "theta"), "no derivative in 'theta'; choose from x"),
        (lambda: activation("tanh")(1j), "takes real numbers"),
        (lambda: activation("tanh")(["1"]), "takes real numbers"),
        (lambda: bell("linear"), "linear has no bell"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()

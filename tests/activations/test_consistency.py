"""A derivative that disagrees with its value gets one notice, and nothing else gets any."""

import re

import numpy as np
import pytest
from scipy.special import expit

import refnet
from refnet import Activation, Hinge, Parameter
from refnet.activations import consistency
from refnet.activations.consistency import check_once

SWISH = {
    "beta": Parameter(1.0, positive=True),
    "value": lambda f, x: x * expit(f.beta * x),
    "slope": lambda f, x: expit(f.beta * x) * (1 + f.beta * x * expit(-f.beta * x)),
    "d_beta": lambda f, x: x * x * expit(f.beta * x) * expit(-f.beta * x),
}


def swish(**changes):
    return type("Swish", (Hinge,), SWISH | changes)


def own(value, slope, **members):
    return type("Own", (Activation,), {"value": value, "slope": slope, **members})()


def test_a_wrong_slope_trains_with_one_notice_that_says_where(said):
    cls, x = swish(slope=lambda f, x: SWISH["slope"](f, x) + 0.01 * (abs(x - 3) < 1)), np.ones(3)
    for f in cls(), cls(beta=2), refnet.bell(cls()):
        refnet.train(refnet.mlp([1, 2, 1], f), x, x, epochs=1, backend="numpy")
    (message,) = said()
    assert "in Swish, slope disagrees with value" in message
    assert "d_beta" not in message
    low, high, at, claimed, true = map(float, re.findall(r"\d\.\d+", message))
    assert 2 < low < 2.1 and low <= at <= high and 3.9 < high < 4
    assert claimed - true == pytest.approx(0.01, abs=2e-5)


@pytest.mark.parametrize(
    ("method", "formula"),
    [
        ("slope", lambda f, x: expit(f.beta * x) * (1 + x * expit(-f.beta * x))),  # right at β = 1
        ("slope", lambda f, x: SWISH["slope"](f, x) * 1.001),
        ("slope", lambda f, x: np.where(abs(x - 25) < 5, 0, SWISH["slope"](f, x))),
        ("slope", lambda f, x: np.where(abs(x + 9) < 4, np.nan, SWISH["slope"](f, x))),
        ("d_beta", lambda f, x: f.beta * SWISH["d_beta"](f, x)),
        ("d_beta", lambda f, x: -SWISH["d_beta"](f, x)),
        ("curvature", lambda f, x: np.zeros_like(x)),
    ],
)
@pytest.mark.parametrize("make", [lambda cls: cls(beta=[1, 1]), lambda cls: refnet.bell(cls())])
def test_the_notice_names_the_method(method, formula, make, said):
    check_once(make(swish(**{method: formula})))
    (message,) = said()
    assert re.findall(r"(\w+) disagrees", message) == [method]


def test_two_faults_share_a_notice(said):
    check_once(swish(slope=SWISH["value"], d_beta=SWISH["value"])())
    (message,) = said()
    assert re.findall(r"(\w+) disagrees", message) == ["slope", "d_beta"]


def root(factor, default):
    return own(
        lambda f, x: np.sqrt(x * x + f.eps),
        lambda f, x: x / f.value(x),
        d_eps=lambda f, x: factor / f.value(x),
        eps=Parameter(default, positive=True, maximum=default),
    )


@pytest.mark.parametrize("default", [1e-3, 1e6])
def test_a_parameter_of_any_size_is_judged(default, said):
    check_once(root(0.5, default))
    assert said() == []
    check_once(root(1.0, default))
    assert "d_eps disagrees" in said()[0]


RIGHT = {
    "smooth": lambda: swish()(),
    "kinks": lambda: own(lambda f, x: np.clip(x, -1, 0.3), lambda f, x: (x > -1) & (x < 0.3)),
    "jumps": lambda: own(lambda f, x: x + np.floor(7 * x), lambda f, x: np.ones_like(x)),
    "fast": lambda: own(lambda f, x: np.sin(300 * x), lambda f, x: 300 * np.cos(300 * x)),
    "half a line": lambda: own(lambda f, x: np.log(x), lambda f, x: 1 / x),
    "steep": lambda: own(lambda f, x: np.exp(x * x), lambda f, x: 2 * x * np.exp(x * x)),
    "in float32": lambda: own(
        lambda f, x: np.tanh(x.astype(np.float32)), lambda f, x: np.cosh(x) ** -2
    ),
    "a tiny divisor": lambda: own(
        lambda f, x: x / f.tau,
        lambda f, x: 1 / f.tau,
        d_tau=lambda f, x: -x / f.tau**2,
        tau=Parameter(1e-8, positive=True),
    ),
    "a tiny shift": lambda: own(
        lambda f, x: x + f.c, lambda f, x: 1, d_c=lambda f, x: 1, c=Parameter(1e-14)
    ),
    "a lookup table": lambda: refnet.tabulate("tanh", 8, interpolation="nearest"),
    "a surrogate": lambda: own(lambda f, x: x > 0, lambda f, x: expit(x), surrogate=True),
    "its bell": lambda: refnet.bell(swish(slope=lambda f, x: expit(x), surrogate=True)()),
}


@pytest.mark.parametrize("case", RIGHT)
def test_no_false_alarm(case, said):
    check_once(RIGHT[case]())
    assert said() == []


@pytest.mark.parametrize("name", refnet.activation_names())
def test_no_false_alarm_on_the_catalogue(name, said, monkeypatch):
    monkeypatch.setattr(consistency, "_checked", set())
    check_once(refnet.activation(name))
    assert said() == []

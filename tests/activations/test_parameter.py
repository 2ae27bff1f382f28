"""A parameter knows its range, and how it takes a step."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import refnet
from refnet import Parameter

RULES = [
    Parameter(1.0),
    Parameter(1.0, positive=True),
    Parameter(2.0, positive=True, log=False),
    Parameter(0.2, minimum=0.1, maximum=0.7),  # in float32 0.7 rounds down, and 0.1 up
    Parameter(0.8, minimum=0.7, maximum=1.1, log=True),  # and these two round outwards
]


class Scaled(refnet.Activation):
    gain = Parameter(1, positive=True, maximum=4)
    shift = Parameter(0.0, minimum=-1)

    def value(self, x):
        return self.gain * x + self.shift

    def slope(self, x):
        return self.gain


def test_it_reads_as_a_float_or_as_an_array_of_its_own():
    given = np.array([1.0, 4.0])
    f = Scaled(gain=given, shift=np.float32(-1))
    given[0] = -1
    assert f.gain.tolist() == [1, 4]
    assert type(f.shift) is type(Scaled().gain) is float
    assert Scaled(gain=[1, 2]).gain.dtype == np.float64
    assert Scaled.gain is f.declared["gain"]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"gain": 0}, "gain must be positive, not 0.0"),
        ({"gain": [1, 4.5]}, "gain must be at most 4, not 4.5"),
        ({"shift": [-1.5, 0]}, "shift must be at least -1, not -1.5"),
        ({"shift": [0, np.inf]}, "shift must be finite, not inf"),
        ({"gain": [-np.inf, 1]}, "gain must be finite, not -inf"),
        ({"gain": np.nan}, "gain must be finite, not nan"),
        *(
            ({"gain": bad}, "gain must be a number or an array")
            for bad in ("1", [], None, True, 1j)
        ),
    ],
)
def test_a_bad_value_is_refused_and_changes_nothing(setting, message):
    f = Scaled()
    with pytest.raises(ValueError, match=message):
        f.with_params(**setting)
    assert f.params == {"gain": 1, "shift": 0}


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ({"default": 1, "log": True}, "steps in logarithms must be positive"),
        ({"default": 1, "log": True, "minimum": 0}, "steps in logarithms must be positive"),
    ],
)
def test_a_declaration_that_cannot_work(declaration, message):
    with pytest.raises(ValueError, match=message):
        Parameter(**declaration)


def test_the_two_ways_of_stepping():
    free, by_logarithm, direct = RULES[:3]
    value, change = np.array([3.0, 3.0]), np.array([0.5, -9.0])
    assert free.stepped(value, change).tolist() == [3.5, -6]
    assert direct.stepped(value, change).tolist() == [3.5, 0.002]
    np.testing.assert_allclose(np.log(by_logarithm.stepped(value, change)), np.log(3) + change)
    assert by_logarithm.stepping_gradient(value, change).tolist() == [1.5, -27]
    assert direct.stepping_gradient(value, change).tolist() == [0.5, -9]


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@given(update=st.floats(-30, 30))
def test_no_step_leaves_the_range(rule, dtype, update):
    moved = rule.stepped(np.array([rule.default], dtype), np.array([update], dtype))
    assert moved.dtype == dtype
    assert rule.problem(moved) is None


@pytest.mark.parametrize("name", ["b", "W", "a1", "a_"])
def test_its_name_clashes_with_nothing_in_a_network(name):
    members = {
        name: Parameter(2.0, trained=True),
        "value": lambda f, x: getattr(f, name) * x,
        "slope": lambda f, x: getattr(f, name),
        f"d_{name}": lambda f, x: x,
    }
    net = refnet.mlp([1] * 13, type("Gain", (refnet.Activation,), members)(), seed=0)
    assert len(net.trained) == 2 * 12 + 11
    weights = np.prod([net.params[f"W{i}"] for i in range(12)])
    assert net([1.0]).item() == pytest.approx(2**11 * weights)


def test_what_cannot_be_trained_says_why():
    with pytest.raises(ValueError, match=r"give Scaled a method d_gain\(self, x\)"):
        refnet.mlp([1, 2, 1], Scaled(), train=["gain"])
    named_x = type("NamedX", (Scaled,), {"x": Parameter(1.0), "d_x": Scaled.slope})
    with pytest.raises(ValueError, match="that is the input's name"):
        refnet.mlp([1, 2, 1], named_x(), train=["x"])

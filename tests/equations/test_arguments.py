"""Bad input to `solve` gets an error that names the cause."""

import numpy as np
import pytest

import refnet

GOOD = {
    "equation": lambda u: u.d("x", "x") + u,
    "domain": {"x": (0, 1)},
    "conditions": [("boundary", lambda u: u - 1)],
}


def at(where):
    return {"conditions": [(where, lambda u: u)]}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"equation": 3}, "must be a function"),
        ({"equation": lambda u, y: u}, "takes 'y'"),
        ({"equation": lambda u: u.d("y")}, "variable"),
        ({"equation": lambda u: u.d("x", "x").d("x")}, "up to second order"),
        ({"equation": lambda u: (u**2).d("x")}, "only an unknown has .d"),
        ({"equation": lambda u: None}, "not None"),
        ({"equation": lambda u: u == 1}, "must return a residual"),
        ({"equation": lambda u: 1j * u}, "complex"),
        ({"equation": lambda u: u - u.mean()}, "one residual for each point"),
        ({"equation": lambda x: x}, "none of the unknowns"),
        ({"equation": lambda u, x: u + np.log(x - 2)}, "NaN or infinite at the start"),
        ({"domain": {"x": (1, 0)}}, "low < high"),
        ({"domain": {"x": (0, np.inf)}}, "finite"),
        ({"domain": {"x": 1}}, "needs an interval"),
        ({"domain": dict.fromkeys("xyzst", (0, 1))}, "1 to 4 variables"),
        ({"conditions": ({"x": 0}, lambda u: u)}, "must be a pair"),
        ({"conditions": [({"x": 0}, 0)]}, "must be a function"),
        (at({"x": 2}), "outside the domain"),
        (at({"x": [0, np.nan]}), "x in condition 1"),
        (at({"y": 0}), "variable in condition 1"),
        (at({"x": np.zeros(20_001)}), "the limit is 20,000"),
        (at("edge"), 'a dict or "boundary"'),
        ({"inside": lambda x: x}, "boolean"),
        ({"periodic": ["x"]}, "no boundary"),
        ({"unknowns": ["u", "v"]}, "takes v"),
        ({"constants": {"x": 1}}, "more than one"),
        ({"constants": ["k"]}, "starting guess"),
        ({"guess": lambda x: (x, x)}, "guess must return"),
        ({"activation": "relu"}, "second derivative is 0"),
        ({"activation": "b-relu"}, "second derivative is 0"),
        ({"activation": "selu"}, "slope jumps"),
        ({"hidden": [100, 100]}, "the limit is 2,500"),
        ({"hidden": []}, "at least one layer"),
        ({"tolerance": 0}, "tolerance"),
        ({"seconds": -1}, "seconds"),
    ],
)
def test_it_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        refnet.solve(**GOOD | change)


def test_an_error_in_a_users_function_says_which():
    with pytest.raises(ZeroDivisionError, match="was calling condition 1"):
        refnet.solve(**GOOD | {"conditions": [({"x": 0}, lambda u: u + 1 / 0)]})

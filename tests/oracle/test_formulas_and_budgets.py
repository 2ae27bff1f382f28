import sys
from functools import partial

import numpy as np
import pytest
from scipy.special import erf, expit

import refnet
from refnet.cli import main
from refnet.oracle.elementwise.exact.formula import ExactFormula
from refnet.oracle.elementwise.quantities import reference


def serf(x):
    return x * erf(np.log(1 + np.exp(x)))


def serf_slope(x, error=0.0):
    softplus = np.logaddexp(0, x)
    return erf(softplus) + (1 + error) * x * 2 / np.pi**0.5 * np.exp(-(softplus**2)) * expit(x)


def textbook_slope(x):
    return 1 - np.tanh(x) ** 2


def test_a_formula_that_loses_digits_is_imprecise_against_itself():
    report = refnet.check(serf, value=serf, domain=100)
    assert report.verdict == "imprecise"
    worst = report.findings["value"].worst
    assert worst.expected == pytest.approx(worst.x * erf(np.logaddexp(0, worst.x)), 1e-13, 0)


def test_a_term_off_by_a_part_in_a_billion_is_wrong():
    check = partial(refnet.check, ExactFormula(serf), domain=(-3, 3))  # which keeps its results
    check(grad=serf_slope).assert_not_wrong()
    assert check(grad=lambda x: serf_slope(x, 1e-9)).verdict == "wrong"


@pytest.mark.parametrize(
    ("formula", "name", "quantity"),
    [
        (lambda x: x * (1 + erf(x / 2**0.5)) / 2, "gelu", "value"),
        (lambda x: np.tanh(x) ** 3 - np.tanh(x) * (np.tanh(x) ** 2 - 1), "tanh", "grad2"),
    ],
)
def test_a_formula_keeps_every_digit_in_its_tails(formula, name, quantity):
    x = np.array([-30, -9, -4.3, -1e-9, 0.7, 5, 30])
    exact, f = reference(ExactFormula(formula), quantity, x), refnet.activation(name)
    np.testing.assert_allclose(exact, reference(f, quantity, x), rtol=1e-12)


def test_a_formula_with_a_kink():
    def leaky(x):
        return np.where(x > 1, x - 1, (x - 1) / 8)

    for slope in (lambda x: np.where(x > 1, 1, 1 / 8), lambda x: np.where(x >= 1, 1, 1 / 8)):
        refnet.check(leaky, value=leaky, grad=slope, dtype="float32").assert_accurate()


def test_a_formula_that_cannot_be_followed():
    with pytest.raises(ValueError, match="cannot follow"):
        refnet.check(lambda x: x if x > 0 else 0 * x, value=np.abs)


def test_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "mpmath", None)
    with pytest.raises(ValueError, match=r"\[exact\]"):
        refnet.check(serf, value=serf)


@pytest.mark.parametrize(
    ("budget", "verdict"),
    [
        ({"atol": 1e-15}, "accurate"),
        ({"atol": 1e-18}, "wrong"),
        ({"rtol": 1e-3}, "wrong"),
        ({"rtol": 1e-3, "domain": 10}, "accurate"),
    ],
)
def test_a_budget_settles_an_imprecise_result(budget, verdict):
    assert refnet.check("tanh", grad=textbook_slope, **budget).verdict == verdict


def test_a_budget_may_admit_an_approximation():
    approximation = refnet.activation("gelu-tanh")
    assert refnet.check("gelu", value=approximation).verdict == "wrong"
    assert refnet.check("gelu", value=approximation, atol=1e-3)


def test_formulas_and_budgets_in_the_shell(tmp_path):
    path = tmp_path / "formula.py"
    path.write_text("import numpy as np\ndef f(x): return np.exp(x) - 1\n")
    command = ["check", f"{path}:f", f"{path}:f", "--domain", "1", "--dtype", "float32"]
    flags = [[], ["--strict"], ["--strict", "--atol", "1e-6"], ["--rtol", "1e-6"]]
    assert [main(command + more) for more in flags] == [0, 1, 0, 1]

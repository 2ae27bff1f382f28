"""The lesson's script gives the package's numbers, and its exercises have these answers."""

import contextlib
import importlib.util
import io
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import refnet
from refnet.data.targets import example_target

DOCS = Path(__file__).parents[1] / "docs"
SCRIPT = DOCS / "examples" / "from_scratch.py"
X = np.linspace(-1, 1, 2000)
Y = example_target(X)


@pytest.fixture
def mine(monkeypatch):
    """A student's fresh copy."""
    spec = importlib.util.spec_from_file_location("from_scratch", SCRIPT)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    monkeypatch.setitem(sys.modules, "from_scratch", module)
    return module


def test_it_is_short_and_stands_alone():
    source = SCRIPT.read_text(encoding="utf-8")
    assert len(source.splitlines()) <= 150
    assert "refnet" not in source


def test_each_part_gives_the_packages_numbers(mine):
    bell = refnet.bell("tanh", theta=0.3)
    assert_allclose(mine.target(X), Y, atol=1e-13)
    assert_allclose(mine.bell(X, 0.3), bell(X), atol=1e-13)
    assert_allclose(mine.bell_slope(X, 0.3), bell.grad(X), atol=1e-13)
    assert_allclose(mine.bell_d_theta(X, 0.3), bell.grad(X, wrt="theta"), atol=1e-13)

    nodes, weights = mine.lobatto(10)
    assert_allclose((nodes, weights), refnet.quadrature_rule("lobatto", 10), rtol=1e-12)
    series = {"w": weights * mine.target(nodes), "theta": np.full(10, 0.3)}
    expected = refnet.quadrature_series(example_target, X, bell, nodes, weights)
    assert_allclose(mine.network(series, nodes, X), expected, atol=1e-13)

    net = refnet.qbnn(nodes, bell, bias=False)
    net.params["W1"][:, 0] = series["w"]
    loss, grads = net.loss_and_grads(X, Y)
    by_hand = mine.gradients(series, nodes, X, Y)
    assert_allclose(mine.loss(series, nodes, X, Y), loss, rtol=1e-12)
    assert_allclose(by_hand["w"], grads["W1"][:, 0], rtol=1e-10)
    assert_allclose(by_hand["theta"], grads["theta0"], rtol=1e-10)


def test_training_ends_where_the_packages_does(mine):
    nodes, _ = mine.lobatto(10)
    start = {"w": np.zeros(10), "theta": np.full(10, 0.1)}
    learnt = mine.adam(start, lambda p: mine.gradients(p, nodes, X, Y))
    net = refnet.qbnn(nodes, refnet.bell("tanh", theta=0.1), bias=False)
    refnet.train(net, X, Y, optimizer=refnet.Adam(0.01), epochs=500, theta_update="direct")
    assert_allclose(learnt["w"], net.params["W1"][:, 0], rtol=1e-6)
    assert_allclose(learnt["theta"], net.params["theta0"], rtol=1e-6)


def marks():
    """The verdict that each of the lesson's exercises prints."""
    lesson = (DOCS / "lesson.md").read_text(encoding="utf-8")
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec("\n".join(re.findall(r"```python\n(.*?)```", lesson, re.DOTALL)), {})
    verdicts = re.findall(r"^(?:accurate|imprecise|wrong|inconclusive)", printed.getvalue(), re.M)
    return dict(enumerate(verdicts, 1))


def test_the_marks_before_any_work(mine):
    assert marks() == {1: "imprecise", 2: "wrong", 3: "wrong", 4: "accurate"}


def test_answer_1(mine):
    """tanh x rounds to 1 from x ≈ 19 on, and the subtraction leaves only its rounding error."""

    def sigma_slope(x):
        e = np.exp(-2 * abs(x))
        return 4 * e / (1 + e) ** 2

    mine.sigma_slope = sigma_slope
    assert marks()[1] == "accurate"


def test_answer_2(mine):
    """∂B/∂θ follows from B = g(x/θ)/θ, whatever g is."""

    def second_difference(f, u):
        return f(u + 1) - 2 * f(u) + f(u - 1)

    mine.sigma = lambda x: np.logaddexp(0, x)
    mine.sigma_slope = lambda x: np.exp(x - mine.sigma(x))
    mine.bell = lambda x, theta: second_difference(mine.sigma, x / theta) / theta
    mine.bell_slope = lambda x, theta: second_difference(mine.sigma_slope, x / theta) / theta**2
    assert marks()[2] == "accurate"
    # Far to the right, three terms of about u cancel to almost nothing.
    assert refnet.check("b-softplus", value=lambda x: mine.bell(x, 1)).verdict == "imprecise"


def test_answer_3(mine):
    """z = x − node, so ∂z/∂node = −1."""
    others = mine.gradients

    def gradients(params, nodes, x, y):
        dh = np.outer(2 * (mine.network(params, nodes, x) - y) / len(x), params["w"])
        dz = dh * mine.bell_slope(x[:, None] - nodes, params["theta"])
        return others(params, nodes, x, y) | {"nodes": -dz.sum(axis=0)}

    mine.gradients = gradients
    assert marks()[3] == "accurate"


def test_answer_4(mine):
    """The loss enters backpropagation only through `dout`."""
    mine.loss = lambda p, nodes, x, y: np.mean(np.log(np.cosh(mine.network(p, nodes, x) - y)))
    assert marks()[4] == "wrong"

    edited = SCRIPT.read_text(encoding="utf-8").replace("2 * (out - y)", "np.tanh(out - y)")
    exec(edited, copy := {})
    mine.gradients = copy["gradients"]
    assert marks()[4] == "accurate"

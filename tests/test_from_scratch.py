"""The lesson builds its script, which gives the package's numbers."""

import ast
import importlib.util
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import refnet
from refnet.data.targets import example_target

DOCS = Path(__file__).parents[1] / "docs"
SCRIPT = DOCS / "examples" / "from_scratch.py"
LESSON = (DOCS / "lesson.md").read_text(encoding="utf-8")
X = np.linspace(-1, 1, 2000)
Y = example_target(X)


@pytest.fixture
def mine():
    spec = importlib.util.spec_from_file_location("from_scratch", SCRIPT)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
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
    series = {"v": weights * mine.target(nodes), "theta": np.full(10, 0.3)}
    expected = refnet.quadrature_series(example_target, X, bell, nodes, weights)
    assert_allclose(mine.network(series, nodes, X), expected, atol=1e-13)

    net = refnet.qbnn(nodes, bell, bias=False)
    net.params["W1"][:, 0] = series["v"]
    loss, grads = net.loss_and_grads(X, Y)
    by_hand = mine.gradients(series, nodes, X, Y)
    assert_allclose(mine.loss(series, nodes, X, Y), loss, rtol=1e-12)
    assert_allclose(by_hand["v"], grads["W1"][:, 0], rtol=1e-10)
    assert_allclose(by_hand["theta"], grads["theta0"], rtol=1e-10)


def test_training_ends_where_the_packages_does(mine):
    nodes, _ = mine.lobatto(10)
    start = {"v": np.zeros(10), "theta": np.full(10, 0.1)}
    learnt = mine.adam(start, lambda p: mine.gradients(p, nodes, X, Y))
    net = refnet.qbnn(nodes, refnet.bell("tanh", theta=0.1), bias=False)
    refnet.train(net, X, Y, optimizer=refnet.Adam(0.01), epochs=500, theta_update="direct")
    assert_allclose(learnt["v"], net.params["W1"][:, 0], rtol=1e-6)
    assert_allclose(learnt["theta"], net.params["theta0"], rtol=1e-6)


def test_the_lesson_builds_the_script():
    def functions(source):
        found = (node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef))
        return {node.name: ast.dump(node) for node in found if node.name != "main"}

    steps = LESSON.partition("## Exercises")[0]
    typed = "\n".join(re.findall(r"```python\n(.*?)```", steps, re.DOTALL))
    assert functions(typed) == functions(SCRIPT.read_text(encoding="utf-8"))


def test_each_exercise_fails_until_it_is_solved():
    """`test_manual` checks that the verdicts shown are the ones that the code prints."""
    exercises = re.split(r"\n\*\*\d\. ", LESSON.partition("## Exercises")[2])[1:]
    verdicts = [re.findall(r"```text\n(\w+)", exercise) for exercise in exercises]
    assert verdicts == [["imprecise", "accurate"], *[["wrong", "accurate"]] * 3]

import json

import numpy as np
import pytest

from refnet.cli import main

SOURCE = """
import numpy as np
from refnet.nn.softmax import cross_entropy
print("loading")
def product(a, b): return a * b
def backward(dy, a, b): return dy * b, dy * a
def swapped(dy, a, b): return dy * a, dy * b
def single(a, b): return np.float64(np.float32(a * b))
def loss(logits, labels, reduction): return cross_entropy(logits, labels, reduction=reduction)
def inputs(): return tuple(np.random.default_rng(0).normal(size=(2, 3, 5)))
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ops.py").write_text(SOURCE)


@pytest.mark.parametrize(
    ("line", "verdict", "status"),
    [
        ("ops.py:product bilinear 3x5 3x5 --backward ops.py:backward --strict", "accurate", 0),
        ("ops.py:product ops.py:product 3x5 3x5 --backward ops.py:swapped", "wrong", 1),
        ("ops.py:loss cross-entropy 6x9 6:9 reduction=sum --dtype float64", "accurate", 0),
        ("ops.py:single bilinear ops.py:inputs", "imprecise", 0),
        ("ops.py:single bilinear ops.py:inputs --strict", "imprecise", 1),
        ("ops.py:single bilinear ops.py:inputs --strict --rtol 1e-6", "accurate", 0),
        ("ops.py:single bilinear ops.py:inputs --rtol 1e-9", "wrong", 1),
    ],
)
def test_exit_status(line, verdict, status, capsys):
    assert main(["check-op", *line.split(), "--json"]) == status
    assert json.loads(capsys.readouterr().out)["verdict"] == verdict


def test_the_saved_inputs_repeat_the_failure(capsys):
    line = "check-op ops.py:product bilinear 3x5 3x5 --backward ops.py:swapped --save worst.npz"
    main([*line.split(), "--json", "--dtype", "float64"])
    worst = json.loads(capsys.readouterr().out)["findings"]["grad_a"]["worst"]
    with np.load("worst.npz") as saved:
        assert (saved["upstream_output"] * saved["a"])[*worst["index"]] == worst["got"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("ops.py:product swigloo 3x5 3x5", "unknown operation"),
        ("ops.py:product bilinear 3x5 3y5", "cannot read the argument '3y5'"),
        ("ops.py:missing bilinear 3x5 3x5", "missing"),
    ],
)
def test_a_check_that_cannot_be_run(line, message, capsys):
    assert main(["check-op", *line.split()]) == 2
    assert message in capsys.readouterr().err

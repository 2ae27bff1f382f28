"""`check_op` on modules: parameters, buffers, randomness, and leaving no trace."""

import copy
import pickle
import random

import numpy as np
import pytest

import refnet
from refnet.cli import main
from refnet.oracle.fused.cases import KINDS

torch = pytest.importorskip("torch")

from validation.oracle.fused import layers  # noqa: E402

nn, F = torch.nn, torch.nn.functional
X = torch.randn((6, 4), generator=torch.Generator().manual_seed(0))


@pytest.fixture(autouse=True)
def _seeded():
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        yield


def failing(report):
    return {name: one.verdict for name, one in report.findings.items() if one.verdict != "accurate"}


def model():
    inner = nn.Sequential(nn.Linear(5, 5), nn.BatchNorm1d(5))
    return nn.Sequential(nn.Linear(4, 5), nn.Tanh(), inner, nn.Dropout(0.3), nn.Linear(5, 2))


@pytest.mark.parametrize(
    ("name", "dtype", "training"),
    [
        ("BatchNorm2d", "bfloat16", True),
        ("GRU", "float32", True),
        ("EmbeddingBag", "bfloat16", False),
        ("FractionalMaxPool2d", "float32", True),
        ("CrossEntropyLoss", "bfloat16", False),
    ],
)
def test_a_layer_agrees_with_its_copy(name, dtype, training):
    assert refnet.check_op(*layers.made(name, dtype, training)).verdict in ("accurate", "imprecise")


@pytest.mark.parametrize(("place", "fault"), list(enumerate(layers.FAULTS)))
def test_a_fault_in_one_parameter(place, fault):
    layer, reference, args = layers.made("MultiheadAttention")
    name = layers.plant(layer, fault, place)
    assert failing(refnet.check_op(layer, reference, args, skip=KINDS)) == {f"grad_{name}": "wrong"}


def test_the_submodule_is_named_and_nothing_is_touched():
    ours, theirs = model(), model()
    ours[2][0].weight.register_hook(torch.neg)
    ours[0].bias.grad = gradient = torch.ones(5)
    pending, states = ours(X).sum(), (torch.get_rng_state(), random.getstate())
    before = [copy.deepcopy(one.state_dict()) for one in (ours, theirs)]
    report = refnet.check_op(ours, theirs, X, skip=KINDS)
    assert (failing(report), report.submodule) == ({"grad_2.0.weight": "wrong"}, "2.0")
    assert "grad_2.0.bias is 0 in every case, as it should be" in report.notes
    torch.testing.assert_close([ours.state_dict(), theirs.state_dict()], before, rtol=0, atol=0)
    assert torch.equal(torch.get_rng_state(), states[0]) and random.getstate() == states[1]
    assert ours[0].bias.grad is gradient and ours[0].weight.grad is None
    pending.backward()
    assert str(pickle.loads(pickle.dumps(report))) == str(report)


@pytest.mark.parametrize("place", [1, 2])
def test_a_gradient_behind_dead_units_or_a_closed_gate_is_compared(place):
    layers = nn.Sequential(nn.Linear(4, 5), nn.Linear(5, 5), nn.ReLU(), nn.Linear(5, 2))
    if place == 1:
        layers[1].bias.data -= 500
    else:
        layers[3].weight.data *= 1e-9
    reference = copy.deepcopy(layers)
    refnet.check_op(layers, reference, X).assert_accurate()
    layers[1].weight.register_hook(torch.neg)
    assert failing(refnet.check_op(layers, reference, X)) == {"grad_1.weight": "wrong"}


def test_a_parameter_that_the_arguments_do_not_use_is_no_pass():
    pair = nn.GRUCell(4, 3), nn.GRUCell(4, 3)
    assert failing(refnet.check_op(*pair, X)) == {"grad_weight_hh": "inconclusive"}
    assert refnet.check_op(*pair, (X, X[:, :3]), skip=KINDS)


def test_a_parameter_that_only_the_reference_trains():
    ours, theirs = nn.Linear(4, 3), nn.Linear(4, 3)
    ours.bias.requires_grad_(False)
    assert failing(refnet.check_op(ours, theirs, X, skip=KINDS)) == {"grad_bias": "inconclusive"}
    theirs.bias.requires_grad_(False)
    assert refnet.check_op(ours, theirs, X, skip=KINDS)


def test_overflow_is_excused_only_in_a_copy_of_the_reference():
    class Textbook(nn.Module):
        def forward(self, x):
            return x.exp() / x.exp().sum(-1, keepdim=True)

    class Kernel(Textbook):
        pass

    found = [
        refnet.check_op(nn.Sequential(one()), nn.Sequential(Textbook()), X).verdict
        for one in (Textbook, Kernel)
    ]
    assert found == ["imprecise", "wrong"]


def test_a_buffer_that_is_updated_wrongly():
    report = refnet.check_op(nn.BatchNorm1d(4, momentum=0.2), nn.BatchNorm1d(4), X, skip=KINDS)
    assert failing(report) == {"buffer_running_mean": "wrong", "buffer_running_var": "wrong"}


def test_running_statistics_among_the_arguments():
    def norm(momentum):
        return lambda x, mean, var: F.batch_norm(x, mean, var, training=True, momentum=momentum)

    args = X, torch.zeros(4), torch.ones(4)
    refnet.check_op(norm(0.1), norm(0.1), args, skip=KINDS).assert_accurate()
    assert refnet.check_op(norm(0.2), norm(0.1), args, skip=KINDS).worst_name == "buffer_mean"


class Affine(nn.Module):
    def __init__(self):
        super().__init__()
        self.shift, self.matrix = nn.Parameter(torch.randn(3)), nn.Parameter(torch.randn(3, 4))

    def forward(self, x):
        return x @ self.matrix.T + self.shift


@pytest.mark.parametrize(
    "reference", [lambda: nn.Linear(4, 3), lambda: lambda x, b, w: x @ w.T + b]
)
def test_parameters_pair_by_order(reference):
    report = refnet.check_op(Affine(), reference(), X, skip=KINDS)
    assert report and list(report.findings) == ["output", "grad_x", "grad_shift", "grad_matrix"]


def test_parameters_that_do_not_pair():
    with pytest.raises(
        ValueError, match=r"has shift \[3\], matrix \[3, 4\], but .* weight \[3, 4\]$"
    ):
        refnet.check_op(Affine(), nn.Linear(4, 3, bias=False), X)


def test_parameters_that_are_not_compared_are_no_pass():
    layer = nn.Linear(4, 3)

    def formula(x):
        return x @ layer.weight.T.to(x) + layer.bias.to(x)

    unjudged = {"grad_weight": "inconclusive", "grad_bias": "inconclusive"}
    assert failing(refnet.check_op(layer, formula, X, skip=KINDS)) == unjudged
    assert failing(refnet.check_op(formula, formula, X, skip=KINDS)) == {
        "parameters": "inconclusive"
    }
    assert refnet.check_op(formula, formula, X, wrt=["x"], skip=KINDS)


def test_a_module_in_a_closure_is_left_alone_too():
    norm = nn.BatchNorm1d(4, affine=False)
    refnet.check_op(lambda x: norm(x), "layernorm", X, skip=KINDS)
    assert (norm.running_var.tolist(), norm.num_batches_tracked) == ([1] * 4, 0)


@pytest.mark.parametrize(
    ("function", "verdict"),
    [
        (lambda x: x * (torch.rand_like(x) > 0.5) * 2, "accurate"),
        (lambda x: x * (torch.rand_like(x) > 0.5), "wrong"),
        (lambda x: x * (torch.rand_like(x) < 0.5) * 2, "inconclusive"),
        (lambda x: F.dropout(x, 0.5), "inconclusive"),
    ],
)
def test_dropout(function, verdict):
    def reference(x):
        return torch.where(torch.rand_like(x) > 0.5, x / 0.5, 0)

    assert refnet.check_op(function, reference, X).verdict == verdict


@pytest.mark.parametrize(
    ("dropout", "factor", "verdict"),
    [
        (nn.Dropout(0.5), 1, "accurate"),
        (nn.Dropout(0.5), -1, "wrong"),
        (nn.Dropout1d(0.5), 1, "inconclusive"),
    ],
)
def test_dropout_that_a_weight_of_zero_hides(dropout, factor, verdict):
    """A low-rank adapter starts so. No output shows the random numbers, but a gradient does."""

    def adapter(dropout):
        layers = nn.Sequential(dropout, nn.Linear(4, 2), nn.Linear(2, 4))
        nn.init.zeros_(layers[2].weight)
        return layers

    module = adapter(dropout)
    module[2].weight.register_hook(lambda gradient: factor * gradient)
    assert refnet.check_op(module, adapter(nn.Dropout(0.5)), X).verdict == verdict


def test_a_reference_with_a_generator_of_its_own():
    rng = np.random.default_rng(0)

    def noisy(x):
        return x * torch.tensor(rng.random(x.shape)).to(x)

    assert "another result at each call" in str(refnet.check_op(noisy, noisy, X))


PROBLEM = """
import torch
class Model(torch.nn.Linear): pass
def get_inputs(): return [torch.randn(5, 4)]
def get_init_inputs(): return [4, 3]
"""
SOLUTION = """
import torch
class ModelNew(torch.nn.Linear):
    def forward(self, x): return x @ self.weight.T + self.bias{}
"""


def test_the_command_takes_the_form_of_kernelbench(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    files = {"both": PROBLEM + SOLUTION.format(""), "bug": SOLUTION.format(".detach()")}
    for name, text in (files | {"problem": PROBLEM}).items():
        (tmp_path / f"{name}.py").write_text(text)
    lines = ["both.py", "problem.py bug.py", "problem.py"]
    assert [main(["check-op", *line.split()]) for line in lines] == [0, 1, 2]
    out, err = capsys.readouterr()
    assert "grad_bias: wrong" in out and "has no ModelNew" in err

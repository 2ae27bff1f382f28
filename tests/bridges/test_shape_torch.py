"""`shape_torch` gives a PyTorch MLP the start that `mlp` would, or changes nothing."""

import copy

import numpy as np
import pytest

import refnet

torch = pytest.importorskip("torch")
nn = torch.nn


def stack(between, depth=20, units=16):
    blocks = [nn.Sequential(nn.Linear(units, units), *between()) for _ in range(depth)]
    return nn.Sequential(*blocks, nn.Linear(units, units))


class Wave(nn.Module):
    def forward(self, x):
        return 3 + torch.cos(x)


def uneven_prelu():
    prelu = nn.PReLU(16)
    prelu.weight.data = torch.linspace(0, 0.5, 16)
    return [prelu]


@pytest.mark.parametrize(
    ("name", "module"), [("gelu", nn.GELU), ("b-tanh", lambda: refnet.to_torch("b-tanh"))]
)
def test_it_sets_the_weights_of_mlp(name, module):
    model = refnet.shape_torch(stack(lambda: [module()]).double(), seed=3)
    x = np.random.default_rng(0).normal(size=(5, 16))
    expected = refnet.mlp([16] * 22, name, seed=3)(x)
    np.testing.assert_allclose(model(torch.tensor(x)).detach(), expected, atol=1e-5)


@pytest.mark.parametrize(
    "between",
    [
        lambda: [nn.ReLU(inplace=True)],
        lambda: [Wave(), nn.Dropout(0.1)],
        uneven_prelu,
        lambda kinds=iter([nn.Sigmoid, nn.Softplus, nn.Identity, nn.Tanh] * 5): [next(kinds)()],  # noqa: B008
    ],
)
def test_signal_and_gradient_pass(between):
    torch.manual_seed(0)
    model = refnet.shape_torch(stack(between))
    assert model.training
    x = torch.randn(500, 16, requires_grad=True)
    outputs = model.eval()(x)
    outputs.backward(torch.randn_like(outputs))
    assert 0.6 < outputs.std(dim=0).mean() < 1.3
    assert 1 < x.grad.std() < 2


def test_torchs_seed_fixes_the_weights():
    def first_weight(seed):
        model = stack(lambda: [nn.Tanh()], 1)
        torch.manual_seed(seed)
        return refnet.shape_torch(model)[0][0].weight[0, 0].item()

    assert first_weight(1) == first_weight(1) != first_weight(2)


@pytest.mark.parametrize(
    ("between", "message"),
    [
        (lambda: [nn.LayerNorm(16)], "does not act on each unit alone"),
        (lambda: [nn.BatchNorm1d(16), nn.ReLU()], "does not act on each unit alone"),
        (lambda: [nn.Softmax(dim=1)], "does not act on each unit alone"),
        (lambda: [nn.Linear(16, 16, bias=False)], "layer 2 has no bias"),
        (lambda: [nn.Linear(16, 32), nn.GLU()], "has 32 outputs"),
        (lambda: [nn.utils.parametrizations.weight_norm(nn.Linear(16, 16))], "parametrized"),
        (lambda: [nn.TransformerEncoderLayer(16, 1, 4)], "is no Sequential"),
        (lambda: [nn.Threshold(1e30, 0)], "cannot be shaped"),
    ],
)
def test_what_it_refuses_is_left_as_it_was(between, message):
    model = stack(between, 2)
    before = copy.deepcopy(model.state_dict())
    with pytest.raises(ValueError, match=message):
        refnet.shape_torch(model)
    assert all(torch.equal(value, before[key]) for key, value in model.state_dict().items())

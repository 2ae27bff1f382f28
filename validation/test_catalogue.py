"""Each name means what it means in PyTorch or JAX, at their default constants."""

import numpy as np
import pytest

import refnet

# Kinks lie on the grid. Slopes are taken beside them, as the frameworks pick either side.
X = np.arange(-12, 12, 0.25)
IN_TORCH = (
    "relu leaky-relu prelu relu6 elu selu celu gelu gelu-tanh silu mish softplus tanh sigmoid "
    "logsigmoid softsign hardtanh hardsigmoid hardswish tanhshrink softshrink hardshrink"
)


def assert_same(name, function, derivative, rtol=1e-13):
    f = refnet.activation(name)
    np.testing.assert_allclose(f(X), function(X), rtol=1e-13, atol=1e-14)
    np.testing.assert_allclose(f.grad(X + 0.1), derivative(X + 0.1), rtol=rtol, atol=1e-14)


@pytest.mark.parametrize("name", IN_TORCH.split())
def test_pytorch(name):
    torch = pytest.importorskip("torch")
    functional = torch.nn.functional
    special = {"prelu": torch.nn.PReLU().double(), "gelu-tanh": torch.nn.GELU("tanh")}
    function = special.get(name) or getattr(functional, name.replace("-", "_"))

    def derivative(x):
        x = torch.tensor(x, requires_grad=True)
        return torch.autograd.grad(function(x).sum(), x)[0]

    # PyTorch's backward pass of hardsigmoid holds 1/6 as a float32.
    rtol = 2.0**-24 if name == "hardsigmoid" else 1e-13
    assert_same(name, lambda x: function(torch.tensor(x)).detach(), derivative, rtol)


@pytest.mark.parametrize(
    "name", ["squareplus", "sparse-plus", "hardsigmoid", "quick-gelu", "gaussian", "exponential"]
)
def test_jax(name):
    jax = pytest.importorskip("jax")
    special = {
        "hardsigmoid": jax.nn.hard_sigmoid,
        "quick-gelu": lambda x: jax.nn.silu(1.702 * x) / 1.702,
        "gaussian": lambda x: jax.numpy.exp(-(x**2)),
        "exponential": jax.numpy.exp,
    }
    function = special.get(name) or getattr(jax.nn, name.replace("-", "_"))
    with jax.enable_x64(True):
        assert_same(name, jax.jit(function), jax.jit(jax.vmap(jax.grad(function))))

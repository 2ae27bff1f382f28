"""Each operation that the tracer records, and its derivative, in both frameworks."""

import numpy as np
import pytest
from scipy import special

import refnet
from refnet.tracing.operations import LOGIC, OPERATIONS

X = np.array([-0.8, -0.3, 0.2, 0.7, 1.3, 2.5, 7.1])


def using(operation):
    """An activation that uses the operation, and whose curvature is left to be derived."""
    ufunc = getattr(np, operation, None) or getattr(special, operation)

    def formula(self, x):
        operands = (x > 0, x > 1) if operation in LOGIC else (x, 1.1 - x / 2)
        return 1.0 * ufunc(*operands[: ufunc.nin])

    members = {"value": formula, "slope": formula, "surrogate": True}
    return type("Using", (refnet.Activation,), members)()


def in_torch(f, x):
    torch = pytest.importorskip("torch")
    module, x = refnet.to_torch(f), torch.tensor(x)
    return module(x), torch.func.vmap(torch.func.grad(torch.func.grad(module)))(x)


def in_jax(f, x):
    jax = pytest.importorskip("jax")
    function = refnet.to_jax(f)
    with jax.enable_x64(True):
        return jax.jit(jax.vmap(lambda x: (function(x), jax.grad(jax.grad(function))(x))))(x)


@pytest.mark.parametrize("operation", sorted(OPERATIONS - {"where", "to_float32"}))
@pytest.mark.parametrize("run", [in_torch, in_jax])
def test_it_means_what_it_does_in_numpy(run, operation):
    f = using(operation)
    x = X[np.isfinite(f(X))]
    value, derivative = run(f, x)
    np.testing.assert_allclose(value, f(x), rtol=1e-13)
    smooth, h = x != 2.5, 1e-6  # rint jumps there
    difference = (f(x + h) - f(x - h)) / (2 * h)
    np.testing.assert_allclose(np.asarray(derivative)[smooth], difference[smooth], 1e-7, 1e-9)

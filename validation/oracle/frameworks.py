"""The suite's cases as custom operations of PyTorch and JAX, and those libraries' own checkers."""

import warnings

import numpy as np

INPUTS = 50


def _passes(case):
    """The forward and backward passes. With a θ derivative, both take θ as a second input."""

    def forward(x, *theta):
        with np.errstate(all="ignore"):
            return np.asarray(case.value(x, *theta), x.dtype)

    def backward(upstream, x, *theta):
        with np.errstate(all="ignore"):
            grads = [case.backward(x, upstream) if case.backward else upstream * case.grad(x)]
            grads += [upstream * case.grad_theta(x) for _ in theta]
        return [np.asarray(grad, x.dtype) for grad in grads]

    return forward, backward


def as_torch(case):
    import torch

    forward, backward = _passes(case)

    class Operation(torch.autograd.Function):
        @staticmethod
        def forward(ctx, *inputs):
            ctx.arrays = [tensor.detach().numpy().copy() for tensor in inputs]
            return torch.tensor(forward(*ctx.arrays))

        @staticmethod
        def backward(ctx, upstream):
            return tuple(map(torch.tensor, backward(upstream.numpy(), *ctx.arrays)))

    return Operation.apply


def as_jax(case):
    import jax

    forward, backward = _passes(case)

    @jax.custom_vjp
    def operation(*inputs):
        return jax.numpy.asarray(forward(*map(np.asarray, inputs)))

    operation.defvjp(
        lambda *inputs: (operation(*inputs), inputs),
        lambda inputs, upstream: tuple(backward(*map(np.asarray, (upstream, *inputs)))),
    )
    return operation


def random_inputs(case, spread):
    x = np.random.default_rng(0).normal(0, spread, INPUTS).astype(case.dtype)
    return [x, np.full_like(x, case.activation.theta)] if case.grad_theta else [x]


def torch_rejects(case, inputs):
    """Whether `torch.autograd.gradcheck` fails, at its default settings."""
    import torch

    tensors = [torch.tensor(array, requires_grad=True) for array in inputs]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that its defaults are meant for float64
        return not torch.autograd.gradcheck(as_torch(case), tensors, raise_exception=False)


def jax_rejects(case, inputs):
    """Whether `jax.test_util.check_grads` fails in reverse mode, at its default settings."""
    import jax
    from jax.test_util import check_grads

    with jax.enable_x64(True), np.errstate(all="ignore"):
        try:
            check_grads(as_jax(case), inputs, order=1, modes=["rev"])
        except AssertionError:
            return True
    return False

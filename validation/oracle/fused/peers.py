"""What people use in place of `check_op`, at its default settings."""

import warnings

import torch

from validation.oracle.fused.kernels import is_float, normal


def leaves(args, dtype=None):
    return [a.to(dtype, copy=True).requires_grad_() if is_float(a) else a for a in args]


def gradcheck_rejects(kernel, dtype):
    """With `fast_mode`, as whole Jacobians of these sizes would take hours."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that it is meant for float64
        return not torch.autograd.gradcheck(
            kernel, leaves(kernel.args(dtype)), fast_mode=True, raise_exception=False
        )


def comparison_rejects(kernel, dtype):
    """The output and gradients against the formula's in float64, by `assert_close`."""

    def results(function, args):
        y = function(*args)
        upstream = normal(*y.shape, seed=9).to(getattr(torch, dtype)).to(y.dtype)
        return [y, *torch.autograd.grad(y, [a for a in args if is_float(a)], upstream)]

    args = kernel.args(dtype)
    got, exact = results(kernel, leaves(args)), results(kernel.formula, leaves(args, torch.float64))
    try:
        torch.testing.assert_close(got, [one.to(got[0].dtype) for one in exact])
    except AssertionError:
        return True
    return False

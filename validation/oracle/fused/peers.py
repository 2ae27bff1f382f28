"""What people use in place of `check_op`."""

import sys
import warnings
from unittest.mock import patch

import torch

from validation.oracle.fused.kernels import is_float, normal


def leaves(args, dtype=None):
    return [a.to(dtype, copy=True).requires_grad_() if is_float(a) else a for a in args]


def gradcheck_rejects(function, tensors):
    """In fast mode, and without the gigabytes of Jacobian that it builds for an error's text."""
    module = sys.modules["torch.autograd.gradcheck"]
    no_text = patch.object(module, "_run_slow_mode_and_get_error", return_value="")
    with warnings.catch_warnings(), no_text:
        warnings.simplefilter("ignore")  # that it is meant for float64
        return not torch.autograd.gradcheck(
            function, tensors, fast_mode=True, raise_exception=False
        )


def comparison_rejects(kernel, dtype, **tolerances):
    """The output and gradients against the formula's in float64, by `assert_close`."""

    def results(function, args):
        y = function(*args)
        upstream = normal(*y.shape, seed=9).to(getattr(torch, dtype)).to(y.dtype)
        return [y, *torch.autograd.grad(y, [a for a in args if is_float(a)], upstream)]

    args = kernel.args(dtype)
    got, exact = results(kernel, leaves(args)), results(kernel.formula, leaves(args, torch.float64))
    try:
        torch.testing.assert_close(got, [one.to(got[0].dtype) for one in exact], **tolerances)
    except AssertionError:
        return True
    return False

"""Faults of a custom SiLU that the plain probes of `check_torch` would not show."""

import pytest

import refnet

torch = pytest.importorskip("torch")
silu = torch.nn.functional.silu


def slope(x):
    s = torch.sigmoid(x.double())
    return (s * (1 + x * (1 - s))).to(x.dtype)


def kernel(forward=silu, backward=lambda x, dy: dy * slope(x)):
    class Kernel(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return forward(x)

        @staticmethod
        def backward(ctx, dy):
            return backward(*ctx.saved_tensors, dy)

    return Kernel.apply


def memory(tensor):
    return tensor.as_strided((tensor.numel(),), (1,)).reshape(tensor.shape)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (kernel(forward=lambda x: silu(memory(x))), "x is not contiguous"),
        (kernel(backward=lambda x, dy: dy * slope(memory(x))), "x is not contiguous"),
        (kernel(backward=lambda x, dy: memory(dy) * slope(x)), "upstream gradient is strided"),
        (kernel(backward=lambda x, dy: dy.mul_(slope(x))), "changed the upstream gradient"),
        (kernel(backward=lambda x, dy: x.data.copy_(dy * slope(x))), "changed its input"),
    ],
)
def test_strides_and_overwriting(function, message):
    report = refnet.check_torch("silu", function, domain=10)
    assert report.verdict == "wrong"
    assert message in str(report)


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
@pytest.mark.parametrize("start", [20, 100, 300, 5000])
def test_a_slope_of_0_for_large_x(dtype, start):
    function = kernel(backward=lambda x, dy: dy * slope(x) * (x < start))
    assert refnet.check_torch("silu", function, dtype=dtype).findings["grad"].verdict == "wrong"


@pytest.mark.parametrize("forgotten", [None, "first", "second", "slope"])
def test_a_double_backward_that_forgets_an_upstream_gradient(forgotten):
    class Backward(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, first):
            ctx.save_for_backward(x, first)
            return first * slope(x)

        @staticmethod
        def backward(ctx, second):
            x, first = ctx.saved_tensors
            s = torch.sigmoid(x)
            factor = {"first": second, "second": first}.get(forgotten, first * second)
            in_first = None if forgotten == "slope" else second * slope(x)
            return factor * s * (1 - s) * (2 + x * (1 - 2 * s)), in_first

    findings = refnet.check_torch("silu", kernel(backward=Backward.apply), grad2=True).findings
    wrong = [name for name, finding in findings.items() if finding.verdict == "wrong"]
    assert wrong == (["grad2"] if forgotten else [])


@pytest.mark.parametrize("mode", [torch.inference_mode, torch.no_grad])
def test_gradients_are_judged_where_they_are_switched_off(mode):
    with mode():
        refnet.check_torch("silu", kernel(), grad2=True, dtype="float32").assert_not_wrong()
        assert refnet.check_torch("silu", kernel(backward=lambda x, dy: dy)).verdict == "wrong"
        assert not torch.is_grad_enabled()

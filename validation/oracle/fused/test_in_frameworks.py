"""How `check_op` treats the tensors and functions of PyTorch and JAX."""

import numpy as np
import pytest

import refnet
from refnet.cli import main

torch = pytest.importorskip("torch")
F = torch.nn.functional
A, B = torch.randn((2, 4, 10), generator=torch.Generator().manual_seed(0))


def wrong(report):
    return [name for name, finding in report.findings.items() if finding.verdict == "wrong"]


def gate_detached(a, b):
    return a * torch.sigmoid(a).detach() * b


@pytest.mark.parametrize(
    "reference", ["swiglu", lambda a, b: F.silu(a) * b, lambda a, b: a / (1 + np.exp(-a)) * b]
)
def test_any_kind_of_reference_finds_the_gradient_that_fails(reference):
    args = A.bfloat16(), B.bfloat16()
    assert wrong(refnet.check_op(gate_detached, reference, args)) == ["grad_a"]
    refnet.check_op(lambda a, b: F.silu(a) * b, reference, args).assert_accurate()


def test_the_users_tensors_are_left_alone():
    a, b = A.clone().requires_grad_(), B.clone()
    report = refnet.check_op(lambda a, b: b.mul_(F.silu(a)), "swiglu", (a, b))
    assert "works in place on b" in str(report)
    assert (a.grad, b.requires_grad, a._version, b._version) == (None, False, 0, 0)


def test_a_module_keeps_its_type_and_gets_no_gradient():
    module = torch.nn.LayerNorm(10, eps=0.1)
    assert refnet.check_op(module, "layernorm", A)
    assert refnet.check_op(module, module, A)
    assert (module.weight.dtype, module.weight.grad) == (torch.float32, None)


@pytest.mark.parametrize("mode", [torch.inference_mode, torch.no_grad])
def test_gradients_are_judged_where_they_are_switched_off(mode):
    with mode():
        assert wrong(refnet.check_op(gate_detached, "swiglu", (A + 0, B + 0))) == ["grad_a"]


def test_a_path_that_is_taken_only_without_gradients():
    report = refnet.check_op(lambda x: x.softmax(-1 if x.requires_grad else 0), "softmax", A)
    assert (report.verdict, report.worst.case) == ("wrong", "no gradient asked for")


def test_the_inputs_repeat_the_failure():
    worst = refnet.check_op(gate_detached, "swiglu", (A, B), dtype=torch.bfloat16).worst
    (a, b), _, upstream = worst.inputs
    gate_detached(a, b).backward(upstream)
    assert (a.dtype, a.grad[worst.index].item()) == (torch.bfloat16, worst.got)


def test_outputs_of_integers_and_weights_of_a_wider_type():
    def best(x, weight):
        return (x * weight).to(x.dtype).max(-1)

    report = refnet.check_op(best, best, (A.half(), B[0]))
    assert list(report.findings) == ["output[0]", "output[1]", "grad_x", "grad_weight"]
    report.assert_not_wrong()


@pytest.mark.parametrize("dtype", ["float64", "bfloat16"])
def test_a_custom_backward_pass_in_jax(dtype):
    jax = pytest.importorskip("jax")
    before = jax.config.jax_enable_x64
    product = jax.custom_vjp(lambda a, b: a * b)
    product.defvjp(lambda a, b: (a * b, (a, b)), lambda saved, dy: (dy * saved[1], saved[0]))
    args = jax.numpy.asarray(A), jax.numpy.asarray(B)
    assert wrong(refnet.check_op(product, lambda a, b: a * b, args, dtype=dtype)) == ["grad_b"]
    assert jax.config.jax_enable_x64 == before


def test_the_command(capsys):
    line = "check-op torch.nn.functional:layer_norm layernorm 4x32 [32] 32x --dtype bfloat16"
    assert main(line.split()) == 0
    assert "grad_weight: accurate" in capsys.readouterr().out
    assert main(line.replace("layernorm", "rmsnorm").split()) == 1

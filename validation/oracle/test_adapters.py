"""The adapters, on the frameworks' own functions and on custom backward passes."""

from itertools import cycle

import numpy as np
import pytest

import refnet
from refnet.cli import main
from refnet.oracle.formats import FORMATS
from validation.oracle.framework_functions import (
    CATALOGUE,
    DTYPES,
    KNOWN_FAULTS,
    TRULY_WRONG,
    at_probe,
    check_builtin,
)

BELL = refnet.activation("b-tanh", theta=0.5)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def jax():
    return pytest.importorskip("jax")


def may_be_mended(framework):
    """JAX's faults were seen in 0.10. Its version is not pinned, and 0.12 has mended three."""
    return framework == "JAX" and pytest.importorskip("jax").__version_info__ >= (0, 11)


def assert_no_false_alarm(framework, name, dtype):
    report = check_builtin(framework, name, dtype)
    fault = TRULY_WRONG.get((framework, name, dtype))
    if fault and (report.verdict == "wrong" or not may_be_mended(framework)):
        assert report.verdict == "wrong"
        assert fault in str(report)
    else:
        report.assert_not_wrong()


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", CATALOGUE["PyTorch"])
def test_pytorchs_own_functions(torch, name, dtype):
    assert_no_false_alarm("PyTorch", name, dtype)


# JAX compiles for each type, so they take turns.
@pytest.mark.parametrize(("name", "dtype"), list(zip(CATALOGUE["JAX"], cycle(DTYPES))))
def test_jaxs_own_functions(jax, name, dtype):
    before = jax.config.jax_enable_x64
    assert_no_false_alarm("JAX", name, dtype)
    assert jax.config.jax_enable_x64 == before


@pytest.mark.parametrize("name", [name for who, name, _ in TRULY_WRONG if who == "JAX"])
def test_jaxs_overflows_in_float16(jax, name):
    assert_no_false_alarm("JAX", name, "float16")


def test_a_subnormal_input_may_take_either_branch(jax):
    check_builtin("JAX", "leaky-relu", "float32").assert_accurate()


def test_softplus_is_right_with_a_higher_threshold(torch):
    refnet.check_torch("softplus", torch.nn.Softplus(threshold=40)).assert_not_wrong()


@pytest.mark.parametrize(("framework", "name", "quantity", "x"), KNOWN_FAULTS)
def test_known_faults_are_found(framework, name, quantity, x):
    pytest.importorskip({"PyTorch": "torch", "JAX": "jax"}[framework])
    got, verdict = at_probe(framework, name, quantity, x)
    if got != 0 and may_be_mended(framework):
        assert verdict == "accurate"
    else:
        assert (got, verdict) == ((25, "wrong") if name == "softplus" else (0, "imprecise"))


def bell(tanh):
    return lambda x, theta: (tanh(x / theta + 1) - tanh(x / theta - 1)) / (4 * theta)


def test_pytorch_parameters_and_second_derivatives(torch):
    options = {"grad2": True, "params": ["theta"], "dtype": torch.float32}
    report = refnet.check_torch(BELL, bell(torch.tanh), **options)
    assert list(report.findings) == ["value", "grad", "grad2", "grad_theta"]
    report.assert_not_wrong()
    cut = refnet.check_torch(BELL, lambda x, theta: bell(torch.tanh)(x, theta.detach()), **options)
    assert [name for name, f in cut.findings.items() if f.verdict == "wrong"] == ["grad_theta"]
    refnet.check_torch("linear", lambda x: x * 1, grad2=True).assert_accurate()


def test_jax_parameters_and_second_derivatives(jax):
    function = jax.jit(bell(jax.numpy.tanh))
    report = refnet.check_jax(BELL, function, grad2=True, params=["theta"], dtype="float32")
    assert list(report.findings) == ["value", "grad", "grad2", "grad_theta"]
    report.assert_not_wrong()


def test_a_jax_backward_pass_that_ignores_the_upstream_gradient(jax):
    tanh = jax.custom_vjp(lambda x: jax.numpy.tanh(x))
    tanh.defvjp(lambda x: (tanh(x), tanh(x)), lambda y, upstream: (1 - y * y,))
    assert "upstream" in refnet.check_jax("tanh", tanh).findings["grad"].cause


def test_a_small_factor_in_bfloat16(torch):
    report = refnet.check_torch("tanh", lambda x: 1.1 * torch.tanh(x), dtype="bfloat16")
    assert report.verdict == "wrong"


def test_misbehaving_pytorch_functions(torch):
    for function, message in [
        (lambda x: (x.data.relu_(), x.relu())[1], "changed its input in place"),
        (lambda x: x.relu().sum(), "returned shape ()"),
        (lambda x: x.detach().relu(), "autograd cannot differentiate"),
        (lambda x: x.detach().float().numpy(), "returned ndarray"),
    ]:
        report = refnet.check_torch("relu", function, dtype="bfloat16")
        assert report.verdict == "wrong"
        assert message in str(report)


def test_work_in_place_that_autograd_knows_of_is_judged_like_any_other(torch):
    assert refnet.check_torch("relu", torch.relu_, dtype="bfloat16")
    assert refnet.check_torch("relu", torch.tanh_, dtype="bfloat16").verdict == "wrong"


def test_bfloat16_rounding_agrees_with_pytorch(torch):
    x = np.random.default_rng(0).integers(0, 0x7F800000, 20000, dtype=np.uint32).view(np.float32)
    expected = torch.tensor(x).bfloat16().double().numpy()
    np.testing.assert_array_equal(FORMATS["bfloat16"].round(x), expected)


def test_the_command_tells_the_framework(torch, jax, tmp_path, capsys):
    path = tmp_path / "layers.py"
    path.write_text(
        "import jax, numpy as np, torch\n"
        "def in_torch(x): return torch.tanh(x)\n"
        "def in_jax(x): return jax.numpy.tanh(x)\n"
        "def in_numpy(x): return np.tanh(x)\n"
        "class Layer(torch.nn.Tanh): pass\n"
        "class Custom(torch.autograd.Function):\n"
        "    forward = staticmethod(lambda ctx, x: (ctx.save_for_backward(x), x.tanh())[1])\n"
        "    backward = staticmethod(lambda ctx, g: g / ctx.saved_tensors[0].cosh() ** 2)\n"
    )
    for name in ("in_torch", "in_jax", "in_numpy", "Layer", "Custom"):
        assert main(["check", "tanh", f"{path}:{name}"]) == 0
        assert ("grad:" in capsys.readouterr().out) == (name != "in_numpy")
    assert main(["check", "mish", "torch.nn.functional:mish", "--dtype", "float32"]) == 0

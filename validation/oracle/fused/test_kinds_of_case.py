"""Each kind of case finds its fault, and passes the sound twin."""

import runpy
from functools import partial

import numpy as np
import pytest

import refnet
from refnet.oracle.fused.cases import KINDS

torch = pytest.importorskip("torch")
F = torch.nn.functional
X, Y = torch.randn((2, 4, 24), generator=torch.Generator().manual_seed(0))
LABELS = torch.tensor([3, 0, 23, 7])


def kernel(forward, backward, save=lambda ctx, *args: None):
    """A custom function. `backward` takes the context, the upstream gradient and the arguments."""

    class Kernel(torch.autograd.Function):
        @staticmethod
        def forward(ctx, *args):
            ctx.save_for_backward(*args)
            save(ctx, *args)
            return forward(*args)

        @staticmethod
        def backward(ctx, dy):
            return backward(ctx, dy, *ctx.saved_tensors)

    return Kernel.apply


def shared_workspace(is_faulty):
    shared = {}

    def save(ctx, x):
        ctx.store = shared if is_faulty else {}
        ctx.store["slope"] = x.cos()

    return kernel(torch.sin, lambda ctx, dy, x: dy * ctx.store["slope"], save), torch.sin, X


def spent_workspace(is_faulty):
    def backward(ctx, dy, x):
        return ctx.slope.mul_(dy).clone() if is_faulty else ctx.slope * dy

    return kernel(torch.sin, backward, lambda ctx, x: setattr(ctx, "slope", x.cos())), torch.sin, X


def other_flag(is_faulty):
    def backward(ctx, dy, a, b):
        return dy * b * ctx.needs_input_grad[is_faulty], dy * a

    return kernel(torch.mul, backward), "bilinear", (X, Y)


def centred_softmax(is_faulty):
    def softmax(x):
        wide = x.double()
        return (wide - wide.mean(0) if is_faulty else wide).softmax(0).to(x.dtype)

    return softmax, "softmax:dim=0", X


def capped_probability(is_faulty):
    def backward(ctx, dy, logits, labels):
        p, hot = logits.softmax(-1), F.one_hot(labels, 500)
        return dy * (torch.where(hot > 0, p.clamp(max=1 - 0.1 * is_faulty), p) - hot) / 4, None

    return kernel(F.cross_entropy, backward), "cross-entropy", (X.repeat(1, 21)[:, :500], LABELS)


def gradient_for_every_maximum(is_faulty):
    def backward(ctx, dy, x):
        hits = x == x.amax(-1, keepdim=True)
        last = hits & (hits.flip(-1).cumsum(-1).flip(-1) == 1)
        return dy[:, None] * (hits if is_faulty else last)

    return kernel(lambda x: x.amax(-1), backward), lambda x: x.max(-1).values, X


def sum_of_tied_indices(is_faulty):
    def argmax(x):
        places = (x == x.amax(-1, keepdim=True)) * torch.arange(24)
        return places.sum(-1) if is_faulty else places.amax(-1)

    return argmax, lambda x: x.argmax(-1), X


def one_block_only(is_faulty):
    def backward(ctx, dy, x):
        return dy - x.softmax(-1) * dy[:, : 128 if is_faulty else None].sum(-1, keepdim=True)

    return (
        kernel(partial(F.log_softmax, dim=-1), backward),
        "log-softmax",
        lambda n: torch.randn(2, n),
    )


def constant_slope(is_faulty):
    return (
        kernel(torch.sin, lambda ctx, dy, x: dy * (x.detach() if is_faulty else x).cos()),
        torch.sin,
        X,
    )


def own_jvp(is_faulty):
    class Square(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            ctx.save_for_forward(x)
            return x * x

        @staticmethod
        def backward(ctx, dy):
            return 2 * dy * ctx.saved_tensors[0]

        @staticmethod
        def jvp(ctx, dx):
            return (2 - is_faulty) * dx * ctx.saved_tensors[0]

    return Square.apply, torch.square, X


FAULTS = [
    ("order", shared_workspace),
    ("order", spent_workspace),
    ("frozen", other_flag),
    ("masks", centred_softmax),
    ("confident", capped_probability),
    ("ties", gradient_for_every_maximum),
    ("ties", sum_of_tied_indices),
    ("shapes", one_block_only),
    ("double-backward", constant_slope),
    ("forward-mode", own_jvp),
]


def only(kind, make, is_faulty):
    skip, order = set(KINDS) - {kind}, 2 if kind in ("double-backward", "forward-mode") else 1
    return refnet.check_op(*make(is_faulty), skip=skip, order=order)


@pytest.mark.parametrize(("kind", "make"), FAULTS)
def test_a_kind_of_case(kind, make, tmp_path):
    only(kind, make, False).assert_accurate()
    report = only(kind, make, True)
    assert (report.verdict, report.worst.kind) == ("wrong", kind)
    assert_script_fails(report, tmp_path)


def assert_script_fails(report, folder, error=AssertionError):
    pytest.importorskip("cloudpickle")
    report.write_script(folder / "repeat.py")
    text = (folder / "repeat.py").read_text()
    assert "import refnet" not in text
    with pytest.raises(error), torch.random.fork_rng([]):
        runpy.run_path(f"{folder}/repeat.py")
    if report.worst.index is not None:  # and it is the very same number
        (folder / "repeat.py").write_text(text.rpartition("assert")[0])
        with torch.random.fork_rng([]):
            np.testing.assert_equal(runpy.run_path(f"{folder}/repeat.py")["got"], report.worst.got)


def test_the_script_of_a_module_with_dropout(tmp_path):
    def model(momentum):
        return torch.nn.Sequential(torch.nn.Dropout(), torch.nn.BatchNorm1d(24, momentum=momentum))

    report = refnet.check_op(model(0.2), model(0.1), X, skip=KINDS)
    assert (report.worst_name, report.submodule) == ("buffer_1.running_mean", "1")
    assert_script_fails(report, tmp_path)


def test_overwriting_the_upstream_gradient_hides_nothing(tmp_path):
    function = kernel(torch.sin, lambda ctx, dy, x: dy.mul_(-x.cos()))
    report = refnet.check_op(function, torch.sin, X, skip=KINDS)
    assert [report.findings[name].verdict for name in ("call", "grad_arg0")] == ["wrong", "wrong"]
    sound = kernel(torch.sin, lambda ctx, dy, x: dy.mul_(x.cos()))
    assert_script_fails(refnet.check_op(sound, torch.sin, X, skip=KINDS), tmp_path)


def test_work_in_place_passes_if_it_is_declared():
    assert refnet.check_op(torch.relu_, "relu", X)
    assert refnet.check_torch("relu", torch.relu_, domain=10, dtype="float32")
    function = kernel(torch.sin, lambda ctx, dy, x: x.data.cos_().mul_(dy))
    assert "changed its input in place" in str(refnet.check_op(function, torch.sin, X, skip=KINDS))
    refnet.check_op(function, torch.sin, X, inplace=[0]).assert_accurate()


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_ties_further_inside(dtype):
    weight = Y.repeat(6, 1).sin()

    def pooled(pool):
        return lambda x, weight: pool((x @ weight + 1).relu())

    first, spread = pooled(lambda h: h.max(-1).values), pooled(lambda h: h.amax(-1))
    for pair in ((first, spread), (spread, first)):
        refnet.check_op(*pair, (X, weight + X.repeat(6, 1).T / 2), dtype=dtype).assert_not_wrong()


def test_a_gradient_that_is_differentiable_only_once_is_not_tried():
    once = torch.autograd.function.once_differentiable(lambda ctx, dy, x: dy * x.cos())
    report = refnet.check_op(kernel(torch.sin, once), torch.sin, X, order=2)
    assert (report.verdict, report.worst_name) == ("inconclusive", "grad2")


def test_a_norm_of_any_width():
    def arguments(n):
        return torch.randn(4, n), [n], torch.randn(n)

    report = refnet.check_op(F.rms_norm, "rmsnorm", arguments, sizes=[32, 1, 2, 3, 65], order=2)
    report.assert_accurate()


def test_autocast_is_seen_and_another_precision_is_named():
    def cast(a, b):
        with torch.autocast("cpu", torch.bfloat16):
            return (a @ b).float()

    def by_hand(a, b):
        return (a.half().float() @ b.half().float()).to(a.dtype)

    report = refnet.check_op(cast, torch.matmul, (X, Y.T))
    assert (report.verdict, report.precision) == ("accurate", "bfloat16")
    check = partial(refnet.check_op, by_hand, torch.matmul, (X, Y.T), skip=KINDS)
    assert "precision=" in check().worst.cause
    assert check(precision="tf32")


def test_a_compiled_function_is_judged_compiled_past_the_limit():
    def scaled(x):
        return x * (3 if torch.compiler.is_compiling() and not x.is_contiguous() else 2)

    with torch._dynamo.config.patch(cache_size_limit=1):
        function, skip = torch.compile(scaled, backend="eager"), set(KINDS) - {"views"}
        assert refnet.check_op(function, lambda x: 2 * x, X, skip=skip).worst.kind == "views"


def test_a_kernel_is_no_reference_for_itself():
    function = kernel(torch.sin, lambda ctx, dy, x: dy * x.cos() * 1.001)
    check = partial(refnet.check_op, function, lambda x: function(x.double()), X, skip=KINDS)
    assert "disagrees with differences" in check().findings["grad_x"].worst.cause
    assert check(surrogate=True)


def test_a_checkpoint_that_autograd_grad_cannot_enter_is_not_tried():
    from torch.utils.checkpoint import checkpoint

    with pytest.warns(UserWarning, match="None of the inputs"):
        report = refnet.check_op(partial(checkpoint, torch.sin, use_reentrant=True), torch.sin, X)
    assert report.verdict == "inconclusive"


def test_the_script_of_a_custom_vjp(tmp_path):
    jax = pytest.importorskip("jax")
    sine = jax.custom_vjp(lambda x: jax.numpy.sin(x))
    sine.defvjp(lambda x: (sine(x), x), lambda x, dy: (-dy * jax.numpy.cos(x),))
    args = jax.random.key(0), jax.numpy.asarray(X)
    report = refnet.check_op(
        lambda key, x: (key, sine(x)), lambda key, x: (key, jax.numpy.sin(x)), args, skip=KINDS
    )
    assert_script_fails(report, tmp_path)


def test_trees_keys_and_second_derivatives_in_jax():
    jax = pytest.importorskip("jax")

    def layer(params, x, key, factor=1.0):
        bias = params["bias"][0]
        y = jax.numpy.tanh(
            x * params["scale"] + factor * bias + (1 - factor) * jax.lax.stop_gradient(bias)
        )
        return {"y": y * jax.random.bernoulli(key, 0.5, x.shape)}

    params = {"scale": jax.numpy.asarray(Y[0]), "bias": [jax.numpy.asarray(Y[1])]}
    args, skip = (params, jax.numpy.asarray(X), jax.random.key(0)), KINDS[:-2]
    report = refnet.check_op(
        jax.jit(partial(layer, factor=1.1)), jax.jit(layer), args, skip=skip, order=2
    )
    verdicts = {name: finding.verdict for name, finding in report.findings.items()}
    assert [verdicts[f"grad_{k}"] for k in ("params[bias][0]", "params[scale]", "x")] == [
        "wrong",
        "accurate",
        "accurate",
    ]
    assert (verdicts["jvp"], verdicts["grad2_x"]) == ("wrong", "wrong")

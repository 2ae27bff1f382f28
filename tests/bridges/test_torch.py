"""`to_torch` gives refnet's numbers, in a module that behaves like any other."""

import copy
import io

import numpy as np
import pytest

import refnet
from refnet import activation, to_torch
from tests.bridges.things import ROWS, Careless, StraightThrough, model_and_rows, networks
from validation.bridges import check_bridge

torch = pytest.importorskip("torch")
X = np.r_[np.arange(-9, 9, 0.25), -700, -40, 40, 700, -np.inf, np.inf, np.nan]


def derivatives(module, x, *names, **params):
    """The value, then each derivative of the one before."""
    leaves = {
        key: torch.tensor(np.full_like(x, p), requires_grad=True) for key, p in params.items()
    }
    leaf = torch.tensor(x, requires_grad=True)
    found = [module(leaf, **leaves)]
    for name in names:
        found += torch.autograd.grad(found[-1].sum(), leaves.get(name, leaf), create_graph=True)
    return [y.detach().numpy() for y in found]


@pytest.mark.parametrize("name", refnet.activation_names())
def test_every_activation_in_the_tails_on_its_kinks_and_at_infinity(name):
    f = activation(name)
    module = to_torch(f)
    pairs = [*zip(derivatives(module, X, "x", "x"), (f(X), f.grad(X), f.grad2(X)), strict=True)]
    pairs += [(derivatives(module, X, p, **f.params)[1], f.grad(X, p)) for p in f.params]
    for got, expected in pairs:
        np.testing.assert_allclose(got, expected, rtol=1e-9, atol=1e-307)


@pytest.mark.parametrize(
    ("f", "dtype"),
    [
        (activation("b-gelu", theta=0.1), "float64"),
        (activation("b-mish", theta=3), "float32"),
        (activation("b-spline", q=4.5), "float32"),
        (activation("b-squareplus"), "float32"),
        (activation("b-prelu"), "float32"),
        (activation("b-hardswish"), "float32"),
        (activation("gelu"), "float16"),
        (activation("tanh"), "bfloat16"),
    ],
    ids=str,
)
def test_the_checker_passes_it(f, dtype):
    check_bridge("torch", f, dtype).assert_accurate()


def test_the_bell_of_a_fractional_power_is_right_in_float32():
    f = activation("b-repu", q=7.5)
    refnet.check_torch(f, to_torch(f), dtype="float32").assert_accurate()


@pytest.mark.parametrize("name", ["b-tanh", "b-silu", "b-gelu", "quick-gelu", "b-squareplus"])
def test_derivatives_that_nobody_wrote_are_right_at_the_corners_of_the_formulas(name):
    f, x, h = activation(name), np.array([-3.0, -1, 0, 0.3, 1, 50]), 1e-5
    ((key, p), *_), module = f.params.items(), to_torch(f)
    above, below = f.with_params(**{key: p + h}), f.with_params(**{key: p - h})
    for wrt, difference in {
        ("x", "x", "x"): f.grad2(x + h) - f.grad2(x - h),
        ("x", key): above.grad(x) - below.grad(x),
        (key, "x"): f.grad(x + h, key) - f.grad(x - h, key),
        (key, key): above.grad(x, key) - below.grad(x, key),
    }.items():
        got = derivatives(module, x, *wrt, **{key: p})[-1]
        np.testing.assert_allclose(got, difference / (2 * h), atol=1e-8, err_msg=str(wrt))


def test_a_discarded_branch_gives_no_nan_in_any_order():
    x = np.array([-4.0, 0, 4, 1e4])
    _, slope, curvature = derivatives(to_torch(Careless()), x, "x", "x")
    np.testing.assert_allclose(slope, Careless().grad(x))
    np.testing.assert_allclose(curvature, [np.exp(-2.5) / 2, np.exp(-0.5) / 2, -1 / 16, -5e-7])


def test_a_surrogate_gradient_is_kept():
    value, slope = derivatives(to_torch(StraightThrough()), np.array([-0.5, 2.0]), "x")
    assert (list(value), list(slope)) == ([-1, 1], [1, 0])


@pytest.mark.parametrize(("kind", "net"), networks().items())
def test_a_network_has_the_same_outputs_and_gradients(kind, net):
    module, x = to_torch(net), ROWS[:, : net.sizes[0]]
    outputs = module(torch.tensor(x))
    np.testing.assert_allclose(outputs.detach(), net(x), rtol=1e-12)
    assert dict(module.named_parameters()).keys() == net.params.keys() - net.frozen
    jacobian = torch.func.vmap(torch.func.jacrev(module))(torch.tensor(x))
    np.testing.assert_allclose(jacobian.detach(), net.jacobian(x), atol=1e-13)
    if kind != "products":
        (outputs**2).mean().backward()
        for key, grad in net.loss_and_grads(x, np.zeros(outputs.shape))[1].items():
            np.testing.assert_allclose(getattr(module, key).grad, grad, atol=1e-13)


def test_forward_mode_gives_the_hessian():
    net = refnet.mlp([2, 3, 1], "b-tanh", seed=0)
    hessian = torch.func.hessian(to_torch(net))(torch.tensor(ROWS[0]))
    np.testing.assert_allclose(hessian.detach(), net.hessian(ROWS)[0], atol=1e-14)


@pytest.mark.parametrize("modes", ["fff", "rff", "frf", "rrf"])
def test_forward_and_reverse_mode_nest_to_any_order(modes):
    f, transforms = (
        activation("b-tanh", theta=0.5),
        {"f": torch.func.jacfwd, "r": torch.func.jacrev},
    )
    function = to_torch(f)
    for mode in modes:
        function = transforms[mode](function)
    got = function(torch.tensor(0.4, dtype=torch.float64)).item()
    assert got == pytest.approx(f.derivative(0.4, "x", "x", "x"), rel=1e-13)


def test_it_compiles_as_one_graph_and_exports_with_its_gradients():
    f, x = activation("b-softplus", theta=0.5), np.array([-30, -0.5, 0, 2, 30])
    module, points = to_torch(f).double(), torch.tensor(x)
    options = {"fullgraph": True, "backend": "aot_eager"}
    torch.export.save(torch.export.export(module, (points,)), file := io.BytesIO())
    exported = torch.export.load(io.BytesIO(file.getvalue())).module()
    for twin in torch.compile(module, **options), exported:
        leaf = points.clone().requires_grad_()
        in_x, in_theta = torch.autograd.grad(twin(leaf).sum(), [leaf, *twin.parameters()])
        np.testing.assert_allclose(in_x, f.grad(x), rtol=1e-12)
        np.testing.assert_allclose(in_theta, f.grad(x, "theta").sum(), rtol=1e-12)
    np.testing.assert_allclose(derivatives(exported, x, "x", "x")[2], f.grad2(x), rtol=1e-12)
    slopes = torch.compile(torch.func.vmap(torch.func.grad(module)), **options)(points)
    np.testing.assert_allclose(slopes.detach(), f.grad(x), rtol=1e-12)


@pytest.mark.parametrize("default", ["float32", "float64"])
def test_an_activation_has_the_default_dtype_and_a_network_its_own(default):
    torch.set_default_dtype(getattr(torch, default))
    try:
        assert to_torch("b-tanh").theta.dtype == torch.get_default_dtype()
        assert to_torch(refnet.mlp([1, 2, 1], "b-tanh")).theta0.dtype == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


def test_a_model_works_in_the_users_units():
    model, rows = model_and_rows()
    x = torch.tensor(model.features(rows), requires_grad=True)
    outputs = to_torch(model)(x)
    np.testing.assert_allclose(outputs.detach(), model.outputs(rows), rtol=1e-14)
    outputs.sum().backward()
    assert x.grad.isfinite().all()
    assert x.grad[3, 2] == 0 != x.grad[2, 2]
    with pytest.raises(ValueError, match=r"pass model.features\(rows\)"):
        to_torch(model)(x[:, :3])


def test_it_is_an_ordinary_module():
    net = refnet.mlp([1, 8, 1], "b-tanh", seed=0, dtype="float32")
    module, x = to_torch(net), torch.linspace(-2, 2, 30)[:, None]
    before, optimizer = copy.deepcopy(module), torch.optim.Adam(module.parameters(), 0.05)
    for _ in range(60):
        optimizer.zero_grad()
        (loss := (module(x) - x.sin()).square().mean()).backward()
        optimizer.step()
    assert loss < (before(x) - x.sin()).square().mean() / 20
    assert np.array_equal(net.params["theta0"], before.theta0.detach())
    assert not torch.equal(module.theta0, before.theta0)

    before.load_state_dict(module.state_dict())
    torch.save(module, file := io.BytesIO())
    for twin in (before, torch.load(io.BytesIO(file.getvalue()), weights_only=False)):
        assert torch.equal(twin(x), module(x))
    assert module.double()(x.double()).dtype == module.W0.dtype == torch.float64
    assert module(x[:, 0]).shape == (30, 1)
    assert module.to("meta")(x.to("meta")).device.type == "meta"


def test_parameters_of_an_activation():
    assert not list(to_torch("sigmoid").parameters())
    assert list(to_torch("b-sigmoid", train="beta").state_dict()) == ["theta", "beta"]
    module = to_torch(activation("prelu", negative_slope=[0.1, 0.2]))
    module(-torch.ones(3, 2)).sum().backward()
    assert module.negative_slope.grad.tolist() == [-3, -3]
    assert to_torch("relu")(torch.tensor([-1, 2])).dtype == torch.float32


def test_a_parameter_that_an_optimiser_drove_out_of_range_acts_as_if_at_its_end():
    module, x = to_torch("b-spline"), torch.tensor([0.0, 0.0005], dtype=torch.float64)
    for given, held in [
        ({"q": 9.0, "theta": -1.0}, {"q": 8, "theta": 0.001}),
        ({"q": 0}, {"q": 1}),
    ]:
        np.testing.assert_allclose(module(x, **given).detach(), activation("b-spline", **held)(x))


def test_the_result_can_be_changed_in_place():
    x = torch.ones(3, requires_grad=True)
    to_torch(Careless())(x).mul_(2).sum().backward()
    assert x.grad.tolist() == [2, 2, 2]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: to_torch(refnet.tabulate("tanh")), "cannot leave NumPy: its value uses"),
        (lambda: to_torch(np.tanh), "expected an activation, its name, a Network or a Model"),
        (lambda: to_torch("tanh", train=["beta"]), "no parameter of tanh; it has none"),
        (lambda: to_torch(refnet.mlp([1, 1], "tanh"), train="beta"), "train= is for an activ"),
        (lambda: to_torch("b-tanh")(torch.ones(1), q=2), "no parameter 'q'; it has theta"),
        (lambda: to_torch("tanh")(torch.tensor(1j)), "takes real numbers"),
        (lambda: to_torch(refnet.mlp([2, 1], "tanh"))(torch.ones(3)), "a row has 2 inputs"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_model_whose_weights_cancel_refuses_a_narrower_type():
    x = np.random.default_rng(0).random((40, 2))
    y, rows = np.sin(x[:, 0] + x[:, 1]), torch.tensor(x, dtype=torch.float32)
    exact = refnet.to_torch(refnet.fit(x, y))
    assert exact(rows).detach().numpy()[:, 0] == pytest.approx(y, abs=1e-5)
    with pytest.raises(ValueError, match="dtype='float32'"):
        exact.float()(rows)
    for settings in {"dtype": "float32"}, {"epochs": 300}:
        module = refnet.to_torch(refnet.fit(x, y, **settings)).float()
        assert module(rows).detach().numpy()[:, 0] == pytest.approx(y, abs=0.05)

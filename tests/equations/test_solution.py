"""A solution as a function, a picture and a file, and the Jacobian that the search relies on."""

import numpy as np
import pytest

import refnet
from refnet.approximation.coordinates import Coordinates
from refnet.cli import main
from refnet.equations.assessment import assess
from refnet.equations.collocation import Collocation, Estimate, Scaling
from refnet.equations.domain import Domain
from refnet.equations.networks import Builder
from refnet.equations.problem import Problem

X, Y = np.linspace(-0.5, 0.5, 4)[:, None], np.linspace(2.5, 3.5, 3)


@pytest.fixture(scope="module")
def bowl():
    """u = x² + xy + y², on a disc that is off the origin."""
    return refnet.solve(
        lambda u: u.d("x", "x") + u.d("y", "y") - 4,
        {"x": (-1, 1), "y": (2, 4)},
        [("boundary", lambda u, x, y: u - (x**2 + x * y + y**2))],
        inside=lambda x, y: x**2 + (y - 3) ** 2 < 1,
        seconds=None,
    )


@pytest.fixture(scope="module")
def undetermined():
    def system(u, v, k):
        return u.d("t") - v, v.d("t") + k * u

    return refnet.solve(
        system, {"t": (0, 1)}, unknowns=["u", "v"], constants={"k": 1}, seconds=None
    )


def test_values_and_derivatives_broadcast(bowl):
    expected = {"": X**2 + X * Y + Y**2, "x": 2 * X + Y, "yx": 1 + 0 * X * Y, "yy": 2 + 0 * X * Y}
    for wrt, values in expected.items():
        np.testing.assert_allclose(bowl.d(*wrt)(y=Y, x=X), values, atol=1e-5, strict=True)
    assert bowl(x=0, y=3) == pytest.approx(9) == bowl.network([[0, 3]]).item()
    assert bowl(x=[], y=3).shape == (0,)
    with pytest.raises(ValueError, match="by name"):
        bowl(0, 3)


def test_a_map_is_blank_outside_the_shape(bowl):
    values = bowl.plot().collections[0].get_array()
    assert np.ma.getmaskarray(values).mean() == pytest.approx(1 - np.pi / 4, abs=0.01)


def test_a_slice_is_a_curve(bowl):
    x, u = bowl.plot(y=3).lines[0].get_data()
    np.testing.assert_allclose(u[20:-20], (x**2 + 3 * x + 9)[20:-20], atol=1e-5)


def test_a_plot_says_when_it_has_not_converged(undetermined):
    ax = undetermined.plot()
    assert (len(ax.lines), ax.get_title()) == (2, "not converged")


@pytest.mark.parametrize("name", ["bowl", "undetermined"])
def test_it_saves_and_loads(name, request, tmp_path):
    solution = request.getfixturevalue(name)
    refnet.save(solution, tmp_path / "u.npz")
    loaded = refnet.load(tmp_path / "u.npz")
    np.testing.assert_equal(vars(loaded) | {"network": 0}, vars(solution) | {"network": 0})
    points = {name: np.linspace(*ends, 5) for name, ends in solution.domain.items()}
    np.testing.assert_array_equal(loaded(**points), solution(**points))


def test_predict_says_that_it_is_no_model(bowl, tmp_path, capsys):
    refnet.save(bowl, tmp_path / "u.npz")
    (tmp_path / "rows.csv").write_text("x,y\n0,3\n")
    assert main(["predict", str(tmp_path / "u.npz"), str(tmp_path / "rows.csv")])
    assert "solution of an equation" in capsys.readouterr().err


def test_it_crosses_to_pytorch(bowl):
    torch = pytest.importorskip("torch")
    point = torch.tensor([[0.25, 3.0]], dtype=torch.float64, requires_grad=True)
    refnet.to_torch(bowl)(point).sum().backward()
    np.testing.assert_allclose(point.grad, [[3.5, 6.25]], atol=1e-5)


def test_it_crosses_to_jax(bowl):
    jax = pytest.importorskip("jax")
    with jax.enable_x64():
        assert refnet.to_jax(bowl)(np.array([[0.0, 3.0]])).item() == pytest.approx(9)


def test_the_jacobian_is_that_of_the_residuals():
    domain, rng = Domain({"x": (0, 2), "t": (1, 5)}, None, ["x"]), np.random.default_rng(0)
    problem = Problem(
        lambda u, v, k, x: (u.d("t") * v - k * u.d("x", "x"), np.sin(v.d("x", "t")) + x * u),
        domain,
        [({"t": 1}, lambda u, k: u - k**2), ({"x": [0, 1], "t": 2}, lambda v: v[0] * v[1])],
        ["u", "v"],
        {"k": 0.7},
    )
    builder = Builder(refnet.activation("b-tanh"), domain, 2, rng)
    net = builder.deep([3, 3])
    net.params["W3"][:] = rng.normal(size=(3, 2))
    unknowns = Scaling(np.array([1.0, -2.0]), np.array([0.5, 3.0]))
    estimate = Estimate(net, builder.variables, unknowns, problem.guesses, np.array([2.0]))
    batches = [sample.batch() for sample in assess(problem, estimate, 20, rng).samples]
    fit = Collocation(estimate, batches, Coordinates(net))
    rows = fit.jacobian().rows
    for column, step in zip(rows.T, 1e-6 * np.eye(rows.shape[1]), strict=True):
        difference = (fit.moved(step).residuals - fit.moved(-step).residuals) / 2e-6
        np.testing.assert_allclose(column, difference, atol=1e-6 * np.abs(rows).max())

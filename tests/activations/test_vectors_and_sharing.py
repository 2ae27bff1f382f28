"""A parameter may be a vector, and may be shared by a layer, wherever a parameter may be."""

import numpy as np
import pytest

import refnet

X = np.random.default_rng(0).normal(size=(12, 2))
Y = np.sin(X[:, :1]) * X[:, 1:]


class Rational(refnet.Activation):
    """A cubic over 1 + (bx)², with one set of coefficients for the layer."""

    a = refnet.Parameter([0.1, 0.9, 0.4, 0.05], trained=True, shared=True)
    b = refnet.Parameter(0.6, positive=True, trained=True, shared=True)

    def value(self, x):
        return np.polyval(self.a[::-1], x) / self.below(x)

    def slope(self, x):
        rising = sum(k * self.a[k] * x ** (k - 1) for k in range(1, len(self.a)))
        return (rising - self.value(x) * 2 * self.b**2 * x) / self.below(x)

    def d_a(self, x):
        return np.stack([x**k for k in range(len(self.a))]) / self.below(x)

    def d_b(self, x):
        return -self.value(x) * 2 * self.b * x * x / self.below(x)

    def below(self, x):
        return 1 + (self.b * x) ** 2


class Bumpy(refnet.Hinge):
    """Softplus and two bumps, whose heights each unit has to itself."""

    heights = refnet.Parameter([0.3, -0.2], trained=True)
    end_slopes = (0.0, 1.0)

    def value(self, x):
        left, right = self.heights
        return np.logaddexp(0, x) + left * np.exp(-((x + 1) ** 2)) + right * np.exp(-((x - 1) ** 2))

    def slope(self, x):
        terms = zip(self.heights, (1, -1), self.d_heights(x), strict=True)
        return 0.5 + 0.5 * np.tanh(x / 2) - 2 * sum(h * (x + s) * bump for h, s, bump in terms)

    def d_heights(self, x):
        return [np.exp(-((x + 1) ** 2)), np.exp(-((x - 1) ** 2))]


class SharedLeak(type(refnet.activation("prelu"))):
    negative_slope = refnet.Parameter(0.25, trained=True, shared=True)


EVERY = [Rational(), Bumpy(), refnet.bell(Bumpy()), SharedLeak()]
every = pytest.mark.parametrize("f", EVERY, ids=lambda f: f.name)


def network(f, sizes=(2, 4, 3, 1), **options):
    """With parameters that differ from entry to entry."""
    net, rng = refnet.mlp(sizes, f, seed=0, **options), np.random.default_rng(1)
    for value in net.params.values():
        value *= rng.uniform(0.8, 1.2, value.shape)
    return net


def test_a_vector_has_a_derivative_in_each_entry():
    f, x = Rational(a=[0, 0, 0, 1]).with_params(b=1), np.array([1.0, 2.0])
    np.testing.assert_allclose(f(x), [1 / 2, 8 / 5])
    np.testing.assert_allclose(f.grad(x, "a"), np.array([x**k for k in range(4)]) / [2, 5])
    np.testing.assert_allclose(f.grad(x, "a[2]"), [1 / 2, 4 / 5])
    np.testing.assert_allclose(f.derivative(x, "x", "a")[0], [-1 / 2, -4 / 25])
    assert f.with_params(**{"a[0]": 3}).params["a"].tolist() == [3, 0, 0, 1]


def test_the_shapes_in_a_network():
    shapes = {key: value.shape for key, value in network(Rational()).params.items()}
    assert (shapes["a0"], shapes["a1"], shapes["b_0"]) == ((4, 1), (4, 1), (1,))
    assert network(Bumpy()).params["heights1"].shape == (2, 3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Rational(a=[1, 2]), "a must have 4 entries"),
        (lambda: Rational(a=1.0), "a must have 4 entries"),
        (lambda: Rational().grad(1.0, "a[4]"), r"no derivative in 'a\[4\]'"),
        (lambda: refnet.mlp([1, 2, 1], Rational(b=[1, 2])), "units share one"),
        (lambda: refnet.Parameter([[1.0]]), "a number or a list"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@every
def test_backpropagation_gives_the_gradient(f):
    net = network(f)

    def loss_and_grads(params):
        return refnet.Network(params, net.activations).loss_and_grads(X, Y)

    for key, grad in loss_and_grads(net.params)[1].items():
        step = np.random.default_rng(2).normal(size=grad.shape) * 1e-6
        up, down = (
            loss_and_grads(net.params | {key: net.params[key] + s})[0] for s in (step, -step)
        )
        assert grad.shape == net.params[key].shape
        assert (up - down) / 2 == pytest.approx(np.sum(grad * step), rel=1e-6), key


@every
@pytest.mark.parametrize(("sizes", "batch"), [((2, 70, 3, 1), 5), ((1, 11, 1), None)])
def test_it_trains_compiled_and_in_pieces_as_on_numpy(f, sizes, batch, said):
    net, reference, x = network(f, sizes), network(f, sizes), X[:, : sizes[0]]
    optimizer = refnet.Adam(0.02, parameter_decay=0.1)
    settings = {"optimizer": optimizer, "batch_size": batch, "seed": 0}
    history = refnet.train(net, x, Y, backend="numba", epochs=2, **settings)
    refnet.train(net, x, Y, backend="numba", epochs=2, resume=history)
    refnet.train(reference, x, Y, backend="numpy", epochs=4, **settings)
    for key, value in reference.params.items():
        np.testing.assert_allclose(net.params[key], value, atol=1e-9, err_msg=key)
    np.testing.assert_allclose(refnet.predict(net, x, "numba"), net(x), atol=1e-12)
    assert not [message for message in said() if "compiling" not in message]


@every
def test_it_saves_and_unfolds(f, tmp_path):
    net = network(f)
    refnet.save(net, tmp_path / "net.npz", activation=f)
    np.testing.assert_array_equal(refnet.load(tmp_path / "net.npz", activation=f)(X), net(X))
    np.testing.assert_allclose(refnet.unfold(net)(X), net(X), atol=1e-12)


@every
def test_levenberg_marquardt_moves_it(f):
    net = network(f, (2, 3, 1))
    start, before = net.copy(), net.loss_and_grads(X, Y)[0]
    refnet.levenberg_marquardt(net, X, Y, max_steps=30, ridge=1e-6)
    assert net.loss_and_grads(X, Y)[0] < before / 10
    assert all((net.params[key] != start.params[key]).any() for key in net.trained)


@every
def test_an_average_of_networks_keeps_each_members_values(f):
    from refnet.model.averaging import average

    members = [network(f), refnet.mlp((2, 4, 3, 1), f, seed=1)]
    np.testing.assert_allclose(average(members)(X), (members[0](X) + members[1](X)) / 2, 1e-12)


@every
def test_it_crosses_to_jax(f):
    jax, net = pytest.importorskip("jax"), network(f, (2, 3, 1))
    function = refnet.to_jax(net)
    with jax.enable_x64(True):
        loss = jax.jit(jax.grad(lambda params: ((function(X, **params) - Y) ** 2).mean()))
        grads = loss(function.params)
    for key, grad in net.loss_and_grads(X, Y)[1].items():
        np.testing.assert_allclose(grads[key], grad, atol=1e-13, err_msg=key)


@every
def test_it_crosses_to_pytorch(f):
    torch, net = pytest.importorskip("torch"), network(f)
    module = refnet.to_torch(net)
    (module(torch.tensor(X)) - torch.tensor(Y)).square().mean().backward()
    for key, grad in net.loss_and_grads(X, Y)[1].items():
        np.testing.assert_allclose(getattr(module, key).grad, grad, atol=1e-13, err_msg=key)
    alone = refnet.to_torch(f)
    alone(torch.tensor(X)).sum().backward()
    for name, parameter in alone.named_parameters():
        np.testing.assert_allclose(parameter.grad, f.grad(X, name).sum(axis=(-2, -1)), 1e-5)

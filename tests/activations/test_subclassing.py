"""A user's own activation gets a bell, trains and unfolds."""

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import expit

import refnet
from refnet import Hinge, Parameter, Sigmoidal, activation, bell
from refnet.activations import RESERVED_NAMES, built_in, registered_class, registry
from refnet.activations.gated import GELU
from refnet.activations.rectifiers import LeakyReLU
from refnet.activations.sigmoidals import Tanh


class Softsign(Sigmoidal):
    def value(self, x):
        return x / (1 + np.abs(x))

    def slope(self, x):
        return 1 / (1 + np.abs(x)) ** 2


class Leaky(Hinge):
    alpha = Parameter(0.2)

    def value(self, x):
        return self.alpha * x + (1 - self.alpha) * np.logaddexp(0, x)

    def slope(self, x):
        return self.alpha + (1 - self.alpha) / (1 + np.exp(-x))

    def d_alpha(self, x):
        return -np.logaddexp(0, -x)


class TallTanh(Sigmoidal):
    height = Parameter(3.0, positive=True)

    def value(self, x):
        return self.height * np.tanh(x)

    def slope(self, x):
        return self.height / np.cosh(x) ** 2

    def d_height(self, x):
        return np.tanh(x)


class ShiftedGELU(GELU):
    def value(self, x):
        return super().value(x - 1)

    def slope(self, x):
        return super().slope(x - 1)


OWN = [Softsign(), Leaky(), TallTanh(), ShiftedGELU()]
X = np.linspace(-6, 6, 49)


@pytest.fixture
def scratch_registry(monkeypatch):
    monkeypatch.setattr(registry, "_classes", dict(registry._classes))


@pytest.mark.parametrize("f", OWN, ids=repr)
def test_the_bell_has_mass_one_and_vanishes_far_out(f):
    b = bell(f, theta=0.5)
    assert quad(b, -np.inf, np.inf)[0] == pytest.approx(1, abs=1e-6)
    for formula in (b, b.grad, lambda x: b.grad(x, "theta")):
        assert not formula([-np.inf, -1e308, 1e308, np.inf]).any()


@pytest.mark.parametrize("f", OWN, ids=repr)
def test_the_bell_trains_with_right_gradients_and_unfolds(f):
    net, y = refnet.mlp([1, 8, 1], bell(f), seed=0), np.sin(X)
    report = refnet.gradcheck(
        lambda p: refnet.Network(p, net.activations).loss_and_grads(X + 0.01, y)[0],
        lambda p: refnet.Network(p, net.activations).loss_and_grads(X + 0.01, y)[1],
        net.params,
    )
    assert report.verdict == "accurate"
    history = refnet.train(net, X, y, optimizer=refnet.Adam(0.05), epochs=150)
    assert history.backend == "numba"
    assert history.loss[-1] < history.loss[0] / 4
    np.testing.assert_allclose(refnet.unfold(net)(X), net(X), atol=1e-10)


def test_limits_are_found_even_where_the_formula_gives_nan():
    assert Softsign().limits == (-1, 1)
    assert Leaky().end_slopes == (0.2, 1)
    assert list(Softsign()([-np.inf, np.inf])) == [-1, 1]


@pytest.mark.parametrize(
    ("f", "name", "twin"), [(Leaky(), "alpha", "softplus"), (TallTanh(), "height", "tanh")]
)
def test_a_parameter_that_only_scales_the_difference_drops_out_at_mass_one(f, name, twin):
    per_unit = bell(f).with_params(**{name: [0.3, 0.6]})
    np.testing.assert_allclose(per_unit(X[:, None]).T, [bell(twin)(X)] * 2, atol=1e-14)
    # The terms add up to 4 · 6 in size, and the quotient rule divides twice by an area of 0.4.
    rounding = 4 * 6 * np.finfo(float).eps / 0.4**2
    np.testing.assert_allclose(per_unit.grad(X[:, None], name), 0, atol=rounding)
    printed, value = bell(f, normalization="printed"), f.params[name]
    step = printed.with_params(**{name: value + 0.5})(X) - printed(X)
    np.testing.assert_allclose(printed.grad(X, name), step / 0.5, atol=1e-14)


def test_a_subclass_of_a_built_in_does_not_inherit_its_symmetry():
    np.testing.assert_allclose(bell(ShiftedGELU())(X), bell("gelu")(X - 1), atol=1e-14)


def test_nor_its_limits_nor_that_a_parameter_only_scales():
    class Tall(Tanh):
        height = 3.0
        value, slope = TallTanh.value, TallTanh.slope

    class Rounded(LeakyReLU):
        def value(self, x):
            return np.logaddexp(self.negative_slope * x, x)

        def slope(self, x):
            return 1 + (self.negative_slope - 1) * expit((self.negative_slope - 1) * x)

        def d_negative_slope(self, x):
            return x * expit((self.negative_slope - 1) * x)

    assert Tall().limits == (-3, 3)
    above, at, below = (bell(Rounded(negative_slope=0.2 + h)) for h in (1e-5, 0, -1e-5))
    change = (above(X) - below(X)) / 2e-5
    np.testing.assert_allclose(at.grad(X, "negative_slope"), change, atol=1e-8)


def test_a_parameter_that_moves_a_hinge_sideways_leaves_its_area_alone():
    class Moved(Leaky):
        shift = Parameter(0.0)

        def value(self, x):
            return super().value(x + self.shift)

        def slope(self, x):
            return super().slope(x + self.shift)

        d_shift = slope

    assert Moved().area_slope("shift") == 0


def test_a_limit_of_zero_that_is_approached_slowly():
    slow = type("Slow", (Softsign,), {"value": lambda f, x: x / (1 + x * x)})
    assert not slow()([-np.inf, np.inf]).any()


def test_attributes_that_are_no_parameters_tell_instances_apart():
    one, other = Softsign(), Softsign()
    one.mode, other.mode = "fast", "exact"
    assert one != other


def test_a_new_slope_does_not_inherit_the_old_curvature():
    Tanh = type(refnet.activation("tanh"))

    class Steeper:
        def value(self, x):
            return 3 * np.tanh(2 * x)

        def slope(self, x):
            return 6 / np.cosh(2 * x) ** 2

    class Written(Tanh):
        value, slope = Steeper.value, Steeper.slope

    class MixedIn(Steeper, Tanh):
        pass

    for f in Written(), MixedIn():
        assert f.grad2(0.3) == pytest.approx(-24 * np.tanh(0.6) / np.cosh(0.6) ** 2, rel=1e-14)
        assert refnet.bell(f)(0.3) == pytest.approx((np.tanh(2.6) + np.tanh(1.4)) / 4, rel=1e-14)


def test_a_curvature_that_is_not_written_is_derived():
    x = np.linspace(-4, 4, 16)
    np.testing.assert_allclose(bell(Softsign()).grad2(x), built_in("b-softsign").grad2(x), 1e-12)


def test_what_is_not_written_and_cannot_be_derived_says_what_to_write():
    opaque = type("Opaque", (Softsign,), {"slope": lambda f, x: np.interp(x, [0, 1], [1, 0])})
    with pytest.raises(NotImplementedError, match=r"np.interp.*Opaque a method curvature\(self, x"):
        bell(opaque()).grad2(1.0)


def test_a_function_of_the_wrong_kind_gets_no_bell():
    class Unbounded(Sigmoidal):
        value, slope = Leaky.value, Leaky.slope
        alpha = 0.5

    with pytest.raises(ValueError, match="its limits must be finite and different"):
        bell(Unbounded())
    with pytest.raises(ValueError, match="its end_slopes must be finite and different"):
        bell(Leaky()).with_params(alpha=1)


def test_register(scratch_registry):
    assert refnet.register(Leaky) is refnet.register(Leaky) is Leaky
    assert {"leaky", "b-leaky"} < set(refnet.activation_names())
    assert activation("b-leaky", alpha=0.5, theta=2) == bell(Leaky(alpha=0.5), 2)


def test_a_users_class_shadows_a_name_that_is_not_reserved(scratch_registry):
    ours = activation("softsign")
    assert registered_class("softsign") is registered_class("b-spline") is None
    refnet.register(Softsign)
    assert registered_class("softsign") is registered_class("b-softsign") is Softsign
    assert (activation("softsign"), activation("b-softsign")) == (Softsign(), bell(Softsign()))
    assert (built_in("softsign"), built_in("b-softsign", theta=2)) == (ours, bell(ours, 2))
    assert type(ours.underlying).__module__.startswith("refnet.")
    assert type(activation("softsign")).__module__ == __name__
    assert refnet.activation_names().count("softsign") == 1


def test_a_shadow_without_a_bell_hides_the_bell_too(scratch_registry):
    formulas = {"value": Softsign.value, "slope": Softsign.slope}
    refnet.register(type("Hardtanh", (refnet.Activation,), formulas))
    assert "b-hardtanh" not in refnet.activation_names()
    assert built_in("b-hardtanh")(0) == 0.5


def test_the_reserved_names_never_grow():
    assert len(RESERVED_NAMES) == 28


@pytest.mark.parametrize(
    ("cls", "message"),
    [
        (type("ReLU", (Leaky,), {}), "'relu' is built in"),
        (type("Mine", (Leaky,), {"name": "b-mine"}), "kept for bells"),
        (type("Half", (Hinge,), {"value": Leaky.value}), "Half must define slope"),
        (Leaky(), "takes a subclass of Activation"),
    ],
)
def test_register_refuses(scratch_registry, cls, message):
    with pytest.raises(ValueError, match=message):
        refnet.register(cls)

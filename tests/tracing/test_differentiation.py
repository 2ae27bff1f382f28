"""The derivatives that no class writes, against differences of those that it does."""

import numpy as np
import pytest

import refnet
from refnet.activations.primitives import PRIMITIVES
from refnet.tracing.checking import evaluate
from refnet.tracing.differentiation import differentiate
from refnet.tracing.operations import DERIVATIVES
from refnet.tracing.rewriting import without_primitives
from refnet.tracing.tracer import apply, record, symbol

X = np.array([-30, -3.3, -1.2, -0.4, 0.3, 0.9, 2.2, 4.1, 25])  # clear of the kinks


@pytest.mark.parametrize("name", refnet.activation_names())
def test_third_and_mixed_derivatives(name):
    f, h = refnet.activation(name), 1e-5
    f = f.with_params(**{key: 1.1 * value + 0.02 for key, value in f.params.items()})
    wanted = {("x", "x", "x"): f.grad2(X + h) - f.grad2(X - h)}
    for key in f.params:
        wanted[key, "x"] = f.grad(X + h, key) - f.grad(X - h, key)
    for (wrt, difference), got in zip(wanted.items(), f.derivatives(X, [*wanted]), strict=True):
        np.testing.assert_allclose(got, difference / (2 * h), 1e-6, 1e-7, err_msg=str(wrt))


@pytest.mark.parametrize("name", sorted(DERIVATIVES.keys() & PRIMITIVES.keys()))
def test_a_primitives_rule_is_the_derivative_of_its_body(name):
    x = symbol("x")
    arguments = (np.cos(x) + 2, -abs(x) - 1)[: PRIMITIVES[name].__code__.co_argcount]
    program = record([apply(name, *arguments)])
    by_rule, by_body = (
        evaluate(differentiate(p, "x"), {"x": X})[0] for p in (program, without_primitives(program))
    )
    np.testing.assert_allclose(by_rule, by_body, rtol=1e-12)


def test_a_derived_derivative_keeps_its_digits_in_the_tail_and_has_its_limit():
    third = refnet.activation("tanh").derivative([30, np.inf, np.nan], "x", "x", "x")
    np.testing.assert_allclose(third, [16 * np.exp(-60), 0, np.nan], rtol=1e-14)


def test_a_hessian_needs_no_written_curvature():
    class Ripple(refnet.Activation):
        def value(self, x):
            return x + np.sin(x) ** 2

        def slope(self, x):
            return 1 + np.sin(2 * x)

    x = np.random.default_rng(0).normal(size=(5, 2))
    own, built_in = (refnet.mlp([2, 4, 1], f, seed=0, init="lecun") for f in (Ripple(), "snake"))
    np.testing.assert_allclose(own.hessian(x), built_in.hessian(x), atol=1e-14)

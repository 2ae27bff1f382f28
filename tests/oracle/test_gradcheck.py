import json

import numpy as np
import pytest

import refnet
from validation.oracle.objectives import (
    DISGUISES,
    ROUGH,
    SMOOTH,
    Problem,
    formula_problem,
    network_problem,
    with_error,
)

X = np.random.default_rng(0).normal(size=6)
SINE = Problem(*SMOOTH["sine"], X)


@pytest.mark.parametrize("height", [1e-200, 1e-12, 1, 1e12, 1e200])
@pytest.mark.parametrize("width", [1e-9, 1, 1e9])
def test_the_scale_does_not_matter(height, width):
    problem = Problem(
        lambda x: height * np.sin(x / width).sum(),
        lambda x: height / width * np.cos(x / width),
        X * width,
    )
    refnet.gradcheck(*problem).assert_accurate()
    report = refnet.gradcheck(*with_error(problem, 4, 1e-5 * height / width))
    assert (report.verdict, report.worst.index) == ("wrong", (4,))


@pytest.mark.parametrize("name", ["squares", "tanh", "cross-entropy"])
@pytest.mark.parametrize("size", [6, 30000])
def test_one_entry_off_by_1e_5_is_named(name, size):
    x = np.random.default_rng(1).normal(size=size)
    x[:2] = 0, 1e-12
    problem = Problem(*SMOOTH[name], x)
    refnet.gradcheck(*problem).assert_accurate()
    for index in (0, 1, size - 2):
        report = refnet.gradcheck(*with_error(problem, index, 1e-5))
        assert (report.verdict, report.worst.name) == ("wrong", f"x[{index}]")
        assert report.worst.got - report.worst.expected == pytest.approx(1e-5, rel=1e-2)


def test_a_small_fault_among_many_large_slopes():
    problem = Problem(*SMOOTH["rosenbrock"], np.random.default_rng(0).normal(size=400))
    for index in range(5):
        report = refnet.gradcheck(*with_error(problem, index, 1e-5))
        assert (report.verdict, report.worst.index) == ("wrong", (index,))


def test_a_large_input_takes_far_fewer_calls_than_it_has_entries():
    calls = []
    x = np.random.default_rng(0).normal(size=20000)
    assert refnet.gradcheck(lambda x: calls.append(1) or np.sin(x).sum(), np.cos, x)
    assert len(calls) < 1000


def test_two_swapped_entries_do_not_cancel():
    x = np.linspace(1, 1.5, 1000)
    order = np.r_[1, 0, 2:1000]
    report = refnet.gradcheck(SINE.f, lambda x: np.cos(x)[order], x)
    assert report.verdict == "wrong"
    assert report.worst.index in [(0,), (1,)]


@pytest.mark.parametrize(("name", "sizes"), [("b-gelu", (2, 3, 2)), ("relu", (40, 20, 3))])
def test_networks(name, sizes):
    problem = network_problem(np.random.default_rng(0), name, sizes=sizes)
    problem.x["b0"] += 0.1  # or a row of zeros would sit on ReLU's kink
    refnet.gradcheck(*problem).assert_accurate()
    report = refnet.gradcheck(*with_error(problem, (1, 2), 1e-5, "W0"))
    assert (report.verdict, report.worst.name) == ("wrong", "W0[1, 2]")
    assert json.loads(report.to_json())["worst"]["index"] == [1, 2]


@pytest.mark.parametrize("disguise", DISGUISES.values())
def test_right_gradients_are_not_accused(disguise):
    rng = np.random.default_rng(0)
    for i in range(25):
        problem = formula_problem(rng, SMOOTH | ROUGH, disguise)
        refnet.gradcheck(*problem, max_entries=256 if i % 3 else 0).assert_not_wrong()


def narrowed(function, dtype):
    return lambda x: np.asarray(function(x.astype(dtype)), dtype=float)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("narrow", ["f", "grad", "both"])
@pytest.mark.parametrize("name", ["tanh", "squares", "cross-entropy"])
def test_mixed_types_are_not_accused_but_hide_no_plain_fault(name, narrow, dtype):
    f, grad = SMOOTH[name]
    f = f if narrow == "grad" else narrowed(f, dtype)
    grad = grad if narrow == "f" else narrowed(grad, dtype)
    problem = Problem(lambda x: f(x) + x @ x / 10, lambda x: grad(x) + x / 5, X)
    report = refnet.gradcheck(*problem)
    assert report.verdict == "inconclusive"
    faulty = refnet.gradcheck(*with_error(problem, 2, 0.5))
    assert faulty.verdict == "wrong" if dtype == np.float32 else not faulty


def test_a_constant_gradient_rounded_to_float32_is_not_accused():
    refnet.gradcheck(
        lambda x: X @ x, narrowed(lambda x: np.float32(X), float), X
    ).assert_not_wrong()


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("small", [1e-3, 1e-5, 1e-7, 1e-9, 1e-11, 1e-14, 1e-20])
@pytest.mark.parametrize("factor", [-1, 0, 2])
def test_a_small_array_that_is_wrong_is_never_confirmed(factor, small, dtype):
    report = refnet.gradcheck(
        lambda p: np.sin(p["large"]).sum() + small * np.sin(p["small"]).sum(),
        lambda p: {"large": np.cos(p["large"]), "small": factor * small * np.cos(p["small"])},
        {"large": X.astype(dtype), "small": X[:3].astype(dtype)},
        resolution=1e-6 if dtype == np.float64 else 1e-2,
    )
    if factor == 0 and small < np.finfo(dtype).eps:  # f ignores it too, as it is computed
        return report.assert_not_wrong()
    assert report.verdict != "accurate"
    assert report.worst.key == "small"
    assert report.verdict == "wrong" or small < 1e-9 or dtype == np.float32


def test_steps_longer_than_a_period_accuse_nobody():
    f, grad = SMOOTH["fast sine"]
    for x in np.random.default_rng(0).uniform(1e3, 1e7, (20, 1)):
        refnet.gradcheck(lambda x: 6e13 + f(x), grad, x).assert_not_wrong()
        refnet.gradcheck(*ROUGH["sawtooth"], np.float32(x / 10)).assert_not_wrong()


@pytest.mark.parametrize("slope", [0, 0.5, 1])
def test_relu_at_its_kink_is_inconclusive(slope):
    report = refnet.gradcheck(lambda x: np.maximum(x, 0), lambda x: np.heaviside(x, slope), 0)
    assert report.verdict == "inconclusive"
    assert "kink" in report.reason


def test_a_kink_does_not_hide_a_fault_elsewhere():
    problem = Problem(*ROUGH["relu"], np.array([0.0, -1.0, 2.0]))
    for index in (1, 2):
        assert refnet.gradcheck(*with_error(problem, index, 1e-5)).worst.index == (index,)


def test_a_fault_at_one_point_alone_is_wrong():
    report = refnet.gradcheck(
        lambda x: np.logaddexp(0, x), lambda x: (x != 0) / (1 + np.exp(-x)), 0.0
    )
    assert report.verdict == "wrong"
    assert report.worst.expected == pytest.approx(0.5)


def test_float32_is_inconclusive_until_the_fault_is_plain():
    half = Problem(lambda x: (x + 1) / 2, lambda x: np.full_like(x, 0.5), np.float32(1))
    report = refnet.gradcheck(*half)
    assert report.verdict == "inconclusive"
    assert "rounding" in report.reason
    assert refnet.gradcheck(*half, resolution=1e-2).verdict == "accurate"
    assert refnet.gradcheck(*with_error(half, (), 0.01)).verdict == "wrong"


def test_a_minimum_is_accurate_though_the_gradient_is_only_rounding():
    a, b = np.random.default_rng(0).normal(size=(20, 3)), np.arange(20.0)
    best = np.linalg.lstsq(a, b)[0]
    assert refnet.gradcheck(lambda w: ((a @ w - b) ** 2).sum(), lambda w: 2 * (a @ w - b) @ a, best)


def test_a_small_width_stays_positive():
    seen = []
    assert refnet.gradcheck(
        lambda t: seen.append(t.min()) or np.log(t).sum(), lambda t: 1 / t, [0.1, 1e-3, 5]
    )
    assert min(seen) > 0


def test_the_edge_of_the_domain():
    def power(q):
        return refnet.activation("repu", q=float(q))

    problem = Problem(lambda q: power(q)(2.0), lambda q: power(q).grad(2.0, "q"), 1.001)
    assert refnet.gradcheck(*problem).verdict == "accurate"
    report = refnet.gradcheck(*problem._replace(x=1.0))
    assert report.verdict == "inconclusive"
    assert "raised ValueError" in report.reason


def test_a_model_that_f_writes_to_is_left_as_it_was():
    params = {"w": X.copy(), "frozen": np.ones(2)}

    def f(new):
        params["w"][...] = new["w"]
        return np.sin(params["w"]).sum()

    report = refnet.gradcheck(f, lambda p: {"w": np.cos(p["w"])}, params)
    assert report.verdict == "accurate"
    assert "frozen" in report.notes[0]
    np.testing.assert_array_equal(params["w"], X)


@pytest.mark.parametrize(
    ("f", "grad", "x", "message"),
    [
        (lambda x: 1 / 0, np.cos, X, "f raised ZeroDivisionError"),
        (np.sin, np.cos, X, "f returned shape (6,), not ()"),
        (lambda x: np.sin(x, out=x).sum(), np.cos, X, "f changed its input in place"),
        (SINE.f, lambda x: np.cos(x, out=x), X, "grad changed its input in place"),
        (SINE.f, lambda x: np.cos(x)[:, None], X, "grad returned shape (6, 1)"),
        (SINE.f, lambda x: x * np.nan, X, "grad is nan for x[0]"),
        (lambda x: 3.0, np.cos, X, "check that it uses its argument"),
        (lambda p: p["w"].sum(), lambda p: {}, {"w": X}, "nothing to check"),
        (lambda p: p["w"].sum(), lambda p: {"v": X}, {"w": X}, "the key 'v'"),
        (lambda p: p["w"].sum(), lambda p: X, {"w": X}, "x is a dict"),
    ],
)
def test_misbehaviour_is_wrong(f, grad, x, message):
    report = refnet.gradcheck(f, grad, x)
    assert report.verdict == "wrong"
    assert message in str(report)


@pytest.mark.parametrize(
    ("x", "message"), [([], "nothing"), ({}, "nothing"), ([np.nan], "finite"), ([1j], "real")]
)
def test_a_bad_point_is_refused(x, message):
    with pytest.raises(ValueError, match=message):
        refnet.gradcheck(SINE.f, SINE.grad, x)


@pytest.mark.parametrize("scale", [0.05, 1])
def test_a_small_narrow_term_beside_a_curved_one_is_not_accused(scale):
    def f(x):
        return float(np.log(x.astype(np.float16) + 3).mean()) / 100 + np.sum(x**3)

    refnet.gradcheck(f, lambda x: 1 / (x + 3) / 600 + 3 * x**2, scale * X).assert_not_wrong()

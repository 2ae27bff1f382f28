"""`refnet.signal`, and the causes that it names."""

import numpy as np
import pytest

import refnet
from refnet.cli import main

X = np.random.default_rng(0).normal(size=(400, 48))


def deep(f, init, depth=12):
    return refnet.mlp([48] * (depth + 2), f, init=init, seed=1)


def test_the_measurements_of_a_network_made_by_hand():
    params = {"W0": np.array([[2.0, 1, 0]]), "b0": np.array([0, 10.0, -1]), "W1": np.ones((3, 1))}
    net = refnet.Network(params, [refnet.activation("relu"), refnet.activation("linear")])
    spread, saturated, dead, gradient = refnet.signal(net, [-1, 1]).measured
    assert spread == pytest.approx([np.sqrt(5 / 3), 2])
    assert (saturated, dead) == (pytest.approx([0.5, 0]), pytest.approx([1 / 3, 0]))
    assert gradient == pytest.approx([np.sqrt(1.5), 1])


@pytest.mark.parametrize(
    ("name", "init"),
    [("b-tanh", "lecun"), ("b-tanh", "shaped"), ("relu", "he"), ("b-relu", "he"), ("tanh", "he")],
)
def test_the_prediction_holds(name, init):
    report = refnet.signal(deep(name, init), X)
    measured, predicted = report.measured, report.predicted
    np.testing.assert_allclose(np.log(predicted.spread / measured.spread), 0, atol=0.4)
    np.testing.assert_allclose(np.log(predicted.gradient / measured.gradient), 0, atol=0.4)
    np.testing.assert_allclose(predicted.saturated, measured.saturated, atol=0.05)
    np.testing.assert_allclose(predicted.dead, measured.dead, atol=0.15)


def killed():
    net = deep("relu", "he", 3)
    net.params["b1"] -= 50
    return net


@pytest.mark.parametrize(
    ("net", "scale", "words"),
    [
        (lambda: deep("sigmoid", "lecun"), 1, "gradient vanish"),
        (lambda: deep("tanhshrink", "lecun"), 1, "gradient vanish"),
        (lambda: deep("exponential", "lecun"), 1, "signal explodes"),
        (lambda: deep(refnet.activation("b-gelu", theta=0.2), "lecun"), 1, "gradient explodes"),
        (lambda: deep("tanh", "lecun", 1), 1000, "layer 0 (W0, b0) are saturated"),
        (killed, 1, "layer 1 (W1, b1) are dead"),
    ],
)
def test_each_cause_is_named(net, scale, words):
    report = refnet.signal(net(), scale * X)
    assert words in report.problem
    assert words in str(report)


@pytest.mark.parametrize("name", ["exponential", "relu", "b-sigmoid", "hardshrink"])
def test_a_shaped_start_has_no_problem(name):
    report = refnet.signal(deep(name, "shaped", 50), X[:50])
    assert report.problem is None
    assert not report.measured.dead.any()


def test_one_row_is_no_signal():
    with pytest.raises(ValueError, match="two different rows"):
        refnet.signal(deep("relu", "he", 1), X[[0, 0]])


def test_the_plot_holds_the_numbers():
    report = refnet.signal(deep("gelu", "he", 3), X)
    dots, line = report.plot().axes[3].lines
    assert np.array_equal(dots.get_ydata(), report.measured.gradient)
    assert np.array_equal(line.get_ydata(), report.predicted.gradient)


def test_the_command(tmp_path, capsys):
    assert main(["plot", "sigmoid", "--depth", "8", "--out", str(tmp_path / "deep.png")]) == 0
    said = capsys.readouterr().out
    assert "from lecun: the signal and the gradient vanish" in said
    assert "from shaped: the signal and the gradient pass" in said
    assert (tmp_path / "deep.png").read_bytes().startswith(b"\x89PNG")


@pytest.fixture
def said(monkeypatch):
    messages = []
    monkeypatch.setattr("refnet.training.notice", messages.append)
    monkeypatch.setattr("refnet.model.fitting.notice", messages.append)
    return messages


def test_a_stalled_run_names_its_cause(said):
    options = {"epochs": 60, "optimizer": refnet.Adam(0.001), "schedule": "cosine"}
    x, y = X[:40], X[:40, 0]
    refnet.train(deep("tanh", "shaped", 8), x, x, backend="numpy", **options)
    refnet.train(refnet.mlp([48, 4, 1], "tanh", seed=0), 0 * x, y, backend="numpy", **options)
    assert said == []
    refnet.train(deep("sigmoid", "lecun", 8), x, x, backend="numpy", **options)
    assert "From the start, the signal and the gradient vanish" in said[0]


@pytest.mark.parametrize(
    ("f", "init", "words"),
    [
        ("b-tanh", "lecun", "gradient vanish"),
        ("relu", lambda inputs, units, rng: rng.normal(size=(inputs, units)), "signal explodes"),
    ],
)
def test_so_does_one_whose_loss_still_falls_towards_a_constant(said, f, init, words):
    x, net = X[:40], deep(f, init, 8)
    losses = refnet.train(net, x, x + 5, epochs=10, backend="numpy").loss
    assert losses[-1] < 0.98 * losses[6]
    assert words in said[0]


def test_fit_speaks_only_of_the_setting_that_it_keeps(said):
    x, y = np.abs(X[:, :4]), np.abs(X[:, 0] * X[:, 1])
    options = {"activation": "relu", "hidden": 3, "epochs": 30, "backend": "numpy"}
    refnet.fit(x, y, learning_rates=3, **options)
    assert "Its steps have left a layer's units dead" in said.pop()
    refnet.fit(x, y, learning_rates=[3, 0.02], **options)
    assert said == []


def test_so_does_one_that_killed_its_units(said):
    x, net = np.abs(X[:40]), refnet.mlp([48, 3, 1], "relu", seed=0)
    net.params["W1"][:] = 1
    options = {"optimizer": refnet.Adam(1.0), "schedule": "cosine", "backend": "numpy"}
    refnet.train(net, x, x[:, 0] - 10, **options)
    assert "Its steps have left a layer's units dead" in said[0]


def test_so_does_one_that_diverged():
    with pytest.raises(refnet.DivergenceError, match="the signal explodes"):
        refnet.train(deep("exponential", "lecun"), X, X, backend="numpy")

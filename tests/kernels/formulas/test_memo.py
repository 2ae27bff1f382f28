"""A remembered trace is used only while it is still the function."""

import numpy as np
import pytest

import refnet
from refnet.activations import gated
from refnet.kernels.formulas import layers
from refnet.nn.losses import SquaredError
from tests.kernels.trainers.test_trainers import assert_agrees, problem


def test_training_a_bell_does_not_trace_it_again(monkeypatch):
    net, x, y = problem((2, 3, 1), "b-tanh")
    refnet.train(net, x, y, epochs=2, backend="numba")
    monkeypatch.delattr(layers, "trace_activation")
    refnet.train(net, x, y, epochs=2, backend="numba")


@pytest.mark.parametrize(
    ("holder", "name", "patch"),
    [
        (gated.GELU, "slope", lambda self, x: np.tanh(x)),
        (gated, "normal_density", lambda x: np.exp(-x * x)),
        (SquaredError, "slope", lambda self, outputs, targets: outputs - targets),
    ],
)
def test_a_patch_to_the_package_is_compiled(holder, name, patch, monkeypatch):
    assert_agrees(*problem((2, 3, 1), "gelu"))
    monkeypatch.setattr(holder, name, patch)
    assert_agrees(*problem((2, 3, 1), "gelu"))

"""The `transfer` part: its numbers at full size, and its report at a small one."""

import re
from dataclasses import asdict

import numpy as np
import pytest

from refnet.reporting import Claim, Figure
from refnet.reproduce.barycentric import transfer
from refnet.reproduce.barycentric.transfer_lookup import TEXTBOOK
from refnet.reproduce.barycentric.transfer_network import EPOCHS, paper_network, train_online
from refnet.reproduce.barycentric.transfer_runs import FUNCTIONS, SIGMOID, Task, train_on_glass
from refnet.reproduce.part import Settings
from refnet.study.executors import run_tasks

# The mean training accuracy of ten seeds in an independent implementation.
INDEPENDENT = {"sigmoid": 0.92, "semilinear": 0.90, "semiquadratic": 0.93, "log-exp": 0.91}
each_function = pytest.mark.parametrize("variant", FUNCTIONS, ids=lambda variant: variant.label)


@each_function
def test_accuracy_on_glass(variant):
    runs = run_tasks(train_on_glass, [Task(variant, k, EPOCHS, Settings()) for k in range(10)])
    accuracy = np.mean([run.training.accuracy for run in runs])
    assert accuracy == pytest.approx(INDEPENDENT[variant.label], abs=0.03)


@each_function
def test_the_kernel_agrees_with_the_numpy_loop(variant):
    plain, compiled = (
        train_on_glass(Task(variant, 0, 2, Settings(backend=name))) for name in ("numpy", "numba")
    )
    np.testing.assert_allclose(compiled.outputs[2], plain.outputs[2], atol=1e-11)


@each_function
def test_the_timed_textbook_formula_is_the_same_function(variant):
    x = np.linspace(-10, 10, 201)
    np.testing.assert_allclose(TEXTBOOK[variant.label](x), variant.transfer(x), atol=1e-14)


def test_the_rate_is_for_half_the_squared_error():
    net = paper_network([2, 3, 6], SIGMOID.transfer, SIGMOID.transfer, np.random.default_rng(0))
    x, y = np.ones((1, 2)), np.full((1, 6), 0.2)
    (output,), before = net(x), net.params["b1"].copy()
    train_online(net, x, y, 0.1, epochs=1, backend="numpy")
    step = 0.1 * (output - 0.2) * output * (1 - output)
    np.testing.assert_allclose(net.params["b1"], before - step)


def test_a_short_run_shows_the_start_of_the_longer_run_with_its_seed():
    short = train_on_glass(Task(SIGMOID, 3, 5, Settings(), every_epoch=True))
    assert list(short.outputs) == [0, 1, 2, 3, 4, 5]
    np.testing.assert_array_equal(
        short.loss, train_on_glass(Task(SIGMOID, 3, 9, Settings())).loss[:5]
    )


def test_held_out_rows_are_not_trained_on_and_cover_every_class():
    run = train_on_glass(Task(SIGMOID, 0, 1, Settings(), hold_out=True))
    assert len(run.x) == 160
    np.testing.assert_allclose(run.x.mean(axis=0), 0, atol=1e-10)
    assert np.isfinite(run.held_out.accuracy_by_class).sum() == 6


def test_the_report_has_all_ten_figures_and_tests_claims_on_its_own_run(monkeypatch):
    monkeypatch.setattr(transfer, "EPOCHS", 2)
    monkeypatch.setattr(transfer, "SEEDS", 2)
    report = transfer.run(Settings(seed=1), None)
    captions = " ".join(block.caption for block in report.blocks if isinstance(block, Figure))
    assert re.findall(r"Figure (\d+)\.", captions) == [str(number) for number in range(1, 11)]
    claims = [block for block in report.blocks if isinstance(block, Claim)]
    assert "separate the classes well" in claims[1].statement
    assert claims[1].verdict == "did not hold"  # not after two epochs
    assert report.results["two_unit_accuracy"] == {"stripe": 1, "XOR": 1}
    again = train_on_glass(Task(SIGMOID, 0, 2, Settings(seed=1)))
    np.testing.assert_equal(asdict(report.results["models"][0]["training"]), asdict(again.training))

import numpy as np
import pytest

from refnet import activation
from refnet.activations import PAPER_BELLS
from refnet.data.targets import FAMILIES
from refnet.reporting import Claim, Figure
from refnet.reproduce.nai import regression, widths
from refnet.reproduce.part import Settings
from refnet.reproduce.protocols import PROTOCOLS


def test_a_ranking_counts_the_pairs_that_keep_their_order():
    noise = np.random.default_rng(0).normal(0, 0.01, (2, 3, 20))
    ranking = widths.Ranking("", "", noise[0] + [[0], [1], [2]], noise[1] + [[0], [1], [0.5]])
    assert ranking.pairs() == (3, 2)
    np.testing.assert_allclose(ranking.spreads(), np.array([1, 0.5]) * (2 / 3) ** 0.5, rtol=0.02)


def test_bells_of_one_width_have_one_peak_and_diverged_targets_are_counted(monkeypatch):
    def peaks(problems, protocol, bells, *_):
        """In place of each model's error, the peak of the bell that it would start with."""
        x = np.linspace(-2, 2, 4001) * protocol.theta
        tops = np.array([activation(bell, theta=protocol.theta)(x).max() for bell in bells])
        errors = np.ones((3, 1, len(problems), 1)) * tops[:, None, None]
        errors[1, 0, 0] = np.nan
        return errors

    monkeypatch.setattr(widths, "score_models", peaks)
    monkeypatch.setattr(widths, "THETAS", widths.THETAS[-2:])
    report = widths.run(Settings(protocols=("stated",), targets=2), None)
    fixed, trained, _ = report.results["log_mse"]
    assert fixed.same_width.shape == (len(PAPER_BELLS), 3) and trained.same_theta.shape[1] == 2
    assert fixed.same_width == pytest.approx(fixed.same_theta.mean(), rel=1e-4)
    assert [b.verdict for b in report.blocks if isinstance(b, Claim)] == ["held", "held"]
    assert sum(isinstance(block, Figure) for block in report.blocks) == 2
    assert any("In 1 cases" in getattr(block, "note", "") for block in report.blocks)


def test_the_regressions_results_spare_half_the_training_and_change_no_number(monkeypatch):
    trained = []

    def scores(problems, protocol, bells, *_):
        """In place of each model's error, a number that only that model has."""
        trained.append(len(problems) * len(bells))
        by_problem = [protocol.theta + abs(problem.y[0, 0]) for problem in problems]
        by_bell = [np.pi + PAPER_BELLS.index(bell) for bell in bells]
        return np.einsum("a,b,p,s->abps", [1, 1.1, 1.3], by_bell, by_problem, [1, 2, 0])

    monkeypatch.setattr(widths, "score_models", scores)
    monkeypatch.setattr(regression.sweep, "score_models", scores)
    sweeps = {name: regression.run_sweep(PROTOCOLS[name], targets=3) for name in PROTOCOLS}
    targets, runs = [(family, i) for family in FAMILIES for i in range(2)], []
    for given in None, regression._results(sweeps, "float64"):
        trained.clear()
        rankings = widths.rank("stated", targets, np.arange(1, 8), Settings(), None, given)
        runs.append((rankings, sum(trained)))
    (alone, all_models), (shared, some_models) = runs
    assert all_models == 2 * some_models
    for a, b in zip(alone, shared, strict=True):
        np.testing.assert_array_equal([a.same_theta, a.same_width], [b.same_theta, b.same_width])

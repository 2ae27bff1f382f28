import numpy as np
import pytest

from refnet import activation
from refnet.activations import PAPER_BELLS
from refnet.reporting import Claim, Figure
from refnet.reproduce.nai import widths
from refnet.reproduce.part import Settings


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

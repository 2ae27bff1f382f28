import numpy as np
import pytest

from refnet.activations import PAPER_BELLS
from refnet.reporting import Table, section_text
from refnet.reporting.blocks import Section
from refnet.reproduce.nai import regression, sweep
from refnet.reproduce.nai.sweep import initial_network, make_problem, run_sweep, train_and_score
from refnet.reproduce.part import Settings
from refnet.reproduce.protocols import PROTOCOLS

STATED, INFERRED = PROTOCOLS["stated"], PROTOCOLS["inferred"]


def test_each_seed_family_and_index_has_data_of_its_own():
    keys = [
        (0, "polynomial", 0),
        (1, "polynomial", 0),
        (0, "discontinuous", 0),
        (0, "polynomial", 1),
    ]
    problems = [make_problem(*key) for key in keys]
    assert len({x[0, 0] for p in problems for x in (p.x, p.test_x)}) == 8
    assert np.array_equal(make_problem(*keys[0]).y, problems[0].y)


@pytest.mark.parametrize("protocol", [STATED, INFERRED])
def test_every_bell_starts_from_the_same_weights(protocol):
    problem = make_problem(0, "polynomial", 0)
    for bell in PAPER_BELLS:
        net = initial_network(problem, protocol, "trained-theta", bell)
        assert np.all(net.params["theta0"] == protocol.theta)
        for name in ("W0", "b0", "W1", "b1"):
            assert np.array_equal(net.params[name], protocol.weight_sd * problem.draws[name])


@pytest.mark.parametrize(
    ("architecture", "trained"),
    [
        ("fixed-theta", {"W0", "b0", "W1", "b1"}),
        ("trained-theta", {"W0", "b0", "theta0", "W1", "b1"}),
        ("qbnn", {"theta0", "W1", "b1"}),
    ],
)
def test_what_each_architecture_trains(architecture, trained):
    problem = make_problem(0, "polynomial", 0, "float32")
    net = initial_network(problem, STATED, architecture, "b-repu")
    assert set(net.trained) == trained
    assert net.dtype == np.float32


def test_the_qbnn_spans_the_training_data():
    problem = make_problem(0, "polynomial", 0)
    params = initial_network(problem, STATED, "qbnn", "b-tanh").params
    assert np.all(params["W0"] == 1)
    assert -params["b0"][[0, -1]] == pytest.approx([problem.x.min(), problem.x.max()])


def test_a_score_lands_in_its_place_and_is_the_error_after_training():
    scores = run_sweep(INFERRED, seed=3, targets=2, bells=["b-relu", "b-tanh"])
    problem = make_problem(3, "discontinuous", 0)
    net = initial_network(problem, INFERRED, "qbnn", "b-tanh")
    train_and_score(net, problem, INFERRED, "auto")
    assert scores.train_mse.shape == (3, 3, 2, 2)
    assert scores.train_mse[2, 1, 1, 0] == pytest.approx(np.mean((net(problem.x) - problem.y) ** 2))
    test_mse = np.mean((net(problem.test_x) - problem.test_y) ** 2)
    assert scores.test_mse[2, 1, 1, 0] == pytest.approx(test_mse)


def test_diverged_models_are_counted_and_shown(monkeypatch):
    real_problem = sweep.make_problem

    def overflowing_first_target(seed, family, index, dtype):
        problem = real_problem(seed, family, index, dtype)
        if (family, index) == ("polynomial", 0):
            problem.y[...] = 1e200
        return problem

    monkeypatch.setattr(sweep, "make_problem", overflowing_first_target)
    report = regression.run(Settings(protocols=("inferred",), targets=3), None)

    diverged = [model for model in report.results["models"] if model["diverged_at"]]
    assert [(m["target"], m["diverged_at"]) for m in diverged] == [(0, 1)] * 21
    text = section_text(Section("regression", report.title, report.blocks))
    assert "Of 189 models, 21 diverged, the first at epoch 1" in " ".join(text.split())
    assert "nan" not in text
    for table in (block for block in report.blocks if isinstance(block, Table) and block.main):
        assert [row[table.header.index("diverged")] for row in table.rows] == ["1"] * 7 + ["0"] * 14

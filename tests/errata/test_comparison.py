"""What a rerun says about the nAI paper's Tables 5.1 to 5.4. These are inferences, not proofs."""

from functools import cache

import numpy as np
import pytest

from refnet.activations import PAPER_BELLS, bell
from refnet.data.mnist import load_mnist
from refnet.data.targets import FAMILIES
from refnet.reproduce.nai import published
from refnet.reproduce.nai.evidence import separated_pairs, winner
from refnet.reproduce.nai.mnist_training import as_inputs, train_classifier
from refnet.reproduce.nai.sweep import initial_network, make_problem, train_and_score
from refnet.reproduce.protocols import PROTOCOLS
from refnet.study.statistics import standard_error
from refnet.training import predict

problem = cache(make_problem)


def errors(protocol, architecture, bells):
    """The training MSE over (family, bell, target), for the paper's 50 targets at seed 0."""

    def error(data, f):
        net = initial_network(data, PROTOCOLS[protocol], architecture, f)
        return train_and_score(net, data, PROTOCOLS[protocol], "auto").train_mse

    return np.array(
        [[[error(problem(0, kind, t), f) for t in range(50)] for f in bells] for kind in FAMILIES]
    )


def published_means(architecture, bells):
    columns = [PAPER_BELLS.index(name) for name in bells]
    return np.array(list(published.REGRESSION_MSE[architecture].values()))[:, columns]


def test_the_order_of_table_5_1_comes_from_theta_1_and_reverses_at_the_stated_theta():
    bells = ["b-relu", "b-gelu", "b-tanh", "b-silu"]

    def leads(means):
        relu, gelu, tanh, silu = means.T
        return np.array([tanh - relu, tanh - gelu, silu - relu])

    assert np.all(leads(published_means("fixed-theta", bells)) > 0)
    assert np.all(leads(errors("inferred", "fixed-theta", bells).mean(axis=-1)) > 0)
    assert np.all(leads(errors("stated", "fixed-theta", bells).mean(axis=-1)) < 0)


def test_table_5_4_is_met_from_theta_1_and_missed_from_the_stated_theta(real_data):
    data = load_mnist(real_data / "mnist")
    x, test_x = as_inputs(data.train_images, "float32"), as_inputs(data.test_images, "float32")

    def shortfall(theta):
        accuracies = []

        def score(epochs_done, net):
            accuracies.append(np.mean(predict(net, test_x).argmax(axis=1) == data.test_labels))

        train_classifier(
            "b-tanh", theta, x, data.train_labels, test_x, seed=0, backend="auto", callback=score
        )
        # Near a loss of 0 Adam may take a leap that costs 0.01, and rounding decides when.
        settled = np.median(accuracies[5:])
        return published.MNIST_ACCURACY[PAPER_BELLS.index("b-tanh")] - settled

    assert abs(shortfall(1.0)) <= 0.007 < shortfall(0.1)


def test_most_rankings_in_table_5_2_are_within_noise():
    families = errors("inferred", "trained-theta", PAPER_BELLS)
    relative = [standard_error(row) / row.mean() for family in families for row in family]
    assert np.median(relative) > 0.1
    assert sum(map(separated_pairs, families)) < 63 / 4
    assert [winner(family) for family in families] == [None] * 3


def test_elu_falls_far_behind_in_the_qbnn_only_at_half_mass():
    others = ["b-relu", "b-tanh", "b-gelu"]
    half_mass = bell("elu", normalization="printed")
    ours = errors("inferred", "qbnn", ["b-elu", half_mass, *others]).mean(axis=-1)
    theirs = published_means("qbnn", ["b-elu", *others])
    whole, half = ours[:, :2].T / ours[:, 2:].mean(axis=1)
    assert half_mass.mass == pytest.approx(0.5)
    assert np.all(theirs[:, 0] / theirs[:, 1:].mean(axis=1) > 2)
    assert np.all(whole < 1.5)
    assert np.all(half > 2)

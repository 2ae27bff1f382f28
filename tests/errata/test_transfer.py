"""Where the barycentric paper's equations fail as printed, or its conclusion does."""

import numpy as np
import pytest
from matplotlib.colors import to_rgba

from refnet import barycentric, plot_barycentric
from refnet.plots.barycentric import convex_hull
from refnet.plots.barycentric_map import corners, target_vectors
from refnet.plots.style import color, new_figure
from refnet.reproduce.barycentric.transfer_runs import (
    JUMPING,
    SEMIQUADRATIC,
    SMALL_STEPS,
    Task,
    jump,
    train_on_glass,
)
from refnet.reproduce.part import Settings


def printed_equation_1(outputs, sigmas):
    distances = np.linalg.norm(outputs[:, None] - target_vectors(outputs.shape[1]), axis=2)
    with np.errstate(all="ignore"):
        weights = np.exp(-(distances**2) / (2 * np.square(sigmas)))
        return weights / weights.sum(axis=1, keepdims=True) @ corners(outputs.shape[1])


def test_equation_1_as_printed_gives_nan_at_a_small_sigma():
    doubtful = np.array([[0.5, 0.45, 0.2]])
    assert np.isnan(printed_equation_1(doubtful, 0.01)).all()
    point = barycentric(doubtful, [0], sigma=0.01, classes=range(3))
    np.testing.assert_allclose(point, [[0, 1]], atol=1e-12)


@pytest.mark.parametrize("scaling", ["max", "avg"])
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_a_perfectly_fitted_class_has_an_adaptive_sigma_of_zero(scaling, dtype):
    outputs = np.array([[0.8, 0.2, 0.2], [0.3, 0.6, 0.2], [0.2, 0.4, 0.5]])
    sigmas = 2 * np.linalg.norm(outputs - target_vectors(3), axis=1)  # one sample a class
    assert np.isnan(printed_equation_1(outputs, sigmas)[0]).all()

    points = barycentric(outputs.astype(dtype), range(3), sigma=2, scaling=scaling)
    limit = printed_equation_1(outputs, sigmas + np.array([1e-100, 0, 0]))
    np.testing.assert_allclose(points, limit, atol=1e-4)


def test_perfect_outputs_do_not_reach_the_corner():
    points = barycentric(target_vectors(6), range(6))
    weight = np.exp(0.6**2 / 0.35**2)
    radius = (weight - 1) / (weight + 5)
    assert round(radius, 2) == 0.75
    np.testing.assert_allclose(points, radius * corners(6), atol=1e-14)


def test_the_nearest_corner_need_not_be_the_networks_answer():
    # Class 0 wins narrowly, but the two runners-up pull the dot to the corner between them.
    outputs, classes = np.array([[0.6, 0.2, 0.59, 0.55, 0.59, 0.2]]), range(6)
    point = barycentric(outputs, [3], classes=classes)
    assert np.linalg.norm(corners(6) - point, axis=1).argmin() == 3

    _, (ax,) = new_figure()
    plot_barycentric(ax, outputs, [3], classes=classes)
    (crosses,) = (marks for marks in ax.collections if marks.get_gid() == "crosses")
    np.testing.assert_array_equal(crosses.get_offsets(), point)
    np.testing.assert_array_equal(crosses.get_facecolor(), [to_rgba(color(0))])


@pytest.mark.parametrize(
    ("points", "ends"),
    [
        ([(1, 2)], {(1, 2)}),
        ([(1, 2)] * 4, {(1, 2)}),
        ([(0, 0), (1, 2)], {(0, 0), (1, 2)}),
        ([(1, 1), (0, 0), (3, 3), (2, 2)], {(0, 0), (3, 3)}),
        ([(1e-17, 1), (0, 0), (0, 3), (-1e-17, 2)], {(0, 0), (0, 3)}),
    ],
)
def test_a_hull_may_be_a_point_or_a_segment(points, ends):
    assert set(map(tuple, convex_hull(np.array(points, dtype=float)))) == ends


def test_the_semiquadratics_jumping_is_an_effect_of_the_step_size():
    def accuracy_and_jump(variant):
        runs = [train_on_glass(Task(variant, seed, 500, Settings())) for seed in range(4)]
        starts = [
            train_on_glass(Task(variant, seed, 20, Settings(), every_epoch=True))
            for seed in range(10)
        ]
        return np.mean([run.training.accuracy for run in runs]), np.mean(list(map(jump, starts)))

    accuracy, distance = accuracy_and_jump(JUMPING)
    assert accuracy < 0.6
    for calmer in (SMALL_STEPS, SEMIQUADRATIC):
        better_accuracy, shorter_distance = accuracy_and_jump(calmer)
        assert better_accuracy > 0.85
        assert shorter_distance < distance

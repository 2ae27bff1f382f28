"""What the barycentric plot draws, read back from its artists."""

from itertools import combinations

import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.path import Path

from refnet import barycentric, plot_barycentric
from refnet.plots.polygon import class_shape
from refnet.plots.style import color, new_figure, render

LABELS = ["a", "b", "c", "a", "b"]
OUTPUTS = np.array(
    [[0.8, 0.2, 0.2], [0.3, 0.7, 0.1], [0.1, 0.3, 0.9], [0.4, 0.1, 0.6], [0.7, 0.5, 0.2]]
)


def draw(outputs=OUTPUTS, labels=LABELS, **options):
    _, (ax,) = new_figure(size=(6, 6))
    assert plot_barycentric(ax, outputs, labels, **options) is ax
    return ax


def artists(ax, kind):
    return [artist for artist in ax.get_children() if artist.get_gid() == kind]


def dot_positions(ax):
    return np.concatenate([dots.get_offsets() for dots in artists(ax, "dots")])


def test_every_sample_is_a_dot_in_its_true_colour():
    drawn = {
        tuple(point): to_hex(dots.get_facecolor()[0])
        for dots in artists(draw(), "dots")
        for point in dots.get_offsets()
    }
    points = map(tuple, barycentric(OUTPUTS, LABELS))
    assert drawn == dict(zip(points, map(color, [0, 1, 2, 0, 1]), strict=True))


def test_a_mistake_has_a_cross_in_the_predicted_colour_above_its_dot():
    ax = draw()
    (crosses,) = artists(ax, "crosses")
    np.testing.assert_array_equal(crosses.get_offsets(), barycentric(OUTPUTS, LABELS)[3:])
    assert [to_hex(rgba) for rgba in crosses.get_facecolor()] == [color(2), color(0)]
    assert all(crosses.get_zorder() > dots.get_zorder() for dots in artists(ax, "dots"))


def test_corners_show_the_name_and_the_tally():
    assert [text.get_text() for text in draw().texts] == ["a", "1/2", "b", "1/2", "c", "1/1"]


def test_rings_mark_where_perfect_outputs_land():
    (rings,) = artists(draw(), "perfect")
    np.testing.assert_allclose(rings.get_offsets(), barycentric(0.2 + 0.6 * np.eye(3), "abc"))


def test_trails_join_the_two_snapshots():
    previous = OUTPUTS[::-1]
    (trails,) = artists(draw(previous=previous, scaling="max"), "trails")
    ends = [barycentric(outputs, LABELS, scaling="max") for outputs in (previous, OUTPUTS)]
    np.testing.assert_allclose(trails.get_segments(), np.stack(ends, axis=1))
    with pytest.raises(ValueError, match="in previous, outputs has 2 rows"):
        draw(previous=OUTPUTS[:2])


def test_each_hull_holds_its_class_and_has_its_points_for_corners():
    outputs, labels = np.random.default_rng(0).random((60, 4)), np.arange(60) % 4
    points, hulls = barycentric(outputs, labels), artists(draw(outputs, labels, hulls=True), "hull")
    assert len(hulls) == 4
    for label, hull in enumerate(hulls):
        own = points[labels == label]
        assert Path(hull.get_xy()).contains_points(own, radius=1e-9).all()
        assert set(map(tuple, hull.get_xy())) < set(map(tuple, own))


def test_two_classes_are_spread_sideways_only():
    outputs, labels = np.tile([[0.7, 0.3], [0.4, 0.6]], (10, 1)), [False, True] * 10
    dots = dot_positions(draw(outputs, labels, hulls=True, previous=outputs))
    assert len(np.unique(dots[:, 0])) == 20
    np.testing.assert_allclose(np.sort(dots[:, 1]), np.sort(barycentric(outputs, labels)[:, 1]))


def test_classes_differ_in_shape_as_well_as_in_colour():
    assert len({class_shape(column)[0] for column in range(10)}) == 10
    assert len({(class_shape(column)[0], color(column)) for column in range(100)}) == 100


def test_names_stay_plain_text():
    ax = draw(np.eye(3), [r"$\oops{$", "_hidden", "<b>"])
    render(ax.figure)  # as a formula, the first name would raise
    assert ax.texts[0].get_text() == r"\$\oops{\$"


def test_ten_thousand_points_keep_their_labels_apart_and_show_their_piles():
    labels = np.arange(10_000) % 10
    outputs = np.eye(10)[labels]
    outputs[:200] = np.random.default_rng(0).dirichlet(np.ones(10), 200)
    ax = draw(outputs, labels, targets=(0, 1))
    render(ax.figure)
    assert len(dot_positions(ax)) == 10_000
    assert len(artists(ax, "piles")[0].get_offsets()) == 10
    boxes = [artist.get_window_extent() for artist in (*ax.texts, ax.get_legend())]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert all(ax.figure.bbox.count_contains(box.corners()) == 4 for box in boxes)


def test_probabilities_need_no_targets_and_their_trails_take_the_same():
    shares = OUTPUTS / OUTPUTS.sum(axis=1, keepdims=True)
    plain, told = draw(shares, previous=OUTPUTS), draw(shares, previous=OUTPUTS, targets=(0, 1))
    assert render(plain.figure, dpi=40) == render(told.figure, dpi=40)

"""The map from a classifier's outputs to the polygon, against equations (1) to (3)."""

import enum
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from refnet import barycentric, load_glass

SCALINGS = ["fixed", "max", "avg"]


def vertices(count):
    angles = np.radians(90 - 360 * np.arange(count) / count)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def noisy(count, rows=40, seed=0):
    labels = np.arange(rows) % count
    noise = np.random.default_rng(seed).normal(0, 0.15, (rows, count))
    return 0.2 + 0.6 * np.eye(count)[labels] + noise, labels


def as_printed(outputs, labels, sigma, scaling):
    count = outputs.shape[1]
    ideal = 0.2 + 0.6 * np.eye(count)
    widths = []
    for column in range(count):
        own = [math.dist(output, ideal[column]) for output in outputs[labels == column]]
        widths.append(sigma * {"fixed": 1, "max": max(own), "avg": sum(own) / len(own)}[scaling])
    points = []
    for output in outputs:
        pairs = zip(ideal, widths, strict=True)
        g = [math.exp(-(math.dist(output, target) ** 2) / (2 * s**2)) for target, s in pairs]
        points.append(np.dot(g, vertices(count)) / sum(g))
    return points


@pytest.mark.parametrize("scaling", SCALINGS)
@pytest.mark.parametrize("count", [2, 3, 6, 10])
def test_matches_the_printed_equations(scaling, count):
    outputs, labels = noisy(count)
    points = barycentric(outputs, labels, sigma=0.8, scaling=scaling)
    np.testing.assert_allclose(points, as_printed(outputs, labels, 0.8, scaling), atol=1e-13)


@given(st.integers(2, 12), st.floats(0.01, 5), st.floats(-1, 1), st.floats(0.1, 2))
def test_with_one_sigma_it_is_a_softmax(count, sigma, low, gap):
    outputs, labels = noisy(count)
    expected = softmax(gap * outputs / sigma**2, axis=1) @ vertices(count)
    points = barycentric(outputs, labels, sigma=sigma, targets=(low, low + gap))
    np.testing.assert_allclose(points, expected, atol=1e-9)


@pytest.mark.parametrize("scaling", SCALINGS)
@pytest.mark.parametrize("sigma", [1e-300, 1e-8, 1e300])
def test_any_sigma_gives_points_in_the_circle(scaling, sigma):
    points = barycentric(*noisy(5), sigma=sigma, scaling=scaling)
    assert np.all(np.linalg.norm(points, axis=1) <= 1 + 1e-12)


def test_labels_of_any_type_are_taken_in_sorted_order():
    import pandas as pd

    outputs, labels = noisy(3)
    expected = barycentric(outputs, labels, scaling="avg")
    words = np.array(["ant", "bee", "cat"])[labels]
    for same in (
        words,
        list(words),
        iter(words),
        pd.Series(words, dtype="category", index=np.arange(len(words))[::-1]),
        labels * 10 - 5.5,
        [(label, "x") for label in labels],
        np.datetime64("2020-01-01") + labels,
    ):
        np.testing.assert_array_equal(barycentric(outputs, same, scaling="avg"), expected)


def test_classes_name_the_columns_of_labels_that_cannot_be_sorted():
    outputs, labels = noisy(3)
    classes = [enum.Enum("Kind", "A").A, None, "text"]
    mixed = [classes[label] for label in labels]
    np.testing.assert_array_equal(
        barycentric(outputs, mixed, classes=classes, scaling="max"),
        barycentric(outputs, labels, scaling="max"),
    )
    with pytest.raises(ValueError, match="cannot be sorted"):
        barycentric(outputs, mixed)


@pytest.mark.parametrize("scaling", SCALINGS)
def test_a_class_without_samples_still_draws_what_looks_like_it(scaling):
    outputs, labels = noisy(3)
    outputs[0], labels = [0.2, 0.2, 0.8], labels.clip(max=1)
    points = barycentric(outputs, labels, classes=[0, 1, 2], scaling=scaling, sigma=0.1)
    np.testing.assert_allclose(points[0], vertices(3)[2], atol=1e-6)


def test_probabilities_from_scikit_learn():
    from sklearn.neighbors import KNeighborsClassifier

    x, labels = load_glass()
    model = KNeighborsClassifier(1).fit(x, labels)
    points = barycentric(model.predict_proba(x), labels, targets=(0, 1), scaling="avg")
    expected = vertices(6)[np.searchsorted(model.classes_, labels)]
    np.testing.assert_allclose(points, expected, atol=1e-14)


def test_tensors_from_pytorch():
    torch = pytest.importorskip("torch")
    outputs, labels = noisy(4)
    probabilities = torch.tensor(outputs, requires_grad=True).softmax(1)
    np.testing.assert_allclose(
        barycentric(probabilities, torch.tensor(labels), targets=(0, 1), scaling="max"),
        barycentric(softmax(outputs, axis=1), labels, targets=(0, 1), scaling="max"),
        atol=1e-12,
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"outputs": [[np.nan, 0], [0, 1]]}, "outputs holds NaN at row 0"),
        ({"outputs": [[np.inf, 0], [0, 1]]}, "finite"),
        ({"outputs": [[1e200, 0], [0, 1]]}, "too large"),
        ({"outputs": np.eye(2, 3)}, "3 columns but the number of classes is 2"),
        ({"outputs": np.eye(3, 2)}, "3 rows but there are 2 labels"),
        ({"outputs": [0.1, 0.9]}, r"1 - p, p"),
        ({"labels": [0, 0]}, "number of classes is 1"),
        ({"labels": [0, np.nan]}, "labels contains NaN"),
        ({"labels": np.eye(2)}, "one-dimensional"),
        ({"labels": []}, "empty"),
        ({"labels": None}, "must be a sequence"),
        ({"classes": [0, 2]}, "label 1 is not among"),
        ({"classes": [0, 0]}, "twice"),
        *(({"sigma": sigma}, "sigma must be a positive") for sigma in (0, -1, np.nan, np.inf)),
        ({"scaling": "mean"}, "choose from fixed, max, avg"),
        *(({"targets": t}, "targets") for t in ((1, 0), (1, 1), (0, np.nan), 1, (0, 1, 2))),
    ],
)
def test_bad_input_names_its_cause(change, cause):
    with pytest.raises(ValueError, match=cause):
        barycentric(**{"outputs": np.eye(2), "labels": [0, 1], **change})


def test_glass_is_the_published_data_set():
    x, labels = load_glass()
    assert x.shape == (214, 9)
    types, counts = np.unique(labels, return_counts=True)
    assert (types.tolist(), counts.tolist()) == ([1, 2, 3, 5, 6, 7], [70, 76, 17, 13, 9, 29])
    assert x[0].tolist() == [1.52101, 13.64, 4.49, 1.1, 71.78, 0.06, 8.75, 0, 0]


def test_a_frame_is_matched_by_its_labels():
    pd = pytest.importorskip("pandas")
    p, labels = np.random.default_rng(0).dirichlet([1, 1, 1], 6), [1, 2, 3, 3, 2, 1]
    expected = barycentric(p, labels)
    frame = pd.DataFrame(p, columns=["1", "2", "3"])[["3", "1", "2"]]
    np.testing.assert_array_equal(barycentric(frame, labels), expected)
    named = pd.Series(labels, index=list("uvwxyz"))
    np.testing.assert_array_equal(barycentric(frame, named), expected)
    np.testing.assert_array_equal(barycentric(frame.set_index(named.index), named[::-1]), expected)
    with pytest.raises(ValueError, match="index of labels differs"):
        barycentric(frame, pd.Series(labels)[::-1])
    np.testing.assert_array_equal(barycentric(frame[["1", "2", "3"]][:2], [1, 2]), expected[:2])
    with pytest.raises(ValueError, match="do not match"):
        barycentric(frame.rename(columns={"3": "other"}), labels)


@pytest.mark.parametrize("scaling", SCALINGS)
@pytest.mark.parametrize("count", [2, 3, 10])
def test_the_default_targets_follow_the_outputs(scaling, count):
    like_the_paper, labels = noisy(count)
    logits = 10 * (like_the_paper - 0.5)
    cases = [
        (softmax(logits, axis=1), (0, 1)),
        (softmax(logits / 20, axis=1), (0, 1)),  # an unsure classifier
        (softmax(logits, axis=1).astype(np.float16), (0, 1)),
        (softmax(logits, axis=1).round(2), (0, 1)),
        (1 / (1 + np.exp(-2 * logits)), (0, 1)),  # a sigmoid for each class
        (like_the_paper, (0.2, 0.8)),
        (like_the_paper.clip(0, 1), (0.2, 0.8)),
    ]
    for outputs, targets in cases:
        expected = barycentric(outputs, labels, scaling=scaling, targets=targets)
        np.testing.assert_array_equal(barycentric(outputs, labels, scaling=scaling), expected)

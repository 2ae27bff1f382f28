"""Map the k outputs of a classifier to points in a regular k-gon.

Equations (1) to (3) of F. Piękniewski and L. Rybicki, "Visual comparison of performance for
different activation functions in MLP networks".
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from refnet._support.arrays import Array, as_columns, choice, positive_number
from refnet._support.labels import class_columns, classes_of, in_class_order, in_row_order

SCALINGS = ("fixed", "max", "avg")
PAPER_TARGETS = (0.2, 0.8)
PROBABILITY_TARGETS = (0.0, 1.0)

# A perfectly fitted class has a spread of 0. The floor, as a share of high − low, lies above
# float32 rounding, so outputs that equal their target but for rounding keep their full weight.
SPREAD_FLOOR = 1e-6


def barycentric(
    outputs: ArrayLike,
    labels: Iterable[Any],
    *,
    sigma: float = 0.35,
    scaling: str = "fixed",
    targets: tuple[float, float] | None = None,
    classes: Iterable[Any] | None = None,
) -> Array:
    """Place each row of `outputs` in the polygon whose corners are the classes.

    With tₗ the target vector of class l and vₗ its corner, the output o lands at

        Σ Gₗ vₗ / Σ Gₗ,   where   Gₗ = exp(−‖o − tₗ‖² / 2σₗ²).

    Args:
        outputs: (samples, classes), from any classifier. Columns and rows that carry labels, as a
            data frame's do, are matched by them.
        labels: the true class of each sample, of any type.
        sigma: the width σ₀. A smaller one pulls each point towards the class it is nearest to.
        scaling: "fixed" has σₗ = σ₀. "max" and "avg" multiply σ₀ by the largest or the mean
            distance from the outputs of class l to tₗ. That is at least 10⁻⁶ (high − low), and a
            class without samples takes the mean of the others.
        targets: (low, high), what the wrong outputs and the right one should be. The default is
            (0, 1) for probabilities, which are outputs in [0, 1] whose rows sum to 1 or lie nearer
            to 0 and 1 than to 0.2 and 0.8. For other outputs it is the paper's (0.2, 0.8).
        classes: the class of each corner and unlabelled column; by default the labels, sorted.

    Returns:
        The points, (samples, 2). Corner l is on the unit circle at 90° − 360° l / k.

    >>> barycentric([[1.0, 0.0], [0.5, 0.5]], ["cat", "dog"])[:, 1].round(2)
    array([1., 0.])
    """
    return layout(
        outputs, labels, sigma=sigma, scaling=scaling, targets=targets, classes=classes
    ).points


@dataclass(frozen=True)
class Layout:
    """All that a barycentric plot shows. Classes are given by their column."""

    classes: list[Any]
    targets: tuple[float, float]
    true: Array  # (samples,)
    predicted: Array  # (samples,): the largest output, which need not be the nearest corner
    points: Array  # (samples, 2)
    perfect: Array  # (classes, 2): where the target vectors themselves land


def layout(
    outputs: ArrayLike,
    labels: Iterable[Any],
    *,
    sigma: float,
    scaling: str,
    targets: tuple[float, float] | None,
    classes: Iterable[Any] | None,
) -> Layout:
    """Check the arguments of `barycentric` and lay out its plot."""
    sigma = positive_number(sigma, "sigma")
    choice(scaling, SCALINGS, "scaling")
    labels = in_row_order(labels, outputs, "labels", "outputs")
    labels = list(labels) if isinstance(labels, Iterator) else labels
    names, true = class_columns(labels, classes_of(outputs, labels) if classes is None else classes)
    scores = _as_scores(outputs, samples=len(true), names=names)
    if targets is None:
        targets = default_targets(scores)
    ideal = target_vectors(len(names), targets)

    distances = _distances(scores, ideal)
    spreads = np.ones(len(names))
    if scaling != "fixed":
        floor = SPREAD_FLOOR * (targets[1] - targets[0])
        spreads = np.maximum(_class_spreads(distances, true, scaling), floor)
    return Layout(
        classes=names,
        targets=targets,
        true=true,
        predicted=scores.argmax(axis=1),
        points=_weighted_corners(distances / spreads, sigma),
        perfect=_weighted_corners(_distances(ideal, ideal) / spreads, sigma),
    )


def default_targets(scores: Array) -> tuple[float, float]:
    """(0, 1) if the rows of `scores` are probabilities, and otherwise the paper's targets."""
    if not in_unit_interval(scores):
        return PAPER_TARGETS
    # The tolerance allows for half precision, and for a table that was saved with few digits.
    if np.allclose(scores.sum(axis=1), 1, rtol=0, atol=0.025):
        return PROBABILITY_TARGETS

    # With a separate sigmoid for each class, even probabilities do not sum to 1.
    def distance(targets: tuple[float, float]) -> float:
        nearest = target_vectors(scores.shape[1], targets)[scores.argmax(axis=1)]
        return float(np.linalg.norm(scores - nearest))

    return min(PAPER_TARGETS, PROBABILITY_TARGETS, key=distance)


def in_unit_interval(scores: Array) -> bool:
    """Whether every score lies in [0, 1], but for rounding."""
    return bool(scores.min() > -1e-3 and scores.max() < 1 + 1e-3)


def corners(count: int) -> Array:
    """The corners of a regular polygon on the unit circle, clockwise from the top."""
    angles = 2 * np.pi * np.arange(count) / count
    return np.column_stack([np.sin(angles), np.cos(angles)])


def target_vectors(count: int, targets: tuple[float, float] = PAPER_TARGETS) -> Array:
    """Row l is what a classifier should give for class l: `high` in column l, `low` elsewhere."""
    if np.shape(targets) != (2,) or not -np.inf < targets[0] < targets[1] < np.inf:
        raise ValueError(f"targets must be two finite numbers (low, high), got {targets!r}")
    low, high = targets
    return np.where(np.eye(count, dtype=bool), float(high), float(low))


def _distances(scores: Array, ideal: Array) -> Array:
    """‖o − tₗ‖, as (samples, classes)."""
    return np.column_stack([np.linalg.norm(scores - target, axis=1) for target in ideal])


def _class_spreads(distances: Array, true: Array, scaling: str) -> Array:
    """Equations (2) and (3) without σ₀: how far each class's outputs lie from its target."""
    summary = np.max if scaling == "max" else np.mean
    present = np.unique(true)
    measured = [summary(distances[true == column, column]) for column in present]
    # A class without samples has no spread of its own, so it borrows the mean of the others.
    spreads = np.full(distances.shape[1], np.mean(measured))
    spreads[present] = measured
    return spreads


def _weighted_corners(distances: Array, sigma: float) -> Array:
    """Equation (1).

    At a small σ every Gaussian underflows and the formula is 0/0. Taking the smallest squared
    distance off each row leaves the ratios as they are and makes the largest weight 1.
    """
    squares = distances**2
    excess = squares - squares.min(axis=1, keepdims=True)
    with np.errstate(over="ignore"):  # an infinite exponent is a weight of 0
        weights = np.exp(-0.5 * excess / sigma / sigma)
    points: Array = weights / weights.sum(axis=1, keepdims=True) @ corners(distances.shape[1])
    return points


def in_columns(outputs: Any, names: list[Any]) -> Array:
    """Any library's outputs as a float64 array, with labelled columns in the order of `names`."""
    if hasattr(outputs, "detach") or hasattr(outputs, "devices"):
        outputs = outputs.tolist()  # PyTorch's or JAX's: on a GPU, in a graph, or in bfloat16
    is_one_column = hasattr(outputs, "to_frame")  # a series, whose labels are those of its rows
    ordered = outputs if is_one_column else in_class_order(outputs, names, "outputs")
    return as_columns(ordered, "outputs")


def _as_scores(outputs: Any, samples: int, names: list[Any]) -> Array:
    scores, classes = in_columns(outputs, names), len(names)
    rows, columns = scores.shape
    if rows != samples:
        raise ValueError(f"outputs has {rows} rows but there are {samples} labels")
    if columns == 1:
        raise ValueError(
            "outputs has one column but needs one for each of two or more classes; "
            "for a single probability p, pass np.column_stack([1 - p, p])"
        )
    if columns != classes:
        raise ValueError(
            f"outputs has {columns} columns but the number of classes is {classes}; "
            "classes=[...] must name the class of each column when the labels lack one"
        )
    if np.abs(scores).max() > 1e100:
        raise ValueError("outputs exceed 1e100, too large to measure their distance to the targets")
    return scores

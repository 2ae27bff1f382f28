"""What a reader of a comparison should know about the data before trusting it."""

import numpy as np

from refnet._support.wording import listed
from refnet.model.dataset import Dataset
from refnet.model.scaling import Scaling


def task_notice(data: Dataset) -> str:
    """What is being predicted."""
    if data.classes is None:
        return f"Regression on {data.target!r}."
    return f"Classification of {data.target!r} into {len(data.classes)} classes."


def constant_inputs(data: Dataset) -> list[str]:
    """The inputs that have one value in every row. A gap counts as a value."""
    gaps = np.isnan(data.x)
    varies = (Scaling.of(np.where(gaps, 0, data.x)).spread > 0) | (gaps.any(0) & ~gaps.all(0))
    return [data.inputs[j] for j in np.flatnonzero(~varies)]


def data_notices(data: Dataset, folds: int) -> list[str]:
    """Weights and groups; constant inputs and rare classes."""
    notices = []
    if data.weights is not None:
        notices.append("The rows count by their weights, in training and in the scores.")
    if (count := data.group_count) < 0.95 * len(data):
        notices.append(f"Each of the {count:,} groups stays within one fold.")
    if constant := [repr(name) for name in constant_inputs(data)]:
        notices.append(f"Inputs that never vary have no effect: {listed(constant, most=8)}.")
    if data.classes is not None:
        counts = np.bincount(data.y, minlength=data.outputs)
        if rare := [f"{data.classes[i]!r} ({counts[i]})" for i in np.flatnonzero(counts < folds)]:
            notices.append(
                f"Classes with fewer than {folds} rows can hardly be learned or tested: "
                f"{listed(rare, most=8)}."
            )
    return notices
